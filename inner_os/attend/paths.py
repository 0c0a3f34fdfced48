"""The paths that a phrase names: "src/, the docs folder and any Python file"."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase
from os.path import lexists
from pathlib import Path

from inner_os.attend.checks import Paths
from inner_os.attend.repository import Repository
from inner_os.attend.wording import AND, unquoted, whole
from inner_os.text import UNPRINTABLE

INSIDE = r"(?:in|inside(?: of)?|within|under|underneath|below|beneath)"
_THINGS = (
    r"(?:files?|code|anything|everything|stuff|things|a (?:single )?(?:thing|line|file)|contents?"
    r"|those|what(?:'s| is))"
)
_BEFORE = (
    r"(?:(?:the|any|all|our|my|your|of|existing|whole|entire|an?(?= \S*[./])) ){0,4}"
    rf"(?:{_THINGS} (?:{INSIDE}|of|matching) (?:the )?)?(?:(?:files?|folders?|directory|dir) )?"
)
_FOLDER = r"(?:director(?:y|ies)|folders?|dirs?|subtree|tree)"
_AFTER = rf"(?: (?:{_FOLDER}|files?|packages?|modules?|code|suite))?"
_ITEM = rf"{_BEFORE}[^\s,]+(?<!:){_AFTER}"
# Loose on purpose: `named_paths` decides whether the words are paths.
PATHS = rf"{_ITEM}(?:{AND}(?:{INSIDE} |to )?{_ITEM}){{0,30}}?"

_EXTENSIONS = {
    "python": ("py",),
    "markdown": ("md",),
    "yaml": ("yaml", "yml"),
    "javascript": ("js", "jsx"),
    "typescript": ("ts", "tsx"),
    "rust": ("rs",),
    **{name: (name,) for name in ("json", "toml", "css", "html", "sql", "go", "java", "csv")},
}
_ALSO_CALLED = {
    "documentation": "docs",
    "doc": "docs",
    "test": "tests",
    "vendored": "vendor",
    "source": "src",
    "migration": "migrations",
}
TEST_FOLDERS = ("tests", "test", "__tests__", "spec", "e2e")
TEST_FILES = (
    *("test_*.py", "*_test.*", "*.test.*", "*.spec.*", "*_spec.rb", "*Test.java", "*Tests.cs"),
    *("**/conftest.py", "**/tests.py"),
)
_CI = (".github/workflows", ".gitlab-ci.yml", ".circleci", "Jenkinsfile", "azure-pipelines.yml")
_LOCK_FILE = re.compile(r"(\.lockb?|-lock\.(json|yaml)|(^|/)go\.sum)$")
_NOT_PATHS = r"and/or|ci/cd|i/o|ui/ux|read/write|n/a|e\.g|i\.e|(node|next|vue)\.js|\w+://.*|[\d.]+"
_NO_NAME = (
    r"the|this|that|any|all|a|current|same|other|root|parent|home|working|project|one|my|your"
)


class Outside(Exception):
    """A path is where git does not look."""


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path


def lies_in(path: str, folder: str) -> bool:
    return folder == "." or path == folder or path.startswith(f"{folder}/")


def covers(pattern: str, path: str) -> bool:
    """Whether a path lies in a folder or fits a glob."""
    if not is_glob(pattern):
        return lies_in(path, pattern)
    glob = pattern.replace("**/", "*") if "/" in pattern else f"*/{pattern}"
    return any(fnmatchcase(p, g) for p in (path, f"/{path}") for g in (glob, f"{glob}/*"))


def named_paths(phrase: str, repository: Repository) -> Paths | None:
    """None unless every item of the list is a path."""
    paths: list[str] = []
    folders = bool(whole(r".* (?:directories|folders|dirs)", phrase))
    for item in re.split(AND, phrase, flags=re.IGNORECASE):
        found = whole(rf"(?:{INSIDE} |to )?{_BEFORE}(\S+)({_AFTER})", item)
        if not found:
            return None
        word, noun = unquoted(found[1]), found[2].strip().lower()
        if whole(r"lock[- ]?files?", f"{word} {noun}".strip()):
            if not (locks := sorted(filter(_LOCK_FILE.search, repository.entries))):
                return None
            paths += locks
            continue
        if whole("ci", word) and (pipelines := [p for p in _CI if p in repository.entries]):
            paths += pipelines
            continue
        if whole(r"tests?", word) and not whole(_FOLDER, noun) and (tests := _tests(repository)):
            paths += tests
            continue
        if noun.startswith("file") and (globs := _of_type(word, repository)):
            paths += globs
            continue
        is_folder = (folders or whole(_FOLDER, noun)) and not whole(_NO_NAME, word)
        named = _spelt_out(word, repository) or _by_name(word, repository)
        if not named and not (is_folder and whole(r"[\w-]+", word)):
            return None
        paths += named or [word]
    return tuple(dict.fromkeys(paths))


def _tests(repository: Repository) -> list[str]:
    """Wherever this repository keeps tests: in folders of their own, or beside the code."""
    folders, beside = set(), set()
    for entry in repository.entries:
        *above, name = entry.split("/")
        depth = next((n for n, part in enumerate(above, 1) if part in TEST_FOLDERS), 0)
        if depth:
            folders.add("/".join(above[:depth]))
        else:
            beside.add(name)
    used = [g for g in TEST_FILES if any(fnmatchcase(n, g.removeprefix("**/")) for n in beside)]
    return [*sorted(folders), *used]


def _of_type(word: str, repository: Repository) -> list[str]:
    if whole(r"\.\w+", word) and word not in repository.entries and word != ".env":
        return [f"*{word}"]
    return [f"*.{extension}" for extension in _EXTENSIONS.get(word.lower(), ())]


def _spelt_out(word: str, repository: Repository) -> list[str]:
    """A word that looks like a path, whether or not it exists yet."""
    looks_so = "/" in word or "*" in word or whole(r".*\.[a-z][\w-]*|\.", word)
    if not looks_so or whole(_NOT_PATHS, word) or UNPRINTABLE.search(word) or len(word) > 255:
        return []
    if braces := re.fullmatch(r"(.*)\{([^{}]+,[^{}]+)\}(.*)", word):
        options = [f"{braces[1]}{option}{braces[3]}" for option in braces[2].split(",")]
        return [path for option in options for path in _spelt_out(option, repository)]
    path = re.sub(r"(?<=.)/\*\*?(/\*)?$", "", posixpath.normpath(word.replace("\\", "/")))
    if path.startswith("/") and path[1:] in repository.entries:
        return [path[1:]]
    if is_glob(path) and not path.startswith(("/", "~", "..")):
        return [path]
    here = None if path.startswith(("~", "$HOME")) else repository.relative(Path(path))
    if here is None or lies_in(here, ".git"):
        raise Outside(word)
    if lexists(repository.root / here) or path.startswith(("/", "..")):
        return [here]
    if lexists(repository.root / path):
        return [path]
    deeper = [entry for entry in repository.entries if entry.endswith(f"/{path}")]
    recased = [entry for entry in repository.entries if entry.lower() == path.lower()]
    return sorted(deeper or recased or [here])


def _by_name(word: str, repository: Repository) -> list[str]:
    """A plain word is a path only if the repository has something of that name."""
    if word in repository.entries and word != "migrations":
        return [word]
    for name in (word.lower(), _ALSO_CALLED.get(word.lower())):
        # "the README" is README.md, but "the parser" is more than parser.py.
        found = [
            entry
            for entry in repository.entries
            if entry.lower().rpartition("/")[2] == name
            or (entry.partition(".")[0].isupper() and entry.lower().partition(".")[0] == name)
        ]
        if found:
            # Each of a project's apps may have migrations.
            top = [entry for entry in found if "/" not in entry and name != "migrations"]
            return sorted(top or found)
    return []
