"""What a denial tells the model: the file, the cause and the way forward."""

import os
from typing import NamedTuple

from prespawn import Context, Deny, Finding, Presentation, Sidecar, printable
from prespawn_builtin.policy.phrases import WITHOUT_SEEING, files_called, gaps, no_text, page_pictures, quoted, stand_in
from prespawn_builtin.policy.uses import Use

_WITHOUT_PLAYING = (
    "Work on it with command-line tools that print text (`ffprobe`, a transcriber), "
    "and say so if the task cannot be done without playing it."
)


class _Medium(NamedTuple):
    called: str  # in a sentence: "is an image"
    code: str  # the finding for a model that takes none
    advice: str


MEDIA = {
    "image": _Medium("an image", "model-no-images", WITHOUT_SEEING),
    "audio": _Medium("audio", "model-no-audio", _WITHOUT_PLAYING),
    "video": _Medium("a video", "model-no-video", _WITHOUT_PLAYING),
}
_NOT_HANDED_OVER = (
    "It is no input of the task, and your own permissions may not cover it, so no text or copy of it is made. "
    "Use a program that understands the format, if you may, or report that."
)
NOT_PARSED = (
    "This command could not be parsed, so every file that it mentions was counted. "
    "If it does no such thing, write it more simply or as separate commands."
)


def forbidden(use: Use, extension: str, tool: str, context: Context) -> Deny:
    path, files = use.path, files_called([extension])
    if use.rule == "write":
        cause = f"may not be written: this task forbids changing {files} directly"
        return _deny(path, cause, "If a program generates it, run that program; else leave it as it is.", context)
    if use.rule == "read":
        return text_instead(path, f"may not be read: this task forbids reading {files}", context)
    place = "shell commands" if use.rule == "shell" else f"the tool {quoted(tool)}"
    sidecar = context.sidecar(path) if os.path.isfile(path) and context.file_type(path) else None
    advice = _use_text(sidecar) if sidecar and sidecar.has_text else "Go on without it, and say so if you cannot."
    return _deny(path, f"may not be used here: this task forbids {files} in {place}", advice, context)


def media_unseen(path: str, modality: str, context: Context) -> Deny:
    called, code, advice = MEDIA[modality]
    return _deny(path, f"is {called}, and this model takes none: every later request would fail", advice, context, code)


def text_instead(path: str, cause: str, context: Context) -> Deny:
    is_known = os.path.isfile(path) and context.file_type(context.true_name(path))
    shown = context.present(path, with_text=True) if is_known else None
    if shown and shown.blocker and not (shown.converted or shown.text) and context.may_hand_over(path):
        # The file's own fault comes first, since clients cut a long denial short.
        fault = f"cannot be read ({shown.blocker.code}): {printable(shown.blocker.message)}"
        failure = f" It was not converted: {_sentence(shown.not_converted.message)}" if shown.not_converted else ""
        advice = f"There is no text to read in its place.{failure} It also {_sentence(cause)} Report that."
        return _deny(path, fault, advice, context)
    return _deny(path, cause, _instead(path, shown, context), context)


def copies_instead(path: str, shown: Presentation, context: Context) -> Deny:
    return _deny(path, "cannot reach the model as it is", _use_copies(shown, context), context, "input-converted")


def raw_bytes(path: str, context: Context) -> Deny:
    cause = "is a binary file, whose bytes would fill the context and tell you nothing"
    shown = context.present(path, with_text=True) if context.file_type(context.true_name(path)) else None
    if shown and shown.text and (shown.text.has_text or shown.withheld):
        advice = _use_text(shown.text)
        return _deny(path, cause, _with_page_pictures(advice, shown, context) if shown.withheld else advice, context)
    advice = "Open it with a tool that understands its format, or look at its start with `file` or `head -c 512`."
    return _deny(path, cause, advice, context)


def blocked(path: str, finding: Finding, context: Context) -> Deny:
    """For a file with a blocking finding."""
    if not context.may_hand_over(path):  # the finding's words may quote the file
        return _deny(path, f"cannot be read ({finding.code})", _NOT_HANDED_OVER, context, finding.code)
    # A file that is only too large for the model still has its text; a broken one has none.
    shown = context.present(path, with_text=True)
    failure = shown.not_converted
    if shown.text and shown.text.has_text:
        advice = _use_text(shown.text)
    elif failure:
        advice = f"It was not converted: {_sentence(failure.message)} Reading it again will not help, so report it."
    else:
        fix = f" Possible fix: {_sentence(finding.fix)}" if finding.fix else ""
        advice = f"Reading it again will not help.{fix} If that is not in your power, report it."
    return _deny(path, f"cannot be read ({finding.code}): {printable(finding.message)}", advice, context, finding.code)


def beyond_analysis(doubt: str) -> str:
    return (
        f"This command cannot be checked against the task's file rules, because it {doubt}. "
        "Split it into smaller commands, and write long text with a file tool."
    )


def _deny(path: str, cause: str, advice: str, context: Context, code: str | None = None) -> Deny:
    name = context.task.display(os.path.normpath(path))
    target = f" (a link to {quoted(context.task.display(os.path.realpath(path)))})" if os.path.islink(path) else ""
    return Deny(f"{quoted(name)}{target} {_sentence(cause)} {advice}", name, code)


def _sentence(text: str) -> str:
    return f"{printable(text).rstrip('.')}."


def _instead(path: str, shown: Presentation | None, context: Context) -> str:
    """The way forward for a file that is withheld."""
    if not os.path.isfile(path):
        return "There is no such file at present, so no text of it either."
    if shown and shown.converted:
        return _use_copies(shown, context)
    if shown and shown.text:
        return _with_page_pictures(_use_text(shown.text), shown, context)
    if shown and not context.may_hand_over(path):
        return _NOT_HANDED_OVER
    file_type = context.file_type(context.true_name(path))
    if file_type and file_type.modality in MEDIA:
        return MEDIA[file_type.modality].advice
    fault = shown.not_extracted if shown else None
    why = f" ({fault.code}: {printable(fault.message)})" if fault else ""
    advice = "Use a program that understands the format and prints what you need."
    return f"No text version of it could be made{why}. {advice}"


def _use_copies(shown: Presentation, context: Context) -> str:
    assert shown.converted
    return _with_page_pictures(f"It {stand_in(shown.converted)}.", shown, context)


def _with_page_pictures(advice: str, shown: Presentation, context: Context) -> str:
    if shown.text is None or shown.file.kind != "pdf":
        return advice
    return f"{advice} {page_pictures(shown.text.path, context)}".rstrip()


def _use_text(sidecar: Sidecar) -> str:
    if sidecar.pending:
        return f"Its text is still being extracted. Wait a little, then read {quoted(sidecar.path)}."
    if not sidecar.has_text and sidecar.members:
        return f"It {no_text(sidecar)}."
    if not sidecar.has_text:
        return f"It {no_text(sidecar)}. Try OCR or a picture of the page, or report that it cannot be read."
    return f"Read its text instead: {quoted(sidecar.path)}{gaps(sidecar)}."
