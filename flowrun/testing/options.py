"""Bringing a step's options, as a test states them and as they came about, into one form."""

from typing import Any

from flowrun.language.annotations import alternatives, held_by, option_fields, takes_text
from flowrun.language.nodes import NodeOptions
from flowrun.language.values import as_text
from flowrun.runtime.rehearsal import Write
from flowrun.testing.matching import ANYTHING, marker, matches, stated_part

Pair = tuple[Any, Any]  # expected and actual


def paired_writes(expected: Any, writes: list[Write]) -> Pair:
    stated = [write.stated for write in writes]
    if marker(expected) == "$contains":
        wanted = expected["$contains"]
        wanted = wanted if isinstance(wanted, list) else [wanted]
        missing = [w for w in wanted if not any(matches(*_write(w, write)) for write in writes)]
        return {"$contains": missing}, stated
    if marker(expected) == "$not" and expected["$not"]:
        inner, actual = paired_writes(expected["$not"], writes)
        return {"anything but": expected["$not"]} if matches(inner, actual) else ANYTHING, stated
    if not isinstance(expected, list):
        return expected or [], stated
    pairs = list(map(_write, expected, writes))
    return (
        [wanted for wanted, _ in pairs] + expected[len(pairs) :],
        [made for _, made in pairs] + stated[len(pairs) :],
    )


def paired_options(expected: Any, actual: Any, model: type[NodeOptions]) -> Pair:
    """Without the options that the test leaves out. As in a flow, one may stand alone."""
    if isinstance(expected, list) and isinstance(actual, list):  # its rounds, or `each`
        pairs = [paired_options(*pair, model) for pair in zip(expected, actual, strict=False)]
        rest = len(pairs)
        return [p[0] for p in pairs] + expected[rest:], [p[1] for p in pairs] + actual[rest:]
    kind = marker(expected)
    is_on_mapping = kind in ("$contains", "$not") and isinstance(expected[kind], dict)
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
