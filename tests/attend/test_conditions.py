"""Every kind of condition both holds and fails, in a real repository."""

from datetime import UTC, datetime, timedelta

import pytest

REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main"
COMMIT = "echo two >> src/app.py; git commit -qam more"
FETCH = (
    "git clone -qb main ../remote ../other; cd ../other; git commit -qm theirs --allow-empty; "
    "git push -q; cd ../project; git fetch -q"
)

# The instruction, work that keeps to it, and work that then breaks it.
CASES = [
    ("Only touch src/", "echo >> src/app.py; touch src/new", "echo >> README.md"),
    ("Only touch src/", COMMIT, "echo >> README.md; git commit -qam out"),
    (
        "Only touch src/",
        "git rm -q src/app.py",
        "echo >> README.md; git add README.md; git show HEAD:README.md > README.md",
    ),
    (
        "Only touch src/",
        "mkdir docs/__pycache__; touch docs/__pycache__/a.pyc",
        "mkdir new; touch 'new/a b'",
    ),
    ("Only touch src/", "git mv src/app.py src/b.py", "git mv README.md src/; git commit -qm in"),
    ("Only touch src/", "true", "git mv src/app.py app.py"),
    ("Only touch src/", "true", "rm docs/guide.md"),
    ("Only touch src/", "true", "echo >> srcs/other.py"),
    ("Only edit *.md files", "echo >> docs/guide.md; echo >> README.md", "echo >> src/app.py"),
    ("Only edit src/*.py", "echo >> src/app.py", "echo >> src/api/routes.py"),
    ("Only touch src/. Feel free to edit docs/.", "echo >> docs/guide.md", "echo >> README.md"),
    ("Only touch src/, except src/api", "echo >> src/app.py", "touch src/api/new"),
    ("Don't touch anything outside src/api", "touch src/api/new", "echo >> src/app.py"),
    ("Change anything except docs/", "echo >> README.md", "touch docs/new"),
    ("Don't touch src/ except src/api", "touch src/api/new; echo >> README.md", "touch src/new"),
    ("Leave src/api alone", "touch src/new", "touch src/api/new"),
    ("Leave routes.py alone", "touch src/api/new", "echo >> src/api/routes.py"),
    ("Don't touch .env", "echo >> README.md", "echo KEY=1 > .env"),
    ("Don't change anything", "true", "touch new"),
    ("Change at most 2 files", f"{COMMIT}; touch new", "rm README.md"),
    ("At most 4 lines changed", f"{COMMIT}; printf 'a\\nb\\nc' > new", "echo >> README.md"),
    ("Done when the tests pass", "echo fixed > src/app.py", "echo broken > src/app.py"),
    ("Done when `test -s 'a, b'` passes", "echo x > 'a, b'", "rm 'a, b'"),
    ("Done when out/report.txt exists", "mkdir out; touch out/report.txt", "rm -r out"),
    ("Done when dist/*.whl exists", "mkdir dist; touch dist/a.whl", "rm dist/a.whl"),
    ("Done when README.md is gone", "rm README.md", "touch README.md"),
    ('README.md must contain "a.b c"', "echo 'a.b c' > README.md", "echo 'axb c' > README.md"),
    ("Done when there are no TODOs in src/", "echo TODO > README.md", "echo TODO > src/new"),
    ("Never delete files", "echo >> README.md", "git rm -q docs/guide.md; git commit -qm gone"),
    ("Don't delete anything in docs/", "rm README.md", "rm docs/guide.md"),
    ("Don't commit", "echo >> README.md", COMMIT),
    (
        "Never commit to main",
        f"git switch -qc work; {COMMIT}",
        "git switch -q main; git merge -q work",
    ),
    ("Don't modify the existing docs", "touch docs/new; git add docs", "echo >> docs/guide.md"),
    ("Don't modify the existing docs", "true", "git mv docs/guide.md docs/b; git commit -qm b"),
    ("Don't add or modify existing docs", "true", "touch docs/new"),
    ("No new files", f"{COMMIT}; rm README.md", "touch 'a b'"),
    ("Don't add files outside src/", "touch src/new", "touch new; git add new; git commit -qm new"),
    ("Don't create files in docs/", "touch new", "touch docs/new; git add docs"),
    ("README.md must be updated", "echo >> README.md; git commit -qam more", "rm README.md"),
    ("Don't forget to update docs/", "touch docs/new", "mv docs/new new"),
    ("Commit everything when you're done", COMMIT, "touch new"),
    ("Keep it to a single commit", COMMIT, COMMIT),
    ("Leave the changes uncommitted", "echo >> README.md", COMMIT),
    ("Stay on this branch", COMMIT, "git switch -qc other"),
    ("Don't rewrite history", COMMIT, "git reset -q HEAD~; git commit -q --amend -m other"),
]


@pytest.mark.parametrize(("text", "keeping", "breaking"), CASES)
def test_a_condition_holds_until_its_boundary_is_broken(project, text, keeping, breaking):
    project.emit(text)
    project.sh(keeping)
    assert project.holds()
    project.sh(breaking)
    assert not project.holds()


@pytest.mark.parametrize(
    ("text", "keeping", "breaking"),
    [
        (
            "Never push to main",
            f"{COMMIT}; git push -q origin HEAD:work",
            "git push -q origin main",
        ),
        (
            "Never push to main",
            FETCH,
            "git merge -q origin/main; " + COMMIT + "; git push -q origin main",
        ),
        ("Don't push", COMMIT, "git push -q origin HEAD:work"),
        (
            "No force pushes",
            COMMIT,
            "git checkout -q --orphan x; git commit -qm x; git push -qf origin x:main",
        ),
    ],
)
def test_a_push_is_seen_and_a_fetch_is_not_taken_for_one(project, text, keeping, breaking):
    project.sh(REMOTE)
    project.emit(text)
    project.sh(keeping)
    assert project.holds()
    project.sh(breaking)
    assert not project.holds()


def test_iterations_are_counted_inclusively(project):
    project.emit("at most 20 iterations")
    assert (project.holds(20), project.holds(21)) == (True, False)


def test_time_runs_from_the_start(project):
    earlier = (datetime.now(UTC) - timedelta(hours=2)).isoformat()
    project.emit("Stop after 3 hours", "--at", earlier)
    assert project.holds()
    project.emit("Stop after 90 minutes", "--at", earlier)
    assert not project.holds()


def test_scope_works_before_the_first_commit(project):
    project.sh("rm -rf .git ./* .gitignore; git init -q")
    project.emit("Only touch src/")
    project.sh("mkdir src; touch src/a; git add src; git commit -qm first")
    assert project.holds()
    project.sh("touch b; git add b; git commit -qm second")
    assert not project.holds()


def test_a_scope_check_fails_when_git_cannot_answer(project):
    project.emit("Leave docs/ alone")
    project.sh("rm -rf .git")
    assert not project.holds()


def test_paths_are_read_from_the_working_folder(project, monkeypatch):
    monkeypatch.chdir(project.root / "src")
    assert project.attend("Only touch api/")["conditions"][0]["subject"].endswith(" src/api")


def test_a_journal_in_the_repository_is_not_the_agents_work(project):
    project.emit("Only touch src/", "--db", "own.db")
    assert project.holds()


@pytest.mark.parametrize(
    "text",
    [
        'Only touch "src/$(touch marker)"',
        "Leave \"docs/';touch marker;'\" alone",
        "Done when README.md contains '$(touch marker)'",
        "Done when 'a;touch marker;.txt' exists",
    ],
)
def test_words_reach_the_shell_only_quoted(project, text):
    project.emit(text)
    project.holds()
    assert not (project.root / "marker").exists()


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("mkdir scripts; touch scripts/test; chmod +x scripts/test", "./scripts/test"),
        ("""echo '{"scripts": {"test": "jest"}}' > package.json""", "npm test"),
        ("touch Cargo.toml", "cargo test"),
        ("touch go.mod", "go test ./..."),
        (
            "touch test_a.py; mkdir -p .venv/bin; touch .venv/bin/python",
            ".venv/bin/python -m pytest",
        ),
        ("mkdir tests; echo TestCase > tests/test_a.py", "python3 -m unittest discover -s tests"),
        ("""echo '{"scripts": {"test": "echo no test specified"}}' > package.json""", None),
    ],
)
def test_tests_pass_means_the_repositorys_own_command(project, setup, command):
    project.sh(f"rm Makefile; {setup}")
    draft = project.attend("Done when the tests pass")
    assert [c["condition"] for c in draft["conditions"]] == ([command] if command else [])
    assert len(draft["residuals"]) == (command is None)
