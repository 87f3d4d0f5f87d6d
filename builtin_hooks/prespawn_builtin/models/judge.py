"""Whether the model can be shown one file."""

from collections.abc import Iterator
from pathlib import PurePath

from prespawn import Context, Finding, InputFile, Presentation, size
from prespawn_builtin.models import reach
from prespawn_builtin.models.limits import REFUSE_ANIMATED_GIFS
from prespawn_builtin.remedies import by_converting


def judge(shown: Presentation, context: Context) -> Iterator[Finding]:
    file = shown.file
    if shown.sent:
        yield from _judge_sent(shown, context)
    elif shown.cause == "model" and file.kind == "image":
        yield _no_images(file, context)
    else:
        yield from _judge_unsent(shown, context)
        yield from _too_many_bytes(file, None, context)


def _judge_unsent(shown: Presentation, context: Context) -> Iterator[Finding]:
    """A file that the provider will not get as an image or a PDF."""
    file = shown.file
    if shown.withheld:
        if file.kind == "pdf" and context.model.refuses("pdf"):
            yield from _judge_as_text(shown, context)
    elif file.kind == "image":
        is_too_large = "image" in context.opens.most_bytes
        yield reach.cannot_open(file, context, by_converting(context) if is_too_large else "use another client")
    elif file.kind in ("audio", "video"):
        yield from reach.judge_recording(shown, context)
    elif file.kind not in ("office", "notebook") and shown.text is None:
        yield from reach.judge_other(file, context)


def _no_images(file: InputFile, context: Context) -> Finding:
    model = context.model
    fix = (
        f"use a model that takes images, or let the task work on it with tools alone: {_forbid(file)}; "
        f"for its text by OCR, {by_converting(context)}"
    )
    if model.source == "learned":
        fix += "; if the model does take them now, run `prespawn models forget` with its name"
    elif model.source != "task":
        fix += "; if the model does take them, give it `input: [text, image]`"
    reason = f" ({model.detail})" if model.detail else ""
    return Finding("model-no-images", f"is an image, and {context.model.called} takes none{reason}", fix)


def _judge_as_text(shown: Presentation, context: Context) -> Iterator[Finding]:
    """A PDF for a model that takes none is worth only as much as its text."""
    forbidden = shown.cause == "rule"
    lack = f"{context.model.called} takes no PDFs"
    if context.can.make_sidecars:
        if shown.text is None:  # the extraction failed, and has warned of that with its cause
            return
        if not shown.text.has_text:
            fix = f"use a model that takes PDFs, or {by_converting(context)}"
            yield Finding("pdf-no-text" if forbidden else "model-no-documents", f"has no text, and {lack}", fix)
            return
    if not forbidden:
        fix = f"use a model that takes PDFs if its figures matter; if not, say so: {_forbid(shown.file)}"
        yield Finding("pdf-read-as-text", f"will be read as plain text, because {lack}", fix)


def _judge_sent(shown: Presentation, context: Context) -> Iterator[Finding]:
    """An image or a PDF that the client will send."""
    file = shown.file
    yield from _too_many_bytes(file, file.kind, context)
    if file.kind == "pdf":
        bound = context.allowance.passed_by(file.pages, "pages", "pdf")
        if bound:
            yield bound.finding("pdf-too-many-pages", f"has {file.pages:,} pages", _remedy(file, context))
        return
    yield from _too_many_pixels(file, context)
    yield from reach.judge_rotation(file, context)
    unsupported = _unsupported_format(file, context)
    if unsupported:
        yield unsupported
    elif shown.cause == "format":
        yield reach.wrong_format(file, context, by_converting(context))
    yield from _animation(file, context)


def _too_many_pixels(image: InputFile, context: Context) -> Iterator[Finding]:
    bound = context.allowance.passed_by(image.longer_side, "side", "image")
    spoilt = list(reach.judge_shrinking(image, context))
    # To leave an image to the client is no advice for one that the client spoils.
    if bound and not (spoilt and bound.kept_by):
        yield bound.finding("image-too-large", f"is {image.width} x {image.height} pixels", _remedy(image, context))
    yield from spoilt


def _remedy(file: InputFile, context: Context) -> str:
    """The fix for a file that is over a limit."""
    if file.kind == "image":
        return by_converting(context)
    if file.kind != "pdf":
        return "attach a smaller part of it"
    remedies = [by_converting(context), context.opens.remedy, f"have it read as text: {_forbid(file)}"]
    return "; or ".join(filter(None, remedies))


def _too_many_bytes(file: InputFile, sent_as: str | None, context: Context) -> Iterator[Finding]:
    bound = context.allowance.passed_by(file.bytes, "bytes", sent_as)
    if bound:
        # `file_bytes` is about the file, whatever it holds.
        code = "image-too-large" if sent_as == "image" and bound.key != "file_bytes" else "file-too-large"
        yield bound.finding(code, f"is {size(file.bytes or 0)}", _remedy(file, context))


def _unsupported_format(file: InputFile, context: Context) -> Finding | None:
    actual = file.facts.get("format")
    if actual is None:
        return None
    for bound in context.allowance.bounds("image_formats", ["image"]):
        formats = dict.fromkeys(_format_name(name) for name in bound.value)  # HEIC and HEIF come to one name
        if actual not in formats:
            message = f"is in {actual.upper()} format; {bound.holder} {', '.join(formats) or 'none'}{bound.note}"
            return Finding("image-format-unsupported", message, by_converting(context), severity=bound.severity)
    return None


def _animation(file: InputFile, context: Context) -> Iterator[Finding]:
    frames = file.facts.get("frames", 1)
    if file.facts.get("format") != "gif" or frames == 1:
        return
    if context.task.limits.image_formats is not None:  # the task's own list replaces the provider's
        return
    if context.model.provider not in REFUSE_ANIMATED_GIFS or not context.model.takes("image"):
        return
    yield Finding(
        "image-format-unsupported",
        f"is an animated GIF of {frames:,} frames; {context.model.called} takes only still ones",
        by_converting(context),
        severity="warn" if context.opens.adapts("image") else None,  # such an agent encodes the image anew
    )


def _format_name(name: str) -> str:
    name = name.lower().lstrip(".")
    return {"jpg": "jpeg", "tif": "tiff", "heif": "heic"}.get(name, name)


def _forbid(file: InputFile) -> str:
    extension = PurePath(file.path).suffix.lower()
    return f"`forbid_tool_on_extension: [{extension if extension[1:].isalnum() else '.EXT'}]`"
