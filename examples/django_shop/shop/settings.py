"""For trying it on this machine. SHOP_DB is an SQLite file, or a postgresql:// URL."""

import os
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent

INNER_OS = {
    "DEFINITIONS": [HERE / "machines" / "stock.yaml", HERE / "machines" / "order.yaml"],
    "GROUPS": {"finance": ["ana", "bo", "cy"]},
    "TIMEOUT": 20,
}

database: dict[str, Any]
location = os.environ.get("SHOP_DB", str(HERE.parent / "shop.db"))
if "://" in location:
    from psycopg.conninfo import conninfo_to_dict

    options = conninfo_to_dict(location)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
else:
    # WAL lets readers by. With IMMEDIATE, a transaction that reads first can still wait to write.
    options = {
        "init_command": "PRAGMA journal_mode = WAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": location}
DATABASES = {"default": database | {"OPTIONS": options}}

DEBUG = True
SECRET_KEY = "only for trying the shop"
ROOT_URLCONF = "shop.urls"
STATIC_URL = "static/"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = [
    "shop",
    "inner_os.django",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
