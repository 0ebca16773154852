"""Comparing the tables that a flow declares with those in a base."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from flowrun.language.columns import Column, DeclaredTables
from flowrun.services.tables.field_types import AIRTABLE_TYPES

_NEVER_PRIMARY = ("checkbox", "collaborator", "select", "multi_select")
_ISO_DATE = {"dateFormat": {"name": "iso"}}
_OPTIONS: dict[str, dict[str, Any]] = {
    # The precision is only what Airtable shows: it keeps every digit.
    "number": {"precision": 2},
    "checkbox": {"icon": "check", "color": "greenBright"},
    "date": _ISO_DATE,
    "datetime": {**_ISO_DATE, "timeFormat": {"name": "24hour"}, "timeZone": "utc"},
}


@dataclass(frozen=True, slots=True)
class Gap:
    """What a base lacks. The API can add it if it has a `path` below the base's tables."""

    phrase: str
    path: tuple[str, ...] | None = None
    body: Mapping[str, Any] | None = None


def described(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table from the meta API, in the protocol's shape."""
    fields = [
        {
            "name": field["name"],
            "type": field["type"],
            "description": field.get("description"),
            "choices": [each["name"] for each in (field.get("options") or {}).get("choices", ())],
        }
        for field in table["fields"]
    ]
    return {
        "id": table["id"],
        "name": table["name"],
        "description": table.get("description"),
        "fields": fields,
    }


def gaps(declared: DeclaredTables, schema: list[dict[str, Any]]) -> Iterator[Gap]:
    # Airtable refuses a second table or field whose name differs only in capitals.
    tables = {table[key].casefold(): table for table in schema for key in ("id", "name")}
    for name, columns in declared.items():
        table = tables.get(name.casefold())
        if table is None:
            plain = {field: column for field, column in columns.items() if column.type != "other"}
            yield Gap(f'the table "{name}"', (), {"name": name, "fields": _new_fields(plain)})
            yield from (_by_hand(field, name) for field in columns if field not in plain)
            continue
        if name not in (table["id"], table["name"]):
            yield _spelt_otherwise(f'the table "{name}"', table["name"])
        yield from _field_gaps(table, columns)


def _field_gaps(table: Mapping[str, Any], columns: Mapping[str, Column]) -> Iterator[Gap]:
    fields = {field["name"].casefold(): field for field in table["fields"]}
    for name, column in columns.items():
        phrase = f'the field "{name}" in "{table["name"]}"'
        field = fields.get(name.casefold())
        if field is None and column.type == "other":
            yield _by_hand(name, table["name"])
        elif field is None:
            yield Gap(phrase, (table["id"], "fields"), _new_field(name, column))
        elif field["name"] != name:
            yield _spelt_otherwise(phrase, field["name"])
        elif field["type"] in ("singleSelect", "multipleSelects"):
            for choice in column.choices:
                if choice not in field["choices"]:
                    yield Gap(f'the choice "{choice}" of {phrase} (add it by hand in Airtable)')


def _by_hand(field: str, table: str) -> Gap:
    return Gap(f'the field "{field}" in "{table}" (add it by hand in Airtable)')


def _spelt_otherwise(phrase: str, spelling: str) -> Gap:
    return Gap(f'{phrase} (Airtable has "{spelling}": spell the two alike)')


def _new_fields(columns: Mapping[str, Column]) -> list[dict[str, Any]]:
    """The first field is the primary one, which not every type can be."""
    primary = next((name for name in columns if columns[name].type not in _NEVER_PRIMARY), None)
    if primary is None:
        primary = "Name"
        while primary.casefold() in map(str.casefold, columns):
            primary += "_"
    ordered = {primary: Column("text"), **columns}
    return [_new_field(name, column) for name, column in ordered.items()]


def _new_field(name: str, column: Column) -> dict[str, Any]:
    field: dict[str, Any] = {"name": name, "type": AIRTABLE_TYPES[column.type]}
    if column.type in ("select", "multi_select"):
        field["options"] = {"choices": [{"name": choice} for choice in column.choices]}
    elif column.type in _OPTIONS:
        field["options"] = _OPTIONS[column.type]
    return field
