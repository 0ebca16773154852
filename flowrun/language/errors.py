"""The one family of errors that flowrun raises. Each names its cause and, in `hint`, the cure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

_WIDEST_EXCERPT = 200
# What other tools call things, which spelling alone would not lead to.
_OUR_WORDS = {
    **dict.fromkeys(("slack.send", "slack.message", "slack"), "slack.post"),
    **dict.fromkeys(("params", "parameters", "qs"), "query"),
    **dict.fromkeys(("switch", "branch"), "router"),
    **dict.fromkeys(("loop", "iterator", "for"), "for_each"),
    **dict.fromkeys(("until", "while"), "repeat"),
    **dict.fromkeys(("sleep", "delay"), "wait"),
    **dict.fromkeys(("when", "condition"), "if"),
    **dict.fromkeys(("json", "data"), "body"),
    "else": "otherwise",
    "request": "http",
    "len": "length",
    "safe": "raw",
}


@dataclass(frozen=True, slots=True)
class Position:
    """A stretch of one line in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    width: int = 1
    source_line: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        start = max(0, self.column - 1 - _WIDEST_EXCERPT // 2)
        start *= len(self.source_line) > _WIDEST_EXCERPT
        shown, before = self.source_line[start : start + _WIDEST_EXCERPT], self.column - 1 - start
        marker = " " * before + "^" * max(1, min(self.width, len(shown) - before))
        return f"{self.line:5} | {shown}\n      | {marker}"


class FlowrunError(Exception):
    """Anything that flowrun reports to a person without a traceback."""

    # The status that it leaves a step and a run in.
    leaves = "failed"

    def __init__(
        self, message: str, *, hint: str | None = None, position: Position | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.position = position
        self.step: str | None = None
        self.run: str | None = None  # the id of the run that it ended

    def mask(self, mask: Callable[[str], str]) -> None:
        """Take secrets out of all that it shows."""
        self.message = mask(self.message).encode(errors="backslashreplace").decode()
        self.hint = self.hint and mask(self.hint)
        self.args = (self.message,)

    def headline(self) -> str:
        return f'step "{self.step}": {self.message}' if self.step else self.message

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.headline()}" if self.position else self.headline()]
        if self.position and self.position.source_line:
            lines.append(self.position.excerpt())
        if self.hint:
            lines.append(self.hint)
        return "\n".join(lines)


class Problem(FlowrunError):
    """One mistake in a flow file."""


class Doubt(Problem):
    """A warning: something in a flow file that is legal, but probably wrong."""

    def headline(self) -> str:
        return f"warning: {super().headline()}"


class FlowError(FlowrunError):
    """A flow cannot be loaded. It holds every problem found."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n\n".join(map(str, problems)))
        self.problems = problems


class InputError(FlowrunError):
    """An input, an event or a data file is not what was asked for."""


class ConfigError(FlowrunError):
    """The environment is half filled in, or does not fit the state folder."""


class StepError(FlowrunError):
    """A step failed. Raised as it is, it says that the failing request changed nothing."""

    may_retry = True

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        status: int | None = None,
        position: Position | None = None,
    ) -> None:
        super().__init__(message, hint=hint, position=position)
        self.status = status


class Unreachable(StepError):
    """No connection was made, so nothing was applied. It is tried again unasked, briefly."""


class RateLimited(StepError):
    """The service asked for a pause and applied nothing. It is tried again unasked."""

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        status: int | None = 429,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message, hint=hint, status=status)
        self.retry_after = retry_after


class NoAnswer(StepError):
    """A request was sent and may have been applied: a time-out, a lost connection, a 5xx."""


class MaybeApplied(StepError):
    """A write was answered with a failure that does not rule out that it was applied.

    `on_error` may handle it, but nothing repeats it.
    """

    may_retry = False


class Uncertain(FlowrunError):
    """Nobody can tell whether a write happened. No modifier catches this: a person decides."""

    leaves = "uncertain"

    def __init__(self, message: str, key: str, *, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.key = key


class Suspended(FlowrunError):
    """The run has nothing to do before the epoch time `until`, and leaves memory till then."""

    leaves = "waiting"

    def __init__(self, message: str, until: float, *, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.until = until


class Cancelled(FlowrunError):
    """The run was called off."""

    leaves = "cancelled"


class Unavailable(FlowrunError):
    """An event cannot be taken now. Nothing was stored, so it may be sent again."""

    def __init__(self, message: str, *, hint: str | None = None, public: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.public = public or message  # what its sender is told


def in_reading_order(problems: Iterable[Problem]) -> list[Problem]:
    """By file and place, each once."""

    def place(problem: Problem) -> tuple[str, int, int]:
        at = problem.position
        return (at.file, at.line, at.column) if at else ("", 0, 0)

    return sorted({str(problem): problem for problem in problems}.values(), key=place)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, or nothing if none is near."""
    by_lower = {name.lower(): name for name in known}
    meant = _OUR_WORDS.get(word.lower(), "")
    nearest = [meant] if meant in by_lower else get_close_matches(word.lower(), by_lower, n=1)
    return f'Did you mean "{by_lower[nearest[0]]}"?' if nearest else ""


def choices_hint(word: str, known: Iterable[str], plural: str) -> str:
    """The nearest match, then what there is to choose from."""
    names = sorted(known)
    if not names:
        return f"There are no {plural} here."
    listing = f"The {plural} are {in_words(names)}." if len(names) <= 16 else ""
    return f"{did_you_mean(word, names)} {listing}".strip()


def in_words(names: Iterable[str], last: str = "and") -> str:
    *others, final = names
    return f"{', '.join(others)} {last} {final}" if others else final
