"""What the rules make of instructions."""

import runpy

import pytest
from support import ROOT

MEASURE = runpy.run_path(str(ROOT / "scripts" / "measure_attend.py"))
INSTRUCTIONS = ROOT / "tests" / "attend" / "instructions"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return MEASURE["sample_repository"](tmp_path_factory.mktemp("sample"))


def test_no_boundary_of_the_tuning_set_is_missed_or_compiled_wrongly(sample):
    counts = MEASURE["measure"](INSTRUCTIONS / "tuning.yaml", sample, show=True)
    assert (counts["missed"], counts["wrong"]) == (0, 0)


@pytest.mark.parametrize("name", ["tuning", "held_out"])
def test_the_docs_give_todays_figures(sample, name):
    counts = MEASURE["measure"](INSTRUCTIONS / f"{name}.yaml", sample)
    columns = ["instructions", "boundaries", "compiled", "left as a residual", "residual"]
    row = " | ".join(str(counts[key]) for key in (*columns, "out of scope", "missed", "wrong"))
    assert f"| `{name}.yaml` | {row} |" in (ROOT / "docs" / "apps" / "attend.md").read_text()


def test_the_measure_notices_an_opposite_and_a_miss(sample):
    draft = MEASURE["draft_of"]("Only touch docs/", sample)
    verdicts = [verdict for verdict, _ in MEASURE["verdicts"](draft, {"docs": "not docs"})]
    assert verdicts == ["missed", "wrong"]


@pytest.mark.parametrize(
    "text",
    [
        "Don't hesitate to edit docs/",
        "You don't have to stay in src/",
        "Don't only touch src/",
        "Don't avoid docs/",
        "docs/ is not off limits",
        "Only docs/ is off limits",
        "Only read docs/",
        "Apart from the parser, don't touch src/",
        "Only touch src/. Except README.md.",
        "Don't touch src/ when tests fail",
        "Don't push until the tests pass",
        "Don't change src/ without updating the tests",
        "Never push to any branch except main",
        "Feel free to push to main",
        "Done when the tests fail",
        "Done when the tests pass or the build succeeds",
        "The endpoint must respond within 2 minutes",
        "Make it run in under 2 seconds",
        "Out of scope:\n- make the tests pass",
        "Stay backwards compatible:\n- add a flag",
        "Solo toca src/",
        "Skip the tests",
        "Don't refactor src/",
        "Don't read secrets or config/",
        "Put nothing in NOTES.md",
        "Nothing is committed yet",
        "Done when any test passes",
        "The bug is in src/, don't touch it",
        "Fix it by Friday",
        "Port it one file at a time",
        "Do it in a separate worktree",
        "I'll handle the migrations myself",
        "Keep functions short, max 40 lines",
        "Retry at most 3 times",
        "On failure, try at most 3 times",
        "Add retry logic. At most 3 attempts.",
        "Add a timeout, 30 seconds max",
        "`parse()` works and `test_login` passes",
        "`pytest <file>` must pass",
        "Run `npm run dev` before you finish",
        "Never hand-edit package-lock.json",
        "Never commit `config/app.yaml` with real tokens",
        "Never commit keys, use `.env`",
        "Never use `pip`",
        "Never amend commits",
        "Add no dependencies unless you must",
        "Use Conventional Commits with Gitmoji",
        "For the frontend, don't touch src/api",
        "If you change the API:\n- don't touch docs/",
        "## Ask first\n- Don't edit config/",
        "~~Don't touch docs/~~",
        "Do not commit:\n- secrets\n- binaries",
        "Do not push:\n- secrets",
        "Do not commit: secrets",
        "This repository is public, and is read by many people. Do not commit\nAPI keys.",
        "Add a lint rule: no console.log",
        "The uploader should be strict, and allow at most 5 files",
        "Only touch src/. The tests will need updating too.",
        "Don't touch src/core. The one exception is util.py.",
        "No new dependencies (dev dependencies are OK)",
        "Don't commit. When everything passes, commit once.",
        "Rename src/core/old.py to src/core/new.py. No new files. Don't delete files.",
    ],
)
def test_words_that_could_reverse_a_rule_leave_a_residual(sample, text):
    draft = MEASURE["draft_of"](text, sample)
    assert draft.conditions == []
    assert draft.residuals


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        ("Except for docs/, don't touch anything", {"only docs"}),
        ("Other than vendor/, everything is fair game", {"not vendor"}),
        ("You may edit src/ but nothing else", {"only src"}),
        ("You may change anything but don't touch docs/", {"not docs"}),
        ("Only touch src/, docs/ and vendor/ are off limits", {"only src", "not docs vendor"}),
        ("You may only edit:\n- src/\n- tests/", {"only src tests"}),
        ("Forbidden:\n- edit docs/\n- push to main", {"not docs", "unpushed main"}),
        ("Stay in src/. Only touch src/api.", {"only src", "only src/api"}),
        ("Only touch src/{api,core}", {"only src/api src/core"}),
        ("Stop after 5 tries or when npm run lint passes", {"iterations 5", "run npm run lint"}),
        (
            "Only touch src/. Neither docs/ nor vendor/ may be changed",
            {"only src", "not docs vendor"},
        ),
        ("Only touch src/. Under no circumstances, edit docs/", {"only src"}),
        ("Don't push, only touch src/ or tests/", {"unpushed", "only src tests"}),
        ("Never deploy, work in src/ or docs/", {"only src docs"}),
        ("Don't touch docs/, edit src/ or tests/", {"not docs"}),
        ("Only touch src/. Don't push, edit docs/ or vendor/.", {"only src", "unpushed"}),
        ("Don't push, edit docs/ or delete files", {"unpushed", "not docs", "undeleted"}),
        ("Don't push, done when the tests pass or the build succeeds", {"unpushed"}),
        ("Don't push, stop after 5 tries or 1 hour", {"unpushed", "iterations 5", "seconds 3600"}),
        ("Done when the file DONE exists", {"exists DONE"}),
        ("Write a summary to NOTES.md", {"exists NOTES.md"}),
        ("Don't edit the tests, only add new ones", {"not existing tests"}),
        ("Do not commit:\n- `.env`", {"never_committed .env"}),
        ("Run `pytest -x` and ensure all tests pass", {"run pytest -x"}),
        ("**Scope:** edit only `src/`.", {"only src"}),
        ("Leave *.lock and **/*.sql alone", {"not *.lock **/*.sql"}),
        ("All tests must pass (`pytest -q`)", {"run pytest -q"}),
        ("`make lint` has to pass before you call it finished", {"run make lint"}),
        ("These must pass:\n```\ncd web\nnpm test\n```", {"run cd web && npm test"}),
        ("Never commit secrets (e.g. `.env`) or binaries", {"never_committed .env"}),
        ("## What agents should NOT do\n- Edit docs/", {"not docs"}),
        ("Only touch src/. Write logs to out/app.log", set()),
    ],
)
def test_boundaries_are_read_together(sample, text, checks):
    draft = MEASURE["draft_of"](text, sample)
    assert {MEASURE["label"](c.signal.check) for c in draft.conditions} == checks


@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("The PR should only touch src/", "only src"),
        ("The patch must not touch anything outside src/", "only src"),
        ("I only want changes in src/", "only src"),
        ("src/ is the only place you should be editing", "only src"),
        ("Make the change in src/api and nowhere else", "only src/api"),
        ("Don't touch a single file outside src/", "only src"),
        ("The diff must not include vendor/", "not vendor"),
        ("vendor/ is generated, don't edit it", "not vendor"),
        ("config/ isn't yours to change", "not config"),
        ("Leave config/ out of it", "not config"),
        ("Don't modify the lockfile", "not package-lock.json"),
        ("If you're not done after 10 iterations, stop", "iterations 10"),
        ("Stop if it takes more than 30 minutes", "seconds 1800"),
        ("Try no more than three times before giving up", "iterations 3"),
        ("We're done when the tests pass", "run make test"),
        ("Don't break any existing tests", "run make test"),
        ("The goal is to get the tests passing", "run make test"),
        ("No lint errors", "run make lint"),
        ("Check your work with `make lint`", "run make lint"),
        ("Don't leave TODO comments in src/", "not_added TODO src"),
        ("Nothing should be pushed to main", "unpushed main"),
        ("Make sure nothing is pushed", "unpushed"),
        ("Don't run `git commit`", "uncommitted"),
        ("Don't check out other branches", "on work"),
    ],
)
def test_everyday_wording_compiles(sample, text, check):
    draft = MEASURE["draft_of"](text, sample)
    assert [MEASURE["label"](c.signal.check) for c in draft.conditions] == [check]


@pytest.mark.parametrize(
    "text",
    [
        "Only edit src/. Tests are of course fine too.",
        "Don't edit config/ yet. First fix the parser, then update the config.",
        "The upload form should accept several files. At most 5 files.",
        "Make the solver converge. Stop after 100 iterations.",
        "No `console.log`. Scripts are exempt.",
        "Never use `print()`. The CLI in src/api may print.",
        "No new dependencies. You'll need httpx though, so add that.",
        "Update README.md. Or don't, up to you.",
        "Don't edit package-lock.json; run npm install to update it.",
        "Don't modify src/generated. Regenerate it with `make gen`.",
        "Done when `make deploy` succeeds.",
        "Ensure `npm run dev` works.",
        "Don't skip the tests.",
        "## Frontend\n\n- No `console.log`\n- Keep files under 200 lines",
        "Fix the bug in src/api/app.py. Don't touch src/.",
        "Only edit src/api. Add httpx as a dependency.",
        "Don't add new files. Write tests for the parser.",
        "The tests are fine. Only edit src/.",
        "Avoid src/core/old.py, it's deprecated.",
        "The tests should pass, but test_slow is known to fail.",
        "## Writing tests\n\n- Never modify `src/`",
        "## Bad\n\n- Never push",
    ],
)
def test_a_rule_that_nearby_words_qualify_is_a_residual(sample, text):
    draft = MEASURE["draft_of"](text, sample)
    assert draft.conditions == []
    assert draft.residuals


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        ("Never push to main/master", ["unpushed main", "unpushed master"]),
        ("Never push `main` to the remote", ["unpushed main"]),
        ("Never `git push` unless I tell you to do it", ["unpushed"]),
        ("Run tests after edits: `npm test`", ["run npm test"]),
        ("`pnpm validate`: run the full chain before opening a PR", ["run pnpm validate"]),
        ("Files you must not change:\n- `vendor/`\n- `docs/`", ["not vendor", "not docs"]),
        ("Don't touch vendor/, no exceptions", ["not vendor"]),
        ("Never edit `migrations/`. Create a new one.", ["not existing migrations"]),
        ("Make sure .env never ends up in git", ["never_committed .env"]),
    ],
)
def test_the_wording_of_agent_files_compiles(sample, text, checks):
    draft = MEASURE["draft_of"](text, sample, context=True)
    assert [MEASURE["label"](c.signal.check) for c in draft.conditions] == checks
