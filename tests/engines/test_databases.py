"""Ibis tables in a real PostgreSQL, and databases on the command line."""

import json
import socket
import sqlite3
import sys
import uuid

import duckdb
import ibis
import psycopg
import pytest

import weakspot
from tests.engines import cases, large
from tests.engines.large import TABLE

ROLES = ("--label", "paid", "--prediction", "guess", "--by", "region")
SECRET = "hunter2secret"
on_postgres = pytest.mark.heavy


@pytest.fixture
def postgres(postgres_url):
    """A schema of the test's own, and a function that puts a table there."""
    schema = f"test_{uuid.uuid4().hex}"
    connection = ibis.connect(postgres_url)
    connection.create_database(schema)

    def place(table, name=None):
        name = name or uuid.uuid4().hex
        connection.create_table(name, schema=ibis.schema(table.to_arrow().schema), database=schema)
        copy = psycopg.sql.SQL("COPY {} FROM STDIN").format(psycopg.sql.Identifier(schema, name))
        with psycopg.connect(postgres_url) as own, own.cursor().copy(copy) as rows:
            for row in table.iter_rows():
                rows.write_row(row)
        return connection.table(name, database=schema)

    place.schema = schema
    yield place
    with psycopg.connect(postgres_url) as own:
        own.execute(f"DROP SCHEMA {schema} CASCADE")
    connection.disconnect()


@on_postgres
def test_postgres_agrees_with_memory_on_real_data(postgres, data):
    table = large.real_table(data)
    large.assert_real_data_agrees(postgres(table), table)


@on_postgres
def test_postgres_gives_every_verb_the_figures_of_all_rows(postgres):
    table = postgres(TABLE)
    for case in ("classes with hypotheses", "numbers", "weeks as clusters"):
        found = large.assert_audit_is_of_all_rows(table, cases.AUDITS[case])
    assert found.run.origin.dialect == "postgres"
    for case in ("rules, flags and filters", "scores by several metrics"):
        large.assert_groups_agree(table, case)
    large.assert_claims_agree(table, "classes")
    large.assert_comparisons_agree(table, "numbers in clusters")
    large.assert_joins_agree(*map(postgres, large.joined_parts()))


@on_postgres
def test_names_and_values_stay_text_in_postgres(postgres):
    large.assert_rules_select_the_same_rows(postgres(large.awkward_table()))


@on_postgres
def test_a_lost_connection_is_a_plain_error(postgres, postgres_url):
    postgres(TABLE, "log")
    connection = ibis.connect(postgres_url)
    table = connection.table("log", database=postgres.schema)
    with psycopg.connect(postgres_url) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.con.info.backend_pid])
    with pytest.raises(weakspot.WeakspotError, match="Check that the connection is open"):
        weakspot.audit(table, **cases.CLASSES)


@on_postgres
def test_the_command_only_reads_and_keeps_the_password(postgres, postgres_url, cli, tmp_path):
    address = postgres_url.replace("@", f":{SECRET}@")
    postgres(TABLE, 'my "log"; --')
    table = f'{postgres.schema}.my "log"; --'
    for size in ("3000", "20000"):
        run = cli(
            "groups", address, "--table", table, *ROLES, "--search-rows", size, "--out", "r.json"
        )
        assert run.exit_code == 0, run.output
        saved = (tmp_path / "r.json").read_text()
        assert json.loads(saved)["n"] == TABLE["paid"].count()
        assert json.loads(saved)["run"]["data"] == 'my "log"; --'
        assert SECRET not in saved + run.output
    with psycopg.connect(postgres_url) as own:
        own.execute(f"""
            SET search_path = {postgres.schema};
            CREATE SEQUENCE counter;
            CREATE VIEW writing AS SELECT nextval('{postgres.schema}.counter') AS loss, 1 AS x
        """)
    run = cli("groups", address, "--table", f"{postgres.schema}.writing", "--by", "x")
    assert run.exit_code == 2
    assert "read-only transaction" in run.output


@pytest.fixture
def duckdb_address(tmp_path):
    rows, labels = (one.to_arrow() for one in large.joined_parts())  # noqa: RUF059
    with duckdb.connect(tmp_path / "logs.duckdb") as connection:
        connection.execute("CREATE TABLE log AS FROM rows; CREATE TABLE outcomes AS FROM labels")
    return "duckdb://logs.duckdb"


def test_a_command_joins_two_tables_of_a_database(duckdb_address, cli):
    tables = ("--table", "log", "--join", duckdb_address, "--table", "outcomes", "--id", "key")
    for size in ("3000", "20000"):
        run = cli(
            "groups", duckdb_address, *tables, *ROLES, "--search-rows", size, "--format", "json"
        )
        assert json.loads(run.stdout)["n"] == TABLE["paid"][500:-100].count()
        assert json.loads(run.stdout)["run"]["data"].endswith("log")


def test_a_database_without_hashes_is_read_whole_or_refused(cli, tmp_path):
    with sqlite3.connect(tmp_path / "logs.db") as connection:
        TABLE.select("paid", "guess", "region").to_pandas().to_sql("log", connection, index=False)
    command = ("groups", "sqlite://logs.db", "--table", "log", *ROLES)
    assert json.loads(cli(*command, "--format", "json").stdout)["n"] == TABLE["paid"].count()
    assert (
        "set the search_rows option to its number of rows"
        in cli(*command, "--search-rows", "100").output
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["duckdb://logs.duckdb", "--table", "logs"], "no table 'logs'. Did you mean 'log'"),
        (["duckdb://logs.duckdb"], "one --table for each address"),
        (["log.csv", "--table", "log"], "one --table for each address"),
        (["duckdb://other.duckdb", "--table", "log"], "no such file"),
        ([f"nosuch://me:{SECRET}@127.0.0.1/x", "--table", "log"], "no driver for nosuch://"),
        ([f"postgresql://me:{SECRET}@127.0.0.1:PORT/x", "--table", "log"], "Cannot connect to"),
        ([f"postgresql://127.0.0.1:PORT/x?password={SECRET}", "--table", "t"], "Cannot connect to"),
        (["log.csv", f"postgresql://me:{SECRET}@127.0.0.1/x"], "unexpected extra argument"),
    ],
)
def test_mistakes_name_their_cause_and_no_password(
    duckdb_address, closed_port, cli, tmp_path, arguments, message
):
    run = cli("groups", *(one.replace("PORT", str(closed_port)) for one in arguments), *ROLES)
    assert run.exit_code == 2
    assert message in " ".join(run.output.split())
    assert SECRET not in run.output
    assert not (tmp_path / "other.duckdb").exists()


@pytest.fixture
def closed_port():
    """It is bound, so that nothing else can answer there, and refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def test_a_missing_extra_is_named(duckdb_address, cli, monkeypatch):
    for module, address in (("duckdb", duckdb_address), ("ibis", "postgresql://127.0.0.1/x")):
        monkeypatch.setitem(sys.modules, module, None)
        run = cli("groups", address, "--table", "log", *ROLES)
        assert "pip install 'weakspot[sql]'" in run.output


def test_an_address_in_python_is_refused_without_its_password():
    with pytest.raises(weakspot.WeakspotError, match="Ibis table") as caught:
        weakspot.audit(f"postgresql://me:{SECRET}@127.0.0.1/x", loss="loss")
    assert SECRET not in str(caught.value)
