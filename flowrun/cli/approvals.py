"""flowrun runs approve, and reject."""

import getpass
import sqlite3
from functools import partial

import click

from flowrun.cli import completing
from flowrun.cli.session import open_library, until_stopped, with_store
from flowrun.cli.watching import resume_here, tell
from flowrun.language.errors import InputError, in_words
from flowrun.runtime.store import RunStore


def _decide(
    approves: bool, id: str, name: str | None, step: str | None, comment: str | None
) -> None:
    async def decide(store: RunStore) -> tuple[str, bool]:
        row = await store.history.run(id)
        approval = await _approval_of(store, row, step)
        await store.approvals.decide(approval, approves, name or getpass.getuser(), comment)
        is_attended = (
            await store.owners.has_server() or (await store.history.run(row["id"]))["owner"]
        )
        return row["id"], bool(is_attended) or row["status"] != "waiting"

    with open_library() as library:
        run_id, is_attended = with_store(library, decide)
        tell(f"{'Approved' if approves else 'Rejected'}.")
        if not is_attended:
            until_stopped(resume_here(library, run_id, None, False, stays=False, as_json=False))


def decision_command(verb: str) -> click.Command:
    return click.Command(
        verb,
        callback=partial(_decide, verb == "approve"),
        help=f"{verb.title()} what a run is waiting for.",
        params=[
            click.Argument(["id"], shell_complete=completing.run_ids),
            click.Option(["--as", "name"], help="Who decides. Default: your login name."),
            click.Option(["--step"], help="Which approval, if the run waits for several."),
            click.Option(["--comment"], help="What the flow sees as `comment`."),
        ],
    )


async def _approval_of(store: RunStore, run: sqlite3.Row, step: str | None) -> str:
    asked = [each for each in await store.approvals.of_run(run["seq"]) if step in (None, each.step)]
    undecided = [each for each in asked if not each.decision]
    if not asked:
        raise InputError(
            f"run {run['id']} has asked for no approval{f' at {step}' if step else ''}"
        )
    if len(undecided) > 1:
        steps = in_words([each.step for each in undecided], "or")
        raise InputError(
            f"run {run['id']} waits for several approvals", hint=f"Add --step {steps}."
        )
    return (undecided or asked)[-1].id
