"""Lucy's flows, and a model stand-in that does its part for them."""

import json
import re
from contextlib import closing

import flowrun
from tests.harness import SHIPPED, cli

CONVERSATION, DISTILL = SHIPPED / "slack_conversation.yaml", SHIPPED / "distill.yaml"
MEMORY = SHIPPED / "memory"


def say(*texts, user="owner"):
    with closing(flowrun.load(CONVERSATION)) as lucy:
        return [reply for text in texts for reply in lucy.chat(text, user=user, name=user.title())]


def distil():
    result = cli("run", DISTILL)
    assert result.exit_code == 0, result.stderr
    return result


def memory(flow, /, **inputs):
    with closing(flowrun.load(MEMORY / f"{flow}.yaml")) as loaded:
        return loaded.run(**inputs)


def tell(user, *texts, day="2026-03-02", author="Ada", **inputs):
    """Ingest messages, whose ids are the day and their place."""
    messages = [
        {"id": f"{day}/{n}", "author": author, "text": text, "time": f"{day}T10:00:00Z"}
        for n, text in enumerate(texts)
    ]
    return memory("ingest", user=user, messages=messages, **inputs)


def recalled(user, query, limit=10, **inputs):
    return [
        found["text"] for found in memory("recall", user=user, query=query, limit=limit, **inputs)
    ]


def prompt_of(chat):
    return "\n".join(message["content"] for message in chat["messages"])


def wanted_of(chat):
    """The first field of the answer that a request asks for, if it has a schema."""
    schema = chat.get("response_format", {}).get("json_schema", {}).get("schema", {})
    return next(iter(schema.get("properties", ())), None)


def verdict_on(earlier, later):
    if sorted(earlier.lower().strip(".").split()) == sorted(later.lower().strip(".").split()):
        return "paraphrase"
    return "contradiction" if " lives in " in earlier and " lives in " in later else "addition"


def play_lucy(chat):
    """It keeps each sentence that follows "Note that", and answers by quoting the new message.

    The same words in another order are a repeat, and a person lives in one place.
    """
    prompt = prompt_of(chat)
    match wanted_of(chat):
        case "memories":
            return json.dumps({"memories": re.findall(r"Note that ([^.\n]+\.)", prompt)})
        case "verdicts":
            pairs = re.findall(r"Earlier: (.*)\nLater: (.*)", prompt)
            return json.dumps({"verdicts": [verdict_on(*pair) for pair in pairs]})
        case "answer":
            return json.dumps({"answer": "no"})
    return "Re: " + prompt.splitlines()[-1].replace("Note that", "so")
