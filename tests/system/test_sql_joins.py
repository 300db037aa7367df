"""Joins and subqueries: their tables against SQLite's, their bytes under any settings, and what time does to them."""

import itertools
import json
import random
import re
import shutil
import sqlite3

import pytest

from harness import WMSTREAM, read_bytes
from sql_jobs import files, refusal, run, select, table
from sql_tables import table_difference

SEED = 20260301
EVENTS = files(
    "events",
    "side INT, id INT, k INT, v INT, pad STRING, ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), pt AS PROCTIME(), "
    "WATERMARK FOR ts AS ts - INTERVAL '2' SECOND",
    "events.jsonl",
)
SIDES = "".join(f"CREATE VIEW {name} AS SELECT * FROM events WHERE side = {i};\n" for i, name in enumerate("lr"))
# These change as rows come, and often have equal rows.
CHANGING = "".join(
    f"CREATE VIEW c{name} AS SELECT id % 3 AS id, MAX(k) AS k, SUM(v) % 5 AS v, MIN(pad) AS pad "
    f"FROM {name} GROUP BY id % 45, id % 3;\n"
    for name in "lr"
)
TYPES = ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
PAIR = "SELECT a.id AS x, b.id AS y, CASE WHEN COALESCE(a.pad, b.pad) > 'ppp' THEN 1 END AS z FROM"
SAME_WINDOW = "a.window_start = b.window_start AND a.window_end = b.window_end"


def event(side, id=0, k=1, v=1, ms=0, pad=""):
    return json.dumps({"side": side, "id": id, "k": k, "v": v, "ms": ms, "pad": pad}) + "\n"


def random_events():
    """One key has a third of them, and none is late."""
    rng = random.Random(SEED)
    return [
        event(
            rng.randrange(2),
            id,
            rng.choice([None, 0, 0, 0, 0, 0, *(rng.randrange(40) for _ in range(9))]),
            rng.choice([None, *range(9)]),
            id * 250 - rng.randrange(4) * 500,
            "p" * rng.choice([0, 3, 900]),
        )
        for id in range(220)
    ]


def unbounded(left, right):
    alone = f"SELECT a.id AS x, a.v AS y, a.k AS z FROM {left} a WHERE"
    return [
        *(f"{PAIR} {left} a {join} {right} b ON a.k = b.k AND a.v > b.v AND a.v < 8" for join in TYPES),
        f"{PAIR} {left} a FULL JOIN {right} b ON a.k IS NOT DISTINCT FROM b.k AND a.v = b.v",
        f"{alone} k IN (SELECT k FROM {right})",
        f"{alone} EXISTS (SELECT 1 FROM {right} b WHERE b.k = a.k AND b.v > a.v)",
        f"{alone} NOT EXISTS (SELECT 1 FROM {right} b WHERE b.k = a.k AND b.v < a.v)",
        f"{alone} v NOT IN (SELECT v FROM {right} b WHERE b.k = a.k)",
        f"{alone} ((k, v) IN (SELECT k, v FROM {right} WHERE v < 2 AND k > 0)) IS NULL OR id = 1",
        f"{alone} v >= (SELECT COUNT(*) FROM {right} b WHERE b.k = a.k)",
    ]


def bounded():
    near = "b.ts BETWEEN a.ts - INTERVAL '1' SECOND AND a.ts + INTERVAL '3' SECOND"
    ahead = "b.ts > a.ts + INTERVAL '4' SECOND AND b.ts < a.ts + INTERVAL '9' SECOND"
    alone = "SELECT a.id AS x, a.v AS y, a.k AS z FROM wl a WHERE"
    return [
        *(f"{PAIR} l a {join} r b ON a.k = b.k AND a.v >= b.v AND {near}" for join in TYPES),
        f"{PAIR} l a FULL JOIN r b ON a.v = b.v AND {ahead}",
        f"{PAIR} l a LEFT JOIN r m ON a.k = m.k AND a.ts = m.ts LEFT JOIN r b ON b.ts = m.ts",
        *(f"{PAIR} wl a {join} wr b ON a.k = b.k AND a.v >= b.v AND {SAME_WINDOW}" for join in TYPES),
        f"{alone} EXISTS (SELECT 1 FROM wr b WHERE b.k = a.k AND b.v > a.v AND {SAME_WINDOW})",
        f"{alone} v NOT IN (SELECT v FROM wr b WHERE b.k = a.k AND {SAME_WINDOW})",
    ]


def sqlite_rows(events, query):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE events (side, id, k, v, ts, pad)")
    database.executemany("INSERT INTO events VALUES (:side, :id, :k, :v, :ms, :pad)", map(json.loads, events))
    database.executescript(SIDES + CHANGING)
    for name in "lr":
        window = "(ts + 5000) / 5000"
        database.execute(f"CREATE VIEW w{name} AS SELECT *, {window} window_start, {window} window_end FROM {name}")
    rows = database.execute(re.sub(r"INTERVAL '(\d+)' SECOND", r"\g<1>000", query)).fetchall()
    database.close()
    return rows


@pytest.mark.parametrize(
    ("kind", "queries"),
    [
        ("update", unbounded("l", "r")),
        ("update", unbounded("cl", "cr")),
        ("update", unbounded("l", "cr")[1:8] + unbounded("cl", "r")[1:8]),
        ("append", bounded()),
    ],
    ids=["appending", "changing", "mixed", "bounded"],
)
def test_joins_give_sqlites_tables_in_the_same_bytes_under_any_settings(work, kind, queries):
    events = random_events()
    query = "\nUNION ALL ".join(f"SELECT {i} AS part, * FROM ({each})" for i, each in enumerate(queries))
    windows = "".join(
        f"CREATE VIEW w{name} AS SELECT * FROM TUMBLE(TABLE {name}, DESCRIPTOR(ts), INTERVAL '5' SECOND);\n"
        for name in "lr"
    )
    script = EVENTS + SIDES + CHANGING + windows + query
    rows = sqlite_rows(events, query)
    assert {row[0] for row in rows} == set(range(len(queries)))

    work.write("events.jsonl", "".join(events))
    run(work, script, "--state", "whole", "--output", "whole.jsonl", "--threads", "1")
    expected = [json.dumps(dict(zip(("part", "x", "y", "z"), row, strict=True))) for row in rows]
    assert table_difference(work.read("whole.jsonl").decode(), "\n".join([kind, *expected])) is None

    for count, threads, batch_rows, at_end in ((90, 3, 1, "pause"), (160, 1, 7, "pause"), (220, 2, 64, "finish")):
        work.append("pieces/events.jsonl", "".join(events[:count])[len(work.read("pieces/events.jsonl")) :])
        work.write("pieces/job.sql", script)
        settings = (f"threads={threads}", f"batch_rows={batch_rows}", "state.memory=64KiB", f"source.at_end={at_end}")
        flags = [word for setting in settings for word in ("--set", setting)]
        work.wmstream("run", "job.sql", "--output", "out.jsonl", *flags, cwd=work / "pieces")
    assert work.read("pieces/out.jsonl") == work.read("whole.jsonl")
    work.wmctl("verify", "pieces/job.state")


def test_a_temporal_join_finds_each_rows_version_under_any_settings(work):
    events = random_events()
    rows = [json.loads(line) for line in events]
    # The view drops a version that comes after a later one. As in Flink, a null key has versions too.
    versions = {}
    for row in rows:
        of_key = versions.setdefault(row["k"], [])
        if row["side"] == 1 and (not of_key or row["ms"] >= of_key[-1]["ms"]):
            of_key.append(row)
    expected = set()
    for row in (row for row in rows if row["side"] == 0):
        version = [{"v": None}, *(each for each in versions[row["k"]] if each["ms"] <= row["ms"])][-1]
        expected.add((row["id"], version["id"] if (version["v"] or 0) > 2 else None))

    work.write("events.jsonl", "".join(events))
    script = f"""{EVENTS}{SIDES} CREATE VIEW latest AS SELECT * FROM
        (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS place FROM r) WHERE place = 1;
        SELECT a.id, b.id FROM l a LEFT JOIN latest FOR SYSTEM_TIME AS OF a.ts b ON a.k = b.k AND b.v > 2"""
    found = select(work, script, "--threads", "1")
    assert sorted(found) == sorted(expected)
    assert select(work, script, "--threads", "3", "--set", "batch_rows=1", "--set", "state.memory=64KiB") == found


@pytest.mark.parametrize(
    ("tables", "bound"),
    [
        ("l a JOIN w", "a.t >= w.e - INTERVAL '5' SECOND"),
        ("w JOIN l a", "w.e < a.t + INTERVAL '3' SECOND AND a.t <= w.e"),
        ("l a JOIN w", "a.t + INTERVAL '1' SECOND > w.e + INTERVAL '2' SECOND"),
    ],
)
def test_a_join_with_windows_lets_go_of_the_rows_that_no_open_window_can_match(work, tables, bound):
    late = [event(0, 1000 + ms, k=0, ms=ms) for ms in (0, 5000, 30000)]
    work.write("events.jsonl", "".join(random_events() + late))
    views = """CREATE VIEW l AS SELECT *, CAST(ts AS TIMESTAMP(3)) AS t FROM events WHERE side = 0;
        CREATE VIEW w AS SELECT k, {} AS e, COUNT(*) AS n FROM TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '5' SECOND)
        GROUP BY k, window_start, window_end;"""
    found, held = {}, {}
    # The second is the same time, but the planner cannot tell.
    for end in ("window_end", "GREATEST(window_end, window_start)"):
        script = f"{EVENTS}{views.format(end)} SELECT a.id, w.n, a.pad FROM {tables} ON a.k = w.k AND {bound}"
        found[end] = select(work, script, "--set", "source.at_end=pause")
        held[end] = work.wmctl("state", "job.state", "--operator", "2", "--json").stdout.count("ppp" * 100)
    assert found["window_end"] == found[end] and len(found[end]) > 20
    assert held["window_end"] < held[end] / 3


def test_an_unmatched_row_is_written_as_soon_as_the_watermark_allows(work):
    script = f"""{EVENTS}{SIDES} SELECT a.id, b.id AS paid FROM l a LEFT JOIN r b
        ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND"""
    for line, written in (
        (event(0, 1, ms=1000) + event(1, 2, k=2, ms=8000), []),
        (event(1, 3, k=2, ms=8001), [{"id": 1, "paid": None}]),
    ):
        work.append("events.jsonl", line)
        run(work, script, "--output", "out.jsonl", "--set", "source.at_end=pause")
        assert work.rows("out.jsonl") == written


def test_an_unmatched_row_is_not_late_for_the_window_that_it_ends(work):
    work.write("events.jsonl", event(0, ms=999) + event(1, k=2, ms=5999) + event(1, k=2, ms=9000))
    query = """SELECT COUNT(*) FROM l a LEFT JOIN r b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '3' SECOND
        GROUP BY TUMBLE(a.ts, INTERVAL '1' SECOND)"""
    assert select(work, EVENTS + SIDES + query) == [(1,)]


@pytest.mark.parametrize(
    ("condition", "updates"), [("b.v < 3", False), ("b.v IN (1, 2)", True), ("b.v BETWEEN 1 AND 3", True)]
)
def test_a_where_makes_an_outer_join_append_only_where_flink_does(work, condition, updates):
    work.write("events.jsonl", event(0) + event(1))
    query = f"SELECT b.v FROM l a LEFT JOIN r b ON a.k = b.k WHERE {condition}"
    assert select(work, EVENTS + SIDES + query) == [("+I", 1) if updates else (1,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.id FROM l a JOIN r b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' SECOND",
        "SELECT a.id FROM TUMBLE(TABLE l, DESCRIPTOR(ts), INTERVAL '1' SECOND) a, "
        f"TUMBLE(TABLE r, DESCRIPTOR(ts), INTERVAL '1' SECOND) b WHERE a.k = b.k AND {SAME_WINDOW}",
    ],
    ids=["interval", "window"],
)
def test_a_row_whose_partners_have_expired_is_late(work, query):
    work.write("events.jsonl", event(1, 1, ms=500) + event(0, 2) + event(1, 3, ms=9000) + event(0, 4))
    assert select(work, EVENTS + SIDES + query, "--late", "late.jsonl") == [(2,)]
    assert len(work.rows("late.jsonl")) == 1


@pytest.mark.parametrize(("join", "rows"), [("JOIN", [(1, 3)]), ("LEFT JOIN", [(1, None), (1, None), (1, 3)])])
def test_a_condition_that_fails_rejects_only_that_pair(work, join, rows):
    work.write("events.jsonl", event(0, 1) + event(1, 2, v=0) + event(1, 3))
    query = f"SELECT a.id, b.id FROM l a {join} r b ON a.k = b.k AND a.v / b.v = 1"
    assert [row[-2:] for row in select(work, EVENTS + SIDES + query, "--rejected", "rejected.jsonl")] == rows
    assert ["a.v / b.v" in row["reason"] for row in work.rows("rejected.jsonl")] == [True]


def test_a_long_probe_and_many_copies_come_out_whole(work):
    work.write("events.jsonl", "".join(event(1, id, v=id % 2) for id in range(700)) + event(0, v=1) + event(0, v=1))
    copies = "(SELECT k, MAX(v) AS v FROM r GROUP BY id, k)"
    for right in ("r", copies):
        query = f"SELECT b.v FROM l a LEFT JOIN {right} b ON a.k = b.k AND a.v > b.v"
        assert select(work, EVENTS + SIDES + query, "--set", "batch_rows=100") == [("+I", 0)] * 700


NAMES = files("names", "k INT, name STRING", "names.csv", "csv")
LOOKUP = "SELECT e.id, n.name FROM events e LEFT JOIN names FOR SYSTEM_TIME AS OF e.pt n ON e.k = n.k"


def stored_bytes(work):
    return sum(path.stat().st_size for path in (work / "job.state").rglob("*.sst"))


def test_rows_are_not_held_for_a_table_that_has_ended(work):
    rng = random.Random(SEED)
    work.write("names.csv", "1,a\n")
    script = EVENTS + NAMES.replace("WITH (", "WITH ('at_end' = 'finish', ")
    script = script.replace("'json'", "'json', 'at_end' = 'pause'")
    for count in (100, 200):
        work.append("events.jsonl", "".join(event(0, pad=rng.randbytes(1000).hex()) for _ in range(100)))
        run(work, script + "SELECT pad, name FROM events e JOIN names n ON e.k = n.k", "--output", "out.jsonl")
        assert [row["name"] for row in work.rows("out.jsonl")] == ["a"] * count
        assert 0 < stored_bytes(work) < 50_000


def test_a_time_to_live_takes_rows_away(work):
    script = f"SET 'table.exec.state.ttl' = '1 ms'; {EVENTS}{SIDES} SELECT l.id, r.id AS met FROM l JOIN r USING (k)"
    for lines in (event(0, 1) + event(1, 2), event(1, 3)):
        work.append("events.jsonl", lines)
        run(work, script, "--output", "out.jsonl", "--set", "source.at_end=pause")
    assert work.rows("out.jsonl") == [{"id": 1, "met": 2}]


def test_a_lookup_table_is_read_first_and_again_when_it_has_changed(work):
    found = []
    for id, (names, expected) in enumerate(
        [("k,name\n1,a\n1,b\n2,c", ["a", "b"]), (None, ["a", "b"]), ("2,c\n", [None]), ("1,d\n", ["d"]), ("", [None])]
    ):
        if names is not None:
            work.write("names.csv", names)
        work.append("events.jsonl", event(0, id))
        at_end = "finish" if names == "" else "pause"
        flags = ("--output", "out.jsonl", "--threads", str(1 + id % 3), "--set", f"source.at_end={at_end}")
        run(work, EVENTS + NAMES + LOOKUP, *flags)
        found += [{"id": id, "name": name} for name in expected]
        assert work.rows("out.jsonl") == found


def test_a_drain_does_not_leave_a_lookup_table_half_loaded(work):
    work.write("names.csv", "".join(f"{k},name {k}\n" for k in range(60_000, 0, -1)))
    work.write("events.jsonl", event(0))
    work.write("job.sql", "SET 'state.memory' = '1MiB';" + EVENTS + NAMES + LOOKUP)
    job = work.spawn(WMSTREAM, "run", "job.sql", "--follow", "--drain", "--output", "out.jsonl")
    journal = work / "job.state/journal"
    job.wait_until(lambda: any(b"name 59000" in read_bytes(path) for path in journal.glob("*")), poll_s=0.001)
    job.stop()
    assert work.rows("out.jsonl") == [{"id": 0, "name": "name 1"}]


def kill_in_a_load(work, *command):
    """Returns the size of the first table that took long enough."""
    work.write("job.sql", "SET 'state.memory' = '64KiB';" + EVENTS + NAMES + LOOKUP)
    for count in (30_000, 60_000, 120_000, 240_000, 480_000):
        work.write("names.csv", "k,name\nbad,row\n" + "".join(f"{k},name {k}\n" for k in range(count, 0, -1)))
        work.write("events.jsonl", event(0) + event(0, 1, k=count))
        job = work.spawn(WMSTREAM, *command)
        job.wait_until(lambda: work.read("rejected.jsonl"), poll_s=0.001)
        job.kill()
        if not work.read("out.jsonl"):
            return count
        shutil.rmtree(work / "job.state")
        for name in ("out.jsonl", "rejected.jsonl"):
            (work / name).unlink()
    pytest.fail("each load was over before the kill")


@pytest.mark.parametrize("changes", [False, True])
def test_a_load_that_was_stopped_goes_on_unless_its_files_have_changed(work, changes):
    command = ("run", "job.sql", "--output", "out.jsonl", "--rejected", "rejected.jsonl")
    count = kill_in_a_load(work, *command)
    if changes:
        work.write("names.csv", "1,new\n")
    work.wmstream(*command)
    expected = ["new", None] if changes else ["name 1", f"name {count}"]
    assert [row["name"] for row in work.rows("out.jsonl")] == expected
    assert len(work.rows("rejected.jsonl")) == 1


def test_what_a_lookup_found_is_replayed_after_a_crash(work):
    def names_for(id):
        work.append("events.jsonl", event(0, id))
        job.wait_until(lambda: work.read("out.jsonl").count(b"\n") > id, "the row")
        return work.rows("out.jsonl")[id]["name"]

    work.write("names.csv", "1,old\n")
    work.write("job.sql", "SET 'execution.checkpointing.interval' = '1h';" + EVENTS + NAMES + LOOKUP)
    command = (WMSTREAM, "run", "job.sql", "--follow", "--output", "out.jsonl")
    job = work.spawn(*command)
    assert names_for(0) == "old"
    work.write("names.csv", "1,newer\n")
    ids = itertools.count(1)
    job.wait_until(lambda: names_for(next(ids)) == "newer", "the change", poll_s=0.1)
    job.kill()

    written = work.read("out.jsonl")
    work.write("names.csv", "1,the newest\n")
    job = work.spawn(*command)
    assert names_for(next(ids)) == "the newest"
    job.stop()
    assert work.read("out.jsonl").startswith(written)


def test_a_lookup_goes_with_windows_of_either_kind_of_time(work):
    work.write("names.csv", "1,a\n")
    work.write("events.jsonl", event(0) + event(0, ms=9000))
    view = "CREATE VIEW named AS " + LOOKUP.replace("e.id", "e.ts, e.pt") + ";"
    for time in ("ts", "pt"):
        query = f"SELECT name, COUNT(*) FROM named GROUP BY name, TUMBLE({time}, INTERVAL '1' SECOND)"
        rows = select(work, EVENTS + NAMES + view + query)
        assert {name for name, _ in rows} == {"a"}
        assert sum(count for _, count in rows) == 2


def test_an_interval_join_goes_by_processing_time_too(work):
    work.write("events.jsonl", event(0, 1) + event(0, 2, k=2) + event(1, 3))
    query = "SELECT a.id, b.id FROM l a LEFT JOIN r b ON a.k = b.k AND b.pt BETWEEN a.pt AND a.pt + INTERVAL '1' HOUR"
    assert select(work, EVENTS + SIDES + query) == [(1, 3), (2, None)]


def test_a_scalar_subquery_with_two_rows_rejects_the_row(work):
    work.write("events.jsonl", event(1) + event(1) + event(1, k=2, v=7) + event(0, 1) + event(0, 2, k=2))
    query = "SELECT id, (SELECT v FROM r WHERE r.k = l.k) FROM l"
    assert select(work, EVENTS + SIDES + query, "--rejected", "rejected.jsonl") == [("+I", 2, 7)]
    assert len(work.rows("rejected.jsonl")) == 1


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT 1 FROM l JOIN names FOR SYSTEM_TIME AS OF l.ts n ON l.k = n.k", "lacks a column with a WATERMARK"),
        ("SELECT 1 FROM l JOIN r FOR SYSTEM_TIME AS OF l.ts ON l.k = r.k", "lacks a key"),
        ("SELECT 1 FROM l JOIN keyed FOR SYSTEM_TIME AS OF l.ts d ON l.k > d.k", 'lacks "k"'),
        ("SELECT 1 FROM l JOIN keyed FOR SYSTEM_TIME AS OF l.ms d ON l.k = d.k", "has a WATERMARK or is PROCTIME()"),
        ("SELECT 1 FROM l FULL JOIN names FOR SYSTEM_TIME AS OF l.pt n ON l.k = n.k", "JOIN or LEFT JOIN"),
        ("SELECT 1 FROM l JOIN keyed FOR SYSTEM_TIME AS OF l.pt d ON l.k = d.k", "only a table of the filesystem"),
        ("SELECT 1 FROM l LEFT JOIN r ON l.v > RAND()", "only an inner join's condition"),
        ("SELECT 1 FROM l LEFT JOIN r ON l.v IN (SELECT k FROM names)", "a subquery in ON"),
        ("SELECT 1 FROM l JOIN r USING (name)", 'no column "name"'),
        ("SELECT 1 FROM l WHERE k IN (SELECT k, v FROM r)", "its query has 2 columns"),
        ("SELECT (SELECT k, v FROM r) FROM l", "must have one column"),
        ("SELECT 1 FROM l WHERE k IN (SELECT r.k + l.v FROM r)", "only in its WHERE"),
        ("SELECT 1 FROM l WHERE k IN (SELECT k FROM names UNION ALL SELECT k FROM r WHERE r.v = l.v)", "write a join"),
        ("SELECT 1 FROM TUMBLE(TABLE l, DESCRIPTOR(ts), INTERVAL '1' SECOND * (SELECT 2))", "not allowed here"),
    ],
)
def test_what_cannot_be_joined_is_refused_with_the_reason(work, query, words):
    keyed = table(
        "keyed", "k INT PRIMARY KEY NOT ENFORCED, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts", connector="datagen"
    )
    assert words in refusal(work, EVENTS + SIDES + NAMES + keyed + query)
