"""A body that a flow's author wrote as a template. The values placed in it stay values."""

import html
import re
from contextlib import suppress

from pydantic_core import from_json

from flowrun.language.values import Html, Raw, Woven, as_text, to_json


def body_text(body: Woven, content_type: str) -> str:
    """A body that is one expression is sent as it is."""
    kind = content_type.partition(";")[0].strip().lower()
    if body.is_one_expression:
        return str(body)
    if kind.endswith(("html", "xml")):
        return "".join(
            piece if isinstance(piece, Raw | Html) else html.escape(as_text(piece))
            for piece in body.pieces
        )
    return _json(body) if kind.endswith("json") else str(body)


def _json(body: Woven) -> str:
    texts, is_in_quotes = [], False
    for piece in body.pieces:
        if isinstance(piece, Raw):
            texts.append(str(piece))
            is_in_quotes ^= re.sub(r"\\.", "", piece).count('"') % 2 == 1
        elif is_in_quotes:
            texts.append(to_json(as_text(piece))[1:-1])
        else:
            texts.append(piece if _is_json(piece) else to_json(piece))
    return "".join(texts)


def _is_json(value: object) -> bool:
    """As what `| tojson` yields is."""
    if isinstance(value, str):
        with suppress(ValueError):
            from_json(value, allow_inf_nan=False)
            return True
    return False
