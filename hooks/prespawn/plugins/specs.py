"""The hooks that a plugin may implement.

An implementation takes only the arguments that it wants. `options` is the plugin's own mapping under `plugins:` in the
task. Where several values may be returned, so may one, a generator, or None for "nothing to say". Every plugin is
asked, users' plugins before the built-ins; hook wrappers are refused, since one could swallow another's denial.
Unless its docstring says otherwise, a hook runs in the main process.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pluggy

from prespawn.core.events import Deny, Event, Replacement, Stop, ToolCall, Warn
from prespawn.core.failures import Failure, Outcome, Signature
from prespawn.core.files import Extract, FileType, InputFile, Inspection, Reference
from prespawn.core.findings import Finding, FindingCode
from prespawn.core.model import Candidate, Model
from prespawn.core.presentation import Conversion, Presentation, Target
from prespawn.core.records import Record, Report
from prespawn.plugins.agent import Agent
from prespawn.plugins.context import Command, Context

PluginOptions = Mapping[str, Any]

hookimpl = pluggy.HookimplMarker("prespawn")
hookspec = pluggy.HookspecMarker("prespawn")


@hookspec
def prespawn_find_references(context: Context, options: PluginOptions) -> Iterable[Reference | Finding] | None:
    """Name the files that a task refers to. Asked once per task, before `outputs` and `ignore_inputs` are applied.

    A crash is a `check-crashed` finding.
    """


@hookspec
def prespawn_inspect_file(path: Path, deep: bool, options: PluginOptions) -> Inspection | None:
    """Give facts about a regular, non-empty file. None means "not a format of mine".

    Runs in a worker process under the task's time and memory caps, and the answer is cached by content and extension.
    `deep` asks for every check, however slow. All plugins' faults add up; for each fact the first answer wins.
    A crash or a hang is a finding on this one file, and is not cached.
    """


@hookspec
def prespawn_resolve_model(candidate: Candidate, context: Context, options: PluginOptions) -> Iterable[Model] | None:
    """Say what is known of a candidate, one Model for each source. A crash is a `check-crashed` finding."""


@hookspec
def prespawn_judge_file(
    file: InputFile, presentation: Presentation, context: Context, options: PluginOptions
) -> Iterable[Finding] | None:
    """Judge one intact file against the model and the policy. Keep it quick: `check`, `scan` and the gate all ask.

    `presentation` says so far whether the file is withheld, and where its text is. Copies are made afterwards.
    A finding without a path is about this file. A crash is a `check-crashed` finding.
    """


@hookspec
def prespawn_make_sidecar(path: Path, seconds: float, memory: int, options: PluginOptions) -> Extract | Finding | None:
    """Give the text of a file that the model may not be shown. The first answer wins; None means "not mine".

    Runs in a worker, like `prespawn_inspect_file`. It is ended after `seconds` of work, or at `memory` bytes, so give
    the first part of a huge file and say so. A Finding says why there is no text. That and a crash block only a file
    of which the model then gets nothing. The Extract's `members` are written out, and presented like any file.
    """


@hookspec
def prespawn_convert_file(
    path: Path, target: Target, password: str | None, seconds: float, memory: int, options: PluginOptions
) -> Conversion | Finding | None:
    """Make copies of a file that would block or be spoilt. The first answer wins; None means "not mine".

    Asked for a file that has a finding whose code is `convertible`, or whose sidecar lacks pages. Without
    `convert: true`, `target.lossless` is set, and a Conversion that `lacks` anything is not used.
    Runs in a worker, like `prespawn_make_sidecar`, and the answer is cached by content and target. The copies are then
    inspected and judged like any input. A Finding says why there are none; that and a crash leave the file's own
    findings in force. `password` is given only for a locked file, and must not reach a command line or a message.
    """


@hookspec
def prespawn_converter_version(target: Target, options: PluginOptions) -> str | None:
    """Say what else a plugin's copies for this target depend on, such as the version or data of a program that it runs.

    Cached copies are made again when the answer changes. Asked once for each target, outside the workers, so be quick.
    """


@hookspec
def prespawn_addendum(report: Report, context: Context, options: PluginOptions) -> str | None:
    """Add a paragraph to the system prompt, after the task's own text. A crash is a `check-crashed` finding."""


@hookspec
def prespawn_pre_spawn(report: Report, context: Context, options: PluginOptions) -> Iterable[Finding] | None:
    """Judge the task as a whole. Asked once for each available candidate, with the report so far; never by `scan`.

    A crash is a `check-crashed` finding.
    """


@hookspec
def prespawn_pre_tool_use(call: ToolCall, context: Context, options: PluginOptions) -> Iterable[Deny] | None:
    """Decide on a tool call while the agent waits. Any Deny wins, and so does a crash.

    Under `run`, parallel calls are asked about on several threads at once.
    """


@hookspec
def prespawn_post_tool_use(call: ToolCall, output: Any, context: Context, options: PluginOptions) -> Replacement | None:
    """Replace a tool's result before the model sees it. None leaves it as it is; never change `output` in place.

    `output` is in the client's or the program's own shape. Each plugin gets what the one before it made, and media
    is screened last. A crash withholds the result. It may be asked on several threads at once.
    """


@hookspec
def prespawn_on_event(event: Event, context: Context, options: PluginOptions) -> Iterable[Warn | Stop] | None:
    """Watch a run, one event at a time. A crash ends the run as `wrapper-internal`."""


@hookspec
def prespawn_classify_failure(outcome: Outcome, context: Context, options: PluginOptions) -> Failure | None:
    """Say why a run failed. Asked after every run that prespawn did not stop itself, whatever its exit code.

    The first answer wins, so a user's plugin outranks a built-in. With no answer, a non-zero exit is
    `agent-exit-nonzero` and a zero exit is a success. A crash makes the run `wrapper-internal`.
    """


@hookspec
def prespawn_post_run(record: Record, context: Context, options: PluginOptions) -> None:
    """Notify or export, once the run is in the ledger. A crash is reported and changes nothing."""


# The hooks below are asked at most once, when needed. A crash in one ends the command with exit code 2.


@hookspec
def prespawn_file_types() -> Iterable[FileType] | None:
    """Name the kinds of file that this plugin inspects."""


@hookspec
def prespawn_finding_codes() -> Iterable[FindingCode] | None:
    """Declare codes and their default severity. A finding whose code nobody declared blocks."""


@hookspec
def prespawn_error_signatures() -> Iterable[Signature] | None:
    """Add error messages to those that the built-in classifier knows. They are tried before its own."""


@hookspec
def prespawn_agents(name: str | None) -> Iterable[type[Agent]] | None:
    """Add adapters for agent clients. When `name` is given only that one is wanted, so others need not be imported."""


@hookspec
def prespawn_commands() -> Iterable[Command] | None:
    """Add subcommands. Only installed plugins are asked."""
