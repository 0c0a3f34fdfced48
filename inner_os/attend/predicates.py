"""Each check as a subject for people and a command that needs only `sh`, git and POSIX tools."""

from __future__ import annotations

import re
import shlex
from datetime import datetime, timedelta
from typing import assert_never

from inner_os.attend import checks
from inner_os.attend.checks import Paths
from inner_os.attend.content_predicates import content_predicate
from inner_os.attend.history_predicates import history_predicate
from inner_os.attend.paths import is_glob, lies_in
from inner_os.attend.repository import Repository
from inner_os.attend.shell import (
    NONE_FOUND,
    UNTRACKED,
    Run,
    Uncheckable,
    pathspecs,
    with_env_variants,
)
from inner_os.attend.tooling import backlog_condition, own_command
from inner_os.text import counted, listed

_ITERATIONS = 'test "${INNER_OS_ITERATION:-0}" -le '


def iteration_limit(command: str) -> int | None:
    found = re.fullmatch(rf"{re.escape(_ITERATIONS)}(\d{{1,12}})", command)
    return int(found[1]) if found else None


def predicate(check: checks.Check, run: Run) -> tuple[str, str]:
    """The subject and the command."""
    match check:
        case checks.Permitted():
            raise Uncheckable('it permits and forbids nothing; to confine the work, say "only"')
        case checks.NothingElse():
            raise Uncheckable("no rule could tell which paths it leaves open")
        case checks.Succeeds(command):
            return f"`{command}` succeeds", command
        case checks.Passes(job):
            if not (own := own_command(run.repository, job)):
                raise Uncheckable(f"no {job} command was found in this repository")
            return f"`{own}` succeeds", own
        case checks.BacklogDone(item):
            return backlog_condition(run.repository, item)
        case checks.Exists(path, wanted):
            return _exists(path, wanted)
        case checks.Contains(path, text, wanted):
            return _contains(path, text, wanted)
        case checks.AtMost("iterations", amount):
            return f"At most {counted(amount, 'iteration')}", f"{_ITERATIONS}{amount}"
        case checks.AtMost("seconds", amount):
            return _in_time(amount, run.start)
    if not run.repository.is_git:
        raise Uncheckable("this folder is not in a git repository, so changes cannot be seen")
    if isinstance(check, checks.ContentCheck):
        return content_predicate(check, run)
    if isinstance(check, checks.CommitCheck | checks.BranchCheck):
        return history_predicate(check, run)
    match check:
        case checks.Only(paths):
            subject = f"Changes stay within {listed(paths)}" if paths else "Nothing changes"
            return subject, _unchanged((".",), paths, run)
        case checks.Untouched(paths, but, only_existing=True):
            return _existing_untouched(paths, but, run)
        case checks.Untouched(paths, but):
            return _untouched(paths, but, run)
        case checks.AtMost("commits", amount):
            return f"At most {counted(amount, 'commit')}", _few_commits(amount, run.repository)
        case checks.AtMost(unit, amount):
            return f"At most {counted(amount, unit[:-1])} changed", _small(unit, amount, run)
        case checks.Undeleted(paths):
            return _undeleted(paths, run)
        case checks.Unadded(paths, but):
            return _unadded(paths, but, run)
        case checks.Changed(path):
            return f"{path} is changed", _changed(path, run)
    assert_never(check)


def _unchanged(paths: Paths, but: Paths, run: Run) -> str:
    if "." in but:
        raise Uncheckable("git does not see what happens outside the repository")
    base = run.repository.base
    head = "HEAD" if run.repository.head else f"$(git rev-parse -q --verify HEAD || echo {base})"
    return (
        f"set -- {pathspecs(paths, (*but, *run.aside))}; "
        f'found=$(git diff --name-only --no-renames {base} {head} -- "$@" && '
        f'git status --porcelain --no-renames -uall -- "$@") && {NONE_FOUND}'
    )


def _untouched(paths: Paths, but: Paths, run: Run) -> tuple[str, str]:
    if all(any(lies_in(path, own) for own in run.aside) for path in paths):
        raise Uncheckable("the enforcer's own files are left out of every scope check")
    named = [".env (and its variants)" if path == ".env" else path for path in paths]
    subject = f"No changes to {listed(named, 'or')}{f', except {listed(but)}' if but else ''}"
    repository = run.repository
    ignored = tuple(path for path in paths if path == ".env" or repository.ignores(path))
    command = _unchanged(*with_env_variants(paths, but), run)
    # Git reports no change to a file that it ignores, such as .env, so those are summed.
    if ignored:
        listing = f"git ls-files -z -o -- {pathspecs(*with_env_variants(ignored, but))}"
        total = f"{listing} | xargs -0 cksum -- | cksum"
        same = f'test "$({total})" = {shlex.quote(repository.shell(total) or "")}'
        if (repository.root / ".git").is_dir():
            # A linked worktree, whose .git is a file, starts with no ignored files.
            same = f'{{ {same} || {{ test -f .git && test -z "$({listing})"; }}; }}'
        command += f" && {same}"
    return subject, command


def _existing_untouched(paths: Paths, but: Paths, run: Run) -> tuple[str, str]:
    diff = f"git diff --name-only --no-renames --diff-filter=a {run.repository.base}"
    command = (
        f"set -- {pathspecs(paths, (*but, *run.aside))}; "
        f'found=$({diff} -- "$@" && {diff} --cached -- "$@") && {NONE_FOUND}'
    )
    excepted = f", except {listed(but)}" if but else ""
    return f"No changes to the existing files of {listed(paths, 'or')}{excepted}", command


def _small(unit: str, amount: int, run: Run) -> str:
    base = run.repository.base
    if unit == "files":
        count = (
            f'{{ git diff --name-only {base} -- "$@"; '
            f'git diff --name-only --cached {base} -- "$@"; '
            f'{UNTRACKED} -- "$@"; }} | sort -u | wc -l'
        )
    else:
        count = (
            f'{{ git diff --numstat {base} -- "$@" | cut -f1,2; {UNTRACKED} -z -- "$@" | '
            "xargs -0 grep -Ihc '' -- /dev/null; } | awk '{n += $1 + $2} END {print n + 0}'"
        )
    specs = pathspecs((".",), run.aside)
    return f"set -- {specs}; git cat-file -e {base} && test $({count}) -le {amount}"


def _undeleted(paths: Paths, run: Run) -> tuple[str, str]:
    repository = run.repository
    command = (
        f"found=$(git diff --name-only --no-renames --diff-filter=D {repository.base} -- "
        f"{pathspecs(paths or ('.',))}) && {NONE_FOUND}"
    )
    # What was never committed leaves no trace in a diff.
    for path in paths:
        if not is_glob(path) and path in repository.entries:
            command += f" && {_exists(path, True)[1]}"
    return f"No file is deleted{f' from {listed(paths)}' if paths else ''}", command


def _unadded(paths: Paths, but: Paths, run: Run) -> tuple[str, str]:
    command = (
        f"set -- {pathspecs(paths or ('.',), (*but, *run.aside))}; found=$(git diff --cached "
        f'--name-only --no-renames --diff-filter=A {run.repository.base} -- "$@" && '
        f'{UNTRACKED} -- "$@") && {NONE_FOUND}'
    )
    where = f" in {listed(paths, 'or')}" if paths else ""
    return f"No new files{where}{f' outside {listed(but)}' if but else ''}", command


def _changed(path: str, run: Run) -> str:
    """Deleting a file is no way to update it."""
    return (
        f"set -- {pathspecs((path,), run.aside)}; test -n "
        f'"$(git diff --name-only --diff-filter=d {run.repository.base} -- "$@"; '
        f'{UNTRACKED} -- "$@")"'
    )


def _few_commits(amount: int, repository: Repository) -> str:
    since = f" ^{repository.head}" if repository.head else ""
    return f'test "$(git rev-list --count --ignore-missing HEAD{since})" -le {amount}'


def _in_time(seconds: int, start: datetime) -> tuple[str, str]:
    try:
        end = (start + timedelta(seconds=seconds)).astimezone()
    except (OverflowError, ValueError):
        raise Uncheckable("that is too long to count") from None
    size, noun = next(
        u for u in ((3600, "hour"), (60, "minute"), (1, "second")) if not seconds % u[0]
    )
    subject = f"At most {counted(seconds // size, noun)}, until {end:%Y-%m-%d %H:%M}"
    return subject, f'test "$(date +%s)" -le {int(end.timestamp())}'


def _exists(path: str, wanted: bool) -> tuple[str, str]:
    subject = f"{path} {'exists' if wanted else 'does not exist'}"
    if not is_glob(path):
        return subject, f"test {'' if wanted else '! '}-e {shlex.quote(f'./{path}')}"
    test = ["-path", f"./{path.replace('**/', '*')}"] if "/" in path else ["-name", path]
    found = f"find . -name .git -prune -o {shlex.join(test)} -print"
    return subject, f'test {"-n" if wanted else "-z"} "$({found})"'


def _contains(path: str, text: str, wanted: bool) -> tuple[str, str]:
    if is_glob(path):
        search = f"git grep --untracked -qF -e {shlex.quote(text)} -- {pathspecs((path,))}"
    else:
        search = f"grep -rqF -e {shlex.quote(text)} {shlex.quote(f'./{path}')}"
    if wanted:
        return f'{path} contains "{text}"', search
    # grep gives 1 for "not found", and 2 if it could not look.
    return f'{path} does not contain "{text}"', f"{search}; test $? -eq 1"
