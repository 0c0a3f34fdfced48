"""A Django app: a journal in the default database, in whatever transaction is open."""

from __future__ import annotations

from inner_os.django import project
from inner_os.journal.journal import Journal, engine_of

__all__ = ["journal"]


def journal() -> Journal:
    """The project's journal. It has no connection of its own, so threads and forks may share it."""
    if engine_of(project.shared_journal()).closed.is_set():
        project.shared_journal.cache_clear()
    return project.shared_journal()
