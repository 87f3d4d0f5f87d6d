"""Who serves a candidate. Providers go by their ids at models.dev."""

import re

from prespawn import Candidate
from prespawn_builtin.models.addresses import host_of

SELF_HOSTED = ("ollama", "lmstudio", "llama.cpp", "vllm")
# These serve no Claude, GPT or Gemini, though several answer to those names so that clients need no change.
OPEN_MODELS_ONLY = (*SELF_HOSTED, "deepseek", "groq", "minimax", "mistral", "moonshotai", "xai", "zai")
# It parses a PDF itself for a model that cannot take one.
PARSES_PDFS = ("openrouter",)
# It reads a PDF by OCR, and shows the text and the pictures to a model that takes images.
READS_PDFS_BY_OCR = ("mistral",)
# Its list has the models that can be deployed, whereas a request names a deployment.
LISTS_BASE_MODELS = ("azure",)

_SPELLINGS = {
    "azure-openai": "azure",
    "azure-ai": "azure",
    "foundry": "azure",
    "bedrock": "amazon-bedrock",
    "gemini": "google",
    "google-vertex-anthropic": "google-vertex",
    "vertex": "google-vertex",
    "vertex-ai": "google-vertex",
    "hosted-vllm": "vllm",
    "llama-cpp": "llama.cpp",
    "llamacpp": "llama.cpp",
    "lm-studio": "lmstudio",
    "ollama-chat": "ollama",
    "z-ai": "zai",
    "z.ai": "zai",
}

# The first whose text is in the host's name.
_HOSTS = {
    "api.anthropic.com": "anthropic",
    "api.openai.com": "openai",
    "generativelanguage.googleapis.com": "google",
    "aiplatform.googleapis.com": "google-vertex",
    "bedrock-runtime.": "amazon-bedrock",
    "bedrock-mantle.": "amazon-bedrock",
    ".azure.com": "azure",
    "openrouter.ai": "openrouter",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.minimax.io": "minimax",
    "api.mistral.ai": "mistral",
    "api.moonshot.": "moonshotai",
    "api.x.ai": "xai",
    "api.z.ai": "zai",
}

# A prefix such as "openai/" or "google/" may name the maker or a protocol, so only these count as the provider.
_PREFIXES = (*SELF_HOSTED, "amazon-bedrock", "azure", "google-vertex", "groq", "openrouter")
# How Mistral's own API names its models. Their open weights go by other names.
_NAME_AT_MISTRAL = re.compile(r"mistral/.+|[a-z]+tral(?:-[a-z\d]+)?-(?:latest|\d{4})")


def provider_of(candidate: Candidate) -> str | None:
    """As the task says, else as its address or the shape of its name shows."""
    if candidate.provider:
        return _respell(candidate.provider)
    address, name = address_of(candidate), (candidate.name or "").lower()
    if not address and _NAME_AT_MISTRAL.fullmatch(name):
        return "mistral"
    return provider_at(address) or _by_name(name)


def address_of(candidate: Candidate) -> str:
    """Where its requests go; empty for the vendor's own API."""
    if candidate.endpoint or candidate.base_url is not None:
        return candidate.endpoint or candidate.base_url or ""
    # With no agent to ask, the candidate's own environment is the best guide.
    return next((value for name, value in candidate.env.items() if name.endswith(("_BASE_URL", "_API_BASE"))), "")


def provider_at(address: str) -> str | None:
    host = host_of(address)
    return next((provider for part, provider in _HOSTS.items() if part in host), None)


def _respell(provider: str) -> str:
    provider = provider.lower().replace("_", "-").replace(" ", "-")
    return _SPELLINGS.get(provider, provider)


def _by_name(name: str) -> str | None:
    prefix, slash, _ = name.partition("/")
    if slash and _respell(prefix) in _PREFIXES:
        return _respell(prefix)
    if ":bedrock:" in name or "anthropic.claude" in name or "amazon.nova" in name:
        return "amazon-bedrock"
    if name.startswith(("projects/", "publishers/")) or ("claude" in name and "@" in name):
        return "google-vertex"
    return None
