"""What a host says to Claude Code over stream-json, and the error that it understands. Qwen Code has copied both."""

from prespawn import Prompt
from prespawn_builtin.agents.kit.arguments import Arguments
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, prose


def prompt_in(message: Json) -> Prompt | None:
    if message.get("type") != "user":
        return None
    content = object_at(message, "message").get("content")
    starts_turn = message.get("shouldQuery") is not False
    return Prompt(text=prose(content), blocks=tuple(objects_in(content)), starts_turn=starts_turn)


def error_lines(arguments: Arguments, reason: str, request: Json) -> list[Json]:
    """An SDK begins with a control request, and waits for its response before it reads anything else."""
    if arguments.value("--output-format") not in ("json", "stream-json"):
        return []
    result = {
        "type": "result",
        "subtype": "error_during_execution",
        "is_error": True,
        "session_id": "",
        **dict.fromkeys(("duration_ms", "duration_api_ms", "num_turns", "total_cost_usd"), 0),
        "usage": {"input_tokens": 0, "output_tokens": 0},
        "modelUsage": {},
        "permission_denials": [],
        "result": reason,
        "errors": [reason],
        "error": {"message": reason},
    }
    if request.get("type") != "control_request":
        return [result]
    response = {"subtype": "error", "request_id": request.get("request_id"), "error": reason}
    return [{"type": "control_response", "response": response}, result]
