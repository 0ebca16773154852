"""Which kinds of values an operator can join, and which can never be equal."""

from collections.abc import Sequence
from itertools import product

from flowrun.language.errors import choices_hint, in_words
from flowrun.review.shapes import ANY, LIST, NUMBER, TEXT, Shape, list_of, union

_BESIDE_NUMBERS = {
    ("+", "text", "text"): TEXT,
    ("+", "list", "list"): LIST,
    ("-", "time", "time"): NUMBER,
    **{("*", *pair): TEXT for pair in (("text", "number"), ("number", "text"))},
    **{("*", *pair): LIST for pair in (("list", "number"), ("number", "list"))},
    **{("%", "text", kind): TEXT for kind in ANY.kinds},
}


def _kinds(shape: Shape) -> set[str]:
    """Python counts true and false as numbers."""
    return {"number" if kind == "boolean" else kind for kind in shape.kinds - {"null"}}


def result(sign: str, operands: Sequence[Shape]) -> Shape | None:
    """None if the operation can only fail."""
    if sign == "+" and all(operand.is_only("list") for operand in operands):
        return list_of(union(operand.item for operand in operands))
    if not all(map(_kinds, operands)):
        return ANY
    possible = [
        NUMBER if set(kinds) == {"number"} else _BESIDE_NUMBERS.get((sign, *kinds))  # type: ignore[arg-type]
        for kinds in product(*map(_kinds, operands))
    ]
    return union(filter(None, possible)) if any(possible) else None


def has_order(left: Shape, right: Shape) -> bool:
    first, second = _kinds(left), _kinds(right)
    return not (first and second) or bool((first & second) - {"mapping"})


def refusal(sign: str, operands: Sequence[Shape]) -> tuple[str, str]:
    known = [operand for operand in operands if operand is not ANY] or operands
    hint = "Join text with ~. Read a number from text with `| int` or `| float`."
    if any(operand.is_only("list") for operand in operands):
        hint = "To count a list's items, add `| length`."
    elif any(operand.is_only("time") for operand in operands):
        hint = "Move a time with `| shift('-1d')`, and read one from text with `| time`."
    return f"{sign} cannot work with {in_words(map(str, known))}", hint


def never_equal(left: Shape, right: Shape) -> tuple[str, str] | None:
    """A warning, if the two cannot be equal."""
    first, second = _kinds(left), _kinds(right)
    if first and second and not first & second:
        hint = "Text is never read as anything else: convert it with `| int`, `| bool` or `| time`."
        return f"this compares {left} with {right}, which are never equal", hint
    for declared, constant in ((left, right), (right, left)):
        if declared.choices and constant.text and constant.text not in declared.choices:
            hint = choices_hint(constant.text, declared.choices, "values")
            return f'this value is never "{constant.text}"', hint
    return None


def unconverted(operands: Sequence[Shape]) -> tuple[str, str] | None:
    if not any(operand.is_unconverted for operand in operands):
        return None
    return "this is a number only until its variable is set", "Add `| int` after the default."
