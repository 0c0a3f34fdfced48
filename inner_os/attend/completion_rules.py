"""When the work is done."""

from __future__ import annotations

import os
import re
import shlex
import shutil

from inner_os.attend.checks import BacklogDone, Changed, Check, Contains, Exists, Paths, Succeeds
from inner_os.attend.paths import INSIDE, named_paths
from inner_os.attend.signals import Kind, Signal
from inner_os.attend.tooling import own_command
from inner_os.attend.wording import (
    MUST,
    MUST_NOT,
    NEVER,
    QUOTED,
    Setting,
    has,
    unmasked,
    unquoted,
    whole,
)
from inner_os.text import show

_DONE = r"(?:done|finished|complete|completed|finish|stop|ready|success(?:ful)?|over)"
# The moments that a stop stands for: "before committing", "after making changes".
_AT_THE_END = (
    r"(?:before (?:(?:you|each|every|any|a) )?(?:stop|finish|commit|push|submit|merg|call|declar"
    r"|mark"
    r"|consider|hand|report|claim|propos|complet|pr\b|pull request|return|(?:open|creat|rais)\w* "
    r"(?:a |the )?(?:pr|pull))\w*"
    r"(?: (?:it|this|a|the|any|your|you|are|work|tasks?|changes?|code|pr|pull|request|as|done"
    r"|finished"
    r"|complete|completion|off|over|back|success|or|pushing|committing))*"
    r"|before you(?: are|'re) done|before making an? (?:commit|pr|pull request)"
    r"|after (?:editing|changing|modifying)(?: any| the)? (?:code|files)"
    r"|after (?:making |you make )?changes to the (?:repo\w*|code\w*)"
    r"|after (?:making |you make )?(?:(?:any|every|each|all|your|code) ){0,2}(?:changes?|edits?)"
    r"|afterwards?|(?:at|by) the end|when (?:you (?:are )?|you're )?(?:done|finish(?:ed)?))"
)
FINISHING = (
    r"(?:(?:(?:(?:it|this|the (?:task|work|job|run))(?:'s| is)|are|consider (?:it|this|yourself)"
    r"|call it|we(?:'re| are)|i(?:'ll| will)? (?:consider|call) (?:it|this)|(?:it|this) counts as"
    rf"|can|may|only) ){{0,2}}{_DONE}(?: only)?(?: (?:when|once|if|after|as soon as|means|is|=)|:)"
    rf"|{NEVER} (?:stop|finish|quit|come back|call it done) (?:until|unless|before)"
    r"|(?:it(?:'s| is) |are )?not done until|(?:finish|end) with"
    r"|(?:(?:keep (?:going|working|iterating|trying|at it)|carry on|continue|work|iterate|loop|run"
    r"|repeat) )?"
    r"(?:until|till)"
    r"|(?:definition of done|(?:acceptance|success|exit|completion) criteri(?:a|on)|completion"
    r"|(?:the |your )?goal)(?: is(?: to)?)?"
    r"|i(?:'m| am|'ll be) (?:happy|satisfied) (?:when|once|if)|make sure|ensure|verify"
    rf"|{_AT_THE_END})"
    r"(?: that)?[:,]?"
)
_THESE = r"(?:(?:all|both|of|these|the following|this) ?)*(?:checks?|commands?)?"
# A heading or lead-in whose items are what must pass.
LISTS_CHECKS = (
    rf"{_AT_THE_END},? (?:always |you must |please )?(?:run|make sure|ensure|verify) ?{_THESE}"
    rf"(?: pass(?:es)?)?|(?:run {_THESE}|{_THESE} ?{MUST} (?:pass|succeed)) ?{_AT_THE_END}"
    rf"|(?:{FINISHING} )?{_THESE} ?(?:{MUST} )?(?:pass(?:es)?|succeeds?)"
    rf"|(?:always )?run (?:all |the )*tests {_AT_THE_END}"
    rf"|run {_THESE},? and (?:make sure|ensure|check) (?:that )?they (?:all )?(?:pass|succeed)"
    r"|required checks|(?:verify|validate|check)(?: it| your (?:work|changes))? (?:with|by running)"
)
_VERIFIES = (
    r"test|spec|lint|check|build|vet|clippy|mypy|pyright|tsc|flake8|verify|validate|tox|\bci\b"
)
# A command that changes things, never ends, or has a blank to fill in is not one to run at a stop.
_ACTS = re.compile(
    r"\bgit (?!diff)|--(?:fix|write|watch)|\b(?:dev|start|serve|watch|install|deploy|publish"
    r"|release"
    r"|rm|sudo|fix)\b|\b(?:format|fmt|black|prettier|gofmt)\b(?!.*check)"
)
# Even when the user names one of these as the goal, every stop would run it again.
_NO_CHECK = re.compile(
    r"(?:^|&& |; )(?:\S+ (?:run )?(?:dev|start|serve|watch|deploy|publish|release)|git push"
    r"|terraform (?:apply|destroy)|kubectl (?:apply|delete)|\S*deploy\.sh)(?: |$)(?!.*dry-run)"
)
_BLANK = re.compile(r"<[\w -]+>|\{\{|path/to|\[\w+\]$| \.\.\.")
_PASSES = (
    rf"(?:all |both )?(?:{MUST} |to )?(?:all |both |still |keeps? |continues? to )?"
    r"(?:pass(?:es|ing)?(?: cleanly)?|succeed(?:s|ing)?|works|runs? (?:clean(?:ly)?|successfully"
    r"|green)"
    r"|(?:exits?|returns?)(?: with)?(?: (?:exit )?(?:code|status))? (?:0|zero|cleanly|successfully)"
    r"|(?:(?:is|are|be|stays?|remains?|go(?:es)?|turns?|comes? back) )?(?:all |still )?"
    r"(?:green|clean|passing|happy)"
    r"|(?:reports?|shows?|has|have|gives?) no (?:errors|warnings|failures|issues)"
    r"|(?:runs?|compiles?|completes?|finish(?:es)?)(?= with))"
    r"(?: again| (?:without(?: any)?|with (?:no|zero))(?: \w+)? (?:errors|failures))?"
)
_PLAIN = r"(?: (?!(?:if|unless|when|only|not|fails?|and|before|after)\b)[\w'-]+)"
_OUTCOME = (
    rf"(?:and|to) (?:make sure|ensure|verify|confirm|check|validate){_PLAIN}{{0,7}}"
    rf"|and (?:fix|resolve|address){_PLAIN}{{1,5}}"
)
_PURPOSE = rf"(?:to (?:run|execute|catch)|from the|locally){_PLAIN}{{0,5}}"
_NONE_LEFT = rf"(?:there (?:are|{MUST} be) |leave )?(?:no|zero)"
_JOBS = {
    "test": r"(?:(?:unit )?tests|test ?suite|suite|specs|(?<=every )test|(?<!the )test)",
    "lint": r"(?:lint|linters?|linting)",
    "build": r"build",
    "typecheck": r"(?:type[- ]?check(?:s|er|ing)?|types?)",
}
_THE = (
    r"(?:(?:all|of|the|our|every|existing|current|whole|full|entire|failing|both|project's) ){0,4}"
)
_RUNNERS = (
    r"(?:make|just|npm|npx|pnpm|yarn|bun|deno|node|pytest|python3?|tox|nox|uv|poetry|ruff|mypy"
    r"|pyright|flake8|pylint|black|eslint|tsc|jest|vitest|cargo|go|mvn|gradle|dotnet|rake|rspec"
    r"|bundle|mix|ctest|sh|bash|shellcheck|pre-commit|\./\S+|\S+\.sh)"
)
_PROSE = (
    r"the|an?|it|its|them|this|that|sure|is|are|be|not|no|never|and|or|to|of|for|with|when|until"
    r"|must|should|may|might|can|will|still|only|if|on|in|longer|everything|things|code|tests"
    r"|\w+n't|dont|doesnt|cannot|needs?|has|have|already|currently|\w+ly"
)
_FILE = (
    r"(?:(?:the|an?) )?(?:(?:file|folder|directory) (?:called |named )?)?(?P<path>\S+)"
    r"(?: file| folder| directory)?"
)
_TEXT = (
    rf"(?:(?:the|an?) )?(?:(?:word|text|string|line|phrase|heading) )?(?P<text>{QUOTED}|[\w.#@-]+)"
)
_HOLDS = r"(?:contains?|mentions?|includes?|says?)"
_WRITE_UPS = r"summary|report|notes?|findings|plan|write-?up|analysis|answers?|\S+\.(?:md|rst)`?"
_MAKE = r"(?:produce|create|write|generate|deliver|leave)"


def read_completion(clause: str, setting: Setting) -> list[Signal] | None:
    # The command that is given goes before the one that would be looked up.
    clause = re.sub(rf"(?i)^run (?:\w+ ){{1,3}}({_AT_THE_END}): (`[^`]+`)$", r"run \2 \1", clause)
    clause = re.sub(rf"(?i)^(`[^`]+`):? run (?:\w+ ){{1,5}}({_AT_THE_END})$", r"run \1 \2", clause)
    if commands := _to_run(clause, setting):
        return commands
    lead = whole(rf"{FINISHING} (.+)", clause)
    finishing = setting.finishing or lead is not None
    clause = lead[1] if lead else clause
    clause = re.sub(r"(?i)^(?:that|always|make sure|ensure) ", "", clause)
    if found := whole(rf"(.+?),? {_AT_THE_END}", clause):
        clause, finishing = found[1], True
    item = r"(?:backlog/|(?:the )?backlog item )([\w.-]+)"
    if found := whole(
        rf"{item} (?:{MUST} be{'|is' * finishing}) (?:done|finished|complete)|(?:finish"
        rf"|complete) {item}",
        unmasked(clause).replace("`", ""),
    ):
        return [Signal(Kind.COMPLETION, check=BacklogDone(found[1] or found[2]))]
    if check := _file_state(clause, setting, finishing) or _new_file(clause, setting):
        return [Signal(Kind.COMPLETION, check=check)]
    if found := whole(r"(?:the )?(?:project|code|app|it) ((?:\w+ ){0,3})builds?", clause):
        clause = f"the build {found[1]}pass"
    found = (
        whole(rf"(?:make|get|keep|keeping|need|want) (.+?) {_PASSES}", clause)
        if not whole(r"make [\w-]+(?<!tests) .*(?:passes|succeeds|must .*|should .*|is .*)", clause)
        else None
    )
    job = rf"{_THE}(?:{'|'.join(_JOBS.values())})"
    if late := whole(rf"{NEVER} (?:commit|finish|stop) without running (.+?)(?: first)?", clause):
        clause, finishing = f"run {late[1]}", True
    readings = [
        # The command that is given goes before the one that would be looked up.
        whole(rf"{job} {_PASSES}[,:]? (?:run |with |via |using |under )?(`[^`]+`)", clause),
        found,
        whole(rf"(?:run(?:ning)? )?(.+?) {_PASSES}", clause),
        whole(rf"(?:(?:{NEVER} break(?:ing)?(?: any(?: of)?)?|{MUST} pass) )(.+)", clause),
        whole(rf"run (.+?),? (?:and make sure|and ensure|until|and) (?:it|they) {_PASSES}", clause),
        whole(rf"{_NONE_LEFT} (\w+(?: ?check)?) (?:errors|failures)(?: left| remain)?", clause),
        whole(r"fix (?:all|any)(?: the)? (\w+) (?:errors|failures)", clause) if finishing else None,
        whole(rf"{_NONE_LEFT} (?:failing|broken|red) (.+)", clause),
        whole(rf"(.+) {MUST_NOT} (?:fail|break|be broken|complain)", clause),
        whole(rf"{NEVER} leave (.+) (?:failing|broken|red)", clause),
        whole(r"(?:(?:i|we) (?:want|need|expect) )?(?:a )?(?:green|passing) (.+)", clause),
        whole(
            r"(?:verify|validate|check)(?: it| your (?:work|changes))? "
            r"(?:with|using|by running) (.+)",
            clause,
        ),
    ]
    if finishing and (found := whole(r"(run )?(`[^`]+`)|run (.+)", clause)):
        ran = unmasked(found[2] or found[3])
        verifies = re.search(_VERIFIES, ran) or not (setting.background or found[1] or found[3])
        if verifies and not _ACTS.search(ran):
            readings.append(whole(r"(?:run )?(.+)", clause))
    for reading in filter(None, readings):
        names = re.split(
            r",? and |, ", re.sub(r"(?i)^both |\w+ and (?:new|existing) ", "", reading[1])
        )
        signals = [_passing(name, setting) for name in names]
        if all(signals):
            return list(filter(None, signals))
    return None


def _to_run(clause: str, setting: Setting) -> list[Signal] | None:
    """A command to run, with words round it that say when, or what must come of it."""
    found = whole(
        rf"(?:(?P<when>{_AT_THE_END}),? )?(?:always |then )?(?:run|execute) "
        rf"(?P<commands>`[^`]+`(?:(?:,? and|,) (?:then )?`[^`]+`)*)"
        rf"(?P<rest>(?:,? (?:{_OUTCOME}|{_AT_THE_END}|{_PURPOSE}))*)",
        clause,
    )
    if not found:
        return None
    if not (setting.finishing or found["when"] or has(f"{_OUTCOME}|{_AT_THE_END}", found["rest"])):
        return None
    signals = []
    for quoted in re.findall(r"`[^`]+`", found["commands"]):
        command = unquoted(quoted)
        verifies = re.search(_VERIFIES, command) or has(_PASSES, found["rest"])
        signal = _passing(quoted, setting) if verifies and not _ACTS.search(command) else None
        reason = f"{show(command)} may change things, or never end"
        signals.append(signal or Signal(Kind.COMPLETION, reason=reason))
    return signals if any(signal.check for signal in signals) else None


def is_command(text: str) -> bool:
    """Backticks also hold names, as in "`parse()` works" and "`test_login` passes"."""
    program = re.sub(r"^(?:[!(] ?|\w+=\S* )*", "", text).partition(" ")[0]
    known = re.fullmatch(rf"{_RUNNERS}|\[|cd|\S+/\S+", program) or shutil.which(program)
    with_arguments = re.fullmatch(r"[a-z][a-z\d-]*", program) and " " in text
    return bool(known or with_arguments) and not _BLANK.search(text)


def as_command(text: str) -> str | None:
    """Text typed where a check is expected, if it is plainly a command."""
    text = text.strip()
    if whole(r"`[^`]+`", text):
        return text[1:-1]
    starts = re.match(rf"(?:! )?(?:{_RUNNERS}|test|\[|grep|git|true|false|diff|cmp)(?: |$)", text)
    bare = re.sub(rf"{QUOTED}|\btests\b", "", text)
    return text if starts and not has(f"{_PROSE}|{_PASSES}", bare) else None


def _passing(name: str, setting: Setting) -> Signal | None:
    repository = setting.repository
    for job, words in _JOBS.items():
        if whole(rf"{_THE}{words}", name):
            if command := own_command(repository, job):
                return Signal(Kind.COMPLETION, check=Succeeds(command))
            return Signal(Kind.COMPLETION, reason=f"no {job} command was found in this repository")
    name = re.sub(rf"(?i)^(?:the )?(?:command |script )?(?={QUOTED})", "", name)
    if found := whole(rf"{_THE}tests?,? (?:with |via |using )?(`[^`]+`),?", name):
        name = found[1]
    target = repository.root / unquoted(name).partition("::")[0]
    if whole(r"[\w.:/-]+", unquoted(name)) and has(r"\S*[/.]\S*", unquoted(name)):
        if os.path.isfile(target) and os.access(target, os.X_OK):
            return _succeeds(shlex.quote(os.path.join(".", os.path.normpath(unquoted(name)))))
        if not whole(_RUNNERS, unquoted(name)):
            tests = own_command(repository, "test") or ""
            runs_files = tests.endswith("pytest") and not name.startswith("-")
            return _succeeds(f"{tests} {shlex.quote(unquoted(name))}") if runs_files else None
    if whole(r"`[^`]+`", name):
        return _succeeds(unquoted(name)) if is_command(unquoted(name)) else None
    if whole(QUOTED, name):
        return _succeeds(as_command(unquoted(name)))
    # Unquoted, only plain words after a well-known program are taken as a command.
    plain = re.fullmatch(rf"{_RUNNERS}(?: [\w./:=@-]+){{0,6}}", name)
    if plain and not has(_PROSE, re.sub(r"(?<=pytest) tests\b", "", name)):
        return _succeeds(shlex.join(unmasked(name).split()))
    return None


def _succeeds(command: str | None) -> Signal | None:
    if command and _NO_CHECK.search(command):
        return Signal(Kind.COMPLETION, reason=f"{show(command)} may change things, or never end")
    usable = command and command.strip() and "\0" not in command
    return Signal(Kind.COMPLETION, check=Succeeds(command)) if command and usable else None


def _new_file(clause: str, setting: Setting) -> Check | None:
    found = whole(rf"(?:{_MAKE}|save|put)(?: [a-z ]+ (?:to|in|at))? {_FILE}", clause)
    paths = named_paths(found["path"], setting.repository) if found else None
    if not paths or has(f"{NEVER}|nothing|none", clause) or not whole(r"[^*]+\.\w+", paths[0]):
        return None
    # "Write logs to app.log" is what the program does.
    if (has("to|in|at", clause) and not has(_WRITE_UPS, clause)) or setting.background:
        return None
    return Changed(paths[0]) if paths[0] in setting.repository.entries else Exists(paths[0])


def _one_file(found: re.Match[str], setting: Setting) -> Paths | None:
    # A name without a slash or an ending, such as DONE, must be called a file.
    name = unquoted(found["path"])
    called_so = has(rf"file (?:called |named )?{re.escape(found['path'])}", found[0])
    plain = (name,) if called_so and whole(r"\w[\w-]*", name) else None
    return named_paths(found["path"], setting.repository) or plain


def _file_state(clause: str, setting: Setting, finishing: bool) -> Check | None:
    # With neither "must" nor "done when", the sentence may describe today and not the goal.
    must = rf"(?:{MUST} )?" if finishing else rf"{MUST} "
    never = rf"(?:{MUST_NOT}|{MUST} no longer{'|does not|doesn.?t|no longer' * finishing})"
    made = r"(?:is|be|has been|have been) (?:created|written|generated|produced|present|there)"
    phrasings = [
        (True, rf"{_FILE} {must}(?:exists?|{made})"),
        (
            True,
            rf"(?:there {must}(?:is|be)|{must}(?:have )?{_MAKE}d?"
            rf"|(?:i |we )?(?:need|expect)) {_FILE}",
        ),
        (True, rf"{_FILE} {must}(?:exists? and )?{_HOLDS} {_TEXT}"),
        (True, rf"the deliverable is {_FILE}"),
        (True, rf"{_TEXT} {must}(?:appears?|is|be) in {_FILE}"),
        (False, rf"{_FILE} (?:{must}(?:is|be|has been) (?:gone|removed|deleted)|{never} exists?)"),
        (False, rf"{_FILE} (?:{never} {_HOLDS}|{must}(?:has|have|contains?) no) {_TEXT}"),
        (
            False,
            rf"(?:{_NONE_LEFT}|there is no|{NEVER} leave(?: any)?) (?P<text>{QUOTED}|TODO|FIXME)s?"
            rf"(?: comments| calls| statements)?(?: left| remains?)? {INSIDE} {_FILE}",
        ),
    ]
    for wanted, pattern in phrasings:
        found = whole(pattern, clause)
        paths = _one_file(found, setting) if found else None
        if not found or not paths or len(paths) > 1:
            continue
        if (text := found.groupdict().get("text")) is None:
            return Exists(paths[0], wanted)
        if "\0" not in text and not whole(r"nothing|something|anything|it|them|everything", text):
            return Contains(paths[0], unquoted(text), wanted)
    return None
