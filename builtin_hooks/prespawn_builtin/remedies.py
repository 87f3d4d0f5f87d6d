"""Fixes that several checks give."""

from prespawn import Context, Limits, shell_word

_SWITCH = "set `convert: true` in a task file"

BY_PASSWORD = (
    "put the password in a variable and name that under `password_env` in a task file, "
    "or make an unlocked copy with `prespawn convert {path} --password-env VARIABLE`"
)


def by_converting(context: Context | None = None) -> str:
    """The fix for a finding that a copy would not have. With a `context`, the command names its model and client."""
    words = ["prespawn convert {path}"]
    if context:
        if context.task.limits != Limits() or context.task.forbidden:  # the command would know nothing of these
            return _SWITCH
        words += _flags_for(context)
    return f"{_SWITCH}, or make a copy with `{' '.join(words)}`"


def _flags_for(context: Context) -> list[str]:
    model, flags = context.model, []
    if model.name:
        flags.append(f"--model {shell_word(model.name)}")
    if model.input and model.source != "family":  # otherwise the name says as much
        flags.append(f"--model-input {shell_word(','.join(model.input))}")
    if context.agent and not context.agent.fallback:
        flags.append(f"--agent {shell_word(context.agent.name)}")
    return flags
