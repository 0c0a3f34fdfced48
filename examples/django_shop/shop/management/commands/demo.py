"""Make the shop's database if there is none, and serve it with a worker for the timers."""

import secrets
import threading
from decimal import Decimal
from typing import Any

from django.contrib.auth.models import Permission, User
from django.core.management import BaseCommand, CommandParser, call_command

from inner_os.django import journal
from shop.models import Product
from shop.views import place

STAFF = ["sam", "ana", "bo", "cy"]


class Command(BaseCommand):
    help = __doc__

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("port", nargs="?", type=int, default=8000)

    def handle(self, port: int, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        if not Product.objects.exists():
            password = secrets.token_urlsafe(9)
            fill(password)
            self.stdout.write(f"The staff's password is {password}")
        self.stdout.write(
            "Sign in to /admin/ as sam, or as ana, bo or cy of finance.\n"
            "For a new password: manage.py changepassword NAME\n\n"
        )
        self.stdout.flush()
        threading.Thread(target=journal().work, daemon=True).start()
        call_command("runserver", f"127.0.0.1:{port}", use_reloader=False)


def fill(password: str | None) -> None:
    rights = Permission.objects.filter(content_type__app_label="shop")
    with journal().transaction():
        for name in STAFF:
            user = User.objects.create_user(name, password=password, is_staff=True)
            user.user_permissions.set(rights.exclude(codename="delete_order"))
        lamp = Product.objects.create(sku="lamp", name="Desk lamp", price=Decimal("39.50"))
        desk = Product.objects.create(sku="desk", name="Oak desk", price=Decimal("640.00"))
        journal().submit("stock/lamp", "receive", {"units": 100}, actor="sam")
        journal().submit("stock/desk", "receive", {"units": 3}, actor="sam")
        place("Ines", "4 Harbour Lane", desk, 1, pay_now=True)
        place("Tomas", "17 Mill Road", lamp, 2, pay_now=False)
