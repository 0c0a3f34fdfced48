"""Conditions on what the files say: dependencies, tests, length and added text."""

from __future__ import annotations

import re
import shlex
from importlib.resources import files
from typing import assert_never

from inner_os.attend import checks
from inner_os.attend.checks import Paths
from inner_os.attend.paths import TEST_FILES, TEST_FOLDERS
from inner_os.attend.shell import NONE_FOUND, UNTRACKED, Run, Uncheckable, pathspecs
from inner_os.text import counted, listed

_MANIFESTS = (
    "**/pyproject.toml **/setup.py **/setup.cfg **/Pipfile *requirements*.txt *requirements*.in "
    "**/requirements/*.txt **/package.json **/composer.json **/Cargo.toml **/go.mod **/Gemfile "
    "*.gemspec **/pom.xml **/build.gradle **/build.gradle.kts *.csproj"
)
_OTHER_MANIFESTS = re.compile(
    r"(^|/)(mix\.exs|pubspec\.yaml|Package\.swift|Podfile|environment\.ya?ml|deno\.jsonc?"
    r"|build\.sbt"
    r"|vcpkg\.json|conanfile\.\w+|CMakeLists\.txt|DESCRIPTION|deps\.edn|build\.zig\.zon|.*\.cabal)$"
)
_LANGUAGES = (
    "py js jsx mjs cjs ts tsx vue svelte go rs rb java kt scala swift c h cc cpp hpp cs php ex exs "
    "dart lua sh css scss"
)
_SOURCE = tuple(f"*.{ending}" for ending in _LANGUAGES.split())
# Rust keeps its tests among the code.
_TESTS = (*(f"**/{folder}/**" for folder in TEST_FOLDERS), *TEST_FILES, "*.rs")
_A_TEST = (
    r"^[[:space:]]*((async )?def test[[:alnum:]_]*|func [Tt]est[[:alnum:]_]*"
    r"|(public )?function test[[:alnum:]_]*|#\[([a-z_]+::)?test|@(Parameterized)?Test"
    r"""|\[(Fact|Theory|Test)|(it|test)[( ]+("[^"]*"|'[^']*'|`[^`]*`))"""
)
_A_SKIP = (
    r"mark\.(skip|xfail)|pytest\.(skip|xfail|importorskip)\(|@(unittest\.)?(skip|expectedFailure)"
    r"|[sS]kipTest|(it|test|describe|context|suite)\.(skip|only|todo|fixme|failing)|this\.skip\("
    r"|^[[:space:]]*(x(it|test|describe|context)[( ]|(skip|pending)([( ]+[\"']|$))"
    r"|[tb]\.Skip(f|Now)?\(|#\[ignore|@(Disabled|Ignore)|\[Ignore|\(Skip *=|markTestSkipped"
)
# Prints the lines after the divider that those before it do not account for, indentation aside.
_SURPLUS = (
    '{sub(/^[ \\t]+/, "")} $0 == "--" && !after {after = 1; next} !after {n[$0]++; next} '
    "n[$0]-- < 1"
)


def content_predicate(check: checks.ContentCheck, run: Run) -> tuple[str, str]:
    match check:
        case checks.NoNewDependencies():
            return "No new dependencies", _no_new_dependencies(run)
        case checks.TestsKept():
            return "No test is deleted or renamed", _tests_kept(run)
        case checks.TestsUnskipped():
            return "No test is newly skipped", _none_gained(_A_SKIP, _TESTS, run)
        case checks.FileLength(lines, paths):
            which = f"file of {listed(paths, 'or')}" if paths else "source file"
            return f"No {which} grows past {counted(lines, 'line')}", _short(lines, paths, run)
        case checks.NotAdded(text, paths):
            where = listed(paths, "or") if paths else "source files"
            command = _none_gained(_as_a_word(text), paths or _SOURCE, run)
            return f'No line added to {where} has "{text}"', command
    assert_never(check)


def _as_a_word(text: str) -> str:
    """So that "print(" is not found in "blueprint("."""
    before = "(^|[^[:alnum:]_])" if text[0].isalnum() else ""
    after = "([^[:alnum:]_]|$)" if text[-1].isalnum() else ""
    return before + re.sub(r"[\\.^$*+?()[{|]", r"\\\g<0>", text) + after


def _searches(options: str, pattern: str, paths: Paths, run: Run) -> tuple[str, str, str]:
    """What sets the arguments, a search of the start's files, and one of today's."""
    base = run.repository.base
    grep = f'git grep --no-color --no-line-number --no-column -IE {options} -e "$pattern"'
    setting = f"set -- {pathspecs(paths, run.aside)}; pattern={shlex.quote(pattern)}"
    return (
        f"{setting}; git cat-file -e {base}",
        f'{grep} {base} -- "$@"',
        f'{grep} --untracked -- "$@"',
    )


def _surplus(setting: str, first: str, second: str) -> str:
    both = f"{{ {first}; echo --; {second}; }}"
    return f"{setting} && found=$({both} | awk '{_SURPLUS}') && {NONE_FOUND}"


def _none_gained(pattern: str, paths: Paths, run: Run) -> str:
    """A line that only moves, even to another file, is not an added one."""
    return _surplus(*_searches("-h", pattern, paths, run))


def _tests_kept(run: Run) -> str:
    setting, then, now = _searches("-ho", _A_TEST, _TESTS, run)
    if not run.repository.shell(f"{setting} && {then}"):
        raise Uncheckable("no committed test was found in a form that this check knows")
    return _surplus(setting, now, then)


def _no_new_dependencies(run: Run) -> str:
    if unread := sorted(filter(_OTHER_MANIFESTS.search, run.repository.entries)):
        raise Uncheckable(f"this check cannot read the dependencies in {unread[0]}")
    lines = files(__package__).joinpath("dependencies.awk").read_text().splitlines()
    program = "\n".join(line.strip() for line in lines if not line.startswith("#"))
    setting, then, now = _searches("-H", "^", tuple(_MANIFESTS.split()), run)
    return (
        f"{setting} && found=$({{ {then}; {now}; }} | "
        f"awk -v base={run.repository.base} {shlex.quote(program)}) && {NONE_FOUND}"
    )


def _short(lines: int, paths: Paths, run: Run) -> str:
    """A file that was too long already may stay so, unless it is the one named."""
    repository = run.repository
    base, plain = repository.base, "git -c core.quotePath=false"
    named = paths and all((repository.root / path).is_file() for path in paths)
    listing = f"{plain} ls-files" if named else f"{plain} diff --name-only {base}"
    grew = f""" && test "$n" -gt "$(git show "{base}:$f" 2>/dev/null | grep -c '')\""""
    return (
        f"set -- {pathspecs(paths or _SOURCE, run.aside)}; git cat-file -e {base} && "
        f'found=$({{ {listing} -- "$@"; {UNTRACKED.replace("git", plain, 1)} -- "$@"; }} | '
        f"""while IFS= read -r f; do if test -f "$f" && n=$(grep -Ic '' -- "$f") && """
        f'test "$n" -gt {lines}{"" if named else grew}; then echo "$f: $n lines"; fi; done) && '
        f"{NONE_FOUND}"
    )
