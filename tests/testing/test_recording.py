import json
from pathlib import Path

import pytest

from tests.harness import cli, write
from tests.lucy import play_lucy
from tests.standins.server import Fault, Reply

FLOW = """
    steps:
      - id: pages
        http:
          url: "{{ env.API }}/list"
          pages: {items: "{{ response.body.items }}", next: "{{ response.body.next }}"}
      - id: details
        for_each:
          in: "{{ pages.body }}"
          once: "{{ item }}"
          concurrency: 3
          steps:
            - http: "{{ env.API }}/item/{{ item }}"
              retry: {times: 1, delay: 1ms}
              on_error: {value: {body: {path: "{{ error.status }}"}}}
      - {id: row, airtable.create: {table: T, fields: {n: "{{ details | length }}"}}}
      - airtable.update: {table: T, id: "{{ row.id }}", fields: {n: 0}}
      - wait: 1ms
      - http: {url: "{{ env.API }}/done", json: "{{ [row.id, uuid()] }}"}
    output: "{{ details | map(attribute='body.path') }}"
"""


@pytest.fixture
def listing(api):
    api.routes["/list"] = Reply({"items": [1, 2], "next": "/more"})
    api.routes["/more"] = Reply({"items": [3], "next": None})
    api.routes["/item/2"] = Reply(status=404)
    return api


def recorded(*arguments):
    result = cli("test", "--from-run", "last", *arguments)
    assert result.exit_code == 0, result.stderr
    assert "warning" not in result.stderr
    return result


def test_a_recorded_test_passes_offline_and_notices_a_change(listing):
    flow = write(FLOW, "flows/job.yaml")
    assert json.loads(cli("run", flow).stdout) == ["/item/1", 404, "/item/3"]
    requests = len(listing.requests)

    recorded()

    assert cli("test", "--strict").exit_code == 0
    assert listing.written[0][1] in Path("flows/job.test.yaml").read_text()
    write(FLOW.replace("{n: 0}", "{n: 1}"), flow)
    assert cli("test").exit_code == 1
    assert len(listing.requests) == requests


def test_later_runs_are_added_and_take_nothing_of_what_the_file_shares(listing):
    flow = write(FLOW, "flows/job.yaml")
    mine = b"# Mine\r\nanswers: {details: []}\r\ntests:\r\n- {name: mine, expect: {error: API}}"
    tests = Path("flows/job.test.yaml")
    tests.write_bytes(mine)
    cli("run", flow)
    listing.routes["/more"] = Reply({"items": [3, 4], "next": None})
    assert json.loads(cli("run", flow).stdout) == ["/item/4"]

    recorded()

    assert tests.read_bytes().startswith(mine)
    assert "2 passed" in cli("test").stdout
    assert "already" in cli("test", "--from-run", "last").stderr


def test_a_file_that_cannot_be_added_to_is_left_as_it_is():
    cli("run", write("output: 1"))
    tests = write("tests: [{name: mine}]\n", "flow.test.yaml")

    assert cli("test", "--from-run", "last").exit_code == 2

    assert tests.read_text() == "tests: [{name: mine}]\n"
    recorded("elsewhere/new.test.yaml")
    assert cli("test", "elsewhere").exit_code == 0


def test_a_failed_run_becomes_a_test_of_its_failure(listing):
    listing.fail(Fault(Reply(status=400)), when=lambda request: request.path == "/done")
    assert cli("run", write(FLOW, "flows/job.yaml")).exit_code == 1

    assert "answered 400" in recorded("-").stdout.partition("expect:")[2]
    recorded()
    assert cli("test").exit_code == 0


def test_no_secret_reaches_the_test(api, setenv):
    secrets = [
        "shop-key-0123",
        "issued-token-0123",
        "hunter-0123",
        "cookie-0123",
        "ghp_" + "a" * 36,
    ]
    setenv(SHOP_KEY=secrets[0], ALERT_WEBHOOK=f"{api.url}/hook-path-0123")
    api.routes["/login"] = Reply({"accessToken": secrets[1]}, headers={"Set-Cookie": secrets[3]})
    flow = write("""
        trigger: webhook
        steps:
          - id: login
            http: {url: "{{ env.API }}/login?key={{ env.SHOP_KEY }}", json: "{{ trigger.body }}"}
          - id: me
            http: "{{ env.API }}/me?t={{ login.body.accessToken }}&k={{ env.SHOP_KEY }}"
          - http: {url: "{{ env.ALERT_WEBHOOK }}", json: {seen: "{{ me.body }}"}}
        output: "{{ me.body.query }}"
    """)
    body = {"user": {"password": secrets[2]}, "note": f"use {secrets[4]}"}
    event = write(json.dumps({"body": body, "headers": {"Cookie": secrets[3]}}), "event.json")
    assert cli("run", flow, "--event", event).exit_code == 0

    recorded()

    text = Path("flow.test.yaml").read_text()
    assert [secret for secret in (*secrets, "hook-path") if secret in text] == []
    assert cli("test", ".").exit_code == 0


def test_lucys_runs_on_real_services_become_tests(base, index, model, workspace):
    model.answer_with(play_lucy)
    cli("init")
    assert cli("setup").exit_code == 0
    said = write('{"text": "Note that the kayak is yellow."}', "said.json")

    for arguments in (["flows/slack_conversation.yaml", "--event", said], ["flows/distill.yaml"]):
        assert cli("run", *arguments).exit_code == 0
        recorded()

    result = cli("test", "-k", "run ")
    assert "2 passed, 0 failed" in result.stdout


@pytest.mark.parametrize(
    "data",
    [
        {"private_key": "SECRET-0123"},
        {"note": "-----BEGIN PRIVATE KEY-----\nSECRET-0123\n-----END PRIVATE KEY-----"},
        {"id": "eyJhbGci.SECRET-0123.abc"},
        {"sessionId": "SECRET-0123"},
        {"credentials": {"value": "SECRET-0123"}},
        {"tokens": ["SECRET-0123"]},
        {"link": "https://a.example/reset?user=1&token=SECRET-0123"},
        {"raw": '{"password": "SECRET-0123"}'},
        {"form": [{"name": "password", "value": "SECRET-0123"}]},
    ],
)
def test_a_secret_in_an_event_is_masked_by_its_name_or_its_form(data):
    event = write(json.dumps({**data, "author": "kept-0123"}), "event.json")
    cli("run", write("trigger: webhook\noutput: '{{ trigger.body }}'"), "--event", event)

    text = recorded("-").stdout

    assert ("SECRET" in text, text.count("kept-0123")) == (False, 2)


def test_a_kept_credential_is_masked(api):
    keep = (
        "steps: [store.set: {key: a token, value: SECRET-1}, store.set: {key: b, value: SECRET-2}]"
    )
    cli("run", write(keep, "keep.yaml"))
    flow = write("""
        steps:
          - {id: a, store.get: a token}
          - {id: b, store.get: b}
          - http: {url: "{{ env.API }}", auth: {bearer: "{{ b }}"}}
    """)
    cli("run", flow)

    assert "SECRET" not in recorded("-").stdout


def test_a_secret_has_one_mask_and_another_way_through_the_flow_is_said(setenv):
    setenv(API_KEY="promo_0123456", MAX_TOKENS=100000)
    event = write('{"headers": {"x-api-key": "promo_0123456"}}', "event.json")
    flow = "trigger: webhook\nsteps: [filter: %s, {id: then, log: '{{ env.MAX_TOKENS | int }}'}]"
    cli("run", write(flow % "\"trigger.headers['x-api-key'] == env.API_KEY\""), "--event", event)
    assert "- then" in recorded("-").stdout

    cli("run", write(flow % "env.API_KEY.startswith('promo_')"))
    assert 'not reach the step "then"' in cli("test", "--from-run", "last", "-").stderr
    write(flow % "true")
    assert "edited" in cli("test", "--from-run", "last", "-").stderr
