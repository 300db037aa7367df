"""PostgreSQL as an output, against a real server."""

import json
import re
import shutil
import signal
import subprocess
import time
import urllib.request

import pytest

from harness import Feeder, free_port
from postgres_server import PASSWORD, USER
from sql_jobs import ScriptJob, files, refusal, run, select, table, tree

AWKWARD = "a\tb\nc\rd\\e \\N \\. 'q' \"q\" {x,y} é😀'); DROP TABLE t; --"
TYPES = {
    "id": ("INT", "int PRIMARY KEY", 1, 1),
    "b": ("BOOLEAN", "boolean", True, True),
    "tiny": ("TINYINT", "smallint", -128, -128),
    "big": ("BIGINT", "bigint", -(2**63), -(2**63)),
    "d": ("DECIMAL(38, 2)", "numeric", "123456789012345678901234567890123456.50", 1.2345678901234568e35),
    "f": ("FLOAT", "real", 0.1, 0.1),
    "x": ("DOUBLE", "double precision", 1.0000000000000002e-300, 1.0000000000000002e-300),
    "inf": ("DOUBLE", "double precision", "-Infinity", "-Infinity"),
    "s": ("STRING", "text", AWKWARD, AWKWARD),
    "empty": ("STRING", "varchar(3)", "", ""),
    "u": ("STRING", "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    "raw": ("BYTES", "bytea", "AFwK" * 30, "\\x" + "005c0a" * 30),
    "dt": ("DATE", "date", "0001-02-03", "0001-02-03"),
    "tm": ("TIME", "time", "23:59:58", "23:59:58"),
    "ts": ("TIMESTAMP(6)", "timestamp", "2025-07-01 08:00:00.123456", "2025-07-01T08:00:00.123456"),
    "ltz": ("TIMESTAMP_LTZ(6)", "timestamptz", "2025-07-01 08:00:00.000001Z", "2025-07-01T08:00:00.000001+00:00"),
    "zoned": ("TIMESTAMP(3)", "timestamptz", "2025-07-01 08:00:00", "2025-07-01T10:30:00+00:00"),
    "wall": ("TIMESTAMP_LTZ(3)", "timestamp", "2025-01-01 08:00:00Z", "2025-01-01T04:30:00"),
    "texts": ("ARRAY<STRING>", "text[]", [AWKWARD, None, "NULL", ""], [AWKWARD, None, "NULL", ""]),
    "grid": ("ARRAY<ARRAY<INT>>", "int[][]", [[1, None], [3, 4]], [[1, None], [3, 4]]),
    "blobs": ("ARRAY<BYTES>", "bytea[]", ["AFwK", None], ["\\x005c0a", None]),
    "m": ("MAP<STRING, INT>", "jsonb", {AWKWARD: 1}, {AWKWARD: 1}),
    "r": ("ROW<a INT, b STRING>", "json", {"a": 1, "b": AWKWARD}, {"a": 1, "b": AWKWARD}),
}
COPY_ALL = "INSERT INTO t SELECT * FROM src"


def loading(database, columns, declared=None, name="t", **options):
    """Copies in.jsonl to a table."""
    sink = table("t", declared or columns, **database.jdbc(name, **options))
    return files("src", columns, "in.jsonl") + sink + COPY_ALL


def listening(work, database, directory=".", port=None, **settings):
    """A job that appends the field n of what it is sent to the table t."""
    port = port or free_port()
    source, output = {"type": "listen", "port": port}, database.section("t", columns=["n"])
    return work.job(directory, source=source, time={"type": "arrival"}, output=output, **settings), port


def fetch(port, route):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{route}") as response:
        return response.read().decode()


def send(port, *numbers):
    with Feeder.connect(port) as feeder:
        feeder.send({"n": number} for number in numbers)


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id) NOT ENFORCED"], ids=["append", "upsert"])
def test_every_type_goes_in_and_comes_back(work, database, key):
    database.execute(f"CREATE TABLE t ({', '.join(f'{name} {row[1]}' for name, row in TYPES.items())})")
    work.write("in.jsonl", [{name: row[2] for name, row in TYPES.items()}, {"id": 2}])
    columns = ", ".join(f"`{name}` {row[0]}" for name, row in TYPES.items())
    zone = "SET 'table.local-time-zone' = 'America/St_Johns';"
    run(work, zone + loading(database, columns, columns + key))
    nulls = (2,) + (None,) * (len(TYPES) - 1)
    assert database.rows("SELECT * FROM t ORDER BY id") == [tuple(row[3] for row in TYPES.values()), nulls]
    assert database.rows("SELECT d::text FROM t WHERE id = 1") == [(TYPES["d"][2],)]

    read_back = run(work, zone + table("t", columns, **database.jdbc("t")) + "SELECT * FROM t", "--fresh").stdout
    assert read_back == run(work, zone + files("t", columns, "in.jsonl") + "SELECT * FROM t", "--fresh").stdout


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (`select`) NOT ENFORCED"], ids=["append", "upsert"])
def test_names_are_found_as_flink_finds_them_or_as_they_are_and_stay_names(work, database, key):
    database.execute("""
        CREATE SCHEMA "@ s";
        CREATE TABLE "@ s".orders ("select" int PRIMARY KEY, userid int, "a""; --" int, "Up" int, up int);
        CREATE TABLE "x'; ""y" (LIKE "@ s".orders INCLUDING ALL)""")
    work.write("in.jsonl", [{"a": 1}])
    columns = '`select` INT, userId INT, `a"; --` INT, Up INT'
    for name, quoted in {'"@ s".Orders': '"@ s".orders', "x'; \"y": '"x\'; ""y"'}.items():
        target = table("t", columns + key, **database.jdbc(name))
        run(work, files("src", "a INT", "in.jsonl") + target + "INSERT INTO t SELECT a, 2, 3, 4 FROM src", "--fresh")
        assert database.rows(f"SELECT * FROM {quoted}") == [(1, 2, 3, 4, None)]
        assert select(work, target + "SELECT * FROM t") == [(1, 2, 3, 4)]


@pytest.mark.parametrize("batch_rows", [1, 100000])
def test_changes_are_applied_by_key(work, database, rng, batch_rows):
    """Groups come and go, and the table's key is not the query's."""
    database.execute("CREATE TABLE t (n bigint PRIMARY KEY, words bigint); CREATE TABLE u (word text PRIMARY KEY)")
    words = [rng.choice(["a\tb", "c\\", "\\N", "d", "e", "f"]) for _ in range(300)]
    work.write("in.jsonl", [{"word": word} for word in words])
    script = (
        files("src", "word STRING", "in.jsonl")
        + table("t", "n BIGINT, words BIGINT, PRIMARY KEY (n) NOT ENFORCED", **database.jdbc("t"))
        + table("u", "word STRING, PRIMARY KEY (word) NOT ENFORCED", **database.jdbc("u"))
        + "CREATE VIEW counts AS SELECT word, COUNT(*) n FROM src GROUP BY word;"
        + "INSERT INTO t SELECT n, COUNT(*) FROM counts GROUP BY n;"
        + "INSERT INTO u SELECT word FROM counts WHERE MOD(n, 2) = 0"
    )
    run(work, script, "--set", f"batch_rows={batch_rows}")
    counts = {word: words.count(word) for word in words}
    assert dict(database.rows("SELECT * FROM t")) == {n: list(counts.values()).count(n) for n in counts.values()}
    assert {word for (word,) in database.rows("SELECT * FROM u")} == {word for word in counts if counts[word] % 2 == 0}


def test_a_row_that_is_deleted_and_comes_back_in_one_transaction_is_a_new_row(work, database):
    database.execute("CREATE TABLE t (k int PRIMARY KEY, note text DEFAULT 'new'); INSERT INTO t VALUES (1, 'old')")
    work.write("in.jsonl", [{"k": 1}] * 3)
    script = loading(database, "k INT", "k INT PRIMARY KEY NOT ENFORCED")
    run(work, script.replace("* FROM src", "k FROM src GROUP BY k HAVING COUNT(*) <> 2"))
    assert database.rows("SELECT * FROM t") == [(1, "new")]


def test_a_job_file_writes_results_late_and_rejected_records(work, database):
    database.execute("""
        CREATE TABLE totals (window_start timestamptz, window_end timestamptz, k text, total numeric, firing text,
                             PRIMARY KEY (window_start, k));
        CREATE TABLE late (time bigint, watermark bigint, source text, "offset" bigint, record text,
                           record_base64 text);
        CREATE TABLE bad (reason text, source text, "offset" bigint, record text, record_base64 text)""")
    events = [(1000, "a", 1), (2000, "b", 2), (6000, "a", 3), (3000, "a", 0.5), (3000, "b", -9), (99000, "c", 1)]
    work.write("input.jsonl", [{"ts": ts, "k": k, "n": n} for ts, k, n in events] + ['{"ts":5}', "x\ty"])
    work.append("input.jsonl", b"\xff\n")
    work.job(
        watermark={"type": "monotonous", "max_jump": "off"},
        window={"size": "5s", "allowed_lateness": "10s"},
        key=["k"],
        aggregates={"total": "sum(n)"},
        having="total > 0",
        timezone="Asia/Tokyo",
        output=database.section("totals", key=["window_start", "k"]),
        late=database.section("late", time_format="ms"),
        rejected=database.section("bad"),
    ).run()
    assert database.rows("SELECT extract(epoch FROM window_start), k, total, firing FROM totals ORDER BY 1") == [
        (0, "a", 1.5, "late"),
        (5, "a", 3, "on_time"),
        (95, "c", 1, "on_time"),
    ]
    assert database.rows("SELECT time, record FROM late") == [(5, '{"ts":5}')]
    assert database.rows("SELECT record, record_base64 FROM bad") == [("x\ty", None), (None, "/w==")]


def test_records_pass_through_to_the_columns_named(work, database):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, doc jsonb, note text, added int DEFAULT 7)")
    records = [{"id": 1, "note": "old"}, {"note": AWKWARD, "id": 1, "doc": {"a": [AWKWARD]}, "x": 0}, {"id": 2}]
    work.write("input.jsonl", [record | {"ts": 1} for record in records])
    assert "output.columns is missing" in work.job(output=database.section("t")).run(code=2).stderr
    work.job(output=database.section("t", columns=["id", "doc", "note"], key=["id"])).run()
    assert database.rows("SELECT * FROM t ORDER BY id") == [(1, {"a": [AWKWARD]}, AWKWARD, 7), (2, None, None, 7)]


def test_the_columns_are_fields_as_anywhere_in_a_job(work, database):
    database.execute('CREATE TABLE t (id int, "user.name" text)')
    output = database.section("t", columns=["id", "user.name"])
    work.write("input.jsonl", '{"ts":1,"id":0,"user":{"name":"a"},"id":1}\n')
    work.job(output=output).run()
    work.write("in.csv", "ts,ID,User.Name\n1,2,b\n")
    work.job(source="in.csv", state="csv.state", output=output).run()
    assert database.rows("SELECT * FROM t") == [(1, "a"), (2, "b")]
    work.write("in.csv", "ts,ID,name\n1,2,b\n")
    said = work.job(source="in.csv", state="short.state", output=output).run(code=2).stderr
    assert 'output.columns: there is no field "user.name"' in said


@pytest.mark.parametrize("zone, hour", [("UTC", 0), ("Etc/GMT+3", 3), ("GMT-03:00", 3)])
def test_a_time_with_no_offset_is_in_the_jobs_zone_and_not_the_servers(work, database, zone, hour):
    database.execute("CREATE TABLE t (d timestamptz)")
    url = database.url + "?options=-cTimeZone%3DAsia/Tokyo"
    work.write("in.jsonl", [{"d": "1970-01-01"}])
    run(work, f"SET 'table.local-time-zone' = '{zone}';" + loading(database, "d DATE", url=url))
    work.write("input.jsonl", [{"ts": 1, "d": "1970-01-01 00:00:00"}])
    work.job(timezone=zone, state="own.state", output=database.section("t", columns=["d"]) | {"url": url}).run()
    assert database.rows("SELECT extract(epoch FROM d) / 3600 FROM t") == [(hour,)] * 2


@pytest.mark.parametrize("spelling", ["name", "rules", "link", "copy", "empty", "unset"])
def test_so_is_one_in_the_local_zone_however_the_system_spells_that(work, database, monkeypatch, spelling):
    (work / "link").symlink_to("/usr/share/zoneinfo/Europe/Berlin")
    work.write("copy", work.read("link"))
    spellings = {"name": "Europe/Berlin", "rules": "CET-1CEST,M3.5.0,M10.5.0/3", "empty": ""}
    monkeypatch.setenv("TZ", spellings.get(spelling, f":{work / spelling}"))
    if spelling == "unset":
        monkeypatch.delenv("TZ")
    times = ["2025-01-01 00:00:00", "2025-07-01 00:00:00"]
    database.execute("CREATE TABLE t (d timestamptz)")
    work.write("input.jsonl", [{"ts": 1, "d": text} for text in times])
    output = database.section("t", columns=["d"]) | {"url": database.url + "?options=-cTimeZone%3DAsia/Tokyo"}
    work.job(timezone="local", output=output).run()
    instants = [(int(work.spawn("date", "-d", text, "+%s").wait().stdout),) for text in times]
    assert database.rows("SELECT extract(epoch FROM d) FROM t ORDER BY d") == instants


def test_views_and_row_security_are_written_without_copy(work, database):
    database.execute(f"""
        CREATE TABLE t (n int); CREATE VIEW v AS SELECT * FROM t WHERE n > 0 WITH CHECK OPTION;
        CREATE ROLE {database.name} LOGIN PASSWORD 'p'; GRANT INSERT ON t TO {database.name};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY anyone ON t USING (true)""")
    work.write("in.jsonl", [{"n": 1}, {"n": -1}])
    as_guest = loading(database, "n INT", username=database.name, password="p")
    assert "let it create them in the schema public" in run(work, as_guest, code=2).stderr
    run(work, loading(database, "n INT", name="v"), "--fresh")
    assert database.rows("SELECT * FROM t") == [(1,)]
    database.execute(f"""
        GRANT SELECT, INSERT, UPDATE ON wmstream_progress TO {database.name};
        GRANT INSERT ON wmstream_rejected TO {database.name}""")
    run(work, as_guest, "--fresh")
    assert database.rows("SELECT * FROM t") == [(1,), (1,), (-1,)]


def test_what_does_not_fit_is_refused_before_anything_is_written(work, database):
    database.execute(f"""
        CREATE TABLE t (id int, price numeric); CREATE TABLE needy (id int, who text NOT NULL);
        CREATE TABLE made (id int GENERATED ALWAYS AS (1) STORED); CREATE ROLE {database.name} LOGIN PASSWORD 'p'""")
    work.write("in.jsonl", [{"id": 1}])
    updating = "INSERT INTO t SELECT MAX(id) FROM src"
    for script, said in {
        loading(database, "id INT", name="absent"): "PostgreSQL has no table absent",
        loading(database, "id INT", name="(SELECT 1) q"): "give the name of a table or a view",
        loading(database, "id INT, pirce INT"): 'has no column "pirce"; did you mean "price"?',
        loading(database, "id DOUBLE"): "is integer, which cannot be written from DOUBLE",
        loading(database, "id STRING"): "cannot be written from STRING",
        loading(database, "id INT", name="needy"): '"who" of PostgreSQL table public.needy is NOT NULL',
        loading(database, "id INT", name="made"): "id",
        loading(database, "id INT", "id INT PRIMARY KEY NOT ENFORCED"): "no primary key or unique index on just (id)",
        loading(database, "id INT", username=database.name, password="p"): "permission denied for table t",
        loading(database, "id INT").replace(COPY_ALL, updating): "add PRIMARY KEY",
        loading(database, "id INT", url="jdbc:mysql://127.0.0.1/db"): "no other database is supported",
        table("t", "price DATE", **database.jdbc("t")) + "SELECT * FROM t": "is numeric, which cannot be read as DATE",
    }.items():
        assert said in refusal(work, script)
        assert said in work.wmstream("check", "job.sql", code=2).stderr
    assert database.count("pg_tables WHERE tablename LIKE 'wmstream%'") == 0
    for options, said in [
        ({"password": "wrong"}, "password authentication failed"),
        ({"url": f"jdbc:postgresql://{database.address}x"}, "does not exist"),
        ({"url": f"jdbc:postgresql://{database.address}?sslmode=some"}, "invalid sslmode"),
    ]:
        assert said in run(work, loading(database, "id INT", **options), code=1).stderr


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id) NOT ENFORCED"], ids=["append", "upsert"])
def test_rows_that_the_server_refuses_are_set_aside(work, postgres, key):
    database = postgres.create_database("TEMPLATE template0 ENCODING LATIN1")
    database.execute("""
        CREATE DOMAIN short AS varchar(3);
        CREATE TABLE parents (n int PRIMARY KEY); INSERT INTO parents VALUES (1);
        CREATE TABLE t (id int PRIMARY KEY, s short, n int CHECK (n > 0) REFERENCES parents INITIALLY DEFERRED)""")
    bad = {0: {"s": "long"}, 17: {"s": "a\0"}, 18: {"s": "😀"}, 19: {"n": -1}, 150: {"n": 2}, 199: {"n": 2**40}}
    work.write("in.jsonl", [{"id": id, "s": "é", "n": 1} | bad.get(id, {}) for id in range(200)])
    columns = "id INT, s STRING, n BIGINT"
    script, to_file = loading(database, columns, columns + key), ["--set", "rejected.type=file"]
    assert "refuses the row 0" in run(work, script, "--set", "rejected.type=fail", code=1).stderr
    said = run(work, script, *to_file).stderr
    assert "has refused 6 rows (kept in the table wmstream_rejected)" in said
    assert "200 results, 6 refused (in the table wmstream_rejected)" in said
    assert database.rows("SELECT * FROM t ORDER BY id") == [(id, "é", 1) for id in range(200) if id not in bad]
    kept = database.rows("SELECT line, data, reason FROM wmstream_rejected ORDER BY line")
    assert [line - 1 for line, _, _ in kept] == list(bad)
    assert kept[0][1:] == ("0\tlong\t1", "value too long for type character varying(3)")
    assert [data for _, data, _ in kept[1:3]] == ["17\ta\\000\t1", "18\t\\xf0\\x9f\\x98\\x80\t1"]


def test_refused_rows_are_counted_once_through_a_crash(work, database):
    database.execute("CREATE TABLE t (n int CHECK (n > 0))")
    status = free_port()
    job, port = listening(work, database, http=status)

    def refused():
        return re.findall(r"^wmstream_step_refused_rows_total{.*} (.*)$", fetch(status, "/metrics"), re.MULTILINE)

    process = job.start()
    send(port, 1, -2, -3)
    process.wait_until(lambda: refused() == ["2"], "the count", poll_s=0.05)
    process.kill()
    database.execute("DELETE FROM wmstream_rejected")
    process = job.start()
    send(port, -4, 5)
    process.wait_until(lambda: database.count("t") == 2 and refused() == ["3"], "the next count", poll_s=0.05)
    [pipeline] = json.loads(fetch(status, "/status"))["pipelines"]
    assert ("refused", "PostgreSQL has refused 3 rows") in [(one["kind"], one["text"]) for one in pipeline["notices"]]
    assert "5 results, 3 refused" in process.stop().stderr


def test_a_job_whose_every_row_is_refused_fails(work, database):
    database.execute("CREATE TABLE t (n int) PARTITION BY RANGE (n)")
    work.write("in.jsonl", [{"n": 1}, {"n": 2}])
    said = run(work, loading(database, "n INT"), code=1).stderr
    assert "no partition of relation" in said and "PostgreSQL refused every row for" in said


def test_fifty_kills_and_two_crashes_of_the_server_leave_the_tables_of_an_unbroken_run(work, database, rng):
    count = 15_000
    events = [{"id": id, "k": rng.randrange(500), "n": rng.randrange(-1, 999)} for id in range(count)]

    def prepare(schema):
        database.execute(f"""
            CREATE SCHEMA {schema}; CREATE TABLE {schema}.log (place serial, id int, n int CHECK (n >= 0));
            CREATE TABLE {schema}.sums (k int PRIMARY KEY, total bigint)""")
        script = (
            files("src", "id INT, k INT, n INT", "in.jsonl")
            + table("log", "id INT, n INT", **database.jdbc(f"{schema}.log"))
            + table("sums", "k INT PRIMARY KEY NOT ENFORCED, total BIGINT", **database.jdbc(f"{schema}.sums"))
            + "INSERT INTO log SELECT id, n FROM src;"
            + "INSERT INTO sums SELECT k, SUM(n) FROM src GROUP BY k HAVING MOD(COUNT(*), 3) > 0"
        )
        work.write(f"{schema}/in.jsonl", "")
        return ScriptJob(work, schema, script, {"state.checkpoint_interval": "30ms", "threads": 1})

    def contents(schema):
        queries = ["id, n FROM @.log ORDER BY place", "* FROM @.sums ORDER BY k"]
        queries += ["line, data FROM @.wmstream_rejected ORDER BY 1"]
        queries += ["lines, refused FROM @.wmstream_progress ORDER BY 1"]
        return [database.rows("SELECT " + query.replace("@", schema)) for query in queries]

    unbroken, broken = prepare("unbroken"), prepare("broken")
    work.write("unbroken/in.jsonl", events)
    unbroken.run()
    assert contents("unbroken")[0] == [(event["id"], event["n"]) for event in events if event["n"] >= 0]

    share, written = count // 50, set()
    for kill in range(50):
        work.append("broken/in.jsonl", events[kill * share : (kill + 1) * share])
        before = database.count("broken.log")
        process = broken.start("--follow")
        if kill % 5:
            # The server does the polling, which costs far less than a client for each look.
            database.execute(f"""DO 'BEGIN
                WHILE (SELECT count(*) FROM broken.log) <= {before} LOOP PERFORM pg_sleep(0.02); END LOOP; END'""")
        else:
            time.sleep(rng.uniform(0, 0.15))
        if kill in (13, 37):
            database.server.stop(crash=True)
            database.server.start()
        time.sleep(rng.uniform(0, 0.03))
        assert process.kill(), process.stderr
        written.add(before)
    assert len(written) >= 40
    broken.run()
    assert contents("broken") == contents("unbroken")


def test_an_outage_holds_the_job_back_and_is_shown_without_secrets(work, database):
    database.execute("CREATE TABLE t (n int)")
    status = free_port()
    job, port = listening(work, database, http=status)

    database.server.stop()
    assert "Connection refused" in work.wmstream("check", job.path, code=1).stderr
    process = job.start()
    send(port, 1)
    process.wait_until(lambda: "still trying" in process.stderr, "a warning")
    assert "PostgreSQL table t" in fetch(status, "/")
    assert PASSWORD not in fetch(status, "/") + fetch(status, "/metrics") + process.stderr
    for number in (2, 3):
        database.server.start()
        process.wait_until(lambda number=number: database.count("t") == number - 1, "the rows", poll_s=0.05)
        database.server.stop(crash=True)
        send(port, number)
    database.server.start()
    process.wait_until(lambda: database.count("t") == 3, "the last row", poll_s=0.05)
    process.stop()
    assert database.rows("SELECT * FROM t") == [(1,), (2,), (3,)]
    assert "table t is within reach again" in process.stderr


@pytest.mark.slow
def test_sigterm_ends_a_job_whose_table_is_locked_and_the_next_run_writes_the_rest(work, database):
    database.execute("CREATE TABLE t (n int)")
    job, port = listening(work, database)
    process = job.start()
    send(port, 1)
    process.wait_until(lambda: database.count("t") == 1, "a row", poll_s=0.05)
    with database.transaction("LOCK t"):
        send(port, 2)
        process.wait_until(lambda: database.count("pg_locks WHERE NOT granted"), "the job to wait", poll_s=0.05)
        assert "the next run will write what is missing" in process.stop(code=1).stderr
    process = job.start()
    process.wait_until(lambda: database.count("t") > 1, "the other row", poll_s=0.05)
    process.stop()
    assert database.rows("SELECT * FROM t") == [(1,), (2,)]


def test_a_commit_whose_answer_is_lost_is_not_made_again(work, database):
    """The connection is cut while the server is committing, which it then finishes."""
    database.execute("""
        CREATE TABLE t (n int);
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold()""")
    relay_port = free_port()

    def start_relay():
        """netcat, both ways, for one connection."""
        near = work.spawn("nc", "-l", "127.0.0.1", relay_port, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        work.spawn("nc", "127.0.0.1", database.server.port, stdin=near.popen.stdout, stdout=near.popen.stdin)
        return near

    job, port = listening(work, database)
    url = database.url.replace(f":{database.server.port}/", f":{relay_port}/") + "?sslmode=disable&gssencmode=disable"
    process = job.change(output=job.settings["output"] | {"url": url}).start()
    process.wait_until(lambda: job.holds_lock(process), "the checks to be over")
    relay = start_relay()
    with database.transaction("DO 'BEGIN PERFORM pg_advisory_xact_lock(7); END'"):
        send(port, 1)
        process.wait_until(lambda: database.count("pg_locks WHERE NOT granted"), "the commit", poll_s=0.05)
        relay.kill()
    process.wait_until(lambda: database.count("t") == 1, "the commit to end", poll_s=0.05)
    start_relay()
    send(port, 2)
    process.wait_until(lambda: database.count("t WHERE n = 2"), "the next row", poll_s=0.05)
    process.stop()
    assert database.rows("SELECT * FROM t") == [(1,), (2,)]


def test_a_newer_writer_fences_an_older_one_that_is_frozen_in_a_transaction(work, database):
    database.execute("CREATE TABLE t (n int)")
    old_job, old_port = listening(work, database, "old")
    old = old_job.start()
    send(old_port, 1)
    old.wait_until(lambda: old_job.has_checkpointed(1), "a checkpoint", poll_s=0.1)
    new_job, new_port = listening(work, database, "new")
    shutil.copytree(old_job.state, new_job.state)
    with database.transaction("LOCK t"):
        send(old_port, 2)
        old.wait_until(lambda: database.count("pg_locks WHERE NOT granted"), "a transaction", poll_s=0.05)
        old.freeze()
    new = new_job.start()
    send(new_port, 3)
    new.wait_until(lambda: database.count("t") == 2, "the newer one's row", poll_s=0.05)
    assert "another process has taken over" in old.stop(signal.SIGCONT, code=1).stderr

    # One that was idle finds out at its next transaction.
    third_job, _ = listening(work, database, "third")
    new.wait_until(lambda: new_job.has_checkpointed(2), "a checkpoint", poll_s=0.1)
    shutil.copytree(new_job.state, third_job.state)
    third = third_job.start()
    third.wait_until(lambda: database.count("wmstream_progress WHERE epoch = 3"), "the fence", poll_s=0.05)
    send(new_port, 4)
    assert "another process has taken over" in new.wait(code=1).stderr
    assert database.rows("SELECT * FROM t") == [(1,), (3,)]


def test_a_database_that_has_lost_commits_or_its_table_stops_the_job(work, database):
    database.execute("CREATE TABLE t (n int)")
    job, port = listening(work, database)
    process = job.start()
    send(port, 1, 2)
    process.wait_until(lambda: job.has_checkpointed(2), "a checkpoint", poll_s=0.1)
    database.execute("ALTER TABLE t RENAME TO gone")
    send(port, 3)
    assert 'relation "public.t" does not exist' in process.wait(code=1).stderr
    assert "cannot be withdrawn" in work.wmctl("rewind", job.state, 0, code=2).stderr
    database.execute("ALTER TABLE gone RENAME TO t; UPDATE wmstream_progress SET lines = 1")
    assert "has written 2 rows to PostgreSQL table t, but wmstream_progress counts only 1" in job.run(code=3).stderr


def test_secrets_stay_out_of_state_plans_and_messages(work, database):
    secret = "s3cr3t p@ss&w/rd+"
    database.execute(f"""
        CREATE ROLE {database.name} LOGIN SUPERUSER PASSWORD '{secret}';
        CREATE SCHEMA "my schema"; CREATE TABLE "my schema".t (n int)""")
    work.write("in.jsonl", [{"n": 1}])
    encoded, schema = "s3cr3t%20p%40ss%26w%2Frd%2B", "currentSchema=%22my+schema%22&reWriteBatchedInserts=true"
    base, bare = f"jdbc:postgresql://{database.address}?{schema}", {"username": database.name, "password": secret}
    ways = [
        {"url": base} | bare,
        {"url": f"{base}&user={database.name}&password={encoded}"},
        {"url": f"jdbc:postgresql://{database.name}:{encoded}@{database.address}?{schema}"},
        {"url": base, "username": database.name, "password": "${SECRET}"},
    ]
    for number, options in enumerate(ways, 1):
        script = loading(database, "n INT", **options)
        said = [run(work, script, "--fresh", "--accept-loss", env={"SECRET": secret})]
        said += [work.wmstream("check", "job.sql", env={"SECRET": secret}), work.wmctl("show", "job.state", "--json")]
        said += [run(work, script.replace("'table-name'", "'table-nam'"), code=2, env={"SECRET": secret})]
        assert database.count('"my schema".t') == number
        assert not re.search(f"s3cr3t|{PASSWORD}", "".join(process.stdout + process.stderr for process in said))
        assert not re.search(f"s3cr3t|{PASSWORD}".encode(), b"".join(tree(work / "job.state").values()))

    for password in ("s3cr3t@s3cr3t", "s3cr3t/s3cr3t", "1/s3cr3t", "1?s3cr3t=s3cr3t", "s3cr3t%zz"):
        said = refusal(work, loading(database, "n INT", url=f"jdbc:postgresql://{USER}:{password}@{database.address}"))
        assert "percent-encoded" in said and "s3cr3t" not in said
    said = refusal(work, loading(database, "n INT", url=f"{base}&password=s3cr3t&s3cr3t=1"))
    assert "percent-encoded" in said and "s3cr3t" not in said
    assert "its parameter sslMode is not" in refusal(work, loading(database, "n INT", url=f"{base}&sslMode=disable"))
