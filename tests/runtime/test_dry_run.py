import json

import yaml

from tests.harness import cli, rows, runs, write
from tests.standins.server import Reply


def dry(flow):
    result = cli("run", "--dry-run", write(flow))
    assert result.exit_code == 0, result.stderr
    return result.stdout, yaml.safe_load(result.stderr.partition("\n")[2]) or []


def test_it_reads_for_real_and_only_shows_the_writes(api, base, index, workspace, setenv):
    setenv(SHOP_KEY="secret-0123")
    write("output: 1", "later.yaml")
    flow = """
        tables: {T: {a: text}}
        steps:
          - {id: got, http: "{{ env.API }}/in"}
          - {id: made, airtable.create: {table: T, each: [x, y], fields: {a: "{{ item }}"}}}
          - airtable.update: {table: T, id: "{{ made[0].id }}", fields: {a: z}}
          - vector.upsert: {id: v, values: [1]}
          - wait: 2d
          - approval: {text: May I, from: U012AB3CD}
          - {id: post, slack.post: {channel: "#all", text: "{{ got.body.path }}"}}
          - http:
              url: "{{ env.API }}/out"
              json: {ts: "{{ post.channel }}", key: "{{ env.SHOP_KEY }}"}
          - start: {flow: later.yaml, after: 2h}
        output: "{{ got.body.path }}"
    """

    output, writes = dry(flow)

    assert output == "/in\n"
    assert [node for each in writes for node in each] == [
        *("airtable.create", "airtable.create", "airtable.update", "vector.upsert"),
        *("approval", "slack.post", "http", "start"),
    ]
    assert writes[-2]["http"]["json"] == {"ts": "#all", "key": "[$SHOP_KEY]"}
    assert writes[-1]["start"] == {"flow": "later.yaml", "after": "2h"}
    assert [request.method for request in api.requests] == ["GET"]
    assert (base.requests, index.requests, workspace.requests, runs()) == ([], [], [], [])


def test_it_leaves_the_embedded_state_and_the_marks_as_they_are():
    flow = """
        inputs: {keys: {type: array, default: [a, b]}}
        steps:
          - {id: count, store.get: {key: n, default: 0}}
          - store.set: {key: n, value: "{{ count + 1 }}"}
          - id: new
            for_each:
              in: "{{ inputs.keys }}"
              once: "{{ item }}"
              steps: [airtable.create: {table: T, fields: {key: "{{ item }}"}}]
              collect: "{{ item }}"
        output: ["{{ count }}", "{{ new }}"]
    """
    cli("run", write(flow), "--input", 'keys=["a"]')

    assert [json.loads(dry(flow)[0]) for _ in range(2)] == [[1, ["b"]]] * 2

    assert rows("T") == [{"key": "a"}]
    assert json.loads(cli("run", "flow.yaml").stdout) == [1, ["b"]]


def test_a_failure_comes_after_the_writes_so_far(api):
    api.routes["/"] = Reply(status=404)
    flow = write("steps: [{store.set: {key: k, value: 1}}, {http: '{{ env.API }}'}]")

    result = cli("run", "--dry-run", flow)

    assert result.exit_code == 1
    assert result.stderr.index("store.set:") < result.stderr.index("answered 404")
