"""The decision on one tool call, which the gate, `hook`, `explain` and the check of a prompt's attachments share."""

from prespawn.core.events import Deny, ToolCall
from prespawn.core.findings import Finding, Severity
from prespawn.preflight.session import Session


def decide(session: Session, call: ToolCall) -> list[Deny]:
    """Every reason to refuse the call. A plugin that crashed might have had one, so that is a reason too."""
    denials, crashes = session.plugins.ask("prespawn_pre_tool_use", Deny, call=call, context=session)
    return denials + [Deny(f"prespawn could not check this call: {crash}", code="check-crashed") for crash in crashes]


def attachment_finding(denial: Deny, severity: Severity) -> Finding:
    """A denial of a file that goes out with the prompt, where there is no call to refuse."""
    message = f"would be sent with the prompt, where no gate can stop it. {denial.reason}"
    fix = "name the file without attaching it: drop the @ or the flag before it"
    return Finding(denial.code or "policy-not-enforced", message, fix, denial.path, severity)
