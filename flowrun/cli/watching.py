"""Following a run from a terminal. Only its output goes to stdout."""

import shutil
import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from flowrun.cli.printing import printable
from flowrun.language.errors import Suspended
from flowrun.language.values import as_text, epoch_text, to_json
from flowrun.runtime import resuming
from flowrun.runtime.attendants import Watcher
from flowrun.runtime.execution import Ending
from flowrun.runtime.foreground import foreground
from flowrun.runtime.library import Library
from flowrun.runtime.worker import Worker

_ERASE_LINE = "\r\x1b[K"


def tell(text: str) -> None:
    clear_progress()
    click.echo(printable(text), err=True)


def clear_progress() -> None:
    if sys.stderr.isatty():
        click.echo(_ERASE_LINE, err=True, nl=False)


def show_progress(step: str) -> None:
    line = printable(step).replace("\n", " ")[: shutil.get_terminal_size().columns - 3]
    click.echo(_ERASE_LINE + click.style(f"{line}…", dim=True) + "\r", err=True, nl=False)


class TerminalWatcher(Watcher):
    def __init__(
        self, id: str | None = None, flow: str | None = None, *, stays_for_waits: bool = True
    ) -> None:
        super().__init__(id, flow, stays_for_waits=stays_for_waits)
        self.progress = show_progress if sys.stderr.isatty() else None

    def respond(self, status: int, headers: Mapping[str, str], body: Any) -> None:
        if sys.stderr.isatty():
            tell(f"responds {status}: {as_text(body)}")

    def show(self, channel: str, text: str) -> None:
        tell(f"to {channel}: {text}")

    def log(self, level: str, message: str) -> None:
        clear_progress()
        super().log(level, message)

    def ended(self, ending: Ending) -> None:
        clear_progress()
        waiting = ending.error
        # A wait for a person would otherwise look like a hang.
        if isinstance(waiting, Suspended) and (waiting.hint or sys.stderr.isatty()):
            until = epoch_text(waiting.until)
            tell(f"Run {ending.id} is {waiting.message} (until {until})")
            if waiting.hint:
                tell(waiting.hint)
        super().ended(ending)


async def finish_the_rest(worker: Worker, stay_until: float = 0.0) -> None:
    """See the runs through that this command has started, and name those that it leaves."""
    waiting = await worker.until_idle(stay_until)
    if waiting and sys.stderr.isatty() and not await worker.store.owners.has_server():
        some = f"Run {waiting[0]} waits" if len(waiting) == 1 else f"{len(waiting):,} runs wait"
        tell(f"{some}. `flowrun serve` goes on when the time comes.")


def print_ending(ending: Ending, *, as_json: bool) -> None:
    """Print the output, or raise what the run failed with."""
    print_output(ending.result(), as_json=as_json)


def print_output(output: Any, *, as_json: bool) -> None:
    if output is None and not as_json:
        return
    is_text = isinstance(output, str | datetime) and not as_json
    text = as_text(output) if is_text else to_json(output, indent=2)
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.write("" if text.endswith("\n") else "\n")
    sys.stdout.flush()


async def resume_here(
    library: Library,
    id: str,
    verdict: resuming.Verdict | None,
    latest: bool,
    *,
    stays: bool,
    as_json: bool,
) -> None:
    async with foreground(library, library.services_near(Path.cwd()), TerminalWatcher) as worker:
        run, watcher = await worker.store.history.run(id), TerminalWatcher(stays_for_waits=stays)
        ending = await resuming.resume(worker, run, watcher, verdict, latest=latest)
        await finish_the_rest(worker)
    print_ending(ending, as_json=as_json)
