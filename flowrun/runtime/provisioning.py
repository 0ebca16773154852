"""Creating the tables and the vector index that flows declare."""

from collections.abc import AsyncIterator, Sequence

from flowrun.language.columns import Column
from flowrun.language.errors import InputError
from flowrun.language.flow import Flow
from flowrun.language.patience import patiently
from flowrun.runtime.program import Program
from flowrun.services.hub import Services


def by_services(programs: Sequence[Program]) -> dict[Services, list[Flow]]:
    """The flows, with those that they reach, by the environment that they run in."""
    groups: dict[Services, dict[object, Flow]] = {}
    for program in programs:
        flows = groups.setdefault(program.services, {})
        flows.update((flow.path, flow) for flow in program.flow.with_linked())
    return {services: list(flows.values()) for services, flows in groups.items()}


def declared_tables(flows: Sequence[Flow]) -> dict[str, dict[str, Column]]:
    tables: dict[str, dict[str, Column]] = {}
    for flow in flows:
        for table, columns in flow.tables.items():
            for name, column in columns.items():
                if column.type == "other":
                    continue
                known = tables.setdefault(table, {}).setdefault(name, column)
                if known.type != column.type:
                    raise InputError(
                        f'{flow.path.name} declares "{name}" of "{table}" as {column.type}, '
                        f"and another flow as {known.type}",
                        hint="Give it one type.",
                    )
                choices = tuple(dict.fromkeys((*known.choices, *column.choices)))
                tables[table][name] = Column(column.type, choices)
    return tables


def embeds_vectors(flows: Sequence[Flow]) -> bool:
    """Whether the index must have the size of the embedding model's vectors."""
    needs = {kind for flow in flows for kind in flow.needs()}
    return any(flow.vectors for flow in flows) or needs >= {"vectors", "embeddings"}


async def set_up(services: Services, flows: Sequence[Flow]) -> AsyncIterator[str]:
    """Add what is missing, remove nothing, and say what was added."""
    tables, has_vectors = declared_tables(flows), embeds_vectors(flows)
    services.require(["tables"] * bool(tables) + ["vectors", "embeddings"] * has_vectors)
    if tables:
        for added in await services.tables.set_up(tables):
            yield f"Added {added} to {services.tables.label}."
    if has_vectors:
        dimension = await patiently(services.embeddings.dimension)
        for made in await services.vectors.set_up(dimension):
            yield f"Created {made}."
