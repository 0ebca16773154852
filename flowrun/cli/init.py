"""flowrun init: start a folder of flows."""

import os
import re
from pathlib import Path

import click

from flowrun.cli.printing import counted, write_file
from flowrun.cli.schema import flow_schema_text, test_schema_text
from flowrun.language.errors import InputError
from flowrun.runtime.catalog import nodes_near
from flowrun.runtime.discovery import is_test

_PACKAGE = Path(__file__).parent.parent
_FLOW_SCHEMA, _TEST_SCHEMA = "flowrun.schema.json", "flowrun.test.schema.json"


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), required=False)
@click.option("--flow", "name", metavar="NAME", help="Start one small flow, with its test.")
@click.option("--examples", is_flag=True, help="Copy the examples, by default to ./examples.")
@click.option("--force", is_flag=True, help="Replace files that differ from the shipped ones.")
def init(folder: Path | None, name: str | None, examples: bool, force: bool) -> None:
    """Copy the shipped flows to ./flows, or to FOLDER.

    It also writes the JSON Schemas that editors complete them by.
    """
    if name is not None and examples:
        raise click.UsageError("give --flow or --examples, not both")
    kind = "examples" if examples else "flows"
    folder = folder or Path(kind)
    if name is not None:
        _start_flow(folder, re.sub(r"\.ya?ml$", "", name), force)
    else:
        _copy_shipped(kind, folder, force)
    write_file(folder / _FLOW_SCHEMA, flow_schema_text(nodes_near(folder)).encode())
    write_file(folder / _TEST_SCHEMA, test_schema_text().encode())


def _start_flow(folder: Path, name: str, force: bool) -> None:
    if not re.fullmatch(r"\w[\w-]*", name):
        hint = "Use letters, digits, - and _. The folder is the argument before --flow."
        raise InputError(f'"{name}" cannot be the name of a flow', hint=hint)
    targets = {ending: folder / f"{name}{ending}" for ending in (".yaml", ".test.yaml")}
    if not force and (taken := next(filter(Path.exists, targets.values()), None)):
        raise InputError(f"there is a {taken} already", hint="Choose another name.")
    for ending, target in targets.items():
        write_file(target, _content(_PACKAGE / "starter" / f"hello{ending}", target, folder))
    flow = targets[".yaml"]
    click.echo(f"Wrote {flow} and its test. Try:\n")
    click.echo(f"  flowrun run {flow} --input name=Ada\n  flowrun test {flow}")


def _copy_shipped(kind: str, folder: Path, force: bool) -> None:
    # In a checkout they lie beside the package.
    shipped = (_PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent) / kind
    copied = 0
    for source in sorted(shipped.rglob("*")):
        if source.is_file() and source.name not in (".env", _FLOW_SCHEMA, _TEST_SCHEMA):
            target = folder / source.relative_to(shipped)
            copied += _copy(source, _content(source, target, folder), target, force)
    click.echo(f"Copied {counted(copied, 'file')} to {folder}.")
    click.echo(
        f"`flowrun test {folder}` tests them, and {folder / 'README.md'} says what each does."
    )


def _content(source: Path, target: Path, folder: Path) -> bytes:
    """A flow or a test gets the comment by which editors find its schema."""
    content = source.read_bytes()
    if source.suffix != ".yaml" or content.startswith(b"# yaml-language-server"):
        return content
    schema = os.path.relpath(
        folder / (_TEST_SCHEMA if is_test(source) else _FLOW_SCHEMA), target.parent
    )
    return f"# yaml-language-server: $schema={Path(schema).as_posix()}\n".encode() + content


def _copy(source: Path, content: bytes, target: Path, force: bool) -> bool:
    present = target.read_bytes() if target.is_file() else None
    if present == content or source.resolve() == target.resolve():
        return False
    if present not in (None, source.read_bytes()) and not force:
        click.echo(f"Kept your {target}, which differs. --force replaces it.", err=True)
        return False
    write_file(target, content)
    return True
