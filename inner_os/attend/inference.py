"""From what a person wrote to boundary signals, each with the words that it rests on."""

from __future__ import annotations

from itertools import pairwise

from attrs import Factory, define, evolve

from inner_os.attend.budget_rules import read_budget
from inner_os.attend.change_rules import read_changes
from inner_os.attend.checks import (
    NoForcePush,
    NothingElse,
    Only,
    Permitted,
    Undeleted,
    Unmoved,
    Unpushed,
    Untouched,
)
from inner_os.attend.clauses import (
    Sentence,
    as_opening,
    is_ban_heading,
    sentences,
    tidied,
    with_pronoun_named,
)
from inner_os.attend.commit_rules import read_commits
from inner_os.attend.completion_rules import FINISHING, LISTS_CHECKS, read_completion
from inner_os.attend.content_rules import read_content
from inner_os.attend.cues import directs, guess, is_task
from inner_os.attend.history_rules import read_history
from inner_os.attend.paths import Outside
from inner_os.attend.qualifiers import qualified
from inner_os.attend.repository import Repository
from inner_os.attend.requests import LEAVE
from inner_os.attend.scope_rules import read_scope
from inner_os.attend.signals import Kind, Signal
from inner_os.attend.wording import (
    EXCEPT,
    NEVER,
    STANDS_ALONE,
    Rule,
    Setting,
    begins,
    has,
    masked,
    unmasked,
    whole,
)

_RULES: tuple[Rule, ...] = (
    read_content,
    read_scope,
    read_history,
    read_commits,
    read_budget,
    read_completion,
    read_changes,
)
# No rule's clause is longer, and matching costs more than the length.
_MAX_PIECES, _MAX_CLAUSE = 32, 800
_SUPPOSING = rf"if|unless|when|whenever|in case|once|after|suppose|assuming|{EXCEPT}|outside"
_WITHDRAWN = (
    r"no longer|used to|previously|last time|wrong|mistakes?|ignore|forget|disregard|bad|old"
    r"|out of scope|off[- ]limits|non-goals?|optional|nice to have|later|don'ts"
)
# A heading that one of these would complete is only the start of each item below it.
_ITEMS = ("a/b.c", "push", "`a` passes")
_NOUN_PHRASE = (
    r"the|its|their|any|related|associated|whatever|maybe|possibly|those|some|also|plus|just"
    r"|\S+/\S*|\S*\.\w+"
)
_TURNS_ROUND = rf"{_SUPPOSING}|but|beyond|only|than|save|else"
# Under such a heading or after such an opening, a rule holds only sometimes, or is no rule.
_SOMETIMES = (
    r"if|unless|when(?:ever)?|while|during|in case|ask|approval|examples?|optional\w*|templates?"
    r"|(?:^|only )for|mode|phase|\w+ agent$|references|resources|reviewers?|subagents?|releas\w+"
    r"|exceptions?|^(?:bad|wrong|incorrect|outdated|deprecated)$|hot-?fix\w*"
    r"|^(?:docs?|documentation|ui|schema|api|database|frontend|backend)(?:-only)? changes$"
    r"|^(?:adding|writing|creating|updating|fixing) (?!code|commit|changes|(?:a )?pull|prs?\b).+"
)
_OPENS_A_CASE = r"for|in|on|during|while|as|to|before|at|within|inside|under"
_ALWAYS = (
    r"(?:when|while) (?:you(?: are)? )?(?:mak\w+ (?:any |code )?changes|committing|coding"
    r"|writing code|working(?: (?:in|on) (?:this|the) (?:repo\w*|project|codebase)| here)?)"
    r"|(?:for|in|on|during) (?:this|the) (?:task|run|repo\w*|project|job|one|change|pr|session)"
    r"|for now|in general|as (?:always|usual)|at all times|in (?:short|addition)|to be (?:clear"
    r"|safe)"
    r"|.*\b(?:for|to) (?:(?:ai|coding|all) )*(?:agents?|assistants?|claude(?: code)?|contributors)"
    r"|(?:ai|coding) agents?.*"
)
# Only under these is a background file's "only edit..." meant for every task.
_GENERAL = r"rules?|scope|boundaries|constraints|guidelines|instructions|important|agents|claude"
_A_REASON = r"(?:it(?:'s| is)|they(?:'re| are)) (?:\w+[- ])?(?:generated|vendored)(?: \w+)?"
_OBJECTLESS = (Unmoved(), Unpushed(), Undeleted(), NoForcePush(), Only(()))
_DEPENDS = "it depends on other words, which no rule understands"


@define
class Inferred:
    signals: list[Signal] = Factory(list)
    # What was read as describing the task, so that a boundary taken for one can be seen.
    passed_over: list[str] = Factory(list)
    # The clauses that ask for something which no check stands for.
    requests: list[str] = Factory(list)
    # Each source's sentences that were read as description.
    background: list[tuple[str, str]] = Factory(list)


def infer(text: str, source: str, repository: Repository, *, in_passing: bool = False) -> Inferred:
    inferred = Inferred()
    before = ""
    for sentence, following in pairwise([*sentences(text), None]):
        assert sentence is not None
        # The next item of a list is a rule of its own.
        after = following.text if following and following.block is sentence.block else ""
        reader = _Reader(sentence, before, after, repository, in_passing)
        before = sentence.text
        found = reader.read() if sentence.pieces else [(sentence.text, [])]
        under = sentence.heading if has(f"{NEVER}|only", f"{sentence.heading}:") else ""
        for evidence, signals in _as_one(sentence, found) if in_passing else found:
            inferred.signals += [
                evolve(signal, evidence=evidence, source=source, background=in_passing, under=under)
                for signal in signals
            ]
            if not signals and in_passing:
                inferred.background.append((source, evidence))
            elif not signals:
                inferred.passed_over.append(evidence)
        inferred.requests += [] if in_passing else reader.requests
    return inferred


_Found = list[tuple[str, list[Signal]]]


def _as_one(sentence: Sentence, found: _Found) -> _Found:
    """What a background sentence leaves unchecked is one residual, and not a row of fragments."""
    checked = [(words, signals) for words, signals in found if any(s.check for s in signals)]
    rest = [s for words, signals in found if (words, signals) not in checked for s in signals]
    if not found or (checked and not rest):
        return checked
    binding = not sentence.block.verbatim and directs(sentence)
    whole_one = guess(f"must {sentence.text}", in_passing=False) if binding else None
    unsure = [signal for signal in rest if signal.reason == _DEPENDS]
    return [*checked, (sentence.text, (unsure[:1] or [whole_one]) if whole_one else [])]


def _tried(rule: Rule, clause: str, setting: Setting) -> list[Signal] | None:
    try:
        return rule(clause, setting)
    except Outside:
        return None


def _is_fragment(clause: str) -> bool:
    """Too little to be a boundary of its own, such as "vice versa"."""
    return clause.count(" ") < 2 and not is_task(clause) and not guess(clause, in_passing=True)


def _is_a_case(words: str) -> bool:
    """Whether a heading, a label or an opening says when what follows applies."""
    words = tidied(masked(words))
    general = whole(_ALWAYS, words) or whole(LISTS_CHECKS, words) or whole(FINISHING, f"{words}:")
    return not general and not is_ban_heading(words) and has(_SOMETIMES, words)


class _Reader:
    """Takes a sentence from the left, each time the longest run of pieces that a rule knows."""

    def __init__(
        self, sentence: Sentence, before: str, after: str, repository: Repository, in_passing: bool
    ) -> None:
        self.sentence, self.in_passing = sentence, in_passing
        self.heading = tidied(masked(sentence.heading))
        if whole(_ALWAYS, self.heading):
            self.heading = ""
        lead, above = tidied(masked(sentence.lead)), sentence.block.above
        finishing = whole(FINISHING, f"{self.heading}:") or whole(LISTS_CHECKS, lead)
        self.setting = Setting(
            repository,
            finishing=bool(finishing),
            around=f"{lead}: {sentence.text}",
            before=before,
            background=in_passing,
        )
        # The title of a long document is not a case of anything.
        self.sometimes = any(map(_is_a_case, above[len(above) > 1 and in_passing :])) or any(
            has(_WITHDRAWN, outer) for outer in above[1:-1]
        )
        self.nearby = [tidied(masked(words)) for words in (sentence.text, after)]
        self.label = ""
        self.requests: list[str] = []
        self.last = len(sentence.pieces) - 1
        self.forbidding = False
        # The start of that ban, such as "don't touch", if a later object can simply be added to it.
        self.ban = ""
        # Whether a "no" has gone by that no rule understood, and that may reach further.
        self.in_doubt = False
        self._read_as: dict[tuple[str, ...], list[Signal] | None] = {}

    def read(self) -> list[tuple[str, list[Signal]]]:
        found: _Found = []
        first, unchecked = 0, None
        while first <= self.last:
            if self.sentence.leads_list and self._only_introduces(first):
                break
            last, signals = self._next(first)
            signals = [self._in_its_place(signal) for signal in signals]
            clause = self.sentence.clause(first, last)
            understood = any(signal.check for signal in signals)
            if clause and not understood and whole(_A_REASON, clause) and first:
                # "Never edit dist/ (it is generated)" leaves nothing more to guard.
                signals = signals if unchecked is not None else []
            if clause and not understood and unchecked is not None and _is_fragment(clause):
                found[-1] = (self.sentence.quote(unchecked, last), found[-1][1] or signals)
            elif clause:
                found.append((self.sentence.quote(first, last), signals))
                unchecked = None if understood else first
            reached = (self.in_doubt or self.forbidding) and not has(f"{LEAVE}|only add", clause)
            banned = reached or has(NEVER, f"{self.heading} {clause}")
            is_mine = has(r"myself|ourselves", clause)
            if clause and not understood and not banned and not is_mine:
                self.requests.append(self.sentence.quote(first, last))
            self.in_doubt |= not understood and has(f"{NEVER}|none|nothing|neither", clause)
            self.forbidding = begins(NEVER, clause) or self._inherits_ban(first)
            if not begins(_NOUN_PHRASE, clause) or has(_TURNS_ROUND, clause):
                verb = whole(rf"({NEVER} \w+) .+", clause)
                self.ban = verb[1] if verb and not has(_TURNS_ROUND, clause) else ""
            self.setting = evolve(
                self.setting,
                previous=signals[-1] if signals else self.setting.previous,
                finishing=self.setting.finishing or begins(FINISHING, f"{clause}:"),
            )
            self._read_as.clear()
            first = last + 1
        return found

    def _in_its_place(self, signal: Signal) -> Signal:
        confines = self.in_passing and isinstance(signal.check, Only | NothingElse)
        title = self.label or self.heading
        section = title and not has(_GENERAL, title.replace(".", " "))
        # "Do not push:" has its objects below it.
        goes_on = self.sentence.leads_list and signal.check in _OBJECTLESS
        if signal.check is None:
            return signal
        above = self.sentence.block.above
        # A document's title names the project, and not a part of it.
        check = qualified(signal.check, self.nearby, (*above[len(above) > 1 :], self.label))
        if check is None or self.sometimes or goes_on or (confines and section):
            return evolve(signal, check=None, reason=_DEPENDS)
        return evolve(signal, check=check)

    def _only_introduces(self, first: int) -> bool:
        if whole(LISTS_CHECKS, self.sentence.clause(first, self.last)) and not self._understood(
            first, self.last
        ):
            return True
        if first != self.last:
            return False
        heading = as_opening(self.sentence.clause(self.last, self.last))
        if is_ban_heading(heading) or whole(rf"must|should|always|do|{FINISHING}", heading):
            return True
        is_title = heading.count(" ") < 3 and guess(heading, in_passing=True) is None
        return (is_title and not self._understood(first, first)) or any(
            _tried(rule, f"{heading}{colon} {item}", self.setting)
            for item in _ITEMS
            for colon in ("", ":")
            for rule in _RULES
        )

    def _next(self, first: int) -> tuple[int, list[Signal]]:
        for last in range(min(self.last, first + _MAX_PIECES), first - 1, -1):
            if not self._starts_next_list(first, last) and (
                signals := self._understood(first, last)
            ):
                # After a ban, "edit a/ or b/" may be more of the ban.
                listed = self.forbidding and begins(
                    r"\w+ \S+ or", self.sentence.clause(first, last)
                )
                if (self.in_doubt or listed) and isinstance(signals[0].check, Permitted):
                    return last, self._guessed(first, last) or [Signal(Kind.SCOPE, reason=_DEPENDS)]
                if not self._left_unfinished(signals, last):
                    return last, signals
                return last + 1, self._guessed(first, last + 1)
        opening = self.sentence.clause(first, first)
        labels = first < self.last and self.sentence.pieces[first + 1].joint == ":"
        if whole(_ALWAYS, opening) and first < self.last:
            return first, []
        opens_a_case = not first and self.last and begins(_OPENS_A_CASE, opening)
        supposes = begins(_SUPPOSING, opening) or opens_a_case or (labels and _is_a_case(opening))
        if supposes and not whole(FINISHING, opening):
            return self.last, self._guessed(first, self.last, insist=True)
        # "Add a lint rule: no console.log" says what to build.
        if labels and begins(r"(?:add|implement|write|create|build) an?", opening):
            return self.last, self._guessed(first, self.last, insist=True)
        if labels and has(f"{NEVER}|{_WITHDRAWN}", f"{opening}:") and not is_task(opening):
            return self.last, self._guessed(first, self.last, insist=True)
        is_label = labels and (whole(r"\w+", opening) or _is_fragment(opening))
        if is_label and any(self._understood(first + 1, last) for last in self._ends(first + 1)):
            self.label = opening
            return self._next(first + 1)
        if plain := whole(
            rf"({NEVER} (?:touch|edit|modify|change)) (?:the|any) \w+(?: \w+)?", opening
        ):
            # In "don't touch the public API or docs/", the second may still be a path.
            self.forbidding, self.ban = True, plain[1]
        # "Don't read or print secrets" is one boundary.
        last = first + bool(whole(rf"{NEVER} \w+", opening) and self._shares_object(first + 1))
        while last < self.last and self._continues(last + 1):
            last += 1
        return last, self._guessed(first, last)

    def _understood(self, first: int, last: int) -> list[Signal] | None:
        clause = self.sentence.clause(first, last)
        if not clause or len(clause) > _MAX_CLAUSE:
            return None
        earlier = (
            self.sentence.clause(first - 1, first - 1)
            if first
            else tidied(masked(self.setting.before))
        )
        readings = [with_pronoun_named(clause, earlier)]
        if self.sentence.pieces[first].joint == "or" and begins("when|once", clause):
            readings = [f"done {clause}"]
        elif self._inherits_ban(first) and not begins(rf"{NEVER}|\d+", clause):
            readings = [f"don't {clause}", *[f"{self.ban} {clause}"] * bool(self.ban)]
        elif self.heading:
            under = [f"{self.heading} {clause}", f"{self.heading}: {clause}"]
            reverses = has(f"{NEVER}|{_WITHDRAWN}|{_SUPPOSING}", f"{self.heading}:")
            stands_alone = self.setting.finishing or not reverses or begins(NEVER, clause)
            readings = under + readings * stands_alone
        if (key := tuple(readings)) not in self._read_as:
            tries = (_tried(rule, reading, self.setting) for reading in readings for rule in _RULES)
            self._read_as[key] = next(filter(None, tries), None)
        return self._read_as[key]

    def _starts_next_list(self, first: int, last: int) -> bool:
        """In "only touch a/, b/ and c/ are frozen", b/ goes with c/."""
        if not first < last < self.last or self.sentence.pieces[last + 1].joint != "and":
            return False
        following = self.sentence.clause(last + 1, last + 1)
        return not self.sentence.pieces[last].joint and begins(r"\S*[/.]\S* are", following)

    def _inherits_ban(self, first: int) -> bool:
        """In "never A, B or C" the ban reaches B and C."""
        pieces = self.sentence.pieces
        joined = next((index for index in range(first, len(pieces)) if pieces[index].joint), None)
        if not self.forbidding or joined is None or pieces[joined].joint not in ("or", "nor"):
            return False
        if joined == first:
            return True
        clause, alternative = (self.sentence.clause(index, index) for index in (first, joined))
        # In "never A, edit b/ or c/" the "or" joins what may be edited.
        has_verb = bool(whole(r"\w+ .+", clause)) and not begins(_NOUN_PHRASE, clause)
        own_list = has_verb and begins(_NOUN_PHRASE, alternative)
        return not begins(STANDS_ALONE, clause) and not own_list

    def _shares_object(self, index: int) -> bool:
        joined = index <= self.last and self.sentence.pieces[index].joint == "or"
        clause = self.sentence.clause(index, index) if joined else ""
        return joined and not any(_tried(rule, f"never {clause}", self.setting) for rule in _RULES)

    def _ends(self, index: int) -> range:
        return range(index, min(self.last, index + _MAX_PIECES) + 1)

    def _continues(self, index: int) -> bool:
        """Whether a piece only adds to the words before it."""
        clause, joint = self.sentence.clause(index, index), self.sentence.pieces[index].joint
        if not clause or any(self._understood(index, last) for last in self._ends(index)):
            return False
        if joint == ":" or begins(f"(?:{_NOUN_PHRASE})(?: \\S+){{0,3}}$", clause):
            return not has(r"is|are|must|should", clause) or joint == ":"
        return " " not in clause and not is_task(clause) and not self._inherits_ban(index)

    def _left_unfinished(self, signals: list[Signal], last: int) -> bool:
        """Whether the list of what may change goes on in words that name no path."""
        if last == self.last or not self._continues(last + 1):
            return False
        if self.sentence.pieces[last + 1].joint == ":" and signals[0].check in _OBJECTLESS:
            return True
        excepts = self.sentence.pieces[last + 1].joint == "but"
        return any(
            isinstance(s.check, Only)
            or (isinstance(s.check, Untouched) and (excepts or s.check.but))
            for s in signals
        )

    def _guessed(self, first: int, last: int, *, insist: bool = False) -> list[Signal]:
        clause = unmasked(self.sentence.clause(first, last))
        if not clause:
            return []
        banned = self._inherits_ban(first) or (self.forbidding and self._continues(first))
        lead = "never " if banned else "done when " if self.setting.finishing else ""
        binds = has(f"{NEVER}|only|must|rules|constraints|boundaries|limits", f"{self.heading}:")
        lead = lead or "must " * binds
        signal = guess(clause, in_passing=self.in_passing and not lead)
        if lead and (signal is None or (banned and signal.kind is Kind.EMERGENT)):
            signal = guess(f"{lead}{clause}", in_passing=False)
        if signal and insist and signal.kind in (Kind.SCOPE, Kind.BUDGET, Kind.COMPLETION):
            signal = evolve(signal, reason=_DEPENDS)
        return [signal] if signal else []
