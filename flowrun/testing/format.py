"""What a `*.test.yaml` file may hold."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from flowrun.language.nodes import NodeOptions, Texts
from flowrun.language.values import as_text

# A Monday morning.
DEFAULT_NOW = datetime(2026, 1, 5, 9, tzinfo=UTC)


def _moment(text: Any) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        raise ValueError("write a time as in 2027-03-01T09:00Z") from None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


_Key = Annotated[str, BeforeValidator(as_text, str | float)]


class Vector(NodeOptions):
    id: str = Field(description="Its id.")
    values: list[float] = Field(description="Its numbers.")
    metadata: dict[str, Any] = Field({}, description="Its metadata.")


class Document(NodeOptions):
    id: str = Field(description="Its id.")
    text: str = Field(description="What it is found by.")
    tags: Texts = Field([], description="What a search may be limited by.")
    metadata: dict[str, Any] = Field({}, description="What a match carries.")
    sequence: str | None = Field(None, description="What it is a part of.")
    position: str = Field("", description="Its place in that.")


class Given(NodeOptions):
    inputs: dict[str, Any] = Field({}, description="The flow's inputs.")
    event: Any = Field(None, description="What starts the run, as for `run --event`.")
    env: dict[str, Any] = Field({}, description="Variables. The flow sees no others.")
    now: Annotated[datetime, BeforeValidator(_moment, str)] = Field(
        DEFAULT_NOW, description="The clock. Only a wait moves it."
    )
    run_id: str = Field("test", description="`run.id`, which seeds `random` and `uuid()`.")
    tables: dict[str, list[dict[str, Any]]] = Field({}, description="Each table's rows.")
    store: dict[str, Any] = Field({}, description="What `store.get` finds.")
    vectors: dict[str, list[Vector]] = Field({}, description="Each namespace's vectors.")
    keywords: dict[str, list[Document]] = Field({}, description="Each namespace's indexed texts.")
    seen: dict[str, list[_Key]] = Field({}, description="The keys that a `once` loop has finished.")
    answers: dict[str, Any] = Field({}, description="What steps yield, in place of running.")


class Expect(NodeOptions):
    output: Any = Field(None, description="The flow's output.")
    writes: Any = Field(None, description="Every write, in order, as `- node: options`.")
    ran: Texts = Field([], description="Steps that ran.")
    skipped: Texts = Field([], description="Steps that did not.")
    values: dict[str, Any] = Field({}, description="What steps yielded.")
    asked: dict[str, Any] = Field(
        {}, description="Steps' options, with their expressions worked out."
    )
    tables: dict[str, Any] = Field({}, description="Each table's rows afterwards, oldest first.")
    response: Any = Field(None, description="The webhook's `status`, `headers` and `body`.")
    error: Any = Field(None, description="A part of the message that the run fails with.")


class Case(Given):
    name: str = Field(min_length=1, description="The behaviour that it shows.")
    alone: bool = Field(False, description="Take nothing of what the file's tests share.")
    expect: Expect | None = Field(None, description="Default: only that the run succeeds.")


class File(Given):
    flow: str | None = Field(None, description="Its path. Default: this file's, without `.test`.")
    tests: list[Case] = Field(min_length=1, description="What stands beside them is shared by all.")
