"""The `INNER_OS` setting, and the journal, groups and definitions that it describes."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from inner_os.aggregates import GROUP
from inner_os.decider.outcomes import Outcome, Proposed, Refused
from inner_os.django.database import DjangoStore
from inner_os.errors import BadInput
from inner_os.journal.journal import Journal, journal_on
from inner_os.journal.sources import load_machine
from inner_os.machine import Aggregate, Machine
from inner_os.text import show, unknown

_ACTOR = "migrate"
_KEYS: dict[str, tuple[Any, str]] = {
    "MACHINES": (list | tuple, "a list of dotted paths"),
    "DEFINITIONS": (list | tuple, "a list of files"),
    "GROUPS": (Mapping, "a mapping from each group's name to a list of its first members"),
    "TIMEOUT": (int | float | timedelta | None, "a number of seconds"),
}


def _setting() -> Mapping[str, Any]:
    given = getattr(settings, "INNER_OS", {})
    if not isinstance(given, Mapping):
        raise ImproperlyConfigured(f"INNER_OS must be a dict, not {show(given)}")
    for key, value in given.items():
        if key not in _KEYS:
            raise ImproperlyConfigured(f"INNER_OS: {unknown('key', str(key), _KEYS)}")
        kind, wanted = _KEYS[key]
        if not isinstance(value, kind) or (
            key == "GROUPS" and not all(isinstance(each, list | tuple) for each in value.values())
        ):
            raise ImproperlyConfigured(f'INNER_OS["{key}"] must be {wanted}, not {show(value)}')
    return given


def typed_machines() -> Iterator[Aggregate[Any, Any, Any]]:
    for path in _setting().get("MACHINES", ()):
        try:
            # Also as `--app` spells it.
            found = import_string(path.replace(":", ".")) if isinstance(path, str) else path
        except ImportError as error:
            raise ImproperlyConfigured(f'INNER_OS["MACHINES"]: {error}') from error
        for each in found if isinstance(found, list | tuple) else [found]:
            if not isinstance(each, Aggregate):
                raise ImproperlyConfigured(f'INNER_OS["MACHINES"]: {path} is not a machine')
            yield each


def new_journal(more: Iterable[Aggregate[Any, Any, Any]] = ()) -> Journal:
    return journal_on(DjangoStore(), [*typed_machines(), *more], None, _setting().get("TIMEOUT"))


shared_journal = cache(new_journal)


def definitions() -> list[Machine]:
    """Not a typed machine that has several versions: its deploy says when the next takes over."""
    typed = [load_machine(each) for each in typed_machines()]
    versions = Counter(each.name for each in typed)
    files = _setting().get("DEFINITIONS", ())
    return [*(each for each in typed if versions[each.name] == 1), *map(_read, files)]


def _read(file: str | os.PathLike[str]) -> Machine:
    try:
        return load_machine(file)
    except BadInput as error:
        raise BadInput(f'INNER_OS["DEFINITIONS"]: {file}: {error}') from None


def define_all() -> list[str]:
    """Make the missing groups and store the definitions, all or none. It says what was new."""
    journal, news = shared_journal(), []
    groups, machines = _setting().get("GROUPS", {}), definitions()
    if not (groups or machines):
        return []
    with journal.transaction():
        known = {group.name for group in journal.groups()}
        for name in (name for name in groups if name not in known):
            members = {"members": list(groups[name])}
            made = journal.submit(f"{GROUP}/{name}", "create", members, actor=_ACTOR)
            news += _news(f"the group {name}", made)
        for machine in machines:
            news += _news(machine.name, journal.define(machine, actor=_ACTOR))
    return news


def _news(what: str, outcome: Outcome) -> list[str]:
    if isinstance(outcome, Refused):
        raise BadInput(f"cannot define {what}: {'; '.join(outcome.reasons)}")
    if isinstance(outcome, Proposed):
        needs, command = ", and ".join(outcome.needs), f"inner_os approve {outcome.proposal}"
        said = f"{what} stays as it is until its new revision has {needs}: manage.py {command}"
    elif outcome.repeat:
        return []
    else:
        said = f"{what} is defined (revision {outcome.version})"
    return [said, *(f"warning: {what}: {each}" for each in outcome.warnings or ())]
