"""flowrun graph: draw a flow."""

from pathlib import Path

import click

from flowrun.cli.session import flow_argument, open_library
from flowrun.reference.graph import mermaid


@click.command()
@flow_argument
def graph(flow: Path) -> None:
    """Print a FLOW as a Mermaid flowchart, which GitHub and many editors draw."""
    with open_library() as library:
        click.echo(mermaid(library.load(flow).flow))
