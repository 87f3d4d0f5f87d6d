"""Measure prespawn beside what it competes with, in one run, and print a Markdown table.

    python tests/bench/speed.py [--pdfs FOLDER] [--only NAME ...]

`scan` and `damage` need pdfcpu on PATH (conda-forge has it), and `damage` needs pdftotext. Without --pdfs they use
copies of a fixture, which is far smaller than a real PDF.
"""

import argparse
import json
import os
import platform
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from documents import write_pdf, write_workbook
from ledgers import STATUSES, fill_ledger
from streams import STREAMS, write_stream

FILES = Path(__file__).parents[2] / "fixtures" / "files"
PRESPAWN = str(Path(sys.executable).with_name("prespawn"))
PDFCPU = ["pdfcpu", "validate"]
BARE_PYTHON = [sys.executable, "-c", "pass"]
CPUS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
EVENT = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cat x.pdf | head"}}
POLICY = {"model": "claude-sonnet-5", "forbid_tool_on_extension": [".pdf"], "loop_guard": {"threshold": 0}}

# A process starts with its parent's high-water mark, so the parent that reads the mark must be a small one.
PEAK = """
import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
print(os.wait4(pid, 0)[2].ru_maxrss, file=sys.stderr)
"""
DECODE = """
import sys, msgspec
decode = msgspec.json.Decoder().decode
for line in open(sys.argv[1], "rb", 2**18):
    line.startswith(b"{") and decode(line)
"""


def seconds(command, stdin=b"", codes=(0,), before=None):
    if before:
        before()
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    took = time.perf_counter() - start
    assert done.returncode in codes, done.stderr[-500:]
    return took


def side_by_side(rounds, *measures):
    """Medians. The measures take turns, so that a busy moment falls on all of them."""
    return [
        statistics.median(times) for times in zip(*([each() for each in measures] for _ in range(rounds)), strict=True)
    ]


def peak_megabytes(*words):
    """Of the largest single process."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", PEAK, PRESPAWN, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    return int(done.stderr.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)


def empty_cache():
    shutil.rmtree("cache", ignore_errors=True)


def sources_of(arguments):
    return sorted(arguments.pdfs.rglob("*.pdf")) if arguments.pdfs else [FILES / "good.pdf"] * 311


def scan(arguments):
    for copy in range(10):
        Path(f"pdfs/{copy}").mkdir(parents=True)
        for number, source in enumerate(sources_of(arguments)):
            Path(f"pdfs/{copy}/{number}.pdf").write_bytes(source.read_bytes() + f"\n%{copy}-{number}\n".encode())
    time.sleep(3)  # a file that changed a moment ago is always hashed again
    paths = list(Path("pdfs").rglob("*.pdf"))
    names, size = "\n".join(map(str, paths)).encode(), sum(path.stat().st_size for path in paths)
    pdfcpu, tenth, deep, cold, cached, checkout = side_by_side(
        3,
        lambda: seconds(["xargs", f"-P{CPUS}", "-n400", *PDFCPU], names, (0, 123)),
        lambda: seconds([PRESPAWN, "scan", "pdfs/0"], codes=(0, 3), before=empty_cache),
        lambda: seconds([PRESPAWN, "scan", "pdfs", "--deep"], codes=(0, 3), before=empty_cache),
        lambda: seconds([PRESPAWN, "scan", "pdfs"], codes=(0, 3), before=empty_cache),
        lambda: seconds([PRESPAWN, "scan", "pdfs"], codes=(0, 3)),
        lambda: seconds([PRESPAWN, "scan", "pdfs"], codes=(0, 3), before=lambda: [path.touch() for path in paths]),
    )
    peer = f"`xargs -P{CPUS} -n400 pdfcpu validate`, {pdfcpu:.2f} s"
    for work, took in (
        (f"`scan`, cold, {len(paths):,} PDFs ({size / 1e6:,.0f} MB)", cold),
        ("the same, with `--deep`", deep),
        ("`scan`, cached", cached),
        ("cached, every file touched, as by a fresh checkout", checkout),
    ):
        yield work, f"{took:.2f} s", peer, f"{pdfcpu / took:.2f}x as fast"
    yield against("cold, ten times the files", cold, "a tenth of them", tenth)


def damage(arguments):
    """Each PDF has 1, 64 and 512 bytes overwritten. A copy is harmed if pdftotext then gives other text."""

    def text(path):
        return subprocess.run(["pdftotext", path, "-"], capture_output=True).stdout

    def refused_by_scan(folder):
        report = json.loads(subprocess.run([PRESPAWN, "scan", folder, "--format", "json"], capture_output=True).stdout)
        return len({finding["path"] for finding in report["findings"] if finding["severity"] == "block"})

    def refused_by_pdfcpu(folder):
        return sum(subprocess.run([*PDFCPU, path], capture_output=True).returncode != 0 for path in folder.iterdir())

    chance, sound, harmed = random.Random(arguments.seed), Path("sound"), Path("harmed")
    sound.mkdir()
    harmed.mkdir()
    for number, source in enumerate(sources_of(arguments)):
        data, original = source.read_bytes(), text(source)
        if not re.search(rb"\w", original):
            continue
        (sound / f"{number}.pdf").write_bytes(data)
        for length in (1, 64, 512):
            at, copy = chance.randrange(max(1, len(data) - length)), harmed / f"{number}-{length}.pdf"
            copy.write_bytes(data[:at] + chance.randbytes(length) + data[at + length :])
            if text(copy) == original:
                copy.unlink()
    for folder, which in ((harmed, "harmed copies caught"), (sound, "originals refused")):
        work = f"{which}, of {len(list(folder.iterdir()))}"
        yield work, str(refused_by_scan(folder)), f"`pdfcpu validate`, {refused_by_pdfcpu(folder)}", ""


def time_the_gate():
    """Runs as the agent, under `prespawn run`."""
    gate = [os.environ["PRESPAWN_GATE"]]
    print(
        json.dumps(side_by_side(200, lambda: seconds(gate, json.dumps(EVENT).encode()), lambda: seconds(BARE_PYTHON)))
    )


def gate(_):
    command = [PRESPAWN, "run", "task.yaml", "--", sys.executable, __file__, "--as-agent"]
    ours, bare = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    yield against("a gate decision under `run`, whole process", ours, "`python -c pass`", bare)


def time_first_reads():
    """Runs as the agent, under `prespawn run`. Each file is new to the cache."""
    gate = [os.environ["PRESPAWN_GATE"]]

    def read_new(fixture):
        name = f"{os.urandom(8).hex()}-{fixture}"
        Path(name).write_bytes((FILES / fixture).read_bytes() + f"\n%{name}\n".encode())
        return seconds(gate, json.dumps({**EVENT, "tool_name": "Read", "tool_input": {"file_path": name}}).encode())

    seconds(gate, json.dumps({"hook_event_name": "SessionStart"}).encode())
    time.sleep(3)  # the model's first turn
    very_first = [read_new("good.png"), read_new("good.pdf")]
    measures = (lambda: read_new("good.png"), lambda: read_new("good.pdf"), lambda: seconds(BARE_PYTHON))
    print(json.dumps([max(very_first), *side_by_side(50, *measures)]))


def first_read(_):
    agent = [sys.executable, __file__, "--as-reader"]
    command = [PRESPAWN, "run", "--id", "reads", "--model", POLICY["model"], "--", *agent]
    very_first, image, pdf, bare = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    yield against("the first read of a new image under `run`", image, "`python -c pass`", bare)
    yield against("the same of a new PDF", pdf, "the same", bare)
    yield against("the slower of a run's very first image and PDF", very_first, "the same", bare)


def before_tool(_):
    from prespawn import Guard

    def deciding(command):
        start = time.perf_counter()
        guard.before_tool("bash", {"command": command})
        return time.perf_counter() - start

    with Guard("task.yaml") as guard:
        passing, denying, bare = side_by_side(
            100,
            lambda: deciding(f"git status && grep -rn {os.urandom(4).hex()} src | head"),
            lambda: deciding(f"cat x.pdf | head # {os.urandom(4).hex()}"),
            lambda: seconds(BARE_PYTHON),
        )
    for verb, took in (("passing", passing), ("denying", denying)):
        work = f"`Guard.before_tool`, {verb} a shell command"
        yield work, f"{took * 1000:.2f} ms", f"`python -c pass`, {bare * 1000:.0f} ms", f"{took / bare:.3f}x the time"


def hook(_):
    command = [PRESPAWN, "hook", "claude", "--task", "task.yaml"]
    harmless = {**EVENT, "tool_name": "Read", "tool_input": {"file_path": "notes.txt"}}
    denying, passing, bare = side_by_side(
        50,
        lambda: seconds(command, json.dumps(EVENT).encode()),
        lambda: seconds(command, json.dumps(harmless).encode()),
        lambda: seconds(BARE_PYTHON),
    )
    yield against("`hook claude`, denying `cat x.pdf \\| head`", denying, "`python -c pass`", bare)
    yield against("`hook claude`, passing a read", passing, "`python -c pass`", bare)


def request(_):
    from http_client import measure

    for body, took, parsing in measure():
        work = f"a request through the HTTP client, {body}"
        yield work, f"{took * 1000:.1f} ms", f"`json.loads`, {parsing * 1000:.1f} ms", f"{took / parsing:.1f}x the time"


def resident(_):
    subprocess.run([PRESPAWN, "install", "claude", "--task", "task.yaml"], check=True, capture_output=True)
    (group,) = json.loads(Path(".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    installed = shlex.split(group["hooks"][0]["command"].partition(" || ")[0])
    portable = [PRESPAWN, *installed[installed.index("hook") :]]
    harmless = {**EVENT, "tool_name": "Read", "tool_input": {"file_path": "notes.txt"}}
    try:
        denying, passing, from_path, bare = side_by_side(
            100,
            lambda: seconds(installed, json.dumps(EVENT).encode(), before=let_the_gate_settle),
            lambda: seconds(installed, json.dumps(harmless).encode(), before=let_the_gate_settle),
            lambda: seconds(portable, json.dumps(harmless).encode(), before=let_the_gate_settle),
            lambda: seconds(BARE_PYTHON, before=let_the_gate_settle),
        )
    finally:
        subprocess.run([PRESPAWN, "uninstall", "claude"], check=True, capture_output=True)
    yield against("the installed hook (`--resident`), denying `cat x.pdf \\| head`", denying, "`python -c pass`", bare)
    yield against("the same, passing a read", passing, "`python -c pass`", bare)
    yield against("the same, installed with `--portable`", from_path, "`python -c pass`", bare)


def let_the_gate_settle():
    """It writes the ledger after it has replied, which must not be charged to the next measure."""
    time.sleep(0.02)


def check(_):
    command = [PRESPAWN, "check", "--prompt", "Read x.pdf", "--model", "claude-sonnet-5"]
    cold, cached, peer = side_by_side(
        20,
        lambda: seconds(command, before=empty_cache),
        lambda: seconds(command),
        lambda: seconds([sys.executable, "-c", "import pikepdf"]),
    )
    yield against("`check` of one PDF, cold", cold, '`python -c "import pikepdf"`', peer)
    yield against("the same, cached", cached, "the same", peer)


def sidecars(_):
    def extracting(name):
        command = [PRESPAWN, "check", "--prompt", f"Read {name}", "--policy", "documents-as-text"]
        return lambda: seconds(command, before=empty_cache)

    for unit, count, write, name in (("rows", 100_000, write_workbook, "a.xlsx"), ("pages", 5000, write_pdf, "a.pdf")):
        write(name, count)
        write(f"tenth-{name}", count // 10)
        whole, tenth = side_by_side(3, extracting(name), extracting(f"tenth-{name}"))
        yield against(f"a sidecar of {count:,} {unit}, cold", whole, "a tenth of them", tenth)


def against(work, ours, peer, theirs):
    return work, f"{ours * 1000:.0f} ms", f"{peer}, {theirs * 1000:.0f} ms", f"{ours / theirs:.1f}x the time"


def passthrough(_):
    words = ("run", "--id", "stream", "--", "cat", "stream")
    for name in STREAMS:
        write_stream("stream", name, 200)
        took, floor = side_by_side(
            3, lambda: seconds([PRESPAWN, *words]), lambda: seconds([sys.executable, "-c", DECODE, "stream"])
        )
        yield (
            f"200 MB through `run`: {name}",
            f"{took:.2f} s",
            f"decoding each line and no more, {floor:.2f} s",
            f"{200 / took:.0f} MB/s, {peak_megabytes(*words):.0f} MB resident",
        )


def memory(_):
    import pikepdf

    write_stream("stream", "reads with 4 KB results", 1000)
    words = ("classify", "--raw-stream", "stream", "--exit-code", "1")
    yield (
        "`classify` of a 1 GB stream",
        f"{seconds([PRESPAWN, *words]):.1f} s",
        "",
        f"{peak_megabytes(*words):.0f} MB resident",
    )
    with pikepdf.open("x.pdf") as pdf:
        pdf.Root.Padding = pdf.make_stream(os.urandom(200 * 10**6))
        pdf.save("large.pdf")
    words = ("scan", "--deep", "large.pdf")
    took = seconds([PRESPAWN, *words], before=empty_cache)
    empty_cache()
    yield "`scan --deep` of a 200 MB PDF", f"{took:.1f} s", "", f"{peak_megabytes(*words):.0f} MB resident"


def status(_):
    for name, statuses in (("a third each done, failed and blocked", STATUSES), ("all blocked", ["blocked_on_input"])):
        fill_ledger(Path(name), 100_000, statuses)
        for flags in ([], ["--format", "json"], ["--format", "json", "--totals"]):
            words = ("status", "--state-dir", name, *flags)
            work = f"`{' '.join(['status', *flags])}` of 100,000 tasks, {name}"
            yield work, f"{seconds([PRESPAWN, *words]):.1f} s", "", f"{peak_megabytes(*words):.0f} MB resident"


def main():
    measured = (
        scan,
        damage,
        gate,
        first_read,
        before_tool,
        request,
        resident,
        hook,
        check,
        sidecars,
        passthrough,
        memory,
        status,
    )
    benchmarks = {each.__name__: each for each in measured}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pdfs", type=lambda name: Path(name).resolve(), help="a folder of real PDFs")
    parser.add_argument("--seed", type=int, default=1, help="chooses the bytes that `damage` overwrites")
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    parser.add_argument("--as-agent", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--as-reader", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_reader:
        time_first_reads()
        return
    if arguments.as_agent:
        time_the_gate()
        return
    print(f"{platform.system()} {platform.machine()}, {CPUS} CPUs, Python {platform.python_version()}\n")
    print("| Work | prespawn | Beside | Result |\n|---|--:|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(PRESPAWN_STATE_DIR=f"{scratch}/state", PRESPAWN_CACHE_DIR=f"{scratch}/cache")
        shutil.copy(FILES / "good.pdf", "x.pdf")
        Path("task.yaml").write_text(json.dumps(POLICY))
        for name in arguments.only:
            for row in benchmarks[name](arguments):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
