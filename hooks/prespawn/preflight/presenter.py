"""What the model gets for a file: its bytes, its text, its copies or nothing. This is the one place that decides."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from prespawn.core.allowance import Allowance
from prespawn.core.files import FileType, InputFile, Sidecar
from prespawn.core.findings import Finding, blocks
from prespawn.core.presentation import Converted, Presentation
from prespawn.files.derived import Derived, Made, Wanted
from prespawn.files.globs import Globs
from prespawn.files.lookup import FileLookup
from prespawn.preflight.target import target_for

_FOR_TOOLS = "if tools are to work on it, put its extension under `forbid_tool_on_extension`"
_COPY_FAILS = "export it again from the program that made it, or list it under ignore_inputs"


@dataclass(frozen=True, kw_only=True)
class Presenter:
    """For one model and client. A file goes through `outline`, `judge_all` and `convert_all`, in that order."""

    files: FileLookup
    allowance: Allowance
    derived: Derived | None  # None where no text or copy is made, as in a scan
    ask_judges: Callable[[Presentation], list[Finding]]
    may_hand_over: Callable[[str], bool]
    passwords: Mapping[str, str]  # the environment that holds them
    patience: float | None  # seconds to wait for a text

    def present_all(self, files: Sequence[InputFile], *, ahead: bool = False) -> list[Presentation]:
        """`ahead` also makes the texts that the agent may want later, and not only those that replace a file."""
        converted = self.convert_all(self.judge_all(files, ahead=ahead))
        return [self._blocked_if_nothing_is_left(shown) for shown in converted]

    def _blocked_if_nothing_is_left(self, shown: Presentation) -> Presentation:
        """What would only warn of a part that is lost blocks when the model gets none of the file."""
        if not self._gives_nothing(shown) or self._is_left_to_tools(shown) or self._is_let_through(shown):
            return shown
        failure = shown.not_extracted.code if shown.not_extracted else None

        def as_block(finding: Finding) -> Finding:
            if finding.severity == "block" or not (finding.code == failure or self._is_about(finding, "reach")):
                return finding
            return replace(finding, fix="; or ".join(filter(None, (finding.fix, _FOR_TOOLS))), severity="block")

        return replace(shown, findings=tuple(self.files.graded(map(as_block, shown.findings))))

    def _gives_nothing(self, shown: Presentation) -> bool:
        """A blank document gives all that it has. A recording is nearly always meant for tools."""
        if shown.cause is None or shown.converted or shown.file.kind in (None, "audio", "video", "notebook"):
            return False
        text = shown.text
        if text is None:
            return True
        sees_members = text.members and not self.allowance.model.refuses("image")
        return bool(text.left_out) and not (text.has_text or sees_members)

    def _is_left_to_tools(self, shown: Presentation) -> bool:
        return shown.cause == "rule" and self.files.task.leaves_to_tools(self.files.true_name(shown.file.path))

    def _is_let_through(self, shown: Presentation) -> bool:
        """Whether the task has chosen to go on with a broken or locked file."""
        faults = self.files.inspected(shown.file.path).inspection.faults
        return any(fault.code in self.files.task.severity for fault in faults)

    def _is_about(self, finding: Finding, subject: str) -> bool:
        return self.files.code_of(finding).about == subject

    # The file itself

    def outline(self, file: InputFile) -> Presentation:
        """Whether its own bytes go to the model. Nothing is made, and no plugin is asked."""
        file_type = self.files.true_type(file.path)
        cause = self._cause(file, file_type)
        has_text_form = file_type is not None and file_type.has_text and file_type.modality is not None
        faults = tuple(map(self._lenient_on_syntax, self.files.faults_of(file.path)))
        return Presentation(
            file=file,
            cause=cause,
            withheld=cause == "rule" or (cause is not None and has_text_form),
            intact=file.sha256 is not None and not blocks(faults),
            sent=(file,) if cause in (None, "format") and file.amounts else (),
            objections=faults,
            findings=faults,
        )

    def _lenient_on_syntax(self, fault: Finding) -> Finding:
        if not self._is_about(fault, "syntax") or fault.code in self.files.task.severity:
            return fault
        return replace(fault, severity="warn")

    def _cause(
        self, file: InputFile, file_type: FileType | None
    ) -> Literal["rule", "model", "client", "format"] | None:
        task, opens = self.files.task, self.allowance.opens
        if task.forbidden and any(task.forbids("read", name) for name in {file.path, self.files.true_name(file.path)}):
            return "rule"
        if file_type is None:
            return None
        if self.allowance.model.refuses(file_type.modality):
            return "model"
        if file_type.opaque or opens.refuses(file_type.modality, file.bytes):
            return "client"
        return "format" if opens.refuses_format(file_type.modality, file.facts.get("format")) else None

    def judge_all(self, files: Sequence[InputFile], *, ahead: bool = False) -> list[Presentation]:
        outlines = [self.outline(file) for file in files]
        wanting = [shown for shown in outlines if shown.withheld or (ahead and self._is_better_as_text(shown))]
        with_text = {shown.file.path: shown for shown in self.with_texts(wanting)}
        return [self._judged(with_text.get(shown.file.path, shown)) for shown in outlines]

    def _is_better_as_text(self, shown: Presentation) -> bool:
        """Whether the client cannot send the file, or only in part or with trouble."""
        file = shown.file
        is_long = file.kind == "pdf" and self.allowance.opens.is_too_much_at_once(file.pages, file.bytes)
        return shown.cause == "client" or is_long or bool(file.facts.get("needs_sidecar"))

    def _judged(self, shown: Presentation) -> Presentation:
        if not shown.intact:
            return shown
        findings = (*shown.findings, *self.files.graded(self.ask_judges(shown), shown.file.path))
        return replace(shown, objections=findings, findings=findings) if findings else shown

    # Its text

    def with_texts(self, presentations: Sequence[Presentation]) -> list[Presentation]:
        """Each with its text, or with the reason why it has none."""
        wanting = [shown.file.path for shown in presentations if shown.text is None and self._has_text(shown)]
        if not wanting or self.derived is None:
            return list(presentations)
        allowed = {path: self.files.locate(path) for path in wanting if self.may_hand_over(path)}
        contents = {located: self.files.inspected(located).contents for located in allowed.values()}
        made = self.derived.texts(contents, self.patience)
        texts = {path: made[located] for path, located in allowed.items()}
        return [self._with_text(shown, texts.get(shown.file.path)) for shown in presentations]

    def _has_text(self, shown: Presentation) -> bool:
        file_type = self.files.true_type(shown.file.path)
        return shown.intact and file_type is not None and file_type.has_text

    def _with_text(self, shown: Presentation, text: Sidecar | Finding | None) -> Presentation:
        if isinstance(text, Finding):
            failures = [each for each in self.files.graded([text], shown.file.path) if each not in shown.findings]
            return replace(shown, not_extracted=text, findings=(*shown.findings, *failures))
        if text is None:
            return shown
        file = replace(shown.file, sidecar=text.path, facts=shown.file.facts | text.facts)
        return replace(shown, file=file, text=text)

    # Its copies

    def convert_all(self, judged: Sequence[Presentation], *, again: bool = True) -> list[Presentation]:
        """Give copies to the files that need them. With `again`, a copy may be converted in its turn."""
        wanted = {shown.file.path: self._wanted(shown) for shown in judged}
        made = self._make({path: each for path, each in wanted.items() if isinstance(each, Wanted)})
        results = {path: each if isinstance(each, Finding) else made.get(path) for path, each in wanted.items()}
        return [self._with_result(shown, results[shown.file.path], again=again) for shown in judged]

    def pictures_of(self, shown: Presentation, pages: tuple[int, ...]) -> Converted | Finding | None:
        target = replace(target_for(shown, self.files.task, self.allowance), pages=pages)
        path = shown.file.path
        result = self._make({path: Wanted(self.files.inspected(path).contents, target)})[path]
        if isinstance(result, Converted):
            return _first_block(self.judge_all(self._inspect(result.paths))) or result
        return result

    def password_variable(self, path: str) -> str | None:
        """The variable that holds this file's password. The last glob wins, as a task's come after its project's."""
        task = self.files.task
        for glob, variable in reversed(task.password_env.items()):
            names = {self.files.locate(path), os.path.normpath(task.workdir / path)}
            if any(map(Globs([glob], task.glob_folders).matches, names)):
                return variable
        return None

    def _wanted(self, shown: Presentation) -> Wanted | Finding | None:
        """None for a file that reaches the model as it is, or has a fault that no copy would fix."""
        file, task = shown.file, self.files.task
        curable = [finding for finding in shown.objections if self.files.code_of(finding).convertible]
        pages_without_text = shown.text.pages_without_text if shown.text and shown.withheld else ()
        if not (curable or pages_without_text or (file.kind == "image" and shown.withheld)):
            return None
        if file.sha256 is None or blocks(finding for finding in shown.objections if finding not in curable):
            return None
        locks = [finding for finding in curable if self._is_about(finding, "password")]
        variable = self.password_variable(file.path) if locks else None
        is_allowed = variable is not None if locks else self._may_convert(shown)
        if self.derived is None or not is_allowed or not self.may_hand_over(file.path):
            return None
        codes = tuple(sorted({finding.code for finding in curable}))
        target = replace(target_for(shown, task, self.allowance), codes=codes, pages_without_text=pages_without_text)
        wanted = Wanted(self.files.inspected(file.path).contents, target)
        if variable is None:
            return wanted
        if not self.passwords.get(variable):
            return Finding(locks[0].code, f"the variable {variable} is not set", f"put the password in {variable}")
        return wanted._replace(password=self.passwords[variable])

    def _may_convert(self, shown: Presentation) -> bool:
        """No copy is sure to have all of a broken file, or of an image that the model may not see."""
        if self.files.task.convert != "lossless":
            return self.files.task.convert is True
        return shown.intact and not (shown.file.kind == "image" and shown.cause in ("rule", "model"))

    def _make(self, wanted: Mapping[str, Wanted]) -> dict[str, Made]:
        if not wanted or self.derived is None:
            return dict.fromkeys(wanted)
        made = self.derived.make_all({self.files.locate(path): each for path, each in wanted.items()})
        copies = [copy for result in made.values() if isinstance(result, Converted) for copy in result.shown]
        self.files.inspector.inspect_all([copy for copy in copies if not self.files.inspector.has_seen(copy)])
        results = {path: made[self.files.locate(path)] for path in wanted}
        for path, result in results.items():
            if isinstance(result, Finding) and wanted[path].password and self._is_about(result, "password"):
                fix = f"put the right password in the variable {self.password_variable(path)}"
                results[path] = replace(result, fix=fix)
        return results

    def _with_result(self, shown: Presentation, result: Made, *, again: bool) -> Presentation:
        """Copies are presented like any input. An unlocked or rebuilt document may need its text, or more copies."""
        if not isinstance(result, Converted):
            return self._not_converted(shown, result) if result else shown
        only_adds = shown.withheld and shown.text is not None  # to the text that the model gets in any case
        if result.lacks and self.files.task.convert is not True and not only_adds:
            return self._not_converted(shown, Finding(result.notice.code, f"it would lose {'; '.join(result.lacks)}"))
        is_one_document = len(result.paths) == 1 and len(result.shown) == 1
        copies = self.judge_all(self._inspect(result.shown), ahead=is_one_document)
        if is_one_document and again:
            copies = self.convert_all(copies, again=False)
        failure = _first_block(copies)
        if failure:
            return self._not_converted(shown, failure)
        if is_one_document:
            result = _followed_by(result, copies[0])
        return self._converted(shown, result, copies)

    def _inspect(self, paths: Iterable[str]) -> list[InputFile]:
        return [self.files.inspect(path) for path in paths]

    def _converted(self, shown: Presentation, converted: Converted, copies: Sequence[Presentation]) -> Presentation:
        if converted.sidecar:
            shown = self._with_text(shown, converted.sidecar)
        left = [finding for finding in shown.findings if not self.files.code_of(finding).convertible]
        if self.files.task.convert == "lossless" and self._is_left_to_tools(shown):  # and those find no text either
            left += [each for each in shown.findings if each not in left and self._is_about(each, "reach")]
        warnings = {
            finding.code: Finding(finding.code, f"its copy {finding.message}", severity="warn")
            for copy in reversed(copies)
            for finding in copy.findings
            if finding.code != converted.notice.code
        }
        return replace(
            shown,
            file=replace(shown.file, copies=converted.paths),
            converted=converted,
            sent=tuple(sent for copy in copies for sent in copy.sent),
            findings=(*left, *self.files.graded([converted.notice, *warnings.values()], shown.file.path)),
        )

    def _not_converted(self, shown: Presentation, failure: Finding) -> Presentation:
        """The findings that a copy would have done away with say why there is none."""

        def amended(finding: Finding) -> Finding:
            message = f"{finding.message}; it was not converted: {failure.message}"
            return replace(finding, message=message, fix=failure.fix or finding.fix)

        findings = [amended(each) if self.files.code_of(each).convertible else each for each in shown.findings]
        return replace(shown, not_converted=failure, findings=tuple(self.files.graded(findings)))


def _first_block(copies: Iterable[Presentation]) -> Finding | None:
    for copy in copies:
        for finding in copy.findings:
            if finding.severity == "block":
                fix = copy.not_converted.fix if copy.not_converted else None
                return Finding(finding.code, f"its copy {finding.message} ({finding.code})", fix or _COPY_FAILS)
    return None


def _followed_by(first: Converted, copy: Presentation) -> Converted:
    """A conversion that gave one document, with what the model gets for that document."""
    second = copy.converted
    if second:
        summary = f"{first.summary}, and then {second.summary}"
        withheld = (*first.shown, *second.withheld)
        return replace(second, summary=summary, lacks=first.lacks + second.lacks, withheld=withheld)
    if copy.text and copy.cause:
        return replace(first, sidecar=copy.text, shown=(), withheld=first.shown)
    return replace(first, sidecar=copy.text)
