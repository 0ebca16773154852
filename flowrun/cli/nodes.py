"""flowrun nodes: the reference of the nodes."""

import shutil
from pathlib import Path

import click

from flowrun.cli import completing
from flowrun.cli.printing import print_table, printable
from flowrun.cli.session import nodes_here, project_option
from flowrun.language.errors import InputError, did_you_mean
from flowrun.language.triggers import TRIGGERS
from flowrun.reference.nodes import as_markdown, in_terminal, summary


@click.command()
@click.argument("name", required=False, shell_complete=completing.node_names)
@click.option("--markdown", is_flag=True, help="Print the whole reference, as Markdown.")
@project_option
def nodes(name: str | None, markdown: bool, project: Path | None) -> None:
    """List the nodes, or show the one with this NAME."""
    catalog = nodes_here(project)
    names = [each for each in sorted(catalog) if not name or f"{each}.".startswith(f"{name}.")]
    if not names:
        hint = f"{did_you_mean(name or '', catalog)} `flowrun nodes` lists them."
        hint = "It is a trigger: see docs/triggers.md." if name in TRIGGERS else hint
        raise InputError(f'there is no node "{name}"', hint=hint.strip())
    if markdown:
        click.echo(as_markdown({each: catalog[each] for each in names}), nl=False)
    elif name and name in catalog:
        width = min(shutil.get_terminal_size().columns, 100)
        click.echo(printable(in_terminal(catalog[name], width)))
    else:
        print_table(["node", "does"], ([each, summary(catalog[each])] for each in names))
