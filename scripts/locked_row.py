"""ticket.yaml as applications build it without events: a locked row, and a log table.

Once in plain SQL, and once with django-fsm-2. Each command is one durable transaction.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import psycopg
from baseline import Payload
from psycopg.conninfo import conninfo_to_dict

Submit = Callable[[str, str, Payload], None]
_MOVES = {("resolved", "reopen"): "working", ("working", "resolve"): "resolved"}


def create(url: str, schema: str, cases: int) -> None:
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        connection.execute(
            "CREATE TABLE ticket (id text PRIMARY KEY, state text, points int, note text); "
            "CREATE TABLE log (id bigserial PRIMARY KEY, ticket_id text, trigger text, "
            "source text, dest text, payload jsonb, at timestamptz); "
            "CREATE INDEX ON log (ticket_id); "
            "INSERT INTO ticket SELECT number, 'resolved', 3, 'seen' "
            f"FROM generate_series(0, {cases:d}) AS number; ANALYZE ticket"
        )


def plain_sql(url: str) -> Submit:
    connection = psycopg.connect(url, options="-c search_path=plain")

    def submit(case: str, trigger: str, payload: Payload) -> None:
        locked = connection.execute("SELECT state FROM ticket WHERE id = %s FOR UPDATE", [case])
        ((source,),) = locked.fetchall()
        dest = _MOVES[source, trigger]
        connection.execute(
            "UPDATE ticket SET state = %s, points = %s, note = %s WHERE id = %s",
            [dest, payload["points"], payload["note"], case],
        )
        connection.execute(
            "INSERT INTO log (ticket_id, trigger, source, dest, payload, at) "
            "VALUES (%s, %s, %s, %s, %s, now())",
            [case, trigger, source, dest, json.dumps(payload)],
        )
        connection.commit()

    return submit


def django_fsm(url: str) -> Submit:
    """Once in a process, since it sets Django up."""
    import django
    from django.conf import settings

    options = conninfo_to_dict(url) | {"options": "-c search_path=fsm"}
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
    settings.configure(DATABASES={"default": database | {"OPTIONS": options}})
    django.setup()

    from django.db import models, transaction
    from django_fsm import FSMField, transition

    def has_points(ticket: Any) -> bool:
        return bool(ticket.points > 0)

    class Ticket(models.Model):
        id: Any = models.TextField(primary_key=True)
        state: Any = FSMField()
        points: Any = models.IntegerField()
        note: Any = models.TextField()

        class Meta:
            app_label, db_table = "race", "ticket"

        @transition(state, "resolved", "working")
        def reopen(self) -> None: ...

        @transition(state, "working", "resolved", conditions=[has_points])
        def resolve(self) -> None: ...

    class Log(models.Model):
        id: Any = models.BigAutoField(primary_key=True)
        ticket_id: Any = models.TextField()
        trigger: Any = models.TextField()
        source: Any = models.TextField()
        dest: Any = models.TextField()
        payload: Any = models.JSONField()
        at: Any = models.DateTimeField(auto_now_add=True)

        class Meta:
            app_label, db_table = "race", "log"

    def submit(case: str, trigger: str, payload: Payload) -> None:
        with transaction.atomic():
            ticket = Ticket._default_manager.select_for_update().get(id=case)
            source, ticket.points, ticket.note = ticket.state, payload["points"], payload["note"]
            getattr(ticket, trigger)()
            ticket.save()
            said = {"trigger": trigger, "source": source, "dest": ticket.state, "payload": payload}
            Log._default_manager.create(ticket_id=case, **said)

    return submit
