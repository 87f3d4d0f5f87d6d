"""The convert plugin: copies of images, PDFs and locked files that would not reach the model as they are."""

from pathlib import Path

from prespawn import Conversion, Finding, Target, hookimpl


@hookimpl
def prespawn_convert_file(
    path: Path, target: Target, password: str | None, seconds: float, memory: int
) -> Conversion | Finding | None:

    from prespawn_builtin.convert.dispatch import convert

    return convert(path, target, password, seconds, memory)
