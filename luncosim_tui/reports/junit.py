"""JUnit XML, as CI systems read it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from luncosim_core.text import printable


@dataclass(frozen=True)
class JunitCase:
    group: str
    name: str
    outcome: str  # passed, or the element that says otherwise: failure, error or skipped
    message: str = ""
    details: str = ""
    seconds: float = 0.0


def junit(suite_name: str, cases: Sequence[JunitCase], note: str = "", details: str = "") -> bytes:
    counts = Counter(case.outcome for case in cases)
    totals = {
        "tests": len(cases),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", {key: str(count) for key, count in totals.items()}, name=_text(suite_name))
    if note:
        SubElement(SubElement(suite, "properties"), "property", name="note", value=_text(note))
    for case in cases:
        element = SubElement(
            suite, "testcase", classname=_text(case.group), name=_text(case.name), time=f"{case.seconds:.3f}"
        )
        if case.outcome != "passed":
            SubElement(element, case.outcome, message=_text(case.message))
        if case.details:
            SubElement(element, "system-out").text = _text(case.details)
    if details:
        SubElement(suite, "system-out").text = _text(details)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _text(text: str) -> str:
    """XML cannot hold control characters or these two, even escaped."""
    return printable(text).replace("\ufffe", "").replace("\uffff", "")
