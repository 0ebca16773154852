"""The columns that a flow's `tables` may declare."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

ColumnType = Literal[
    "text",
    "long_text",
    "number",
    "checkbox",
    "date",
    "datetime",
    "email",
    "url",
    "collaborator",
    "select",
    "multi_select",
    "other",  # a link, a formula or the like, which `setup` leaves to Airtable
]
SELECTS = ("select", "multi_select")


@dataclass(frozen=True, slots=True)
class Column:
    type: ColumnType
    choices: tuple[str, ...] = ()


# Table name to column name to column, in the order of the file.
DeclaredTables = Mapping[str, Mapping[str, Column]]
