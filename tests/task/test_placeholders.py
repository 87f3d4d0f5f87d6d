import shutil
import subprocess

import pytest

from prespawn import UsageError
from prespawn.task.placeholders import fill_command, fill_script

NAMES = [
    "plain",
    "two  words",
    'it\'s "so"',
    "$(touch pwned)`touch pwned`;touch pwned",
    "';touch pwned;'",
    "*",
    "{stem} {file} {prompt} ${HOME}",
    "a\nb\\",
    "~ # & | > é",
]
SHELLS = [shell for shell in ("sh", "bash") if shutil.which(shell)]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    "script",
    [
        "printf %s x{stem}x",
        'printf %s "x{stem}x"',
        "printf %s 'x{stem}x'",
        "printf %s \"$(printf %s 'x{stem}x')\"",
        'printf %s "$(printf %s x{stem}x)"',
        'printf %s "`printf %s x{stem}x`"',
        "# it's a comment\nprintf %s x{stem}x",
        ": \"it's\" \\' '\"' '\\'; printf %s x{stem}x",
        ": 'sh -c # <<'; (printf %s x{stem}x)",
        "sh -c 'printf %s x{stem}x'",
        "/bin/sh -e -c \"printf %s 'x{stem}x'\"",
        "sh -c 'printf %s \"x$1x\"' sh {stem}",
        'stem=x; printf %s "${stem}{stem}${stem}"',
    ],
)
def test_a_name_is_one_word_of_text_wherever_a_script_has_it(tmp_path, shell, script):
    for name in NAMES:
        filled = fill_script(script, {"stem": name, "file": "other"})
        ran = subprocess.run([shell, "-c", filled], cwd=tmp_path, capture_output=True, text=True)
        assert ran.stdout == f"x{name}x", filled
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "script",
    [
        "python3 -c 'open(\"{stem}\")'",
        "node -e \"read('{stem}')\"",
        "awk -F, '/{stem}/' a.csv",
        "eval cat\\ {stem}",
        'sh -c "cat $HOME/{stem}"',
        "python - <<'END'\nopen('{stem}')\nEND",
    ],
)
def test_only_a_plain_name_may_stand_in_the_source_of_another_program(script):
    assert fill_script(script, {"stem": "q3"}) == script.replace("{stem}", "q3")
    with pytest.raises(UsageError, match="pass it as an argument"):
        fill_script(script, {"stem": "it's"})


def test_a_name_is_never_a_flag():
    values = {"stem": "-rf"}
    assert fill_script("rm {stem} '{stem}.md' a/{stem} 'see {stem}'", values) == "rm ./-rf './-rf.md' a/-rf 'see -rf'"
    filled = fill_command(["rm", "{stem}", "--to={stem}", "--", "{stem}"], values)
    assert filled == ["rm", "./-rf", "--to=-rf", "--", "-rf"]
