"""Placing values in a URL so that they stay values."""

import re
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from flowrun.language.errors import StepError
from flowrun.language.values import Origin, Raw, Woven, as_text

_PAST_HOST = re.compile(r"\s*\w+://[^/?#]*[/?#]")
_IN_HOST = re.compile(r"\s*\w+://([^/?#]*)")
_RAW_HINT = "If the value is trusted to shape the URL, add `| raw`."


def build_url(woven: Woven) -> tuple[str, list[Origin]]:
    """The URL, and the origins of the values that had a say in its host."""
    url, host_origins, placed = "", [], []
    for piece, origin in zip(woven.pieces, woven.origins or [Origin.AUTHOR], strict=False):
        text = as_text(piece)
        if _PAST_HOST.match(url):
            if not isinstance(piece, Raw):
                text = quote(text, safe="")
                placed.append(len(url))
        else:
            host_origins.append(origin)
            if (host := _IN_HOST.match(url)) and not isinstance(piece, Raw):
                _allow_in_host(text, host[1])
        url += text
    for start in placed:
        _allow_segment(url, start)
    return url.strip(), host_origins


def _allow_in_host(text: str, host_so_far: str) -> None:
    # Straight after a name, a dot or an @ would make the author's host a part of another.
    starts_name = host_so_far[-1:] in ("", ".", "@", ":")
    if not re.fullmatch(r"[\w.:\[\]-]*" if starts_name else r"[\w-]*", text):
        raise StepError(
            "a value placed in the URL's host would change the host or add to the path",
            hint=f"Write the / after the host yourself. {_RAW_HINT}",
        )


def _allow_segment(url: str, start: int) -> None:
    if re.search(r"[?#]", url[:start]):
        return
    segment = re.split(r"[/?#]", url[url.rindex("/", 0, start) + 1 :])[0]
    if segment in (".", ".."):
        raise StepError(f'the value "{segment}" would move up the URL\'s path', hint=_RAW_HINT)


def pairs(values: dict[str, Any]) -> list[tuple[str, str]]:
    listed = {name: v if isinstance(v, list) else [v] for name, v in values.items()}
    return [(name, as_text(v)) for name, each in listed.items() for v in each if v is not None]


def with_query(url: httpx.URL, query: dict[str, Any]) -> httpx.URL:
    if not query:
        return url
    kept = [(name, value) for name, value in url.params.multi_items() if name not in query]
    return url.copy_with(query=urlencode(kept + pairs(query)).encode() or None)
