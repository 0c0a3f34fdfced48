from typing import Any

from django.db import DEFAULT_DB_ALIAS, migrations

from inner_os.django import database


def make_tables(_: Any, editor: Any) -> None:
    if editor.connection.alias == DEFAULT_DB_ALIAS:
        database.make_tables()


class Migration(migrations.Migration):
    initial = True
    # Going back leaves the journal, which is the record of what happened. Later tables need no
    # migration: a journal makes each when it first needs it.
    operations = [migrations.RunPython(make_tables, migrations.RunPython.noop)]
