"""Each command and Python entry point, on an input of the usual size and on one ten times as large.

    python tests/bench/entry_points.py [WORD ...]     runs only the jobs whose names have one of the words

A job takes a scale, writes its input into the current folder, and returns the command's words, the Python call that
does the same, or both.
"""

import base64
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import zipfile
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx
from documents import write_pdf
from ledgers import fill_ledger
from PIL import Image
from streams import write_stream

import prespawn

PRESPAWN = str(Path(sys.executable).with_name("prespawn"))
MODEL = "claude-sonnet-5"
WORDS = ["lease", "tenant", "quarter", "revenue", "notice", "clause", "shall", "Zürich", "1,250.00", "deposit"]
ROUNDS = 3


def sentence(number):
    return " ".join(random.Random(number).choices(WORDS, k=14)) + "."


def photo(path, side, seed=0):
    noise = Image.frombytes("RGB", (side // 8, side // 8), random.Random(seed).randbytes(3 * (side // 8) ** 2))
    noise.resize((side, side)).save(path)


def inbox(count):
    Path("inbox").mkdir()
    for number in range(count):
        if number % 2:
            photo(f"inbox/{number}.jpg", 800, number)
        else:
            write_pdf(f"inbox/{number}.pdf", 3 + number % 7, title=str(number))


def history(turns):
    messages = [{"role": "user", "content": "Look at the pages."}]
    for number in range(turns):
        data = base64.b64encode(random.Random(number).randbytes(75_000)).decode()
        image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
        call = {"type": "tool_use", "id": f"t{number}", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": [image]}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return messages


def checking(name):
    words = ["check", "--attach", name, "--model", MODEL, "--policy", "documents-as-text"]
    return words, lambda: prespawn.check(attach=name, model=MODEL, policy="documents-as-text")


def check_inbox(scale):
    """`check` of a folder of 10 PDFs and photos"""
    inbox(10 * scale)
    return ["check", "--attach", "inbox", "--model", MODEL], lambda: prespawn.check(attach="inbox", model=MODEL)


def check_prompt(scale):
    """`check` of a prompt of 10 KB"""
    inbox(2)
    prompt = "\n".join(f"Read inbox/0.pdf, and note in src/m{n}.py: {sentence(n)}" for n in range(65 * scale))
    return ["check", "--prompt", prompt], lambda: prespawn.check(prompt=prompt)


def check_pdf(scale):
    """`check` with the text of a PDF of 30 pages"""
    write_pdf("a.pdf", 30 * scale)
    return checking("a.pdf")


def check_docx(scale):
    """`check` with the text of a docx of 1,000 paragraphs"""
    document = docx.Document()
    for number in range(1000 * scale):
        document.add_paragraph(sentence(number))
    document.save("a.docx")
    return checking("a.docx")


def check_xlsx(scale):
    """`check` with the text of an xlsx of 5,000 rows"""
    book = openpyxl.Workbook()
    for number in range(5000 * scale):
        book.active.append([number, sentence(number), number * 1.25, f"=C{number + 1}*2", WORDS[number % 10]])
    book.save("a.xlsx")
    return checking("a.xlsx")


def check_pptx(scale):
    """`check` with the text of a pptx of 30 slides"""
    deck = pptx.Presentation()
    for number in range(30 * scale):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = str(number), "\n".join(map(sentence, range(5)))
    deck.save("a.pptx")
    return checking("a.pptx")


def check_mail(scale):
    """`check` of a mail with a zip of 10 files"""
    inbox(10 * scale)
    with zipfile.ZipFile("a.zip", "w") as archive:
        for path in Path("inbox").iterdir():
            archive.write(path)
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "accounts@example.com", "Invoices"
    mail.set_content(sentence(0))
    mail.add_attachment(Path("a.zip").read_bytes(), "application", "zip", filename="a.zip")
    Path("a.eml").write_bytes(bytes(mail))
    return checking("a.eml")


def scan(scale):
    """`scan` of 100 PDFs and photos"""
    inbox(100 * scale)
    return ["scan", "inbox"], lambda: prespawn.scan("inbox")


def convert(scale):
    """`convert` of a TIFF of 3 pages"""
    pages = [Image.effect_noise((400, 550), 40).resize((1600, 2200)).convert("1") for _ in range(3)] * scale
    pages[0].save("a.tiff", save_all=True, append_images=pages[1:], compression="group4")
    return ["convert", "a.tiff", "--model", MODEL], lambda: prespawn.convert("a.tiff", model=MODEL)


def run(scale):
    """`run` of an agent that prints a session of 1 MB"""
    write_stream("stream", "a coding session, Claude Code", scale)

    def running():
        with open(os.devnull, "wb") as nowhere:
            prespawn.run({"id": "t"}, ["cat", "stream"], stdout=nowhere, stderr=nowhere)

    return ["run", "--id", "t", "--", "cat", "stream"], running


def tasks(count):
    Path("tasks").mkdir()
    for number in range(count):
        Path(f"tasks/{number}.yaml").write_text(json.dumps({"description": sentence(number), "agent": ["true"]}))


def batch(scale):
    """`run` of a batch of 10 tasks"""
    tasks(10 * scale)
    return ["run", "tasks"], None


def batch_done(scale):
    """`run --skip-done` of 10 tasks that are done"""
    tasks(10 * scale)
    subprocess.run([PRESPAWN, "run", "tasks"], capture_output=True, check=True)
    return ["run", "tasks", "--skip-done"], None


def classify(scale):
    """`classify` of a session of 5 MB"""
    write_stream("stream", "a coding session, Codex", 5 * scale)
    return ["classify", "--raw-stream", "stream", "--exit-code", "1"], lambda: prespawn.classify("stream", 1)


def repair(scale):
    """`repair --dry-run` of 20 turns with images"""
    Path("messages.json").write_text(json.dumps(history(20 * scale)))
    return ["repair", "messages.json", "--dry-run"], lambda: prespawn.repair("messages.json", dry_run=True)


def on_a_ledger(*words):
    def job(scale):
        fill_ledger(Path("state"), 1000 * scale)
        return list(words), None

    job.__doc__ = f"`{' '.join(words)}`, with 1,000 tasks on record"
    return job


def explain(scale):
    """`explain` of a task with 10 rules"""
    Path("task.yaml").write_text(json.dumps({"forbid_tool_on_extension": [f".x{n}" for n in range(10 * scale)]}))
    return ["explain", "task.yaml"], None


def guard(scale):
    """A `Guard` with 100 tool calls"""

    def guarding():
        with prespawn.Guard({"id": "t", "forbid_tool_on_extension": [".pdf"]}) as guarded:
            for number in range(100 * scale):
                call = ("bash", {"command": f"grep -rn word{number} src | head"})
                guarded.before_tool(*call)
                guarded.after_tool(*call, sentence(number))

    return None, guarding


def loop_guard(scale):
    """A `LoopGuard` with 100 results"""

    def watching():
        watcher = prespawn.LoopGuard()
        for number in range(100 * scale):
            watcher.record("bash", {"command": f"make part{number}"}, sentence(number), failed=number % 3 == 0)

    return None, watching


def strip_media(scale):
    """`strip_media` on 20 turns with images"""
    messages = history(20 * scale)
    return None, lambda: prespawn.strip_media(messages)


def repair_history(scale):
    """`repair_history` on 20 turns"""
    messages = history(20 * scale)[:-1]
    return None, lambda: prespawn.repair_history(messages)


def classify_error(scale):
    """`classify_error` on a message of 1 KB"""
    message = "Error code: 429 - rate limit reached. " + " ".join(map(sentence, range(10 * scale)))
    return None, lambda: prespawn.classify_error(429, message)


JOBS = (
    *(check_inbox, check_prompt, check_pdf, check_docx, check_xlsx, check_pptx, check_mail, scan, convert),
    *(run, batch, batch_done, classify, repair, explain),
    on_a_ledger("status"),
    on_a_ledger("status", "--format", "html"),
    on_a_ledger("show", "tasks/invoices/000001"),
    on_a_ledger("forget", "tasks/invoices/000001"),
    on_a_ledger("prune"),
    *(guard, loop_guard, strip_media, repair_history, classify_error),
)
WITHOUT_INPUT = ("init", "doctor", "schema", "models show " + MODEL, "install claude", "uninstall claude")


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(action, rounds=ROUNDS):
    """With an empty cache each time."""
    times = []
    for _ in range(rounds):
        shutil.rmtree("cache", ignore_errors=True)
        start = cpu_seconds()
        action()
        times.append(cpu_seconds() - start)
    milliseconds = statistics.median(times) * 1000
    return f"{milliseconds:,.{int(milliseconds < 10)}f} ms"


def command(words):
    def running():
        done = subprocess.run([PRESPAWN, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert done.returncode in (0, 1), done.stderr[-500:]

    return running


def enter(folder):
    folder.mkdir()
    os.chdir(folder)
    os.environ.update(PRESPAWN_STATE_DIR=f"{folder}/state", PRESPAWN_CACHE_DIR=f"{folder}/cache")


def measure(scratch, wanted):
    """Rows of the work, and the CPU time of the command and of the Python call at each scale."""
    for number, job in enumerate(job for job in JOBS if wanted(job.__doc__)):
        by_command, by_call = [], []
        for scale in (1, 10):
            enter(scratch / f"{number}-{scale}")
            words, call = job(scale)
            by_command.append(timed(command(words), 1 if words[0] == "forget" else ROUNDS) if words else "")
            by_call.append(timed(call) if call else "")
        yield job.__doc__, *by_command, *by_call
    enter(scratch / "project")
    for line in filter(wanted, WITHOUT_INPUT):
        yield f"`{line}`", timed(command(line.split()), rounds=1), "", "", ""


def main():
    def wanted(name):
        return not sys.argv[1:] or any(word in name for word in sys.argv[1:])

    print("| Work | Command | Ten times the input | Python | Ten times the input |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for row in measure(Path(scratch), wanted):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
