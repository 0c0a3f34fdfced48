"""Callers who write at the same time share a commit. One who is alone commits for itself."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from inner_os import forks
from inner_os.decider.approvals import Approve, Reject
from inner_os.decider.commands import Submit
from inner_os.decider.notes import AddNote
from inner_os.decider.reverts import Revert
from inner_os.decider.timers import Fired
from inner_os.decider.view import Request
from inner_os.errors import Busy, InnerOSError
from inner_os.events.codec import Record
from inner_os.store.lock import Wait
from inner_os.store.protocol import Overtaken, Unreachable

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

# More would save little, and make the first of them wait for the last.
MOST = 64
_POLL_SECONDS = 0.05

_Result = TypeVar("_Result")


class Job(Generic[_Result]):
    """A request, and what became of it. That counts only once its transaction has committed."""

    __slots__ = ("error", "fired", "is_bound", "request", "result", "wait")
    result: tuple[_Result, list[Record]]

    def __init__(self, request: Request[_Result], wait: Wait) -> None:
        self.request, self.wait = request, wait
        self.error: BaseException | None = None
        self.fired: Sequence[Fired] = ()
        # While this is set, it may be stored whatever its caller does.
        self.is_bound = False

    def run(self, step: Callable[[], None]) -> None:
        """Run its part of a transaction."""
        step()

    def bind(self) -> None:
        """The commit comes next. Busy if its caller has left."""

    def finish(self) -> None:
        """Tell its caller, if that is not who committed it."""

    def outcome(self) -> tuple[_Result, list[Record]]:
        if self.error:
            raise self.error
        return self.result


Commit = Callable[[Sequence[Job[Any]]], None]


class _ThreadsJob(Job[_Result]):
    """With `has_code`, its caller's thread decides it: a guard may depend on which one that is."""

    def __init__(self, job: Job[_Result], *, has_code: bool) -> None:
        from queue import SimpleQueue

        super().__init__(job.request, job.wait)
        self._has_code = has_code
        self.steps: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.ends: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(self, step: Callable[[], None]) -> None:
        if not self._has_code:
            step()
            return
        self.steps.put(step)
        if error := self.ends.get():
            raise error

    def bind(self) -> None:
        # The caller does these in the other order, so at least one of the two sees the other.
        self.is_bound = True
        self.wait.check()

    def finish(self) -> None:
        self.steps.put(None)


class Commits:
    """A queue for one thread, which takes all the jobs that are waiting as one transaction."""

    def __init__(self) -> None:
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._guard = threading.Lock()
        self._thread: ThreadPoolExecutor | None = None
        self._its_own = threading.local()
        # The last in the queue, until the thread takes it.
        self._open: list[Job[Any]] | None = None
        self._callers: set[Job[Any]] = set()

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown(wait=False)

    def run(self, job: Job[_Result], commit: Commit, *, has_code: bool) -> Job[_Result]:
        """For a thread, which waits here."""
        callers = self._callers
        try:
            callers.add(job)
            if len(callers) > 1 and _is_quick(job.request) and not hasattr(self._its_own, "is_it"):
                queued = _ThreadsJob(job, has_code=has_code)
                if self._has_shared(queued, commit):
                    return queued
            commit((job,))
            return job
        finally:
            callers.discard(job)

    def _has_shared(self, job: _ThreadsJob[Any], commit: Commit) -> bool:
        from queue import Empty

        try:
            if not self.add(job, commit):
                return False
            while True:
                try:
                    step = job.steps.get(timeout=max(job.wait.left(), _POLL_SECONDS))
                except Empty:
                    job.wait.is_cancelled = True
                    if not job.is_bound:
                        raise job.wait.busy() from None
                    continue
                if step is None:
                    return True
                job.ends.put(_raised_by(step))
        except BaseException:
            # Ctrl-C is this caller's alone. The others' transaction is undone, and run again.
            job.wait.is_cancelled = True
            job.ends.put(job.wait.busy())
            raise

    def add(self, job: Job[Any], commit: Commit) -> bool:
        """False once the journal is closed, or Python has begun to exit. Else `finish` follows."""
        with self._guard:
            if self._open is None or len(self._open) >= MOST:
                jobs: list[Job[Any]] = []
                try:
                    self._queued(partial(self._take, jobs, commit))
                except RuntimeError:
                    return False
                self._open = jobs
            self._open.append(job)
        return True

    def submit(self, call: Callable[[], _Result]) -> Future[_Result]:
        """Run any other write in the queue's order."""
        with self._guard:
            self._open = None
            return self._queued(call)

    def _queued(self, call: Callable[[], _Result]) -> Future[_Result]:
        if self._thread is None:
            from concurrent.futures import ThreadPoolExecutor

            mark = partial(setattr, self._its_own, "is_it", True)
            self._thread = ThreadPoolExecutor(1, "inner-os-write", mark)
        return self._thread.submit(call)

    def _take(self, jobs: list[Job[Any]], commit: Commit) -> None:
        with self._guard:
            if self._open is jobs:
                self._open = None
        _settle(jobs, commit)


def _is_quick(request: Request[Any]) -> bool:
    """A revision may change every instance, and a signature may wait for a finger on a key."""
    if isinstance(request, Approve):
        return request.vote.signer is None
    return isinstance(request, Submit | Reject | Revert | AddNote)


def _raised_by(step: Callable[[], None]) -> BaseException | None:
    """Any other exception is the caller's own, such as a signal handler's, and must reach it."""
    try:
        step()
    except (InnerOSError, Overtaken) as error:
        return error
    return None


def _settle(jobs: list[Job[Any]], commit: Commit) -> None:
    """A fault that may be one job's alone is tried again for each, so it undoes no other's."""
    size = len(jobs)
    while jobs:
        for job in jobs:
            job.is_bound = False
        failed = {job: job.wait.busy() for job in jobs if job.wait.is_cancelled}
        done = list(failed) or jobs[:size]
        try:
            if not failed:
                commit(done)
        except Busy as error:
            done = [job for job in done if job.wait.is_over()] or done
            failed = {job: Busy(*error.args) for job in done}
        except Unreachable as error:
            size = len(jobs)
            for job in done:
                job.error = Unreachable(*error.args)
        except BaseException as error:
            if len(done) > 1:
                size = 1
                continue
            done[0].error = error
        for job in done:
            job.error = failed.get(job, job.error)
            job.finish()
        jobs = [job for job in jobs if job not in done] if len(done) < len(jobs) else []
