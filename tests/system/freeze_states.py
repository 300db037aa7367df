"""Makes an archive for tests/states: jobs that between them hold every kind of state, each killed in mid-run.

    freeze_states.py ARCHIVE [JOB...]

When a followed table with no watermark gets its turn is the clock's decision. So no output here may mix such a table's
rows with another's, or the last run could write them in several orders."""

import contextlib
import functools
import gzip
import json
import random
import re
import shutil
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from frozen_jobs import frozen_job
from harness import DEFAULT_JOB, Workspace, to_bytes
from operator_scripts import BOUNDS, COLUMNS, DECLARATIONS, NUMBERED, operator_script, operator_tables, windows
from postgres_server import Server
from sql_jobs import files, table
from web_servers import avro_bytes, framed

START_MS = 1_761_400_000_000  # The day before Berlin's clocks went back in 2025.
MINUTE_MS = 60_000
SCRIPT_ROWS = 750
HEAD_LINES = 150
STATE = {"dir": "state", "checkpoint_interval": "never", "retain": 1, "history": "0s"}
SPILLED = STATE | {"memory": "64KiB"}


@dataclass
class Case:
    job: dict | str  # A job file or a script.
    inputs: dict  # For each file, the lines that it gets a third at a time. The first is called `input`.
    fixed: dict = field(default_factory=dict)  # Files that are whole from the start.
    removed: tuple = ()  # Those of them that go after the first third.
    settings: tuple = ()  # For the runs that are killed.
    before: dict | str | None = None  # The job that it is changed from, after HEAD_LINES of each input.


def events(count=600, step_ms=3 * MINUTE_MS, seed=1):
    """Some are late, and some are rejected."""
    rng, lines = random.Random(seed), []
    keys, numbers = [1, -2.5, "a", "é", None, True], [7, -3, 2, 0.1, 2**63, 1e60, None]
    for i in range(count):
        time_ms = START_MS + i // 4 * 4 * step_ms - (int(rng.expovariate(1 / 90)) * MINUTE_MS if i % 3 == 1 else 0)
        event = {"ts": time_ms, "ns": time_ms * 10**6 + rng.randrange(10**6), "k": rng.choice("abc")}
        event |= {"visitor": rng.randrange(2000), "n": rng.randint(-6, 9), "mixed": rng.choice(keys)}
        event |= {"x": rng.choice(numbers), "v": rng.choice([*keys, [1], "a value too long to be kept in place"])}
        lines.append(event if i % 97 != 50 else "not JSON")
    return lines


def job_file(**settings):
    usual = {
        "watermark": {"type": "bounded", "delay": "5m"},
        "key": ["k"],
        "window": {"type": "tumbling", "size": "1h", "allowed_lateness": "2h"},
        "aggregates": {"count": "count()", "total": "sum(n)"},
        "state": STATE,
    }
    return {name: value for name, value in (DEFAULT_JOB | usual | settings).items() if value is not None}


def on_events(lines=None, **settings):
    return Case(job_file(**settings), {"input.jsonl": lines or events()})


AGGREGATES = (
    {name: f"{name}(x)" for name in ("sum", "min", "max", "avg", "stddev")}
    | {name: f"{name}(v)" for name in ("count", "first", "last", "first_arrived", "collect")}
    | {name: f"{name}(v)" for name in ("count_distinct", "approx_count_distinct")}
    | {name: f"{name}(v, n)" for name in ("min_by", "max_by")}
    | {"events": "count()", "median": "percentile(x, 0.5)", "text": "max(upper(k))"}
)
EVERY_AGGREGATE = {"key": ["mixed"], "aggregates": AGGREGATES, "time": "ns", "timezone": "Europe/Berlin"}
NO_WINDOW = {"key": None, "window": None, "aggregates": None}
HALF_HOURS = {"type": "tumbling", "size": "30m"}


def csv_case():
    """Its header, decimal comma, order of day and month and repeated hour are all learnt from the input."""
    times = (time.gmtime(START_MS // 1000 + 3 * 3600 + 180 * i + (7200 if i < 221 else 3600)) for i in range(600))
    lines = [f"{time.strftime('%d/%m/%Y %H:%M', at)};{'abc'[i % 3]};{i % 7},5" for i, at in enumerate(times)]
    aggregates = {"total": "sum(n)", "open": "first(n)"}
    job = job_file(source="input.csv", time="ts", timezone="Europe/Berlin", aggregates=aggregates, window="4h")
    return Case(job, {"input.csv": ["ts;k;n", *lines]})


def side_by_side_case():
    """Each file is gone back to, under its own header."""
    inputs = {
        "input.csv": ["ts,k,n", *(f"{START_MS + i},a,{i}" for i in range(300))],
        "second.csv": ["n;ts;k", *(f"{i},5;{START_MS + i};b" for i in range(300))],
    }
    return Case(job_file(source={"path": "*.csv", "order": "name"}), inputs)


def job_file_cases():
    lines = events(700)
    counted = [{"ts": i, "k": "a", "n": i} for i in range(7500)]
    visits = [{"ts": i, "k": i % 901, "n": 1} for i in range(3000)]
    headed = [f"{i * MINUTE_MS},{i % 3},{i % 7}" if i % 100 else ("ts,k,n", "ts,n,k")[i == 100] for i in range(300)]
    fields = {"ts": "int(0, 9000)", "k": "choice('a', 'b')", "n": "int(0, 9)"}
    two_sources = job_file(source=[{"path": "input.jsonl"}, {"path": "second.jsonl"}])
    clocked = ("watermark.interval=1ms", "watermark.max_ahead=1h")
    return {
        "tumbling": on_events(**EVERY_AGGREGATE, window={"size": "4h", "offset": "1h", "allowed_lateness": "2h"}),
        "sliding": on_events(**EVERY_AGGREGATE, window={"size": "8h", "slide": "3h"}),
        "calendar": on_events(**EVERY_AGGREGATE, window={"calendar": "day"}),
        "session": on_events(**EVERY_AGGREGATE, window={"gap": "40m", "allowed_lateness": "2h"}),
        "spilled_slices": on_events(visits, window={"size": "2s", "slide": "1s"}, state=SPILLED),
        "spilled_sessions": on_events(visits, window={"gap": "1s"}, state=SPILLED),
        "fragments": on_events(counted, window={"gap": "1h"}, aggregates={"all": "collect(n)"}),
        "registers": on_events(counted, aggregates={"estimate": "approx_count_distinct(n)"}),
        "having": on_events(having="total > 3 and max(n) > 1"),
        "top": on_events(top={"n": 2, "by": "total"}),
        "early": Case(
            job_file(window={"size": "5h", "early": "1d"}), {"input.jsonl": lines}, settings=("window.early=1ms",)
        ),
        "clocked": Case(two_sources, {"input.jsonl": lines, "second.jsonl": events(seed=2)}, settings=clocked),
        "rotated": Case(
            job_file(source={"path": "*.log*", "order": "name"}),
            {"input.log": lines[100:]},
            {"2.log.gz": gzip.compress(to_bytes(lines[50:100])), "1.log": lines[:50]},
            removed=("1.log",),
        ),
        "csv": csv_case(),
        "side_by_side": side_by_side_case(),
        "pass_through": on_events(**NO_WINDOW, where="n > 0", output={"path": "out.csv"}),
        "rolled": on_events(
            window=HALF_HOURS,
            output=[{"path": "out.csv", "roll": "2KiB"}, {"path": "out.jsonl"}],
            late={"path": "late.jsonl", "roll": "4KiB"},
        ),
        "whole_files": on_events(
            window=HALF_HOURS,
            key=["k", "n"],
            output=[
                {"path": "out.parquet", "compression": "none", "roll": {"size": "16KiB", "interval": "1d"}},
                {"path": "out", "format": "csv", "compression": "gzip", "partition_by": ["k"]}
                | {"roll": {"period": "8h", "interval": "1d"}},
            ],
        ),
        "changed": Case(
            job_file(aggregates={"most": "max(n)", "total": "sum(n)"}, window="1d", where="n != 0"),
            {"input.jsonl": lines},
            before=job_file(window="1d"),
        ),
        "http": on_events(source={"type": "http", "port": 1}),
        "http_csv": on_events(headed, source={"type": "http", "port": 1}, format="csv"),
        "listen": on_events(source={"type": "listen", "port": 1}),
        "socket": on_events(source={"type": "socket", "port": 1}),
        "stdin": on_events(source={"type": "stdin"}),
        "generator": Case(job_file(**NO_WINDOW, source={"type": "generator", "count": 2000, "fields": fields}), {}),
        "webhook": on_events(events(150), output={"type": "webhook", "url": "${URL}"}),
    }


SETTINGS = {f"state.{name}": value for name, value in STATE.items()}
SETTINGS |= {name: f"results/{name}.jsonl" for name in ("late", "rejected")}
TYPES = (
    "k, v, ts, v > 4 AS high, CAST(v AS DOUBLE) / 3 AS third, CAST(v AS DECIMAL(30, 2)) * -1.25 AS price, "
    "NULLIF(v, 3) AS maybe, SUBSTRING(k FROM 59) AS tail, nums, ROW(v, 'r') AS pair, MAP['m', v] AS named, "
    "CAST(k AS BYTES) AS raw_bytes, CAST(ts AS DATE) AS on_day, CAST(ts AS TIMESTAMP_LTZ(9)) AS instant"
)
CALLS = (
    "COUNT(*), COUNT(DISTINCT v), SUM(v), SUM(DISTINCT v), SUM(third), SUM0(price), $SUM0(maybe), AVG(price), "
    "VAR_POP(v), VAR_SAMP(third), VARIANCE(price), STDDEV_POP(v), STDDEV_SAMP(v), STDDEV(third), MIN(v), MAX(price), "
    "MIN(tail), MAX(third), MIN_BY(tail, v), MAX_BY(v, third), FIRST_VALUE(tail), LAST_VALUE(maybe), "
    "SINGLE_VALUE(DISTINCT on_day), ARRAY_AGG(maybe), COLLECT(tail), LISTAGG(tail), JSON_ARRAYAGG(v), "
    "JSON_OBJECTAGG(tail VALUE 1), PERCENTILE(v, 0.5), APPROX_PERCENTILE(third, 0.9), APPROX_COUNT_DISTINCT(v)"
)
FRAMED = ("SUM(v)", "COUNT(DISTINCT v)", "MIN(tail)", "FIRST_VALUE(v)", "LISTAGG(tail)")


def over(frame, *calls, source="typed"):
    return f"SELECT v, {', '.join(call + ' OVER w' for call in calls)} FROM {source} WINDOW w AS ({frame})"


def matched(pattern, define, skip="PAST LAST ROW"):
    measures = "MEASURES FIRST(B.v) AS opening, SUM(B.v) AS total"
    return (
        f"SELECT * FROM typed MATCH_RECOGNIZE (PARTITION BY high ORDER BY ts {measures} "
        f"AFTER MATCH SKIP {skip} PATTERN {pattern} DEFINE {define})"
    )


AGGREGATED = {
    "tumble": f"SELECT high, {CALLS} FROM {windows('TUMBLE', 'typed', 4)} GROUP BY high, {BOUNDS}",
    "cumulate": f"SELECT high, {CALLS} FROM {windows('CUMULATE', 'typed', 4, 8)} GROUP BY high, {BOUNDS}",
    "sessions": f"SELECT {CALLS} FROM {windows('SESSION', 'typed', 3)} GROUP BY k, {BOUNDS}",
    "grouped": f"SELECT {CALLS} FROM typed GROUP BY k",
    "regrouped": f"SELECT {CALLS} FROM latest GROUP BY RIGHT(k, 1), high",
}
# What an operator stores depends on its query too. These are the forms that the operator scripts leave out.
FORMS = {
    "every_type": "SELECT t.* FROM typed AS t JOIN b ON t.k = b.k AND t.v = b.v",
    "semi_join": "SELECT k, v FROM a WHERE k IN (SELECT k FROM b WHERE v > 6)",
    "anti_join": "SELECT k, most FROM totals AS t WHERE NOT EXISTS (SELECT * FROM b WHERE b.k = t.k AND b.v > t.most)",
    "full_interval_join": "SELECT a.v, b.v FROM a FULL JOIN b "
    "ON a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '2' SECOND AND a.ts",
    "top_of_appends": f"SELECT k, v FROM {NUMBERED.format('MOD(v, 3)', 'v DESC, k DESC', 'a')} WHERE place <= 3",
    "last_row": "SELECT k, v FROM versions",
    "limited": f"SELECT k, v FROM a LIMIT {SCRIPT_ROWS * 5 // 6}",
    "over_rows": over("PARTITION BY high ORDER BY ts ROWS 5 PRECEDING", *FRAMED),
    "over_range": over("PARTITION BY k ORDER BY ts RANGE INTERVAL '3' SECOND PRECEDING", *FRAMED),
    "over_all": over("PARTITION BY k ORDER BY ts", *FRAMED, "LAG(v, 2)"),
    "over_arrivals": over("PARTITION BY k ORDER BY pt ROWS 2 PRECEDING", "SUM(v)", source="clocked"),
    "over_updates": over("PARTITION BY RIGHT(k, 2) ORDER BY v", "SUM(v)", source="latest"),
    "match_sums": matched("(B+ C)", "B AS SUM(B.v) < 60, C AS C.v IN (0, 9)"),
    "match_overlaps": matched("(B+? C)", "C AS C.v = FIRST(B.v) AND SUM(B.v) > 30", "TO NEXT ROW"),
}


def script(text, **settings):
    return "".join(f"SET '{name}' = '{value}';\n" for name, value in (SETTINGS | settings).items()) + text


def on_tables(text, **settings):
    """The table `a` is the file called `input`. Only it has lines to reject, and the lookup table never changes."""
    a, b, changes = (text.splitlines() for text in operator_tables(SCRIPT_ROWS).values())
    b, changes = ([line for line in lines if line != "not JSON"] for lines in (b, changes))
    text = re.sub(r"(TABLE names .*)\.\./b\.", r"\1names.", text).replace("../a.", "input.").replace("../", "")
    tables = {"input.jsonl": a, "b.jsonl": b, "changes.jsonl": changes}
    return Case(script(text, **settings), tables, {"names.jsonl": b})


def of_queries(queries, **settings):
    text = DECLARATIONS + f"CREATE VIEW typed AS SELECT {TYPES} FROM a;\n"
    text += f"CREATE VIEW latest AS SELECT * FROM {NUMBERED.format('k', 'ts DESC', 'typed')} WHERE place = 1;\n"
    for name, query in queries.items():
        options = f"'connector' = 'filesystem', 'path' = 'results/{name}.jsonl', 'format' = 'debezium-json'"
        text += f"CREATE TABLE {name} WITH ({options}) AS {query};\n"
    return on_tables(text, **settings)


def changed_script():
    def queries(calls, joined):
        return {
            "windowed": f"SELECT k, {calls} FROM {windows('TUMBLE', 'a', 30)} GROUP BY k, {BOUNDS}",
            "joined": f"SELECT {joined} FROM a JOIN a AS b ON a.k = b.k AND a.v < b.v",
        }

    case = of_queries({"added": "SELECT v FROM b"} | queries("MAX(v), SUM(v)", "b.v, a.k"))
    case.before = of_queries(queries("COUNT(*), SUM(v)", "a.v, a.k, b.v")).job
    return case


def postgresql_case():
    def jdbc(name, columns):
        return table(name, columns, connector="jdbc", url="${URL}", table_name=name)

    database = """CREATE TABLE names AS SELECT v, 'name ' || v AS name FROM generate_series(0, 8) AS v;
        CREATE TABLE out_rows (v int, name text);
        CREATE TABLE out_totals (v int PRIMARY KEY, n bigint);"""
    text = files("a", COLUMNS + ", pt AS PROCTIME()", "input.jsonl") + jdbc("names", "v INT, name STRING")
    text += jdbc("out_rows", "v INT, name STRING") + jdbc("out_totals", "v INT PRIMARY KEY NOT ENFORCED, n BIGINT")
    text += """INSERT INTO out_rows SELECT a.v, name FROM a JOIN names FOR SYSTEM_TIME AS OF a.pt AS n ON a.v = n.v;
        INSERT INTO out_totals SELECT a.v, COUNT(*) FROM a JOIN names ON a.v = names.v GROUP BY a.v;"""
    return Case(script(text), {"input.jsonl": operator_tables(300)["a.jsonl"].splitlines()}, {"database.sql": database})


def kafka_case(text, topics, messages, schemas=()):
    partitions = topics | {f"{name}-wmstream-progress": 1 for name in topics if name.startswith("out")}
    empty = {name: {"partitions": count, "messages": []} for name, count in partitions.items()}
    fixed = {"topics.json": json.dumps(empty), "schemas.json": json.dumps(schemas)}
    return Case(script(text), {"input.jsonl": messages}, fixed)


def kafka_cases():
    def topic(name, columns, connector, **options):
        return table(name, columns, connector=connector, properties__bootstrap__servers="${BROKERS}", **options)

    rng, upserts = random.Random(1), []
    for i in range(300):
        k, v = rng.randrange(40), rng.randrange(10)
        upserts.append(["keyed", 0, START_MS + i, json.dumps({"k": k}), json.dumps({"k": k, "v": v}) if v else None])
    formats = {"key__format": "json", "value__format": "json"}
    of_upserts = topic("keyed", "k INT PRIMARY KEY NOT ENFORCED, v INT", "upsert-kafka", topic="keyed", **formats)
    of_upserts += topic("sink", "v INT PRIMARY KEY NOT ENFORCED, k INT", "upsert-kafka", topic="out", **formats)
    of_upserts += "INSERT INTO sink SELECT v, k FROM keyed;"

    schema = {"type": "record", "name": "row", "fields": [{"name": "v", "type": "int"}]}
    values = (framed(1, avro_bytes(schema, {"v": i % 7})).decode("latin-1") for i in range(300))
    records = [[f"in{i % 2}", 0, START_MS + 100 * i, None, value] for i, value in enumerate(values)]
    columns = "v INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', WATERMARK FOR ts AS ts"
    avro = {"format": "avro-confluent", "avro_confluent__url": "${REGISTRY}"}
    of_avro = topic("a", columns, "kafka", topic_pattern="in[01]", **avro)
    of_avro += topic("sink", "v INT, n BIGINT", "kafka", topic="out", format="json")
    of_avro += f"INSERT INTO sink SELECT v, COUNT(*) FROM {windows('TUMBLE', 'a', 7)} GROUP BY v, {BOUNDS};"
    return {
        "kafka_upserts": kafka_case(of_upserts, {"keyed": 1, "out": 2}, upserts),
        "kafka_avro": kafka_case(of_avro, {"in0": 1, "in1": 1, "out": 1}, records, [schema]),
    }


def script_cases():
    spilled = {"state.memory": "64KiB"}
    directory = files("parts", "k STRING, v INT", "results/parts", "csv", sink__rolling_policy__file_size="8kb")
    expiring = {"totalled": "SELECT * FROM totals", "joined": "SELECT a.v, b.v FROM a JOIN a AS b ON a.k = b.k"}
    return {
        "appending": on_tables(operator_script("appending", 1).text, **spilled),
        "updating": on_tables(operator_script("updating", 1).text, **spilled),
        "aggregates": of_queries(AGGREGATED),
        "forms": of_queries(FORMS),
        "expiring": of_queries(expiring, **{"table.exec.state.ttl": "36500 d"}),
        "directory": on_tables(DECLARATIONS + directory + "INSERT INTO parts SELECT k, v FROM a;"),
        "changed_script": changed_script(),
        "postgresql": postgresql_case(),
    } | kafka_cases()


def write_job(work, name, job):
    if isinstance(job, str):
        return work.write(f"{name}/job.sql", job)
    return work.write(f"{name}/job.json", json.dumps(job, indent=2))


def take_third(job, number, settings, is_done):
    process = job.feed(number, "--threads", 3, *(word for setting in settings for word in ("--set", setting)))
    process.wait_until(lambda: job.has_taken(number) and is_done(), "the input to be read", poll_s=0.1)
    time.sleep(0.5)  # Any moment would do for the kill, but a later one leaves more state and output.
    assert process.kill(), process.stderr


def freeze(work, scratch, name, case, postgres):
    """Leaves the job's directory in `work`, having run a copy of it to the end in `scratch`."""
    for path, content in case.fixed.items():
        work.write(f"{name}/{path}", content)
    head = HEAD_LINES if case.before else 0
    for path, lines in case.inputs.items():
        work.write(f"{name}/{path}", lines[:head]).with_suffix(".all").write_bytes(to_bytes(lines[head:]))
    if case.before:
        work.wmstream("run", write_job(work, name, case.before), "--set", "source.at_end=pause")
    write_job(work, name, case.job)
    with frozen_job(work, name, postgres) as job:
        least_read = head + len(job.third(0)) * 4 // 5 + 1
        checkpointing = (*case.settings, "state.checkpoint_interval=200ms")
        take_third(job, 0, checkpointing, lambda: job.has_checkpointed(least_read))
        for path in case.removed:
            (job.directory / path).unlink()
        take_third(job, 1, case.settings, lambda: True)
        job.freeze()
    shutil.rmtree(job.state / "working.rocksdb")

    shutil.copytree(job.directory, scratch / name)
    with frozen_job(scratch, name, postgres) as copy:
        copy.resume("--threads", 3)
        for path, content in copy.outputs().items():
            work.write(f"{name}/expected/{path}", content)


def make_archive(path, names=()):
    cases = job_file_cases() | script_cases()
    with contextlib.ExitStack() as stack:

        def temporary():
            return Path(stack.enter_context(tempfile.TemporaryDirectory()))

        @functools.cache
        def postgres():
            server = stack.enter_context(contextlib.closing(Server()))
            server.start()
            return server

        work, scratch = (stack.enter_context(contextlib.closing(Workspace(temporary(), temporary()))) for _ in range(2))
        for name in names or cases:
            print(name, flush=True)
            freeze(work, scratch, name, cases[name], postgres)
        with tarfile.open(path, "w:xz", preset=9) as archive:
            for name in names or cases:
                archive.add(work / name, name)


if __name__ == "__main__":
    make_archive(sys.argv[1], sys.argv[2:])
