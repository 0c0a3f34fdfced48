"""A read model in a database of its own, kept exactly once by an `eventsourcing` recorder.

    python examples/read_model.py JOURNAL MODEL.db

It counts each actor's commands. The counts and the position commit together, so it may be killed
at any moment, or run twice at once, and no event is counted twice or missed.
"""

import json
import sys
from collections.abc import Sequence
from contextlib import closing, suppress

from eventsourcing.persistence import IntegrityError, Notification, Tracking
from eventsourcing.sqlite import SQLiteDatastore, SQLiteTrackingRecorder

from inner_os import Journal

UPSTREAM = "journal"


class Activity(SQLiteTrackingRecorder):
    def construct_create_table_statements(self) -> list[str]:
        table = "CREATE TABLE IF NOT EXISTS activity (actor TEXT PRIMARY KEY, commands INTEGER)"
        return [*super().construct_create_table_statements(), table]

    def count(self, notification: Notification) -> None:
        """IntegrityError, and no change, if it has been counted before."""
        with self.datastore.transaction(commit=True) as cursor:
            self._insert_tracking(cursor, Tracking(UPSTREAM, notification.id))
            cursor.execute(
                "INSERT INTO activity VALUES (?, 1) "
                "ON CONFLICT DO UPDATE SET commands = commands + 1",
                [json.loads(notification.state)["actor"]],
            )

    def totals(self) -> dict[str, int]:
        with self.datastore.transaction(commit=False) as cursor:
            cursor.execute("SELECT actor, commands FROM activity ORDER BY actor")
            return {row["actor"]: row["commands"] for row in cursor.fetchall()}


def catch_up(journal: Journal, model: Activity) -> None:
    log = journal.notification_log()

    def news() -> Sequence[Notification]:
        done = model.max_tracking_id(UPSTREAM)
        return log.select(done, 100, topics=["applied"], inclusive_of_start=False)

    while page := news():
        # Another process got there first, so go on from where that has come to.
        with suppress(IntegrityError):
            for notification in page:
                model.count(notification)


def main(location: str, model_file: str) -> None:
    with Journal(location, create=False) as journal, closing(SQLiteDatastore(model_file)) as store:
        model = Activity(store)
        model.create_table()
        catch_up(journal, model)
        for actor, commands in model.totals().items():
            print(actor, commands)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
