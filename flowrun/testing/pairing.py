"""Bringing writes, options and rows, as a test states them and as they are, into one form."""

from collections.abc import Callable
from typing import Any

from flowrun.language.annotations import alternatives, held_by, option_fields, takes_text
from flowrun.language.nodes import NodeOptions
from flowrun.language.values import as_text
from flowrun.runtime.rehearsal import Write
from flowrun.services.tables.writes import is_empty
from flowrun.testing.matching import ANYTHING, listed, marker, matches, stated_part

Pair = tuple[Any, Any]  # expected and actual


def paired_writes(expected: Any, writes: list[Write]) -> Pair:
    return _paired_lists(expected, writes, [write.stated for write in writes], _write)


def paired_rows(expected: Any, rows: list[dict[str, Any]]) -> Pair:
    return _paired_lists(expected, rows, rows, _row)


def _paired_lists(
    expected: Any, items: list[Any], shown: list[Any], pair: Callable[[Any, Any], Pair]
) -> Pair:
    def is_there(wanted: Any) -> bool:
        return any(matches(*pair(wanted, item)) for item in items)

    if marker(expected) == "$contains":
        return {"$contains": [w for w in listed(expected["$contains"]) if not is_there(w)]}, shown
    if marker(expected) == "$not":
        refused = expected["$not"]
        if marker(refused) == "$contains":
            is_met = not any(map(is_there, listed(refused["$contains"])))
        else:
            is_met = not matches(*_paired_lists(refused, items, shown, pair))
        return ANYTHING if is_met else {"anything but": refused}, shown
    if not isinstance(expected, list):
        return expected or [], shown
    pairs = list(map(pair, expected, items))
    return (
        [wanted for wanted, _ in pairs] + expected[len(pairs) :],
        [actual for _, actual in pairs] + shown[len(pairs) :],
    )


def _row(expected: Any, row: dict[str, Any]) -> Pair:
    """A record leaves out what is empty, which a test may write as null, false, "" or []."""
    stated = expected.items() if isinstance(expected, dict) else ()
    empty = {name: value for name, value in stated if is_empty(value)}
    return expected, stated_part(expected, empty | row)


def paired_options(expected: Any, actual: Any, model: type[NodeOptions]) -> Pair:
    """Without the options that the test leaves out. As in a flow, one may stand alone."""
    if isinstance(expected, list) and isinstance(actual, list):  # its rounds, or `each`
        pairs = [paired_options(*pair, model) for pair in zip(expected, actual, strict=False)]
        rest = len(pairs)
        return [p[0] for p in pairs] + expected[rest:], [p[1] for p in pairs] + actual[rest:]
    kind = marker(expected)
    is_on_mapping = kind in ("$contains", "$not") and isinstance(expected[kind], dict)
    if kind == "$not" and is_on_mapping and not marker(expected[kind]):
        is_met = not matches(*paired_options(expected[kind], actual, model))
        return ANYTHING if is_met else {"anything but": expected[kind]}, actual
    is_on_mapping = is_on_mapping and not marker(expected[kind])
    if model.shorthand and (not isinstance(expected, dict) or (kind and not is_on_mapping)):
        expected = {model.shorthand: expected}
    return _with_texts(expected, model), _with_texts(stated_part(expected, actual), model)


def _write(expected: Any, write: Write) -> Pair:
    node = write.step.node
    if expected in (node.name, {node.name: None}):
        return expected, expected
    if not isinstance(expected, dict) or list(expected) != [node.name]:
        return expected, write.stated
    wanted, made = paired_options(expected[node.name], write.options, node.options)
    return {node.name: wanted}, {node.name: made}


def _with_texts(options: Any, model: type[NodeOptions]) -> Any:
    """Where an option takes text, 100 and "100" are the same."""

    def as_declared(value: Any, annotation: Any) -> Any:
        kinds = alternatives(annotation)
        if isinstance(value, dict) and not marker(value):
            return {key: as_declared(item, held_by(kinds, dict)) for key, item in value.items()}
        return as_text(value) if takes_text(kinds) and isinstance(value, int | float) else value

    if not isinstance(options, dict):
        return options
    types = {key: spec.annotation for key, spec in option_fields(model).items()}
    return {key: as_declared(value, types.get(key, Any)) for key, value in options.items()}
