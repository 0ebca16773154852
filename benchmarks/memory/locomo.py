"""Evidence recall on LoCoMo, through the shipped flows and the default embedded models.

    python benchmarks/memory/locomo.py FILE

FILE is `locomo10.json` of snap-research/LoCoMo, or some of its conversations. The data is by
Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang (ACL 2024), under CC BY-NC 4.0.
"""

import json
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
from bench import Bench

from flowrun.language.words import keywords

PLACES = (3, 5, 10)
USER = "reader"

# From a question to turn ids, the best first.
Method = Callable[[str], list[str]]


class Entry(NamedTuple):
    text: str
    sources: list[str]
    author: str
    time: str


def turn_ids(text: object) -> list[str]:
    return [f"D{int(a)}:{int(b)}" for a, b in re.findall(r"D:?(\d+):(\d+)", str(text))]


def sessions(sample: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, str]]]]:
    conversation = sample["conversation"]
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            said = conversation[f"{name}_date_time"] + " Z"
            time = datetime.strptime(said, "%I:%M %p on %d %B, %Y %z").isoformat()
            yield (
                name,
                [
                    {"id": t["dia_id"], "author": t["speaker"], "text": t["text"], "time": time}
                    for t in turns
                ],
            )


def observations(sample: dict[str, Any]) -> list[Entry]:
    times = {name: turns[0]["time"] for name, turns in sessions(sample)}
    return [
        Entry(fact, turn_ids(source), speaker, times[name.removesuffix("_observation")])
        for name, speakers in sample["observation"].items()
        for speaker, facts in speakers.items()
        for fact, source in facts
    ]


def by_meaning(bench: Bench, entries: list[Entry]) -> Method:
    vectors = np.array(bench.embed([entry.text for entry in entries]))

    def rank(question: str) -> list[str]:
        order = np.argsort(-(vectors @ bench.embed([question])[0]))
        return [id for at in order for id in entries[at].sources]

    return rank


def plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def by_bm25(entries: list[Entry], words_of: Callable[[str], list[str]]) -> Method:
    k1, b = 1.2, 0.75
    texts = [Counter(words_of(entry.text)) for entry in entries]
    spread = Counter(word for text in texts for word in text)
    usual = mean(text.total() for text in texts)

    def score(words: list[str], text: Counter[str]) -> float:
        damping = k1 * (1 - b + b * text.total() / usual)
        return sum(
            math.log((len(texts) + 1) / (spread[word] + 0.5)) * text[word] / (text[word] + damping)
            for word in words
        )

    def rank(question: str) -> list[str]:
        words = words_of(question)
        order = sorted(range(len(texts)), key=lambda at: -score(words, texts[at]))
        return [id for at in order for id in entries[at].sources]

    return rank


def by_recall(bench: Bench) -> Method:
    def rank(question: str) -> list[str]:
        found = bench.flow("memory/recall").run(user=USER, query=question, limit=max(PLACES))
        return [id for each in found for id in each["sources"]]

    return rank


def methods(bench: Bench, sample: dict[str, Any]) -> Iterator[tuple[str, Method]]:
    turns, facts = [], observations(sample)
    for name, messages in sessions(sample):
        bench.flow("memory/ingest").run(user=USER, messages=messages, session=name)
        turns += [Entry(f"{m['author']}: {m['text']}", [m["id"]], "", "") for m in messages]
    yield "Embeddings of the turns", by_meaning(bench, turns)
    yield "Lucy's original design: embeddings of the data set's facts", by_meaning(bench, facts)
    yield "Plain BM25 of the turns", by_bm25(turns, plain_words)
    yield "The same, with stemming and stop words", by_bm25(turns, keywords)
    yield "`recall.yaml`, on the turns", by_recall(bench)
    bench.add_facts(
        [
            {"content": text, "sources": json.dumps(ids), "author_name": author}
            | {"said_at": time, "user": USER}
            for text, ids, author, time in facts
        ]
    )
    yield "`recall.yaml`, on the turns and the data set's facts", by_recall(bench)


def questions(sample: dict[str, Any]) -> Iterator[tuple[str, set[str]]]:
    known = {message["id"] for _, messages in sessions(sample) for message in messages}
    for each in sample["qa"]:
        if each["category"] != 5 and (evidence := known.intersection(turn_ids(each["evidence"]))):
            yield each["question"], evidence


def main(file: str) -> None:
    shares: dict[str, list[list[float]]] = defaultdict(list)
    for sample in json.loads(Path(file).read_bytes()):
        with Bench() as bench:
            for name, method in methods(bench, sample):
                for question, evidence in questions(sample):
                    ids = list(dict.fromkeys(method(question)))
                    found = [len(evidence.intersection(ids[:k])) for k in PLACES]
                    shares[name].append([count / len(evidence) for count in found])
        print(f"{sample['sample_id']} is done", file=sys.stderr)
    print("| Method | Questions |", " | ".join(f"At {k}" for k in PLACES), "|")
    print("| --- " * (len(PLACES) + 2) + "|")
    for name, rows in shares.items():
        figures = " | ".join(f"{100 * mean(column):.1f}" for column in zip(*rows, strict=True))
        print(f"| {name} | {len(rows)} | {figures} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
