"""Making one ranking out of several."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from flowrun.language.nodes import Effect, Node, NodeOptions
from flowrun.nodes.context import Context
from flowrun.services.vectors.protocol import Match

# The usual constant of reciprocal rank fusion.
_RANK_OFFSET = 60


def _matches(given: Any) -> Any:
    if not isinstance(given, list):
        return [] if given is None else given
    for each in given:
        if isinstance(each, dict) and (
            not isinstance(each.get("id"), str) or not isinstance(each.get("score"), int | float)
        ):
            raise ValueError("each match needs an id, which is text, and a score")
    return [
        {"id": each["id"], "score": each["score"], "metadata": each.get("metadata") or {}}
        if isinstance(each, dict)
        else each
        for each in given
    ]


Matches = Annotated[list[Any], BeforeValidator(_matches, list[dict[str, Any]] | None)]


class Ranking(NodeOptions):
    matches: Matches = Field(description="Each is `{id, score, metadata}`.")
    weight: float = Field(1.0, ge=0, description="How much this ranking counts.")


class FuseOptions(NodeOptions):
    rankings: list[Ranking] = Field(description="Each is `{matches, weight}`.")
    by: Literal["score", "rank"] = Field("score", description="What is added up.")
    top_k: int = Field(10, ge=1, description="How many of each ranking count, and are yielded.")


class Fuse(Node[FuseOptions, list[Match]]):
    """Merge rankings, such as one by meaning and one by words. The best comes first.

    By `score`, each ranking's scores are scaled so that its best is 1, and the one at `top_k` is 0.
    By `rank`, a match gets 1 / (60 + its place), which suits scores that mean nothing but an order.
    """

    name = "rank.fuse"
    example = """
        - {id: meaning, embed: "Where are my keys?"}
        - {id: near, vector.query: {vector: "{{ meaning }}", top_k: 50}}
        - {id: worded, keyword.search: {text: "Where are my keys?", top_k: 50}}
        - id: best
          rank.fuse:
            rankings: [{matches: "{{ near }}", weight: 0.75}, {matches: "{{ worded }}"}]
            top_k: 50
    """
    effect = Effect.PURE

    async def run(self, options: FuseOptions, ctx: Context) -> list[Match]:
        fused: dict[str, Match] = {}
        for ranking in options.rankings:
            for match, share in _shares(ranking.matches, options):
                total = fused.setdefault(match["id"], {**match, "score": 0.0})
                total["score"] += ranking.weight * share
        return sorted(fused.values(), key=lambda match: -match["score"])[: options.top_k]


def _shares(matches: list[Match], options: FuseOptions) -> Iterator[tuple[Match, float]]:
    best_of: dict[str, Match] = {}
    for match in sorted(matches, key=lambda match: -match["score"]):
        best_of.setdefault(match["id"], match)
    ranked = list(best_of.values())[: options.top_k]
    # A short ranking has left nothing out, so its scores count from zero.
    floor = max(0.0, ranked[-1]["score"]) if len(ranked) == options.top_k else 0.0
    for place, match in enumerate(ranked, 1):
        span = ranked[0]["score"] - floor
        scaled = max(0.0, match["score"] - floor) / span if span > 0 else float(floor > 0)
        yield match, 1 / (_RANK_OFFSET + place) if options.by == "rank" else scaled
