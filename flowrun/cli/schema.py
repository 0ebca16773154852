"""flowrun schema: the JSON Schema that editors complete flows by."""

from pathlib import Path

import click

from flowrun.cli.session import nodes_here, project_option
from flowrun.language.nodes import Catalog
from flowrun.language.values import to_json
from flowrun.reference.schema import flow_schema, schema_of
from flowrun.testing.format import File


@click.command()
@click.option("--tests", is_flag=True, help="That of *.test.yaml files.")
@project_option
def schema(tests: bool, project: Path | None) -> None:
    """Print the JSON Schema of flows, with the plug-ins' nodes."""
    click.echo(test_schema_text() if tests else flow_schema_text(nodes_here(project)), nl=False)


def flow_schema_text(catalog: Catalog) -> str:
    return to_json(flow_schema(catalog), indent=1) + "\n"


def test_schema_text() -> str:
    return to_json(schema_of(File, "The tests of a flowrun flow"), indent=1) + "\n"
