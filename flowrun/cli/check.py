"""flowrun check: find flows' mistakes without running them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from flowrun.cli import WRONG
from flowrun.cli.printing import counted, printable
from flowrun.cli.session import open_library, or_flows_folder, paths_argument
from flowrun.language.errors import Doubt, Problem
from flowrun.language.values import to_json
from flowrun.runtime import checking


@click.command()
@paths_argument
@click.option("--json", "as_json", is_flag=True, help="Print the problems as a JSON list.")
@click.option("--strict", is_flag=True, help="Let a warning fail the check too.")
@click.pass_context
def check(context: click.Context, paths: Sequence[Path], as_json: bool, strict: bool) -> None:
    """Find the mistakes in files or folders of flows.

    The default is ./flows. It needs no credentials and no network.
    """
    with open_library() as library:
        flows, problems = checking.check(library, or_flows_folder(paths))
        if as_json:
            click.echo(library.mask(to_json([_described(each) for each in problems], indent=2)))
        elif problems:
            click.echo("\n\n".join(_coloured(library.mask(str(each)), each) for each in problems))
    warnings = sum(isinstance(problem, Doubt) for problem in problems)
    counts = {"problem": len(problems) - warnings, "warning": warnings}
    if problems:
        found = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
        click.echo(f"\n{found}.", err=True)
    elif not as_json:
        click.echo(f"{counted(flows, 'flow')} checked: all good.")
    if counts["problem"] or (strict and warnings):
        context.exit(WRONG)


def _coloured(text: str, problem: Problem) -> str:
    headline, newline, rest = printable(text).partition("\n")
    colour = "yellow" if isinstance(problem, Doubt) else "red"
    return click.style(headline, fg=colour, bold=True) + newline + rest


def _described(problem: Problem) -> dict[str, Any]:
    at = problem.position
    assert at
    return {
        "file": at.file,
        "line": at.line,
        "column": at.column,
        "end_column": max(at.column + 1, min(at.column + at.width, len(at.source_line) + 1)),
        "severity": "warning" if isinstance(problem, Doubt) else "error",
        "step": problem.step,
        "message": problem.message,
        "hint": problem.hint,
        "source": at.source_line,
    }
