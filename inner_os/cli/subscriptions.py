"""`subscriptions`."""

from __future__ import annotations

from inner_os.cli.output import print_json, say, table
from inner_os.cli.settings import Settings, command
from inner_os.journal.journal import engine_of
from inner_os.journal.subscriptions import lags


@command("subscriptions", "subscriptions", "subscriptions --json")
def subscriptions(settings: Settings) -> None:
    """Show how many events each subscriber is behind.

    With --json: {subscriptions: [{name, position, lag}]}.
    """
    found = lags(engine_of(settings.journal()))
    if settings.as_json:
        print_json({"subscriptions": found})
    elif found:
        table(["name", "position", "lag"], ([e.name, e.position, e.lag] for e in found))
    else:
        say("no subscriber has a position yet")
