"""Says why a run failed, from the errors that the agent reported or, failing those, from what it printed."""

from prespawn import Context, Failure, Outcome, hookimpl


@hookimpl
def prespawn_classify_failure(outcome: Outcome, context: Context) -> Failure | None:

    from prespawn_builtin.failures.runs import classify_run

    return classify_run(outcome, context.signatures)
