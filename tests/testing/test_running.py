from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.harness import cli, runs, write

SHOP = """
    inputs: {n: {type: integer, default: 2}}
    tables: {Stock: {name: text, left: number, sold: checkbox}}
    steps:
      - {id: price, http: {url: "https://shop.example/price", query: {n: "{{ inputs.n }}"}}}
      - {id: stock, airtable.search: {table: Stock}}
      - airtable.update: {table: Stock, each: "{{ stock }}", id: "{{ item.id }}", fields: {left: 0}}
      - {id: big, if: inputs.n > 5, log: Big}
      - slack.post: {channel: "#shop", text: "Total {{ price.body * inputs.n }}"}
      - respond: {status: 201, body: {ok: true}}
    output: {total: "{{ price.body * inputs.n }}", lines: [one, two]}
"""
SHARED = "answers: {price: {body: 5}, slack.post: {}}\ntables: {Stock: [{name: tea, left: 3}]}\n"


def outcome(test, flow=SHOP, shared=SHARED, *options):
    write(flow, "flows/shop.yaml")
    write(f"{shared}tests:\n  - {{name: it, {test}}}\n", "flows/shop.test.yaml")
    return cli("test", *options)


@pytest.mark.parametrize(
    ("met", "unmet"),
    [
        ("output: {total: 10.0, lines: [one, two]}", "output: {total: 10}"),
        ("output: {total: $any, lines: $any}", "output: {total: '10', lines: $any}"),
        ("output: {$contains: {total: 10}}", "output: {$contains: {total: 11}}"),
        (
            "output: {$contains: {lines: {$contains: two}}}",
            "output: {$contains: {lines: [two, one]}}",
        ),
        ("output: {$not: null}", "output: null"),
        ("writes: [airtable.update, slack.post]", "writes: [slack.post, airtable.update]"),
        ("writes: $any", "writes: []"),
        (
            "writes: [$any, slack.post: {text: Total 10}]",
            "writes: [$any, slack.post: {text: Total 1}]",
        ),
        ("writes: [$any, slack.post: {text: {$matches: '0$'}}]", "writes: [$any, $any, $any]"),
        (
            "writes: [airtable.update: {fields: {left: 0}}, $any]",
            "writes: [airtable.update: {fields: {left: false}}, $any]",
        ),
        ("writes: {$contains: {slack.post: {channel: '#shop'}}}", "writes: {$contains: [http]}"),
        ("writes: {$not: {$contains: http}}", "writes: {$not: {$contains: slack.post}}"),
        ("writes: {$not: [slack.post]}", "writes: {$not: {$contains: [reply, slack.post]}}"),
        (
            "tables: {Stock: {$contains: {left: 0}}}",
            "tables: {Stock: {$not: {$contains: {left: 0}}}}",
        ),
        ("asked: {slack.post: {text: $any}}", "asked: {slack.post: {thread_ts: $any}}"),
        ("asked: {price: {$not: {method: POST}}}", "asked: {price: {$not: {method: GET}}}"),
        (
            "asked: {price: {$not: {$contains: [x1, x2]}}}",
            "asked: {price: {$not: {$contains: [x1, shop]}}}",
        ),
        ("ran: [price, slack.post]", "ran: big"),
        ("skipped: big", "skipped: [big, stock]"),
        ("asked: {price: {query: {n: 2}}}", "asked: {price: {query: {n: 3}}}"),
        ("asked: {price: {$contains: shop.example}}", "asked: {big: Big}"),
        ("values: {price: {$contains: {status: 200}}}", "values: {stock: []}"),
        ("tables: {Stock: [{left: 0, sold: false}]}", "tables: {Stock: [{left: null}]}"),
        ("tables: {Stock: [{name: tea}]}", "tables: {Stock: []}"),
        ("response: {status: 201}", "response: {body: {ok: 1}}"),
        ("", "error: anything"),
    ],
)
def test_each_expectation_can_pass_and_can_fail(met, unmet):
    assert [outcome(f"expect: {{{each}}}").exit_code for each in (met, unmet)] == [0, 1]


def test_a_failure_shows_a_diff_of_only_what_differs():
    shown = outcome("expect: {output: {lines: [$any, three], total: 10}}").stdout

    assert [line.removeprefix(" " * 8) for line in shown.splitlines()[1:11]] == [
        "  FAIL  it",
        "",
        "flows/shop.test.yaml:4:25: the output differs",
        "--- expected",
        "+++ actual",
        " total: 10",
        " lines:",
        "   - one",
        "-  - three",
        "+  - two",
    ]


@pytest.mark.parametrize(
    "step",
    [
        "http: 'https://a.example'",
        "http: {url: 'https://a.example', json: 1}",
        "completion: Hello",
        "embed: Hello",
        "slack.user: U1",
        "slack.post: {channel: C1, text: Hello}",
        "approval: {text: May I, from: me}",
        "start: shop.yaml",
    ],
)
def test_an_outside_call_that_is_not_provided_for_fails_whatever_the_flow_catches(step):
    flow = f"steps: [{{id: out, {step}, retry: 2, on_error: continue}}]"

    for test in ("", "expect: {error: $any}"):
        result = outcome(test, flow, "")
        assert result.exit_code == 1
        assert "does not provide for this call" in result.stdout
        assert "`out` an answer" in result.stdout


def test_it_sees_no_real_state_or_variable_and_leaves_none(setenv, base):
    write("steps: [{store.set: {key: k, value: real}}]", "real.yaml")
    cli("run", "real.yaml")
    write("FROM_FILE=real", "flows/.env")
    setenv(FROM_SHELL="real")
    flow = """
        steps:
          - {id: kept, store.get: k}
          - store.set: {key: k, value: test}
          - airtable.create: {table: T, fields: {a: 1}}
        output: ["{{ kept }}", "{{ env | keys }}"]
    """
    variables = ", ".join(f"{name}: '{value}'" for name, value in base.env.items())
    test = f"env: {{{variables}}}, expect: {{output: [null, {list(base.env)}]}}"

    assert outcome(test, flow, "").exit_code == 0

    assert (base.requests, len(runs())) == ([], 1)
    assert cli("run", write("steps: [{id: k, store.get: k}]\noutput: '{{ k }}'")).stdout == "real\n"


def test_the_clock_is_the_tests_also_in_formulas_and_after_a_wait():
    flow = """
        trigger: {schedule: {cron: "0 9 * * *", timezone: Asia/Tokyo}}
        steps:
          - wait: 30d
          - {id: due, airtable.search: {table: T, formula: "IS_BEFORE({due}, NOW())"}}
          - {id: made, airtable.create: {table: T, fields: {}}}
        output: >-
          {{ trigger.time.hour }} {{ now | date }} {{ due | length }}
          {{ made.id }} {{ made.created_time }}
    """
    test = """now: 2040-01-01T00:00Z, tables: {T: [{due: 2040-01-20}, {due: 2040-02-20}]},
        expect: {output: "9 2040-01-31 1 rec3 2040-01-31T00:00:00.000Z"}"""

    assert outcome(test, flow, "").exit_code == 0


def test_a_retry_repeats_no_write_that_succeeded_and_does_not_pause():
    flow = """
        steps:
          - retry: {times: 1, delay: 1h}
            for_each:
              in: [a, b]
              concurrency: 2
              steps: [slack.post: {channel: "{{ item }}", text: x}]
    """
    test = """answers: {slack.post: {$each: [{$error: no}, {}, {}]}},
        expect: {writes: [slack.post: {channel: b}, slack.post: {channel: a}]}"""

    assert outcome(test, flow, "").exit_code == 0
    assert "never asked" in outcome(test.replace(", {}]", ", {}, {}]"), flow, "").stdout
    assert "has no more" in outcome(test.replace(", {}]", "]"), flow, "").stdout


def test_a_post_whose_answer_is_lost_is_as_uncertain_as_in_a_run():
    flow = "steps: [{http: {url: 'https://a.example', json: 1}, retry: 3, on_error: continue}]"

    assert (
        outcome(
            "answers: {http: {status: 504}}, expect: {error: may or may not}", flow, ""
        ).exit_code
        == 0
    )


def test_a_called_flow_runs_or_is_answered_whole():
    write("steps: [{id: a, completion: x}]\noutput: '{{ a }}'", "flows/inner.yaml")
    flow = """
        steps: [{id: a, completion: x}, {id: one, call: inner.yaml}, {id: two, call: inner.yaml}]
        output: "{{ a }} {{ one }} {{ two }}"
    """
    test = """answers: {completion: all, a: own, two: whole},
        expect: {output: own all whole, skipped: two/a}"""

    assert outcome(test, flow, "").exit_code == 0


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("expcet: {}", '"expect"'),
        ("output: 1", "under `expect`"),
        ("expect: {wirtes: []}", '"writes"'),
        ("expect: {skipped: [bgi]}", '"big"'),
        ("answers: {prise: {}}", '"price"'),
        ("answers: {price: {boyd: 1}}", '"body"'),
        ("answers: {price: 5}", "never yields a number"),
        ("answers: {price: {$each: 5}}", "takes a list"),
        ("expect: {output: {$contain: 1}}", '"$contains"'),
        ("expect: {output: {$matches: '('}}", "pattern"),
        ("tables: {Stokc: []}", '"Stock"'),
        ("expect: {writes: [slack.post: {txet: a}]}", '"text"'),
        ("expect: {writes: {$not: {$contains: slack.pots}}}", '"slack.post"'),
        ("expect: {asked: {price: {ulr: {$not: a}}}}", '"url"'),
        ("expect: {tables: {Stock: [{slod: false}]}}", '"sold"'),
        ("expect: {values: {price: {$not: {$each: []}}}}", "means nothing here"),
        ("expect: {error: }", "$any"),
        ("seen: {price: [1]}", "no `once`"),
        ("inputs: {m: 1}", 'no input "m"'),
        ("now: tomorrow", "2027"),
    ],
)
def test_a_mistake_in_a_test_is_reported_like_one_in_a_flow(test, words):
    result = outcome(test)

    assert result.exit_code == 2
    assert "flows/shop.test.yaml:4:" in result.stdout
    assert words in result.stdout


def test_what_no_test_reached_is_listed_and_fails_a_strict_run():
    write("output: 1", "flows/untested.yaml")

    result = outcome("")

    assert result.exit_code == 0
    assert "reached 5 of 6 steps" in result.stdout
    assert 'flows/shop.yaml:7:33: no test reached step "big"' in result.stdout
    assert "flows/untested.yaml: this flow has no test" in result.stdout
    assert cli("test", "--strict").exit_code == 1


def test_no_tests_is_no_success():
    write("output: 1", "flows/a.yaml")

    assert cli("test").exit_code == 2
    assert outcome("", SHOP, SHARED, "-k", "other").exit_code == 2
    write("tests: [{name: it}]", "flows/a_test.yaml")
    assert "ends with .test.yaml" in cli("test").stdout


def test_junit_has_every_test_and_survives_any_text():
    write('output: "<a>\\e"', "flows/a.yaml")
    write(
        'tests: [{name: "good & <fine>"}, {name: "bad \\e", expect: {output: 1}}]',
        "flows/a.test.yaml",
    )
    write("tests: [{name: x}]", "flows/orphan.test.yaml")

    assert cli("test", "--junit", "out/report.xml").exit_code == 2

    report = ElementTree.fromstring(Path("out/report.xml").read_bytes())
    assert [report.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case.get("name") for case in report[0]] == ["good & <fine>", "bad \\x1b"]
    assert "-1\n+" in report.find(".//failure").text
