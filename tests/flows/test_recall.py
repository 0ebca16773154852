import pytest

import flowrun
from tests.harness import rows
from tests.lucy import distil, memory, recalled, tell

pytestmark = pytest.mark.usefixtures("model")
CHATTER = [f"Nothing much happened, number {word}." for word in "abcdefghijklmnop"]


def message(id, text, time="2026-03-02T10:00:00Z", author="Ada", **more):
    return {"id": id, "author": author, "text": text, "time": time, **more}


@pytest.mark.usefixtures("either")
class TestOnEitherServices:
    def test_a_message_is_found_with_its_time_and_id_and_no_chat_model(self, model):
        said = message(7, "The kayak is yellow.", "2026-03-02T23:30:00-05:00")
        memory("ingest", user="u", messages=[said, message("x", "Owls hoot.")])

        assert memory("recall", user="u", query="Which colour are KAYAKS?", limit=1) == [
            {"text": "The kayak is yellow.", "time": "2026-03-03T04:30:00.000Z", "sources": ["7"]}
        ]
        assert model.chats == []

    def test_ingesting_again_changes_nothing(self, model):
        assert tell("u", "The kayak is yellow.") == {"stored": 1}
        distil()
        before, asked = rows("ConversationHistory"), len(model.requests)

        assert tell("u", "Other words under the same id.") == {"stored": 0}

        assert (rows("ConversationHistory"), len(model.requests)) == (before, asked)
        assert recalled("u", "kayak words") == ["The kayak is yellow."]

    def test_m3_a_memory_reaches_only_its_owner_and_the_team_it_was_shared_with(self):
        tell("U0AAA", "Note that my locker is 417.")
        tell("U0AAA", "Note that the team locker is 9.", day="2026-03-03", team="red")
        tell("U0BBB", "Which locker is mine?")
        distil()

        def numbers(user, **team):
            texts = " ".join(recalled(user, "Which locker is mine?", **team))
            return "417" in texts, "9" in texts

        assert numbers("U0AAA") == (True, True)
        assert numbers("U0BBB", team="red") == (False, True)
        for user, team in (("U0BBB", None), ("U0BBB", "blue"), ("U0BBB", ""), ("u0aaa", "U0AAA")):
            assert numbers(user, team=team) == (False, False)
        assert numbers("red", unowned=True) == (False, False)

    def test_any_text_is_a_user_an_id_or_a_query(self):
        odd = [
            '"',
            "') OR 1",
            "{{ 6 * 7 }}",
            "a* NEAR(b",
            "body: -x",
            "0",
            "007",
            "7",
            "\\",
            "名前",
        ]
        for text in odd:
            memory("ingest", user=text, messages=[message(text, f"says {text}")])

        assert [recalled(text, text) for text in odd] == [[f"says {text}"] for text in odd]

    def test_the_keyword_index_is_rebuilt_from_the_tables(self, home, model):
        tell("u", *CHATTER, "Note that the kayak is yellow.", "It was a present.", *CHATTER)
        tell("v", "My kayak is red.")
        distil()
        before = memory("recall", user="u", query="kayaks", limit=6)
        for file in home.glob("keywords.db*"):
            file.unlink()
        assert memory("recall", user="u", query="kayaks", limit=6) != before
        asked = len(model.requests)

        assert memory("reindex") == {"messages": 35, "facts": 1}

        assert len(model.requests) == asked
        assert memory("recall", user="u", query="kayaks", limit=6) == before


@pytest.mark.parametrize("user", ["", "  ", None])
@pytest.mark.parametrize(
    ("flow", "inputs"),
    [
        ("ingest", {"messages": []}),
        ("recall", {"query": "locker"}),
        ("erase", {}),
        ("forget", {"text": "Forget that."}),
        ("list", {}),
    ],
)
def test_an_empty_user_is_an_error(flow, inputs, user):
    with pytest.raises(flowrun.FlowrunError, match="user"):
        memory(flow, user=user, **inputs)


@pytest.mark.parametrize(
    ("faulty", "complaint"),
    [
        ("hello", "Message 2 "),
        ({"text": "hi", "time": "2026-03-02"}, "Message 2 "),
        ({"id": "b", "time": "2026-03-02"}, "Message 2 "),
        ({"id": "b", "text": "hi"}, "Message 2 "),
        ({"id": "b", "text": "hi", "time": "last week"}, '"last week" is not a time'),
    ],
)
def test_one_faulty_message_stores_none(faulty, complaint):
    with pytest.raises(flowrun.StepError, match=complaint):
        memory("ingest", user="u", messages=[message("a", "fine"), faulty])

    assert recalled("u", "fine") == []


def test_of_one_id_the_first_counts_and_an_empty_text_is_passed_over():
    messages = [message(0, "one"), message("0", "two"), message("a", ""), message("A", "three")]

    assert memory("ingest", user="u", messages=messages) == {"stored": 2}
    assert sorted(recalled("u", "one")) == ["one", "three"]


def test_an_answer_is_found_by_its_question_when_all_have_one_time():
    texts = [*CHATTER, "Which hotel did you book?", "The Astoria, down by the station.", *CHATTER]
    said = [message(f"id{(n * 7) % 37}", text) for n, text in enumerate(texts)]
    memory("ingest", user="u", messages=said[:17])
    memory("ingest", user="u", messages=said[17:])

    assert recalled("u", "hotel booking", 2) == texts[16:18]


@pytest.mark.parametrize(("session", "is_found"), [("trip", True), ("work", False)])
def test_neighbours_are_of_one_session(session, is_found):
    tell("u", *CHATTER, "Which hotel did you book?", session="trip")
    tell("u", CHATTER[0].replace("a.", "z."), day="2026-03-03", session=session)

    assert any("z." in text for text in recalled("u", "hotel booking", 3)) == is_found


def test_a_named_speaker_or_period_decides_between_like_messages():
    for id, author, time in (("a", "Ada", "01-10"), ("b", "Ben", "01-10"), ("c", "Ada", "05-20")):
        said = message(id, "I went sailing.", f"2026-{time}T10:00Z", author)
        memory("ingest", user="u", messages=[said], session=id)

    def first(query):
        return memory("recall", user="u", query=query, limit=1)[0]["sources"]

    assert first("When did Ben go sailing?") == ["b"]
    assert first("Who went sailing in May 2026?") == ["c"]
    assert first("Did Ada go sailing on 10 January 2026?") == ["a"]


def test_the_limit_holds_and_nothing_to_find_is_an_empty_list():
    tell("u", *(f"note {n}" for n in range(130)))

    assert [len(recalled("u", "note", limit)) for limit in (0, 1, 120, 500)] == [0, 1, 120, 130]
    assert recalled("u", " ") == recalled("nobody", "note") == []
    assert len(recalled("u", "word " * 20_000, 3)) == 3
