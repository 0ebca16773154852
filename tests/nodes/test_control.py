import threading

import pytest

from flowrun import InputError, StepError
from tests.harness import write
from tests.standins.server import Fault, Reply


def test_a_filter_ends_the_flow_and_output_is_still_worked_out(run):
    flow = """
        steps:
          - {id: before, set: 1}
          - {id: skipped, if: before == 2, set: 2}
          - filter: before > 1
          - {id: after, set: {deep: 3}}
        output: ["{{ before }}", "{{ skipped }}", "{{ after.deep }}"]
    """

    assert run(flow) == [1, None, None]


@pytest.mark.parametrize(
    ("mode", "n", "expected"),
    [("all", 9, ["a", "b", None]), ("first", 9, ["a", None, None]), ("all", 0, [None, None, "c"])],
)
def test_a_router_runs_the_routes_that_match(run, mode, n, expected):
    flow = f"""
        inputs: {{n: integer}}
        steps:
          - router:
              mode: {mode}
              routes:
                - {{if: inputs.n > 1, steps: [{{id: a, set: a}}, {{filter: false}}]}}
                - {{if: inputs.n > 5, steps: [{{id: b, set: b}}]}}
                - {{otherwise: true, steps: [{{id: c, set: c}}]}}
        output: "{{{{ [a, b, c] }}}}"
    """

    assert run(flow, n=n) == expected


@pytest.mark.parametrize(
    "step",
    [
        "parallel: [&one {steps: [{http: '{{ env.API }}'}]}, *one, *one]",
        "for_each: {in: [1, 2, 3], concurrency: 3, steps: [{http: '{{ env.API }}'}]}",
    ],
)
def test_branches_run_at_once(run, api, step):
    all_there = threading.Barrier(3, timeout=20)

    def meet(request):
        all_there.wait()

    api.chaos = meet

    assert len(run(f"steps: [{{id: all, {step}}}]\noutput: '{{{{ all }}}}'")) == 3
    assert not all_there.broken


def test_a_failing_branch_lets_its_sibling_finish_its_writes(run, api):
    api.latency = 0.1

    with pytest.raises(StepError, match="boom"):
        run("""
            steps:
              - parallel:
                  - steps:
                      - http: {url: "{{ env.API }}", json: 1}
                      - http: {url: "{{ env.API }}", json: 2}
                  - steps: [{fail: boom}]
              - http: {url: "{{ env.API }}", json: 3}
        """)

    assert api.written == [1, 2]


def test_a_branch_handles_its_own_failure(run):
    flow = """
        steps:
          - id: both
            parallel:
              branches:
                - {steps: [{id: a, set: 1}, {fail: boom}], on_error: {value: "{{ error.message }}"}}
                - {steps: [{id: b, set: 2}]}
                - {if: false, steps: [{id: c, set: 3}]}
        output: "{{ [both, a, b, c] }}"
    """

    assert run(flow) == [["boom", 2, None], 1, 2, None]


def test_for_each_collects_in_order_without_filtered_items(run, api):
    api.fail(Fault(Reply({"query": {"n": "1"}}), stall=0.2), when=lambda r: r.query["n"] == ["1"])
    flow = """
        steps:
          - id: kept
            for_each:
              in: [1, 2, 3, 4]
              as: n
              concurrency: 4
              steps:
                - filter: n != 2
                - {id: got, http: {url: "{{ env.API }}", query: {n: "{{ n }}"}}}
              collect: "{{ loop.index }}={{ got.body.query.n }}"
        output: "{{ kept }}"
    """

    assert run(flow) == ["1=1", "3=3", "4=4"]


def test_repeat_goes_on_until_a_filter_or_its_max(run):
    flow = """
        inputs: {below: integer}
        steps:
          - id: powers
            repeat:
              max: 5
              steps:
                - {id: next, set: "{{ (loop.previous | default(1)) * 2 }}"}
                - filter: next < inputs.below
              collect: "{{ next }}"
        output: "{{ powers }}"
    """

    assert run(flow, below=10) == [2, 4, 8]
    assert run(flow, below=999) == [2, 4, 8, 16, 32]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("text: '{{ item }}'", "1\n2\n3"),
        ("text: '{{ item }}', separator: ', ', where: item > 1", "2, 3"),
        ("text: '{{ item }}', where: false", ""),
        ("value: '{{ item * 2 }}'", [2, 4, 6]),
        ("group_by: '{{ item % 2 }}'", [{"key": 1, "value": [1, 3]}, {"key": 0, "value": [2]}]),
    ],
)
def test_an_aggregator(run, options, expected):
    flow = f"steps: [{{id: a, aggregator: {{over: [1, 2, 3], {options}}}}}]\noutput: '{{{{ a }}}}'"

    assert run(flow) == expected


def test_a_call_gives_inputs_and_yields_the_output(run):
    write(
        "inputs: {n: integer, by: {default: 2}}\noutput: '{{ inputs.n * inputs.by }}'", "lib/x.yaml"
    )
    flow = """
        inputs: {n: {}}
        steps: [{id: doubled, call: {flow: lib/x.yaml, inputs: {n: "{{ inputs.n }}"}}}]
        output: "{{ doubled }}"
    """

    assert run(flow, n=4) == 8
    with pytest.raises(StepError, match='"n" must be a whole number'):
        run(flow, n="4")
    with pytest.raises(InputError, match='"n" is missing'):
        run(flow)


@pytest.mark.parametrize(
    ("handling", "expected"),
    [
        ("continue", None),
        ("{value: spare}", "spare"),
        ("{steps: [{set: '{{ error }}'}]}", {"message": "boom", "step": "risky", "status": 409}),
    ],
)
def test_on_error(run, handling, expected):
    flow = f"""
        steps: [{{id: risky, fail: {{message: boom, status: 409}}, on_error: {handling}}}]
        output: "{{{{ risky }}}}"
    """

    assert run(flow) == expected


def test_retry_is_a_number_of_further_tries(run, api):
    flow = "steps: [{http: '{{ env.API }}', retry: {times: 2, delay: 1ms}}]"
    api.fail(Fault(Reply(status=500)), times=5)

    with pytest.raises(StepError, match="500"):
        run(flow)
    assert len(api.requests) == 3
    run(flow)
    assert len(api.requests) == 6


def test_retrying_a_loop_repeats_none_of_its_writes(run, api):
    api.fail(Fault(Reply(status=503)), when=lambda request: request.json == 2)

    run("""
        steps:
          - retry: {times: 1, delay: 1ms}
            for_each: {in: [1, 2, 3], steps: [{http: {url: "{{ env.API }}", json: "{{ item }}"}}]}
    """)

    assert api.written == [1, 2, 3]


def test_a_slow_read_times_out(run, api):
    api.latency = 2
    flow = """
        steps: [{id: a, http: "{{ env.API }}", timeout: 50ms, on_error: {value: "{{ error }}"}}]
        output: "{{ a.message }}"
    """

    assert "timed out after 50ms" in run(flow)


def test_the_store_keeps_values_between_runs(run):
    flow = """
        steps:
          - {id: last, store.get: {key: count}}
          - store.set: {key: count, value: "{{ (last | default(0)) + 1 }}"}
        output: "{{ last }}"
    """

    assert [run(flow), run(flow), run(flow)] == [None, 1, 2]


def test_otherwise_needs_no_value(run):
    assert (
        run("""
        steps:
          - id: way
            router:
              - otherwise:
                steps: [set: fallback]
              - {if: 1 > 0, steps: [set: first]}
        output: "{{ way }}"
    """)
        == "first"
    )
