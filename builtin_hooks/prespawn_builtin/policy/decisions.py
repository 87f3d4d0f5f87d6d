"""Whether a tool call may go ahead: first by the task's rules, then by what each file that it reads turns out to be."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from prespawn import Context, Deny, FileType, Presentation, ToolCall
from prespawn_builtin.policy import reasons
from prespawn_builtin.policy.uses import Use, has_binary_form, uses_of

# The agent waits while each file is inspected or has its text extracted, and one glob can hold thousands.
MAX_EXPLAINED = 3
MAX_INSPECTED = 20

_PEEK_BYTES = 512  # a file that is no longer than a peek may be printed whole
# Clients' own readers. Any other tool, such as an MCP server's, may well parse a format that these cannot.
_PLAIN_READERS = ("read", "read_file", "readfile", "read_many_files", "view", "view_image", "notebookread")


def decide(call: ToolCall, context: Context) -> Deny | None:
    uses, doubt = uses_of(call, context)
    forbidden = _forbidden(uses, context)
    if forbidden:
        explained = [
            (use, reasons.forbidden(use, extension, call.tool, context)) for use, extension in forbidden[:MAX_EXPLAINED]
        ]
        return _one_denial(explained, len(forbidden) - len(explained))
    if doubt and any(context.task.forbidden.values()):
        return Deny(reasons.beyond_analysis(doubt))
    reads = [use for use in uses if use.rule == "read" and not use.unchecked]
    unsupported = _unsupported(reads, call, context)
    return _one_denial(list(islice(unsupported, MAX_EXPLAINED)), 0)


def _one_denial(denials: Sequence[tuple[Use, Deny]], others: int) -> Deny | None:
    if not denials:
        return None
    lines = [denial.reason for _use, denial in denials]
    if others:
        lines.append(f"The same goes for {others:,} more of the files in this call.")
    first_use, first = denials[0]
    if first_use.guessed:
        lines.append(reasons.NOT_PARSED)
    return Deny("\n".join(lines), first.path, first.code)


def _forbidden(uses: Sequence[Use], context: Context) -> list[tuple[Use, str]]:
    """One use for each file that a rule covers, with the extension for which it does."""
    found: dict[str, tuple[Use, str]] = {}
    for use in uses:
        if use.path in found or not context.task.forbidden.get(use.rule):
            continue
        extension = context.task.forbids(use.rule, use.path)
        if not extension and use.rule == "read":
            # A download or a screenshot can come without an extension, and some agents go by the content.
            extension = context.task.forbids(use.rule, context.true_name(use.path))
        if extension and not os.path.isdir(use.path) and (use.rule == "write" or not context.is_sidecar(use.path)):
            found[use.path] = (use, extension)
    return list(found.values())


def _unsupported(reads: Sequence[Use], call: ToolCall, context: Context) -> Iterator[tuple[Use, Deny]]:
    """The files that no rule covers, but which this model must not be sent."""
    most = len(reads) if call.command is None else MAX_INSPECTED
    inspected = 0
    for path, use in {use.path: use for use in reads}.items():
        # The tool's own error for a missing file is the better one.
        if not os.path.exists(path) or os.path.isdir(path):
            continue
        file_type = context.file_type(context.true_name(path))
        shown = None
        if file_type and inspected < most:
            inspected += 1
            shown = context.present(path)
        denial = _judge(path, shown, file_type, call, context) or _unopenable(use, shown, file_type, call, context)
        if denial:
            yield use, denial


def _judge(
    path: str, shown: Presentation | None, file_type: FileType | None, call: ToolCall, context: Context
) -> Deny | None:
    """Whether the model can take this file, whichever tool brings it. Without `shown`, only its type is known."""
    # A file that goes out with the prompt cannot be exchanged, so it is refused only for what blocks.
    if shown and shown.converted and not call.attached:
        return reasons.copies_instead(path, shown, context)
    if file_type and file_type.modality in reasons.MEDIA and context.model.refuses(file_type.modality):
        return reasons.media_unseen(path, file_type.modality, context)
    if shown is None:
        return None
    if shown.blocker:
        return reasons.blocked(path, shown.blocker, context)
    if shown.cause == "model":
        return reasons.text_instead(path, "is a document, and this model takes none", context)
    opens_notebook = shown.file.kind == "notebook" and call.command is None and not context.opens.refuses("notebook")
    if opens_notebook and shown.file.facts.get("pictures") and context.model.refuses("image"):
        return reasons.text_instead(path, "is a notebook with pictures, and this model takes no images", context)
    return None


def _unopenable(
    use: Use, shown: Presentation | None, file_type: FileType | None, call: ToolCall, context: Context
) -> Deny | None:
    """Whether this tool would give the model raw bytes, or only an error."""
    if use.printed:
        is_denied = os.path.getsize(use.path) > _PEEK_BYTES and has_binary_form(use.path, context)
        return reasons.raw_bytes(use.path, context) if is_denied else None
    if call.tool.lower() not in _PLAIN_READERS or call.tool.lower() in map(str.lower, context.task.tools):
        return None
    if file_type is None:
        is_denied = context.opens.modalities is not None and has_binary_form(use.path, context)
        return reasons.raw_bytes(use.path, context) if is_denied else None
    if shown and shown.cause in ("client", "format"):
        return reasons.text_instead(use.path, "cannot be opened by this tool", context)
    return None
