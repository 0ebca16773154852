"""The shipped flows, on an empty state folder and the embedded services."""

import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from unittest.mock import patch

import flowrun

SHIPPED = Path(__file__).parents[2] / "flows"
_ACCOUNTS = ("AIRTABLE_", "PINECONE_", "OPENAI_", "SLACK_")
_OWN_FLOWS = {
    "embed": """
inputs: {texts: array}
steps: [{id: vectors, embed: "{{ inputs.texts }}"}]
output: "{{ vectors }}"
""",
    "add_facts": """
inputs: {rows: array}
steps:
  - id: records
    airtable.create: {table: Memories, each: "{{ inputs.rows }}", fields: "{{ item }}"}
  - call: {flow: memory/parts/index_facts.yaml, inputs: {records: "{{ records }}"}}
""",
    "rows": """
inputs: {table: string}
steps: [{id: records, airtable.search: {table: "{{ inputs.table }}"}}]
output: "{{ records | map(attribute='fields') }}"
""",
}


class Bench(ExitStack):
    def __init__(self, home: Path | None = None) -> None:
        super().__init__()
        self._home = home

    def __enter__(self) -> Self:
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.home = self._home or self.folder / "home"
        kept = {name: text for name, text in os.environ.items() if not name.startswith(_ACCOUNTS)}
        self.enter_context(patch.dict(os.environ, kept, clear=True, FLOWRUN_HOME=str(self.home)))
        shutil.copytree(SHIPPED, self.folder, ignore=lambda *_: [".env"], dirs_exist_ok=True)
        for name, text in _OWN_FLOWS.items():
            (self.folder / f"{name}.yaml").write_text(text)
        self._loaded: dict[str, Any] = {}
        return self

    def flow(self, name: str) -> Any:
        if name not in self._loaded:
            path = self.folder / f"{name}.yaml"
            self._loaded[name] = self.enter_context(closing(flowrun.load(path)))
        return self._loaded[name]

    def embed(self, texts: list[str]) -> list[list[float]]:
        vectors: list[list[float]] = self.flow("embed").run(texts=texts)
        return vectors

    def add_facts(self, rows: list[dict[str, str]]) -> None:
        self.flow("add_facts").run(rows=rows)

    def rows(self, table: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.flow("rows").run(table=table)
        return rows
