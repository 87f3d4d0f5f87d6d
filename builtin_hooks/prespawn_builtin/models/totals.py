"""Whether a task's files fit into one request together."""

from collections.abc import Iterator, Sequence

from prespawn import Context, Finding, InputFile, Report

_CROWD = 20  # above this many images in a request, `crowded_image_side` holds
_AS_TEXT = "split the task, or have its PDFs read as text: `forbid_tool_on_extension: [.pdf]`"


def judge_together(report: Report, context: Context) -> Iterator[Finding]:
    # A file that blocks by itself has been reported, and would only make a sum say the same again.
    blocked = {finding.path for finding in report.findings if finding.severity == "block"}
    named = [file for file in report.files if file.origin != "folder" and file.path not in blocked]
    sent = [sent for file in named if file.kind for sent in context.present(file.path).sent]
    # Files that the client adapts only warn. So try the others first, since their sum alone may block.
    unchanged = [file for file in sent if not context.opens.adapts(file.kind)]
    findings: dict[str, Finding] = {}
    for files in (unchanged, sent):
        for bound, total in context.allowance.passed_together(files):
            is_count = bound.key == "image_count"
            # When one file is over the limit alone, its own finding says so.
            if is_count or all(file.amounts.get(bound.key, 0) <= bound.value for file in files):
                fact = f"the task's files come to {bound.shown(total)}"
                finding = bound.finding("request-too-large", fact, "split the task" if is_count else _AS_TEXT)
                findings.setdefault(bound.key, finding)
    yield from findings.values()
    yield from _crowding([file for file in sent if file.kind == "image"], context)


def _crowding(images: Sequence[InputFile], context: Context) -> Iterator[Finding]:
    if len(images) <= _CROWD:
        return
    largest = max(images, key=lambda image: image.longer_side)
    for bound in context.allowance.bounds("crowded_image_side", [image.kind for image in images]):
        if largest.longer_side > bound.value:
            fact = f"the task has more than {_CROWD} images, and {largest.path} is {largest.longer_side:,} pixels long"
            remedy = f"attach {_CROWD} at most, or set `convert: true` and `limits: {{image_side: {bound.value}}}`"
            yield bound.finding("request-too-large", fact, remedy)
            return
