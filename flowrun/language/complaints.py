"""Pydantic's complaints about options, said in a flow author's terms and at the right line."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from flowrun.language.errors import Problem, did_you_mean
from flowrun.language.tree import Entries, Listing, Part
from flowrun.language.values import kind_of, to_json

# Stands for an expression's value while a flow is checked.
UNKNOWN: Any = object()

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "dataclass_exact_type": "text",
}


class Inside(ValueError):
    """A validator's complaint about a part of its option, which `path` leads to."""

    def __init__(self, message: str, path: tuple[int | str, ...], hint: str | None) -> None:
        super().__init__(message)
        self.path = path
        self.hint = hint


def complaints(error: ValidationError, options: Part, owner: str) -> list[Problem]:
    """One problem for each option that is wrong, leaving out those whose value is not known yet."""
    by_path: dict[str, list[tuple[ErrorDetails, Part]]] = {}
    for details in error.errors():
        path, part = _follow(options, details["loc"], details["type"] == "missing")
        by_path.setdefault(path, []).append((details, part))
    return [
        _problem(path or owner, owner, [details for details, _ in found], found[0][1])
        for path, found in by_path.items()
        # Each alternative of a union complains: the one that got furthest says most.
        if not any(other.startswith((f"{path}.", f"{path}[")) for other in by_path)
        and not any(details["input"] is UNKNOWN for details, _ in found)
    ]


def _follow(part: Part, location: tuple[int | str, ...], missing: bool) -> tuple[str, Part]:
    path = ""
    for depth, step in enumerate(location):
        is_key = isinstance(part, Entries) and step in part.values
        if isinstance(step, int):
            path += f"[{step}]"
            part = part.items[step] if isinstance(part, Listing) else part
        elif is_key or depth == 0 or (missing and depth == len(location) - 1):
            path += f".{step}"
            part = part.values.get(step, part) if isinstance(part, Entries) else part
    return path.lstrip("."), part


def _problem(path: str, owner: str, alternatives: list[ErrorDetails], part: Part) -> Problem:
    details = next((d for d in alternatives if d["type"] not in _EXPECTED), alternatives[0])
    kind, value, hint = details["type"], details["input"], None
    if kind == "missing":
        message, part = f'{owner} needs the option "{path}"', part.heading
        hint = f"Add `{details['loc'][-1]}:` under it."
    elif kind in _EXPECTED:
        expected = " or ".join(dict.fromkeys(_EXPECTED[d["type"]] for d in alternatives))
        message = f'"{path}" must be {expected}, not {_shown(value)}'
        if isinstance(value, str) and kind in ("int_type", "float_type"):
            hint = "Text is never read as a number: remove the quotes, or add `| int` or `| float`."
        elif isinstance(value, str) and kind in ("list_type", "dict_type"):
            hint = f'To use a step\'s value, write "{{{{ {value[:30]} }}}}". A list goes in [ ].'
        elif isinstance(value, dict) and path == "body":
            hint = "To send a mapping, put it under `json` or `form`."
    elif kind == "literal_error":
        allowed = details["ctx"]["expected"].replace("'", "")
        message = f'"{path}" must be {allowed}, not {_shown(value)}'
        hint = did_you_mean(str(value), allowed.replace(" or ", ", ").split(", ")) or None
    elif kind == "value_error":
        error = details["ctx"]["error"]
        message = f'"{path}": {error}'
        if isinstance(error, Inside):
            part, hint = _follow(part, error.path, False)[1], error.hint
    elif kind == "extra_forbidden":
        message = f'"{path}" has no option "{details["loc"][-1]}"'
    else:
        message = f'"{path}" {details["msg"].split(" ", 1)[1]}'.replace(" after validation", "")
    return Problem(message, hint=hint, position=part.position)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return f'the text "{value}"' if len(value) <= 40 else "text"
    return to_json(value) if isinstance(value, int | float) else kind_of(value)
