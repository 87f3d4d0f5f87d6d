"""One Model from all that the task, the ledger and the plugins know of a candidate."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

from msgspec.structs import replace

from prespawn.core.files import InputFile
from prespawn.core.findings import Finding
from prespawn.core.model import Candidate, Model, Source

_DIRECTNESS = (*get_args(Source), None)


def first_hand(candidate: Candidate, image_refusals: Iterable[tuple[Candidate, str]]) -> Iterator[Model]:
    """What the task says itself, and what a failure has taught."""
    yield Model(source="task", input=candidate.input, provider=candidate.provider, detail="the task's own `input`")
    candidate = candidate.without_secrets()  # as the ledger keeps it
    for place, evidence in image_refusals:
        # Without an agent's command the address of requests is unknown, so a refusal at any address holds.
        same_route = None in (place.base_url, candidate.base_url) or place.base_url == candidate.base_url
        if _address(place) == _address(candidate) and same_route:
            yield Model(source="learned", input=("text",), detail=f"it refused an image before: {evidence}")


def merged(name: str | None, answers: Sequence[Model]) -> Model:
    """Each field comes from the most direct source that has it."""
    ranked = sorted(answers, key=lambda model: _DIRECTNESS.index(model.source))
    fields = {field: _first_known(ranked, field) for field in Model.__struct_fields__}
    informant = next((model for model in ranked if model.input is not None), Model())
    return replace(Model(**fields), name=name, source=informant.source, detail=informant.detail)


def _first_known(models: Sequence[Model], field: str) -> Any:
    values = (getattr(model, field) for model in models)
    return next((value for value in values if value is not None), None)


def narrowed(main: Model, reported: Model, modalities: Iterable[str]) -> Model:
    """What an agent may be shown when its client reports another model than the task's: nothing that either refuses.

    A reported name never lifts a refusal, because a proxy may answer to every name with the task's model.
    """
    if main.name is None and main.input is None:
        return reported
    if not any(reported.refuses(modality) and not main.refuses(modality) for modality in modalities):
        return main
    return replace(reported, input=tuple(each for each in reported.input or () if not main.refuses(each)))


class Refusals:
    """What providers have refused in this run, by the model's name. It is kept from that model from then on."""

    def __init__(self) -> None:
        self.count = 0
        self.modalities: set[str] = set()  # of which media with no file, such as a screenshot, is withheld
        self._of_images: dict[str | None, str] = {}
        self._of_files: dict[tuple[str | None, str | None], str] = {}

    def note_images(self, model: Model, evidence: str) -> None:
        """It takes no images at all."""
        self._of_images[model.name] = evidence
        self.count += 1

    def note_files(self, model: Model, keys: Iterable[str], evidence: str) -> None:
        """`keys` are content hashes, or kinds of file."""
        self._of_files.update({(model.name, key): evidence for key in keys})
        self.count += 1

    def applied_to(self, model: Model) -> Model:
        if model.name not in self._of_images:
            return model
        rest = tuple(modality for modality in model.input or ("text",) if modality != "image")
        return replace(model, input=rest, source="learned", detail=self._of_images[model.name])

    def holds(self, digest: str, model: Model) -> bool:
        return (model.name, digest) in self._of_files

    def findings_on(self, file: InputFile, model: Model) -> Iterator[Finding]:
        evidence = self._of_files.get((model.name, file.sha256)) or self._of_files.get((model.name, file.kind))
        if evidence:
            fix = "go on without reading it, or extract what you need with a command-line tool"
            yield Finding("input-rejected-before", f"was refused by the provider: {evidence}", fix)


def _address(candidate: Candidate) -> str:
    return (candidate.endpoint or "").rstrip("/").removesuffix("/v1")
