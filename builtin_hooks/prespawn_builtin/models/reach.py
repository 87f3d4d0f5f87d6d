"""What would not reach the model although no provider refuses it: the client cannot open it, or it cannot fit."""

from collections.abc import Iterator

from prespawn import Context, Finding, InputFile, Presentation, size
from prespawn_builtin.binary import is_binary
from prespawn_builtin.long_images import shrinks_past_reading
from prespawn_builtin.remedies import by_converting
from prespawn_builtin.unknown_kinds import is_for_tools

_BYTES_A_TOKEN = 4  # for prose; figures and code take more tokens, so this never warns too soon
_LARGEST_CONTEXT = 2_000_000  # tokens

_FOR_TOOLS = "list it under ignore_inputs if it is meant for tools"


def judge_recording(shown: Presentation, context: Context) -> Iterator[Finding]:
    """Audio and video."""
    file, fix = shown.file, f"attach a transcript in its place, or {_FOR_TOOLS}"
    if shown.cause == "model":
        yield Finding(f"model-no-{file.kind}", f"is {file.kind}, and {context.model.called} takes none", fix)
    elif shown.cause == "client":
        yield cannot_open(file, context, fix)
    elif shown.cause == "format":
        usual_format = "MP3" if file.kind == "audio" else "MP4"
        yield wrong_format(file, context, f"save it as {usual_format}, or {_FOR_TOOLS}")


def cannot_open(file: InputFile, context: Context, fix: str) -> Finding:
    most = context.opens.most_bytes.get(file.kind or "")
    if most is None:
        return Finding("agent-cannot-read", f"{_client(context)} passes no {file.kind} files to the model", fix)
    message = f"is {size(file.bytes or 0)}, and {_client(context)} opens none over {size(most)}"
    return Finding("agent-cannot-read", message, fix)


def wrong_format(file: InputFile, context: Context, fix: str) -> Finding:
    message = f"is in {file.facts['format'].upper()} format, which {_client(context)} cannot open"
    return Finding("agent-cannot-read", message, fix)


def judge_rotation(image: InputFile, context: Context) -> Iterator[Finding]:
    side = context.opens.shrunk_side
    if context.opens.drops_rotation and image.facts.get("rotated") and side and image.longer_side > side:
        message = f"is turned upright by an EXIF tag, which {_client(context)} drops when it shrinks the image"
        yield Finding("agent-cannot-read", message, by_converting(context))


def judge_shrinking(image: InputFile, context: Context) -> Iterator[Finding]:
    side = context.opens.shrunk_side
    if image.width and image.height and side and shrinks_past_reading((image.width, image.height), side):
        scale = side / max(image.width, image.height)
        shrunk = f"{round(image.width * scale)} x {round(image.height * scale)}"
        message = f"is {image.width} x {image.height} pixels, and {_client(context)} shrinks it to {shrunk}"
        yield Finding("agent-cannot-read", f"{message}, where its text cannot be read", by_converting(context))


def judge_other(file: InputFile, context: Context) -> Iterator[Finding]:
    """An input that is no image, recording or document: a text, or data that only programs can use."""
    is_declared = file.origin == "attachment" and not file.container
    if file.origin == "folder" or not context.can.make_sidecars or (is_for_tools(file.path) and not is_declared):
        return
    if not is_binary(context.head_of(file.path)):
        excess = _beyond_context(file.bytes or 0, context)
        if excess:
            fix = f"attach a part of it, or {_FOR_TOOLS}"
            yield Finding("text-too-large", f"is {size(file.bytes or 0)} of text, {excess}", fix)
    elif file.kind is None and context.opens.modalities is not None:
        fix = f"attach what it holds as text, PDF or images, or {_FOR_TOOLS}"
        yield Finding("agent-cannot-read", f"is binary data, which {_client(context)} cannot open", fix)


def judge_description(context: Context) -> Iterator[Finding]:
    length = len(context.task.description)
    most = context.opens.prompt_characters
    fact = f"the description has {length:,} characters"
    fix = "save the bulk of it to a file, and name that file"
    if most is not None and length > most:
        yield Finding("text-too-large", f"{fact}; {_client(context)} takes {most:,}", fix, severity="block")
        return
    excess = _beyond_context(length, context)
    if excess:
        yield Finding("text-too-large", f"{fact}, {excess}", fix)


def _beyond_context(length: int, context: Context) -> str | None:
    tokens, room = length // _BYTES_A_TOKEN, context.model.context_tokens
    if tokens <= (room or _LARGEST_CONTEXT):
        return None
    holder = f"{context.model.called} holds {room:,}" if room else "no model holds so many"
    return f"at least {round(tokens, -3):,} tokens, and {holder}"


def _client(context: Context) -> str:
    return context.agent.name if context.agent else "the client"
