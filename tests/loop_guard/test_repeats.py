import pytest

from prespawn import LoopGuard, Stop, Warn


def shell(command, output="", failed=False, **options):
    return {"tool": "bash", "input": {"command": command}, "output": output, "failed": failed, **options}


def tool(name, output, **arguments):
    return {"tool": name, "input": arguments, "output": output, "failed": False}


def letters(results, **settings):
    guard = LoopGuard(**settings)
    return "".join({Warn: "W", Stop: "S"}.get(type(guard.record(**result)), ".") for result in results)


STATUS = shell("git status", "nothing to commit")
FORTH, BACK = tool("edit", "done", old="a", new="b"), tool("edit", "done", old="b", new="a")
TEN_REPEATS = "...WWWWWWS"

# Each has the number of calls that are new, before the ten that are not.
LOOPS = {
    "one call": (1, [STATUS] * 11),
    "one silent call": (1, [shell("ls out/")] * 11),
    "an edit and its reversal": (2, [FORTH, BACK] * 6),
    "a cycle of five": (5, [shell(f"cat {name}", name) for name in "abcde"] * 3),
    "a failure that exits 0": (1, [shell("pytest | tail", f"1 failed, 2 passed in 0.{n}s") for n in range(11)]),
    "described anew": (1, [STATUS | {"input": {"command": "git status", "description": n}} for n in range(11)]),
    "a client's stamps": (1, [shell("ls", f"Chunk ID: {n}\nWall time: {n}.1 seconds\nOutput:\na") for n in range(11)]),
    "stamps on a long output": (
        1,
        [shell("ls", "line\n" * 900 + f"Process Group PGID: {7**n}") for n in range(11)],
    ),
    "one image": (1, [tool("screenshot", b"\x89PNG")] * 11),
    "one web page": (1, [shell("curl -s localhost:8000/status.html", "Welcome")] * 11),
    "a restart before each look": (1, [shell("./restart && curl -s localhost/health", "down")] * 11),
    "a mapping": (1, [tool("get_order", {"state": "open"}, id=1)] * 11),
    "one batch each": (1, [STATUS | {"batch": n} for n in range(11)]),
}

PROGRESS = {
    "new output each time": [shell("./next", f"row {n}") for n in range(30)],
    "a new time each time": [shell("date", f"10:00:{n:02}") for n in range(30)],
    "a change in the middle of a long output": [
        shell("cat a", "x\n" * 900 + f"{n}\n" + "x\n" * 900) for n in range(30)
    ],
    "new keys with the same value": [tool("next_task", {f"task {n}": "open"}) for n in range(30)],
    "new arguments each time": [shell(f"touch {n}") for n in range(30)],
    "one command in many folders": [
        tool("bash", "Up to date.", command="git pull", workdir=f"r{n}") for n in range(30)
    ],
    "something new after every third": [call for n in range(9) for call in (shell(f"touch {n}"), *[STATUS] * 3)],
    "sleeping": [shell("sleep 30; ./state", "running")] * 30,
    "polling in several calls": [shell("sleep 30"), shell("./state", "running"), shell("tail log", "...")] * 30,
    "asking for a server's health": [shell("curl -s 'http://localhost:8000/healthz' | jq .state", "starting")] * 30,
    "asking how a job is doing": [shell("cd app && gh run view 12 | head", "in_progress")] * 30,
    "a tool that waits": [tool("TaskOutput", "running", id="1")] * 30,
    "polling a running command": [tool("write_stdin", "", session_id=1, chars="")] * 30,
    "no output given": [{"tool": "bash", "input": "git status", "failed": False}] * 30,
    "one parallel batch": [STATUS | {"batch": 1}] * 30,
    "one each in many sub-agents": [STATUS | {"actor": n} for n in range(30)],
    "interrupted calls": [STATUS | {"interrupted": True}] * 30,
}


@pytest.mark.parametrize(("new", "results"), LOOPS.values(), ids=LOOPS)
def test_the_fourth_repeat_warns_and_the_tenth_stops(new, results):
    assert letters(results) == "." * new + TEN_REPEATS


@pytest.mark.parametrize("results", PROGRESS.values(), ids=PROGRESS)
def test_other_work_is_not_even_warned(results):
    assert set(letters(results)) == {"."}


def test_a_cycle_with_a_failure_in_it_is_a_loop():
    cycle = [FORTH, shell("pytest", "KeyError: 1", failed=True), BACK, shell("pytest", "KeyError: 2", failed=True)]
    assert letters(cycle * 4)[:14] == "...." + TEN_REPEATS


def test_a_turn_that_reads_many_files_again_is_warned_before_it_is_stopped():
    def reads(batch):
        return [tool("read_file", "text", path=n) | {"batch": batch} for n in range(15)]

    assert letters([*reads(1), *reads(2), reads(3)[0]]) == "." * 15 + "...W" + "." * 11 + "S"


def test_a_sub_agents_work_does_not_hide_the_main_agents_loop():
    results = [call for n in range(11) for call in (shell(f"touch {n}", actor="helper"), STATUS)]
    assert letters(results)[1::2] == "." + TEN_REPEATS


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"repeats": 0}, "......."),
        ({"threshold": 0}, "......."),
        ({"repeats": 3}, "..WSSSS"),
        ({"repeats": 1}, ".SSSSSS"),
    ],
)
def test_the_limit_can_be_set(settings, expected):
    assert letters([STATUS] * 7, **settings) == expected


def test_the_verdict_names_the_call():
    guard = LoopGuard()
    *_, stop = (guard.record(**STATUS) for _ in range(11))
    assert stop.failure_class == "agent-loop"
    assert stop.evidence.startswith("10 calls in a row brought nothing new: the last, `git status`, gave the same")
