"""How much each provider's API takes.

Sources conflict and limits keep rising, so `limits` holds the most lenient current figure and `doubtful` the strictest.
"""

from typing import NamedTuple

from msgspec import structs

from prespawn import Limits, Model

MIB = 1024**2
_LONG_CONTEXT = 1_000_000
_WEB_FORMATS = ("png", "jpeg", "gif", "webp")


def _before_base64(characters: int) -> int:
    return characters * 3 // 4


class _ProviderLimits(NamedTuple):
    source: str
    limits: Limits = Limits()
    doubtful: Limits = Limits()


# By the model's maker and then by who serves it; None is anyone. The second kind of row amends the first.
_ROWS = {
    ("anthropic", None): _ProviderLimits(
        "platform.claude.com/docs/en/build-with-claude, 2026-10",
        Limits(
            pdf_pages=600,
            request_pages=600,
            request_bytes=_before_base64(128 * MIB),
            image_bytes=_before_base64(10 * MIB),
            image_side=8000,
            crowded_image_side=3000,
            image_count=600,
            image_formats=_WEB_FORMATS,
        ),
        Limits(request_bytes=_before_base64(32 * MIB), image_bytes=_before_base64(5 * MIB), crowded_image_side=2000),
    ),
    ("anthropic", "amazon-bedrock"): _ProviderLimits(
        "docs.aws.amazon.com/bedrock and platform.claude.com/docs/en/api/overview, 2026-12",
        Limits(request_bytes=_before_base64(32 * MIB), image_bytes=_before_base64(5 * MIB)),
        Limits(request_bytes=_before_base64(20 * MIB), pdf_pages=100, request_pages=100, image_count=20),
    ),
    ("anthropic", "google-vertex"): _ProviderLimits(
        "platform.claude.com/docs/en/api/overview, 2026-12",
        Limits(request_bytes=_before_base64(32 * MIB)),
        Limits(request_bytes=_before_base64(30 * MIB)),
    ),
    ("anthropic", "azure"): _ProviderLimits(
        "platform.claude.com/docs/en/api/overview, 2026-12", Limits(request_bytes=_before_base64(32 * MIB))
    ),
    ("openai", None): _ProviderLimits(
        "developers.openai.com/api/docs/guides, 2026-12",
        Limits(
            pdf_bytes=50 * MIB,
            request_pdf_bytes=50 * MIB,
            request_bytes=_before_base64(512 * MIB),
            image_count=1500,
            image_formats=_WEB_FORMATS,
        ),
        Limits(image_bytes=20 * MIB),
    ),
    ("openai", "azure"): _ProviderLimits(
        "learn.microsoft.com/azure/foundry/openai, 2026-12", doubtful=Limits(image_count=10)
    ),
    ("google", None): _ProviderLimits(
        "ai.google.dev/gemini-api/docs, 2026-12",
        Limits(
            pdf_bytes=50 * MIB,
            pdf_pages=1000,
            request_bytes=100 * MIB,
            image_count=3600,
            image_formats=(*_WEB_FORMATS, "heic", "heif", "avif", "bmp", "tiff"),  # as its SDK lists them
        ),
        Limits(request_bytes=_before_base64(20 * MIB), image_formats=("png", "jpeg", "webp", "heic", "heif")),
    ),
    ("google", "google-vertex"): _ProviderLimits(
        "docs.cloud.google.com/vertex-ai/generative-ai/docs/multimodal, 2026-12",
        Limits(pdf_bytes=256 * MIB, pdf_pages=3000, request_bytes=256 * MIB, image_bytes=30 * MIB),
        Limits(pdf_bytes=50 * MIB, pdf_pages=1000, image_bytes=7 * MIB),
    ),
    ("mistral", None): _ProviderLimits(
        "github.com/mistralai/platform-docs-public, 2026-08",
        Limits(pdf_bytes=50 * MIB, pdf_pages=1000, image_bytes=20 * MIB, image_formats=_WEB_FORMATS),
        Limits(image_bytes=10 * MIB, image_count=8),
    ),
    ("xai", None): _ProviderLimits(
        "docs.x.ai/docs/guides, 2026-12",
        Limits(pdf_bytes=50 * MIB, image_bytes=20 * MIB, image_formats=("png", "jpeg")),
    ),
    ("amazon-bedrock", None): _ProviderLimits(
        "docs.aws.amazon.com/nova/latest/userguide, 2026-12",
        Limits(image_formats=_WEB_FORMATS),
        # Nova takes far more by way of S3, so the cap on an upload is only the strictest figure.
        Limits(request_pdf_bytes=25 * MIB, image_bytes=_before_base64(5 * MIB), image_side=8000, image_count=20),
    ),
    (None, "amazon-bedrock"): _ProviderLimits(
        "docs.aws.amazon.com/bedrock, 2026-12",
        Limits(image_formats=_WEB_FORMATS),
        Limits(image_bytes=_before_base64(5 * MIB), image_side=8000, image_count=20),
    ),
    (None, "groq"): _ProviderLimits(
        "console.groq.com/docs/vision, 2026-12",
        Limits(request_bytes=20 * MIB, image_count=5),
        Limits(request_bytes=_before_base64(4 * MIB), image_count=3),
    ),
    (None, "ollama"): _ProviderLimits(
        "github.com/ollama/ollama, 2026-08", doubtful=Limits(image_formats=("png", "jpeg", "webp"))
    ),
    (None, None): _ProviderLimits("the formats that most APIs take", doubtful=Limits(image_formats=_WEB_FORMATS)),
}

# Their guides allow still GIFs only. Other providers, Azure among them, take an animation's first frame.
REFUSE_ANIMATED_GIFS = ("openai", "mistral")

# Claude takes less when its context window is under a million tokens.
_SHORT_CONTEXT = {"anthropic": Limits(pdf_pages=100, request_pages=100, image_count=100)}


def with_limits(model: Model, maker: str | None) -> Model:
    """`model` with the limits of its maker's API as its provider serves it."""
    general = _ROWS[maker, None] if maker else _ProviderLimits("")
    row = _ROWS.get((maker, model.provider), _ROWS[maker, None])
    limits, doubtful = _overlay(general.limits, row.limits), _overlay(general.doubtful, row.doubtful)
    if maker in _SHORT_CONTEXT:
        if model.context_tokens is None:
            doubtful = _overlay(_SHORT_CONTEXT[maker], doubtful)
        elif model.context_tokens < _LONG_CONTEXT:
            limits = _overlay(limits, _SHORT_CONTEXT[maker])
    return structs.replace(model, limits=limits, doubtful_limits=doubtful, limits_source=row.source)


def _overlay(base: Limits, changes: Limits) -> Limits:
    return structs.replace(base, **{key: value for key, value in structs.asdict(changes).items() if value is not None})
