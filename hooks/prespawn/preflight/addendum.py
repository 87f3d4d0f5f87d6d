"""What is added to the agent's system prompt."""

from prespawn.core.findings import Finding
from prespawn.core.records import Report
from prespawn.preflight.session import Session


def addendum_for(session: Session, report: Report) -> tuple[str, list[Finding]]:
    """The task's own text and then each plugin's paragraph, and a finding for each plugin that crashed."""
    answers = session.plugins.ask("prespawn_addendum", str, report=report, context=session)
    paragraphs = (session.task.system_prompt_addendum, *(text.strip() for text in answers.values))
    return "\n\n".join(filter(None, paragraphs)), answers.faults
