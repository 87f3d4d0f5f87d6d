"""What a model takes: its modalities and its provider's limits, and whether a task's files fit them."""

from collections.abc import Iterable

from prespawn import Candidate, Command, Context, Finding, FindingCode, Model, Presentation, Report, hookimpl
from prespawn_builtin.models.judge import judge
from prespawn_builtin.models.reach import judge_description
from prespawn_builtin.models.totals import judge_together


@hookimpl
def prespawn_resolve_model(candidate: Candidate, context: Context) -> Iterable[Model]:
    from prespawn_builtin.models.resolve import resolve

    return resolve(candidate, context)


@hookimpl
def prespawn_judge_file(presentation: Presentation, context: Context) -> Iterable[Finding]:
    return judge(presentation, context)


@hookimpl
def prespawn_pre_spawn(report: Report, context: Context) -> Iterable[Finding]:
    return [*judge_description(context), *judge_together(report, context)]


@hookimpl
def prespawn_finding_codes() -> Iterable[FindingCode]:
    return (
        FindingCode("model-no-images", "block", "The model cannot be shown images.", convertible=True),
        FindingCode(
            "model-no-documents", "block", "The model cannot be shown PDFs, and this one has no text.", convertible=True
        ),
        FindingCode("pdf-read-as-text", "warn", "The model cannot be shown PDFs, so it gets this one's text."),
        FindingCode(
            "pdf-too-many-pages", "block", "The PDF has more pages than the limit.", convertible=True, about="limit"
        ),
        FindingCode(
            "image-format-unsupported",
            "block",
            "The provider or the agent does not take this image format.",
            convertible=True,
            about="reach",
        ),
        FindingCode("model-no-audio", "warn", "The model cannot be given audio.", about="reach"),
        FindingCode("model-no-video", "warn", "The model cannot be given video.", about="reach"),
        FindingCode(
            "agent-cannot-read",
            "warn",
            "The client cannot open it, and there is no text or copy.",
            convertible=True,
            about="reach",
        ),
        FindingCode("text-too-large", "warn", "The text cannot fit in the model's context."),
        FindingCode("request-too-large", "block", "The task's files are over a limit together.", about="limit"),
    )


@hookimpl
def prespawn_commands() -> Iterable[Command]:
    from prespawn_builtin.models import commands

    yield Command(
        name="models",
        summary="Show what is known of a model, update the catalog, or forget that a model refused images.",
        example="prespawn models show crusoeai/GLM-5.2-NVFP4",
        add_arguments=commands.add_arguments,
        run=commands.run,
    )
