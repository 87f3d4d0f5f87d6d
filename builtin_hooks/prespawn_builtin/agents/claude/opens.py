"""What Claude Code's Read tool can open."""

import shutil
from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from prespawn import Limits, Opens
from prespawn_builtin.agents.kit.opens import MIB, WEB_FORMATS

_WITH_PAGER = Opens(
    modalities=("image", "pdf", "notebook"),
    most_bytes={"pdf": 100 * MIB},
    resizes_images=True,
    shrunk_side=2000,
    pages_pdfs=True,
    first_pages=10,
    whole_bytes=20 * MIB,
    refuses_before_hooks=True,
    limits=Limits(image_bytes=128 * MIB, image_formats=WEB_FORMATS),
)
# It draws pages with pdftoppm. Without that, asking for pages fails and a long PDF is sent whole.
_WITHOUT_PAGER = replace(
    _WITH_PAGER,
    most_bytes={"pdf": 20 * MIB},
    pages_pdfs=False,
    first_pages=None,
    whole_pages=10,
    remedy="let Claude Code page it: `apt-get install poppler-utils` (on macOS: `brew install poppler`)",
)


def opens_in(env: Mapping[str, str]) -> Opens:
    return _WITH_PAGER if _has_pager(env.get("PATH")) else _WITHOUT_PAGER


@lru_cache(maxsize=8)  # it is asked for every file
def _has_pager(path: str | None) -> bool:
    return shutil.which("pdftoppm", path=path) is not None
