"""Holds the table nodes' options, and what they yield, to the flow's `tables`."""

from collections.abc import Mapping
from dataclasses import replace

from flowrun.language.columns import Column
from flowrun.language.errors import Position, choices_hint, did_you_mean
from flowrun.language.expressions.template import is_template
from flowrun.language.tree import Part, Scalar
from flowrun.review.options import Review, Written
from flowrun.review.shapes import (
    ANY,
    BOOLEAN,
    MAPPING,
    NUMBER,
    TEXT,
    Shape,
    list_of,
    mapping_of,
    one_of,
    with_fields,
)
from flowrun.services.tables.formulas.outline import outline

_CURE = "If the table has it, add it under `tables`."


class TableReview:
    """One step's use of its table. Of a table that is not declared, any field will do."""

    def __init__(self, step: Review) -> None:
        self._step = step
        self._name = step.text("table")
        declared = {} if "base" in step else step.flow.tables
        self._columns: Mapping[str, Column] | None = declared.get(self._name or "") or None
        table = step.get("table")
        is_stray = table and self._name and self._name not in declared
        if table and is_stray and (hint := did_you_mean(self._name or "", declared)):
            step.warn(table.part, f'the table "{self._name}" is not declared', hint)
        if (id := step.get("id")) and id.before_text.is_only("mapping"):
            step.error(id.part, '"id" is given a whole record', "Add `.id` to it.")

    def record(self, fetched: list[str] | None = None) -> Shape:
        fields = MAPPING
        if fetched is not None or self._columns:
            shapes = {name: _shape(column) for name, column in (self._columns or {}).items()}
            fields = replace(with_fields(shapes), owner=f'the table "{self._name}"', cure=_CURE)
        if fetched is not None:
            fields = with_fields({name: fields.at(name) or ANY for name in fetched})
            fields = replace(fields, cure="The search fetches only its `fields`.")
        return mapping_of(id=TEXT, created_time=TEXT, fields=replace(fields, is_sparse=True))

    def search(self) -> Shape:
        self._values("where", is_write=False)
        self._names("sort")
        self._formula()
        return list_of(self.record(self._names("fields")))

    def write(self) -> Shape:
        self._values("fields", is_write=True)
        written, match = self._step.shape("fields").fields, self._step.get("match")
        self._names("match")
        for each in match.one_or_more if match and written is not None else ():
            name = each.shape.text
            if name and name not in (written or ()) and name in (self._columns or [name]):
                message = f'the upsert matches on "{name}", which is not among its `fields`'
                self._step.error(each.part, message, choices_hint(name, written or (), "fields"))
        return self.record()

    def _column(self, name: str, at: Part | Position) -> Column | None:
        if self._columns and name not in self._columns:
            hint = f"{choices_hint(name, self._columns, 'fields')} {_CURE}".strip()
            self._step.error(at, f'the table "{self._name}" has no field "{name}"', hint)
        return (self._columns or {}).get(name)

    def _names(self, key: str) -> list[str] | None:
        """The fields that an option lists, if all are known."""
        option, names = self._step.get(key), []
        for each in option.one_or_more if option else ():
            if name := each.shape.text:
                self._column(name.removeprefix("-") if key == "sort" else name, each.part)
                names.append(name)
        return names if option and names and len(names) == len(option.one_or_more) else None

    def _values(self, key: str, *, is_write: bool) -> None:
        option = self._step.get(key)
        for name, value in option.entries.items() if option else ():
            if (
                option
                and not is_template(name)
                and (column := self._column(name, option.key(name)))
            ):
                is_several = not is_write or column.type == "multi_select"
                for each in value.one_or_more if is_several else [value]:
                    self._value(name, column, each, is_several=is_several)

    def _value(self, name: str, column: Column, value: Written, *, is_several: bool) -> None:
        if column.type in ("collaborator", "other"):
            return
        kinds = {"number": ["number"], "checkbox": ["boolean"]}
        allowed = kinds.get(column.type, ["text", "time"]) + ["list"] * is_several
        text = value.shape.text
        if column.choices and (strays := value.shape.spellings - {*column.choices, ""}):
            hint = choices_hint(min(strays), column.choices, "choices")
            report = self._step.error if text else self._step.warn
            report(value.part, f'"{name}" has no choice "{min(strays)}"', hint)
        elif value.shape.is_never(*allowed) and text != "":
            message = f'"{name}" is a {column.type} field, and this is {value.shape}'
            hint = {
                "number": "Write a number without quotes, or add `| int` or `| float`.",
                "checkbox": "Write true or false, without quotes.",
            }.get(column.type, "Put it in quotes, or add `| string`.")
            if value.shape.is_only("list", "mapping"):
                hint = "For a link or an attachment, declare the field as `other`."
            is_sure = value.is_literal and column.type in ("number", "checkbox")
            (self._step.error if is_sure else self._step.warn)(value.part, message, hint)

    def _formula(self) -> None:
        formula = self._step.get("formula")
        if not formula or not isinstance(scalar := formula.part, Scalar):
            return
        for piece in outline(scalar.text):
            at = scalar.find(piece.text, after_dot=True) or scalar.position
            if piece.kind == "field":
                self._column(piece.text, at)
            else:
                report = self._step.error if piece.kind == "fault" else self._step.warn
                report(at, f"the formula {piece.reason}", piece.hint)


def _shape(column: Column) -> Shape:
    shapes = {
        "number": NUMBER,
        "checkbox": BOOLEAN,
        "collaborator": ANY,
        "select": one_of(column.choices),
        "multi_select": list_of(one_of(column.choices)),
    }
    is_text = column.type in ("text", "long_text", "date", "datetime", "email", "url")
    return TEXT if is_text else shapes.get(column.type, ANY)
