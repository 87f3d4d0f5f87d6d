"""Says why a run failed, from the errors that the agent reported or, failing those, from what it printed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prespawn import hookimpl

if TYPE_CHECKING:
    from prespawn import Context, Failure, Outcome


@hookimpl
def prespawn_classify_failure(outcome: Outcome, context: Context) -> Failure | None:
    from prespawn_builtin.failures.runs import classify_run

    return classify_run(outcome, context.signatures)
