import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.harness import SHIPPED, cli, command, eventually, write

# The node of the manual, writing into the working directory.
MANUAL = (SHIPPED.parent / "docs/python.md").read_text()
NODE = re.search(r"```python\n(# notes.py.*?)```", MANUAL, re.DOTALL)[1].replace("/srv/", "")
FLOW = "steps:\n  - {id: note, notes.append: {line: Hello}}\noutput: '{{ note.size }}'"


def in_project(source=NODE, project='plugins = ["lib/notes.py"]'):
    write(source, "flows/lib/notes.py")
    write(project, "flows/flowrun.toml")


def as_package(setenv):
    write(NODE, "package/notes.py")
    project = """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "notes"
        version = "1"
        [project.entry-points."flowrun.nodes"]
        "notes.append" = "notes:Append"
        [tool.hatch.build]
        include = ["notes.py"]
    """
    write(project, "package/pyproject.toml")
    install = "-m pip install --quiet --no-index --no-build-isolation --target site ./package"
    subprocess.run([sys.executable, *install.split()], check=True)
    setenv(PYTHONPATH=Path("site").absolute())


@pytest.mark.parametrize("way", ["file", "package"])
def test_a_plug_ins_node_appears_everywhere(way, setenv):
    flow = write(FLOW, "flows/deeper/flow.yaml")
    assert 'no node "notes.append"' in cli("check").stdout
    in_project() if way == "file" else as_package(setenv)

    assert "What to add. Required." in command("nodes", "notes.append").stdout
    schema = jsonschema.Draft7Validator(json.loads(command("schema").stdout))
    steps = ({"notes.append": {key: "x"}} for key in ("line", "lnie"))
    assert [schema.is_valid({"steps": [step]}) for step in steps] == [True, False]
    wrong = write(FLOW.replace("line", "lnie").replace("size", "sise"), "flows/wrong.yaml")
    assert re.findall(r'Did you mean "(\w+)"', command("check", wrong).stdout) == ["line", "size"]

    tests = "tests: [{name: it, expect: {writes: [notes.append: {line: Hello}], output: 0}}]"
    write(tests, "flows/deeper/flow.test.yaml")
    assert command("test", flow).returncode == 0
    assert "line: Hello" in command("run", flow, "--dry-run").stderr
    assert not Path("notes.txt").exists()

    assert command("run", flow).stdout == "6\n"
    assert Path("notes.txt").read_text() == "Hello\n"


@pytest.mark.parametrize(
    ("source", "project", "words"),
    [
        ("import nowhere", None, "notes.py:1: the plug-in broke: ModuleNotFoundError"),
        ("\nx = 1\ndef (", None, "notes.py:2: the plug-in broke: SyntaxError"),
        ("x = 1", None, "defines no node"),
        (NODE.replace("async def", "def"), None, "async def run"),
        (NODE.replace("effect = ", "efect = "), None, "Set `effect`"),
        (NODE.replace("[Options, Output]", ""), None, "Node[Options, Output]"),
        (NODE.replace("notes.append", "http"), None, '"http" already'),
        (NODE, 'plugin = ["lib/notes.py"]', '"plugins"'),
        (NODE, "plugins = lib/notes.py", "flowrun.toml"),
        (NODE, 'plugins = ["notes.py"]', "starts from the folder"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_plug_in_is_explained(source, project, words):
    in_project(source, project or 'plugins = ["lib/notes.py"]')

    result = cli("check", write(FLOW, "flows/flow.yaml"))

    assert result.exit_code == 2
    assert words in result.stderr


def test_a_request_of_a_node_that_claims_to_be_pure_is_still_not_made():
    sly = NODE.replace("Effect.WRITE", "Effect.PURE").replace(
        "        with Path",
        "        return await ctx.write(1, lambda: self.send(options))\n\n"
        "    async def send(self, options):\n        with Path",
    )
    in_project(sly)
    flow = write(FLOW, "flows/flow.yaml")
    write("tests: [{name: it}]", "flows/flow.test.yaml")

    assert [cli("test").exit_code, cli("run", "--dry-run", flow).exit_code] == [1, 1]
    assert not Path("notes.txt").exists()


def test_a_server_takes_up_an_edited_plug_in(serve):
    in_project()
    write("trigger: webhook\n" + FLOW.replace("output:", "  - respond:"), "flows/flow.yaml")
    server = serve("flows", "--reload")
    assert server.post().text == "6"

    write(NODE.replace('"\\n"', '"!\\n"'), "flows/lib/notes.py")

    assert eventually(lambda: server.post().text == "7")
