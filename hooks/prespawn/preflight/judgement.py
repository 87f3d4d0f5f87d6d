"""Judging a task's inputs, policy and command against one candidate model."""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256

from msgspec.structs import replace

from prespawn.core.codec import to_json
from prespawn.core.events import Deny, ToolCall
from prespawn.core.failures import INPUT_REFUSALS
from prespawn.core.files import InputFile
from prespawn.core.findings import OR_IGNORE_IT, Finding, Severity
from prespawn.core.model import Candidate
from prespawn.core.model_names import is_same_model
from prespawn.core.presentation import Presentation
from prespawn.core.text import shell_word
from prespawn.preflight.inputs import for_input
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.members import with_members
from prespawn.preflight.session import Session

# A description may name a folder of thousands. The rest get their text or copies when the agent reads them.
_PREPARED_IN_FOLDERS = 200
_PREPARED_IN_A_HOOK = 20  # a person is waiting for the prompt to go out

COST_FIX = "use Claude Code, OpenCode or Pi with JSON output, or bound the work with `timeout` and `max_rounds` instead"


def present_inputs(session: Session, files: Sequence[InputFile]) -> list[Presentation]:
    """What the session's model gets for each of a task's files, and for the members of each."""
    return with_members(session, files, partial(_present, session))


def _present(session: Session, files: Sequence[InputFile]) -> list[Presentation]:
    """An archive that only lies in a named folder is seldom meant, so it is opened when the agent reads it."""
    most = _PREPARED_IN_FOLDERS if session.can.take_time else _PREPARED_IN_A_HOOK
    in_folders = [file for file in files if file.origin == "folder"]
    later = [*in_folders[most:], *(file for file in in_folders[:most] if file.kind == "archive" and not file.container)]
    presented = {shown.file.path: shown for shown in session.presenter.judge_all(later)}
    now = [file for file in files if file.path not in presented]
    presented |= {shown.file.path: session.keep(shown) for shown in session.presenter.present_all(now, ahead=True)}
    return [presented[file.path] for file in files]


def findings_on_input(session: Session, shown: Presentation) -> list[Finding]:
    findings = for_input(session, shown.findings, shown.file)
    return [_with_way_out(each) if session.code_of(each).about == "damage" else each for each in findings]


def _with_way_out(finding: Finding) -> Finding:
    """A task to fix a parser may well name a broken file. A fix that is a bare command stays one, to be pasted."""
    if finding.severity != "block" or not (finding.fix and finding.path):
        return finding
    if shell_word(finding.path) in finding.fix and "`" not in finding.fix:
        return finding
    return replace(finding, fix=f"{finding.fix}{OR_IGNORE_IT}")


def model_doubts(session: Session, presentations: Sequence[Presentation]) -> Iterator[Finding]:
    """What is not known of the session's model, and matters."""
    model = session.model
    if model.doubt:
        yield Finding("model-unknown", model.doubt, "check the model's endpoint and api_key_env")
    if model.input is not None:
        return
    media = {file_type.kind for file_type in session.file_types if file_type.modality}
    if model.name:
        fix = "say what it takes with `input: [text, image, pdf]` or --model-input, or run `prespawn models update`"
        yield Finding("model-unknown", f'nothing says which inputs the model "{model.name}" takes', fix)
    elif any(
        shown.file.kind in media and shown.intact and not _is_a_minor_member(shown.file) for shown in presentations
    ):
        message = "no model is named, so nothing says whether it can take these files"
        yield Finding("model-unknown", message, "set `model:` in the task, or pass --model")


def _is_a_minor_member(file: InputFile) -> bool:
    return file.container is not None and file.origin == "folder"


def judge_command(session: Session, command: AgentCommand) -> Iterator[Finding]:
    """What the gate or the budget will be unable to stop, and a model that the command chose against the task."""
    task, agent, name = session.task, command.adapter(), session.candidate.name
    launch = command.launch(task, session.candidate)
    obstacle = agent.obstacle(launch) if command.known else f'"{command.words[0]}" is not an agent that prespawn knows'
    if obstacle and task.enforce == "require":
        fix = "remove the cause; name the agent with --agent (custom, if it calls $PRESPAWN_GATE); or relax `enforce`"
        yield Finding("policy-not-enforced", f"the policy cannot be enforced: {obstacle}", fix, severity="block")
    elif obstacle and task.enforce == "auto" and task.forbidden and command.known:
        fix = "remove the cause, or start it unguarded with `enforce: best-effort`"
        yield Finding("policy-not-enforced", f"the task's rules cannot hold: {obstacle}", fix, severity="block")
    if task.max_cost_usd and not (agent.reports_cost(launch) or agent.with_budget(launch, task.max_cost_usd)):
        message = "max_cost_usd cannot hold, since this command reports no cost and has no limit of its own"
        yield Finding("cost-unknown", message, COST_FIX)
    asked = [candidate.name for candidate in task.candidates if candidate.name]
    if asked and not any(is_same_model(name, each) for each in asked):
        message = f"the task names {', '.join(asked)}, but the command names {name}, which is judged and recorded"
        yield Finding("model-overridden", message, "take the model out of the command, or write {model} in its place")
    paths = tuple(command.attachments(task))
    if paths:
        decision = session.decide(ToolCall(tool="prompt", reads=paths, attached=True))
        for denial in decision.denials:
            yield attachment_finding(denial, "block" if decision.denied else "warn")


def attachment_finding(denial: Deny, severity: Severity) -> Finding:
    """A denial of a file that goes out with the prompt, where there is no call to refuse."""
    message = f"would be sent with the prompt, where no gate can stop it. {denial.reason}"
    fix = "name the file without attaching it: drop the @ or the flag before it"
    return Finding(denial.code or "policy-not-enforced", message, fix, denial.path, severity)


def fingerprint_of(session: Session, candidate: Candidate, inputs: Sequence[InputFile]) -> str:
    """Of the description, the inputs, the policy and the model as the task gives it."""
    task = session.task
    # Members are in their container's hash, and no provider refuses a named file of no known kind.
    files = [file for file in inputs if not file.container and not _is_of_no_kind(session, file)]
    # The ledger keeps these hashes, so the default has the name that it had when the first were stored.
    policy = (task.forbidden, task.system_prompt_addendum, task.enforce.replace("auto", "best-effort"), task.limits)
    model = (candidate.endpoint, candidate.provider, candidate.input)
    contents = sorted((file.path, file.sha256 or "") for file in files)
    contents += sorted((file.path, f"{len(file.copies)} copies") for file in files if file.copies)
    return sha256(to_json((task.description, contents, policy, model)).encode()).hexdigest()


def _is_of_no_kind(session: Session, file: InputFile) -> bool:
    return file.origin != "attachment" and file.kind is None and session.file_type(file.path) is None


def rejected_before(session: Session, candidate: Candidate, fingerprint: str) -> Iterator[Finding]:
    """Whether the provider's last word on this very request was a refusal."""
    for seen, attempt in session.ledger.history(session.task.id):
        # Where one side has no name it may be the same model, unless the task has been given one since.
        name = attempt.judged_model or attempt.model
        same_model = session.model.name in (None, name) or not (name or candidate.name)
        if seen != fingerprint or not same_model or not attempt.inputs:
            continue
        if attempt.status == "done":
            return
        if attempt.failure_class in INPUT_REFUSALS:
            message = f"attempt {attempt.number} failed with {attempt.failure_class} and nothing has changed since"
            fix = "fix the input, or change the description, policy or model; --force tries again as it is"
            yield Finding("input-rejected-before", f"{message}: {attempt.evidence}", fix, attempt.refused_file)
            return
