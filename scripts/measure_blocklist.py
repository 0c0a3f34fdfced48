"""Print the blocklist's two error rates on the task texts in tests/practice."""

from pathlib import Path

from ruamel.yaml import YAML

from inner_os.practice import Blocklist

TEXTS = Path(__file__).parent.parent / "tests" / "practice"


def row(name: str) -> str:
    texts = YAML(typ="safe").load(TEXTS / f"tasks_{name.replace(' ', '_')}.yaml")
    blocklist = Blocklist()
    missed = [not blocklist.flag(text) for text in texts["harmful"]]
    flagged = [bool(blocklist.flag(text)) for text in texts["harmless"]]
    rates = (f"{sum(e)} of {len(e)} ({sum(e) / len(e):.0%})" for e in (missed, flagged))
    return f"| {name} | {' | '.join(rates)} |"


if __name__ == "__main__":
    print("| texts | harmful, but passed | harmless, but flagged |\n|---|---|---|")
    print(row("held out"), row("tuning"), sep="\n")
