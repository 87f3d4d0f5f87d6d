"""The downloaded catalog, as it is kept: one line for each name, so that a look-up decodes only its own line."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from prespawn import Model, canonical_model_name, write_atomically
from prespawn_builtin.models.names import undated, unpackaged


class CatalogRow(msgspec.Struct, frozen=True, array_like=True):
    """What one provider says of one model."""

    provider: str
    id: str
    input: tuple[str, ...]
    context_tokens: int | None


def catalog_path(cache_dir: Path) -> Path:
    return cache_dir / "models" / "catalog-1.tsv"


def store(cache_dir: Path, rows: Iterable[CatalogRow]) -> None:
    by_name: dict[str, list[CatalogRow]] = {}
    for row in rows:
        by_name.setdefault(unpackaged(row.id), []).append(row)
    lines = [b"\n%s\t%s" % (name.encode(), msgspec.json.encode(rows)) for name, rows in by_name.items() if name]
    path = catalog_path(cache_dir)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, b"".join(lines))


def look_up(cache_dir: Path, name: str, provider: str | None) -> Model | None:
    """The provider's own row, else what most providers say. None when they are evenly split."""
    rows = _rows(cache_dir, name)
    own = [row for row in rows if row.provider == provider]
    if own:
        canonical = canonical_model_name(name)
        row = max(own, key=lambda row: (row.id.lower() == name.lower(), canonical_model_name(row.id) == canonical))
        detail = f"{row.provider}'s row for {row.id}"
        return Model(source="catalog", detail=detail, input=row.input, context_tokens=row.context_tokens)
    return _vote(rows) if rows else None


def _rows(cache_dir: Path, name: str) -> list[CatalogRow]:
    try:
        catalog = catalog_path(cache_dir).read_bytes()
        for key in (unpackaged(name), undated(unpackaged(name))):
            _, _, from_its_line = catalog.partition(b"\n%s\t" % key.encode())
            line = from_its_line.partition(b"\n")[0]
            if line:
                return msgspec.json.decode(line, type=list[CatalogRow])
    except (OSError, ValueError, msgspec.DecodeError):
        pass  # most users have no catalog, and a damaged one is no worse than none
    return []


def _vote(rows: Sequence[CatalogRow]) -> Model | None:
    votes = Counter(modality for row in rows for modality in row.input)
    if votes["image"] * 2 == len(rows):
        return None
    windows = Counter(row.context_tokens for row in rows if row.context_tokens)
    return Model(
        source="catalog",
        detail=f"listings with images: {votes['image']} of {len(rows)}",
        input=tuple(modality for modality, count in votes.items() if count * 2 > len(rows)),
        context_tokens=max(windows, key=windows.__getitem__, default=None),
    )
