"""The answers that a test gives for a step."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from flowrun.language.errors import FlowrunError, Problem, StepError, choices_hint
from flowrun.language.flow import Step
from flowrun.language.tree import Entries, Listing, Part, Scalar
from flowrun.review.declared import shape_of_type
from flowrun.review.shapes import LIST, MAPPING, Shape, list_of, shape_of_scalar
from flowrun.testing.matching import marker


class Unprovided(FlowrunError):
    """The flow needs something that the test does not give. No `on_error` can take this."""


class Answers:
    """One value for every time that they are asked for, or with `$each` one after another."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self._asked = 0

    @property
    def spare(self) -> int:
        """How many of `$each` are left, once any has been asked for."""
        is_begun = self._asked and marker(self._given) == "$each"
        return max(0, len(self._given["$each"]) - self._asked) if is_begun else 0

    def next(self) -> Any:
        answer = self._given
        self._asked += 1
        if marker(answer) == "$each":
            if self._asked > len(answer["$each"]):
                message = f"it asks for answer {self._asked}, and `$each` has no more"
                raise Unprovided(message, hint="Add one to the test.")
            answer = answer["$each"][self._asked - 1]
        if marker(answer) == "$error":
            error = answer["$error"]
            error = error if isinstance(error, dict) else {"message": error}
            raise StepError(str(error.get("message", "it failed")), status=error.get("status"))
        return deepcopy(answer["$literal"] if marker(answer) == "$literal" else answer)


def misfits(part: Part, step: Step, shape: Shape | None = None) -> Iterator[Problem]:
    """Where an answer is nothing that the step could yield: by `shape`, or by its node."""
    shape = shape or shape_of_type(step.node.output)
    each = _under(part, "$each")
    if each and not isinstance(each, Listing):
        yield Problem("$each takes a list", hint="Give one answer a time.", position=each.position)
    for answer in each.items if isinstance(each, Listing) else [] if each else [part]:
        if not _under(answer, "$error"):
            given = _under(answer, "$literal") or answer
            yield from _misfits(given, list_of(shape) if step.each else shape, step.node.name)


def _under(part: Part, key: str) -> Part | None:
    return part.values[key] if isinstance(part, Entries) and list(part.values) == [key] else None


def _misfits(part: Part, shape: Shape, node: str) -> Iterator[Problem]:
    given = LIST if isinstance(part, Listing) else MAPPING
    if isinstance(part, Scalar):
        given = shape_of_scalar(part.value)
    is_stray = bool(shape.choices and given.text and given.text not in shape.choices)
    if is_stray or given.is_never(*shape.kinds, *["text"] * ("time" in shape.kinds)):
        hint = f"`flowrun nodes {node}` shows what it yields."
        hint = choices_hint(given.text or "", shape.choices, "values") if shape.choices else hint
        wrong = f'"{given.text}"' if is_stray else given
        yield Problem(f"{node} never yields {wrong} here", hint=hint, position=part.position)
    elif isinstance(part, Listing) and shape.each:
        for item in part.items:
            yield from _misfits(item, shape.each, node)
    elif isinstance(part, Entries) and shape.fields is not None:
        for key, value in part.values.items():
            if key in shape.fields:
                yield from _misfits(value, shape.fields[key], node)
            else:
                hint, at = choices_hint(key, shape.fields, "fields"), part.keys[key].position
                yield Problem(f'what {node} yields has no field "{key}"', hint=hint, position=at)
