import pytest

from prespawn import LoopGuard, Stop, UsageError, Warn

BANNER = "".join(f"[setup] loading plugin {n} ... done\n" for n in range(40))


def traceback(error="KeyError: 'id'", path="app.py"):
    return f'Traceback (most recent call last):\n  File "{path}", line 3, in <module>\n    main()\n{error}\n'


def fails(output, command="python app.py", **options):
    return {"tool": "Bash", "input": {"command": command}, "output": output, "failed": True, **options}


def passes(command):
    return {"tool": "Bash", "input": {"command": command}, "failed": False}


def noisy(n):
    error = f"2026-03-0{n} 10:0{n}:00 TimeoutError: <Job at 0x7f00a{n}b000> in pid 41{n}0 after 1.{n}s"
    return f"tip of the day: {'abc'[n - 1]}\n{traceback(error, f'/tmp/tmpq{n}x_81kz/app.py')}Exit code {n}"


A, B = fails(traceback()), fails(traceback("ValueError: empty"))
READ = {"tool": "Read", "input": {"file_path": "app.py"}, "output": "main()", "failed": False}
EDIT = {"tool": "Edit", "input": {"file_path": "app.py"}, "failed": False}
BROKEN_SITE = f"Error processing line 1 of /site/a.pth:\n\n{traceback('ImportError: a')}\nRemainder of file ignored\n"
PENDING = "build  pending\nsome checks were not successful"

# The last result of each is the one that stops the run.
LOOPS = {
    "one traceback three times": [A, A, A],
    "the same under noise": [fails(noisy(n)) for n in (1, 2, 3)],
    "the same with reads in between": [A, READ, passes("ls -la"), A, passes("cat app.py | head"), A],
    "the same with files opened in between": [A, READ | {"tool": "open_file"}, A, READ | {"tool": "open_file"}, A],
    "one silent failure after each edit": [EDIT, fails("", "./check.sh")] * 9,
    "one silent comparison after each edit": [EDIT, fails("Exit code 1", "cmp -s out expected")] * 9,
    "one traceback above output that varies": [fails(f"{traceback()}took row {name}") for name in "abc"],
    "one crash below a traceback that Python ignores": [
        fails(BROKEN_SITE + traceback(), f"python {flag} app.py") for flag in ("", "-u", "-B", "-s", "-I")
    ],
    "the same however the command is spelt": [
        fails(traceback(), f"python {flag} app.py") for flag in ("", "-u", "-B", "-s", "-I")
    ],
    "two failures in turn": [A, B, A, B, A],
    "two lists of commands in turn": [fails("a", "make && ./a"), fails("b", "make && ./b")] * 2
    + [fails("a", "make && ./a")],
    "one failure nine times with an edit before each": [EDIT, A] * 9,
    "three times since the last edit": [A, A, EDIT, A, A, A],
    "one edit that keeps failing": [EDIT | {"failed": True, "output": "String not found"}] * 3,
    "one silent command, described anew": [
        fails("") | {"input": {"command": "grep x a", "description": words}} for words in "abc"
    ],
    "one missing program": [fails("bash: pdftotext: command not found", f"pdftotext {name}.pdf") for name in "abcde"],
    "three batches": [A | {"batch": 1}, A | {"batch": 1}, A | {"batch": 2}, A | {"batch": 3}],
    "one sub-agent among others": [A | {"actor": actor} for actor in "abaca"],
    "exceptions": [{"tool": "lookup", "input": {"id": 1}, "output": KeyError(1), "failed": True}] * 3,
    "bytes, then blocks": [fails(b"boom"), fails(["boom"]), fails({"stderr": "boom"})],
}

PROGRESS = {
    "three exceptions behind one banner": [fails(BANNER + traceback(f"{name}Error")) for name in ("Key", "OS", "Type")],
    "three failing tests": [fails(f"FAILED t.py::test_{name}\n1 failed in 0.1s", "pytest") for name in "abc"],
    "three missing programs": [
        fails(f"bash: {name}: command not found", f"{name} a.pdf") for name in ("pdftotext", "mutool", "qpdf")
    ],
    "three greps that find nothing": [fails("Exit code 1", f"grep {word} a") for word in "abc"],
    "three missing files": [
        READ | {"input": {"file_path": name}, "output": "File does not exist.", "failed": True} for name in "abc"
    ],
    "three dead addresses": [fails("curl: (22) returned error: 404", f"curl -f localhost/{page}") for page in "abc"],
    "three dead addresses, by a tool": [
        {"tool": "fetch", "input": page, "output": "HTTPError: 404", "failed": True} for page in "abc"
    ],
    "one parallel batch": [A | {"batch": "turn 1"}] * 3,
    "three sub-agents": [A | {"actor": actor} for actor in "abc"],
    "an edit before each": [EDIT, A] * 8,
    "a command that may write before each": [passes("sed -i s/a/b/ app.py"), A] * 8,
    "an edit in the failing command": [
        fails(traceback(), f"sed -i s/a/{n}/ app.py && python app.py") for n in range(8)
    ],
    "polling": [fails(PENDING, "sleep 30; gh pr checks")] * 20,
    "polling in two calls": [passes("sleep 30"), fails(PENDING, "./status")] * 20,
    "interrupted calls": [A | {"interrupted": True}] * 5,
    "a failure that was cured each time": [A, A, passes("python app.py")] * 9,
    "a search that finds nothing after each edit": [EDIT, fails("", "grep -r TODO src")] * 20,
    "successes with no output given": [passes("git status")] * 20,
    "a traceback at every start, then different results": [
        fails(f"{traceback(path='sitecustomize.py')}{name}: 0 rows", f"python {name}.py") for name in "abcdef"
    ],
    "different results, then a traceback that Python ignores": [
        fails(f"{name}: 0 rows\n{BROKEN_SITE}", f"python {name}.py") for name in "abcdef"
    ],
    "one command whose results change below a traceback that Python ignores": [
        fails(f"{BROKEN_SITE}{n} rows differ") for n in range(12)
    ],
}


def verdicts(results, threshold=3):
    guard = LoopGuard(threshold)
    return [guard.record(**result) for result in results]


def letters(results, threshold=3):
    return "".join({Warn: "W", Stop: "S"}.get(type(verdict), ".") for verdict in verdicts(results, threshold))


@pytest.mark.parametrize("results", LOOPS.values(), ids=LOOPS)
def test_a_loop_is_warned_of_and_then_stopped(results):
    found = letters(results)
    assert found.index("W") < found.index("S") == len(results) - 1


@pytest.mark.parametrize("results", PROGRESS.values(), ids=PROGRESS)
def test_other_work_goes_on(results):
    assert "S" not in letters(results)


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0, "....."), (1, "SSSSS"), (2, ".SSSS"), (3, ".WSSS"), (5, "...WS")]
)
def test_the_warning_comes_one_repetition_before_the_threshold(threshold, expected):
    assert letters([A] * 5, threshold) == expected


def test_verdicts_name_the_command_and_the_error():
    _, warning, stop = verdicts([A] * 3)
    assert warning.message.startswith("`python app.py` failed the same way 2 times (KeyError: 'id')")
    assert stop == Stop(
        "agent-loop", "`python app.py` failed the same way 3 times (KeyError: 'id'): manual intervention needed"
    )


def test_a_verdict_is_one_short_line_whatever_the_call():
    (stop,) = verdicts([fails("error: \x07" + "x" * 9_000, "echo\n" * 9_000)], threshold=1)
    assert stop.evidence.isprintable()
    assert len(stop.evidence) < 400


def test_old_failures_are_forgotten_and_recurring_ones_are_not():
    def others(start):
        return [fails(f"error {n}") for n in range(start, start + 100)]

    assert letters([A, *others(0), A, *others(100), A]).endswith("S")
    assert letters([A, A, *others(0), *others(100), A]).endswith(".")


@pytest.mark.parametrize("setting", ["threshold", "repeats"])
def test_a_negative_limit_is_refused(setting):
    with pytest.raises(UsageError, match=setting):
        LoopGuard(**{setting: -1})


KEY = "sk-ant-" + "Zq7x" * 10


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (f"curl {'-v ' * 21} {KEY}", "boom"),
        (f"echo\n{KEY}", "boom"),
        ("./app", f"error: {'x ' * 89}{KEY}"),
        ("./app", f"error: \x1b[1m{KEY}"),
        ("./app", f"error: eyJ{'Zq7x' * 9}.{'Zq7x' * 2000}.signed"),
        ("./app", "x\n" * 99_000 + f"{KEY} is invalid\n".ljust(128_000 + 5)),
    ],
    ids=["cut command", "escaped newline", "cut summary", "colour", "cut line", "cut output"],
)
def test_no_part_of_a_key_is_left_in_a_verdict(command, output):
    (stop,) = verdicts([fails(output, command)], threshold=1)
    assert "Zq" not in stop.evidence


def test_a_declared_tool_is_not_guessed_at():
    def stops(results, **tools):
        guard = LoopGuard(tools=tools)
        return any(isinstance(guard.record(**result), Stop) for result in results)

    peruse = {"tool": "peruse", "input": {"doc": "a"}, "failed": False}
    assert not stops([A, peruse] * 3)
    assert stops([A, peruse] * 3, peruse={"reads": "doc"})
    assert not stops([A, READ] * 3, Read={"writes": ["file_path"]})
    job = {"tool": "job_state", "input": {"id": 1}, "output": "running", "failed": False}
    assert stops([job] * 20)
    assert not stops([job] * 20, job_state={"waits": True})
    sandbox = {"tool": "sandbox", "input": {"script": "ls"}, "failed": False}
    assert stops([A, sandbox] * 3, sandbox={"command": "script"})


def test_a_mistake_in_a_declaration_is_refused():
    with pytest.raises(UsageError, match=r"tools\.peruse takes reads.*`read`"):
        LoopGuard(tools={"peruse": {"read": "doc"}})


def test_a_poll_may_fail_until_the_server_is_up():
    assert set(letters([fails("curl: (7) Failed to connect", "curl -f localhost:3000/health")] * 12)).isdisjoint("WS")
