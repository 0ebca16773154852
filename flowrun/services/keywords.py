"""A local index of texts by their words, ranked by BM25. It holds no more of a text than those."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypedDict

from flowrun.language.values import to_json
from flowrun.language.words import keywords
from flowrun.services.database import Database
from flowrun.services.vectors.protocol import Match

DOCUMENTS_PER_WRITE = 1000
_MOST_WORDS = 64
_COMMON_SHARE = 0.1
_BM25_K1, _BM25_LEAST_RARITY = 1.2, 1e-6  # fixed in FTS5

# `words` has a row for each document, under its number. A label stands for its namespace or a tag,
# and counts as one word of the document's length.
_FORMATS = (
    """
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY,
        namespace TEXT NOT NULL,
        id TEXT NOT NULL,
        labels TEXT NOT NULL,
        sequence TEXT,
        position TEXT NOT NULL,
        metadata TEXT NOT NULL,
        UNIQUE (namespace, id)
    );
    CREATE INDEX documents_in_order ON documents (namespace, sequence, position, id)
        WHERE sequence IS NOT NULL;
    CREATE VIRTUAL TABLE words USING fts5 (body, labels, tokenize = ascii)
    """,
)
# Scoring a row costs far more than matching it. The plus keeps SQLite from searching once a row.
_BEST = """SELECT id, -score, metadata FROM documents JOIN (
    SELECT rowid, bm25(words, 1, 0) AS score FROM words
    WHERE words MATCH :scored AND +rowid IN (SELECT rowid FROM words WHERE words MATCH :wanted)
    ORDER BY score, rowid LIMIT :top_k) AS best ON number = best.rowid ORDER BY score, number"""
_BESIDE = """SELECT id, labels, metadata FROM documents
    WHERE namespace = ?1 AND sequence = ?2 AND (position, id) {0} (?3, ?4)
    ORDER BY position {1}, id {1} LIMIT ?5"""


class Document(TypedDict):
    id: str
    text: str
    tags: list[str]
    sequence: str | None
    position: str
    metadata: dict[str, Any]


class Keywords:
    def __init__(self, path: Path) -> None:
        # Deleted words stay in the index's segments until those are merged.
        self.database = Database(path, _FORMATS, "INSERT INTO words (words) VALUES ('optimize')")

    async def upsert(self, namespace: str, documents: Sequence[Document]) -> None:
        def work(db: Connection) -> None:
            for each in documents:
                _remove(db, "namespace = ? AND id = ?", namespace, each["id"])
                labels = " ".join([*_labels(namespace, None), *_labels(namespace, each["tags"])])
                row = (
                    each["id"],
                    labels,
                    each["sequence"],
                    each["position"],
                    to_json(each["metadata"]),
                )
                added = db.execute(
                    "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?)", (namespace, *row)
                )
                words = (added.lastrowid, " ".join(keywords(each["text"])), labels)
                db.execute("INSERT INTO words (rowid, body, labels) VALUES (?, ?, ?)", words)

        await self.database.write(work)

    async def search(
        self, namespace: str, text: str, tags: Sequence[str] | None, top_k: int
    ) -> list[Match]:
        words = list(dict.fromkeys(keywords(text)))[:_MOST_WORDS]
        if not words or tags == []:
            return []

        def best(db: Connection, holding: Sequence[str]) -> list[Match]:
            wanted = f"{_any_word(holding)} AND {_any_of(namespace, tags)}"
            rows = db.execute(_BEST, {"scored": _any_word(words), "wanted": wanted, "top_k": top_k})
            return [{"id": id, "score": score, "metadata": json.loads(m)} for id, score, m in rows]

        def work(db: Connection) -> list[Match]:
            common = _common_words(db, words)
            if common and (rare := [word for word in words if word not in common]):
                found = best(db, rare)
                # No text with common words alone could have displaced one of these.
                if len(found) == top_k and found[-1]["score"] > sum(common.values()):
                    return found
            return best(db, words)

        return await self.database.read(work)

    async def spread(
        self,
        namespace: str,
        matches: Sequence[Match],
        shares: Mapping[str, Sequence[float]],
        tags: Sequence[str] | None,
        top_k: int,
    ) -> list[Match]:
        """`shares` of a match's score go to those `before` and `after` it, nearest first."""
        allowed = set(_labels(namespace, tags))

        def neighbours(db: Connection, id: str) -> Iterator[tuple[str, str, float]]:
            query = "SELECT sequence, position FROM documents WHERE namespace = ? AND id = ?"
            place = db.execute(query, (namespace, id)).fetchone()
            for side, order in (
                (("before", ("<", "DESC")), ("after", (">", "ASC"))) if place else ()
            ):
                rows = db.execute(
                    _BESIDE.format(*order), (namespace, *place, id, len(shares[side]))
                )
                for (other, labels, metadata), share in zip(rows, shares[side], strict=False):
                    if not allowed.isdisjoint(labels.split()):
                        yield other, metadata, share

        def work(db: Connection) -> list[Match]:
            scores = {match["id"]: match["score"] for match in matches}
            given, stored = {match["id"]: match["metadata"] for match in matches}, {}
            for match in matches:
                for id, stored[id], share in neighbours(db, match["id"]):
                    scores[id] = scores.get(id, 0.0) + share * match["score"]
            return [
                {
                    "id": id,
                    "score": scores[id],
                    "metadata": given[id] if id in given else json.loads(stored[id]),
                }
                for id in sorted(scores, key=lambda id: -scores[id])[:top_k]
            ]

        return await self.database.read(work)

    async def delete(
        self, namespace: str, ids: Sequence[str] | None, tags: Sequence[str] | None
    ) -> None:
        """With neither `ids` nor `tags`, the whole namespace."""

        def work(db: Connection) -> None:
            for id in ids or ():
                _remove(db, "namespace = ? AND id = ?", namespace, id)
            if ids is None and tags != []:
                tagged = "number IN (SELECT rowid FROM words WHERE words MATCH ?)"
                _remove(db, tagged, _any_of(namespace, tags))

        await self.database.write(work)

    def close(self) -> None:
        self.database.close()


def _labels(namespace: str, tags: Sequence[str] | None) -> list[str]:
    names = [[namespace]] if tags is None else [[namespace, tag] for tag in tags]
    return [sha256(json.dumps(name).encode()).hexdigest()[:24] for name in names]


def _any_word(words: Sequence[str]) -> str:
    # A keyword holds no quote, so inside quotes it cannot be FTS5's syntax.
    return "body: (" + " OR ".join(f'"{word}"' for word in words) + ")"


def _common_words(db: Connection, words: Sequence[str]) -> dict[str, float]:
    """Each with the most that it can add to a score."""
    (total,) = db.execute("SELECT coalesce(max(number), 0) FROM documents").fetchone()
    ceilings = {}
    for word in words:
        query = "SELECT count(*) FROM words WHERE words MATCH ?"
        (count,) = db.execute(query, (_any_word([word]),)).fetchone()
        if count > total * _COMMON_SHARE:
            rarity = math.log((total - count + 0.5) / (count + 0.5))
            ceilings[word] = (_BM25_K1 + 1) * max(rarity, _BM25_LEAST_RARITY)
    return ceilings


def _any_of(namespace: str, tags: Sequence[str] | None) -> str:
    return f"labels: ({' OR '.join(_labels(namespace, tags))})"


def _remove(db: Connection, test: str, *values: str) -> None:
    numbers = db.execute(f"DELETE FROM documents WHERE {test} RETURNING number", values).fetchall()
    db.executemany("DELETE FROM words WHERE rowid = ?", numbers)
