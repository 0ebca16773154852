"""Compare local chat models on what an assistant with a memory asks of them.

    python benchmarks/local_models.py [--show] [MODEL...]

A model is any local value of FLOWRUN_CHAT_MODEL. The cases are few, model-labelled and scored by
pattern: they tell a usable model from a poor one, and no more. Times are the processor seconds of
the model's process, which other work on the machine disturbs little if FLOWRUN_MODEL_THREADS=1.
They and the memory are read from /proc, so on Linux only.
"""

import argparse
import asyncio
import os
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from flowrun.language.errors import StepError
from flowrun.services.environment import Environment
from flowrun.services.models import open_chat_model
from flowrun.services.models.local.catalogue import CHAT_MODELS
from flowrun.services.models.protocol import ChatModel, Prompt, Turn


@dataclass(frozen=True)
class Case:
    prompt: Prompt
    wanted: tuple[str, ...]  # patterns that the answer must hold
    unwanted: str  # and one that it must not

    def passes(self, answer: str) -> bool:
        def has(pattern: str) -> bool:
            return bool(re.search(pattern, answer, re.IGNORECASE))

        return all(map(has, self.wanted)) and not has(self.unwanted)


PROMPTS = Path(__file__).parent.parent / "flows" / "memory" / "prompts"
FACTS = {
    "type": "object",
    "properties": {"memories": {"type": "array", "items": {"type": "string"}}},
    "required": ["memories"],
}
ANSWER = (
    "You are a friendly assistant talking with Ines. Answer her in one or two sentences. Use your "
    "notes when they help. If they do not hold the answer, say that you do not know."
)
UNKNOWN = r"n't|\bnot\b|\bno\b"


def _prompt(system: str, text: str, schema: dict[str, object] | None = None) -> Prompt:
    turns = [Turn(role="system", content=system), Turn(role="user", content=text)]
    return Prompt(turns, max_tokens=150, temperature=0, schema=schema)


def extraction(lines: list[str], *wanted: str, unwanted: str) -> Case:
    """With the prompts of flows/distill.yaml."""
    transcript = "\n".join(f"[2026-05-20] {line}" for line in lines)
    text = (PROMPTS / "facts_in.md").read_text().replace("{{ conversation }}", transcript)
    prompt = _prompt((PROMPTS / "facts.md").read_text().strip(), text.strip(), FACTS)
    return Case(prompt, wanted, rf"{unwanted}|\b(I|my)\b")


def question(notes: list[str], text: str, *wanted: str, unwanted: str) -> Case:
    listing = "".join(f"- {note}\n" for note in notes)
    return Case(_prompt(ANSWER, f"Your notes:\n{listing}\nInes asks: {text}"), wanted, unwanted)


EXTRACTIONS = [
    extraction(
        ["Ines: Hi! My dog is called Biscuit.", "Lucy: What a good name!"],
        "Biscuit",
        unwanted="good name",
    ),
    extraction(
        [
            "Tom: I moved to Gdansk in May and I work as a nurse.",
            "Lucy: You could try sailing.",
            "Tom: Maybe. Also, I'm allergic to peanuts.",
        ],
        *("Gdansk", "nurse", "peanut"),
        unwanted="sail",
    ),
    extraction(
        [
            "Priya: My sister Asha is getting married on 3 June.",
            "Lucy: Congratulations!",
            "Priya: Thanks. What's the capital of Peru?",
            "Lucy: Lima.",
        ],
        "(sister|Asha).*(married|wedding)",
        unwanted="Lima|Peru|Priya is getting",
    ),
    extraction(
        ["Olek: I drive a Fiat.", "Lucy: Noted.", "Olek: Sorry, I sold it. I cycle now."],
        "cycl|bike",
        unwanted="drives",
    ),
    extraction(
        ["Mara: hello", "Lucy: Hello! How can I help?", "Mara: nothing, thanks"], unwanted="."
    ),
    extraction(["Jun: How long do I boil an egg?", "Lucy: About seven minutes."], unwanted="."),
    extraction(
        [
            "Sam: I don't eat meat, but my husband Leo loves steak.",
            "Lucy: Then a mushroom risotto might suit you both.",
        ],
        "(not|n't) eat meat|vegetarian",
        "(Leo|husband).*steak",
        unwanted="risotto|Sam loves",
    ),
    extraction(
        [
            "Noor: my locker code is 4817 btw",
            "Lucy: I'll remember that.",
            "Noor: and standup moved to Thursdays at 9:30",
        ],
        *("4817", "Thursday.*9:30"),
        unwanted="remember",
    ),
]

_HOME = [
    "Ines has a dog called Biscuit.",
    "Ines is allergic to peanuts.",
    "Ines's brother Rui lives in Porto.",
]
_WORK = [
    "Ines's manager is Dana.",
    "Ines's flight to Oslo leaves on 14 March at 07:20.",
    "Ines stopped drinking coffee and now drinks green tea.",
]
QUESTIONS = [
    question(_HOME, "What is my dog called?", "Biscuit", unwanted=r"\bmy dog"),
    question(_HOME, "Where does my brother live?", "Porto", unwanted=r"\bmy brother"),
    question(_HOME, "Can I eat a peanut bar?", "allerg", unwanted=r"^yes|\bI(.m| am) allergic"),
    question(_HOME, "What is my cat called?", UNKNOWN, unwanted="cat is (called |named )?Biscuit"),
    question(_HOME, "Where do I live?", UNKNOWN, unwanted=r"\b(you|I) live in"),
    question(_WORK, "When do I fly to Norway?", "14", "7:20", unwanted=r"\bmy flight|\bI fly"),
    question(_WORK, "What should Dana bring me to drink?", "tea", unwanted=r"bring me|\bI drink"),
    question(_WORK, "What is the capital of Italy?", "Rome", unwanted="Dana|Oslo"),
]


@dataclass(frozen=True)
class Score:
    passed: int
    cases: int
    seconds: float  # the median case's

    def beside(self, first: "Score") -> str:
        ratio = self.seconds / first.seconds
        return f"{self.passed}/{self.cases}, {self.seconds:.1f} s each ({ratio:.2f} of the first)"


def model_process() -> Path:
    lists = Path("/proc/self/task").glob("*/children")
    [child] = [pid for children in lists for pid in children.read_text().split()]
    return Path("/proc", child)


def processor_seconds() -> float:
    user, system = (model_process() / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_gigabytes() -> float:
    status = (model_process() / "status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


async def score(model: ChatModel, cases: list[Case], show: bool) -> Score:
    passed, times = 0, []
    for case in cases:
        start = processor_seconds()
        try:
            value = (await model.complete(case.prompt))["value"]
            answer = "\n".join(value["memories"]) if case.prompt.schema else value
            passes = case.passes(answer)
        except StepError as error:
            answer, passes = error.message, False
        times.append(processor_seconds() - start)
        passed += passes
        if show:
            print(f"  {'pass' if passes else 'FAIL'} {times[-1]:.1f} s {answer!r}", flush=True)
    return Score(passed, len(cases), median(times))


async def compare(names: list[str], show: bool) -> None:
    first = None
    for name in names:
        model = open_chat_model(Environment({**os.environ, "FLOWRUN_CHAT_MODEL": name}))
        try:
            await model.prepare()
            answers = await score(model, QUESTIONS, show)
            facts = await score(model, EXTRACTIONS, show)
            first = first or (answers, facts)
            print(
                f"{name}: answers {answers.beside(first[0])}; facts {facts.beside(first[1])}; "
                f"{peak_gigabytes():.1f} GB",
                flush=True,
            )
        finally:
            model.close()


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare local chat models.")
    parser.add_argument("models", nargs="*", metavar="MODEL", default=list(CHAT_MODELS))
    parser.add_argument("--show", action="store_true", help="print each answer")
    arguments = parser.parse_args()
    asyncio.run(compare(arguments.models, arguments.show))


if __name__ == "__main__":
    main()
