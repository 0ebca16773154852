"""The review never refuses an expression that works, and its shape allows what that yields."""

import re
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from flowrun.language.errors import Doubt, FlowrunError
from flowrun.language.expressions.sandbox import FILTERS
from flowrun.language.expressions.template import Template, Variables
from flowrun.language.limits import Limits
from flowrun.language.tree import Scalar, Source
from flowrun.language.values import Origin
from flowrun.review.expressions import Scope, review_template
from flowrun.review.findings import Findings
from flowrun.review.shapes import list_of, shape_of_scalar, union, with_fields

VALUES = {
    "t": "12",
    "n": 3,
    "b": True,
    "w": datetime(2027, 3, 1, tzinfo=UTC),
    "m": {"a": 1, "c": {"a": "x"}},
    "l": [{"a": 1, "c": [1, 2]}, {"a": 2, "c": [3]}],
    "ts": ["b", "a"],
    "ns": [[1], [2, 3]],
}
FORMS = [
    *(f"(%s | {name})" for name in sorted(FILTERS)),
    *(f"%s{key}" for key in (".a", ".c", ".year", "[0]", "[1:]", "[n - 3]", "['a']")),
    *(
        f"%s.{call}"
        for call in ("get('a')", "get('z', n)", "keys()", "values()", "split()", "upper()")
    ),
    *(
        f"(%s | {call})"
        for call in ("map(attribute='a')", "map('string')", "map('first')", "batch(1)")
    ),
    *(
        f"(%s | {call})"
        for call in ("sort(attribute='a')", "selectattr('a')", "default(m)", "int(ts)")
    ),
    *(f"(%s | {call})" for call in ("sum('a')", "shift('1d')", "groupby('a')", "combine(m)")),
    *("[%s]", "{'a': %s}", "(not %s)", "(-%s)"),
]
SIGNS = ("+", "-", "*", "/", "%", "~", "<", "==", "in", "or", "and", "if false else")
EXPRESSIONS = st.recursive(
    st.sampled_from(sorted(VALUES)),
    lambda inner: (
        st.builds(str.__mod__, st.sampled_from(FORMS), inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(SIGNS), inner)
    ),
    max_leaves=3,
)


def shape_of(value):
    if isinstance(value, dict):
        return with_fields({key: shape_of(item) for key, item in value.items()})
    return (
        list_of(union(map(shape_of, value))) if isinstance(value, list) else shape_of_scalar(value)
    )


def allows(shape, value):
    if isinstance(value, dict):
        inner = {key: shape.at(key) for key in value}
        return "mapping" in shape.kinds and all(s and allows(s, value[k]) for k, s in inner.items())
    if isinstance(value, list | tuple):
        return "list" in shape.kinds and all(allows(shape.at(0), item) for item in value)
    return value is None or shape_of_scalar(value).kinds <= shape.kinds


def is_sound(expression):
    """Returns whether it could be worked out."""
    text = f"{{{{ {expression} }}}}"
    scalar, findings = Scalar(Source("x", text), 0, 0, text, False, 0, len(text)), Findings()
    scope = Scope(findings, Limits(), {name: shape_of(value) for name, value in VALUES.items()})
    shape = review_template(scalar, "value", scope)
    try:
        template = Template(scalar, "value", dict.fromkeys(VALUES, Origin.AUTHOR))
        value = template.render(Variables(VALUES, Limits()))
    except FlowrunError:
        return False
    assert allows(shape, value), (expression, str(shape), value)
    errors = [str(problem) for problem in findings.problems if not isinstance(problem, Doubt)]
    # A mistake may stand in a branch that was not taken, or be about the items of an empty list.
    assert errors == [] or re.search(r" (or|and|else) |reject|\[1:", expression), expression
    return True


def test_every_form_on_every_value():
    assert sum(is_sound(form % name) for form in FORMS for name in VALUES) > 300


@given(EXPRESSIONS)
@settings(max_examples=600)
def test_forms_in_any_combination(expression):
    is_sound(expression)
