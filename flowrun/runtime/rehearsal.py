"""Running a flow with some of its steps stood in for. Tests and dry runs are both this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from flowrun.engine.context import Retraced, Stop
from flowrun.engine.interpreter import Context, Interpreter
from flowrun.engine.journal import Outcome, Request
from flowrun.engine.run import Scope
from flowrun.language.errors import FlowrunError, NoAnswer, StepError, Uncertain
from flowrun.language.flow import Flow, FlowLink, Step
from flowrun.language.nodes import Effect, NodeOptions
from flowrun.language.patience import patiently
from flowrun.language.values import Woven, as_text
from flowrun.review.declared import shape_of_type
from flowrun.review.shapes import Shape
from flowrun.runtime.previews import PARTS_OF_THE_FLOW

NO_ANSWER: Any = object()

_BLANKS: dict[str, Any] = {"text": "", "number": 0, "boolean": False, "list": [], "mapping": {}}


@dataclass(frozen=True, slots=True)
class Write:
    step: Step
    options: dict[str, Any]

    @property
    def stated(self) -> dict[str, Any]:
        """As a test states it."""
        return {self.step.node.name: self.options}


@dataclass(slots=True)
class Played:
    output: Any = None
    error: FlowrunError | None = None
    writes: list[Write] = field(default_factory=list)


class Rehearsal(Interpreter):
    """A subclass says which steps really run, and gives the others' answers."""

    def __init__(self) -> None:
        self._played = Played()
        # As in a journal: when steps are tried again, what succeeded is not repeated.
        self._done: dict[str, Any] = {}

    def performs(self, ctx: Context, *, is_write: bool) -> bool:
        raise NotImplementedError

    def answer(self, ctx: Context, *, is_write: bool) -> Any:
        """The next answer for a step, or `NO_ANSWER` to let its node assume one."""
        return NO_ANSWER

    async def play(self, scope: Scope) -> Played:
        try:
            self._played.output = plain(await self.run_flow(scope.flow, scope))
        except FlowrunError as error:
            error.mask(scope.run.host.mask)
            self._played.error = error
        return self._played

    async def run_node(self, options: Any, ctx: Context) -> Any:
        step = ctx.step
        if ctx.key in self._done:
            return self._done[ctx.key]
        batch = options if step.each else [options]
        is_write = any(map(step.node.writes, batch))
        try:
            if self.performs(ctx, is_write=is_write) or not batch:
                value = await super().run_node(options, ctx)
            else:
                value = await self._stand_in(batch, ctx, is_write=is_write)
        except Stop:
            self._note_writes(batch if is_write else [], ctx)
            raise
        self._note_writes(batch if is_write else [], ctx)
        if step.node.effect is not Effect.PURE:
            self._done[ctx.key] = value
        return value

    def _note_writes(self, batch: list[Any], ctx: Context) -> None:
        self._played.writes += [Write(ctx.step, asked_of(each, ctx)) for each in batch]

    async def _stand_in(self, batch: list[Any], ctx: Context, *, is_write: bool) -> Any:
        step, node = ctx.step, ctx.step.node
        if ctx.scope.retracing:
            raise Retraced
        shape, answer = shape_of_type(node.output), partial(self.answer, ctx, is_write=is_write)
        try:
            if not step.each:
                return await node.rehearse(batch[0], ctx, lambda it: _filled(answer(), it, shape))
            answers = answer()
            if answers is NO_ANSWER:
                answers = [NO_ANSWER] * len(batch)
            elif len(answers) != len(batch):
                message = f"the answer has {len(answers)} items, and `each` has {len(batch)}"
                raise FlowrunError(message, hint="Give one for each.")
            return [
                await node.rehearse(each, ctx.fork(i), partial(_filled, answers[i], shape=shape))
                for i, each in enumerate(batch)
            ]
        except NoAnswer as error:
            if not is_write or node.repeatable or step.idempotent:
                raise StepError(error.message, status=error.status) from error
            message = f"{error.message}, so it may or may not have happened"
            raise Uncertain(message, ctx.key, hint=error.hint) from error


class PassingJournal:
    """Keeps results for the length of one run. `admit` raises for a request that must not go."""

    def __init__(self, admit: Callable[[Request], None], clock: Callable[[], datetime]) -> None:
        self._admit = admit
        self._clock = clock
        self._outcomes: dict[str, Outcome] = {}

    def has(self, key: str) -> bool:
        return key in self._outcomes

    async def perform(self, request: Request) -> Outcome:
        if request.key not in self._outcomes:
            self._admit(request)
            self._outcomes[request.key] = Outcome(await patiently(request.send), self._clock())
        return self._outcomes[request.key]


def asked_of(options: NodeOptions, ctx: Context) -> dict[str, Any]:
    """What a step asks for, as JSON's values."""
    asked: dict[str, Any] = plain(ctx.step.node.shown(options), ctx.scope.flow)
    return asked


def plain(value: Any, flow: Flow | None = None) -> Any:
    if isinstance(value, str | Woven | datetime):
        return str(as_text(value))
    if isinstance(value, FlowLink) and flow:
        return next(path for path, linked in flow.linked.items() if linked is value.flow)
    if isinstance(value, BaseModel):
        value = value.as_given() if isinstance(value, NodeOptions) else dict(value)
    if isinstance(value, Mapping):
        items = ((key, v) for key, v in value.items() if not isinstance(v, PARTS_OF_THE_FLOW))
        return {as_text(key): plain(item, flow) for key, item in items}
    if isinstance(value, list | tuple):
        return [plain(item, flow) for item in value]
    return to_jsonable_python(value, fallback=str)


def _filled(given: Any, assumed: Any, shape: Shape) -> Any:
    """The answer with every field that the node declares: as given, as assumed, or null."""
    if given is NO_ANSWER or (given is None and isinstance(assumed, dict) and shape.fields):
        given = _blank(shape) if assumed is None else assumed
    if isinstance(given, list):
        return [_filled(item, None, shape.each) if shape.each else item for item in given]
    if not isinstance(given, dict) or shape.fields is None:
        return given
    values = {name: value for name, value in given.items() if value is not None}
    values = {**assumed, **values} if isinstance(assumed, dict) else values
    return {name: _filled(values.get(name), None, inner) for name, inner in shape.fields.items()}


def _blank(shape: Shape) -> Any:
    if shape.fields is not None:
        return {name: _blank(inner) for name, inner in shape.fields.items()}
    return _BLANKS.get(min(shape.kinds)) if len(shape.kinds) == 1 else None
