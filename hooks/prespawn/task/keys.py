"""Every key of a task file."""

import re
from typing import Any

from prespawn.core.text import suggestion
from prespawn.task.nodes import Node
from prespawn.task.shapes import (
    BOOLEAN,
    COMMAND,
    DOLLARS,
    DURATION,
    PAUSE,
    SHELL_LINE,
    SIZE,
    TEXT,
    TIME_LIMIT,
    YES_NO,
    Shape,
    anything,
    choice,
    entries,
    list_of,
    mapping_of,
    mapping_or,
    number,
    record,
    scalar,
    words,
)

TOOL_KINDS = ("read", "write", "shell")
_DOUBLE_EXTENSION = r"(tar|d|min)\..+|.+\.(gz|bz2|xz|zst)"


def _extension(text: str) -> str:
    """`PDF`, `.pdf`, `*.pdf` and `**/*.pdf` are all ".pdf". A whole name, such as `go.sum`, is "/go.sum"."""
    found = re.fullmatch(r"(?:\*\*/)?\*?(\.?)(\w[\w.+~#$@!-]*)", text.strip().lower())
    if not found:
        raise ValueError
    dot, name = found.groups()
    if not dot and "." in name and not re.fullmatch(_DOUBLE_EXTENSION, name):
        return name if "*" in text.removeprefix("**/") else f"/{name}"
    return f".{name}"


def _endpoint(text: str) -> str:
    if not re.match(r"https?://[^\s/]", text):
        raise ValueError
    return text.strip()


_EXTENSION = scalar(_extension, "an extension such as .pdf, or a name such as go.sum", {"type": "string"})
_EXTENSIONS = list_of(
    scalar(_extension, "an extension such as .pdf, or a name such as go.sum", {"type": "string"}), split=words
)
_BY_TOOL = mapping_of(_EXTENSIONS)


def _read_rules(node: Node, key: str) -> Any:
    for name, entry in entries(node, key).items():
        # Any other key is a tool's name, so a typo would forbid nothing and nobody would notice.
        if name.startswith((".", "*.")) or _names_a_kind(entry.node):
            raise entry.key.error(f"in {key} the tool comes first, as in `read: [.pdf]`")
        if name not in TOOL_KINDS and name.islower() and _is_a_typo(name):
            raise entry.key.error(f'unknown tool kind "{name}"{suggestion(name, TOOL_KINDS)}')
    return _BY_TOOL.read(node, key)


def _names_a_kind(node: Node) -> bool:
    if isinstance(node.value, list):
        return any(map(_names_a_kind, node.value))
    return str(node.value).lower() in TOOL_KINDS


def _is_a_typo(name: str) -> bool:
    """Whether `name` has a kind's letters, give or take one: "raed", "reads", "shel"."""
    return name.isalpha() and any(len(set(name) ^ set(kind)) <= 1 for kind in TOOL_KINDS)


def _read_plugins(node: Node, key: str) -> dict[str, Any]:
    found = entries(node, key).items()
    for name, entry in found:
        if entry.node.value is not None:
            entries(entry.node, f"{key}.{name}")
    return {name: anything(entry.node) or {} for name, entry in found}


def is_variable_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def _read_variable(node: Node, key: str) -> str:
    """The value is not quoted in the error, since it may be the password itself."""
    if not isinstance(node.value, str) or not is_variable_name(node.value):
        raise node.error(f"{key} must be the name of the environment variable that holds the password")
    return node.value


_VARIABLE = Shape(_read_variable, {"type": "string"})
_CONVERT = scalar(
    lambda text: (YES_NO | {"lossless": "lossless"})[text.strip().lower()],
    "lossless, true or false",
    {"enum": ["lossless", True, False]},
)
_TEXTS = list_of(TEXT)
_COUNT = number(int, 1)
_SCORE = number(float, 0, 100)
_RULES = mapping_or(Shape(_read_rules, _BY_TOOL.schema), _EXTENSIONS, lambda extensions: {"read": extensions})
_PLUGINS = Shape(_read_plugins, {"type": "object", "additionalProperties": {"type": ["object", "null"]}})
_MODALITY = choice("text", "image", "pdf", "audio", "video", images="image", document="pdf", documents="pdf")
_IMAGE_FORMAT = choice("png", "jpeg", "gif", "webp", "tiff", "bmp", "avif", "heic", "heif", jpg="jpeg", tif="tiff")

CANDIDATE = {
    "name": TEXT,
    "provider": TEXT,
    "endpoint": scalar(_endpoint, "a URL that begins with http:// or https://", {"type": "string"}),
    "api_key_env": TEXT,
    "input": list_of(_MODALITY, split=words),
    "for": _TEXTS,
    "env": mapping_of(TEXT),
}
LIMITS = {
    "file_bytes": SIZE,
    "pdf_bytes": SIZE,
    "pdf_pages": _COUNT,
    "image_bytes": SIZE,
    "image_side": _COUNT,
    "image_count": _COUNT,
    "image_formats": list_of(_IMAGE_FORMAT, split=words),
    "request_bytes": SIZE,
    "request_pdf_bytes": SIZE,
    "request_pages": _COUNT,
    "crowded_image_side": _COUNT,
    "check_seconds": DURATION,
    "check_memory": SIZE,
}
LOOP_GUARD = {"threshold": number(int, 0), "action": choice("stop", "warn"), "repeats": number(int, 0)}
TOOL = {"reads": list_of(TEXT, split=words), "writes": list_of(TEXT, split=words), "command": TEXT, "waits": BOOLEAN}
RETRY = {"max_attempts": _COUNT, "backoff": PAUSE}
VERIFY = {
    "test_command": SHELL_LINE,
    "test_globs": _TEXTS,
    "when_no_tests": choice("skip", "fail"),
    "score_command": SHELL_LINE,
    "pass_score": _SCORE,
    "min_retry_score": _SCORE,
}
SCAN = {"exclude": _TEXTS, "baseline": TEXT}

KEYS = {
    "id": TEXT.described("The task's name in the ledger. Default: the file's path from the project's root."),
    "description": TEXT.described("The prompt. Files that it names are checked."),
    "attachments": _TEXTS.described("Declared inputs: files, folders and globs. Missing ones block."),
    "outputs": _TEXTS.described("Files that the task writes. They are checked after the run, and never as inputs."),
    "ignore_inputs": _TEXTS.described("Files that are named, but not for the model to read."),
    "references": choice("block", "warn", "off", false="off", no="off").described(
        "What a fault does in a file that only the description names."
    ),
    "convert": _CONVERT.described("Which copies the model may get of a file that would block, or reach it spoilt."),
    "password_env": mapping_of(_VARIABLE).described("By glob, the variable that holds the password of locked files."),
    "workdir": TEXT.described("Where the agent runs, from this file's folder. Default: the project's root."),
    "ignore_keys": _TEXTS.described("An orchestrator's own keys, which are not errors."),
    "extends": _TEXTS.described("Presets, or paths from this file's folder, that are merged in first."),
    "plugins": mapping_or(_PLUGINS, _TEXTS, lambda names: {name: {} for name in names}).described(
        "Extra modules to load, and any plugin's options."
    ),
    "agent": COMMAND.described("The command that `run` starts when it is given none."),
    "model": list_of(mapping_or(record(CANDIDATE), TEXT, lambda name: {"name": name})).described(
        "A name, a mapping, or a list of models in order of preference."
    ),
    "complexity": TEXT.described("A free label. A model with `for` serves only those labels."),
    "when_no_model": choice("block", "skip").described("What happens when none of the models is available."),
    "forbid_tool_on_extension": _RULES.described("Extensions not to be read, or extensions by tool kind or name."),
    "allow_tool_on_extension": _RULES.described("The same forms. Lifts an inherited forbid."),
    "tools": mapping_of(record(TOOL)).described("What your own tools do: which arguments they read, write or run."),
    "system_prompt_addendum": TEXT.described("Text to add to the agent's system prompt."),
    "enforce": choice("auto", "best-effort", "require", "observe").described("How hard the policy is held to."),
    "limits": record(LIMITS).described("Overrides for the provider's limits, and caps on checking one file."),
    "severity": mapping_of(choice("block", "warn", "ignore")).described("The severity of any finding code."),
    "timeout": TIME_LIMIT.described("Time limit from the agent's first start, retries and verification included."),
    "idle_timeout": TIME_LIMIT.described("Ends an attempt with no output, hook event or running tool for this long."),
    "max_rounds": number(int, 0).described("How many turns the model may take before its last. 0 is unbounded."),
    "max_cost_usd": DOLLARS.described("What the whole run may cost, retries included. The client must report that."),
    "loop_guard": record(LOOP_GUARD).described("What happens when one failure repeats, or calls bring nothing new."),
    "retry": record(RETRY).described("Further attempts after a failure that may pass."),
    "recover": BOOLEAN.described("Strip refused media from the conversation and resume, once."),
    "verify": record(VERIFY).described("Commands that judge a finished run."),
    "scan": record(SCAN).described("What `prespawn scan` leaves out, and its baseline, from the project's root."),
}


def json_schema() -> dict[str, Any]:
    """For editors. A file that lists `ignore_keys` may hold any other key."""
    schema = dict(record(KEYS).schema)
    del schema["additionalProperties"]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "prespawn task",
        **schema,
        "if": {"required": ["ignore_keys"]},
        "else": {"propertyNames": {"anyOf": [{"enum": list(KEYS)}, {"pattern": "^x-"}]}},
    }
