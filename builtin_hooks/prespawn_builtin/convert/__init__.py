"""The convert plugin: copies of images, PDFs and locked files that would not reach the model as they are."""

from pathlib import Path

from prespawn import Conversion, Finding, Target, hookimpl


@hookimpl
def prespawn_convert_file(
    path: Path, target: Target, password: str | None, seconds: float, memory: int
) -> Conversion | Finding | None:

    from prespawn_builtin.convert.dispatch import convert

    return convert(path, target, password, seconds, memory)


@hookimpl
def prespawn_converter_version(target: Target) -> str | None:
    """What OCR reads depends on the languages that are installed."""
    if "image" in target.input or target.lossless:
        return None
    from prespawn_builtin.convert.tesseract import has_tesseract, installed_languages

    return "+".join(installed_languages()) if has_tesseract() else None
