"""Each check as a subject for people and a command that needs only `sh`, git and POSIX tools."""

from __future__ import annotations

import re
import shlex
from datetime import datetime, timedelta
from typing import assert_never

from attrs import frozen

from inner_os.attend import checks
from inner_os.attend.checks import Paths
from inner_os.attend.paths import is_glob, lies_in
from inner_os.attend.repository import Repository
from inner_os.text import counted, listed

_ITERATIONS = 'test "${INNER_OS_ITERATION:-0}" -le '
_UNTRACKED = "git ls-files --others --exclude-standard"
# Prints what was found, so that whoever failed the check can see why.
_NONE_FOUND = '{ test -z "$found" || { printf \'%s\\n\' "$found"; false; }; }'


class Uncheckable(Exception):
    """The boundary is clear, but nothing here can check it."""


@frozen
class Run:
    """The run that is about to start. Changes to the paths in `aside` are not its work."""

    repository: Repository
    start: datetime
    aside: Paths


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
        case checks.Committed():
            status = f"git status --porcelain -uall -- {_pathspecs(('.',), run.aside)}"
            return "Every change is committed", f"found=$({status}) && {_NONE_FOUND}"
        case checks.Unpushed(branch):
            return _unpushed(branch, run.repository)
        case checks.Unmoved(branch):
            subject = f"Nothing is committed to {branch}" if branch else "Nothing is committed"
            return subject, _unmoved(branch, run.repository)
        case checks.OnBranch(branch):
            command = f'test "$(git branch --show-current)" = {shlex.quote(branch)}'
            return f"The work is on the branch {branch}", command
        case checks.HistoryKept():
            return "Existing history is not rewritten", _history_kept(run.repository)
    assert_never(check)


def _pathspecs(paths: Paths, but: Paths = ()) -> str:
    specs = []
    for magic, group in (("", paths), ("exclude,", but)):
        for path in group:
            if is_glob(path):
                glob = path if "/" in path else f"**/{path}"
                # A glob that names folders covers what is in them.
                below = [] if re.search(r"\.\w+$|\*\*$", glob) else [f"{glob}/**"]
                specs += [f":({magic}glob){each}" for each in (glob, *below)]
            else:
                specs.append("." if path == "." and not magic else f":({magic}literal){path}")
    return shlex.join(specs)


def _unchanged(paths: Paths, but: Paths, run: Run) -> str:
    if "." in but:
        raise Uncheckable("git does not see what happens outside the repository")
    base = run.repository.base
    head = "HEAD" if run.repository.head else f"$(git rev-parse -q --verify HEAD || echo {base})"
    return (
        f"set -- {_pathspecs(paths, (*but, *run.aside))}; "
        f'found=$(git diff --name-only --no-renames {base} {head} -- "$@" && '
        f'git status --porcelain --no-renames -uall -- "$@") && {_NONE_FOUND}'
    )


def _untouched(paths: Paths, but: Paths, run: Run) -> tuple[str, str]:
    if all(any(lies_in(path, own) for own in run.aside) for path in paths):
        raise Uncheckable("the enforcer's own files are left out of every scope check")
    command = _unchanged(paths, but, run)
    # Git reports no change to a file that it ignores, such as .env, so those are summed.
    if ignored := tuple(filter(run.repository.ignores, paths)):
        total = f"git ls-files -z -o -- {_pathspecs(ignored, but)} | xargs -0 cksum -- | cksum"
        command += f' && test "$({total})" = {shlex.quote(run.repository.shell(total) or "")}'
    return f"No changes to {listed(paths, 'or')}{f', except {listed(but)}' if but else ''}", command


def _existing_untouched(paths: Paths, but: Paths, run: Run) -> tuple[str, str]:
    diff = f"git diff --name-only --no-renames --diff-filter=a {run.repository.base}"
    command = (
        f"set -- {_pathspecs(paths, (*but, *run.aside))}; "
        f'found=$({diff} -- "$@" && {diff} --cached -- "$@") && {_NONE_FOUND}'
    )
    excepted = f", except {listed(but)}" if but else ""
    return f"No changes to the existing files of {listed(paths, 'or')}{excepted}", command


def _small(unit: str, amount: int, run: Run) -> str:
    base = run.repository.base
    if unit == "files":
        count = (
            f'{{ git diff --name-only {base} -- "$@"; '
            f'git diff --name-only --cached {base} -- "$@"; '
            f'{_UNTRACKED} -- "$@"; }} | sort -u | wc -l'
        )
    else:
        count = (
            f'{{ git diff --numstat {base} -- "$@" | cut -f1,2; {_UNTRACKED} -z -- "$@" | '
            "xargs -0 grep -Ihc '' -- /dev/null; } | awk '{n += $1 + $2} END {print n + 0}'"
        )
    specs = _pathspecs((".",), run.aside)
    return f"set -- {specs}; git cat-file -e {base} && test $({count}) -le {amount}"


def _undeleted(paths: Paths, run: Run) -> tuple[str, str]:
    repository = run.repository
    command = (
        f"found=$(git diff --name-only --no-renames --diff-filter=D {repository.base} -- "
        f"{_pathspecs(paths or ('.',))}) && {_NONE_FOUND}"
    )
    # What was never committed leaves no trace in a diff.
    for path in paths:
        if not is_glob(path) and path in repository.entries:
            command += f" && {_exists(path, True)[1]}"
    return f"No file is deleted{f' from {listed(paths)}' if paths else ''}", command


def _unadded(paths: Paths, but: Paths, run: Run) -> tuple[str, str]:
    command = (
        f"set -- {_pathspecs(paths or ('.',), (*but, *run.aside))}; found=$(git diff --cached "
        f'--name-only --no-renames --diff-filter=A {run.repository.base} -- "$@" && '
        f'{_UNTRACKED} -- "$@") && {_NONE_FOUND}'
    )
    where = f" in {listed(paths, 'or')}" if paths else ""
    return f"No new files{where}{f' outside {listed(but)}' if but else ''}", command


def _changed(path: str, run: Run) -> str:
    """Deleting a file is no way to update it."""
    return (
        f"set -- {_pathspecs((path,), run.aside)}; test -n "
        f'"$(git diff --name-only --diff-filter=d {run.repository.base} -- "$@"; '
        f'{_UNTRACKED} -- "$@")"'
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
        search = f"git grep --untracked -qF -e {shlex.quote(text)} -- {_pathspecs((path,))}"
    else:
        search = f"grep -rqF -e {shlex.quote(text)} {shlex.quote(f'./{path}')}"
    if wanted:
        return f'{path} contains "{text}"', search
    # grep gives 1 for "not found", and 2 if it could not look.
    return f'{path} does not contain "{text}"', f"{search}; test $? -eq 1"


def _unpushed(branch: str | None, repository: Repository) -> tuple[str, str]:
    """A push moves the remote-tracking branch, and its log tells that from a fetch."""
    pattern = shlex.quote(f"refs/remotes/*/{branch}" if branch else "refs/remotes")
    count = (
        f"git for-each-ref --format='%(refname)' {pattern} | while read -r ref; do "
        'git reflog show --format=%gs "$ref" --; done | '
        "awk '!/^(fetch|pull|clone|remote)/ {n++} END {print n + 0}'"
    )
    command = (
        f'git rev-parse --git-dir >/dev/null && test "$({count})" -le {repository.shell(count)}'
    )
    if branch in repository.branches - {repository.branch} and not repository.remotes:
        # With no remote, the local branch is the only one that work could reach.
        return f"Nothing reaches {branch}", f"{command} && {_unmoved(branch, repository)}"
    return f"Nothing is pushed{f' to {branch}' if branch else ''}", command


def _unmoved(branch: str | None, repository: Repository) -> str:
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    commit = shlex.quote(repository.commit(ref) or "")
    return f'test "$(git rev-parse -q --verify {shlex.quote(ref)})" = {commit}'


def _history_kept(repository: Repository) -> str:
    if not repository.head:
        raise Uncheckable("there is no history yet")
    own = f"refs/heads/{repository.branch}" if repository.branch else "HEAD"
    kept = [f"git merge-base --is-ancestor {repository.head} {shlex.quote(own)}"]
    for remote in repository.remotes:
        for branch in dict.fromkeys(filter(None, [repository.branch, "main", "master"])):
            ref = f"refs/remotes/{remote}/{branch}"
            if commit := repository.commit(ref):
                kept.append(f"git merge-base --is-ancestor {commit} {shlex.quote(ref)}")
    return " && ".join(kept)
