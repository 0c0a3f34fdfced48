"""One pass through the gate: compile, present, adjust and compile again."""

from __future__ import annotations

from attrs import evolve

from inner_os.attend.checks import NoNewDependencies, NotAdded, Only, Succeeds, Unadded, Untouched
from inner_os.attend.compiling import compile_signals
from inner_os.attend.completion_rules import as_command
from inner_os.attend.gate import Adjust, Confirm, Escape, Phase, Present, gate
from inner_os.attend.inference import Inferred, infer
from inner_os.attend.paths import is_glob
from inner_os.attend.requests import read_request
from inner_os.attend.shell import Run
from inner_os.attend.signals import AT_THE_GATE, Draft, Kind, Signal, normalise, partition
from inner_os.decider.outcomes import Refused
from inner_os.errors import BadInput
from inner_os.journal.journal import Journal
from inner_os.text import listed, show

_SINCE_THE_START = Only | Untouched | Unadded | NoNewDependencies | NotAdded


class Drafting:
    """A boundary keeps its number through every adjustment. `scratch` is a journal in memory."""

    def __init__(self, inferred: Inferred, run: Run, scratch: Journal) -> None:
        self.run, self._signals = run, inferred.signals
        self._requests = [read_request(text, run.repository) for text in inferred.requests]
        self._gate = scratch.open(gate, "draft")
        # For each boundary that was sharpened, by its evidence: the words that replaced it.
        self.sharpened: dict[str, str] = {}
        self._present(())

    @property
    def confirmed(self) -> bool:
        return self._gate.state().state is Phase.CONFIRMED

    def add(self, text: str) -> None:
        if not self._read(text):
            raise BadInput(f'{show(text)} states no boundary; try words like "only touch src/"')
        self._adjust(Adjust(text=text))

    def drop(self, which: str) -> None:
        self._adjust(Adjust(self.find(which)))

    def sharpen(self, which: str, text: str) -> None:
        number = self.find(which)
        if not any(signal.check for signal in self._read(text)):
            raise BadInput(
                f"{show(text)} gives nothing to check; name a path, a limit, or a command in "
                "backticks, as in: `ruff check .` passes"
            )
        before = self.draft.numbered()
        self._adjust(Adjust(number, text))
        self.sharpened[before[number].evidence] = text

    def confirm(self) -> None:
        self._submit(Confirm())

    def escape(self) -> None:
        self._submit(Escape())

    def find(self, which: str) -> int:
        """A boundary's number, from that number or from some of its words."""
        words = which.strip().casefold()
        if words.isdecimal() and len(words) < 9:
            return int(words)
        subjects = {condition.number: condition.subject for condition in self.draft.conditions}
        found = [
            number
            for number, signal in self.draft.numbered().items()
            if words in f"{signal.evidence}\n{subjects.get(number)}\n{signal.kind}".casefold()
        ]
        if len(found) > 1 and words:
            numbers = listed(map(str, sorted(found)))
            raise BadInput(f"{show(which)} fits boundaries {numbers}; give one number")
        if not found or not words:
            raise BadInput(f"no boundary has the words {show(which)}; give its number")
        return found[0]

    def warnings(self) -> list[str]:
        """What would surprise later. No command of the user's is run to find it."""
        repository, found = self.run.repository, []
        for condition in self.draft.conditions:
            check = condition.signal.check
            if isinstance(check, _SINCE_THE_START) and repository.shell(condition.command) is None:
                found.append(f"{condition.number} fails already: commit or stash your changes")
            if isinstance(check, Only | Untouched):
                found += [
                    f"{condition.number} names {path}, which does not exist yet"
                    for path in check.paths
                    if not is_glob(path)
                    and not condition.signal.background
                    and not (repository.root / path).exists()
                ]
        return found

    def _read(self, text: str) -> list[Signal]:
        signals = infer(text, AT_THE_GATE, self.run.repository).signals
        if not any(signal.check for signal in signals) and (command := as_command(text)):
            return [
                Signal(Kind.COMPLETION, check=Succeeds(command), evidence=text, source=AT_THE_GATE)
            ]
        return signals

    def _submit(self, command: Adjust | Present | Confirm | Escape) -> None:
        if isinstance(outcome := self._gate.submit(command, actor="attend"), Refused):
            raise BadInput(outcome.reasons[0])

    def _adjust(self, adjustment: Adjust) -> None:
        self._submit(adjustment)
        self._present(self._gate.state().data.adjustments)

    def _present(self, adjustments: tuple[Adjust, ...]) -> None:
        slow, fast = partition(normalise(self._signals))
        numbered, last, dropped = dict(enumerate(slow, 1)), len(slow), []
        for adjustment in adjustments:
            more, more_fast = partition(normalise(self._read(adjustment.text or "")))
            fast += more_fast
            if adjustment.number is not None:
                old = numbered.pop(adjustment.number)
                if more:
                    numbered[adjustment.number] = _sharpened(old, more.pop(0))
                else:
                    dropped.append(old)
            numbered |= dict(enumerate(more, last + 1))
            last += len(more)
        conditions, residuals = compile_signals(
            dict(sorted(numbered.items())), self._requests, self.run
        )
        once = {(signal.evidence, signal.source): signal for signal in fast}
        self.draft = Draft(conditions, residuals, list(once.values()), dropped)
        self._submit(Present(tuple(numbered)))


def _sharpened(old: Signal, new: Signal) -> Signal:
    """The old words stay as the evidence. A bare command checks whatever kind they were."""
    kind = old.kind if isinstance(new.check, Succeeds) else new.kind
    return evolve(new, kind=kind, evidence=old.evidence)
