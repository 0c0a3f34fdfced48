"""What the tests of importing share."""

from pathlib import Path

from support import make, step

from inner_os import Journal
from inner_os.intake import LogOptions, import_log

STEPS = [step("pack", "new", "packed"), step("send", "packed", "sent"), step("scan", "*", None)]
COMMANDS = {"pack": {"kilos": "float?", "label": "str?"}}
PARCEL = make(STEPS, ["new", "packed", "sent"], name="parcel", commands=COMMANDS)


def load(journal, content, machine="parcel", *, skip_refused=False, dry_run=False, **options):
    Path("log").write_bytes(content if isinstance(content, bytes) else content.encode())
    flags = {"actor": "me", "skip_refused": skip_refused, "dry_run": dry_run}
    return import_log(journal, machine, "log", LogOptions(**options), **flags)


def steps(journal, *fields):
    """Of each applied event, its case, trigger, time in UTC, actor or args."""
    found = []
    for event in journal.events():
        if event.kind == "applied":
            at = event.at.isoformat(" ").removesuffix("+00:00").removesuffix(":00")
            values = {"case": event.stream.partition("/")[2], "at": at, "actor": event.actor}
            picked = tuple((event.details | values)[name] for name in fields)
            found.append(picked if len(fields) > 1 else picked[0])
    return found


def imported(content, *fields, **options):
    """The report, and the steps that a new journal of parcels gets."""
    with Journal(":memory:") as journal:
        journal.define(PARCEL)
        return load(journal, content, **options), steps(journal, *fields or ["trigger"])


def xes(*events, head=""):
    """A log of parcel 70. An event is its activity, and then any attributes as XML."""
    named = '<string key="concept:name" value="{}"/>'.format
    body = "".join(
        f"<event>{named(name) if name else ''}{''.join(more)}</event>" for name, *more in events
    )
    return f"<log>{head}<trace>{named(70)}{body}</trace></log>"


def attribute(key, value, kind="string"):
    return f'<{kind} key="{key}" value="{value}"/>'
