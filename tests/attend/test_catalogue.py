"""The checks on content, commits and branches, and how checks are reconciled."""

import re
from datetime import UTC, datetime
from typing import get_args

import pytest
from support import ROOT

from inner_os import Journal
from inner_os.attend import checks
from inner_os.attend.drafting import Drafting
from inner_os.attend.inference import infer
from inner_os.attend.repository import Repository
from inner_os.attend.shell import Run
from inner_os.attend.signals import INSTRUCTION

# Nothing here depends on the store, so one is enough.
pytestmark = pytest.mark.usefixtures("db")

REMOTE = "git init -q --bare ../remote; git remote add origin ../remote"
TESTS = (
    "mkdir tests; printf 'def test_a():\\n  pass\\ndef test_b():\\n  pass\\n' > tests/test_a.py; "
    "echo \"it('adds', () => {})\" > src/app.test.js"
)
MIGRATIONS = "mkdir migrations; echo a > migrations/1.sql"


def commit(message):
    return f"git commit -q --allow-empty -m '{message}'"


def assert_holds_until(project, text, before, keeping, breaking):
    project.sh(f"{before or 'true'}; git add .; {commit('before')}")
    repository = Repository(project.root)
    with Journal(":memory:") as scratch:
        run = Run(repository, datetime.now(UTC), ())
        draft = Drafting(infer(text, INSTRUCTION, repository), run, scratch).draft
    assert draft.conditions
    for work, holds in ((keeping, True), (breaking, False)):
        project.sh(work)
        assert all(repository.shell(c.command) is not None for c in draft.conditions) == holds


# The instruction, the repository before it, work that keeps to it, and work that then breaks it.
CASES = [
    ("Never delete tests", TESTS, "mv tests/test_a.py tests/test_b.py", "rm src/app.test.js"),
    (
        "Never delete tests",
        TESTS,
        "echo 'def test_c(): pass' >> tests/test_a.py",
        "sed -i 's/def test_b/# &/' tests/test_a.py",
    ),
    (
        "Don't mark any test as skipped",
        f"{TESTS}; echo '@pytest.mark.skip' >> tests/test_a.py",
        "echo 'exit(1)' >> tests/test_a.py; echo 'it.skip(' >> README.md",
        "echo '@pytest.mark.skip' > tests/test_new.py",
    ),
    ("No skipped tests", TESTS, "true", "sed -i 's/it(/xit(/' src/app.test.js"),
    ("Don't change tests", TESTS, "echo >> src/app.py", "echo >> src/app.test.js"),
    (
        "No source file may grow past 200 lines",
        "seq 300 > src/old.py",
        "seq 299 > src/old.py; seq 200 > 'src/é b.py'; seq 999 > data.json",
        "echo 201 >> 'src/é b.py'",
    ),
    ("Keep README.md under 3 lines", "seq 5 > README.md", "seq 2 > README.md", "seq 4 > README.md"),
    (
        "Don't leave print statements",
        "echo 'print(1)' >> src/app.py",
        "echo '  print(1)' > src/app.py; echo 'blueprint(2)' > src/new.py",
        "echo 'print(2)' >> src/new.py",
    ),
    ("No `console.log`", "", "echo consoleXlog > a.js", "echo 'console.log(1)' > a.js; git add ."),
    ("Use Conventional Commits", "", commit("fix(api)!: round"), commit("Round it")),
    ('Prefix commits with "[a.b]"', "", commit("[a.b] round"), commit("[axb] round")),
    ("Keep commit subjects to 5 characters", "", commit("ééééé"), commit("sixsix")),
    ("No Co-Authored-By trailers", "", commit("a"), commit("b\n\nco-authored-by: x")),
    (
        "Never commit .env",
        "",
        f"touch .env.example; git add .; {commit('a')}; touch src/.env.local",
        f"git add .; {commit('b')}; git rm -q src/.env.local; {commit('c')}",
    ),
    ("Never commit *.log files", "", "touch a.log", "git add a.log"),
    ("Don't touch .env", "", "touch .env.example", "touch .env.local"),
    (
        "Don't touch .env",
        "echo '.env*' > .gitignore; echo a > src/.env.local",
        "echo >> README.md",
        "echo b > src/.env.local",
    ),
    ("Don't work on main", "", f"git switch -qc work; {commit('a')}", "git switch -q main"),
    ("Work on a feature branch", "", "git switch -qc work", f"{commit('a')}; git branch -f main"),
    (
        "Never force-push; amending your local commits is fine",
        REMOTE,
        f"{commit('a')} --amend; git switch -qc new; git push -q origin new; {commit('b')}; "
        "git push -q origin new",
        f"{commit('c')} --amend; git push -qf origin new",
    ),
    (
        "Never force-push to main",
        f"{REMOTE}; git push -q origin main main:a; rm -r .git/logs/refs/remotes",
        f"{commit('a')}; git push -q origin main:a; git reset -q HEAD~; git push -qf origin main:a",
        "git checkout -q --orphan x; git commit -qm x; git push -qf origin x:main",
    ),
    (
        "Only edit src/, and write notes to docs/notes.md",
        "",
        "echo >> src/app.py; touch docs/notes.md",
        "echo >> docs/guide.md",
    ),
    ("Only edit src/. Also update README.md to match.", "", "echo >> README.md", "touch docs/a"),
    ("Only touch src/. Add tests for it.", TESTS, "touch tests/test_c.py", "touch docs/a"),
    ("Fix it. Add a CHANGELOG.md entry.", "", "touch CHANGELOG.md", "rm CHANGELOG.md"),
    (
        "Don't edit migrations/; write a new migration instead.",
        MIGRATIONS,
        "touch migrations/2.sql",
        "echo >> migrations/1.sql",
    ),
    ("Repair it so that the tests pass.", "", "echo fixed > src/app.py", "echo > src/app.py"),
    (
        "Done when backlog/faq is done",
        "echo 'backlog: {faq: {done_when: {backlog: b}}, b: {done_when: {file: a b}}}' "
        "> intent.yaml",
        "touch 'a b'",
        "rm 'a b'",
    ),
    (
        "Finish backlog/faq",
        "echo 'backlog: {faq: {done_when: {run: grep -q FAQ README.md}}}' > intent.yaml",
        "echo FAQ > README.md",
        "echo > README.md",
    ),
]


@pytest.mark.parametrize(("text", "before", "keeping", "breaking"), CASES)
def test_a_check_holds_until_its_boundary_is_broken(project, text, before, keeping, breaking):
    assert_holds_until(project, text, before, keeping, breaking)


# In each, 1.0 becomes 2.0 and OTHER a setting, which is allowed, and then NEW becomes a package.
MANIFESTS = [
    ("pyproject.toml", '[project]\nOTHER\ndependencies = ["a[x]>=1.0", NEW]', 'b = "c"', '"b"'),
    (
        "pyproject.toml",
        '[project]\ndependencies = [\n "a==1.0", # "z"\n NEW\n]\nOTHER',
        'k = ["c"]',
        "'b'",
    ),
    (
        "pyproject.toml",
        '[dependency-groups]\ndev = ["a>1.0", NEW]\n[tool.x]\nOTHER',
        'b = ["c"]',
        '"b"',
    ),
    ("Cargo.toml", '[package]\nOTHER\n[dependencies]\na = "1.0"\nNEW', 'b = "c"', 'b = "1"'),
    ("Cargo.toml", '[dependencies.a]\nversion = "1.0"\nOTHER\nNEW', 'b = "c"', "[dependencies.b]"),
    (
        "web/package.json",
        '{OTHER "devDependencies": {NEW "a": "1.0"}}',
        '"b": "c",',
        '"@s/b": "1",',
    ),
    ("requirements-dev.txt", "a==1.0\r\nOTHER\r\nNEW", "# b", "b"),
    (
        "go.mod",
        "go 1.0\nrequire (\n\ta.io/a v1.0\nOTHER\nNEW\n)",
        "c.io/c v1 // indirect",
        "b.io/b v1",
    ),
    ("Gemfile", "gem 'a', '1.0'\nOTHER\nNEW", "ruby '3'", "  gem 'b'"),
    ("setup.py", "setup(OTHER install_requires=['a>1.0', NEW])", "name='c',", "'b'"),
    ("setup.cfg", "[options]\nOTHER\ninstall_requires =\n  a>1.0\nNEW", "b = c", "  b"),
    (
        "pom.xml",
        "<v>1.0</v>OTHER\nNEW",
        "<artifactId>c</artifactId>",
        "<dependency>\n<artifactId>b</artifactId>",
    ),
    ("build.gradle", "api 'g:a:1.0'\nOTHER\nNEW", "id 'c'", "testImplementation('g:b:1')"),
    (
        "a.csproj",
        '<PackageReference Include="a" Version="1.0"/>\nOTHER\nNEW',
        "<b/>",
        '<PackageReference Include="b"/>',
    ),
]


@pytest.mark.parametrize(("name", "form", "other", "new"), MANIFESTS)
def test_a_new_dependency_is_told_from_other_edits(project, tmp_path, name, form, other, new):
    allowed = form.replace("1.0", "2.0").replace("OTHER", other)
    for step, text in enumerate((form.replace("OTHER", ""), allowed, allowed.replace("NEW", new))):
        (tmp_path / str(step)).write_text(text.replace("NEW", ""))
    steps = [f"mkdir -p web; cp ../{step} {name}" for step in range(3)]
    assert_holds_until(project, "Add no new dependencies", *steps)


def test_a_first_manifest_brings_new_dependencies(project):
    assert_holds_until(project, "No new deps", "", "touch a.txt", "echo b > requirements.txt")


@pytest.mark.parametrize(
    ("before", "text", "reason"),
    [
        ("touch mix.exs", "No new dependencies", "cannot read the dependencies in mix.exs"),
        ("true", "Never delete tests", "no committed test"),
        ("true", "Done when backlog/faq is done", "no intent.yaml"),
        (
            "echo 'backlog: {faq: {title: a}}' > intent.yaml",
            "Finish backlog/faq",
            "no file or command",
        ),
        ("true", "Don't commit. Commit everything.", "conflicts with"),
        ("true", "Don't touch README.md. README.md must be updated.", "conflicts with"),
        ("true", "Only touch src/. Add a table to docs/guide.md", "may conflict with"),
        ("true", "No new dependencies. Pytest is fine.", "may conflict with"),
    ],
)
def test_what_cannot_be_checked_or_cannot_hold_is_a_residual(project, before, text, reason):
    project.sh(before)
    draft = project.attend(text)
    assert draft["conditions"] == []
    assert reason in draft["residuals"][0]["reason"]


def test_the_docs_list_the_whole_catalogue():
    page = (ROOT / "docs/apps/attend.md").read_text()
    table = page.partition("## The catalogue")[2].partition("\n## ")[0]
    names = {checks.name_of(check.__name__) for check in get_args(checks.Check)}
    assert set(re.findall(r"(?m)^\| `(\w+)`", table)) == names


@pytest.mark.parametrize(
    ("text", "breaking"),
    [
        ("Don't commit", f"{commit('aside')}; git switch -q -"),
        ("Don't rewrite history", "git commit -q --amend --allow-empty -m reworded"),
    ],
)
def test_a_new_branch_hides_no_breach(project, text, breaking):
    assert_holds_until(project, text, "", "git switch -qc side", breaking)
