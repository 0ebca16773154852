"""A test file, read and held to its flow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from flowrun.language.annotations import alternatives, held_by, is_model, option_fields
from flowrun.language.complaints import complaints
from flowrun.language.errors import (
    FlowError,
    Position,
    Problem,
    choices_hint,
    in_reading_order,
)
from flowrun.language.flow import Flow
from flowrun.language.limits import Limits
from flowrun.language.loader import shown_path
from flowrun.language.nodes import NodeOptions
from flowrun.language.tree import Entries, Listing, Part, Scalar, is_null, plain_data
from flowrun.language.yaml_reader import read_yaml
from flowrun.runtime.discovery import ENDINGS, is_test
from flowrun.runtime.library import Reading
from flowrun.testing.format import Case, Expect, File, Given
from flowrun.testing.mistakes import Mistakes
from flowrun.testing.steps import StepIndex

# A test made from a run holds whatever that run was answered.
_LIMITS = replace(Limits(), flow_bytes=Limits().value_bytes)


@dataclass(frozen=True, slots=True)
class Test:
    """A case, with what the file shares filled in."""

    case: Case
    part: Entries

    @property
    def expect(self) -> Expect:
        return self.case.expect or Expect.model_construct()

    def position(self, *keys: str) -> Position:
        """That of the last of these nested keys that is there."""
        part: Part = self.part
        at = self.part.values["name"]
        for key in keys:
            if isinstance(part, Entries) and key in part.values:
                at, part = part.keys[key], part.values[key]
        return at.position


@dataclass(frozen=True, slots=True)
class Suite:
    path: Path
    flow: Flow
    index: StepIndex
    tests: list[Test]
    shares: bool  # whether the file gives anything to all its tests


def read_suite(path: Path, text: str | None = None) -> Suite:
    """Raises `FlowError` with every problem of the file and of its flow."""
    problems: list[Problem] = []
    if not is_test(path):
        hint = "Rename it, so that it ends with .test.yaml."
        at = Position(shown_path(path), 1, 1)
        raise FlowError(
            [Problem("this file holds tests, but is not named as one", hint=hint, position=at)]
        )
    tree = read_yaml(shown_path(path), _text_of(path) if text is None else text, _LIMITS, problems)
    if tree and not problems:
        problems += _wrong_keys(tree, File, "a test file")
    if tree and not problems:
        problems += _complaints(tree)
    if problems or not isinstance(tree, Entries):
        raise FlowError(in_reading_order(problems))
    reading = Reading.of(_flow_path(path, tree), Limits())
    flow = reading.sound_flow()
    shared, cases = tree.only(Given.model_fields), tree.values["tests"]
    assert isinstance(cases, Listing)
    tests = [_test(c if plain_data(c).get("alone") else _merged(shared, c)) for c in cases.items]
    suite = Suite(path, flow, StepIndex(flow), tests, bool(shared.values))
    outputs = {each: review.output for each, review in reading.reviews.items()}
    mistakes, names = Mistakes(flow, suite.index, outputs), set()
    for test in tests:
        problems += mistakes.of(test.part)
        if test.case.name in names:
            message, hint = "another test has this name", "Say what tells them apart."
            problems.append(Problem(message, hint=hint, position=test.position()))
        names.add(test.case.name)
    if problems:
        raise FlowError(in_reading_order(problems))
    return suite


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        reason, hint = "it is not UTF-8 text", "Save it as UTF-8."
    except OSError as error:
        reason, hint = error.strerror or str(error), "Check the path."
    at = Position(shown_path(path), 1, 1)
    raise FlowError([Problem(f"cannot read the test: {reason}", hint=hint, position=at)])


def _flow_path(path: Path, tree: Entries) -> Path:
    named = tree.values.get("flow")
    if isinstance(named, Scalar) and not is_null(named):
        candidates = [path.parent / named.text.replace("\\", "/")]
    else:
        candidates = [path.with_name(Path(path.stem).stem + ending) for ending in ENDINGS]
    if found := next(filter(Path.is_file, candidates), None):
        return found
    hint = "Name the test after its flow, or give the flow's path as `flow`."
    message = f"there is no flow {shown_path(candidates[0])}"
    raise FlowError([Problem(message, hint=hint, position=(named or tree).position)])


def _wrong_keys(part: Part, model: type[NodeOptions], owner: str) -> Iterator[Problem]:
    if not isinstance(part, Entries):
        if model is File:
            hint = 'Put its tests under "tests:".'
            yield Problem(f"{owner} must be a mapping", hint=hint, position=part.position)
        return
    fields = option_fields(model)
    for key, value in part.values.items():
        if key not in fields:
            hint = choices_hint(key, fields, "keys")
            if model is Case and key in Expect.model_fields:
                hint = "Put it under `expect`."
            yield Problem(
                f'{owner} has no key "{key}"', hint=hint, position=part.keys[key].position
            )
            continue
        kinds = alternatives(fields[key].annotation)
        if inner := next(filter(is_model, [*kinds, held_by(kinds, list)]), None):
            for item in value.items if isinstance(value, Listing) else [value]:
                yield from _wrong_keys(item, inner, "a test" if inner is Case else key)


def _complaints(tree: Part) -> list[Problem]:
    try:
        File.model_validate(plain_data(tree))
    except ValidationError as error:
        return complaints(error, tree, "a test file")
    return []


def _merged(shared: Entries, own: Part, depth: int = 0) -> Any:
    """A test's own mapping adds to the shared one of its name. Anything else replaces it."""
    if not isinstance(own, Entries):
        return own
    values = {key: part for key, part in shared.values.items() if key not in own.values}
    for key, part in own.values.items():
        common = shared.values.get(key)
        values[key] = (
            _merged(common, part, 1) if isinstance(common, Entries) and not depth else part
        )
    return replace(own, values=values, keys={**shared.keys, **own.keys})


def _test(part: Part) -> Test:
    assert isinstance(part, Entries)
    data = plain_data(part)
    if isinstance(env := part.values.get("env"), Entries):
        spelt = {name: v for name, v in env.values.items() if isinstance(v, Scalar)}
        data["env"] |= {name: None if is_null(v) else v.text for name, v in spelt.items()}
    return Test(Case.model_validate(data), part)
