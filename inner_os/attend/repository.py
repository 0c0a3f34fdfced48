"""The facts about a working tree that fill in a stated boundary."""

from __future__ import annotations

import subprocess
import sys
from functools import cached_property
from pathlib import Path, PurePosixPath

from inner_os.errors import BadInput


def require_posix() -> None:
    if sys.platform == "win32":
        raise BadInput("attend and goals need a POSIX shell, so on Windows run them under WSL")


def output(folder: Path, *command: str) -> str | None:
    """What a command prints, or None if it fails or is not installed."""
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except (OSError, ValueError):
        return None
    text = done.stdout.decode(errors="surrogateescape")
    return text.removesuffix("\n") if done.returncode == 0 else None


class Repository:
    """The repository round a folder. Outside git, the folder itself is the root."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        top = output(self.folder, "git", "rev-parse", "--show-toplevel")
        self.is_git = bool(top)
        self.root = Path(top).resolve() if top else self.folder

    def git(self, *args: str) -> str | None:
        return output(self.root, "git", *args)

    def shell(self, script: str) -> str | None:
        return output(self.root, "sh", "-c", script)

    def commit(self, ref: str) -> str | None:
        return self.git("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}")

    @cached_property
    def head(self) -> str | None:
        return self.commit("HEAD")

    @cached_property
    def base(self) -> str:
        """What changes are measured against: before the first commit, the empty tree."""
        return self.head or self.git("hash-object", "-t", "tree", "--stdin") or ""

    @cached_property
    def branch(self) -> str | None:
        return self.git("branch", "--show-current") or None

    @cached_property
    def remotes(self) -> list[str]:
        return (self.git("remote") or "").split()

    @cached_property
    def branches(self) -> set[str]:
        local = self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads") or ""
        remote = self.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes") or ""
        return {*local.split(), *remote.split()} - {"HEAD"}

    @cached_property
    def entries(self) -> set[str]:
        """Every file that git sees, with the folders above them, and all that is at the root."""
        files = self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
        found = {path.name for path in self.root.iterdir()}
        for file in filter(None, files.split("\0")):
            while file and file not in found:
                found.add(file)
                file = file.rpartition("/")[0]
        return found

    @cached_property
    def shared_folder(self) -> Path | None:
        """The .git that all worktrees of this repository have in common."""
        found = self.git("rev-parse", "--git-common-dir")
        return (self.root / found).resolve() if found else None

    @cached_property
    def default_branch(self) -> str | None:
        named = self.git("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or ""
        usual = (named.partition("/")[2], "main", "master", "trunk")
        return next((name for name in usual if name in self.branches), None)

    def ignores(self, path: str) -> bool:
        sample = path.replace("*", "x")
        return any(self.git("check-ignore", "--", p) for p in (sample, f"{sample}/"))

    def relative(self, path: Path) -> str | None:
        """A path as git names it, or None if it lies outside."""
        resolved = (self.folder / path).resolve()
        if not resolved.is_relative_to(self.root):
            return None
        return str(PurePosixPath(resolved.relative_to(self.root)))
