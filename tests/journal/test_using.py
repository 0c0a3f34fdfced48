"""A journal inside an application's own transaction."""

import asyncio
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, suppress

import psycopg
import psycopg2
import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, declarative_base
from support import BOOKING, EXPENSE, SHOW, assert_sound, edited, make, sql, step

from inner_os import AsyncJournal, BadInput, Busy, Journal, RolledBack, StoreError, audit

SQLITE = ["sqlite3", "sqlite", "sqlite session"]
POSTGRES = ["psycopg", "psycopg2", "postgresql+psycopg", "postgresql+psycopg2 session"]


class Boom(Exception):
    pass


class App:
    """A database with a table of its own and a journal, through one library."""

    def __init__(self, kind, request):
        self.kind, self.is_sqlite = kind, kind.startswith("sqlite")
        if self.is_sqlite:
            self.url = self.location = "app.db"
            self._sql = lambda statement: sql("app.db", statement)
        else:
            cluster = request.getfixturevalue("cluster")
            self.url, self.location = cluster.url(), cluster.new_location()
            self._sql = lambda statement: cluster.sql(self.url, statement)
        self._sql("DROP TABLE IF EXISTS orders")
        self._sql("CREATE TABLE orders (id INTEGER PRIMARY KEY)")
        self.journal = Journal(self.location, shared=True)
        self.journal.define(EXPENSE)

    def alchemy_url(self):
        driver = self.kind.split()[0]
        return (
            f"{driver}:///app.db" if self.is_sqlite else self.url.replace("postgresql", driver, 1)
        )

    @contextmanager
    def connect(self, **options):
        """A connection, and a way to run a statement on it."""
        if self.kind in ("sqlite3", "psycopg", "psycopg2"):
            library = {"sqlite3": sqlite3, "psycopg": psycopg, "psycopg2": psycopg2}[self.kind]
            with closing(library.connect(self.url, **options)) as connection:
                yield connection, lambda text: connection.cursor().execute(text)
            return
        engine = sqlalchemy.create_engine(
            self.alchemy_url(), poolclass=sqlalchemy.NullPool, **options
        )
        with Session(engine) if "session" in self.kind else engine.connect() as owner:
            yield owner, lambda text: owner.execute(sqlalchemy.text(text))

    @contextmanager
    def begin(self, **options):
        with self.connect(**options) as (connection, run):
            connection.begin() if hasattr(connection, "begin") else run(
                "BEGIN" if self.is_sqlite else "SELECT 1"
            )
            yield connection, run
            connection.commit()

    def stored(self):
        rows = [number for (number,) in self._sql("SELECT id FROM orders ORDER BY id")]
        return rows, [int(each.stream[8:]) for each in self.journal.instances("expense")]

    def order(self, run, number):
        run(f"INSERT INTO orders VALUES ({number})")
        return self.journal.submit(f"expense/{number}", "submit", {"amount": 5})


@pytest.fixture(params=SQLITE + POSTGRES)
def app(request):
    with (made := App(request.param, request)).journal:
        yield made
        assert_sound(made.journal)


def only(*kinds):
    return pytest.mark.parametrize("app", kinds, indirect=True)


def test_a_row_and_its_event_commit_and_roll_back_together(app):
    with app.begin() as (connection, run):
        with app.journal.using(connection):
            app.order(run, 1)
            assert app.journal.state("expense/1").state == "submitted"
        assert app.stored() == ([], [])
    with suppress(Boom), app.begin() as (connection, run):
        with app.journal.using(connection):
            app.journal.submit("expense/2", "decline")
            app.order(run, 3)
        raise Boom
    assert app.stored() == ([1], [1])
    assert app.journal.submit("expense/4", "decline").outcome == "applied"


def test_an_index_is_built_kept_and_read_in_the_applications_transaction(app):
    indexed = edited(EXPENSE, "transitions:", "index: [amount]\ntransitions:")
    query = {"where": "data.amount == 5 and '%' not in id", "order_by": "-since", "limit": 1}
    with app.begin() as (connection, run), app.journal.using(connection):
        app.order(run, 1)
        app.journal.define(indexed)
        app.order(run, 2)
        first = app.journal.find("expense", **query)
        second = app.journal.find("expense", after=first.next, **query)
        assert [page.items[0].stream for page in (first, second)] == ["expense/2", "expense/1"]
        assert len(app.journal.find("expense", where="'2' in id").items) == 1
        assert app.journal.log("expense/2", newest_first=True).items[0].kind == "applied"
        assert app.journal.pending(machine="expense") == []


def test_it_follows_the_applications_savepoints(app):
    with app.begin() as (connection, run), app.journal.using(connection):
        app.order(run, 1)
        run("SAVEPOINT mine")
        app.order(run, 2)
        app.journal.submit("expense/1", "accept")
        run("ROLLBACK TO SAVEPOINT mine")
        assert app.journal.submit("expense/1", "withdraw").version == 2
        with suppress(Boom), app.journal.transaction():
            app.order(run, 3)
            raise Boom
        app.order(run, 4)
    assert app.stored() == ([1, 4], [1, 4])


def test_a_refusal_undoes_the_block_and_leaves_the_transaction_usable(app):
    with app.begin() as (connection, run):
        run("INSERT INTO orders VALUES (1)")
        with pytest.raises(RolledBack, match="needs accepted"), app.journal.using(connection):
            app.order(run, 2)
            assert not app.journal.submit("expense/2", "pay")
        with app.journal.using(connection):
            with pytest.raises(BadInput):
                app.journal.submit("expense/3", "nonsense")
            app.order(run, 3)
    assert app.stored() == ([1, 3], [3])


def test_what_needs_a_later_format_and_a_persons_key_works_and_is_erased(app):
    with app.begin() as (connection, _), app.journal.using(connection):
        for each in (SHOW, BOOKING, make([step("go", "a", "b")], ["a", "b"], personal=True)):
            app.journal.define(each)
        app.journal.submit("show/x", "release", {"seats": 1})
        app.journal.submit("booking/1", "hold", {"show": "x", "seats": 1})
        app.journal.submit("m/100% zebedee", "go")
        assert (len(app.journal.timers()), app.journal.why("booking/1").state) == (1, "held")
        assert audit.verify(app.journal).problems == []
        with pytest.raises(BadInput, match="cannot be part of a transaction"):
            app.journal.erase("100% zebedee")
    assert app.journal.erase("100% zebedee")


@only("sqlite session", "postgresql+psycopg2 session")
@pytest.mark.parametrize("is_added_first", [True, False])
def test_a_sessions_own_error_stays_its_own(app, is_added_first):
    """As `Busy`, it would be tried again for ever."""

    class Order(declarative_base()):
        __tablename__ = "orders"
        id = sqlalchemy.Column(sqlalchemy.Integer, primary_key=True)

    app._sql("INSERT INTO orders VALUES (1)")
    with pytest.raises(sqlalchemy.exc.IntegrityError), app.begin() as (session, _):
        if is_added_first:
            session.add(Order(id=1))
        with app.journal.using(session):
            session.add(Order(id=1))
            app.journal.submit("expense/1", "submit", {"amount": 5})
    assert app.stored() == ([1], [])


def test_a_connection_outside_a_transaction_is_an_error(app):
    error = pytest.raises(BadInput, match="outside a transaction")
    with app.connect() as (connection, _), error, app.journal.using(connection):
        pass


@only("sqlite", "postgresql+psycopg")
def test_so_is_one_that_only_seems_to_be_in_one(app):
    error = pytest.raises(BadInput, match="outside a transaction")
    with (
        app.begin(isolation_level="AUTOCOMMIT") as (connection, _),
        error,
        app.journal.using(connection),
    ):
        pass


@only("sqlite3", "psycopg")
def test_a_connection_to_another_database_is_an_error(app, cluster):
    cluster.sql(cluster.url(), "DROP DATABASE IF EXISTS other")
    cluster.sql(cluster.url(), "CREATE DATABASE other")
    with (
        closing(sqlite3.connect("other.db")) as file,
        psycopg.connect(cluster.url("other")) as server,
    ):
        for connection in (file, server):
            connection.execute("SAVEPOINT begun")
            with pytest.raises(BadInput, match="another database"), app.journal.using(connection):
                pass
    with pytest.raises(BadInput, match="not a str"), app.journal.using(app.url):
        pass


@only("sqlite3", "psycopg")
def test_it_leaves_the_connections_settings_as_it_found_them(app):
    pragmas = ["PRAGMA busy_timeout", "PRAGMA secure_delete"]
    queries = pragmas if app.is_sqlite else ["SELECT name, setting FROM pg_settings"]
    with app.begin() as (connection, run):
        if app.is_sqlite:
            connection.row_factory, connection.text_factory = sqlite3.Row, bytes
            run("PRAGMA secure_delete = FAST")
        else:
            connection.row_factory = psycopg.rows.dict_row

        def settings():
            return [[*map(dict, connection.execute(each))] for each in queries]

        before = settings()
        with app.journal.using(connection), app.journal.transaction():
            app.order(run, 1)
            assert settings() == before
        assert settings() == before


@only("psycopg")
def test_locks_taken_in_crossed_order_end_with_an_error_that_can_be_retried(app):
    app._sql("INSERT INTO orders VALUES (1)")
    both, errors = threading.Barrier(2), []

    def request(number, order):
        while True:
            try:
                with app.begin() as (connection, run), app.journal.using(connection):
                    steps = {
                        "row": lambda: run("SELECT * FROM orders FOR UPDATE"),
                        "journal": lambda: app.journal.submit(f"expense/{number}", "decline"),
                    }
                    steps[order[0]]()
                    if not errors:
                        both.wait()
                    steps[order[1]]()
                return
            except (Busy, psycopg.errors.DeadlockDetected) as error:
                errors.append(error)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(request, [1, 2], [("row", "journal"), ("journal", "row")]))
    assert errors and app.stored() == ([1], [1, 2])


@only("sqlite3", "psycopg")
def test_a_snapshot_that_is_out_of_date_cannot_write(app):
    with pytest.raises(Busy), app.connect() as (connection, run):
        run("BEGIN" if app.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        run("SELECT * FROM orders")
        app.journal.submit("expense/1", "decline")
        with app.journal.using(connection):
            app.journal.submit("expense/1", "submit", {"amount": 5})
    assert app.journal.state("expense/1").state == "declined"


@only("sqlite3", "psycopg")
def test_joined_and_own_writers_take_turns(app):
    def joined(number):
        with app.begin() as (connection, run), app.journal.using(connection):
            app.journal.note("notes:n", "before")
            app.order(run, number)

    def own(number):
        app.journal.submit(f"expense/{number}", "decline")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: (joined if n % 2 else own)(n), range(10, 70)))
    assert app.stored() == ([*range(11, 70, 2)], [*range(10, 70)])


@only("sqlite3", "psycopg")
def test_each_waits_for_the_other_no_longer_than_its_timeout(app):
    with Journal(app.location, timeout=0.05) as hasty:
        with app.begin() as (connection, run), app.journal.using(connection):
            app.order(run, 1)
            with pytest.raises(Busy):
                hasty.submit("expense/2", "decline")
        with (
            app.journal.transaction(),
            app.begin() as (connection, run),
            pytest.raises(Busy),
            hasty.using(connection),
        ):
            hasty.submit("expense/2", "decline")
    assert app.stored() == ([1], [1])


@pytest.mark.parametrize("table", ["orders", "proposals"])
def test_an_applications_file_takes_a_journal_only_if_it_is_shared_and_has_room(db, table):
    sql(db, f"CREATE TABLE {table} (id)")
    with pytest.raises(StoreError, match="not an Inner OS journal"):
        Journal(db)
    if table == "proposals":
        with pytest.raises(StoreError, match="someone else's proposals"):
            Journal(db, shared=True)
        return
    with Journal(db, shared=True) as journal:
        journal.define(BOOKING)
    sql(db, "ALTER TABLE orders RENAME TO sales")
    with Journal(db) as journal:
        assert audit.verify(journal).events == 2


@asynccontextmanager
async def begin_async(app):
    if app.kind == "psycopg":
        async with (
            await psycopg.AsyncConnection.connect(app.url) as connection,
            connection.transaction(),
        ):
            yield connection, connection.execute
        return
    engine = create_async_engine(app.alchemy_url(), poolclass=sqlalchemy.NullPool)
    async with (
        AsyncSession(engine) if "session" in app.kind else engine.connect() as owner,
        owner.begin(),
    ):
        yield owner, lambda text: owner.execute(sqlalchemy.text(text))


@only("sqlite+aiosqlite session", "postgresql+asyncpg session", "postgresql+psycopg", "psycopg")
def test_tasks_each_commit_or_roll_back_with_their_own_asynchronous_session(app):
    async def request(journal, number):
        with suppress(Boom, RolledBack):
            async with begin_async(app) as (owner, run), journal.using(owner):
                await journal.submit(f"expense/{number}", "submit", {"amount": 5})
                await run(f"INSERT INTO orders VALUES ({number})")
                assert (await journal.state(f"expense/{number}")).version == 1
                if number % 3 == 1:
                    raise Boom
                await journal.submit(f"expense/{number}", "pay" if number % 3 else "accept")

    async def main():
        async with AsyncJournal(app.location) as journal:
            await journal.define(BOOKING)
            await asyncio.gather(*(request(journal, number) for number in range(9)))

    asyncio.run(main())
    assert app.stored() == ([0, 3, 6], [0, 3, 6])


def test_no_framework_is_imported_unless_it_is_used(db):
    script = f"""
import sqlite3, sys, inner_os
journal, connection = inner_os.Journal({str(db)!r}), sqlite3.connect({str(db)!r})
connection.execute("BEGIN")
with journal.using(connection):
    journal.note("notes:n", "x")
assert not {{"sqlalchemy", "django", "psycopg"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
