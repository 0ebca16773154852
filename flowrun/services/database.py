"""The SQLite file behind an embedded service, with writes that happen exactly once."""

import json
import sqlite3
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar, cast

from flowrun.language.errors import StepError
from flowrun.language.values import to_json
from flowrun.services.sqlite import connect, rewrite, transaction
from flowrun.services.threads import in_thread

T = TypeVar("T")

_RECEIPTS = "CREATE TABLE receipts (token TEXT PRIMARY KEY, result TEXT NOT NULL) WITHOUT ROWID"


class Database:
    """Opens on first use. Work runs on a thread, one piece at a time.

    `sweep` is a statement that removes what a deletion leaves in its tables.
    """

    def __init__(self, path: Path, migrations: Sequence[str], sweep: str = "") -> None:
        self._sweep = sweep
        self.path = path
        self._migrations = [f"{_RECEIPTS}; {migrations[0]}", *migrations[1:]]
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await in_thread(lambda: self._use(work))

    async def write(self, work: Callable[[sqlite3.Connection], T], once: str | None = None) -> T:
        """Run `work` in a transaction.

        Its result, which must be JSON, is committed with it under the token `once`. Given that
        token again, as by a resumed run, this returns the same result and does nothing.
        """

        def commit(connection: sqlite3.Connection) -> T:
            with transaction(connection):
                query = "SELECT result FROM receipts WHERE token = ?"
                if once and (receipt := connection.execute(query, (once,)).fetchone()):
                    return cast(T, json.loads(receipt[0]))
                result = work(connection)
                if once:
                    connection.execute(
                        "INSERT INTO receipts VALUES (?, ?)", (once, to_json(result))
                    )
                return result

        return await in_thread(lambda: self._use(commit))

    async def drop_receipts(self, prefixes: Sequence[str]) -> None:
        """Forget the tokens that start so, once no run can present them again."""
        statement = "DELETE FROM receipts WHERE token >= ?1 AND token < ?1 || char(1114111)"
        rows = [(prefix,) for prefix in prefixes]
        await self.write(lambda connection: connection.executemany(statement, rows).rowcount)

    async def runs_with_receipts(self) -> set[str]:
        query = "SELECT DISTINCT substr(token, 1, instr(token, '/') - 1) FROM receipts"
        return await self.read(lambda connection: {row[0] for row in connection.execute(query)})

    async def purge(self) -> None:
        """Leave nothing that was deleted in the file."""
        await self.write(lambda connection: connection.execute(self._sweep).rowcount)
        await in_thread(lambda: rewrite(self.path))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            self._connection = self._connection or connect(self.path, self._migrations)
            try:
                return work(self._connection)
            except sqlite3.Error as error:
                raise StepError(
                    f"cannot use {self.path}: {error}",
                    hint="Check the disk's free space, and that no other program holds the file.",
                ) from error
