import json
import threading

import pytest

import flowrun
from tests.harness import cli, command, printed, rows, settled, statuses, write
from tests.lucy import CONVERSATION, DISTILL, distil, memory, play_lucy, prompt_of, say
from tests.standins import openai, pinecone
from tests.standins.server import Fault, Reply
from tests.standins.slack import BOT_ID, BOT_USER, CHANNEL, DIRECT, USER


@pytest.fixture(autouse=True)
def _lucy(model, setenv):
    model.answer_with(play_lucy)
    setenv(LUCY_OWNER=USER)


def add(table, records):
    flow = f"""
        inputs: {{rows: array}}
        steps:
          - airtable.create: {{table: {table}, each: "{{{{ inputs.rows }}}}", fields: "{{{{ item }}}}"}}
    """  # noqa: E501
    flowrun.load(write(flow)).run(rows=records)


def contents():
    return sorted(row["content"] for row in rows("Memories"))


def test_the_story_through_signed_events_and_four_sdks(serve, workspace, model, base, index):
    assert "lacks" in cli("doctor", CONVERSATION, DISTILL).stdout
    cli("setup", CONVERSATION, DISTILL)
    assert cli("doctor", CONVERSATION, DISTILL).exit_code == 0
    server = serve(CONVERSATION)

    server.tell(workspace, workspace.event("Note that the kayak is yellow."))
    settled()
    server.tell(workspace, workspace.echo(workspace.posts[0]))
    assert command("run", DISTILL).returncode == 0
    server.tell(workspace, workspace.event("What colour is the kayak?"))

    assert [run["status"] for run in settled()] == ["succeeded"] * 3
    assert [post["channel"] for post in workspace.posts] == [DIRECT, DIRECT]
    asked = prompt_of(model.chats[-1])
    assert "- the kayak is yellow." in asked
    assert "tester wrote: Note that the kayak is yellow." in asked
    assert "Recent messages" not in asked
    assert "chatting with tester" in asked
    history = base.rows("ConversationHistory")
    assert [(row["author_name"], row.get("synced")) for row in history] == [
        *(("tester", True), ("Lucy", True), ("tester", None), ("Lucy", None))
    ]
    [memory] = base.records("Memories")
    [(id, vector)] = index.vectors("memories").items()
    assert id == memory["id"]
    assert (
        vector["metadata"].items()
        >= {
            "id": id,
            "type": "memory",
            "source": "SLACK_CONVERSATION",
            "created_at": memory["fields"]["created_at"],
        }.items()
    )


def test_she_logs_everyone_and_answers_her_owner_where_asked(serve, workspace, model):
    workspace.add_user("U0OTHER", "guest")
    server = serve(CONVERSATION)

    server.tell(workspace, workspace.event("I am a guest", user="U0OTHER", channel=CHANNEL))
    settled()
    assert (workspace.posts, model.requests) == ([], [])
    server.tell(workspace, workspace.event(f"<@{BOT_USER}> hi", channel=CHANNEL))
    settled()

    assert [(post["channel"], post["text"]) for post in workspace.posts] == [(CHANNEL, "Re: hi")]
    assert [row["message"] for row in rows("ConversationHistory")] == [
        "I am a guest",
        "hi",
        "Re: hi",
    ]


def test_without_an_owner_she_says_how_to_name_one(serve, workspace, monkeypatch):
    monkeypatch.delenv("LUCY_OWNER")
    server = serve(CONVERSATION)

    server.tell(workspace, workspace.event("hi"))
    settled()

    assert workspace.posts == []
    assert f"LUCY_OWNER is not set. If this was you, it is {USER}" in server.log


def test_she_answers_one_persons_messages_in_order(serve, workspace, model):
    model.fail(Fault(openai.chat_reply("Re: 0"), stall=0.5), when=openai.calling("/completions"))
    server = serve(CONVERSATION)

    for n in range(5):
        server.tell(workspace, workspace.event(str(n)))
    settled()

    assert [post["text"] for post in workspace.posts] == [f"Re: {n}" for n in range(5)]


def test_her_lookups_run_at_once(workspace, model, base, index):
    cli("setup", CONVERSATION)
    all_there = threading.Barrier(3, timeout=20)

    def meet(request):
        if not model.chats and (
            request.path.endswith(("users.info", "/embeddings"))
            or b"NOT" in request.body
            or "NOT" in str(request.query)
        ):
            all_there.wait()

    workspace.chaos = model.chaos = base.chaos = meet

    result = cli("run", CONVERSATION, "--event", write(json.dumps(workspace.event("hi")), "e.json"))

    assert (result.exit_code, all_there.broken) == (0, False)


@pytest.mark.usefixtures("either")
class TestOnEitherServices:
    def test_she_answers_with_no_memories_and_nothing_to_distil_is_silent(self, model):
        model.requests.clear()
        assert distil().output == ""
        assert model.requests == []

        assert say("hello") == ["Re: hello"]

    def test_she_sees_the_last_ten_messages_and_the_nearest_memories(self, model):
        facts = [
            "tea is green.",
            "tea is hot.",
            "tea is cheap.",
            "tea is sweet.",
            "owls hoot.",
            "dogs bark.",
        ]
        say(" ".join(f"Note that {fact}" for fact in facts))
        distil()

        say(*(f"line-{n}." for n in range(7)), "tea?")

        asked = prompt_of(model.chats[-1])
        assert [f"- {fact}" in asked for fact in facts] == [True] * 4 + [False] * 2
        recent = asked.partition("Recent messages")[2]
        assert [recent.count(f"line-{n}.") for n in range(7)] == [0, 0, 2, 2, 2, 2, 2]
        assert asked.index("line-2.") < asked.index("line-6.")
        assert asked.count("tea?") == 1

    def test_a_known_fact_is_not_stored_again(self):
        say("Note that D'Arcy has a cat. Note that D'Arcy has a cat.")
        distil()
        add("Memories", [{"content": "owls hoot "}])
        say("Note that d'arcy HAS a cat. Note that Owls hoot. Note that D'Arcy has a cat called X.")
        distil()

        assert contents() == ["D'Arcy has a cat called X.", "D'Arcy has a cat.", "owls hoot "]
        assert all(row["synced"] for row in rows("Memories"))

    @pytest.mark.parametrize("step", ["/completions", "/embeddings"])
    def test_messages_are_marked_only_once_their_facts_are_embedded(self, model, step):
        say("Note that owls hoot.")
        model.fail(Fault(openai.quota_reply()), when=openai.calling(step), times=4)

        assert cli("run", DISTILL).exit_code == 1
        assert not any(row.get("synced") for row in rows("ConversationHistory"))

        distil()
        assert contents() == ["owls hoot."]
        assert all(row["synced"] for row in rows("ConversationHistory") + rows("Memories"))
        assert sum("response_format" in chat for chat in model.chats) == 1

    def test_the_batch_is_a_setting_and_the_oldest_come_first(self, setenv):
        setenv(LUCY_BATCH=2)
        say("Note that one is first.", "Note that two is next.")

        assert printed("run", DISTILL) == {"messages": 2, "new_memories": 1}
        assert contents() == ["one is first."]


def test_100_messages_and_10_facts_take_at_most_25_calls(model, base, index):
    cli("setup", DISTILL)
    texts = [f"Note that fact {n} holds." if n < 10 else "chatter " * 40 for n in range(100)]
    base.seed("ConversationHistory", [{"message": text} for text in texts])
    for standin in (model, base, index):
        standin.requests.clear()

    assert printed("run", DISTILL) == {"messages": 100, "new_memories": 10}

    assert len(model.requests) + len(base.requests) + len(index.requests) <= 25
    assert len(index.vectors("memories")) == 10
    assert all(row["synced"] for row in base.rows("ConversationHistory"))


def test_the_originals_data_stays_usable(serve, workspace, model, base, index):
    person, bot = (base.add_collaborator(name, f"{name}@example.com") for name in ("Owner", "Bot"))
    text, long_text, who = "singleLineText", "multilineText", "singleCollaborator"
    base.add_table("Users", {"slack_user_id": text, "slack_bot_id": text, "user": who})
    base.add_table(
        "ConversationHistory", {"message": long_text, "author": who, "synced": "checkbox"}
    )
    kinds = ("singleSelect", ["resource", "memory", "note", "skill"])
    fields = {"type": kinds, "source": text, "created_at": "dateTime", "synced": "checkbox"}
    base.add_table("Memories", {"content": long_text, **fields})
    base.seed("Users", [{"slack_user_id": USER, "user": person}])
    base.seed("Users", [{"slack_user_id": BOT_USER, "slack_bot_id": BOT_ID, "user": bot}])
    base.seed(
        "ConversationHistory", [{"message": f"old-{n}.", "author": person} for n in range(12)]
    )
    for n, record in enumerate(base.records("ConversationHistory")):
        record["createdTime"] = f"2026-01-01T00:{n:02}:00.000Z"
    [kept] = base.seed("Memories", [{"content": "The kayak is yellow", "synced": True}])
    [stranded] = base.seed("Memories", [{"content": "Never embedded", "type": "note"}])
    values = openai.vector_of("The kayak is yellow")
    index.seed("memories", [{"id": kept, "values": values, "metadata": {"id": kept}}])

    assert cli("setup", CONVERSATION, DISTILL).exit_code == 0
    serve(CONVERSATION).tell(workspace, workspace.event("the kayak?"))
    settled()
    distil()

    asked = prompt_of(model.chats[0])
    assert "The kayak is yellow" in asked
    assert [f"Owner: old-{n}." in asked for n in range(12)] == [False] * 2 + [True] * 10
    assert [row["author"] for row in base.rows("ConversationHistory")[-2:]] == [person, bot]
    assert index.vectors("memories")[stranded]["metadata"]["type"] == "note"


def test_tables_imported_from_the_originals_csv_work(model):
    cli(
        "tables",
        "import",
        "ConversationHistory",
        write("author,message\nOwner,Note that a is b.\n", "h.csv"),
    )
    cli("tables", "import", "Users", write("user,slack_user_id\nOwner,owner\n", "u.csv"))

    assert say("hi") == ["Re: hi"]
    assert "Owner: Note that a is b." in prompt_of(model.chats[0])
    distil()
    assert contents() == ["a is b."]


def test_passing_failures_of_her_services_are_ridden_out(model, base, index):
    cli("setup", CONVERSATION)
    index.fail(Fault(Reply(status=500)), when=pinecone.calling("/query"))
    base.fail(Fault(apply=True), when=lambda request: request.method == "PATCH")
    model.fail(Fault(openai.error_reply(500, "Oops")), when=openai.calling("/completions"))

    assert say("hi") == ["Re: hi"]
    assert (statuses(), len(base.rows("ConversationHistory"))) == (["succeeded"], 2)


def test_her_memories_move_to_other_services(request, model, setenv, tmp_path):
    say("Note that owls hoot.")
    distil()
    for table in ("Memories", "ConversationHistory"):
        cli("tables", "export", table, "-o", f"{table}.csv")
    request.getfixturevalue("base"), request.getfixturevalue("index")
    setenv(FLOWRUN_HOME=tmp_path / "new")

    cli("setup", CONVERSATION, DISTILL)
    for table in ("Memories", "ConversationHistory"):
        assert cli("tables", "import", table, f"{table}.csv").exit_code == 0
    assert memory("reindex", vectors=True) == {"messages": 2, "facts": 1}

    say("owls?")
    assert "- owls hoot." in prompt_of(model.chats[-1])
    assert "Owner wrote: Note that owls hoot." in prompt_of(model.chats[-1])
