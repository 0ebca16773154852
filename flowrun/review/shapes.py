"""What is known of a value before the run: the kinds it may be, and what it holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from flowrun.language.errors import in_words
from flowrun.language.expressions.access import TIME_FIELDS

_WORDS = {
    "text": "text",
    "number": "a number",
    "boolean": "true or false",
    "time": "a time",
    "list": "a list",
    "mapping": "a mapping",
    "null": "null",
}
# Values may hold their parts many times over, so two are compared only so far down.
_DEEPEST_UNION = 6


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """It may allow more than a run can yield, never less. Null is allowed everywhere."""

    kinds: frozenset[str]
    fields: Mapping[str, "Shape"] | None = None  # none if a mapping may have any key
    each: "Shape | None" = None  # a list's items, or the values of a mapping without `fields`
    text: str | None = None  # if it is a constant
    spellings: frozenset[str] = frozenset()  # the constants that it may be
    choices: frozenset[str] | None = None  # the only texts that it is declared to be
    owner: str | None = None  # what messages call a mapping, if not by its expression
    cure: str | None = None  # for a key that it lacks
    is_sparse: bool = False  # a key that it lacks reads as null
    is_written_out: bool = False  # a mapping that stands in the flow itself
    has_lower_keys: bool = False
    is_unconverted: bool = False  # a variable, which is text, whose default is a number

    @property
    def item(self) -> "Shape":
        """What a loop over it sees."""
        kinds = self.kinds - {"null"}
        if kinds == {"list"}:
            return self.each or ANY
        return TEXT if kinds and kinds <= {"text", "mapping"} else ANY

    @property
    def listed(self) -> "Shape":
        """The same for an option that must be a list. If it is none, that is reported once."""
        return self.item if self.is_only("list") else ANY

    @property
    def any_value(self) -> "Shape":
        """What a key that only the run knows may lead to."""
        if self.is_only("mapping"):
            return self.each or ANY if self.fields is None else union(self.fields.values())
        return self.listed

    def is_only(self, *kinds: str) -> bool:
        known = self.kinds - {"null"}
        return bool(known) and known <= set(kinds)

    def is_never(self, *kinds: str) -> bool:
        return bool(self.kinds - {"null"}) and self.kinds.isdisjoint(kinds)

    def at(self, key: Any) -> "Shape | None":
        """The value under a key or position, or None if there can be none."""
        found = []
        if "mapping" in self.kinds:
            if self.fields is not None:
                found += [self.fields[str(key)]] if str(key) in self.fields else []
            elif not self.has_lower_keys or str(key) == str(key).lower():
                found.append(self.each or ANY)
        if type(key) is int:
            found += [self.each or ANY] * ("list" in self.kinds) + [TEXT] * ("text" in self.kinds)
        if "time" in self.kinds and key in TIME_FIELDS:
            found.append(NUMBER)
        return union(found) if found else None

    def clashes_with(self, wanted: "Shape") -> bool:
        if self.is_never(*wanted.kinds - {"null"}):
            return True
        is_list = self.is_only("list") and self.each and wanted.each
        return bool(is_list and self.item.clashes_with(wanted.each or ANY))

    def __str__(self) -> str:
        words = {kind: word for kind, word in _WORDS.items() if kind in self.kinds - {"null"}}
        if "list" in words and self.each and len(kinds := self.each.kinds - {"null"}) == 1:
            words["list"] = f"a list of {min(kinds)}s"
        return in_words(words.values(), "or") if words else "null"


ANY = Shape(frozenset(_WORDS))
TEXT, NUMBER, BOOLEAN, TIME, LIST, MAPPING, NULL = (Shape(frozenset([kind])) for kind in _WORDS)


def list_of(item: Shape) -> Shape:
    return replace(LIST, each=item)


def mapping_of(**fields: Shape) -> Shape:
    return with_fields(fields)


def with_fields(fields: Mapping[str, Shape]) -> Shape:
    return replace(MAPPING, fields=fields)


def one_of(choices: Iterable[Any]) -> Shape:
    values = [choice for choice in choices if choice is not None]
    if values and all(isinstance(value, str) for value in values):
        return replace(TEXT, choices=frozenset(values))
    return union(map(shape_of_scalar, values))


def shape_of_scalar(value: Any) -> Shape:
    if isinstance(value, str):
        return replace(TEXT, text=value, spellings=frozenset([value]))
    kinds = ((type(None), NULL), (bool, BOOLEAN), (int | float, NUMBER), (datetime, TIME))
    return next((shape for kind, shape in kinds if isinstance(value, kind)), ANY)


def union(shapes: Iterable[Shape], depth: int = 0) -> Shape:
    """What may be any of these."""
    every = list(dict.fromkeys(shapes))
    some = [shape for shape in every if shape.kinds != NULL.kinds] or every[:1]
    if len(some) == 1:
        return some[0]
    if not some or ANY in some or depth > _DEEPEST_UNION:
        return ANY
    mappings = [shape for shape in some if "mapping" in shape.kinds]
    is_closed = bool(mappings) and all(shape.fields is not None for shape in mappings)
    holders = [s for s in some if "list" in s.kinds or (s in mappings and not is_closed)]
    texts = [s.choices or (s.text and s.spellings) for s in some if "text" in s.kinds]
    is_declared = all(texts) and any(shape.choices for shape in some)
    return Shape(
        frozenset().union(*(shape.kinds for shape in some)),
        _all_fields(mappings, depth) if is_closed else None,
        union((shape.each or ANY for shape in holders), depth + 1) if holders else None,
        spellings=frozenset().union(*(shape.spellings for shape in some)),
        choices=frozenset().union(*filter(None, texts)) if is_declared else None,
        is_written_out=all(shape.is_written_out for shape in mappings),
        is_sparse=any(shape.is_sparse for shape in mappings),
    )


def _all_fields(mappings: list[Shape], depth: int) -> dict[str, Shape]:
    by_name: dict[str, list[Shape]] = {}
    for mapping in mappings:
        for name, shape in (mapping.fields or {}).items():
            by_name.setdefault(name, []).append(shape)
    return {name: union(shapes, depth + 1) for name, shapes in by_name.items()}
