import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from contenox_render.files.database import read_database
from support import contents

WRITER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
for statement in sys.stdin:
    connection.execute(statement)
    print(flush=True)
"""


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "a b?#%41" / "local.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1);")
    return path


@contextmanager
def writer(path):
    """In a process of its own, as locks do not hold within one."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes) as process:

        def execute(statement):
            print(statement, file=process.stdin, flush=True)
            assert process.stdout.readline()

        execute.process = process
        yield execute


def rows(connection):
    return connection.execute("SELECT count(*) FROM t").fetchone()[0]


def rows_leaving_all_as_it_is(path):
    before = contents(path.parent)
    found = read_database(str(path), rows)
    assert contents(path.parent) == before
    return found


def test_with_no_writer(database):
    assert rows_leaving_all_as_it_is(database) == 1


def test_a_live_writers_commits_are_seen_and_its_open_transaction_is_not(database):
    with writer(database) as execute:
        for statement in ("INSERT INTO t VALUES (2)", "BEGIN IMMEDIATE", "INSERT INTO t VALUES (3)"):
            execute(statement)
        assert rows_leaving_all_as_it_is(database) == 2


def test_a_writer_goes_on_during_the_read_which_sees_one_moment(database):
    with writer(database) as execute:
        execute("INSERT INTO t VALUES (2)")

        def read(connection):
            first = rows(connection)
            execute("INSERT INTO t VALUES (3)")
            execute("PRAGMA wal_checkpoint")
            return first, rows(connection)

        assert read_database(str(database), read) == (2, 2)


def test_a_writer_that_arrives_during_the_read_makes_it_start_again(database):
    seen = []

    def read(connection):
        seen.append(rows(connection))
        if len(seen) == 1:
            with writer(database) as execute:
                execute("INSERT INTO t VALUES (zeroblob(9000))")
        return seen[-1]

    assert (read_database(str(database), read), seen) == (2, [1, 2])


def test_after_a_crash(database):
    with writer(database) as execute:
        execute("INSERT INTO t VALUES (2)")
        execute.process.kill()
    assert rows_leaving_all_as_it_is(database) == 2


def test_a_copy_with_its_log_but_not_the_index(database, tmp_path):
    with writer(database) as execute:
        execute("INSERT INTO t VALUES (2)")
        copy = shutil.copytree(database.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm"))
    assert rows_leaving_all_as_it_is(copy / "local.db") == 2


def test_through_a_link_the_log_is_still_found(database, tmp_path):
    (tmp_path / "link.db").symlink_to(database)
    with writer(database) as execute:
        execute("INSERT INTO t VALUES (2)")
        assert read_database(str(tmp_path / "link.db"), rows) == 2
