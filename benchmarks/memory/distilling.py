"""How often distilling gets a repeat, a correction or a request to forget right.

    python benchmarks/memory/distilling.py [KIND...]

The cases are model-labelled. The chat model is the local one that FLOWRUN_CHAT_MODEL names.
"""

import json
import sys
from pathlib import Path
from typing import Any

import yaml
from bench import Bench

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_bytes())
BYSTANDER = CASES.pop("bystander")

Rows = list[dict[str, Any]]


def play(bench: Bench, user: str, case: dict[str, str]) -> tuple[Rows, set[str]]:
    """The user's facts and messages afterwards."""

    def ingest(id: str, text: str, time: str, synced: bool) -> None:
        message = {"id": id, "author": "Ada", "text": text, "time": time}
        messages = [message | {"fields": {"synced": synced}}]
        bench.flow("memory/ingest").run(user=user, messages=messages)

    for id, told, time in (("other", BYSTANDER, "09:00"), ("first", case, "10:00")):
        ingest(id, told["first"], said := f"2026-03-02T{time}Z", synced=True)
        known = {"content": told["fact"], "sources": json.dumps([id]), "said_at": said}
        bench.add_facts([known | {"user": user}])
    ingest("then", case["then"], "2026-03-09T10:00Z", synced=False)
    bench.flow("distill").run()
    facts, messages = (
        [row for row in bench.rows(table) if row["user"] == user]
        for table in ("Memories", "ConversationHistory")
    )
    return facts, {row["message_id"] for row in messages}


def is_right(kind: str, case: dict[str, str], facts: Rows, messages: set[str]) -> bool:
    current = {row["content"]: row for row in facts if not row.get("replaced_at")}
    if not current.pop(BYSTANDER["fact"], None) or "other" not in messages:
        return False
    old = current.pop(case["fact"], None)
    is_kept = any(row["content"] == case["fact"] for row in facts)
    has_new = any(case.get("now", "").lower() in content.lower() for content in current)
    return {
        "repeats": bool(old and not current and "then" in old["sources"]),
        "corrections": is_kept and not old and has_new,
        "additions": bool(old and has_new),
        "requests to forget": len(facts) == 1 and "first" not in messages,
        "no requests to forget": is_kept and "first" in messages,
    }[kind]


def main(kinds: list[str]) -> None:
    print("| Kind | Right |\n| --- | --- |")
    with Bench() as bench:
        for kind in kinds or CASES:
            right = 0
            for number, case in enumerate(CASES[kind]):
                facts, messages = play(bench, f"{kind} {number}", case)
                if is_right(kind, case, facts, messages):
                    right += 1
                else:
                    left = [row["content"] + " (past)" * ("replaced_at" in row) for row in facts]
                    print(f"wrong: {case['then']} -> {left}", file=sys.stderr, flush=True)
            print(f"| {kind.capitalize()} | {right} of {len(CASES[kind])} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
