"""Where the body of a request to a provider keeps its conversation."""

from collections.abc import Mapping

# In Messages and Chat Completions, in Responses and Interactions, and in Gemini.
HISTORY_KEYS = ("messages", "input", "contents")
_CONTINUATION_KEYS = ("previous_response_id", "previous_interaction_id", "conversation", "cachedContent")


def is_continued(request: object) -> bool:
    """Whether the provider holds the start of the conversation, so that the request has only its end."""
    if not isinstance(request, Mapping):
        return False
    thread = request.get("thread")  # Anthropic's
    continues_a_thread = isinstance(thread, Mapping) and thread.get("type") == "continue"
    return continues_a_thread or any(request.get(key) for key in _CONTINUATION_KEYS)
