"""The nodes that use tables, vectors, models and channels."""

import json

import pytest

from flowrun import StepError, Uncertain
from tests.harness import cli, rows, write
from tests.standins import openai, slack
from tests.standins.server import Fault, Reply


@pytest.fixture(params=["embedded", "airtable"])
def _people(request):
    if request.param == "airtable":
        request.getfixturevalue("base")
    cli("setup", write("tables: {People: {Name: text, n: number}}\nsteps: []"))


def add(run, names):
    flow = """
        inputs: {names: array}
        steps:
          - airtable.create:
              table: People
              each: "{{ inputs.names }}"
              fields: {Name: "{{ item }}", n: "{{ loop.index }}"}
    """
    run(flow, names=names)


@pytest.mark.usefixtures("_people")
class TestTables:
    @pytest.mark.parametrize(("names", "counts"), [(["a", "c"], [1, 0, 1]), ([], [0, 0, 0])])
    def test_a1_an_empty_search_halts_nothing(self, run, workspace, names, counts):
        add(run, names)

        found = run("""
            steps:
              - id: found
                for_each:
                  in: [a, b, c]
                  steps: [{airtable.search: {table: People, where: {Name: "{{ item }}"}}}]
              - slack.post: {channel: "#general", text: "{{ found | flatten | length }}"}
            output: "{{ found | map('length') }}"
        """)

        assert found == counts
        assert [post["text"] for post in workspace.posts] == [str(len(names))]

    @pytest.mark.parametrize(("limit", "count"), [("null", 230), (150, 150)])
    def test_a2_every_page_is_read(self, run, limit, count):
        add(run, ["x"] * 230)

        numbers = run(f"""
            steps: [{{id: all, airtable.search: {{table: People, sort: n, limit: {limit}}}}}]
            output: "{{{{ all | map(attribute='fields.n') }}}}"
        """)

        assert numbers == list(range(1, count + 1))

    @pytest.mark.parametrize("name", ['D\'Arcy "Dee" Vale', "x' != '", "a\\", "{Name}\n"])
    @pytest.mark.parametrize(
        "how",
        [
            'where: {Name: "{{ inputs.name }}"}',
            "formula: \"{Name} = '{{ inputs.name }}'\"",
            'formula: "{Name} = {{ inputs.name }}"',
        ],
    )
    def test_a3_a_value_in_a_formula_stays_one_literal(self, run, name, how):
        add(run, ["other", name])
        flow = f"""
            inputs: {{name: string}}
            steps: [{{id: found, airtable.search: {{table: People, {how}}}}}]
            output: "{{{{ found | map(attribute='fields.Name') }}}}"
        """

        assert run(flow, name=name) == [name]

    def test_records_are_changed_fetched_and_deleted(self, run):
        flow = """
            steps:
              - {id: a, airtable.create: {table: People, fields: {Name: a}}}
              - id: both
                airtable.upsert: {table: People, each: [a, b], match: Name, fields: {Name: "{{ item }}", n: 1}}
              - airtable.update: {table: People, id: "{{ a.id }}", fields: {n: 2}}
              - airtable.delete: {table: People, id: "{{ both[1].id }}"}
              - {id: left, airtable.get: {table: People, ids: "{{ both | map(attribute='id') }}"}}
              - {id: schema, airtable.schema: {}}
            output: "{{ [a.fields.n, left | map(attribute='fields'), schema[0].name] }}"
        """  # noqa: E501

        assert run(flow) == [None, [{"Name": "a", "n": 2}], "People"]
        assert rows("People") == [{"Name": "a", "n": 2}]


def test_a2_a_failure_on_page_two_fails_the_step(run, base):
    base.add_table("People", {"n": "number"})
    base.seed("People", [{"n": n} for n in range(230)])
    base.fail(Fault(Reply(status=500)), when=lambda request: len(base.requests) == 2)

    with pytest.raises(StepError, match="People"):
        run("steps: [{airtable.search: {table: People}}]")


def test_each_writes_in_tens_and_an_empty_list_makes_no_call(run, base):
    base.add_table("People", {"Name": "singleLineText", "n": "number"})

    add(run, [])
    assert base.requests == []
    add(run, ["x"] * 25)
    assert [len(request.json["records"]) for request in base.requests] == [10, 10, 5]


def test_a_create_whose_answer_is_lost_is_not_repeated(run, base):
    base.add_table("People", {"Name": "singleLineText", "n": "number"})
    base.fail(Fault(apply=True), when=lambda request: len(base.requests) == 2)

    with pytest.raises(Uncertain):
        add(run, ["x"] * 25)
    assert len(base.rows("People")) == 20

    assert cli("runs", "resume", "last", "--happened").exit_code == 0
    assert [row["n"] for row in base.rows("People")] == list(range(1, 26))


@pytest.mark.parametrize("where", ["embedded", "index"])
def test_texts_are_embedded_stored_found_and_deleted(run, model, request, where):
    if where == "index":
        request.getfixturevalue("index")

    found = run("""
        settings: {texts: [red kayak, green tea, black tea]}
        steps:
          - {id: vectors, embed: {text: "{{ settings.texts }}"}}
          - vector.upsert:
              namespace: n
              each: "{{ settings.texts }}"
              id: "v{{ loop.index }}"
              values: "{{ vectors[loop.index0] }}"
              metadata: {text: "{{ item }}"}
          - vector.delete: {namespace: n, ids: [v3]}
          - {id: asked, embed: black tea}
          - {id: found, vector.query: {namespace: n, vector: "{{ asked }}", top_k: 5}}
        output: "{{ found | map(attribute='metadata.text') }}"
    """)

    assert found == ["green tea", "red kayak"]


WITH_SCHEMA = """
    steps:
      - id: answer
        completion: {prompt: "?", schema: {type: object, properties: {tip: {type: string}}}}
      - store.set: {key: k, value: "{{ answer }}"}
    output: "{{ answer }}"
"""


@pytest.mark.parametrize("wrapping", ["%s", "```json\n%s\n```"])
def test_j1_fences_around_json_are_dropped_and_those_inside_stay(run, model, wrapping):
    tip = {"tip": "try ```make lint``` first"}
    model.answer_with(wrapping % json.dumps(tip))

    assert run(WITH_SCHEMA) == tip


def test_j2_a_reply_that_was_cut_off_is_an_error(run, model):
    model.fail(Fault(openai.chat_reply('{"tip": "Works in Lis', "length")))

    with pytest.raises(StepError, match="max_tokens"):
        run(WITH_SCHEMA)

    assert run("steps: [{id: k, store.get: k}]\noutput: '{{ k }}'") is None


POST = """
    inputs: {text: string}
    steps: [{slack.post: {channel: "#general", text: "<!here> {{ inputs.text }}"}}]
"""


def test_only_the_author_can_ping(run, workspace):
    run(POST, text="<!channel>")

    assert workspace.posts[0]["text"] == "<!here> &lt;!channel&gt;"


def test_s4_a_long_post_goes_in_parts_in_one_thread(run, workspace):
    text = "word " * 700 + "\n```\n" + "code line\n" * 130 + "```\n" + "tail " * 840

    run(POST, text=text)

    first, *rest = workspace.posts
    assert len(rest) >= 2
    assert {post["thread_ts"] for post in rest} == {first["ts"]}
    parts = [post["text"] for post in workspace.posts]
    assert all(len(part) < 4000 and part.count("```") % 2 == 0 for part in parts)
    assert " ".join(parts).replace("```", "").split()[1:] == text.replace("```", "").split()


@pytest.mark.parametrize("applied", [True, False])
def test_a_post_whose_answer_is_lost_appears_once(run, workspace, setenv, applied):
    setenv(FLOWRUN_SLACK_TIMEOUT=0.5)
    workspace.fail(Fault(apply=applied), when=slack.calling("chat.postMessage"))

    run(POST, text="hello")

    assert len(workspace.posts) == 1


def test_with_no_account_a_post_goes_to_stderr():
    result = cli("run", write(POST), "--input", "text=hello")

    assert (result.stdout, result.stderr) == ("", "to #general: <!here> hello\n")


def test_a_reply_needs_a_message(run):
    with pytest.raises(StepError, match="flowrun chat"):
        run("steps: [{reply: hello}]")


def test_a_formula_that_is_one_value_needs_raw(run):
    flow = """
        settings: {f: "{name} = 'a'"}
        steps:
          - airtable.upsert: {table: T, each: [a, b], match: name, fields: {name: "{{ item }}"}}
          - {id: found, airtable.search: {table: T, formula: "{{ settings.f%s }}"}}
        output: "{{ found | length }}"
    """

    assert run(flow % " | raw") == 1
    with pytest.raises(StepError, match="match every record"):
        run(flow % "")


def test_a_schema_may_hold_expressions(run, model):
    model.answer_with(lambda chat: '{"kind": "b"}')
    flow = """
        settings: {kinds: [a, b]}
        steps:
          - id: it
            completion:
              prompt: Which?
              schema: {type: object, properties: {kind: {enum: "{{ settings.kinds }}"}}}
        output: "{{ it.kind }}"
    """

    assert run(flow) == "b"
    assert '["a", "b"]' in json.dumps(model.chats[0]["response_format"])
