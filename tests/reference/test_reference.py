import json
import os
import re
import subprocess
import sys
from inspect import cleandoc
from pathlib import Path

import jsonschema
import pytest
import yaml

from flowrun.language.annotations import option_fields
from flowrun.runtime.catalog import installed_nodes
from tests.harness import cli, write


@pytest.fixture
def schema():
    printed = json.loads(cli("schema").stdout)
    jsonschema.Draft7Validator.check_schema(printed)
    return jsonschema.Draft7Validator(printed)


def test_every_node_has_an_example_that_fits_the_schema_and_describes_its_options(schema):
    for node in installed_nodes().values():
        schema.validate({"steps": yaml.safe_load(cleandoc(node.example))})
        assert f"{node.name}:" in node.example
        assert all(spec.description for spec in option_fields(node.options).values()), node.name


@pytest.mark.parametrize(
    ("flow", "is_good"),
    [
        ("steps: [wait: 1h30m]", True),
        ("steps: [wait: soon]", False),
        ("steps: [{log: {file: a.md}, retry: 2, on_error: {steps: [fail: x]}}]", True),
        ("steps: [{log: x, on_error: ignore}]", False),
        ("steps: [{log: x, set: y}]", False),
        ("steps: [htpp: x]", False),
        ("steps: [http: {url: x, method: post, query: {n: 1}, pages: true}]", True),
        ("steps: [http: {url: x, method: FETCH}]", False),
        ("steps: [http: {method: GET}]", False),
        ("steps: [airtable.search: {table: T, limit: '{{ inputs.n }}', sort: a}]", True),
        ("steps: [airtable.search: {table: T, limit: many}]", False),
        ("steps: [airtable.search: {table: T, limit: -1}]", False),
        ("steps: [for_each: {in: [1], steps: [lgo: x]}]", False),
        ("steps: [airtable.bases: null, set: null, respond: [1]]", True),
        ("{trigger: webhook, inputs: {a: string}, output: 1}", True),
        ("{trigger: {schedule: {timezone: UTC}}, output: 1}", False),
        ("{tables: {T: {a: txt}}, output: 1}", False),
        ("{stpes: []}", False),
    ],
)
def test_the_schema_agrees_with_the_language(schema, flow, is_good):
    assert schema.is_valid(yaml.safe_load(flow)) == is_good


def test_nodes_lists_all_or_a_family_and_shows_one():
    names = [line.split()[0] for line in cli("nodes").stdout.splitlines()[1:]]

    assert names == sorted(installed_nodes())
    assert len(cli("nodes", "store").stdout.splitlines()) == 3
    assert "auth.oauth2.token_url: text" in cli("nodes", "http").stdout
    assert 'Did you mean "http"?' in cli("nodes", "htpp").stderr


def arrows(flow):
    chart = cli("graph", write(flow)).stdout
    labels = dict(re.findall(r'^ *(n\d+)[\[({]+"([^"<]*)', chart, re.MULTILINE))
    found = re.findall(r'(n\d+) -\.?->(?:\|"(.*)"\|)? (n\d+)', chart)
    return {(labels[tail], label, labels[head]) for tail, label, head in found}


def test_a_graph_follows_routes_loops_and_handlers():
    flow = """
        steps:
          - id: r
            router:
              - {if: now, steps: [{id: f, fail: x}]}
              - {if: run, steps: [{id: g, filter: now}, {id: a, log: x}]}
          - id: l
            for_each: {in: [], steps: [{id: b, log: x}]}
            on_error: {steps: [{id: h, log: x}]}
    """

    assert arrows(flow) == {
        *(("flow", "", "r"), ("r", "if now", "f"), ("r", "if run", "g"), ("r", "none", "l")),
        *(("g", "yes", "a"), ("g", "no", "l"), ("a", "", "l")),
        *(("l", "each time", "b"), ("b", "", "l"), ("l", "on error", "h")),
        *(("l", "", "end"), ("h", "", "end")),
    }


def test_a_steps_name_stays_text_in_a_graph():
    chart = cli("graph", write("""steps: [{name: 'a"] --> <b>`%%', log: x}]""")).stdout

    assert 'n2["a#34;#93; --#62; #60;b#62;#96;#37;#37;<br>log"]' in chart


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("che", ["check"]),
        ("run --dr", ["--dry-run"]),
        ("nodes store.", ["store.get", "store.set"]),
        ("run flow.yaml --input te", ["team="]),
        ("runs show la", ["last"]),
    ],
)
def test_bash_completes(typed, offered, setenv):
    cli("run", write("inputs: {team: {default: a}, size: {default: 1}}\noutput: 1"))
    setenv(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    script = f"""
        eval "$(flowrun completion bash)"
        COMP_WORDS=(flowrun {typed}) COMP_CWORD={len(typed.split())}
        $(complete -p flowrun | grep -o '_flowrun[a-z_]*') flowrun
        echo "${{COMPREPLY[@]}}"
    """

    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)

    assert done.stdout.split() == offered, done.stderr
