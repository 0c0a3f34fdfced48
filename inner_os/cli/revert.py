"""`revert`."""

from __future__ import annotations

from typing import Any

import click

from inner_os.cli.outcomes import report_without_offers
from inner_os.cli.settings import Settings, command


@command("revert", 'revert p7k2m9xq --why "closed too early"')
@click.argument("proposal")
@click.option("--why", help="The reason, for whoever decides.")
@click.option("--at", metavar="TIME", help="When it was proposed. Default: now.")
def revert(settings: Settings, **given: Any) -> int:
    """Propose to undo an approved change, if it is still the last."""
    journal = settings.journal()
    return report_without_offers(settings, journal, journal.revert(actor=settings.actor, **given))
