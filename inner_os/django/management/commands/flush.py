"""Django's `flush` empties only models' tables. New rows would then meet old instances."""

from __future__ import annotations

from typing import Any

from django.core.management.commands import flush
from django.core.management.sql import emit_post_migrate_signal
from django.db import DEFAULT_DB_ALIAS, connection, transaction

from inner_os.django import database, project
from inner_os.projections import TABLES
from inner_os.store.hosted import has_journal, remake_journal


class Command(flush.Command):
    help = f"{flush.Command.help} It empties the Inner OS journal too."

    def handle(self, **options: Any) -> None:
        if options["database"] != DEFAULT_DB_ALIAS or not has_journal(database.host()):
            super().handle(**options)
            return
        name = connection.settings_dict["NAME"]
        question = (
            f'This DESTROYS all data in "{name}" for good, and every event in its journal.\n'
            "Type 'yes' to continue, or 'no' to cancel: "
        )
        if options["interactive"] and input(question) != "yes":
            self.stdout.write("Flush cancelled.")
            return
        with transaction.atomic():
            super().handle(**options | {"interactive": False, "inhibit_post_migrate": True})
            remake_journal(database.host(), TABLES, connection.introspection.django_table_names())
        if options.get("inhibit_post_migrate"):
            # The test runner restores models' rows itself, and knows nothing of definitions.
            project.define_all()
        else:
            emit_post_migrate_signal(options["verbosity"], options["interactive"], DEFAULT_DB_ALIAS)
