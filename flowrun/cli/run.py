"""flowrun run: run a flow once."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from flowrun.cli import completing
from flowrun.cli.data_files import read_data
from flowrun.cli.printing import counted
from flowrun.cli.session import flow_argument, open_library, until_stopped
from flowrun.cli.watching import TerminalWatcher, finish_the_rest, print_ending, print_output, tell
from flowrun.language.errors import InputError
from flowrun.language.inputs import Input
from flowrun.runtime.events import Event
from flowrun.runtime.foreground import foreground, run_once
from flowrun.runtime.library import Library
from flowrun.runtime.program import Program
from flowrun.services.secrets import map_texts
from flowrun.triggers.by_hand import event_by_hand

_FILE = click.Path(path_type=Path, allow_dash=True)


@click.command()
@flow_argument
@click.option(
    "--input",
    "pairs",
    multiple=True,
    metavar="K=V",
    shell_complete=completing.input_names,
    help="One of the flow's inputs.",
)
@click.option("--input-file", type=_FILE, help="A JSON or YAML mapping of inputs.")
@click.option("--event", "event_file", type=_FILE, help="A JSON or YAML file to be the trigger.")
@click.option("--json", "as_json", is_flag=True, help="Print the output as JSON, whatever it is.")
@click.option("--no-wait", is_flag=True, help="Leave at a wait or approval, for `serve` to go on.")
@click.option("--dry-run", is_flag=True, help="Do the reads, and only show the writes.")
def run(
    flow: Path,
    pairs: Sequence[str],
    input_file: Path | None,
    event_file: Path | None,
    as_json: bool,
    no_wait: bool,
    dry_run: bool,
) -> None:
    """Run a FLOW once, and print its output."""
    with open_library() as library:
        program = library.load(flow)
        inputs = _inputs(program, input_file, pairs)
        given = read_data(event_file, program.services.limits) if event_file else None
        event = event_by_hand(program, inputs, given)
        program.prepare()
        if dry_run:
            until_stopped(_run_dry(program, event, as_json=as_json))
        else:
            until_stopped(_run(library, program, event, as_json=as_json, stays=not no_wait))


async def _run(
    library: Library, program: Program, event: Event, *, as_json: bool, stays: bool
) -> None:
    async with foreground(library, program.services, TerminalWatcher) as worker:
        ending = await run_once(worker, program, event, TerminalWatcher(stays_for_waits=stays))
        await finish_the_rest(worker)
    print_ending(ending, as_json=as_json)


async def _run_dry(program: Program, event: Event, *, as_json: bool) -> None:
    from flowrun.language.yaml_writer import to_yaml
    from flowrun.runtime.dry_run import run_dry

    played = await run_dry(program, event, TerminalWatcher())
    mask = program.services.secrets.mask
    count = counted(len(played.writes), "write")
    tell(f"Dry run: {count} would be made{' before the failure' * bool(played.error)}.")
    for step, writes in groupby(played.writes, key=lambda write: write.step):
        listed = map_texts([write.stated for write in writes], mask)
        tell(f"\n# {step.position}: {step.title}\n{to_yaml(listed).rstrip()}")
    if played.writes:
        tell("")
    if error := played.error:
        if played.writes:
            note = "A step that needs what an earlier one writes can fail in a dry run alone."
            error.hint = f"{error.hint or ''} {note}".strip()
        raise error
    print_output(played.output, as_json=as_json)


def _inputs(program: Program, file: Path | None, pairs: Sequence[str]) -> dict[str, Any]:
    inputs = read_data(file, program.services.limits) if file else {}
    if not isinstance(inputs, dict):
        raise InputError(f"{file} must hold a mapping", hint='For example: {"team": "support"}')
    typed: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--input {pair} has no value", hint=f"Write --input {pair}=VALUE.")
        if name in typed:
            raise InputError(
                f'the input "{name}" is given twice', hint='Write a list as JSON: ["a", "b"].'
            )
        typed[name] = program.flow.inputs.get(name, Input.model_construct()).from_text(name, text)
    return inputs | typed
