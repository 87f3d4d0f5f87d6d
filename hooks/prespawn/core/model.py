"""Models: those that a task asks for, and what is known of them."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from prespawn.core.secrets import without_secrets

# From the most direct to the least.
Source = Literal["task", "learned", "endpoint", "catalog", "family"]


class Limits(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How much a model may be shown. `None` is no limit. Bytes are those of the file, before any encoding."""

    file_bytes: int | None = None
    pdf_bytes: int | None = None
    pdf_pages: int | None = None
    image_bytes: int | None = None
    image_side: int | None = None  # pixels, on the longer side
    image_count: int | None = None
    image_formats: tuple[str, ...] | None = None  # "png", "jpeg", ...
    request_bytes: int | None = None  # all of a task's attachments together
    request_pdf_bytes: int | None = None
    request_pages: int | None = None
    crowded_image_side: int | None = None  # pixels, when a request has more than 20 images


class Candidate(Struct, frozen=True, kw_only=True):
    """A model that may run the task."""

    name: str | None = None
    provider: str | None = None
    endpoint: str | None = None  # the only address that prespawn may ask
    api_key_env: str | None = None
    input: tuple[str, ...] | None = None
    serves: tuple[str, ...] = ()  # `for` in the task file
    env: dict[str, str] = {}
    # Where the agent's own settings send requests: "" for its vendor, None when the agent is unknown. Never asked.
    base_url: str | None = None

    def without_secrets(self) -> "Candidate":
        """Fit to be kept: with no environment, and no password or query in an address."""
        endpoint, base_url = (url and without_secrets(url) for url in (self.endpoint, self.base_url))
        return replace(self, env={}, endpoint=endpoint, base_url=base_url)


class Model(Struct, frozen=True, kw_only=True):
    """What is known of a candidate. Each plugin fills in what it knows; for each field the most direct source wins."""

    name: str | None = None
    source: Source | None = None  # in the merged model, the source of `input`
    detail: str | None = None  # the rule, row or reply behind `source`, for people
    input: tuple[str, ...] | None = None  # "text", "image", "pdf", ...; None when unknown
    unlisted: tuple[str, ...] | None = None  # what it may take too: rules for names do not tell of audio and video
    provider: str | None = None
    context_tokens: int | None = None
    limits: Limits | None = None  # above these the provider refuses
    doubtful_limits: Limits | None = None  # above these, sources disagree
    limits_source: str | None = None
    unavailable: str | None = None  # why it cannot serve now
    doubt: str | None = None  # why it is only taken to be available

    @property
    def called(self) -> str:
        """In a message."""
        return self.name or "the model"

    def takes(self, modality: str) -> bool | None:
        """Whether it can be shown "image", "pdf" and so on; None when nobody knows."""
        if self.input is not None and modality in self.input:
            return True
        if self.input is None or (self.source == "family" and modality in (self.unlisted or ())):
            return None
        return False

    def refuses(self, modality: str | None) -> bool:
        """Whether it is known not to take this."""
        return modality is not None and self.takes(modality) is False
