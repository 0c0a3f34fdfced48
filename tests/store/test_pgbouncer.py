"""Behind PgBouncer in transaction mode, each transaction may get another session."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from postgres import REQUIRED
from support import EXPENSE, assert_one_holder_at_a_time, assert_sound, elsewhere, make, step

from inner_os import Journal

_SETTINGS = """
[databases]
* = host={folder} port=5432 connect_query='SET synchronous_commit = off'
[pgbouncer]
listen_addr =
listen_port = 6432
unix_socket_dir = {folder}
auth_type = trust
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@pytest.fixture
def pooled(cluster):
    if not (program := shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")):
        (pytest.fail if REQUIRED else pytest.skip)("PgBouncer is not installed")
    (cluster.folder / "users.txt").write_text('"tests" ""\n')
    (settings := cluster.folder / "pgbouncer.ini").write_text(
        _SETTINGS.format(folder=cluster.folder)
    )
    url = cluster.new_location().replace("port=5432", "port=6432")
    with subprocess.Popen([program, "-q", settings], **cluster._as) as pooler:
        try:
            while pooler.poll() is None and not (cluster.folder / ".s.PGSQL.6432").exists():
                time.sleep(0.01)
            yield url
        finally:
            pooler.terminate()


def test_threads_write_through_it_and_every_commit_waits_for_the_disk(pooled, cluster):
    direct = pooled.replace("port=6432", "port=5432")
    with Journal(pooled) as journal:
        journal.define(EXPENSE)
        cluster.sql(direct, "CREATE TABLE seen (setting text)")
        cluster.sql(
            direct,
            "CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            "INSERT INTO seen SELECT current_setting('synchronous_commit'); RETURN NULL; END $$",
        )
        cluster.sql(
            direct,
            "CREATE TRIGGER spy AFTER INSERT ON stored_events FOR EACH ROW EXECUTE FUNCTION spy()",
        )

        def claim(number):
            journal.submit(f"expense/{number}", "submit", {"amount": 5})
            return journal.state(f"expense/{number}").version

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(claim, range(60))) == [1] * 60
        with psycopg.connect(pooled.partition("&schema")[0]) as connection:
            assert connection.execute("SHOW synchronous_commit").fetchone() == ("off",)
            with journal.using(connection):
                claim(60)
        assert cluster.sql(direct, "SELECT setting, count(*) FROM seen GROUP BY 1") == [("on", 61)]
        journal.define(make([step("go", "a", "b")], ["a", "b"], personal=True))
        journal.submit("m/ana", "go")
        assert journal.erase("ana")
        assert_sound(journal)


def test_a_name_is_held_through_it_and_holds_up_no_erasure(pooled, monkeypatch):
    monkeypatch.setattr("inner_os.journal.subscriptions.POLL_SECONDS", 0.01)
    with Journal(pooled) as journal:
        journal.define(make([step("go", "a", "b")], ["a", "b"], personal=True))
        journal.submit("m/ana", "go")
        assert_one_holder_at_a_time(journal, pooled)
        next(held := journal.subscribe("mail"))
        assert elsewhere(pooled) == elsewhere(pooled.replace("port=6432", "port=5432")) == []
        assert journal.erase("ana")
        held.close()
        assert elsewhere(pooled, wait_for=3) == [2, 3, 4]
