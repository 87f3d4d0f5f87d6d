"""`--each`: one task for each file that a glob matches."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from prespawn.core.codec import to_json
from prespawn.core.errors import UsageError
from prespawn.core.task import Task
from prespawn.files.finder import Finder
from prespawn.files.globs import literal
from prespawn.files.task_files import TaskFiles
from prespawn.report.terminal import say
from prespawn.runner.batch.turns import named_outputs
from prespawn.task.load import Options, completed, merged_task, named
from prespawn.task.placeholders import fill_command, fill_script, fill_text, placeholders_in


def load_each(names: Sequence[str], globs: Sequence[str], command: Sequence[str], options: Options) -> TaskFiles:
    """The tasks by their files. `names` holds the one task file, unless flags give the whole task."""
    if len(names) > 1 or any(map(os.path.isdir, names)):
        raise UsageError("--each takes one task file, and its glob needs quotes: run task.yaml --each 'inbox/*'")
    template = named(merged_task(names[0] if names else None, options), command)
    if placeholders_in(to_json((template, command))).isdisjoint(("{file}", "{stem}")):
        raise UsageError("--each would run the same task each time: write {file} where the task names its input")
    loaded = TaskFiles({}, {})
    for file in _files(globs, template):
        try:
            task = completed(_filled(template, file))
            fill_command(command or task.agent, {"prompt": task.description, **task.each})  # it may refuse the name
            loaded.tasks[file] = task
        except UsageError as error:
            loaded.errors[file] = f"{file}: {error}"
    _leave_out_outputs(loaded.tasks)
    _refuse_namesakes(loaded, template)
    return loaded


def _files(globs: Sequence[str], template: Task) -> list[str]:
    finder = Finder([Path.cwd()])
    paths: dict[str, None] = {}
    for glob in globs:
        pattern = os.path.join(glob, "*") if os.path.isdir(glob) else glob
        try:
            matches = finder.glob(pattern)
        except OverflowError as error:
            raise UsageError(f"--each {glob}: {error}") from None
        files = [path for path in matches if not os.path.isdir(path) and Path(path) not in template.sources]
        if not files:
            raise UsageError(f"--each {glob}: no file matches")
        for folder in filter(os.path.isdir, matches):
            say(f"{os.path.relpath(folder)} is left out, since it is a folder; `**` matches the files in folders too")
        paths |= dict.fromkeys(files)
    return [path.removeprefix(os.path.join(Path.cwd(), "")) for path in paths]


def _filled(template: Task, file: str) -> Task:
    path = os.path.abspath(file)
    from_root = replace(template, workdir=template.root).display(path)
    stem = os.path.splitext(os.path.basename(path))[0]
    id = fill_text(template.id, {"file": from_root, "stem": stem})
    workdir = Path(fill_text(str(template.workdir), {"file": from_root, "stem": stem}))
    from_workdir = replace(template, workdir=workdir).display(path)
    values = {"file": f"./{from_workdir}" if from_workdir.startswith("-") else from_workdir, "stem": stem}
    in_globs = {name: _for_a_glob(value) for name, value in values.items()}

    def globs(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(fill_text(entry, in_globs) for entry in entries)

    def texts(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: texts(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(texts, value))
        return fill_text(value, values) if isinstance(value, str) else value

    verify = template.verify
    return replace(
        template,
        id=f"{id}:{from_root}" if id == template.id else id,
        each=values,
        workdir=workdir,
        description=texts(template.description),
        system_prompt_addendum=texts(template.system_prompt_addendum),
        plugins=texts(template.plugins),
        candidates=tuple(replace(candidate, env=texts(candidate.env)) for candidate in template.candidates),
        attachments=globs(template.attachments),
        outputs=globs(template.outputs),
        ignore_inputs=globs(template.ignore_inputs),
        password_env={fill_text(glob, in_globs): variable for glob, variable in template.password_env.items()},
        verify=replace(
            verify,
            test_command=verify.test_command and fill_script(verify.test_command, values),
            score_command=verify.score_command and fill_script(verify.score_command, values),
            test_globs=globs(verify.test_globs),
        ),
    )


def _for_a_glob(name: str) -> str:
    return literal(name) if re.search(r"[][*?{}\\]|^[!~$#]", name) else name


def _leave_out_outputs(tasks: dict[str, Task]) -> None:
    """Where results are written beside their inputs, the next run must not take them for new work."""
    results = {path for file, task in tasks.items() for path in named_outputs([task]) - {os.path.abspath(file)}}
    files = [file for file in tasks if os.path.abspath(file) in results]
    for file in files:
        del tasks[file]
    if files:
        more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
        say(f"left out, as the output of another file's task: {files[0]}{more}")


def _refuse_namesakes(loaded: TaskFiles, template: Task) -> None:
    """a.pdf and a.docx have one stem, and the second task would overwrite the work of the first."""
    in_prose = re.findall(r"\S*\{stem\}\S*\.\w+", template.description)
    outputs = [entry for entry in template.outputs or in_prose if "{stem}" in entry and not entry.startswith("!")]
    claims: dict[str, list[str]] = defaultdict(list)
    for file, task in loaded.tasks.items():
        paths = [task.display(task.workdir / fill_text(entry, task.each)) for entry in outputs]
        for claim in dict.fromkeys([*(f"the output {path}" for path in paths), f'the id "{task.id}"']):
            claims[claim.casefold() if sys.platform == "darwin" else claim].append(file)
    for claim, files in claims.items():
        for file in files if len(files) > 1 else ():
            loaded.tasks.pop(file, None)
            message = f"{files[0]} and {files[1]} would share {claim}; rename one, or use {{file}} in place of {{stem}}"
            loaded.errors.setdefault(file, message)
