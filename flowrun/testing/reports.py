"""What a set of verdicts comes to: the steps that no test reached, and JUnit's XML."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree import ElementTree

from flowrun.language.flow import Step
from flowrun.language.loader import shown_path
from flowrun.testing.verdicts import Verdict

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def coverage(verdicts: Sequence[Verdict]) -> tuple[int, list[Step]]:
    """How many steps the tested flows and those that they call have, and those not reached."""
    steps: dict[str, Step] = {}
    reached: set[str] = set()
    for verdict in verdicts:
        for path, step in verdict.suite.index.steps.items():
            steps[str(step.position)] = step
            if path in verdict.reached:
                reached.add(str(step.position))
    return len(steps), [step for place, step in steps.items() if place not in reached]


def junit(verdicts: Sequence[Verdict], unreadable: dict[str, str]) -> bytes:
    """`unreadable` has the problems of the files that could not be run."""
    root = ElementTree.Element("testsuites", name="flowrun")
    for file, group in groupby(verdicts, key=lambda verdict: shown_path(verdict.suite.path)):
        suite = _add(root, "testsuite", name=file)
        for verdict in group:
            line, seconds = str(verdict.test.position().line), f"{verdict.seconds:.3f}"
            name = verdict.test.case.name
            case = _add(
                suite, "testcase", classname=file, name=name, file=file, line=line, time=seconds
            )
            if failures := verdict.failures:
                _add(case, "failure", "\n\n".join(map(str, failures)), message=failures[0].message)
    for file, problems in unreadable.items():
        case = _add(_add(root, "testsuite", name=file), "testcase", classname=file, name=file)
        _add(case, "error", problems, message="the test or its flow has problems")
    for holder in (root, *root):
        for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            holder.set(name, str(len(list(holder.iter(tag)))))
        seconds_spent = sum(float(case.get("time", 0)) for case in holder.iter("testcase"))
        holder.set("time", f"{seconds_spent:.3f}")
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return content + b"\n"


def _add(
    parent: ElementTree.Element, tag: str, text: str | None = None, /, **attributes: str
) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {k: _legal(v) for k, v in attributes.items()})
    element.text = text and _legal(text)
    return element


def _legal(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)
