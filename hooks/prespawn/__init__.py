"""Hooks between an orchestrator and an LLM agent. This module is the whole public API.

Names are imported when first used, because the gate pays for every import on every tool call.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest of `hook --resident`

if TYPE_CHECKING:
    from prespawn.ci.scan import scan
    from prespawn.conversation.history.repair import repair_history
    from prespawn.conversation.loop_guard import LoopGuard
    from prespawn.conversation.media import strip_media
    from prespawn.conversation.tools import describe_call
    from prespawn.core.copies import Conversion, Converted, Copy, Target
    from prespawn.core.errors import UsageError
    from prespawn.core.events import (
        Answered,
        ApiError,
        Decision,
        Deny,
        Dropped,
        Event,
        Finished,
        Replacement,
        Round,
        Spent,
        Started,
        Stop,
        ToolCall,
        ToolResult,
        Warn,
    )
    from prespawn.core.failures import Failure, Outcome, Signature
    from prespawn.core.files import Extract, FileType, InputFile, Inspection, Reference, Sidecar
    from prespawn.core.findings import Finding, FindingCode
    from prespawn.core.model import Candidate, Limits, Model
    from prespawn.core.opens import Opens
    from prespawn.core.records import (
        Attempt,
        Classification,
        Denial,
        OutputFile,
        PassedOver,
        Record,
        Report,
        ScanReport,
        Verification,
    )
    from prespawn.core.secrets import without_secrets
    from prespawn.core.task import Task
    from prespawn.core.text import printable, shell_word
    from prespawn.diagnosis.classify_error import classify_error
    from prespawn.files.finder import Finder
    from prespawn.plugins.agent import Agent, Arming, Launch
    from prespawn.plugins.command import Command
    from prespawn.plugins.context import Context
    from prespawn.plugins.specs import hookimpl
    from prespawn.runner.check import check
    from prespawn.runner.classify import classify
    from prespawn.runner.convert import convert
    from prespawn.runner.guard.errors import NotReady, Stopped
    from prespawn.runner.guard.guard import Guard
    from prespawn.runner.repair import repair
    from prespawn.runner.run import run
    from prespawn.state.atomic import write_atomically

_EXPORTS = {
    "conversation.history.repair": "repair_history",
    "conversation.loop_guard": "LoopGuard",
    "conversation.media": "strip_media",
    "conversation.tools": "describe_call",
    "core.copies": "Conversion Converted Copy Target",
    "core.errors": "UsageError",
    "core.events": (
        "Answered ApiError Decision Deny Dropped Event Finished Replacement Round Spent"
        " Started Stop ToolCall ToolResult Warn"
    ),
    "core.failures": "Failure Outcome Signature",
    "core.files": "Extract FileType InputFile Inspection Reference Sidecar",
    "core.findings": "Finding FindingCode",
    "core.model": "Candidate Limits Model",
    "core.opens": "Opens",
    "core.records": "Attempt Classification Denial OutputFile PassedOver Record Report ScanReport Verification",
    "core.secrets": "without_secrets",
    "core.task": "Task",
    "core.text": "printable shell_word",
    "files.finder": "Finder",
    "plugins.agent": "Agent Arming Launch",
    "plugins.command": "Command",
    "plugins.context": "Context",
    "plugins.specs": "hookimpl",
    "runner.check": "check",
    "ci.scan": "scan",
    "runner.convert": "convert",
    "runner.classify": "classify",
    "diagnosis.classify_error": "classify_error",
    "runner.guard.guard": "Guard",
    "runner.guard.errors": "NotReady Stopped",
    "runner.repair": "repair",
    "runner.run": "run",
    "state.atomic": "write_atomically",
}

__all__ = [
    "Agent",
    "Answered",
    "ApiError",
    "Arming",
    "Attempt",
    "Candidate",
    "Classification",
    "Command",
    "Context",
    "Conversion",
    "Converted",
    "Copy",
    "Decision",
    "Denial",
    "Deny",
    "Dropped",
    "Event",
    "Extract",
    "Failure",
    "FileType",
    "Finder",
    "Finding",
    "FindingCode",
    "Finished",
    "Guard",
    "InputFile",
    "Inspection",
    "Launch",
    "Limits",
    "LoopGuard",
    "Model",
    "NotReady",
    "Opens",
    "Outcome",
    "OutputFile",
    "PassedOver",
    "Record",
    "Reference",
    "Replacement",
    "Report",
    "Round",
    "ScanReport",
    "Sidecar",
    "Signature",
    "Spent",
    "Started",
    "Stop",
    "Stopped",
    "Target",
    "Task",
    "ToolCall",
    "ToolResult",
    "UsageError",
    "Verification",
    "Warn",
    "check",
    "classify",
    "classify_error",
    "convert",
    "describe_call",
    "hookimpl",
    "printable",
    "repair",
    "repair_history",
    "run",
    "scan",
    "shell_word",
    "strip_media",
    "without_secrets",
    "write_atomically",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names.split():
                value = globals()[name] = getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
