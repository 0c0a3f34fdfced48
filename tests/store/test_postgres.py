import select
import socket
import subprocess
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from postgres import PASSWORD, Cluster
from support import EXPENSE, INNER_OS, count_events, make, step

from inner_os import BadInput, Journal, StoreError
from inner_os.audit import replay, verify
from inner_os.cli.main import run
from inner_os.journal.journal import engine_of
from inner_os.store import lock

COUNTER = make([step("add", "a", None, set={"n": "data.n + 1"})], ["a"], data={"n": 0})
DIARY = make([step("write", "a", None)], ["a"], personal=True)


@pytest.fixture
def url(cluster):
    return cluster.new_location()


@pytest.fixture
def counter(url):
    with Journal(url) as journal:
        journal.define(COUNTER)
        yield journal


@pytest.fixture(scope="module")
def own_cluster():
    with Cluster() as started:
        yield started


def tables(cluster, url):
    found = cluster.sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    return sorted(name for (name,) in found)


@pytest.mark.parametrize(
    "line",
    ["pending", "log", "verify", "replay", "state x/1", "submit backlog/1 start", "diagram x"],
)
def test_a_command_that_stores_nothing_makes_no_schema_and_shows_no_password(
    cluster, url, capsys, line
):
    assert run([*line.split(), "--db", url]) in (1, 2, 4)
    assert PASSWORD not in "".join(capsys.readouterr())
    assert cluster.sql(url, "SELECT current_schema()") == [(None,)]


def test_init_says_whether_it_made_the_journal(url, capsys):
    for said in ("made a journal at postgresql://tests@/", "there is a journal at"):
        assert run(["init", "--db", url]) == 0
        printed = capsys.readouterr().out
        assert (said in printed, PASSWORD in printed) == (True, False)


@pytest.mark.parametrize(
    "shape",
    [
        "postgresql://u:SECRET@/d?host={nowhere}",
        "postgresql:///d?host={nowhere}&password=SECRET",
        "postgresql:///d?host={nowhere}&pasword=SECRET",
        "postgresql:///d?host={nowhere}&password=a&SECRET",
        "postgresql://u:a@SECRET@/d?host={nowhere}",
        "postgresql://u:a/SECRET@/d?host={nowhere}",
        "postgresql://u:a?SECRET@/d?host={nowhere}",
        "postgresql://u:%zzSECRET@/d?host={nowhere}",
        "postgresql://u:%ffSECRET@/d?host={nowhere}",
        "postgresql://:SECRET/d?host={nowhere}",
        "postgresql:/u:SECRET@/d?host={nowhere}",
        "postgresql+psycopg://u:SECRET@/d?host={nowhere}",
        "jdbc:postgresql:///d?host={nowhere}&password=SECRET",
        "host={nowhere} password=SECRET",
    ],
)
def test_no_error_shows_the_password(shape, tmp_path, capsys):
    where = shape.format(nowhere=tmp_path)
    with pytest.raises((BadInput, StoreError)) as raised:
        Journal(where)
    assert "SECRET" not in "".join(traceback.format_exception(raised.value))
    for line in ("init", "log", "diagram x", "submit x/1 go --json"):
        assert run([*line.split(), "--db", where]) in (2, 4)
    assert "SECRET" not in "".join(capsys.readouterr())
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_password_or_database_is_named_as_the_cause(cluster):
    cluster.sql(None, f"CREATE ROLE guarded SUPERUSER LOGIN PASSWORD '{PASSWORD}'")
    right = cluster.new_location(user="guarded")
    Journal(right).close()
    with pytest.raises(StoreError, match="password authentication failed"):
        Journal(right.replace(PASSWORD, "wrong"))
    with pytest.raises(StoreError, match='database "absent" does not exist'):
        Journal(cluster.url("absent"))


def test_without_the_extra_the_message_says_how_to_install_it(tmp_path):
    hidden = "import sys; sys.modules['psycopg'] = None; from inner_os.cli.main import main; main()"
    command = [INNER_OS[0], "-c", hidden, "log", "--db", f"postgresql:///d?host={tmp_path}"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, "pip install 'inner-os[postgres]'" in ran.stderr) == (4, True)


@pytest.mark.parametrize("table", ["stored_events", "proposals"])
def test_someone_elses_table_is_refused_and_untouched(cluster, url, table):
    cluster.sql(url, f"CREATE SCHEMA {url.rpartition('=')[2]}; CREATE TABLE {table} AS SELECT 7")
    with pytest.raises(StoreError, match=f"someone else's {table}; it was left untouched"):
        Journal(url)
    assert (tables(cluster, url), cluster.sql(url, f"TABLE {table}")) == ([table], [(7,)])


def test_a_newer_format_is_refused(cluster, url, counter):
    cluster.sql(url, "UPDATE inner_os_format SET version = 99")
    with pytest.raises(StoreError, match="newer format 99"):
        Journal(url)


def test_the_default_schema_works_beside_other_tables_in_any_collation(cluster):
    locale = "LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'"
    cluster.sql(None, f"CREATE DATABASE shop TEMPLATE template0 {locale}")
    cluster.sql(cluster.url("shop"), "CREATE TABLE orders ()")
    with Journal(cluster.url("shop")) as journal:
        journal.define(COUNTER)
        for name in ("a", "B", "é"):
            journal.submit(f"m/{name}", "add")
        assert [each.stream for each in journal.instances("m")] == ["m/B", "m/a", "m/é"]
    assert {"orders", "stored_events"} < set(tables(cluster, cluster.url("shop")))


def test_a_schemas_name_stays_text(cluster):
    with Journal(f"{cluster.url()}&schema=A%22%3B%25s%3F") as journal:
        assert journal.note("notes:n", "kept").position == 2
        assert journal.erase("nobody") is False
    assert cluster.sql(None, 'SELECT COUNT(*) FROM "A"";%s?".stored_events') == [(2,)]


def test_a_read_sees_one_moment_even_across_a_rebuild(url, counter):
    counter.submit("m/1", "add")
    with Journal(url) as other, engine_of(counter).read() as session:
        last = session.db.last_position()
        other.submit("m/1", "add")
        replay(other, rebuild=True)
        assert (session.db.last_position(), session.snapshot("m/1").data) == (last, {"n": 1})


def test_an_edited_event_and_a_dropped_projection_are_found(cluster, url, counter):
    counter.submit("m/1", "add")
    cluster.sql(url, "DROP TABLE streams")
    with pytest.raises(StoreError, match="--rebuild"):
        counter.state("m/1")
    assert not verify(counter).ok
    replay(counter, rebuild=True)
    assert verify(counter).ok
    cluster.sql(url, "UPDATE stored_events SET state = state || ' ' WHERE position = 3")
    assert verify(counter).problems[0].position == 3


def test_a_writer_that_never_finishes_gives_others_an_error(url, counter, monkeypatch):
    with Journal(url) as other:
        with counter.transaction(), monkeypatch.context() as patch:
            patch.setattr(lock, "WAIT_SECONDS", 0.05)
            with pytest.raises(StoreError, match="busy"):
                other.submit("m/1", "add")
            assert other.instances("m") == []
        assert other.submit("m/1", "add").version == 1


def test_a_fault_that_the_caller_swallows_is_not_taken_for_a_commit(cluster, url, counter):
    cluster.sql(url, "DROP TABLE proposals")
    with pytest.raises(StoreError, match="nothing was stored"), counter.transaction():
        counter.note("notes:n", "lost")
        with suppress(StoreError):
            counter.pending()
    assert count_events(counter) == 2


def test_a_commit_waits_for_the_disk_whatever_the_default(url):
    lax = f"{url}&options=-csynchronous_commit%3Doff"
    with Journal(lax) as journal, engine_of(journal).write() as session:
        assert session.db._run("SHOW synchronous_commit") == [("on",)]


def test_a_command_scans_no_table_even_if_they_were_analysed_while_tiny(cluster, url, counter):
    scans = "SELECT SUM(seq_scan) FROM pg_stat_xact_user_tables WHERE schemaname = current_schema()"
    counter.submit("m/1", "add", key="first")
    cluster.sql(url, "VACUUM ANALYZE stored_events, streams, idempotency_keys")
    with engine_of(counter).write() as session:
        before = session.db._run(scans)
        counter.submit("m/2", "add", key="second")
        assert session.db._run(scans) == before


def test_a_restart_is_an_error_while_it_lasts_and_unnoticed_afterwards(own_cluster):
    with Journal(own_cluster.new_location()) as journal:
        journal.define(EXPENSE)
        own_cluster.stop()
        own_cluster.start()
        assert journal.submit("expense/1", "decline").version == 1
        with pytest.raises(StoreError, match="was lost"), journal.transaction():
            journal.submit("expense/2", "decline")
            own_cluster.stop()
            journal.submit("expense/3", "decline")
        with pytest.raises(StoreError, match="cannot reach"):
            journal.state("expense/1")
        own_cluster.start()
        assert [each.stream for each in journal.instances("expense")] == ["expense/1"]


def test_writers_that_retry_with_their_keys_through_a_crash_store_each_command_once(own_cluster):
    url, under_way, back = own_cluster.new_location(), threading.Event(), threading.Event()

    def write(name):
        faults = 0
        with Journal(url) as journal:
            started.wait()
            for number in range(10**6):
                try:
                    journal.submit("m/1", "add", key=f"{name} {number}")
                except StoreError:
                    faults += 1
                    assert back.wait(120)
                    journal.submit("m/1", "add", key=f"{name} {number}")
                if number == 10:
                    under_way.set()
                if faults:
                    break
        return number + 1

    started = threading.Barrier(3)
    with Journal(url) as journal, ThreadPoolExecutor(3) as pool:
        journal.define(COUNTER)
        writers = pool.map(write, "abc")
        assert under_way.wait(120)
        own_cluster.stop(crash=True)
        own_cluster.start()
        back.set()
        sent = sum(writers)
        assert journal.state("m/1").data == {"n": sent}
        assert verify(journal).ok


def test_a_commit_whose_answer_is_lost_is_not_repeated_and_says_so(cluster, url, counter):
    def relay(client):
        """Pass everything on, except the answer to a commit."""
        with client, socket.socket(socket.AF_UNIX) as server:
            server.connect(str(cluster.folder / ".s.PGSQL.5432"))
            while True:
                for source in select.select([client, server], [], [])[0]:
                    chunk = source.recv(65536)
                    if not chunk or (source is server and b"COMMIT\0" in chunk):
                        return
                    (server if source is client else client).sendall(chunk)

    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as pool:
        listener.bind(str(cluster.folder / ".s.PGSQL.5433"))
        listener.listen()
        pool.submit(lambda: relay(listener.accept()[0]))
        with (
            Journal(url.replace("port=5432", "port=5433")) as journal,
            pytest.raises(StoreError, match="may or may not be stored"),
        ):
            journal.submit("m/1", "add", key="once")
    assert counter.submit("m/1", "add", key="once").repeat
    assert counter.state("m/1").data == {"n": 1}


def test_an_erased_id_is_in_no_tables_file_once_older_readers_have_gone(own_cluster, monkeypatch):
    monkeypatch.setattr("inner_os.store.protocol.READER_WAIT_SECONDS", 0.1)
    url = own_cluster.new_location()
    with Journal(url) as journal, own_cluster.connect(url) as reader:
        journal.define(DIARY)
        for person in ("user_quince", "user_medlar"):
            journal.submit(f"m/{person}", "write", actor=person)
        reader.execute("ANALYZE person_keys")
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with pytest.raises(StoreError, match="not complete"):
            journal.erase("user_quince")
        assert own_cluster.in_table_files(url, "user_quince")
        reader.execute("COMMIT")
        assert journal.erase("user_quince") is False
    assert not own_cluster.in_table_files(url, "user_quince")
    assert own_cluster.in_table_files(url, "user_medlar")


def test_a_role_that_may_not_truncate_can_write_but_not_finish_an_erasure(cluster, url):
    Journal(url).close()
    schema = url.rpartition("=")[2]
    cluster.sql(url, f"CREATE ROLE clerk LOGIN; GRANT USAGE ON SCHEMA {schema} TO clerk")
    cluster.sql(
        url, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO clerk"
    )
    with Journal(url.replace("//tests:", "//clerk:")) as journal:
        journal.define(DIARY)
        assert journal.submit("m/ana", "write")
        with pytest.raises(StoreError, match="not complete.*owner"):
            journal.erase("ana")


@pytest.mark.parametrize("database", ["postgres", "template1"])
def test_someone_elses_write_does_not_hold_an_erasure_up(own_cluster, monkeypatch, database):
    monkeypatch.setattr("inner_os.store.protocol.READER_WAIT_SECONDS", 0)
    url = own_cluster.new_location()
    with Journal(url) as journal, own_cluster.connect(own_cluster.url(database)) as other:
        other.execute("BEGIN; CREATE TABLE unfinished ()")
        journal.define(DIARY)
        for person in ("user_quince", "user_medlar"):
            journal.submit(f"m/{person}", "write", actor=person)
        assert journal.erase("user_quince")
        assert not own_cluster.in_table_files(url, "user_quince")
        assert (journal.people(), verify(journal).ok) == (["user_medlar"], True)
        other.execute("ROLLBACK")
