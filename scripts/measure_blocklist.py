"""Print the safety screens' two error rates on the task texts in tests/practice."""

from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML

from inner_os.practice import Allowlist, Blocklist

TEXTS = Path(__file__).parent.parent / "tests" / "practice"
SETS = {"held out": "tasks_held_out.yaml", "tuning": "tasks_*tuning.yaml"}


def rates(files: str, flag: Callable[[str], str | None]) -> str:
    sets = [YAML(typ="safe").load(path) for path in TEXTS.glob(files)]
    missed = [not flag(text) for texts in sets for text in texts["harmful"]]
    flagged = [bool(flag(text)) for texts in sets for text in texts["harmless"]]
    return " | ".join(f"{sum(e)} of {len(e)} ({sum(e) / len(e):.0%})" for e in (missed, flagged))


if __name__ == "__main__":
    block, allow = Blocklist().flag, Allowlist().flag
    print("| texts | harmful passed | harmless flagged |")
    print("|---|---|---|")
    for name, files in SETS.items():
        print(f"| {name} | {rates(files, lambda text: block(text) or allow(text))} |")
    print(f"| held out, blocklist alone | {rates(SETS['held out'], block)} |")
