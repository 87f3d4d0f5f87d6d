"""JUnit XML, as GitLab and Jenkins read it."""

from collections.abc import Sequence
from xml.etree import ElementTree

from prespawn.core.text import printable
from prespawn.report.cases import Case


def render(cases: Sequence[Case]) -> str:
    failures = sum(any(placed.blocks for placed in case.findings) for case in cases)
    counts = {"tests": len(cases), "failures": failures, "errors": 0, "skipped": sum(case.skipped for case in cases)}
    attributes = {"name": "prespawn", "time": "0"} | {name: str(count) for name, count in counts.items()}
    suites = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(suites, "testsuite", attributes)
    suite.extend([_testcase(case) for case in cases])
    ElementTree.indent(suites)
    document: bytes = ElementTree.tostring(suites, encoding="us-ascii")  # which any encoding of stdout leaves intact
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document.decode()}'


def _testcase(case: Case) -> ElementTree.Element:
    element = ElementTree.Element("testcase", classname="prespawn", name=printable(case.name), time="0")
    if case.findings:
        element.set("file", printable(case.findings[0].file))
    blocking = [placed for placed in case.findings if placed.blocks]
    warnings = [placed for placed in case.findings if not placed.blocks]
    if blocking:
        first = blocking[0].finding
        failure = ElementTree.SubElement(
            element, "failure", type=printable(first.code), message=printable(first.message)
        )
        failure.text = "\n".join(f"{printable(placed.finding.code)}: {placed.text}" for placed in blocking)
    elif case.skipped:
        ElementTree.SubElement(element, "skipped")
    if warnings:
        output = ElementTree.SubElement(element, "system-out")
        output.text = "\n".join(f"{printable(placed.finding.code)}: {placed.text}" for placed in warnings)
    return element
