"""Comparing what a test expects with what came about, and showing how they differ."""

import re
from difflib import unified_diff
from typing import Any

from flowrun.language.values import as_text
from flowrun.language.yaml_writer import to_yaml

ANYTHING = "$any"
MATCHERS = ("$contains", "$matches", "$not", "$literal")


def marker(value: Any) -> str | None:
    """The key of a mapping such as `{$contains: …}`."""
    is_marked = isinstance(value, dict) and len(value) == 1 and min(value).startswith("$")
    return min(value) if is_marked else None


def difference(expected: Any, actual: Any) -> str | None:
    if matches(expected, actual):
        return None
    before, after = (to_yaml(side).splitlines() for side in (_aligned(expected, actual), actual))
    lines = unified_diff(before, after, n=4, lineterm="")
    return "\n".join(["--- expected", "+++ actual", *list(lines)[3:]])


def matches(expected: Any, actual: Any) -> bool:
    if (kind := marker(expected)) in MATCHERS:
        return _meets(kind, expected[kind], actual)
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and _has(expected, actual)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(matches, expected, actual))
    return expected == ANYTHING or _is_same(expected, actual)


def stated_part(expected: Any, actual: Any) -> Any:
    """Of a mapping, only the keys that the test speaks of. One that it lacks may pass for null."""
    if (
        not isinstance(expected, dict)
        or marker(expected) in MATCHERS
        or not isinstance(actual, dict)
    ):
        return actual
    kept = (key for key in expected if key in actual or expected[key] != ANYTHING)
    return {key: actual.get(key) for key in kept}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _meets(kind: str | None, argument: Any, actual: Any) -> bool:
    if kind == "$not" and marker(argument) == "$contains":
        return not any(_meets("$contains", part, actual) for part in listed(argument["$contains"]))
    if kind == "$not":
        return not matches(argument, actual)
    if kind == "$matches":
        return bool(re.search(argument, as_text(actual)))
    if kind == "$literal":
        return _is_same(argument, actual)
    if isinstance(actual, dict):
        return isinstance(argument, dict) and _has(argument, actual)
    parts = listed(argument)
    if isinstance(actual, list):
        return all(any(matches(part, item) for item in actual) for part in parts)
    return isinstance(actual, str) and all(as_text(part) in actual for part in parts)


def _has(expected: dict[str, Any], actual: dict[str, Any]) -> bool:
    return all(key in actual and matches(value, actual[key]) for key, value in expected.items())


def _is_same(first: Any, second: Any) -> bool:
    """Python alone would take true for 1."""
    return isinstance(first, bool) == isinstance(second, bool) and bool(first == second)


def _aligned(expected: Any, actual: Any) -> Any:
    """What is expected, with each part that is met written as it came, so that only faults show."""
    if matches(expected, actual):
        return actual
    if isinstance(expected, dict) and isinstance(actual, dict) and not marker(expected):
        keys = [key for key in (*actual, *expected) if key in expected]
        return {k: _aligned(expected[k], actual[k]) if k in actual else expected[k] for k in keys}
    if isinstance(expected, list) and isinstance(actual, list):
        return [*map(_aligned, expected, actual), *expected[len(actual) :]]
    return expected


def quoted(value: Any) -> Any:
    """The value as a test must write it, so that nothing in it is taken for a `$` word."""
    if value == ANYTHING or marker(value) in (*MATCHERS, "$each", "$error"):
        return {"$literal": value}
    if isinstance(value, dict):
        return {key: quoted(item) for key, item in value.items()}
    return [quoted(item) for item in value] if isinstance(value, list) else value
