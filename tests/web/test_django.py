"""Django's settings are a process's own, so every project here runs in one."""

import json
import os
import re
import socket
import subprocess
import sys
import textwrap
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from support import ROOT, sql

from inner_os import Journal, audit

SHOP = ROOT / "examples" / "django_shop"
MANAGE = [sys.executable, str(SHOP / "manage.py")]
DJANGO = [sys.executable, "-m", "django"]
PERSONAL = """
name: profile
personal: true
states: [new, known]
initial: new
transitions: [{trigger: join, source: new, dest: known}]
"""


def ran(*command, code=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def script(source):
    return ran(*DJANGO, "shell", "-v0", "-c", textwrap.dedent(source))


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, db, monkeypatch):
    """An empty database of its own, which is the shop's. It gives its location."""
    place = str(db)
    if request.param == "postgres":
        cluster, name = request.getfixturevalue("cluster"), f"d{uuid.uuid4().hex}"
        cluster.sql(None, f"CREATE DATABASE {name}")
        place = cluster.url(name)
    monkeypatch.setenv("SHOP_DB", place)
    folders = [ROOT, SHOP, ROOT / "tests", ROOT / "examples", Path.cwd()]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)))
    return place


@pytest.fixture
def query(database, request):
    if "://" not in database:
        return lambda statement: sql(database, statement)
    return lambda statement: request.getfixturevalue("cluster").sql(database, statement)


@pytest.fixture
def bare(database, monkeypatch):
    """A project with the app, Django's default options, and nothing else."""
    Path("bare.py").write_text(
        "from shop.settings import DATABASES\n"
        "default = DATABASES['default']\n"
        "if 'init_command' in default['OPTIONS']: del default['OPTIONS']\n"
        "INSTALLED_APPS = ['inner_os.django']\n"
    )
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "bare")
    return database


def test_under_djangos_test_runner(database):
    said = ran(*MANAGE, "test", "django_cases", "--noinput")
    assert int(re.search(r"Ran (\d+) tests", said)[1]) >= 30


def test_a_project_with_no_settings(bare, query):
    query("CREATE TABLE invoices (id integer)")
    assert "run `manage.py migrate`" in ran(*DJANGO, "inner_os", "status", code=4)
    query("CREATE TABLE proposals (id integer)")
    assert "someone else's proposals" in ran(*DJANGO, "migrate", code=1)
    query("DROP TABLE proposals")
    script(f"""
        from django.core.management import call_command
        call_command("migrate")
        call_command("inner_os", "define", "{ROOT}/examples/expense.yaml")
        call_command("inner_os", "submit", "expense/1", "submit", "amount=5")
    """)
    with Journal(bare, create=False) as direct:
        assert direct.submit("expense/1", "accept").state == "accepted"
    said = ran(*DJANGO, "inner_os", "--json", "verify", "--settings", "bare")
    assert json.loads(said)["events"] == 4


def test_an_unsupported_database_is_named(monkeypatch):
    Path("none.py").write_text("INSTALLED_APPS = ['inner_os.django']")
    said = ran(*DJANGO, "check", "--settings", "none", code=1)
    assert "must be SQLite or PostgreSQL, not django.db.backends.dummy" in said


def is_in_files(location, text, request):
    if "://" in location:
        return request.getfixturevalue("cluster").in_table_files(location, text)
    return any(text.encode() in each.read_bytes() for each in Path().glob("journal.db*"))


def test_an_erasure_is_finished_after_the_commit(bare, request):
    Path("profile.yaml").write_text(PERSONAL)
    script("""
        import os
        from django.core.management import call_command
        from django.db import connection, transaction
        from inner_os.django import journal

        if connection.vendor == "sqlite":
            connection.cursor().execute("PRAGMA journal_mode = WAL")
            connection.cursor().execute("PRAGMA secure_delete = OFF")
        call_command("migrate")
        journal().define("profile.yaml")
        for person in ("kept-person", "gone-person"):
            journal().submit(f"profile/{person}", "join", actor="sam")
        with transaction.atomic():
            assert journal().erase("kept-person")
            transaction.set_rollback(True)
        with transaction.atomic():
            assert journal().erase("gone-person")
        assert journal().people() == ["kept-person"]
        # Closing the connection would empty the log too.
        os._exit(0)
    """)
    assert is_in_files(bare, "kept-person", request)
    assert not is_in_files(bare, "gone-person", request)


def test_an_erasure_whose_scrub_fails_after_the_commit_is_finished_by_the_next(bare, request):
    Path("profile.yaml").write_text(PERSONAL)
    script("""
        import os
        from unittest import TestCase
        from django.core.management import call_command
        from django.db import connection, connections, transaction
        from inner_os import StoreError
        from inner_os.django import journal
        from inner_os.store import protocol

        if connection.vendor == "sqlite":
            connection.cursor().execute("PRAGMA journal_mode = WAL")
        call_command("migrate")
        journal().define("profile.yaml")
        journal().submit("profile/gone-person", "join", actor="sam")
        reader = connections.create_connection("default").cursor()
        is_sqlite = connection.vendor == "sqlite"
        reader.execute("BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        reader.execute("SELECT count(*) FROM person_keys")
        patience, protocol.READER_WAIT_SECONDS = protocol.READER_WAIT_SECONDS, 0
        with TestCase().assertRaisesRegex(StoreError, "not complete"), transaction.atomic():
            assert journal().erase("gone-person")
        reader.execute("ROLLBACK")
        protocol.READER_WAIT_SECONDS = patience
        assert not journal().erase("gone-person")
        os._exit(0)
    """)
    assert not is_in_files(bare, "gone-person", request)


def test_tests_that_skip_migrations_have_a_journal(bare):
    with Path("bare.py").open("a") as settings:
        settings.write("default['TEST'] = {'MIGRATE': False}\n")
        settings.write("INNER_OS = {'GROUPS': {'finance': ['ana']}}\n")
    Path("quick.py").write_text(
        textwrap.dedent("""
            from django.test import TestCase
            from inner_os.django import journal

            class Quick(TestCase):
                def test_it(self):
                    assert [each.name for each in journal().groups()] == ["finance"]
        """)
    )
    assert "Ran 1 test" in ran(*DJANGO, "test", "quick", "--noinput")


def test_an_export_restored_before_migrate_is_the_projects_journal(database):
    with Journal("old.db") as old:
        old.define(SHOP / "shop" / "machines" / "stock.yaml")
        old.submit("stock/lamp", "receive", {"units": 7})
    inner_os = [sys.executable, "-m", "inner_os"]
    ran(*inner_os, "export", "old.jsonl", "--db", "old.db")
    ran(*inner_os, "restore", "old.jsonl", "--db", database)
    assert "order is defined" in ran(*MANAGE, "migrate", "inner_os")
    assert "free=7" in ran(*MANAGE, "inner_os", "list", "stock")


def test_a_writer_holds_up_no_reader_and_another_writer_only_until_the_timeout(database):
    ran(*MANAGE, "shell", "-c", textwrap.dedent("""
        from concurrent.futures import ThreadPoolExecutor
        from django.core.management import call_command
        from django.db import connection, transaction
        from django.test import override_settings
        from inner_os import Busy
        from inner_os.django import journal
        from inner_os.journal.journal import engine_of

        def receive():
            return journal().submit("stock/lamp", "receive", {"units": 1}, actor="sam")

        call_command("migrate", "inner_os")
        if connection.vendor == "sqlite":
            # If Django's own wait applied, this test would not end.
            connection.settings_dict["OPTIONS"]["timeout"] = 3600
        with override_settings(INNER_OS={"TIMEOUT": 0.05}), ThreadPoolExecutor(1) as other:
            with transaction.atomic():
                receive()
                assert other.submit(journal().instances, "stock").result() == []
                assert isinstance(other.submit(receive).exception(), Busy)
            with engine_of(journal()).read() as session:
                before = session.db.last_position()
                assert other.submit(receive).result().version == 2
                assert session.db.last_position() == before
    """))  # fmt: skip


@contextmanager
def serving(command, announcement, **options):
    """It runs until the block ends, from when it has printed a line that matches."""
    pipe = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        ThreadPoolExecutor(1) as reader,
        subprocess.Popen(
            command, env=os.environ | {"PYTHONUNBUFFERED": "1"}, **pipe, **options
        ) as server,
    ):
        try:
            said = ""
            while not re.search(announcement, said, re.DOTALL):
                said += (line := server.stdout.readline())
                assert line, said
            reader.submit(server.stdout.read)
            yield said
        finally:
            server.terminate()
            server.wait()


def test_rows_and_events_agree_under_gunicorn(database, query):
    fill = "from shop.management.commands.demo import *; call_command('migrate'); fill(None)"
    ran(*MANAGE, "shell", "-c", fill)
    # The journal is made before the fork, and each reply says which worker gave it.
    Path("preloaded.py").write_text(
        textwrap.dedent("""
            import os
            from shop.wsgi import application as shop
            from inner_os.django import journal
            journal()

            def application(environ, start):
                return shop(environ, lambda s, h: start(s, [*h, ("Worker", str(os.getpid()))]))
        """)
    )
    gunicorn = [sys.executable, "-m", "gunicorn", "--preload", "-w4", "-b127.0.0.1:0", "-t300"]
    with serving([*gunicorn, "preloaded"], r"(Booting worker.*){4}") as said:
        url = re.search(r"http://[\d.:]+", said)[0]
        with httpx.Client(base_url=url, trust_env=False, timeout=300) as client:
            token = client.get("/").cookies["csrftoken"]

            def order(number):
                form = {"customer": f"c{number}", "address": f"c{number}", "product": "lamp"}
                form |= {"quantity": 2, "pay_now": "on", "csrfmiddlewaretoken": token}
                return client.post("/", data=form)

            with ThreadPoolExecutor(8) as buyers:
                replies = list(buyers.map(order, range(70)))
            first = client.get("/", params={"state": "paid"}).text
            after = re.search(r'href="(\?[^"]+)">Next page', first)[1].replace("&amp;", "&")
            listed = re.findall(r">(order/\d+)<", first + client.get(f"/{after}").text)
    # There are 100 lamps. The other orders had a row and an event when paying was refused.
    assert Counter(each.status_code for each in replies) == {302: 50, 200: 20}
    assert sum("too little in stock" in each.text for each in replies) == 20
    assert len({each.headers["Worker"] for each in replies}) > 1
    assert len(listed) == len(set(listed)) == 51
    rows = query("SELECT id, address FROM shop_order WHERE address LIKE 'c%'")
    with Journal(database, create=False) as journal:
        orders = journal.find("order", where="data.sku == 'lamp'", state="paid", limit=None).items
        assert {(each.stream, each.data["customer"]) for each in orders} == {
            (f"order/{id}", address) for id, address in rows
        }
        assert len(journal.instances("order")) == len(rows) + 2 == 52
        assert journal.state("stock/lamp").data["free"] == 0
        assert audit.verify(journal).problems == []


def test_a_refund_in_the_admin(browser, db, monkeypatch):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    monkeypatch.setenv("SHOP_DB", str(db))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with serving([*MANAGE, "demo", str(port)], "Quit the server") as said:
        password = re.search(r"password is (\S+)", said)[1]

        def open_order(name):
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{port}/")
            page.get_by_role("link", name="order/1").click()
            page.get_by_label("Username").fill(name)
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Log in").click()
            return page

        sam = open_order("sam")
        expect(sam.locator("#inner-os-commands").get_by_role("button")).to_have_count(2)
        sam.get_by_role("button", name="refund").click()
        expect(sam.locator(".messagelist")).to_contain_text("Nothing changes yet")
        expect(sam.get_by_role("button", name="Approve")).to_have_count(0)
        for name in ("ana", "bo"):
            page = open_order(name)
            page.get_by_label("Note").fill("<b>broken</b> leg")
            page.get_by_label("Note").press("Enter")
            page.get_by_role("button", name="Approve").click()
            expect(page.locator("#inner-os-history")).to_contain_text("<b>broken</b> leg")
            page.locator(".messagelist").wait_for()
        expect(page.locator("#inner-os-state .state")).to_have_text("cancelled")
        # Sam's page is from before that.
        sam.get_by_role("button", name="pack").click()
        expect(sam.locator(".messagelist")).to_contain_text("has changed since you saw it")
        sam.goto(f"http://127.0.0.1:{port}/admin/shop/product/desk/change/")
        sam.get_by_label("Units").fill("4")
        sam.get_by_role("button", name="receive").click()
        expect(sam.get_by_role("row", name="free")).to_contain_text("7")


def test_nothing_else_imports_django():
    program = "from inner_os.cli.main import *; run(['--help']); assert 'django' not in sys.modules"
    ran(sys.executable, "-c", program)
