import subprocess
from pathlib import Path

import pytest
from support import ROOT


class Project:
    """A real git repository in the working directory, with the example's intent file."""

    def __init__(self, cli, journal):
        self.cli, self.journal = cli, journal
        self.git("init", "-q")
        self.write("intent.yaml", (ROOT / "examples" / "intent.yaml").read_text())

    def git(self, *args):
        identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.org"]
        done = subprocess.run(["git", *identity, *args], check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self, message):
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def write(self, name, text=""):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    def edit(self, old, new):
        text = Path("intent.yaml").read_text()
        assert old in text
        self.write("intent.yaml", text.replace(old, new))

    def ok(self, *args):
        ran = self.cli(*args, "--json")
        assert ran.code == 0, ran
        return ran.json

    def declare(self, text=None):
        if text is not None:
            self.write("intent.yaml", text)
        return self.ok("declare")

    def complete(self, *args):
        return self.ok("mode", "complete", *args)

    def proposed(self):
        """Run the loop: the id of the proposal on each stream."""
        return {proposal["stream"]: proposal["id"] for proposal in self.complete()["proposals"]}

    def half_states(self, stream):
        found = [half for half in self.complete()["half_states"] if half["stream"] == stream]
        return " | ".join(f"{half['description']} => {half['would_move']}" for half in found)

    def close(self, item):
        self.ok("approve", self.ok("submit", f"backlog/{item}", "close")["proposal"])

    def what_is_so(self):
        machines = ("backlog", "dimension", "proof")
        streams = [found.stream for name in machines for found in self.journal.instances(name)]
        return {stream: self.journal.state(stream) for stream in streams}


@pytest.fixture
def project(cli, journal, monkeypatch):
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        monkeypatch.delenv(name, raising=False)
    return Project(cli, journal)


@pytest.fixture
def ripe(project):
    """A project with evidence for one proposal of each kind."""
    project.declare()
    project.close("licence")
    for name in ("LICENSE", "pyproject.toml"):
        project.write(name)
    project.write("CHANGELOG.md", "## 1.0")
    project.ok("mode", "start", "coding")
    project.commit("Teach the basics\n\nCloses tutorial.")
    return project
