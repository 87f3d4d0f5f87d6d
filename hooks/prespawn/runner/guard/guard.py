"""The public methods of a Guard."""

import asyncio
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar, Unpack

from prespawn.core.errors import UsageError
from prespawn.core.events import Answered, ApiError, Decision, Finished, Spent, Stop, Tokens
from prespawn.core.records import Record, Report
from prespawn.files.pool import WARM_WORKERS
from prespawn.plugins.agent import Launch
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.routing import Choice, Router, recorded
from prespawn.preflight.session import open_session
from prespawn.runner.attempt import record_of_run
from prespawn.runner.guard.attempt import GuardedAttempt
from prespawn.runner.guard.errors import NotReady, Stopped
from prespawn.state.host import Host
from prespawn.state.places import Place
from prespawn.task.load import Options, TaskSource, load_task, named

_LOGGER = logging.getLogger("prespawn")
_LOGGER.addHandler(logging.NullHandler())  # else Python would print warnings in a program that has set no logging up

_NOT_ENTERED = "the Guard has not been entered: use it as `with Guard(task) as guard:`"

T = TypeVar("T")
GivenInput = Mapping[str, Any] | str


class CallDetails(TypedDict, total=False):
    """What an agent may know of a tool call besides its name and arguments."""

    id: str | None
    cwd: str | None  # where its relative paths start; by default the task's workdir
    actor: str | None  # the sub-agent that made it
    batch: str | None  # the same for the calls of one turn, which then count as one round


class Guard:
    """Guards an agent that runs in this process. Each `with` or `async with` is one attempt at the task.

    `task` is a file's path or a mapping of the same keys, and the other keywords are those of `check`. Relative paths
    start at `folder`, `env` stands for `os.environ`, and messages go to `logger`, by default the one named "prespawn".

    Entering checks the task, and raises NotReady if it is not ready. Leaving classifies any exception, which then
    passes on, checks the task's `outputs`, runs its `verify` commands, and records the attempt. In between, any thread
    may call the methods.
    """

    def __init__(
        self,
        task: TaskSource = None,
        *,
        force: bool = False,
        folder: Place = None,
        env: Mapping[str, str] | None = None,
        logger: logging.Logger | None = None,
        **options: Unpack[Options],
    ) -> None:
        variables = dict(os.environ if env is None else env)
        self._host = Host(Path(os.path.abspath(folder or ".")), variables, (logger or _LOGGER).warning)
        self._task = named(load_task(task, options, self._host))
        self._options, self._force = options, force
        self._choice: Choice | None = None
        self._latest: GuardedAttempt | None = None

    def __enter__(self) -> Self:
        if self._latest and self._latest.calls.is_open:
            raise UsageError("this Guard is in use already; make one for each attempt that runs at the same time")
        self._latest = None
        with ExitStack() as resources:
            resources.enter_context(WARM_WORKERS.kept())
            session = resources.enter_context(open_session(self._task, "run", self._options, host=self._host))
            self._choice = recorded(Router(session, force=self._force).choose())
            if self._choice.report.status != "ready":
                raise NotReady(self._choice.report)
            self._latest = GuardedAttempt(self._choice, resources)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._attempt.end(error)

    async def __aenter__(self) -> Self:
        entering = _on_a_thread(self.__enter__)
        try:
            return await asyncio.shield(asyncio.wrap_future(entering))
        except asyncio.CancelledError as error:
            # The thread cannot be cancelled, and its attempt must end even if this wait is cancelled too.
            await asyncio.shield(asyncio.wrap_future(_on_a_thread(partial(self._abandon, entering, error))))
            raise

    def _abandon(self, entering: Future[Self], error: BaseException) -> None:
        if entering.exception() is None:
            self._attempt.end(error)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        attempt = self._attempt
        if isinstance(error, asyncio.CancelledError):  # a cancel scope would cancel any wait, and this end is quick
            attempt.end(error)
            return
        ending = asyncio.wrap_future(_on_a_thread(partial(attempt.end, error)))
        try:
            await asyncio.shield(ending)
        except asyncio.CancelledError:
            attempt.cancel.set()
            await asyncio.shield(ending)
            raise

    @property
    def addendum(self) -> str:
        """The text to add to the system prompt. It may be empty."""
        return self.report.addendum

    @property
    def report(self) -> Report:
        """The verdict on the task, with the model that was chosen, its files and any warnings."""
        return self._checked.report

    @property
    def record(self) -> Record:
        """The task's record. Its status is `running` until the `with` block is left."""
        return self._latest.record if self._latest else record_of_run(self._checked, [], self.report.status)

    @property
    def sidecar_folder(self) -> Path:
        """Where the texts and copies of documents are. Denials point there, so let the agent's tools read it."""
        return self._checked.session.derived.folders.readable

    def limit_reads(self, may_read: Callable[[Path], bool]) -> None:
        """Say which files the agent's own permissions let it read, for the rest of this attempt.

        Apart from the task's inputs, a file gets a text or copies only if it is in the workdir and `may_read` agrees.
        """
        self._attempt.session.read_checks.append(may_read)

    def limit_reads_as(self, command: Sequence[str], cwd: Place = None) -> None:
        """The same for an agent that runs inside a client: go by the flags and settings of this command line."""
        session = self._attempt.session
        agent = AgentCommand.of(command, session.plugins, session.env).adapter()
        launch = Launch(command=tuple(command), env=dict(session.env), cwd=self._host.absolute(cwd or "."))
        self.limit_reads(partial(agent.may_read, launch))

    def raise_if_stopped(self) -> None:
        """Raise Stopped if the run must end. Call it before each request, so that no further one is paid for."""
        stop = self._attempt.calls.stop()
        if stop:
            raise Stopped(stop)

    def before_tool(self, tool: str, arguments: GivenInput, **details: Unpack[CallDetails]) -> Decision:
        """Decide on a tool call. `arguments` is a mapping, or the JSON that the model wrote.

        If the decision is `denied`, do not run the tool, and give the model its `reason`. A fault in prespawn denies.
        """
        return self._attempt.calls.before_tool(tool, arguments, details)

    def after_tool(
        self, tool: str, arguments: GivenInput, output: Any, *, failed: bool = False, **details: Unpack[CallDetails]
    ) -> Decision:
        """Take a tool's result. Give the model the decision's `output` and any `warning`, and end the run on `stop`."""
        return self._attempt.calls.after_tool(tool, arguments, output, details, failed=failed)

    def note_event(self, event: ApiError | Answered | Finished | Spent | Tokens | Stop) -> None:
        """Take what neither a tool call nor an exception shows. A Stop ends the run, as one from a plugin does.

        An ApiError fails the attempt, unless the agent calls a tool, answers or finishes well after it.
        """
        if not isinstance(event, ApiError | Answered | Finished | Spent | Tokens | Stop):
            kinds = "an ApiError, Answered, Finished, Spent, Tokens or Stop"
            raise UsageError(f"note_event takes {kinds}, not a {type(event).__name__}")
        self._attempt.calls.note_event(event)

    def note_hook_event(self, client: str, event: Mapping[str, Any]) -> None:
        """For an agent that runs inside a client: take its answer, and any media that it has dropped, from a hook."""
        self._attempt.note_hook_event(client, dict(event))

    def screen(self, request: Any, model: str | None = None, *, base_url: str | None = None) -> Any:
        """A request with its unsupported media converted or replaced, or the very same object if it has none.

        `request` is a body, parsed or as JSON, a list of messages or one message. It is not changed, and the answer has
        the same form. `model` is by default the one that the body names, else the task's. `base_url` is where the
        request goes, which tells whose limits hold.

        Raises NotReady if the task has raised `input-dropped` to `block`.
        """
        return self._attempt.screen(request, model, base_url)

    def note_refusal(
        self, request: Any, status: int | None, error: object, model: str | None = None, *, base_url: str | None = None
    ) -> bool:
        """Take the provider's error for a request that `screen` gave. `error` is the response's body, or an exception.

        True means that it refused media or a fault in the history's structure, which `screen` takes out from now on:
        screen the request again and resend it.
        """
        return self._attempt.requests.note_refusal(request, status, error, model, base_url)

    async def abefore_tool(self, tool: str, arguments: GivenInput, **details: Unpack[CallDetails]) -> Decision:
        """`before_tool`, without blocking the event loop."""
        return await asyncio.to_thread(self.before_tool, tool, arguments, **details)

    async def aafter_tool(
        self, tool: str, arguments: GivenInput, output: Any, *, failed: bool = False, **details: Unpack[CallDetails]
    ) -> Decision:
        """`after_tool`, without blocking the event loop."""
        return await asyncio.to_thread(self.after_tool, tool, arguments, output, failed=failed, **details)

    async def ascreen(self, request: Any, model: str | None = None, *, base_url: str | None = None) -> Any:
        """`screen`, without blocking the event loop."""
        return await asyncio.to_thread(self.screen, request, model, base_url=base_url)

    async def anote_refusal(
        self, request: Any, status: int | None, error: object, model: str | None = None, *, base_url: str | None = None
    ) -> bool:
        """`note_refusal`, without blocking the event loop."""
        return await asyncio.to_thread(self.note_refusal, request, status, error, model, base_url=base_url)

    @property
    def _checked(self) -> Choice:
        if self._choice is None:
            raise UsageError(_NOT_ENTERED)
        return self._choice

    @property
    def _attempt(self) -> GuardedAttempt:
        if self._latest is None:
            raise UsageError(_NOT_ENTERED)
        return self._latest


def _on_a_thread(work: Callable[[], T]) -> Future[T]:
    """It begins at once and runs to its end, whatever becomes of the event loop."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(copy_context().run, work)
    executor.shutdown(wait=False)
    return future
