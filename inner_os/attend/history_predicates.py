"""Conditions on git's record: commits, branches and pushes."""

from __future__ import annotations

import shlex
from typing import assert_never

from inner_os.attend import checks
from inner_os.attend.checks import Paths
from inner_os.attend.repository import Repository
from inner_os.attend.shell import NONE_FOUND, Run, Uncheckable, pathspecs, with_env_variants
from inner_os.text import listed

_IN_GIT = "git rev-parse --git-dir >/dev/null"
# The specification allows any noun as the type. `git revert` writes the second form.
_CONVENTIONAL = r'^[A-Za-z]+(\([^()]+\))?!?: [^ ]|^Revert "'


def history_predicate(check: checks.CommitCheck | checks.BranchCheck, run: Run) -> tuple[str, str]:
    repository = run.repository
    match check:
        case checks.Committed():
            status = f"git status --porcelain -uall -- {pathspecs(('.',), run.aside)}"
            return "Every change is committed", f"found=$({status}) && {NONE_FOUND}"
        case checks.CommitMessages():
            return _messages(check, repository)
        case checks.NeverCommitted(paths, but):
            return _never_committed(paths, but, repository)
        case checks.Unpushed(branch):
            return _unpushed(branch, repository)
        case checks.Unmoved(branch):
            if branch:
                return f"Nothing is committed to {branch}", _unmoved(branch, repository)
            return "Nothing is committed", _uncommitted(repository)
        case checks.OnBranch(branch):
            command = f'test "$(git branch --show-current)" = {shlex.quote(branch)}'
            return f"The work is on the branch {branch}", command
        case checks.OffBranch(branch):
            command = f'on=$(git branch --show-current) && test "$on" != {shlex.quote(branch)}'
            return f"The work is not on {branch}", f"{command} && {_unmoved(branch, repository)}"
        case checks.NoForcePush(branch):
            subject = f"Nothing is force-pushed{f' to {branch}' if branch else ''}"
            return subject, _unforced(branch, repository)
        case checks.HistoryKept():
            return "Existing history is not rewritten", _history_kept(repository)
    assert_never(check)


def _new_commits(repository: Repository) -> str:
    since = f" ^{repository.head}" if repository.head else ""
    return f"git log --no-show-signature --no-merges --ignore-missing HEAD{since}"


def _messages(form: checks.CommitMessages, repository: Repository) -> tuple[str, str]:
    log, asks = _new_commits(repository), {}
    subjects = f"{log} --format=%s |"
    if form.conventional:
        asks["follow Conventional Commits"] = f"{subjects} grep -vE {shlex.quote(_CONVENTIONAL)}"
    if form.prefix:
        asks[f'start with "{form.prefix}"'] = (
            f"""{subjects} p={shlex.quote(form.prefix)} awk 'index($0, ENVIRON["p"]) != 1'"""
        )
    if form.longest is not None:
        # Without UTF-8's continuation bytes, a byte is a character in any locale.
        asks[f"have a subject of at most {form.longest} characters"] = (
            f"{subjects} LC_ALL=C tr -d '\\200-\\277' | LC_ALL=C awk 'length > {form.longest}'"
        )
    if form.without:
        asks[f'lack "{form.without}"'] = (
            f"{log} --format=%B | grep -iFe {shlex.quote(form.without)}"
        )
    if not asks:
        raise Uncheckable("it says nothing of the messages' form")
    command = f"{_IN_GIT} && found=$({'; '.join(asks.values())}; true) && {NONE_FOUND}"
    return f"New commit messages {listed(asks)}", command


def _never_committed(paths: Paths, but: Paths, repository: Repository) -> tuple[str, str]:
    """Every commit counts: one that is undone by the next has still published the file."""
    names = '--name-only --no-renames --diff-filter=d -- "$@"'
    command = (
        f"set -- {pathspecs(*with_env_variants(paths, but))}; found=$(git diff --cached {names} && "
        f"{_new_commits(repository)} --full-history --format= {names}) && {NONE_FOUND}"
    )
    excepted = f", except {listed(but)}" if but else ""
    return f"No commit has {listed(paths, 'or')}{excepted}", command


def _each_remote_branch(branch: str | None) -> str:
    pattern = shlex.quote(f"refs/remotes/*/{branch}" if branch else "refs/remotes")
    return f"git for-each-ref --format='%(refname)' {pattern} | while read -r ref; do"


def _unpushed(branch: str | None, repository: Repository) -> tuple[str, str]:
    """A push moves the remote-tracking branch, and its log tells that from a fetch."""
    count = (
        f"{_each_remote_branch(branch)} "
        'git reflog show --format=%gs "$ref" --; done | '
        "awk '!/^(fetch|pull|clone|remote)/ {n++} END {print n + 0}'"
    )
    command = f'{_IN_GIT} && test "$({count})" -le {repository.shell(count)}'
    if branch in repository.branches - {repository.branch} and not repository.remotes:
        # With no remote, the local branch is the only one that work could reach.
        return f"Nothing reaches {branch}", f"{command} && {_unmoved(branch, repository)}"
    return f"Nothing is pushed{f' to {branch}' if branch else ''}", command


def _unmoved(branch: str | None, repository: Repository) -> str:
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    commit = shlex.quote(repository.commit(ref) or "")
    return f'test "$(git rev-parse -q --verify {shlex.quote(ref)})" = {commit}'


def _uncommitted(repository: Repository) -> str:
    """A commit on another branch is one too. This checkout's log has it, and not other people's."""
    count = (
        "git reflog show --format=%gs HEAD -- 2>/dev/null | awk '/^commit/ {n++} END {print n + 0}'"
    )
    return f'{_unmoved(None, repository)} && test "$({count})" -le {repository.shell(count)}'


def _unforced(branch: str | None, repository: Repository) -> str:
    """A forced push is one whose old commit is no ancestor of its new one."""
    count = (
        f'{_each_remote_branch(branch)} git reflog show --format=%gs "$ref" -- | '
        "awk '/^update by push/ {print NR}' | while read -r n; do "
        'old=$(git rev-parse -q --verify "$ref@{$n}" 2>/dev/null) && '
        '! git merge-base --is-ancestor "$old" "$ref@{$((n - 1))}" && echo "$ref"; '
        "done; done | awk 'END {print NR}'"
    )
    return f'{_IN_GIT} && test "$({count})" -le {repository.shell(count)}'


def _history_kept(repository: Repository) -> str:
    if not repository.head:
        raise Uncheckable("there is no history yet")
    own = f"refs/heads/{repository.branch}" if repository.branch else "HEAD"
    kept = f"git merge-base --is-ancestor {repository.head} {shlex.quote(own)}"
    # A new branch may start from elsewhere, but not from a reworked copy of the last commit.
    head, log = repository.head, "git log --no-show-signature --format='%at %ae'"
    copied = f'{log} HEAD ^{head} | grep -qxF "$({log} -1 {head})"'
    followed = f"git merge-base --is-ancestor {head} HEAD"
    return f"{kept} && {{ {followed} || ! {copied}; }} && {_unforced(None, repository)}"
