"""Nodes for tables: Airtable's, or the embedded ones."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field
from pydantic_core import from_json

from flowrun.language.errors import StepError
from flowrun.language.nodes import BatchNode, BatchOptions, Effect, Node, NodeOptions, Texts
from flowrun.language.values import Sparse, Woven, to_json
from flowrun.nodes.context import Context
from flowrun.services.tables import protocol
from flowrun.services.tables.protocol import Record, Table
from flowrun.services.tables.quoting import where_formula, woven_formula

# A write that Airtable has not answered by then is not going to be applied.
_SETTLING_TIME = 60.0


class BaseOptions(NodeOptions):
    base: str | None = Field(None, description="Default: AIRTABLE_BASE_ID.")


class TableOptions(BaseOptions):
    table: str = Field(min_length=1)

    @property
    def target(self) -> Table:
        return Table(self.table, self.base)


class SearchOptions(TableOptions):
    at_most_one_of = (("where", "formula"),)

    where: dict[str, Any] | None = Field(
        None, description="Fields and the values they must have. A list means any of them."
    )
    formula: Woven | None = Field(None, description="An Airtable formula. Values are escaped.")
    view: str | None = Field(None, description="One of Airtable's views.")
    fields: Texts | None = Field(None, description="Which fields to fetch. Default: all.")
    sort: Texts = Field([], description="Field names; `-name` is descending.")
    limit: int | None = Field(None, ge=0, description="Default: every record that matches.")


class Search(Node[SearchOptions, list[Record]]):
    """Find records. Yields a list of `{id, created_time, fields}`, which may be empty."""

    name = "airtable.search"
    effect = Effect.READ
    needs = ("tables",)
    journals_itself = True

    async def run(self, options: SearchOptions, ctx: Context) -> list[Record]:
        if options.limit == 0 or [] in (options.where or {}).values():
            return []
        formula = where_formula(options.where) if options.where else None
        if options.formula:
            formula = woven_formula(options.formula)
        search = protocol.Search(formula, options.view, options.fields, options.sort, options.limit)
        send = partial(ctx.services.tables.search, options.target, search)
        return _readable(await ctx.read(options, send))


class IdOptions(TableOptions):
    one_of = (("id", "ids"),)

    id: str = Field("", min_length=1, description="One record.")
    ids: Annotated[Texts, BeforeValidator(lambda ids: ids or [], Texts | None)] = Field(
        [], description="Several."
    )


class Get(Node[IdOptions, Record | list[Record]]):
    """Fetch the record with an `id`, which must exist, or those of `ids` that do, in order."""

    name = "airtable.get"
    effect = Effect.READ
    needs = ("tables",)
    journals_itself = True

    async def run(self, options: IdOptions, ctx: Context) -> Record | list[Record]:
        ids = [options.id] if options.id else options.ids
        if not ids:
            return []
        send = partial(ctx.services.tables.get, options.target, ids)
        records = _readable(await ctx.read(options, send))
        if options.id and not records:
            raise StepError(f"{options.table} has no record {options.id}", status=404)
        return records[0] if options.id else records


class Delete(Node[IdOptions, str | list[str]]):
    """Delete records. Yields the id, or the ids."""

    name = "airtable.delete"
    effect = Effect.WRITE
    needs = ("tables",)
    journals_itself = True

    async def run(self, options: IdOptions, ctx: Context) -> str | list[str]:
        tables, table = ctx.services.tables, options.target
        ids = [options.id] if options.id else list(dict.fromkeys(options.ids))

        async def gone(chunk: list[str], since: float) -> list[str] | None:
            return None if await tables.get(table, chunk) else chunk

        for start in range(0, len(ids), tables.batch_size):
            chunk = ids[start : start + tables.batch_size]
            await ctx.write(
                [options.table, options.base, chunk],
                partial(tables.delete, table, chunk, ctx.token(str(start))),
                str(start),
                repeatable=tables.exactly_once,
                find=partial(gone, chunk),
                settling_time=_SETTLING_TIME,
            )
        return options.id or ids


class CreateOptions(TableOptions, BatchOptions):
    fields: dict[str, Any] = Field(description="The values to write, by field name.")

    @property
    def row(self) -> dict[str, Any]:
        """The fields with times as text."""
        row: dict[str, Any] = from_json(to_json(self.fields))
        return row


class Create(BatchNode[CreateOptions, Record]):
    """Add a record, or with `each` one an item. Yields the record, or the records."""

    name = "airtable.create"
    needs = ("tables",)

    async def run_batch(self, batch: Sequence[CreateOptions], ctx: Context) -> list[Record]:
        def send(chunk: list[CreateOptions], once: str) -> Awaitable[list[Record]]:
            return ctx.services.tables.create(chunk[0].target, [each.row for each in chunk], once)

        return await _in_chunks(batch, send, ctx)


class UpdateOptions(CreateOptions):
    id: str = Field(min_length=1, description="The record's id.")


class Update(BatchNode[UpdateOptions, Record]):
    """Change the given fields of a record, and leave its others."""

    name = "airtable.update"
    needs = ("tables",)
    repeatable = True

    async def run_batch(self, batch: Sequence[UpdateOptions], ctx: Context) -> list[Record]:
        def send(chunk: list[UpdateOptions], once: str) -> Awaitable[list[Record]]:
            changes = [(each.id, each.row) for each in chunk]
            return ctx.services.tables.update(chunk[0].target, changes, once)

        return await _in_chunks(batch, send, ctx, identity=lambda each: each.id)


class UpsertOptions(CreateOptions):
    match: Texts = Field(min_length=1, max_length=3, description="The fields that identify it.")


class Upsert(BatchNode[UpsertOptions, Record]):
    """Update the record whose `match` fields have these values, or add one if there is none."""

    name = "airtable.upsert"
    needs = ("tables",)
    repeatable = True

    async def run_batch(self, batch: Sequence[UpsertOptions], ctx: Context) -> list[Record]:
        if any(each.match != batch[0].match for each in batch):
            raise StepError('"match" must be the same for every item')

        def send(chunk: list[UpsertOptions], once: str) -> Awaitable[list[Record]]:
            rows = [each.row for each in chunk]
            return ctx.services.tables.upsert(chunk[0].target, rows, chunk[0].match, once)

        def identity(each: UpsertOptions) -> str:
            return to_json([each.fields.get(name) for name in each.match])

        return await _in_chunks(batch, send, ctx, identity)


class Bases(Node[BaseOptions, list[dict[str, Any]]]):
    """List the bases, each as `{id, name}`."""

    name = "airtable.bases"
    effect = Effect.READ
    needs = ("tables",)

    async def run(self, options: BaseOptions, ctx: Context) -> list[dict[str, Any]]:
        return await ctx.services.tables.bases()


class Schema(Node[BaseOptions, list[dict[str, Any]]]):
    """List a base's tables, each as `{id, name, description, fields}`."""

    name = "airtable.schema"
    effect = Effect.READ
    needs = ("tables",)

    async def run(self, options: BaseOptions, ctx: Context) -> list[dict[str, Any]]:
        return await ctx.services.tables.schema(options.base)


Write = TypeVar("Write", bound=CreateOptions)


async def _in_chunks(
    batch: Sequence[Write],
    send: Callable[[list[Write], str], Awaitable[list[Record]]],
    ctx: Context,
    identity: Callable[[Write], object] | None = None,
) -> list[Record]:
    """Write the batch in as few requests as the service allows, each an effect of its own."""
    tables = ctx.services.tables
    ctx.services.remember("tables")
    records: list[Record] = []
    for _, same_table in groupby(batch, key=lambda each: each.target):
        for chunk in _chunks(list(same_table), tables.batch_size, identity):
            part = str(len(records))
            request = partial(send, chunk, ctx.token(part))
            unknown = [{"id": None, "created_time": None, "fields": each.fields} for each in chunk]
            records += await ctx.write(
                *(chunk, request, part),
                repeatable=tables.exactly_once,
                assumed=unknown,
                ready=partial(tables.ready, chunk[0].target),
            )
    return _readable(records)


def _chunks(
    writes: list[Write], size: int, identity: Callable[[Write], object] | None
) -> list[list[Write]]:
    # Airtable refuses a request that names one record twice.
    chunks: list[dict[object, Write]] = [{}]
    for index, write in enumerate(writes):
        key = identity(write) if identity else index
        if len(chunks[-1]) == size or key in chunks[-1]:
            chunks.append({})
        chunks[-1][key] = write
    return [list(chunk.values()) for chunk in chunks]


def _readable(records: list[Record]) -> list[Record]:
    """Airtable leaves out empty fields, so a missing one reads as null."""
    return [{**record, "fields": Sparse(record["fields"])} for record in records]
