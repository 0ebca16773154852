"""Finding the slip behind a YAML error.

A parser complains where it can go no further, which is often some lines below the slip. The slip
is where one small change lets it go on.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import yaml

LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_LINES_ABOVE, _MOST_TRIES, _MOST_LINES = 40, 80, 5000
_KEY = r"\s*(?:- +)?[\w.-]+"
_CLOSERS = {"{": "}", "[": "]"}


class Slip(NamedTuple):
    line: int
    mended: str
    message: str
    is_sure: bool = True  # whether the rest of the file can be read with it mended


def find_slip(lines: list[str], stuck_at: int) -> Slip | None:
    if len(lines) > _MOST_LINES:
        return None
    near = range(min(stuck_at, len(lines) - 1), max(-1, stuck_at - _LINES_ABOVE), -1)
    filled = [index for index in near if lines[index].strip()[:1] not in ("", "#")]
    slips = [slip for index in filled for slip in _in_line(index, lines[index])]
    slips += _in_layout(filled, lines)
    tried = [(_gets_to(lines, slip), slip) for slip in islice(slips, _MOST_TRIES)]
    furthest, slip = max(tried, key=lambda pair: pair[0], default=(0, None))
    return slip if furthest > min(stuck_at + 1, len(lines)) else None


def _gets_to(lines: list[str], slip: Slip) -> int:
    text = "\n".join([*lines[: slip.line], slip.mended, *lines[slip.line + 1 :]])
    try:
        for _ in yaml.parse(text, Loader=LOADER):
            pass
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        return mark.line if mark and mark.line < len(lines) - 1 else 0
    return len(lines) + 1


def _in_line(index: int, line: str) -> Iterator[Slip]:
    line = line.rstrip()
    opened = re.search(r"""(?:^\s*|[:,-] +|[\[{])(["'])(?:(?!\1).)*$""", line)
    if opened and line.count(opened[1]) % 2:
        yield Slip(index, line + opened[1], "this quote is not closed")
    unclosed: list[str] = []
    for sign in re.findall(r"[\[\]{}]", re.sub(r"""(["']).*?\1| #.*""", "", line)):
        unclosed = [*unclosed, _CLOSERS[sign]] if sign in _CLOSERS else unclosed[:-1]
    if unclosed and not line.endswith((",", "{", "[")):
        yield Slip(index, line + "".join(reversed(unclosed)), "this bracket is not closed")
    if key := re.match(rf"({_KEY}):(?!//)(?=\S)", line):
        yield Slip(index, f"{key[1]}: {line[key.end() :]}", "a colon needs a space after it")
    elif (key := re.match(rf"({_KEY})(?: +=)?(?= +\S|$)", line)) and key[1].strip() != "-":
        yield Slip(index, f"{key[1]}:{line[key.end() :]}", "this key has no colon", False)


def _in_layout(filled: list[int], lines: list[str]) -> Iterator[Slip]:
    """`filled` are the lines that are not blank, from the parser's upwards."""
    for index, above in pairwise(filled):
        margin = _margin(lines[index])
        is_first = re.search(r"\b(steps|routes|branches|tests):\s*(#.*)?$", lines[above])
        if is_first and margin >= 2 and lines[index][margin] != "-":
            mended = f"{lines[index][: margin - 2]}- {lines[index][margin:]}"
            yield Slip(index, mended, 'an item of a list starts with "- "', False)
    moves = [(*pair, move) for pair in pairwise(filled[:13]) for move in (-1, 1, -2, 2)]

    def doubt(change: tuple[int, int, int]) -> tuple[int, bool]:
        """Indentation goes in twos, and most lines stand level with the one above."""
        index, above, move = change
        margin = _margin(lines[index]) + move
        is_level = margin == _margin(lines[above]) + 2 * lines[above].rstrip().endswith(":")
        return margin % 2, not is_level

    for index, _, move in sorted(moves, key=doubt):
        if (margin := _margin(lines[index]) + move) >= 0:
            message = f"this line seems to be indented too {'little' if move > 0 else 'far'}"
            yield Slip(index, " " * margin + lines[index].lstrip(" "), message, False)


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
