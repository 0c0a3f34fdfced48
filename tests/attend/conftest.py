import json
import os
import subprocess

import pytest

FILES = {
    "src/app.py": "one\n",
    "src/api/routes.py": "one\n",
    "srcs/other.py": "one\n",
    "docs/guide.md": "one\n",
    "README.md": "one\n",
    "Makefile": "test:\n\tgrep -q fixed src/app.py\n",
    ".gitignore": ".env\n",
}


class Project:
    """A real git repository, which is the working directory."""

    def __init__(self, root, cli):
        self.root, self.cli = root, cli

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.root, check=True, capture_output=True)

    def attend(self, text, *options):
        ran = self.cli("attend", text, *options, "--json")
        assert ran.code == 0, ran.out
        return ran.json

    def emit(self, text, *options):
        assert self.attend(text, *options, "--yes")["outcome"] == "emitted"

    @property
    def goals(self):
        return json.loads((self.root / "goals.json").read_text())["goals"]

    def holds(self, iteration=1):
        """As another enforcer would find out: by `sh -c`, without inner-os on PATH."""
        env = os.environ | {"INNER_OS_ITERATION": str(iteration), "PATH": "/usr/bin:/bin"}
        assert self.goals
        return all(
            subprocess.run(["sh", "-c", goal["condition"]], cwd=self.root, env=env).returncode == 0
            for goal in self.goals
        )


@pytest.fixture
def project(tmp_path, monkeypatch, cli):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "ana")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "ana@example.com")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home" / "state"))
    root = tmp_path / "project"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.chdir(root)
    made = Project(root, cli)
    made.sh("git init -qb main; git add .; git commit -qm first")
    return made
