"""Showing users' values in a terminal, which must never take them for commands or markup."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from flowrun.language.errors import InputError
from flowrun.language.values import as_text

_WIDEST_PADDING = 60
_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"
}


def printable(value: Any) -> str:
    """The value as text, with its control characters spelt out."""
    return as_text(value).translate(_CONTROLS)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        hint = "Name a place that you may write to."
        raise InputError(f"cannot write {path}: {error.strerror}", hint=hint) from None


def print_table(headers: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    lines = [list(map(printable, row)) for row in (headers, *rows)]
    if sys.stdout.isatty():
        _print_wrapped(lines[0], lines[1:])
    else:
        _print_plain(lines)


def _print_plain(lines: list[list[str]]) -> None:
    """One line a row, so that grep finds whole records."""
    lines = [[cell.replace("\n", "\\n") for cell in line] for line in lines]
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def _print_wrapped(headers: list[str], rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        table.add_column(Text(header), overflow="fold", no_wrap=index == 0)
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
