"""`prove`. The work is done in a child process, which is ended at the time limit."""

from __future__ import annotations

import math
import os
import pickle
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from typing import Any

from inner_os.errors import BadInput
from inner_os.journal import clock
from inner_os.journal.sources import MachineSource, load_machine
from inner_os.machine import Machine
from inner_os.prover.results import PROVED, UNKNOWN, Finding, Proof, Result
from inner_os.stopwatch import seconds
from inner_os.text import counted, show

TIMEOUT = 30.0
_LONGEST = 10**6

# An invariant by its index, a trigger that has an approval, or a transition by its number.
Question = tuple[str, int | str]
# For a finding, None says that there is none, and text why that is open.
Answer = Result | Finding | str | None


def prove(machine: MachineSource, *, timeout: float = TIMEOUT) -> Proof:
    """Ask whether a machine's transitions keep its invariants in every history.

    What is still open after `timeout` seconds is `unknown`.
    """
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
        raise BadInput(f"the time limit is a number of seconds above 0, not {show(timeout)}")
    loaded = load_machine(machine)
    try:
        import_module("z3")
    except ImportError:
        raise BadInput(
            "`prove` needs the Z3 solver; install it with: pip install 'inner-os[prove]'"
        ) from None
    from inner_os.prover.analysis import answers

    now = clock.now().replace(second=0, microsecond=0)
    deadline = seconds() + min(timeout, _LONGEST)
    found = dict(_until(deadline, lambda: answers(loaded, now, deadline)))
    is_late = seconds() >= deadline
    why = f"it was not settled in {timeout:g} s" if is_late else "the solver stopped by itself"
    return proof_of(loaded, found, why)


def watched_triggers(machine: Machine) -> list[str]:
    """Those that need approval by one transition, and not by another."""
    gated = {step.trigger for step in machine.transitions if step.approval}
    free = (step.trigger for step in machine.transitions if not step.approval)
    return [trigger for trigger in dict.fromkeys(free) if trigger in gated]


def proof_of(machine: Machine, found: dict[Question, Any], why_open: str) -> Proof:
    results = [
        found.get(("invariant", number)) or Result(each.when, UNKNOWN, [], why_open)
        for number, each in enumerate(machine.spec.invariants)
    ]
    if machine.states_from:
        why_open = "each instance has states of its own"
    others = [
        found.get(
            ("round_approval", trigger),
            f"whether the approval of {show(trigger)} can be got round: {why_open}",
        )
        for trigger in watched_triggers(machine)
    ]
    questions = [("never_taken", step.number) for step in machine.transitions]
    others += (found[each] for each in questions if each in found)
    if left := sum(each not in found for each in questions):
        others.append(f"whether {counted(left, 'transition')} can ever be taken: {why_open}")
    findings = [each for each in others if isinstance(each, Finding)]
    ok = not findings and all(each.verdict == PROVED for each in results)
    return Proof(ok, results, findings, [each for each in others if isinstance(each, str)])


def _until(deadline: float, work: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    """What `work` gives by then. Z3 does not always keep a time limit, and users' code has none."""
    reader, writer = Pipe(duplex=False)
    if hasattr(os, "fork"):
        # The warning is about locks that other threads hold. At worst, the child runs out of time.
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if not child:
            try:
                # In case this process outlives the one that would end it.
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(max(math.ceil(deadline - seconds()), 0) + 1)
                _send(work, writer)
            finally:
                os._exit(0)
        writer.close()
    else:
        child = 0
        threading.Thread(target=_send, args=(work, writer), daemon=True).start()
    try:
        while reader.poll(max(deadline - seconds(), 0)):
            if isinstance(message := pickle.loads(reader.recv_bytes()), str):
                raise RuntimeError(f"the prover failed:\n{message}")
            if message is None:
                return
            yield message
    except (EOFError, OSError):
        return
    finally:
        reader.close()
        if child:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _send(work: Callable[[], Iterator[Any]], writer: Connection[Any, Any]) -> None:
    """Each result, and last None. Or the text of an error."""
    with suppress(OSError):
        try:
            for each in work():
                writer.send_bytes(pickle.dumps(each))
        except (MemoryError, RecursionError):
            pass
        except Exception:
            writer.send_bytes(pickle.dumps(traceback.format_exc()))
        writer.send_bytes(pickle.dumps(None))
