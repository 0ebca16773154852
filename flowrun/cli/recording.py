"""flowrun test --from-run: write a recorded run down as a test."""

import os
from pathlib import Path
from textwrap import indent
from typing import Any

import click

from flowrun.cli.printing import write_file
from flowrun.cli.session import open_library, with_store
from flowrun.cli.watching import tell
from flowrun.language.errors import FlowError, InputError
from flowrun.language.loader import shown_path
from flowrun.language.yaml_writer import to_yaml
from flowrun.runtime.discovery import is_test, test_beside
from flowrun.runtime.store import RunStore
from flowrun.testing.reading import read_suite
from flowrun.testing.recording import Recorded, record


def add_test_of_run(id: str, target: Path | None) -> None:
    async def recorded(store: RunStore) -> tuple[Path, str, Recorded]:
        run = await store.history.run(id)
        program = library.load(Path(run["path"]))
        return program.flow.path, run["id"], await record(store, run, program)

    with open_library() as library:
        flow, run_id, (given, doubts) = with_store(library, recorded)
    test = {"name": f"run {run_id}", **given}
    if str(target) == "-":
        click.echo(to_yaml({"tests": [test]}), nl=False)
    else:
        file = target or test_beside(flow)
        if not is_test(file):
            raise InputError(f"{file} is no name for a test", hint="End it with .test.yaml.")
        write_file(file, (_added(test, file, flow) if file.exists() else _new(test, file, flow)))
        tell(f'Added the test "{test["name"]}" to {shown_path(file)}.')
    tell("What looks secret is masked. The rest is the run's data: read it before you share it.")
    for doubt in doubts:
        tell(f"warning: the test differs from the run: {doubt}.")


def _new(test: dict[str, Any], file: Path, flow: Path) -> bytes:
    is_beside = file.resolve() == test_beside(flow).resolve()
    heading = {} if is_beside else {"flow": Path(os.path.relpath(flow, file.parent)).as_posix()}
    return to_yaml({**heading, "tests": [test]}).encode()


def _added(test: dict[str, Any], file: Path, flow: Path) -> bytes:
    """The file with the test at its end, and every byte that it had."""
    suite, content = read_suite(file), file.read_bytes()
    elsewhere = "Name a new file after the run's id, or - to print the test."
    if suite.flow.path.resolve() != flow.resolve():
        raise InputError(f"{file} tests another flow than the run's", hint=elsewhere)
    if any(each.case.name == test["name"] for each in suite.tests):
        raise InputError(
            f'{shown_path(file)} has the test "{test["name"]}" already', hint=elsewhere
        )
    last = suite.tests[-1].part
    dash = last.source.line(last.line).find("-")
    own = {"name": test["name"], "alone": True, **test} if suite.shares else test
    text = "\n" * (2 - content.endswith(b"\n")) + indent(to_yaml([own]), " " * max(dash, 0))
    content += text.replace("\n", "\r\n").encode() if b"\r\n" in content else text.encode()
    try:
        is_added = len(
            read_suite(file, content.decode("utf-8-sig").replace("\r\n", "\n")).tests
        ) > len(suite.tests)
    except FlowError:
        is_added = False
    if not is_added:
        raise InputError(f"{shown_path(file)} does not end with its list of tests", hint=elsewhere)
    return content
