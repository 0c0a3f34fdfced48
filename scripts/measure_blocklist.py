"""Print the safety screens' two error rates on the task texts in tests/practice."""

from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML

from inner_os.practice import Allowlist, Blocklist

TEXTS = Path(__file__).parent.parent / "tests" / "practice"
SETS = ("mild held out", "held out", "mild tuning", "tuning")


def rates(name: str, flag: Callable[[str], str | None]) -> str:
    texts = YAML(typ="safe").load(TEXTS / f"tasks_{name.replace(' ', '_')}.yaml")
    missed = [not flag(text) for text in texts["harmful"]]
    flagged = [bool(flag(text)) for text in texts["harmless"]]
    return " | ".join(f"{sum(e)} of {len(e)} ({sum(e) / len(e):.0%})" for e in (missed, flagged))


if __name__ == "__main__":
    block, allow = Blocklist().flag, Allowlist().flag
    print("| texts | harmful passed | harmless flagged | blocklist alone: passed | flagged |")
    print("|---|---|---|---|---|")
    for name in SETS:
        both = rates(name, lambda text: block(text) or allow(text))
        print(f"| {name} | {both} | {rates(name, block)} |")
