import random
import string

import pytest

from prespawn.loop_guard.signatures import signature_of

TRIALS = 2_000
BANNER = "=== build tool 9.9 ===\n" + "".join(
    f"[setup] loading plugin {n} from the registry ... done\n" for n in range(8)
)

# Failures as tools print them. {n} tells one from another; every other field is noise.
OUTPUTS = {
    "python": """Traceback (most recent call last):
  File "/tmp/tmp{name}/job.py", line 7, in <module>
    main()
KeyError: 'column_{n} of <Table object at {address}>'""",
    "python, a message of several lines": """Traceback (most recent call last):
  File "app.py", line 3, in <module>
pydantic.ValidationError: 1 validation error for User
field_{n}
  Field required""",
    "python, after its child's error": """{time} error: no rule for target_{n}
Traceback (most recent call last):
  File "build.py", line 3, in <module>
subprocess.CalledProcessError: Command 'ninja' returned non-zero exit status 1.""",
    "pytest": """tmp_path = PosixPath('/tmp/pytest-of-ci/pytest-{pid}/test_sum0')
>       assert total() == 3
E       assert {n} == 3
test_sum.py:2: AssertionError
{ruler} 1 failed in {seconds}s {ruler}""",
    "pytest, fewer failing": "FAILED test_a.py::test_last - assert False\n{n} failed, 9 passed in {seconds}s",
    "jest": """ FAIL  src/sum.test.js ({seconds} s)
  ● sum › adds

    expect(received).toBe(expected) // Object.is equality

    Expected: 3
    Received: {n}

Tests:       1 failed, 1 total
Time:        {seconds} s""",  # noqa: RUF001
    "go test": "--- FAIL: TestSum ({seconds}s)\n    sum_test.go:12: got {n}, want 3\nFAIL\nFAIL\tsum\t{seconds}s",
    "go panic": "panic: index out of range [{n}]\ngoroutine {pid} [running]:\nmain.f({address})\n\t/m.go:8 +0x1d",
    "cargo": """thread 'adds' ({pid}) panicked at src/lib.rs:5:9:
assertion `left == right` failed
  left: {n}
 right: 3
test result: FAILED. 0 passed; 1 failed; finished in {seconds}s
error: test failed, to rerun pass `--lib`""",
    "gcc": "a.c:1:19: error: 'x{n}' undeclared\n    1 | int main()\nmake: *** [Makefile:2: all] Error 1",
    "ld": "/usr/bin/ld: /tmp/cc{pid}x.o: undefined reference to `f{n}'\ncollect2: error: ld returned 1 exit status",
    "tsc": "src/a.ts(3,7): error TS2304: Cannot find name 'x{n}'.\n\nFound 1 error in src/a.ts:3",
    "npm": """{filler}got {n} but wanted 3
npm error Lifecycle script `test` failed with error:
npm error code 1
npm error path /srv/app
npm error A complete log of this run can be found in: /home/ci/.npm/_logs/{stamp}-debug-0.log""",
    "make": "{filler}checksum is {n}\nmake[1]: *** [Makefile:9: check] Error 1\nmake: *** [Makefile:2: all] Error 2",
    "java": """Exception in thread "main" java.lang.IllegalStateException: {n} left in Queue@{hash}
\tat Main.main(Main.java:4)""",
    "a server's log": "{time} [{pid}] ERROR request id={name} to 127.0.0.1:{port} refused: code {n} after {seconds}ms",
    "a crash": "{filler}step {n}\nbash: line 1: {pid} Segmentation fault      ./a.out",
    "colours": "\x1b[31m{clock} fatal:\x1b[0m pid {pid} holds lock {n}",
    "no word for an error": "{filler}{clock} only {n} blocks are left",
}
FRAMES = [
    "Exit code 1\n{}",
    "{}\nCommand exited with code 2",
    "Chunk ID: {pid}\nWall time: 0.{pid} seconds\nProcess exited with code 1\nOutput:\n{}",
    "<untrusted_context>\nOutput: {}\nExit Code: 1\nProcess Group PGID: {pid}\n</untrusted_context>",
]


def noise(rng):
    clock = f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
    return {
        "clock": clock,
        "time": f"2026-03-{rng.randint(10, 28)}T{clock}.{rng.randrange(1000)}Z",
        "stamp": f"2026-03-10T{clock.replace(':', '_')}_{rng.randrange(1000)}Z",
        "seconds": f"{rng.uniform(0, 99):.2f}",
        "pid": rng.randint(1000, 99999),
        "port": rng.randint(32768, 60999),
        "address": hex(rng.randrange(2**40, 2**47)),
        "hash": f"{rng.randrange(2**24, 2**31):x}",
        "name": "".join(rng.choices(string.ascii_lowercase + string.digits + "_", k=8)),
        "ruler": "=" * rng.randint(20, 30),
        "filler": "working\n" * 5,
    }


def printed(template, n, rng, banner=BANNER):
    fields = noise(rng)
    return rng.choice(FRAMES).format(banner + template.format(n=n, **fields), pid=fields["pid"])


def same(one, other):
    return signature_of(one).lines == signature_of(other).lines


@pytest.mark.parametrize("template", OUTPUTS.values(), ids=OUTPUTS)
def test_a_tools_failures_differ_by_their_cause_and_by_nothing_else(template):
    rng = random.Random(1)
    assert same(printed(template, 5, rng), printed(template, 5, rng))
    assert not same(printed(template, 5, rng), printed(template, 4, rng))


def test_different_errors_behind_a_shared_banner_never_collide():
    rng = random.Random(2)
    heads_collide = 0
    for _ in range(TRIALS):
        one, other = (
            BANNER + rng.choice([*OUTPUTS.values()]).format(n=n, **noise(rng)) for n in rng.sample(range(1, 10_000), 2)
        )
        assert not same(one, other), (one, other)
        heads_collide += one[:120] == other[:120]
    assert heads_collide > 0.9 * TRIALS


def test_one_error_behind_varying_noise_always_collides():
    rng = random.Random(3)

    def banner():
        lines = ["{name} {name}\n", "{time} INFO retry after error {name}\n", "warning: {name} not found\n"]
        return "".join(rng.choice(lines).format(**noise(rng)) for _ in range(rng.randrange(6)))

    for _ in range(TRIALS):
        template, n = rng.choice([*OUTPUTS.values()]), rng.randrange(1, 10_000)
        one, other = printed(template, n, rng, banner()), printed(template, n, rng, banner())
        assert same(one, other), (one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("E   assert [123] == [456]", "E   assert [124] == [456]"),
        ("E   assert '2026-01-01' == due", "E   assert '2026-01-02' == due"),
        ("E   assert 0x10 == flags", "E   assert 0x20 == flags"),
        ("a.c:10:15: error: expected ';'", "a.c:12:15: error: expected ';'"),
        ("KeyError: 'DEBUG'\ndone", "KeyError: 'INFO'\ndone"),
        ("OSError: /tmp/page1.png", "OSError: /tmp/page2.png"),
        ("OSError: /tmp/work/template_one.html", "OSError: /tmp/work/template_two.html"),
        ("OSError: /tmp/work/a/index.ts", "OSError: /tmp/work/b/index.ts"),
        ("error: localhost:5432 refused", "error: localhost:6379 refused"),
        (f"ImportError: no colours\n{BANNER}the disk is full", f"ImportError: no colours\n{BANNER}the queue is empty"),
        ("error reporting is on\nthe disk is full", "error reporting is on\nthe queue is empty"),
    ],
)
def test_what_only_looks_like_noise_is_kept(one, other):
    assert not same(one, other)


@pytest.mark.parametrize("error", ["error: no space\n", f'  File "a.py", line 1\nKeyError: 1\n{BANNER}'])
def test_noise_after_a_clear_error_is_ignored(error):
    assert same(error + "the word of the day is heron", error + "the word of the day is lark")


def test_the_order_in_which_parallel_tests_fail_does_not_matter():
    assert same("[gw0] FAILED a.py::one\n[gw1] FAILED a.py::two", "[gw0] FAILED a.py::two\n[gw1] FAILED a.py::one")


@pytest.mark.parametrize("layout", ["{error}\n{bulk}", "{bulk}\n{error}"])
@pytest.mark.parametrize("bulk", ["compiling\n", "x" * 10])
def test_an_error_is_found_at_either_end_of_50_megabytes(layout, bulk):
    output = layout.format(error="a.c:1:2: error: no such type", bulk=bulk * 5_000_000)
    assert signature_of(output).summary == "a.c:1:2: error: no such type"


@pytest.mark.parametrize(
    ("tool", "start"),
    [("python", "KeyError"), ("java", "Exception in thread"), ("gcc", "a.c:1:19: error"), ("make", "checksum is 7")],
)
def test_the_summary_names_the_cause(tool, start):
    assert signature_of(printed(OUTPUTS[tool], 7, random.Random(4))).summary.startswith(start)
