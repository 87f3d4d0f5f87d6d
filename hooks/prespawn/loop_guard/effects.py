"""A guess at what a shell command does: look, wait, or change something.

The guess errs towards "change", which only makes the loop guard more patient.
"""

import re
import shlex

from prespawn.conversation.tools import Effect

_LONGEST_COMMAND = 8_000  # anything longer is a script

_IN_A_SHELL = re.compile(r"(\S*/)?(ba|z)?sh -l?c ")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:[^"\\$`]|\\.|\$(?!\())*+\"""", re.DOTALL)
_HARMLESS_REDIRECT = re.compile(r"[\d&]?>>? ?(&[\d-]|/dev/(null|stderr|stdout))")
_LIST_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
_ANY_SEPARATOR = re.compile(r"[;\n|&()`]")
_PREFIX = re.compile(
    r"(\s|[{}!]|\w+=\S*|(if|then|else|elif|do|while|until|time|sudo|env|xargs|timeout \S+)\s|/\S*bin/)*+"
)
_WAITING_PROGRAMS = re.compile(
    r"sleep|Start-Sleep|wait|watch|wait-on|wait-for-it\S*|inotifywait|pg_isready|tail -[fF]"
    r"|gh (pr checks|run watch)|kubectl (wait|rollout status)|docker (compose )?wait"
)
_WAITS = re.compile(rf"({_WAITING_PROGRAMS.pattern})(\s|$)")
_SLEEPS_IN_CODE = re.compile(r"\b(time|asyncio)\.sleep\(")  # as in `python -c`
# These return at once, but ask after something that changes by itself, so asking again may bring news.
_POLLS = re.compile(
    r"(gh (run (view|list)|pr (view|status))|kubectl (get|describe|logs)|docker (compose )?(ps|logs)"
    r"|systemctl (status|is-active)|squeue|sacct|qstat|pgrep|jobs|nc -\w*z\w*)(\s|$)"
)
_ASKS_FOR_HEALTH = re.compile(r"\b(curl|wget)\b[^;|&\n]{0,400}/_?(health\w*|ready\w*|live\w*|status|ping)(?![\w.-])")
_LOOKS = re.compile(
    r"(ls|cat|head|tail|less|more|nl|wc|[ef]?grep|rg|ag|tree|file|stat|du|df|pwd|cd|echo|printf|which|type|command -v"
    r"|whoami|id|date|uname|ps|pgrep|lsof|env|printenv|export|set|test|\[\[?|true|false|exit|fi|done|for|diff"
    r"|cmp|uniq|cut|tr|jq|od|xxd|strings|basename|dirname|realpath|readlink|\w+sum|pdfinfo"
    r"|sort(?!.* (-[a-zA-Z]*o|--output))|awk(?!.* -i)|(source|\.) (_|\S*(activate|env|rc|profile))"
    r"|sed(?!.* (-[a-zA-Z]*i|--in-place))|find(?!.* -(delete|exec))|\S+ --(version|help)|pip3? (list|show|freeze)"
    r"|git( --no-pager| -C \S+)* (status|diff|log|show|blame|grep|ls-files|rev-parse))(\s|$)"
)
_SEARCHES = re.compile(r"([efpz]?grep|rg|ag|ack|find|fd|lsof|git( --no-pager| -C \S+)* grep)(\s|$)")


def script_of(command: str) -> str:
    """What `command` runs, without the `bash -c` that some clients put round it."""
    shell = _IN_A_SHELL.match(command)
    quoted = command[shell.end() :] if shell else ""
    if quoted.count("'") == 2 and quoted[0] == quoted[-1] == "'":  # the usual case; shlex is slow
        return quoted[1:-1].strip()
    if not shell or len(command) > _LONGEST_COMMAND:
        return command.strip()
    try:
        words = shlex.split(command)
    except ValueError:
        return command.strip()
    return words[2].strip() if len(words) == 3 else command.strip()


def effects_of(script: str) -> set[Effect]:
    if len(script) > _LONGEST_COMMAND:
        return {"change"}
    return _effects(_bare(script))


def waits(script: str) -> bool:
    """Every call is asked this, so a command is taken apart only if it names a program that waits."""
    if " -c " in script and _SLEEPS_IN_CODE.search(script, 0, _LONGEST_COMMAND):
        return True
    return _WAITING_PROGRAMS.search(script, 0, _LONGEST_COMMAND) is not None and "wait" in effects_of(script)


def polls(script: str) -> bool:
    """Whether `script` only asks how a service or a job is doing."""
    if len(script) > _LONGEST_COMMAND:
        return False
    asks_for_health = _ASKS_FOR_HEALTH.search(script) is not None
    if not asks_for_health and not _POLLS.search(script):
        return False
    has_polled = False
    for step in _steps(_bare(script)):
        if _POLLS.match(step) or (asks_for_health and step.startswith(("curl", "wget"))):
            has_polled = True
        elif not _LOOKS.match(step):
            return False
    return has_polled


def changes_first(script: str) -> bool:
    """Whether `script` may change something before its last step, as in `sed -i ... && pytest`."""
    if len(script) > _LONGEST_COMMAND:
        return True
    steps = _LIST_SEPARATOR.split(_bare(script).strip())
    return "change" in _effects(";".join(steps[:-1]))


def searches(script: str) -> bool:
    """Whether `script` runs a program that fails in silence when it finds nothing, as grep does."""
    return any(_SEARCHES.match(step) for step in _steps(_bare(script[-_LONGEST_COMMAND:])))


def _bare(script: str) -> str:
    """`script` without the quoted text and the redirects that could be mistaken for more commands."""
    return _HARMLESS_REDIRECT.sub("", _QUOTED.sub("_", script))


def _steps(bare: str) -> list[str]:
    """Each simple command, from the name of its program on."""
    steps = [_PREFIX.sub("", step, count=1) for step in _ANY_SEPARATOR.split(bare)]
    return [step for step in steps if step]


def _effects(bare: str) -> set[Effect]:
    effects: set[Effect] = {"change"} if ">" in bare else set()
    for step in _steps(bare):
        if _WAITS.match(step):
            effects.add("wait")
        elif _LOOKS.match(step):
            effects.add("look")
        else:
            effects.add("change")
    return effects
