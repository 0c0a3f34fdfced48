"""What a new revision of a machine does to its instances' data."""

from __future__ import annotations

from collections.abc import Iterator

from inner_os.errors import BadInput
from inner_os.machine.expressions.reads import fields_in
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
            if old.spec.upgrade.get(name) != source
        }
        self.runs_code = new.spec.upgrade_code not in (None, old.spec.upgrade_code)
        self._expressions = compile_record(self._sources, (), None)

    def __bool__(self) -> bool:
        return bool(self.renamed or self.dropped or self._sources or self.runs_code)

    def faults(self) -> Iterator[str]:
        for name, source in self._sources.items():
            for field in sorted(fields_in(source) - self._old.data.keys()):
                yield f"the upgrade of {show(name)}: {unknown('old field', field, self._old.data)}"

    def unexplained(self) -> tuple[list[str], list[str]]:
        """The fields that go and those that come, if there are both and no word of either."""
        said = {*self.dropped, *self.renamed, *self.renamed.values(), *self._sources}
        said = said.union(*map(fields_in, self._sources.values()))
        old, new = self._old.data, self._new.data
        lost = [name for name in old if name not in new and name not in said]
        gained = [name for name in new if name not in old and name not in said]
        return (lost, gained) if lost and gained and not self.runs_code else ([], [])

    def apply(self, stored: Fields, context: Context) -> tuple[Fields, list[str]]:
        """The fields that it sets in an instance, and those that it removes. Or BadInput."""
        before = self._old.data | stored
        changes = {new: before[old] for old, new in self.renamed.items() if old in before}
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
        return {name: changes[name] for name in sorted(changes.keys() - same)}, removed
