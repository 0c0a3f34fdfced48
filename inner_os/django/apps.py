from __future__ import annotations

import sys
from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.core.signals import setting_changed
from django.db import DEFAULT_DB_ALIAS
from django.db.migrations.loader import MigrationLoader
from django.db.models.signals import post_migrate

from inner_os.django import database, project
from inner_os.errors import InnerOSError
from inner_os.store.hosted import has_journal


class InnerOSConfig(AppConfig):
    name = "inner_os.django"
    label = "inner_os"
    verbose_name = "Inner OS"

    def ready(self) -> None:
        checks.register(_check)
        post_migrate.connect(_define, sender=self)
        setting_changed.connect(_forget)


def _check(**_: Any) -> list[checks.CheckMessage]:
    try:
        database.supported_connection()
        project.new_journal()
        project.definitions()
    except (ImproperlyConfigured, InnerOSError) as error:
        return [checks.Error(str(error), id="inner_os.E001")]
    return []


def _define(using: str, verbosity: int = 1, stdout: Any = None, **_: Any) -> None:
    if using != DEFAULT_DB_ALIAS:
        return
    # Test runners can turn migrations off, and then make only models' tables.
    if MigrationLoader.migrations_module(InnerOSConfig.label)[0] is None:
        database.make_tables()
    # It is also sent when only another app was migrated.
    if not has_journal(database.host()):
        return
    try:
        news = project.define_all()
    except InnerOSError as error:
        raise CommandError(f"Inner OS: {error}") from error
    for line in news if verbosity else ():
        (stdout or sys.stdout).write(f"  Inner OS: {line}\n")


def _forget(setting: str, **_: Any) -> None:
    if setting == "INNER_OS":
        project.shared_journal.cache_clear()
