"""What a file's copies must be: the strictest of what the task, the client and the provider allow."""

from collections.abc import Iterable

from prespawn.core.allowance import Allowance, Bound
from prespawn.core.model import Limits
from prespawn.core.presentation import MAX_COPIES, Presentation, Target
from prespawn.core.task import Task

# Copies are made in these alone, since every provider that takes images takes one of them.
_COPY_FORMATS = {"png": ".png", "jpeg": ".jpg"}


def target_for(shown: Presentation, task: Task, allowance: Allowance) -> Target:
    model, opens = allowance.model, allowance.opens
    formats = _image_formats(task, allowance)
    # A rule against reading an image is not to be evaded by another format.
    is_forbidden_image = shown.file.kind == "image" and shown.withheld
    can_show_images = not (model.refuses("image") or opens.refuses("image") or is_forbidden_image)
    modalities = ["text"]
    if can_show_images and _COPY_FORMATS.keys() & formats:
        modalities.append("image")
    if not shown.withheld:
        modalities.append("pdf")
    lossless = task.convert is not True

    def strictest(bounds: Iterable[Bound], other: int | None = None) -> int | None:
        """A limit that is in doubt is not worth giving up the only copy that is allowed."""
        return _strictest(filter(_is_firm, bounds) if lossless else bounds, other)

    limits = Limits(
        image_formats=formats,
        image_side=strictest(allowance.bounds_on_file("side", "image")),
        crowded_image_side=strictest(allowance.bounds("crowded_image_side", ["image"])),
        image_bytes=strictest(allowance.bounds_on_file("bytes", "image"), opens.most_bytes.get("image")),
        pdf_pages=strictest(allowance.bounds_on_file("pages", "pdf")),
        pdf_bytes=strictest(allowance.bounds_on_file("bytes", "pdf"), opens.most_bytes.get("pdf")),
    )
    counts = filter(_is_firm, allowance.bounds("image_count", ["image"]))
    return Target(
        input=tuple(modalities),
        limits=limits,
        shrunk_side=opens.shrunk_side,
        most_copies=_strictest(counts, MAX_COPIES) or MAX_COPIES,
        lossless=lossless,
    )


def _is_firm(bound: Bound) -> bool:
    return bound.severity is None


def _strictest(bounds: Iterable[Bound], other: int | None = None) -> int | None:
    figures = [other, *(bound.value for bound in bounds if not bound.kept_by)]
    return min((figure for figure in figures if figure is not None), default=None)


def _image_formats(task: Task, allowance: Allowance) -> tuple[str, ...]:
    """The formats that everyone takes, without any in which the task forbids reading a copy."""
    lists = [bound.value for bound in allowance.bounds("image_formats", ["image"])] or [_COPY_FORMATS]
    forbidden = [name for name, ending in _COPY_FORMATS.items() if ending in task.forbidden.get("read", ())]
    common = [name for name in lists[0] if all(name in each for each in lists) and name not in forbidden]
    return tuple(name for name in common if not allowance.opens.refuses_format("image", name))
