"""What a model takes: its modalities and its provider's limits, and whether a task's files fit them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prespawn import hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable

    from prespawn import Candidate, Context, Model


@hookimpl
def prespawn_resolve_model(candidate: Candidate, context: Context) -> Iterable[Model]:
    from prespawn_builtin.models.resolve import resolve

    return resolve(candidate, context)
