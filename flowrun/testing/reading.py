"""A test file, read and held to its flow."""

import re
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
    did_you_mean,
    in_reading_order,
)
from flowrun.language.flow import Flow
from flowrun.language.limits import Limits
from flowrun.language.loader import shown_path
from flowrun.language.nodes import NodeOptions
from flowrun.language.tree import Entries, Listing, Part, Scalar, is_null, plain_data
from flowrun.language.yaml_reader import read_yaml
from flowrun.runtime.discovery import ENDINGS
from flowrun.runtime.library import Reading
from flowrun.testing.answers import misfits
from flowrun.testing.format import Case, Expect, File, Given
from flowrun.testing.matching import MATCHERS
from flowrun.testing.steps import StepIndex

# A test made from a run holds whatever that run was answered.
_LIMITS = replace(Limits(), flow_bytes=Limits().value_bytes)
_WORDS = (*MATCHERS, "$each", "$error")
_ALONE = "To give a failure a status, write {$error: {message: …, status: 500}}."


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
    tree = read_yaml(shown_path(path), _text_of(path) if text is None else text, _LIMITS, problems)
    if tree and not problems:
        problems += _wrong_keys(tree, File, "a test file")
    if tree and not problems:
        problems += _complaints(tree)
    if problems or not isinstance(tree, Entries):
        raise FlowError(in_reading_order(problems))
    flow = Reading.of(_flow_path(path, tree), Limits()).sound_flow()
    shared, cases = tree.only(Given.model_fields), tree.values["tests"]
    assert isinstance(cases, Listing)
    tests = [_test(c if plain_data(c).get("alone") else _merged(shared, c)) for c in cases.items]
    suite = Suite(path, flow, StepIndex(flow), tests, bool(shared.values))
    problems += _stray_words(tree)
    for test in tests:
        problems += (*_wrong_steps(test, suite.index), *_wrong_tables(test, flow))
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


def _stray_words(part: Part) -> Iterator[Problem]:
    """Data may have keys such as `$ref`, so only one that is nearly ours is refused."""
    for item in part.items if isinstance(part, Listing) else ():
        yield from _stray_words(item)
    for key, value in part.values.items() if isinstance(part, Entries) else ():
        assert isinstance(part, Entries)
        at = part.keys[key].position
        if key in _WORDS and len(part.values) > 1:
            yield Problem(f"{key} must be the only key of its mapping", position=at, hint=_ALONE)
        elif key[:1] == "$" and key not in _WORDS and (hint := _nearly(key)):
            yield Problem(f"there is no {key}", hint=hint, position=at)
        elif key == "$matches":
            yield from _bad_pattern(value)
        elif key != "$literal":
            yield from _stray_words(value)


def _nearly(key: str) -> str:
    return did_you_mean(key, (word for word in _WORDS if len(key) > 4 and word[:3] == key[:3]))


def _bad_pattern(part: Part) -> Iterator[Problem]:
    try:
        re.compile(plain_data(part))
    except (re.error, TypeError) as error:
        hint = "Give a regular expression, in single quotes."
        yield Problem(f"the pattern is not valid: {error}", hint=hint, position=part.position)


def _wrong_steps(test: Test, index: StepIndex) -> Iterator[Problem]:
    own, expect = test.part.values, test.part.values.get("expect")
    sections = [own.get("answers"), own.get("seen")]
    if isinstance(expect, Entries):
        sections += [expect.values.get(key) for key in ("ran", "skipped", "values", "asked")]
    for section in sections:
        names = getattr(section, "items", [section])
        if isinstance(section, Entries):
            names = [section.keys[key] for key in section.values]
        for name in filter(None, names):
            if not index.named(name.text):
                hint = index.hint_for(name.text)
                yield Problem(
                    f'the flow has no step "{name.text}"', hint=hint, position=name.position
                )
    answers = own.get("answers")
    for name, answer in answers.values.items() if isinstance(answers, Entries) else ():
        for path in index.named(name):
            yield from misfits(answer, index.steps[path])


def _wrong_tables(test: Test, flow: Flow) -> Iterator[Problem]:
    """A misspelt table would read as empty, and let a test pass that shows nothing."""
    declared = {table for each in flow.with_linked() for table in each.tables}
    text = " ".join(text for each in flow.with_linked() for text in each.files.values())
    for table in {*test.case.tables, *test.expect.tables} if declared else ():
        if not re.search(rf"\b{re.escape(table)}\b", text):
            keys = ("tables", table) if table in test.case.tables else ("expect", "tables", table)
            hint, at = choices_hint(table, declared, "tables"), test.position(*keys)
            yield Problem(f'the flow has no table "{table}"', hint=hint, position=at)
