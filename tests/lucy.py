"""Lucy's flows, and a model stand-in that does its part for them."""

import json
import re

from tests.harness import SHIPPED

CONVERSATION, DISTILL = SHIPPED / "slack_conversation.yaml", SHIPPED / "distill.yaml"
MEMORY = SHIPPED / "memory"


def prompt_of(chat):
    return "\n".join(message["content"] for message in chat["messages"])


def wanted_of(chat):
    """The first field of the answer that a request asks for, if it has a schema."""
    schema = chat.get("response_format", {}).get("json_schema", {}).get("schema", {})
    return next(iter(schema.get("properties", ())), None)


def verdict_on(earlier, later):
    if sorted(earlier.lower().strip(".").split()) == sorted(later.lower().strip(".").split()):
        return "same"
    return "changed" if " lives in " in earlier and " lives in " in later else "both"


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
