"""Recall's time and memory in a warm server, at 10,000 and 100,000 messages of one person.

    python benchmarks/memory/scale.py [--keep FOLDER] [SIZE...]

The floor is embedding the query and scanning the same vectors with numpy, in this process, in turn
with each request. The messages are made up from a seed, with words as unevenly frequent as in
English. Embedding them takes a quarter of an hour, which `--keep` saves the next time. Linux only.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import median, quantiles

import numpy as np
from bench import Bench

from flowrun.services.environment import Environment
from flowrun.services.models.local.cache import ModelCache
from flowrun.services.models.local.catalogue import MINILM
from flowrun.services.models.local.child import thread_count
from flowrun.services.models.local.worker import Embeddings

QUERIES, WARMING, PER_INGEST = 200, 10, 1000
SPEAKERS = ("Ada", "Ben")
ASK = """
trigger: {webhook: {path: /ask}}
steps:
  - id: found
    call: {flow: memory/recall.yaml, inputs: {user: reader, query: "{{ trigger.body.query }}"}}
  - respond: {body: "{{ found }}"}
"""
MODEL_FILES = [str(path) for path in ModelCache(Environment(os.environ)).fetch(MINILM)]
# The model's vocabulary is in the order of frequency.
_TOKENS = json.loads(Path(MODEL_FILES[0]).read_bytes())["model"]["vocab"]
WORDS = [token for token in _TOKENS if re.fullmatch("[a-z]{2,}", token)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(random: Random, least: int, most: int) -> str:
    return " ".join(random.choices(WORDS, cum_weights=ZIPF, k=random.randint(least, most)))


def message(number: int) -> dict[str, str]:
    said = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * number)
    text = words(Random(number), 4, 40)
    return {"id": str(number), "author": SPEAKERS[number % 2], "text": text, "time": str(said)}


def query(number: int) -> str:
    """Half of them name a speaker, and a tenth a month."""
    subject = SPEAKERS[0] if number % 2 else "they"
    period = " in March 2020" if number % 10 == 0 else ""
    return f"What did {subject} say about {words(Random(-1 - number), 3, 8)}{period}?"


@contextmanager
def serving(bench: Bench) -> Iterator[tuple[int, Callable[[str], None]]]:
    (flow := bench.folder / "ask.yaml").write_text(ASK)
    log = bench.folder / "server.log"
    command = [sys.executable, "-m", "flowrun", "serve", str(flow), "--port", "0"]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as server:
        try:
            while not (port := re.search(r"serving at http://[\d.]+:(\d+)", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            with closing(HTTPConnection("127.0.0.1", int(port[1]))) as connection:

                def ask(text: str) -> None:
                    body = json.dumps({"query": text})
                    connection.request("POST", "/ask", body, {"content-type": "application/json"})
                    assert len(found := json.load(connection.getresponse())) == 10, found

                yield server.pid, ask
        finally:
            server.terminate()


def floor(home: Path, size: int) -> Callable[[str], None]:
    model = Embeddings(MODEL_FILES, thread_count(Environment(os.environ)))
    with closing(sqlite3.connect(home / "vectors.db")) as db:
        stored = b"".join(blob for (blob,) in db.execute("SELECT vector FROM vectors"))
    vectors = np.frombuffer(stored, "<f4").reshape(-1, 384)
    assert len(vectors) == size, "the folder holds more messages than this size"

    def scan(text: str) -> None:
        [vector] = model.answer({"texts": [text]})["vectors"]
        np.argpartition(vectors @ np.array(vector, np.float32), -10)

    return scan


def milliseconds(work: Callable[[str], None], text: str) -> float:
    time.sleep(0.15)  # until the other's idle threads have stopped spinning
    start = time.perf_counter()
    work(text)
    return 1000 * (time.perf_counter() - start)


def measure(size: int, home: Path | None) -> str:
    with Bench(home) as bench:
        for start in range(0, size, PER_INGEST):
            messages = [message(n) for n in range(start, min(size, start + PER_INGEST))]
            bench.flow("memory/ingest").run(user="reader", messages=messages)
        scan = floor(bench.home, size)
        with serving(bench) as (pid, ask):
            texts = [query(n) for n in range(WARMING + QUERIES)]
            pairs = [(milliseconds(ask, text), milliseconds(scan, text)) for text in texts]
            status = Path(f"/proc/{pid}/status").read_text()
    recalls, floors = zip(*pairs[WARMING:], strict=True)
    peak = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024
    figures = (median(recalls), quantiles(recalls, n=20)[-1], median(floors))
    cells = " | ".join(f"{figure:.0f} ms" for figure in figures)
    ratio, first = median(recalls) / median(floors), pairs[0][0] / 1000
    return f"| {size:,} | {cells} | {ratio:.1f} | {first:.1f} s | {peak:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000, 100_000])
    arguments = parser.parse_args()
    print("| Messages | Median | 95th percentile | Floor | Ratio | First query | Server's peak |")
    print("| --- " * 7 + "|")
    for size in arguments.sizes:
        print(measure(size, arguments.keep and arguments.keep.resolve() / str(size)), flush=True)


if __name__ == "__main__":
    main()
