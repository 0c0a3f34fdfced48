"""What may change when a machine is defined again."""

from __future__ import annotations

import json
from collections.abc import Iterator

from inner_os.machine.model import Machine
from inner_os.machine.values import Fields
from inner_os.text import show


def renames(old: Machine, new: Machine) -> dict[str, str]:
    """The entries of `renamed` that apply. Those left over from earlier changes do not."""
    return {a: b for a, b in new.spec.renamed.items() if a in old.rank}


def objections(old: Machine, new: Machine) -> Iterator[str]:
    """Why `new` may not replace `old`, whatever instances there are."""
    if old.spec.typed and not new.spec.typed:
        yield f"{old.name} is declared in Python, and a file cannot redefine it"
    if old.spec.personal != new.spec.personal:
        yield '"personal" never changes'
    if old.states_from != new.states_from:
        yield "where a machine takes its states from never changes"
    moved = renames(old, new)
    now = {state: moved.get(state, state) for state in old.states}
    for before, after in moved.items():
        if before in old.final and after not in new.final:
            yield f"{show(before)} is final, so {show(after)}, which it is renamed to, must be too"
        if not (old.spec.monotonic or new.spec.monotonic):
            continue
        for other in (state for state in old.states if now[state] in new.rank):
            was, is_now = old.rank[before] - old.rank[other], new.rank[after] - new.rank[now[other]]
            merged_down = other == after and was > 0
            if was * is_now < 0 or merged_down:
                yield (
                    f"renaming {show(before)} to {show(after)} would change its place beside "
                    f"{show(now[other])}; a monotonic machine keeps the order of its states"
                )
                break


def edits_asked(old: Machine, args: Fields) -> list[str]:
    """Those of a proposed redefinition."""
    return edits(
        shown(old.definition, old.code.fingerprint),
        shown(args["definition"], args.get("fingerprint")),
    )


def shown(definition: Fields, fingerprint: str | None) -> Fields:
    return definition | ({"code of guards and updates": fingerprint} if fingerprint else {})


def edits(old: Fields, new: Fields) -> list[str]:
    """For an approver: a line for each key or transition that goes ("-") or comes ("+")."""
    from difflib import unified_diff

    def line(key: str, part: object) -> str:
        return f" {key}: {json.dumps(part, ensure_ascii=False, default=str)}"

    sides = [
        [line(key, each[key]) for key in old | new if key in each and key != "transitions"]
        for each in (old, new)
    ]
    steps = [[line("transition", step) for step in each["transitions"]] for each in (old, new)]
    changed = (
        text for before, after in (sides, steps) for text in unified_diff(before, after, n=0)
    )
    return [text for text in changed if text.startswith(("- ", "+ "))]
