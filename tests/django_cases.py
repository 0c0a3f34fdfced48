"""Run by Django's own test runner in the example shop, from web/test_django.py."""

import io
import json
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock, skipIf

import time_machine
from django.contrib.auth.models import Permission, User
from django.core import checks
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection, transaction
from django.test import Client, TestCase, TransactionTestCase, override_settings
from django.utils import timezone
from shop.management.commands.demo import fill
from shop.models import Order, Product
from shop.views import place
from typed_expense import expense

from inner_os import BadInput, Busy, Journal, RolledBack, StoreError, audit
from inner_os.django import journal
from inner_os.django.forms import CommandForm

MARKUP = '<img src=x onerror="alert(1)">'
PROFILE = """
name: profile
personal: true
states: [new, known]
initial: new
transitions: [{trigger: join, source: new, dest: known}]
"""


def events():
    return sum(1 for _ in journal().events())


def receive(units=1, sku="lamp"):
    return journal().submit(f"stock/{sku}", "receive", {"units": units}, actor="sam")


def free(sku="lamp"):
    return journal().state(f"stock/{sku}").data["free"]


def manage(*args):
    out = io.StringIO()
    call_command(*args, stdout=out, stderr=out)
    return out.getvalue()


class EachTestStartsAfresh:
    def test_one(self):
        assert journal().instances("stock") == []
        assert [group.name for group in journal().groups()] == ["finance"]
        assert receive().version == 1
        assert len(list(journal().subscribe("mailer", wait=False))) == events()
        assert audit.verify(journal()).problems == []

    test_two = test_one


class InATestCase(EachTestStartsAfresh, TestCase):
    pass


class InATransactionTestCase(EachTestStartsAfresh, TransactionTestCase):
    pass


class WithAvailableApps(EachTestStartsAfresh, TransactionTestCase):
    available_apps = ("inner_os.django", "shop")


class Transactions(TransactionTestCase):
    def test_a_row_and_its_event_roll_back_together(self):
        with self.assertRaises(ZeroDivisionError), transaction.atomic():
            Product.objects.create(sku="lamp", price=1)
            receive()
            assert free() == 1
            raise ZeroDivisionError
        assert (Product.objects.count(), journal().instances("stock")) == (0, [])

    def test_an_inner_block_is_undone_alone(self):
        with transaction.atomic():
            receive(1)
            with transaction.atomic():
                receive(10)
                transaction.set_rollback(True)
            assert not receive(0)
            receive(100)
        assert free() == 101
        assert audit.verify(journal()).problems == []

    def test_a_refusal_in_a_transaction_undoes_rows_and_callbacks(self):
        called = []
        with transaction.atomic():
            transaction.on_commit(lambda: called.append("outer"))
            with self.assertRaises(RolledBack), journal().transaction():
                Product.objects.create(sku="lamp", price=1)
                transaction.on_commit(lambda: called.append("inner"))
                receive(0)
        assert (Product.objects.count(), called) == (0, ["outer"])

    def test_a_callbacks_error_is_its_own(self):
        with self.assertRaises(ZeroDivisionError), journal().transaction():
            receive()
            transaction.on_commit(lambda: 1 / 0)
        assert free() == 1

    def test_with_autocommit_off_nothing_is_committed_for_the_application(self):
        transaction.set_autocommit(False)
        try:
            receive()
            transaction.rollback()
        finally:
            transaction.set_autocommit(True)
        assert journal().instances("stock") == []

    def test_a_broken_transaction_takes_no_command(self):
        with transaction.atomic():
            transaction.set_rollback(True)
            self.assertRaisesRegex(StoreError, "error occurred in the current transaction", receive)

    def test_a_subscriber_is_given_nothing_uncommitted(self):
        with transaction.atomic(), self.assertRaisesRegex(BadInput, "transaction"):
            next(journal().subscribe("mailer"))

    def test_find_subscribers_and_erase_agree_on_what_was_committed(self):
        def names():
            return [each.stream for each in journal().find("profile", order_by="-since").items]

        def news():
            return [each.kind for each in journal().subscribe("copy", wait=False, **wanted)]

        wanted = {"machine": "profile", "kind": ["applied", "erased"]}
        with TemporaryDirectory() as folder:
            (file := Path(folder, "profile.yaml")).write_text(PROFILE)
            journal().define(file)
        journal().submit("profile/zed", "join", actor="sam")
        with transaction.atomic():
            journal().submit("profile/yan", "join", actor="sam")
            assert journal().erase("zed") and names() == ["profile/yan"]
            transaction.set_rollback(True)
        assert (names(), news()) == (["profile/zed"], ["applied"])
        with transaction.atomic():
            assert journal().erase("zed")
        assert (names(), news()) == ([], ["erased"])
        assert audit.verify(journal()).problems == []

    def test_closing_it_does_not_stop_the_next_caller(self):
        with journal() as first:
            pass
        assert journal() is not first and journal() is journal()

    def test_atomic_requests_undo_a_view_that_fails_afterwards(self):
        fill(None)
        before, order = events(), {"customer": "Al", "address": "x", "product": "lamp"}
        with (
            mock.patch.dict(connection.settings_dict, ATOMIC_REQUESTS=True),
            self.assertLogs("django.request"),
        ):
            with mock.patch("shop.views.redirect", side_effect=OSError), self.assertRaises(OSError):
                self.client.post("/", order | {"quantity": 1})
            assert (Order.objects.count(), events()) == (2, before)
            self.client.post("/", order | {"quantity": 1})
        assert (Order.objects.count(), events()) == (3, before + 1)

    @skipIf(connection.vendor == "sqlite", "it has no locks on rows")
    def test_crossed_locks_end_in_an_error_that_can_be_retried(self):
        Product.objects.create(sku="lamp", price=1)
        both, errors = threading.Barrier(2), []

        def lock_row():
            Product.objects.select_for_update().get()

        def request(first, second):
            try:
                with transaction.atomic():
                    first()
                    both.wait(60)
                    second()
            except (Busy, OperationalError) as error:
                errors.append(str(error))
                with transaction.atomic():
                    first(), second()
            finally:
                connection.close()

        other = threading.Thread(target=request, args=[lock_row, receive])
        other.start()
        request(receive, lock_row)
        other.join()
        assert len(errors) == 1 and "deadlock" in errors[0]
        assert free() == 2

    @skipIf(connection.vendor == "sqlite", "it has no server")
    def test_a_lost_connection_is_replaced(self):
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            own = cursor.fetchone()
        with connection._nodb_cursor() as other:
            other.execute("SELECT pg_terminate_backend(%s, 60000)", own)
        self.assertRaises(StoreError, receive)
        assert receive().version == 1


class Settings(TestCase):
    def test_mistakes_are_named_by_check(self):
        for setting, said in [
            ({"MACHINE": []}, "MACHINES"),
            ({"MACHINES": "shop.order"}, "a list of dotted paths"),
            ({"MACHINES": ["shop.models.nothing"]}, "nothing"),
            ({"MACHINES": ["shop.models.Order"]}, "not a machine"),
            ({"DEFINITIONS": ["missing.yaml"]}, "missing.yaml"),
            ({"GROUPS": {"finance": "ana"}}, "first members"),
            ({"TIMEOUT": -1}, "timeout"),
        ]:
            with self.subTest(setting), override_settings(INNER_OS=setting):
                (error,) = checks.run_checks()
                assert error.id == "inner_os.E001" and said in error.msg

    @override_settings(INNER_OS={"MACHINES": ["typed_expense.expense"]})
    def test_the_command_has_the_projects_typed_machines(self):
        said = manage("inner_os", "--actor", "al", "submit", "expense/1", "submit", "amount=5")
        assert said.startswith("applied")
        assert journal().open(expense, "1").state().data.amount == 5
        old = json.loads(manage("inner_os", "state", "expense/1", "--version", "1", "--json"))
        assert old["version"] == 1
        with self.assertRaises(CommandError) as refused:
            manage("inner_os", "submit", "expense/1", "submit", "amount=6")
        assert refused.exception.returncode == 1


class Migrations(TransactionTestCase):
    def test_a_changed_definition_waits_for_its_approval(self):
        text = (
            Path(__file__).parent.parent / "examples/django_shop/shop/machines/order.yaml"
        ).read_text()
        with TemporaryDirectory() as folder:
            (file := Path(folder, "order.yaml")).write_text(text.replace("500", "5000"))
            with override_settings(INNER_OS={"DEFINITIONS": [file]}):
                manage("migrate")
                said = manage("migrate")
                (asked,) = journal().pending()
                assert f"manage.py inner_os approve {asked.id}" in said
                assert "5000" not in str(journal().machine("order").definition)
                file.write_text(text.replace("finance", "nobody"))
                self.assertRaisesRegex(CommandError, "nobody", manage, "migrate")

    def test_going_back_and_forth_keeps_the_events(self):
        receive()
        manage("migrate", "inner_os", "zero")
        manage("migrate")
        assert free() == 1

    def test_a_flush_that_is_cancelled_keeps_them(self):
        receive()
        with mock.patch("builtins.input", return_value="no"):
            manage("flush")
        assert free() == 1


class Admin(TestCase):
    @classmethod
    def setUpTestData(cls):
        fill(None)
        cls.paid, cls.unpaid = Order.objects.order_by("pk")
        viewer = User.objects.create_user("viewer", is_staff=True)
        viewer.user_permissions.set(Permission.objects.filter(codename="view_order"))

    def as_(self, name, **options):
        client = Client(**options)
        client.force_login(User.objects.get(username=name))
        return client

    def url(self, row, view="change"):
        return f"/admin/shop/{row._meta.model_name}/{row.pk}/{view}/"

    def offered(self, name, row):
        commands = self.as_(name).get(self.url(row)).context["panel"]["commands"]
        return {verdict.trigger for verdict, _ in commands}

    def submit(self, name, row, trigger, **more):
        version = self.as_(name).get(self.url(row)).context["panel"]["version"]
        sent = {"trigger": trigger, "version": version} | more
        return self.as_(name).post(self.url(row, "submit"), sent, follow=True)

    def decide(self, name, row, proposal, decision="approve"):
        sent = {"proposal": proposal, "decision": decision}
        return self.as_(name).post(self.url(row, "decide"), sent, follow=True)

    def test_blocked_commands_are_left_out_and_refused(self):
        self.submit("sam", self.unpaid, "pack")
        assert self.offered("sam", self.unpaid) == {"pay", "cancel"}
        self.assertContains(self.submit("sam", self.unpaid, "ship"), "it is not paid for")
        self.assertContains(self.submit("sam", self.unpaid, "expire"), "Refused")
        self.assertContains(self.submit("sam", self.unpaid, "fly"), "fly")

    def test_the_actor_is_who_is_signed_in(self):
        self.submit("bo", self.paid, "pack", actor="ana")
        assert journal().history(f"order/{self.paid.pk}")[-1].actor == "bo"

    def test_a_form_from_before_a_change_does_nothing(self):
        before = events()
        self.assertContains(self.submit("sam", self.paid, "pack", version=1), "has changed since")
        with self.assertLogs("django.request"):
            assert self.submit("sam", self.paid, "pack", version="").status_code == 400
        assert events() == before

    def test_nothing_changes_without_a_post_a_token_and_permission(self):
        asked = journal().submit(f"order/{self.paid.pk}", "refund", actor="sam").proposal
        before = events()
        for view, sent in [
            ("submit", {"trigger": "pack", "version": 2}),
            ("decide", {"proposal": asked, "decision": "reject"}),
        ]:
            url, strict = self.url(self.paid, view), self.as_("ana", enforce_csrf_checks=True)
            with self.assertLogs("django"):
                assert self.as_("ana").get(url, sent).status_code == 405
                assert strict.post(url, sent).status_code == 403
                assert self.as_("viewer").post(url, sent).status_code == 403
            assert "/login/" in self.client.post(url, sent).url
        page = self.as_("viewer").get(self.url(self.paid))
        self.assertContains(page, asked)
        self.assertNotContains(page, 'name="trigger"')
        self.assertNotContains(page, 'name="decision"')
        assert events() == before

    def test_looking_fires_no_timer(self):
        before = events()
        with time_machine.travel(timezone.now() + timedelta(hours=1)):
            self.assertContains(self.as_("sam").get(self.url(self.unpaid)), "overdue")
            assert events() == before
            self.assertContains(self.submit("sam", self.unpaid, "pay"), "cancelled")

    def test_a_command_can_be_kept_from_the_admin(self):
        lamp = Product.objects.get(pk="lamp")
        assert self.offered("sam", lamp) == {"receive"}
        with self.assertLogs("django.request"):
            assert self.submit("sam", lamp, "reserve", **{"arg-units": 1}).status_code == 403

    def test_there_is_no_way_round_an_approval(self):
        User.objects.create_superuser("root")
        self.submit("ana", self.paid, "refund")
        (asked,) = journal().pending()
        for name in ("ana", "root"):
            self.assertNotContains(self.as_(name).get(self.url(self.paid)), 'value="approve"')
            self.assertContains(self.decide(name, self.paid, asked.id), "Refused")
        with self.assertLogs("django.request"):
            assert self.decide("bo", self.unpaid, asked.id).status_code == 404
        self.assertContains(self.decide("bo", self.paid, asked.id), "Your approval is stored")
        self.assertContains(self.decide("bo", self.paid, asked.id), "Refused")
        assert free("desk") == 2
        self.decide("cy", self.paid, asked.id)
        assert (journal().state(asked.stream).state, free("desk")) == ("cancelled", 3)

    def test_a_proposal_can_be_rejected(self):
        asked = journal().submit(f"order/{self.paid.pk}", "refund", actor="sam").proposal
        self.decide("bo", self.paid, asked, "reject")
        assert journal().proposal(asked).status == "rejected"

    def test_a_new_row_takes_its_first_command_and_keeps_a_bad_argument(self):
        row = Product.objects.create(sku="rug", price=1)
        page = self.submit("sam", row, "receive", **{"arg-units": "1.5"})
        self.assertContains(page, "must be a whole number")
        self.assertContains(page, 'value="1.5"')
        self.submit("sam", row, "receive", **{"arg-units": "7"})
        assert free("rug") == 7

    @override_settings(USE_THOUSAND_SEPARATOR=True)
    def test_a_long_history_comes_in_pages(self):
        with journal().transaction():
            for _ in range(60):
                receive()
        url = self.url(Product.objects.get(pk="lamp"))
        first = self.as_("sam").get(url).context["panel"]
        rest = self.as_("sam").get(url, {"events_before": first["older"]}).context["panel"]
        assert (len(first["history"]), len(rest["history"]), rest["older"]) == (50, 11, None)

    def test_users_text_stays_text(self):
        order = place(MARKUP, MARKUP, Product.objects.get(pk="desk"), 1, pay_now=True)
        asked = journal().propose(f"order/{order.pk}", "refund", actor=MARKUP, why=MARKUP)
        journal().approve(asked.proposal, actor="ana", note=MARKUP)
        client = self.as_("bo")
        for page in client.get(self.url(order)), client.get("/"), self.submit("bo", order, MARKUP):
            self.assertContains(page, "&lt;img")
            self.assertNotContains(page, "<img src=x")

    def test_each_list_is_one_find(self):
        client = self.as_("sam")
        for url, shown in [("/?state=unpaid", "Tomas"), ("/admin/shop/order/", "paid + waiting")]:
            with mock.patch.object(
                Journal, "find", autospec=True, side_effect=Journal.find
            ) as find:
                self.assertContains(client.get(url), shown)
            assert find.call_count == 1
        self.assertNotContains(client.get("/?customer=Ines"), "Tomas")

    def test_arguments_of_every_type(self):
        typed = {
            "str": (" a ", " a "),
            "decimal": ("0.10", Decimal("0.10")),
            "float": ("1e3", 1000.0),
            "bool": ("false", False),
            "date": ("2026-01-31", date(2026, 1, 31)),
            "datetime": ("2026-01-31T09:30", datetime(2026, 1, 31, 0, 30, tzinfo=UTC)),
            "list": ("[]", []),
            "dict": ('{"a": 1}', {"a": 1}),
            "int?": ("", None),
        }
        sent = {f"arg-{kind}": text for kind, (text, _) in typed.items()}
        form = CommandForm({kind: kind for kind in typed}, sent)
        with timezone.override("Asia/Tokyo"):
            assert form.is_valid(), form.errors
        assert form.arguments() == {k: v for k, (_, v) in typed.items() if v is not None}
