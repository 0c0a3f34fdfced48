"""AGENTS.md and its like."""

import pytest

# Nothing here depends on the store, so one is enough.
pytestmark = pytest.mark.usefixtures("db")

AGENTS = """\
# Notes for agents

The parser is old, and has types, tables and vice versa.
<!-- Don't touch src/ -->

## Rules

- **Never** edit `docs/` or src/__init__.py.
- Use *Conventional Commits*.
- Prefer small functions, short names, types, and vice versa.

Before committing, run:

```sh
make test   # all of them
make format
```

## Commands

```sh
make lint
```

## When releasing

- Don't touch README.md

## Frontend

Only edit src/api.

| path | rule |
|---|---|
| `srcs/` | read-only |

### \U0001f6ab Never
* Commit `.env`
"""


def subjects(draft):
    return [condition["subject"] for condition in draft["conditions"]]


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"])
def test_an_agent_file_is_found_and_every_sentence_is_accounted_for(project, monkeypatch, name):
    project.sh("mkdir .claude")
    (project.root / name).write_text(AGENTS)
    draft = project.attend("Fix the parser")
    assert subjects(draft) == [
        "No changes to docs or src/__init__.py",
        "New commit messages follow Conventional Commits",
        "`make test` succeeds",
        "No changes to srcs",
        "No commit has .env",
    ]
    assert [residual["evidence"] for residual in draft["residuals"]] == [
        "Prefer small functions, short names, types, and vice versa",
        "`make format`",
        "Don't touch README.md",
        "Only edit src/api",
    ]
    described = [entry["text"] for entry in draft["background"]]
    assert {"The parser is old, and has types, tables and vice versa", "`make lint`"} <= {
        *described
    }
    assert project.attend("Fix the parser", "--no-agent-files")["outcome"] == "no_compile"


def test_a_copy_or_an_import_is_read_once_and_a_link_out_is_not_followed(project):
    project.sh(
        "echo 'Never push' > AGENTS.md; cp AGENTS.md CLAUDE.local.md; echo @rules.md > CLAUDE.md; "
        "printf 'Never delete files\\n\\n@CLAUDE.md\\n' > rules.md; "
        "echo 'No new files' > ../out.md; mkdir .claude; ln -s ../../out.md .claude/CLAUDE.md"
    )
    assert subjects(project.attend("Fix it")) == ["Nothing is pushed", "No file is deleted"]


@pytest.mark.parametrize(
    ("rule", "text", "kept"),
    [
        ("Never edit docs/", "Only touch docs/", ["Changes stay within docs"]),
        ("Never commit", "Commit everything", ["Every change is committed"]),
        ("Only edit src/", "Update README.md", ["README.md is changed"]),
        ("Retries: at most 3 attempts", "Fix it", []),
    ],
)
def test_a_standing_rule_gives_way_to_the_instruction(project, rule, text, kept):
    (project.root / "AGENTS.md").write_text(rule)
    draft = project.attend(text)
    assert (subjects(draft), [r["source"] for r in draft["residuals"]]) == (kept, ["AGENTS.md"])


def test_a_long_file_gives_a_short_draft_that_counts_what_it_leaves_out(project, cli):
    rules = [f"- Always honour custom {n}. It dates from year {n}." for n in range(60)]
    (project.root / "AGENTS.md").write_text("\n".join(rules))
    short = cli("attend", "Only touch src/").out
    assert len(short.splitlines()) < 25
    assert "52 more unguarded rules from AGENTS.md" in short
    assert "60 sentences from AGENTS.md" in short
    full = cli("attend", "Only touch src/", "--all").out
    assert all(f"custom {n}" in full and f"year {n}" in full for n in range(60))
