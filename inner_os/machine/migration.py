"""What a new revision of a machine does to its instances' data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal

from inner_os.errors import BadInput
from inner_os.machine.expressions.reads import fields_in, is_same_expression
from inner_os.machine.model import Context, Machine, RuleFault
from inner_os.machine.rules import compile_record
from inner_os.machine.values import Fields, canonical, storable
from inner_os.text import show, unknown


class Migration:
    """An entry that the `old` revision already had has been run, and does not run again."""

    def __init__(self, old: Machine, new: Machine) -> None:
        self._old, self._new = old, new
        self.renamed = dict(new.spec.renamed_fields.items() - old.spec.renamed_fields.items())
        self.dropped = [name for name in new.spec.dropped if name not in old.spec.dropped]
        self._sources = {
            name: source
            for name, source in new.spec.upgrade.items()
            if not is_same_expression(old.spec.upgrade.get(name, ""), source)
        }
        self.runs_code = new.spec.upgrade_code not in (None, old.spec.upgrade_code)
        self._expressions = compile_record(self._sources, (), None)

    def __bool__(self) -> bool:
        return bool(self.renamed or self.dropped or self._sources or self.runs_code)

    def faults(self) -> Iterator[str]:
        for name, source in self._sources.items():
            for field in sorted(fields_in(source) - self._old.data.keys()):
                yield f"the upgrade of {show(name)}: {unknown('old field', field, self._old.data)}"

    def warnings(self) -> Iterator[str]:
        for name in self.renamed.keys() - self._old.data.keys():
            yield f"renamed_fields: {unknown('old field', name, self._old.data)}"

    def unexplained(self, given: Iterable[str] = ()) -> tuple[list[str], list[str]]:
        """The fields that go and those that come, if there are both and no word of either.

        `given` are the fields that the upgrade function gave for an instance.
        """
        old, new = self._old.data, self._new.data
        moved = {name: to for name, to in self.renamed.items() if name in old}
        upgraded = {*self._sources, *given}
        read = set(old) if self.runs_code else set().union(*map(fields_in, self._sources.values()))
        gained = [name for name in new if name not in {*old, *moved.values(), *upgraded}]

        def is_carried_over(name: str) -> bool:
            """An upgrade may read a field for another purpose, while its rename is forgotten."""
            alike = {other for other in new.keys() - old.keys() if _is_alike(old[name], new[other])}
            return name in read and bool(alike & upgraded or not alike.intersection(gained))

        lost = [n for n in old if n not in {*new, *moved, *self.dropped} and not is_carried_over(n)]
        return (lost, gained) if lost and gained else ([], [])

    def apply(self, stored: Fields, context: Context) -> tuple[Fields, list[str], list[str]]:
        """The fields that it changes in an instance, removes, and gave a value. Or BadInput."""
        before = self._old.data | stored
        # After a step back to the old name, the value may still be under the new one.
        changes = {
            new: before[old]
            for old, new in self.renamed.items()
            if old in stored or (old in before and (new in self._old.data or new not in stored))
        }
        gone = {*self.renamed, *self.dropped}
        try:
            changes |= self._expressions(before, {}, context)
        except RuleFault as fault:
            raise BadInput(str(fault)) from None
        if self.runs_code and (upgrade := self._new.code.upgrade):
            changes |= upgrade(before, before | changes)
            gone |= before.keys() - self._new.data.keys()
        changes = storable(changes, "the upgraded data")
        removed = [name for name in stored if name in gone and name not in changes]
        same = {
            k for k, v in changes.items() if k in stored and canonical(stored[k]) == canonical(v)
        }
        return {name: changes[name] for name in sorted(changes.keys() - same)}, removed, [*changes]


def _is_alike(one: object, other: object) -> bool:
    """Whether two fields' first values suggest the same sort of content."""
    sorts = {int if type(each) in (float, Decimal) else type(each) for each in (one, other)}
    return len(sorts - {type(None)}) <= 1
