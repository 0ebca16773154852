"""A JSON Schema in a flow. Its standard passes over a misspelt keyword, which a review must not."""

from difflib import get_close_matches
from typing import Any

from flowrun.language.errors import choices_hint
from flowrun.language.tree import Entries, Listing, Scalar
from flowrun.review.declared import shape_of_schema
from flowrun.review.options import Review, Written
from flowrun.review.shapes import Shape

_KEYWORDS = """type properties required items enum const description title default examples format
    pattern additionalProperties patternProperties propertyNames prefixItems contains uniqueItems
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems
    maxItems minProperties maxProperties minContains maxContains anyOf allOf oneOf not if then else
    dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties additionalItems
    definitions $defs $ref $id $schema $comment""".split()  # noqa: SIM905


def review_schema(schema: Written, step: Review) -> Shape:
    _review_keywords(schema, step)
    return shape_of_schema(_known(schema), "the completion's `schema`")


def _review_keywords(schema: Written, step: Review) -> None:
    entries = schema.entries
    for key in (key for key in entries if key not in _KEYWORDS):
        if nearest := get_close_matches(key, _KEYWORDS, n=1, cutoff=0.7):
            message = f'JSON Schema has no keyword "{key}", so it is ignored'
            step.warn(schema.key(key), message, f'Did you mean "{nearest[0]}"?')
    properties = entries["properties"].entries if "properties" in entries else {}
    for name in entries["required"].items if properties and "required" in entries else ():
        if name.shape.text and name.shape.text not in properties:
            message = f'"{name.shape.text}" is required, but is not among the properties'
            step.warn(name.part, message, choices_hint(name.shape.text, properties, "properties"))
    for inner in filter(None, (*properties.values(), entries.get("items"))):
        _review_keywords(inner, step)


def _known(written: Written) -> Any:
    """The schema, with a part that only a run knows standing as one that allows anything."""
    if isinstance(written.part, Entries):
        return {key: _known(entry) for key, entry in written.entries.items()}
    if isinstance(written.part, Listing):
        return [_known(item) for item in written.items]
    assert isinstance(written.part, Scalar)
    return written.part.value if written.is_literal else ...
