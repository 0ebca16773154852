import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flowrun
from flowrun.language.limits import Limits
from flowrun.language.tree import plain_data
from flowrun.language.yaml_reader import read_yaml
from flowrun.language.yaml_writer import to_yaml
from tests.harness import write
from tests.standins.slack import CHANNEL


def test_y1_an_unquoted_slack_timestamp_keeps_its_zeros(run, workspace):
    run(f"""
        steps:
          - slack.post:
              channel: {CHANNEL}
              text: hello
              thread_ts: 1712345678.000100
    """)

    assert workspace.sent("chat.postMessage")[0]["thread_ts"] == "1712345678.000100"


def test_y2_a_leading_zero_stays(run):
    assert run("settings: {code: 01720}\noutput: Ship to {{ settings.code }}") == "Ship to 01720"


@pytest.mark.parametrize("word", ["off", "NO", "on", "yes", "n"])
def test_y3_words_that_older_yaml_takes_for_booleans_stay_text(run, word):
    flow = f"""
        inputs: {{mode: string}}
        settings: {{equals: {word}, on: 1}}
        steps:
          - router: [{{if: inputs.mode == settings.equals, steps: [{{id: hit, set: true}}]}}]
        output: ["{{{{ hit }}}}", "{{{{ settings }}}}"]
    """

    assert run(flow, mode=word) == [True, {"equals": word, "on": 1}]


def test_y4_times_and_dates_stay_text(run):
    assert run("output: [12:30, 2026-01-02, 1_000, +15550100]") == [
        *("12:30", "2026-01-02", "1_000", "+15550100")
    ]


def test_y5_a_channel_read_as_a_comment_is_refused(refusal):
    message = refusal("""
        steps:
          - slack.post:
              channel: #general
              text: hello
    """)

    assert "flow.yaml:3:" in message
    assert "comment" in message
    assert '"#general"' in message


def test_y6_a_duplicate_key_names_both_lines(refusal):
    message = refusal("""
        steps:
          - id: first
            set: 1
            id: second
            log: 2
    """)

    assert "flow.yaml:4:5" in message
    assert '"id"' in message
    assert "lines 2 and 4" in message


@pytest.mark.parametrize("value", ["{{ trigger.name }}", "{{ trigger.name }} joined"])
def test_y7_an_unquoted_template_is_shown_with_quotes(refusal, value):
    message = refusal(f"steps:\n  - log: {value}")

    assert "flow.yaml:2:10" in message
    assert f'log: "{value}"' in message


def test_other_scalars_have_their_types(run):
    assert run("output: [1, -2.5, 1e3, true, null, ~, '3']") == [
        1,
        -2.5,
        1e3,
        True,
        None,
        None,
        "3",
    ]


def test_anchors_and_aliases_work(run):
    assert run("settings: {a: &x [1], b: *x}\noutput: '{{ settings.b }}'") == [1]


@pytest.mark.parametrize("saved", ["\ufeff{}", "{}\n\n", "---\n{}", "# note\n{}\n...\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_gives_one_result_however_it_was_saved(tmp_path, saved, newline):
    text = saved.format("output: |\n  Grüße\n  twice\n").replace("\n", newline)
    (tmp_path / "flow.yaml").write_bytes(text.encode())

    assert flowrun.load("flow.yaml").run() == "Grüße\ntwice\n"


def test_a_file_that_is_not_utf8_is_refused_with_the_cure(tmp_path):
    (tmp_path / "flow.yaml").write_bytes("output: Grüße".encode("cp1252"))

    with pytest.raises(flowrun.FlowError, match="Save it as UTF-8"):
        flowrun.load("flow.yaml")


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [("name:\xa0a\noutput: 1", "no-break space"), ("```yaml\noutput: 1\n```", "Markdown")],
)
def test_what_pasting_brings_along_is_named(refusal, pasted, cause):
    assert cause in refusal(pasted)


@pytest.mark.parametrize("ending", ["", "\n", " \r\n\r\n"])
def test_a_prompt_is_a_template_found_from_the_flows_folder(ending):
    write("Dear {{ inputs.who }}" + ending, "deep/prompts/letter.md")
    path = write(
        """
        inputs: {who: string}
        steps: [{id: said, log: {message: {file: prompts/letter.md}}}]
        output: "{{ said }}"
        """,
        "deep/flow.yaml",
    )

    assert flowrun.load(path).run(who="reader") == "Dear reader"


def test_a_mistake_in_a_prompt_is_reported_in_that_file(refusal):
    write("One\nTwo {{ inptus.who }}\n", "prompt.md")

    message = refusal("steps: [{completion: {prompt: {file: prompt.md}}}]")

    assert "prompt.md:2:8" in message
    assert '"inputs"' in message


STEPS = """\
steps:
  - id: first
    http:
      url: "https://example.com"
      query: {a: 1, b: [2, 3]}
      method: GET
  - id: second
    log: "done"
"""


@pytest.mark.parametrize(
    ("good", "slip", "line", "words"),
    [
        ('.com"', ".com", 4, "quote is not closed"),
        ("3]}", "3]", 5, "bracket is not closed"),
        ("url: ", "url ", 4, "no colon"),
        ("url: ", "url:", 4, "needs a space"),
        ("- id: first", "  id: first", 2, 'starts with "- "'),
        ("      url", "     url", 4, "too little"),
        ("      url", "       url", 4, "too far"),
        ("      method", "     method", 6, "too little"),
    ],
)
def test_a_slip_is_reported_at_its_own_line_and_mended(refusal, good, slip, line, words):
    message = refusal(STEPS.replace(good, slip))

    assert message.startswith(f"flow.yaml:{line}:")
    assert words in message
    assert message.endswith(f"| {STEPS.splitlines()[line - 1]}")


def test_problems_below_a_sure_slip_are_found_in_the_same_pass(refusal):
    assert 'no node "lgo"' in refusal(STEPS.replace("3]}", "3]").replace("log", "lgo"))


def test_a_broken_expression_in_folded_text_is_reported_at_its_line(refusal):
    assert refusal("output: >-\n  one\n  {{ 1 }}\n  {{ 1 && 2 }}\n  four\n").startswith(
        "flow.yaml:4:"
    )


TRICKY = st.sampled_from(["1e3", "0o7", "no", "~", "007", "{{ x }}", "a #b", "a\n", " a\n b", "<<"])
TEXTS = st.text(st.characters(codec="utf-8")) | TRICKY
NUMBERS = st.integers() | st.floats(1e-50, 1e50) | st.just(1712345678.123456)


@given(
    st.recursive(
        st.none() | st.booleans() | NUMBERS | TEXTS,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    )
)
@settings(max_examples=300)
def test_what_is_written_as_yaml_is_read_back_the_same(value):
    found = []

    tree = read_yaml("x", to_yaml({"value": value}), Limits(), found)

    assert (found, plain_data(tree)) == ([], {"value": value})
