"""What the conditions share: the run, and paths as git's arguments."""

from __future__ import annotations

import re
import shlex
from datetime import datetime

from attrs import frozen

from inner_os.attend.checks import Paths
from inner_os.attend.paths import is_glob
from inner_os.attend.repository import Repository

UNTRACKED = "git ls-files --others --exclude-standard"
# Prints what was found, so that whoever failed the check can see why.
NONE_FOUND = '{ test -z "$found" || { printf \'%s\\n\' "$found"; false; }; }'
_ENV_TEMPLATES = tuple(f".env*.{end}" for end in ("example", "sample", "template", "dist"))


class Uncheckable(Exception):
    """The boundary is clear, but nothing here can check it."""


@frozen
class Run:
    """The run that is about to start. Changes to the paths in `aside` are not its work."""

    repository: Repository
    start: datetime
    aside: Paths


def pathspecs(paths: Paths, but: Paths = ()) -> str:
    specs = []
    for magic, group in (("", paths), ("exclude,", but)):
        for path in group:
            if is_glob(path):
                glob = path if "/" in path else f"**/{path}"
                # A glob that names folders covers what is in them.
                below = [] if re.search(r"\.\w+$|\*\*$", glob) else [f"{glob}/**"]
                specs += [f":({magic}glob){each}" for each in (glob, *below)]
            else:
                specs.append("." if path == "." and not magic else f":({magic}literal){path}")
    return shlex.join(specs)


def with_env_variants(paths: Paths, but: Paths) -> tuple[Paths, Paths]:
    """A ban on .env is one on .env.local and api/.env too, but not on .env.example."""
    if ".env" not in paths:
        return paths, but
    templates = () if any(p.startswith(".env.") for p in paths) else _ENV_TEMPLATES
    return (*paths, "**/.env", ".env.*"), (*but, *templates, "**/node_modules/**")
