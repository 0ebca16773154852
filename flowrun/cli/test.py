"""flowrun test: run flows' tests, or make one of a recorded run."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

import click

from flowrun.cli import FAILED, WRONG, completing
from flowrun.cli.printing import counted, printable, write_file
from flowrun.cli.session import or_flows_folder, paths_argument
from flowrun.language.errors import FlowError, InputError
from flowrun.language.loader import shown_path
from flowrun.runtime.discovery import flow_files, is_test, test_beside, tests_in
from flowrun.testing.reading import Suite, read_suite
from flowrun.testing.reports import coverage, junit
from flowrun.testing.verdicts import Verdict, judge

_COLOURS = {"-": "red", "+": "green"}


@click.command()
@paths_argument
@click.option("-k", "words", metavar="TEXT", help="Only the tests whose names hold this text.")
@click.option(
    "--junit", "junit_file", type=click.Path(path_type=Path), help="Write JUnit XML here."
)
@click.option(
    "--strict", is_flag=True, help="Fail if a step or a flow has no test that reaches it."
)
@click.option(
    "--from-run",
    metavar="ID",
    shell_complete=completing.run_ids,
    help="Add a test made of this run to its flow's tests, or to PATH. With -, print it.",
)
@click.pass_context
def test(
    context: click.Context,
    paths: Sequence[Path],
    words: str | None,
    junit_file: Path | None,
    strict: bool,
    from_run: str | None,
) -> None:
    """Run the *.test.yaml files in folders, or beside flows.

    The default is ./flows. Tests need no account, model or network, and touch no real state.
    """
    if from_run:
        from flowrun.cli.recording import add_test_of_run

        if len(paths) > 1:
            raise click.UsageError("--from-run writes one file")
        add_test_of_run(from_run, paths[0] if paths else None)
        return
    paths = or_flows_folder(paths)
    suites, unreadable = _read(_test_files(paths))
    verdicts = asyncio.run(_run(suites, (words or "").casefold()))
    if not verdicts and not unreadable:
        raise InputError(f'no test\'s name holds "{words}"', hint="Leave out -k to run them all.")
    for problems in dict.fromkeys(unreadable.values()):
        click.echo(f"\n{printable(problems)}")
    has_gaps = not words and not unreadable and _print_gaps(verdicts, paths)
    failed = sum(bool(verdict.failures) for verdict in verdicts)
    summary = f"{len(verdicts) - failed} passed, {failed} failed"
    if unreadable:
        summary += f", and {counted(len(unreadable), 'file')} could not be run"
    click.echo(f"\n{summary}.")
    if junit_file:
        write_file(junit_file, junit(verdicts, unreadable))
    context.exit(WRONG if unreadable else FAILED if failed or (strict and has_gaps) else 0)


def _test_files(paths: Sequence[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no file or folder {path}", hint="Check the path.")
        found = tests_in(path) if path.is_dir() else [path if is_test(path) else test_beside(path)]
        files |= {file.resolve(): file for file in found if file.exists()}
    if not files:
        raise InputError(
            f"there is no test for {paths[0]}",
            hint="The tests of name.yaml stand beside it, in name.test.yaml. "
            "`flowrun test --from-run last` makes one of a run.",
        )
    return list(files.values())


def _read(files: list[Path]) -> tuple[list[Suite], dict[str, str]]:
    suites, unreadable = [], {}
    for file in files:
        try:
            suites.append(read_suite(file))
        except FlowError as error:
            unreadable[shown_path(file)] = str(error)
    return suites, unreadable


async def _run(suites: list[Suite], words: str) -> list[Verdict]:
    verdicts = []
    for suite in suites:
        chosen = [test for test in suite.tests if words in test.case.name.casefold()]
        if chosen:
            click.secho(printable(shown_path(suite.path)), bold=True)
        for test in chosen:
            verdicts.append(verdict := await judge(suite, test))
            _print_verdict(verdict)
    return verdicts


def _print_verdict(verdict: Verdict) -> None:
    mark = click.style("FAIL", fg="red") if verdict.failures else click.style("ok  ", fg="green")
    click.echo(f"  {mark}  {printable(verdict.test.case.name)}")
    for failure in verdict.failures:
        lines = printable(str(failure)).split("\n")
        text = "\n".join(click.style(line, fg=_COLOURS.get(line[:1])) for line in lines)
        click.echo(f"\n{indent(text, ' ' * 8)}\n")


def _print_gaps(verdicts: list[Verdict], paths: Sequence[Path]) -> bool:
    total, missed = coverage(verdicts)
    click.echo(f"\nThe tests reached {total - len(missed)} of {counted(total, 'step')}.")
    for step in missed:
        click.echo(printable(f'{step.position}: no test reached step "{step.title}"'))
    flows = (
        flow for verdict in verdicts for flow in verdict.suite.flow.with_linked(calls_only=True)
    )
    tested = {flow.path.resolve() for flow in flows}
    untested = [file for file in _flows_in(paths) if file.resolve() not in tested]
    for file in untested:
        click.echo(printable(f"{file}: this flow has no test"))
    return bool(missed or untested)


def _flows_in(paths: Sequence[Path]) -> list[Path]:
    try:
        return flow_files(paths)
    except InputError:  # only tests were named
        return []
