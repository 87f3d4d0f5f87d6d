"""Which files a call can show the model."""

import pytest

from prespawn import describe_call
from prespawn.diagnosis.openings import opening_of


def opening(tool, **arguments):
    found = opening_of(describe_call(tool, arguments), "/w", {})
    return [path for path in found.shown if "." in path], found.scope


@pytest.mark.parametrize(
    ("command", "shown", "scope"),
    [
        ("ls -la && pwd", [], None),
        ("echo 'Summary of `q3.pdf`' > a.md", [], "named"),
        ("mkdir -p out\ncat > out/a.md <<'EOF'\n$(not run) it's q3.pdf\nEOF\ngit status", [], "named"),
        ("find . -name '*.pdf' 2>/dev/null | head", [], None),
        ("/bin/bash -lc \"cat 'a b.txt'\"", ["/w/a b.txt"], None),
        ("cd sub; nl -ba a.txt | sed -n 1,200p", ["/w/sub/a.txt"], None),
        ("cat a.txt; python3 x.py", ["/w/a.txt"], "any"),
        ("rg -n total", [], "text"),
        ("cat a.txt | wc", [], "any"),
        ("cat a.txt > b.txt", [], "any"),
        ("cat *.txt", [], "any"),
        ("echo \"it's $(pdftotext q3.pdf -), isn't it\"", [], "any"),
        ("cat > a.md <<EOF\n`pdftotext q3.pdf -`\nEOF", [], "any"),
        ("python3 - <<'EOF'\nprint(1)\nEOF", [], "any"),
        ("tee a.md < q3.txt", [], "any"),
        ("echo hi | tee >(python3 x.py)", [], "any"),
        ("find . -exec cat {} +", [], "any"),
        ("ls & python3 x.py", [], "any"),
        ("echo 'never closed", [], "any"),
    ],
)
def test_commands(command, shown, scope):
    assert opening("Bash", command=command) == (shown, scope)


def test_tools():
    assert opening("Read", file_path="q3.pdf") == (["/w/q3.pdf"], None)
    assert opening("read_many_files", include=["*.pdf"]) == ([], "any")
    assert opening("Glob", pattern="*.pdf") == opening("TodoWrite", todos=[]) == ([], None)
    assert opening("Grep", pattern="total") == ([], "text")
    assert opening("Write", file_path="a.md", content="Of q3.pdf") == ([], "named")
    assert opening("mcp__docs__search", query="revenue") == ([], "any")
    assert opening("Agent", prompt="Read it") == ([], "delegate")
