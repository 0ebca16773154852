"""YAML text to a tree, refusing what YAML would silently change and explaining what it refuses."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from flowrun.language.errors import Position, Problem
from flowrun.language.limits import Limits
from flowrun.language.tree import Entries, Listing, Part, Scalar, Source
from flowrun.language.yaml_slips import LOADER, Slip, find_slip

_VALUE_START = re.compile(r"\s*(?:- +)*(?:[\w.\"'-]+: +)?")
_MOST_REPAIRS = 50
_CURE_FOR_SIZE = "Move a part to another flow and `call` it, or raise the limit."


class _Unquoted(Exception):
    """A value that starts with {{ or {%, which YAML takes for a mapping."""

    def __init__(self, line: int, column: int) -> None:
        self.line, self.column = line, column


class _Slipped(Exception):
    def __init__(self, slip: Slip) -> None:
        self.slip = slip


def read_yaml(name: str, text: str, limits: Limits, problems: list[Problem]) -> Part | None:
    """The file's tree, or None if it has none. What is wrong is added to `problems`."""
    lines = Source(name, text).lines
    for _ in range(_MOST_REPAIRS):
        reader = _Reader(Source(name, text), limits)
        try:
            tree = reader.read(text)
        except _Unquoted as unquoted:
            # Going on with the quotes added finds the file's other problems in the same pass.
            problems.append(_add_quotes(reader.source, lines, unquoted))
            text = "\n".join(lines)
            continue
        except _Slipped as slipped:
            line, mended, message, is_sure = slipped.slip
            margin = len(lines[line]) - len(lines[line].lstrip())
            at = reader.source.position(line, margin, len(lines[line].strip()))
            hint = f"{'Write' if is_sure else 'Try'}:\n      | {mended}"
            problems.append(Problem(message, hint=hint, position=at))
            if not is_sure:
                return None
            lines[line] = mended
            text = "\n".join(lines)
            continue
        except Problem as problem:
            reader.problems.append(problem)
            tree = None
        problems += reader.problems
        return tree
    return None


def _add_quotes(source: Source, lines: list[str], at: _Unquoted) -> Problem:
    before, rest = lines[at.line][: at.column], lines[at.line][at.column :]
    in_brackets = not _VALUE_START.fullmatch(before)
    plain = r"[^,}\]]" if in_brackets else r"(?!\s+#)."
    found = re.match(r"(?:\{\{.*?\}\}|\{%.*?%\}|\{\{|" + plain + ")+", rest)
    value = found[0].rstrip() if found else rest
    quoted = (
        f"'{value}'" if '"' in value and "'" not in value else json.dumps(value, ensure_ascii=False)
    )
    lines[at.line] = before + quoted + rest[len(value) :]
    return Problem(
        f"a value that starts with {value[:2]} needs quotes",
        hint=f"Write: {lines[at.line].strip()}",
        position=source.position(at.line, at.column, len(value)),
    )


class _Reader:
    def __init__(self, source: Source, limits: Limits) -> None:
        self.source = source
        self.limits = limits
        self.problems: list[Problem] = []
        self._anchors: dict[str, tuple[Part, int, int]] = {}  # with its size and height
        self._size = 0
        self._deepest = 0

    def read(self, text: str) -> Part:
        self._events: Iterator[Any] = yaml.parse(text, Loader=LOADER)
        documents = []
        try:
            for event in self._events:
                if isinstance(event, yaml.DocumentStartEvent):
                    documents.append(self._part(next(self._events), 1))
        except yaml.MarkedYAMLError as error:
            raise self._explain(error) from None
        except yaml.reader.ReaderError as error:
            character = chr(int(error.character))
            line = next((i for i, s in enumerate(self.source.lines) if character in s), 0)
            raise Problem(
                f"the file holds the control character {character!r}",
                hint="Remove it, and save the file as UTF-8.",
                position=Position(self.source.name, line + 1, 1),
            ) from None
        documents = [d for d in documents if not (isinstance(d, Scalar) and d.text == "")]
        if len(documents) > 1:
            raise Problem(
                "the file holds a second YAML document",
                hint="Remove the --- line above it, or give each flow a file of its own.",
                position=documents[1].position,
            )
        return documents[0] if documents else Entries(self.source, 0, 0, {}, {})

    def _part(self, event: Any, depth: int) -> Part:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        size_before, deepest_before = self._size, self._deepest
        self._deepest = 0
        self._grow(event, 1 + len(getattr(event, "value", "")), depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            hint = "Put the value in quotes. In a condition, write not in place of !."
            self._report(event, "YAML tags mean nothing in a flow", hint)
        start = (self.source, event.start_mark.line, event.start_mark.column)
        part: Part
        if isinstance(event, yaml.ScalarEvent):
            plain = not event.style and event.tag is None
            end = event.end_mark
            part = Scalar(*start, event.value, plain, end.line, end.column)  # type: ignore[union-attr]
            self._refuse_lost_value(part)
        elif isinstance(event, yaml.SequenceStartEvent):
            part = Listing(*start, [self._part(item, depth + 1) for item in self._until_end()])
        else:
            part = self._mapping(Entries(*start, {}, {}), event.flow_style, depth)
        if event.anchor:
            self._anchors[event.anchor] = (part, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return part

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, mapping: Entries, in_braces: bool, depth: int) -> Entries:
        if in_braces and self.source.line(mapping.line).startswith("{{", mapping.column):
            raise _Unquoted(mapping.line, mapping.column)
        merged: list[Part] = []
        for event in self._until_end():
            key = self._part(event, depth + 1)
            value = self._part(next(self._events), depth + 1)
            if not isinstance(key, Scalar):
                self._report(event, "a key must be text", "Put it in quotes.")
            elif key.text == "<<" and key.plain:
                merged += value.items if isinstance(value, Listing) else [value]
            elif key.text in mapping.keys:
                first = mapping.keys[key.text].line + 1
                self._report(
                    event,
                    f'the key "{key.text}" stands twice, on lines {first} and {key.line + 1}',
                    'If a new step starts here, put "- " before it. Otherwise remove one.',
                )
            else:
                mapping.keys[key.text], mapping.values[key.text] = key, value
                if isinstance(value, Entries):
                    value.under = value.under or key
        for other in merged:
            if not isinstance(other, Entries):
                raise Problem("<< can only merge mappings", position=other.position)
            mapping.values = {**other.values, **mapping.values}
            mapping.keys = {**other.keys, **mapping.keys}
        return mapping

    def _alias(self, event: Any, depth: int) -> Part:
        if event.anchor not in self._anchors:
            raise Problem(
                f"*{event.anchor} refers to no finished &{event.anchor} above it",
                hint="If this is text that starts with *, put it in quotes.",
                position=self._position(event.start_mark),
            )
        part, size, height = self._anchors[event.anchor]
        self._grow(event, size, depth + height)
        return part

    def _grow(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if self._size > self.limits.flow_bytes:
            excess = (
                f"with its aliases expanded, the flow is over {self.limits.describe('flow_bytes')}"
            )
        elif depth > self.limits.nesting:
            excess = f"the nesting here is over {self.limits.describe('nesting')}"
        else:
            return
        raise Problem(excess, hint=_CURE_FOR_SIZE, position=self._position(event.start_mark))

    def _refuse_lost_value(self, scalar: Scalar) -> None:
        lost = re.match(r"\s*(#[^\s#].*)", scalar.rest_of_line)
        if scalar.plain and not scalar.text and lost:
            column = scalar.end_column + lost.start(1)
            meant = lost[1].partition(" # ")[0].rstrip()
            self.problems.append(
                Problem(
                    "# starts a comment, so this value is empty",
                    hint=f'Put it in quotes: "{meant}"',
                    position=self.source.position(scalar.end_line, column, len(lost[1])),
                )
            )
            scalar.text, scalar.plain = lost[1], False

    def _explain(self, error: yaml.MarkedYAMLError) -> Exception:
        complaint, context = error.problem or "", error.context or ""
        unclosed = "flow" in context or "quoted" in context or "simple key" in context
        mark = error.context_mark if unclosed else error.problem_mark
        assert mark is not None
        line = self.source.line(mark.line)
        start = _VALUE_START.match(line).end()  # type: ignore[union-attr]
        if line.startswith(("{{", "{%"), start):
            return _Unquoted(mark.line, start)
        if "nesting depth" in complaint:
            message = f"the nesting here is over {self.limits.describe('nesting')}"
            return Problem(message, hint=_CURE_FOR_SIZE, position=self._position(mark))
        hint = _plain_cure(complaint, context, line, self.source.line(max(0, mark.line - 1)))
        stuck_at = (error.problem_mark or mark).line
        is_in_text = "mapping values" in complaint and re.match(
            r"\s*(- )?[\w.]+: .*: ", line[: mark.column + 2]
        )
        if not hint and not is_in_text and (slip := find_slip(self.source.lines, stuck_at)):
            return _Slipped(slip)
        hint = hint or _likely_cure(complaint, context)
        return Problem(
            f"this is not valid YAML: {complaint}", hint=hint, position=self._position(mark)
        )

    def _position(self, mark: Any) -> Position:
        last = len("\n".join(self.source.lines).rstrip().split("\n")) - 1
        return self.source.position(*((mark.line, mark.column) if mark.line <= last else (last, 0)))

    def _report(self, event: Any, message: str, hint: str) -> None:
        self.problems.append(Problem(message, hint=hint, position=self._position(event.start_mark)))


def _plain_cure(complaint: str, context: str, line: str, line_above: str) -> str | None:
    """For a cause that shows at the parser's own place."""
    cures = (
        (
            "\t" in line[: len(line) - len(line.lstrip())] or "tab" in complaint,
            "Indent with spaces, not tabs.",
        ),
        (
            "\xa0" in line + line_above,
            "This line or the one above has a no-break space, as text copied from a web page "
            "may. Type a plain space in its place.",
        ),
        ("alias" in context, "Put a value that starts with * in quotes."),
        (line.startswith("```"), "Remove the ``` lines, which belong to Markdown."),
        (
            "escape" in complaint,
            "Inside double quotes a backslash must be doubled. Single quotes need no such care.",
        ),
    )
    return next((cure for applies, cure in cures if applies), None)


def _likely_cure(complaint: str, context: str) -> str:
    cures = (
        (
            "mapping values" in complaint,
            'Put a value that holds ": " in quotes. Otherwise check the indentation here.',
        ),
        (
            "flow" in context,
            "Close this bracket. Inside brackets, quote any value that holds {{, a comma or #, "
            "and use the other kind of quotes inside it.",
        ),
        ("quoted" in context, "Close this quote."),
        ("simple key" in context, "A key needs a colon and a space after it."),
    )
    usual = "Check the indentation, and put quotes around the whole of a value, not a part."
    return next((cure for applies, cure in cures if applies), usual)
