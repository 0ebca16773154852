"""Saying why a value cannot have a key, and what was probably meant."""

from difflib import get_close_matches
from typing import Any

from flowrun.language.errors import choices_hint
from flowrun.review.shapes import Shape


def missing_key(owner: Shape, key: Any, spelling: str) -> tuple[str, str]:
    """A message and its cure. `spelling` is how the author wrote the owner."""
    if "mapping" in owner.kinds and owner.fields is None:
        return f'{spelling} has no key "{key}"', f'Its keys are in lower case: "{key.lower()}".'
    if owner.fields is not None:
        noun = {"inputs": "input", "settings": "setting"}.get(spelling, "field")
        hint = _further_in(owner, key, spelling) or choices_hint(str(key), owner.fields, f"{noun}s")
        message = f'{owner.owner or spelling} has no {noun} "{key}"'
        return message, f"{hint} {owner.cure or ''}".strip()
    message = f'{spelling} is {owner}, so it has no "{key}"'
    if key in ("length", "size", "count") and owner.is_only("list", "text"):
        return message, f"Write `{spelling} | length`."
    if owner.is_only("list"):
        return message, f"Pick an item, as in {spelling}[0], or use `| map(attribute='{key}')`."
    if owner.is_only("number") and key in ("days", "hours", "minutes", "seconds"):
        return message, "One time minus another is a number of seconds. Divide it."
    if owner.is_only("time"):
        return message, f"Format it, as in `{spelling} | date('%Y-%m-%d')`."
    if owner.is_only("text"):
        return message, owner.cure or "If the text is JSON, read it with `| from_json` first."
    return message, owner.cure or f"Use {spelling} itself."


def is_nearly_there(owner: Shape, key: Any) -> bool:
    word, names = str(key).lower(), owner.fields or ()
    return bool(get_close_matches(word, names, cutoff=0.75)) or sorted(word) in map(sorted, names)


def _further_in(owner: Shape, key: Any, spelling: str) -> str:
    """People leave out `fields`, `body` and `metadata`."""
    fields = owner.fields or {}
    if is_nearly_there(owner, key) or key in ("json", "data"):
        return ""
    for name, inner in fields.items():
        is_open = inner.fields is None and name in ("fields", "body", "metadata")
        if is_open or key in (inner.fields or ()):
            return f'Did you mean "{spelling}.{name}.{key}"?'
    return ""
