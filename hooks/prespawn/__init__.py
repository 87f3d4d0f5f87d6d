"""Hooks between an orchestrator and an LLM agent. This module is the whole public API.

Names are imported when first used, because the installed hook passes through here for every tool call.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest of `hook --resident`
if TYPE_CHECKING:
    from prespawn.ci.scan import scan as scan
    from prespawn.conversation.tools import describe_call as describe_call
    from prespawn.core.allowance import Allowance as Allowance
    from prespawn.core.errors import UsageError as UsageError
    from prespawn.core.events import Answered as Answered
    from prespawn.core.events import ApiError as ApiError
    from prespawn.core.events import Decision as Decision
    from prespawn.core.events import Deny as Deny
    from prespawn.core.events import Dropped as Dropped
    from prespawn.core.events import Event as Event
    from prespawn.core.events import Finished as Finished
    from prespawn.core.events import Refused as Refused
    from prespawn.core.events import Replacement as Replacement
    from prespawn.core.events import Replied as Replied
    from prespawn.core.events import Round as Round
    from prespawn.core.events import Spent as Spent
    from prespawn.core.events import Started as Started
    from prespawn.core.events import Stop as Stop
    from prespawn.core.events import Tokens as Tokens
    from prespawn.core.events import ToolCall as ToolCall
    from prespawn.core.events import ToolResult as ToolResult
    from prespawn.core.events import Trouble as Trouble
    from prespawn.core.events import Waiting as Waiting
    from prespawn.core.events import Warn as Warn
    from prespawn.core.failures import Failure as Failure
    from prespawn.core.failures import Outcome as Outcome
    from prespawn.core.failures import Signature as Signature
    from prespawn.core.files import Extract as Extract
    from prespawn.core.files import FileType as FileType
    from prespawn.core.files import InputFile as InputFile
    from prespawn.core.files import Inspection as Inspection
    from prespawn.core.files import Member as Member
    from prespawn.core.files import Reference as Reference
    from prespawn.core.files import Sidecar as Sidecar
    from prespawn.core.findings import Finding as Finding
    from prespawn.core.findings import FindingCode as FindingCode
    from prespawn.core.model import Candidate as Candidate
    from prespawn.core.model import Limits as Limits
    from prespawn.core.model import Model as Model
    from prespawn.core.model_names import canonical_model_name as canonical_model_name
    from prespawn.core.opens import Opens as Opens
    from prespawn.core.presentation import Conversion as Conversion
    from prespawn.core.presentation import Converted as Converted
    from prespawn.core.presentation import Copy as Copy
    from prespawn.core.presentation import Presentation as Presentation
    from prespawn.core.presentation import Target as Target
    from prespawn.core.records import Attempt as Attempt
    from prespawn.core.records import Classification as Classification
    from prespawn.core.records import Denial as Denial
    from prespawn.core.records import OutputFile as OutputFile
    from prespawn.core.records import PassedOver as PassedOver
    from prespawn.core.records import Record as Record
    from prespawn.core.records import Report as Report
    from prespawn.core.records import ScanReport as ScanReport
    from prespawn.core.records import Verification as Verification
    from prespawn.core.secrets import mask_secrets as mask_secrets
    from prespawn.core.secrets import without_secrets as without_secrets
    from prespawn.core.task import Task as Task
    from prespawn.core.text import printable as printable
    from prespawn.core.text import shell_word as shell_word
    from prespawn.core.text import size as size
    from prespawn.diagnosis.classify_error import classify_error as classify_error
    from prespawn.files.finder import Finder as Finder
    from prespawn.history_repair.repair import repair_history as repair_history
    from prespawn.loop_guard.effects import script_of as script_of
    from prespawn.loop_guard.guard import LoopGuard as LoopGuard
    from prespawn.media.strip import strip_media as strip_media
    from prespawn.plugins.agent import Agent as Agent
    from prespawn.plugins.agent import Arming as Arming
    from prespawn.plugins.agent import Launch as Launch
    from prespawn.plugins.agent import Prompt as Prompt
    from prespawn.plugins.context import Command as Command
    from prespawn.plugins.context import Context as Context
    from prespawn.plugins.specs import hookimpl as hookimpl
    from prespawn.runner.check import check as check
    from prespawn.runner.classify import classify as classify
    from prespawn.runner.convert import convert as convert
    from prespawn.runner.guard.errors import NotReady as NotReady
    from prespawn.runner.guard.errors import Stopped as Stopped
    from prespawn.runner.guard.guard import Guard as Guard
    from prespawn.runner.repair import repair as repair
    from prespawn.runner.run import run as run
    from prespawn.state.atomic import write_atomically as write_atomically
else:
    _EXPORTS = {
        "ci.scan": "scan",
        "history_repair.repair": "repair_history",
        "loop_guard.effects": "script_of",
        "loop_guard.guard": "LoopGuard",
        "media.strip": "strip_media",
        "conversation.tools": "describe_call",
        "core.allowance": "Allowance",
        "core.errors": "UsageError",
        "core.events": "Answered ApiError Decision Deny Dropped Event Finished Refused Replacement"
        " Replied Round Spent Started Stop Tokens ToolCall ToolResult Trouble Waiting Warn",
        "core.failures": "Failure Outcome Signature",
        "core.files": "Extract FileType InputFile Inspection Member Reference Sidecar",
        "core.findings": "Finding FindingCode",
        "core.model": "Candidate Limits Model",
        "core.model_names": "canonical_model_name",
        "core.opens": "Opens",
        "core.presentation": "Conversion Converted Copy Target Presentation",
        "core.records": "Attempt Classification Denial OutputFile PassedOver Record Report ScanReport Verification",
        "core.secrets": "mask_secrets without_secrets",
        "core.task": "Task",
        "core.text": "printable shell_word size",
        "diagnosis.classify_error": "classify_error",
        "files.finder": "Finder",
        "plugins.agent": "Agent Arming Launch Prompt",
        "plugins.context": "Command Context",
        "plugins.specs": "hookimpl",
        "runner.check": "check",
        "runner.classify": "classify",
        "runner.convert": "convert",
        "runner.guard.errors": "NotReady Stopped",
        "runner.guard.guard": "Guard",
        "runner.repair": "repair",
        "runner.run": "run",
        "state.atomic": "write_atomically",
    }
    _MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(f"{__name__}.{_MODULE_OF[name]}", fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
