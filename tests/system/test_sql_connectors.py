"""The connectors and formats of a script's tables."""

import json
import os
import re
import shutil
import signal
import urllib.request

import pytest

from harness import WMSTREAM, Feeder, LineServer, free_port, json_lines, preloading
from sql_jobs import files, refusal, run, select, table, tree

PAIR = "n INT, s STRING"
SOURCE = files("t", PAIR, "in.jsonl")
COPY = "INSERT INTO o SELECT * FROM t;"
SHIM = preloading("fault_shim") | {"FAULT_TRACE": os.devnull}
PAUSE = ("--set", "source.at_end=pause")


def test_a_csv_row_that_spells_the_columns_is_a_header(work):
    work.write("in/a.csv", "1,a\n2,\n")
    work.write("in/b.csv", "S;extra;N\nb;x;3\n")
    work.write("in/c.csv", "n,s\n4,n\ns,n\nd,5\n")
    work.write("in/_SUCCESS", "not,data,at all\n")
    rows = select(work, files("t", PAIR, "in", "csv") + "SELECT * FROM t")
    assert rows == [(1, "a"), (2, ""), (3, "b"), (4, "n"), (5, "d")]


def test_a_list_of_words_keeps_the_one_that_names_its_column(work):
    work.write("in/a.csv", "a\nword\nWord\n")
    work.write("in/b.csv", "word\nb\nword\n")
    work.write("in/c.csv", "n,word\n1,c\nn,word\n2,word\n")
    rows = select(work, files("t", "word STRING", "in", "csv") + "SELECT * FROM t")
    assert [word for (word,) in rows] == ["a", "word", "Word", "b", "word", "c", "word"]


def test_csv_is_read_and_written_by_its_options(work):
    work.write("in.csv", "# 9|x\n1|'a|b'|1:2\nnil|nil|3:nil\n")
    options = {"csv__field_delimiter": "|", "csv__null_literal": "nil", "csv__array_element_delimiter": ":"}
    columns = PAIR + ", a ARRAY<INT>"
    source = files("t", columns, "in.csv", "csv", csv__allow_comments="true", csv__quote_character="''", **options)
    run(work, source + files("o", columns, "out.csv", "csv", csv__field_delimiter="\\t", csv__null_literal="-") + COPY)
    assert work.read("out.csv") == b'1\ta|b\t"1;2"\n-\t-\t"3;-"\n'


def test_raw_regex_and_metadata(work):
    work.write("logs/a.log", "GET 7\nnonsense\n")
    named = "verb STRING, size INT, file STRING METADATA FROM 'file.name', `file.path` STRING METADATA"
    script = files("t", named, "logs/*.log", "regex", regex__pattern="(?<verb>[A-Z]+) (?<size>[0-9]+)")
    assert select(work, script + "SELECT * FROM t") == [("GET", 7, "a.log", "logs/a.log")]
    assert len(work.rows("job.state/rejected.jsonl")) == 1
    run(work, files("t", "line BYTES", "logs", "raw") + files("o", "line BYTES", "out.txt", "raw") + COPY, "--fresh")
    assert work.read("out.txt") == work.read("logs/a.log")


def test_a_column_that_no_record_has_is_null_and_draws_a_warning(work):
    work.write("in.jsonl", [{"prices": 1}])
    process = run(work, files("t", "price INT", "in.jsonl") + "SELECT * FROM t")
    assert json_lines(process.stdout) == [{"price": None}]
    assert "table t: no record" in process.stderr and "prices" in process.stderr


def test_a_monitored_directory_is_followed(work):
    work.write("job.sql", files("t", PAIR, "in", source__monitor_interval="1 s") + "SELECT n FROM t")
    process = work.spawn(WMSTREAM, "run", "job.sql")
    process.wait_until((work / "job.state").exists)
    work.write("in/a", [{"n": 1}])
    process.wait_until(lambda: process.stdout == '{"n":1}\n')
    process.stop()


def test_a_statement_set_writes_each_table(work):
    work.write("in.jsonl", [{"n": 1, "s": "=abcd"}, {"n": 2}])
    script = f"""{SOURCE} {files("strict", "n INT, s VARCHAR(3) NOT NULL", "strict.csv", "csv")}
    {files("both_", "n BIGINT", "both")} {table("hole", PAIR, connector="blackhole")}
    EXECUTE STATEMENT SET BEGIN
      INSERT INTO strict SELECT * FROM t; INSERT INTO both_ SELECT n FROM t; INSERT INTO hole SELECT * FROM t;
      INSERT INTO both_ SELECT 10 * n FROM t;
    END;"""
    run(work, script)
    assert work.read("strict.csv") == b"1,=ab\n"
    assert sorted(row["n"] for row in work.rows("both/part-0.000001.json")) == [1, 2, 10, 20]
    assert [row["reason"].split(";")[0] for row in work.rows("job.state/rejected.jsonl")] == [
        "s is null, but is NOT NULL in table strict"
    ]
    run(work, "SET 'table.exec.sink.not-null-enforcer' = 'DROP';" + script, "--fresh")
    assert (work.read("strict.csv"), work.read("job.state/rejected.jsonl")) == (b"1,=ab\n", b"")
    (aside,) = work.path.glob("both.before-*")
    assert tree(aside) == tree(work / "both")


def test_starting_over_leaves_the_old_time_zone_behind(work):
    work.write("in.jsonl", [{"n": 0}])
    query = files("t", "n INT", "in.jsonl") + "SELECT CAST(TO_TIMESTAMP_LTZ(n, 3) AS STRING) FROM t"
    for zone, hour in {"Asia/Tokyo": "09", "Europe/Paris": "01"}.items():
        assert select(work, f"SET 'table.local-time-zone' = '{zone}';" + query) == [(f"1970-01-01 {hour}:00:00.000",)]


def test_partitions_are_directories_that_read_back(work):
    values = ["a/b c=é", "..", None, "x" * 300]
    work.write("in.jsonl", [{"n": n, "s": s, "d": "2025-01-31"} for n, s in enumerate(values)])
    parted = files("o", PAIR + ", d DATE", "out", after="PARTITIONED BY (d, s)")
    run(work, files("t", PAIR + ", d DATE", "in.jsonl") + parted + COPY)
    assert tree(work / "out") == {
        f"d=2025-01-31/s={name}/part-0.000001.json": b'{"n":%d}\n' % n
        for n, name in enumerate(["a%2Fb c%3Dé", "..", "__DEFAULT_PARTITION__"])
    }
    assert "too long for the name" in work.rows("job.state/rejected.jsonl")[0]["reason"]
    assert sorted(select(work, parted + "SELECT * FROM o")) == [(n, s, "2025-01-31") for n, s in enumerate(values[:3])]
    assert "PARTITIONED BY" in refusal(work, files("o", "n INT", "out") + "SELECT * FROM o", "--fresh")


@pytest.mark.parametrize("format", ["json", "parquet"])
def test_bytes_have_a_partition_each_and_read_back(work, format):
    values = {"b=%FF": "/w==", "b=%FE": "/g==", "b=%25FF": "JUZG", "b=abcd": "YWJjZA==", "b=%00é%C3": "AMOpww=="}
    rows = list(enumerate(values.values()))
    work.write("in.jsonl", [{"n": n, "b": b} for n, b in rows])
    parted = files("o", "n INT, b BYTES", "out", format, "PARTITIONED BY (b)")
    run(work, files("t", "n INT, b BYTES", "in.jsonl") + parted + COPY)
    assert {path.name for path in (work / "out").iterdir()} == set(values)
    if format == "json":
        assert sorted(select(work, parted + "SELECT * FROM o")) == rows
    nested = files("t", "n INT, b BYTES", "in.jsonl") + parted
    assert "nested column" in refusal(work, nested.replace("BYTES", "ARRAY<STRING>") + COPY, "--fresh")


PARTITIONED = (
    SOURCE + files("o", PAIR, "out", "csv", "PARTITIONED BY (s)", sink__rolling_policy__file_size="16b") + COPY
)


def test_partitions_have_the_same_bytes_after_a_crash(work, rng):
    rows = [{"n": n, "s": f"p{rng.randrange(3 if n % 2 else 200)}"} for n in range(240)]
    assert len({row["s"] for row in rows}) > 64, "more than are open at once"
    work.write("in.jsonl", rows)
    run(work, PARTITIONED)
    expected = tree(work / "out")
    written = [(int(n), name.split("/")[0][2:]) for name, content in expected.items() for n in content.split()]
    assert sorted(written) == [(row["n"], row["s"]) for row in rows] and "s=p0/part-0.000002.csv" in expected
    for kind in ("kill", "torn", "kill"):
        shutil.rmtree(work / "out"), shutil.rmtree(work / "job.state")
        work.write("in.jsonl", rows[:40])
        run(work, PARTITIONED, *PAUSE)
        work.append("in.jsonl", rows[40:])
        fault = {"FAULT_ROOT": str(work / "out"), "FAULT_KIND": kind, "FAULT_AT": str(rng.randrange(5, 90))}
        run(work, PARTITIONED, env=fault | SHIM, code=-signal.SIGKILL)
        assert "set-aside" not in run(work, PARTITIONED).stderr
        assert tree(work / "out") == expected


def test_partitions_are_verified_and_rewound(work):
    work.write("in.jsonl", [{"n": 1, "s": "a"}])
    run(work, PARTITIONED, *PAUSE)
    first = json.loads(work.wmctl("show", "job.state", "--json").stdout)["id"]
    work.append("in.jsonl", [{"n": 2, "s": "a"}, {"n": 3, "s": "b"}])
    run(work, PARTITIONED, *PAUSE)
    whole = tree(work / "out")

    def data():
        return {name: content for name, content in tree(work / "out").items() if "/_" not in name and content}

    work.wmctl("rewind", "job.state", first)
    assert data() == {"s=a/part-0.000001.csv": b"1\n"}
    run(work, PARTITIONED, *PAUSE)
    assert data() == whole
    work.wmctl("verify", "job.state")
    work.write("out/s=b/part-0.000001.csv", "4\n")
    verified = work.wmctl("verify", "job.state", code=3)
    assert "s=b/part-0.000001.csv has been changed" in verified.stdout + verified.stderr
    assert "already has content" in refusal(work, PARTITIONED, "--state", "other")


def test_an_old_partition_may_be_removed_but_not_all_of_them(work):
    work.write("in.jsonl", [{"n": 1, "s": "a"}, {"n": 2, "s": "b"}])
    run(work, PARTITIONED, *PAUSE)
    shutil.rmtree(work / "out/s=a")
    work.append("in.jsonl", [{"n": 3, "s": "a"}])
    assert "1 partition of" in run(work, PARTITIONED, *PAUSE).stderr
    assert tree(work / "out") == {"s=a/part-0.000002.csv": b"3\n", "s=b/part-0.000001.csv": b"2\n"}
    shutil.rmtree(work / "out")
    verified = work.wmctl("verify", "job.state", code=3)
    assert "is missing" in verified.stdout + verified.stderr


def test_print_shows_rows_as_flink_does(work):
    columns = """a DECIMAL(10, 3), b DATE, c TIME, d TIMESTAMP(3), e TIMESTAMP_LTZ(3), f ARRAY<INT>, g MAP<STRING, INT>,
    h ROW<x INT, y STRING>, i BYTES, j DOUBLE, k STRING, l TIMESTAMP(6)"""
    query = """INSERT INTO p SELECT 1.5, DATE '2024-01-02', TIME '10:15:00', TIMESTAMP '2024-01-02 10:15:00',
    TO_TIMESTAMP_LTZ(1700000040000, 3), ARRAY[1, 2], MAP['a', 1], ROW(1, 'z'), X'01FF', 1e10, CAST(NULL AS STRING),
    TIMESTAMP '2024-01-02 10:15:00.1234'; INSERT INTO q VALUES (TRUE);"""
    other = table("q", "a BOOLEAN", connector="print", standard_error="true")
    process = run(work, table("p", columns, connector="print", print_identifier="id") + other + query)
    assert process.stdout == (
        "id> +I[1.500, 2024-01-02, 10:15, 2024-01-02T10:15, 2023-11-14T22:14:00Z, [1, 2], {a=1}, +I[1, z], [1, -1], "
        "1.0E10, null, 2024-01-02T10:15:00.123400]\n"
    )
    assert "+I[true]\n" in process.stderr


def test_datagen_keeps_to_its_options_and_types(work):
    columns = """id INT, n TINYINT, price DECIMAL(3, 2), x FLOAT, code CHAR(2), name STRING, data BYTES, flag BOOLEAN,
    `day` DATE, clock TIME, ts TIMESTAMP_LTZ(3), list ARRAY<ROW<`it's` INT>>, pairs MAP<INT, DOUBLE>,
    wide DECIMAL(38, 5)"""
    options = {"id.kind": "sequence", "id.start": 5, "id.end": 204, "n.min": -1, "n.max": 1, "n.null-rate": 0.3}
    options |= {"name.length": 3, "name.var-len": "true", "data.length": 3, "ts.max-past": "1 h", "list.length": 2}
    options |= {"list.element.it''s.min": 7, "list.element.it''s.max": 7, "x.min": 1, "x.max": 2}
    script = table(
        "g", columns, connector="datagen", number_of_rows=999, raw={f"fields.{k}": v for k, v in options.items()}
    )
    rows = json_lines(run(work, script + "SELECT * FROM g").stdout)
    assert [row["id"] for row in rows] == list(range(5, 205))
    assert {row["n"] for row in rows} == {-1, 0, 1, None} and {row["flag"] for row in rows} == {True, False}
    assert {len(row["name"]) for row in rows} == {1, 2, 3} and len({row["ts"] for row in rows}) > 150
    for row in rows:
        assert 0 <= row["price"] < 10 and 1 <= row["x"] <= 2 and re.fullmatch("[0-9a-f]{2}", row["code"])
        assert (len(row["data"]), row["list"], len(row["pairs"])) == (4, [{"it's": 7}] * 2, 3)


def test_standard_input_and_the_network(work):
    assert select(work, table("t", PAIR, connector="stdin", format="csv") + "SELECT n FROM t", input="1,a\n") == [(1,)]
    with LineServer() as server:
        ports = {"socket": server.port, "listen": free_port(), "http": free_port()}
        tables = "".join(
            table(f"by_{name}", PAIR, connector=name, port=port, format="json") for name, port in ports.items()
        )
        work.write("job.sql", tables + " UNION ALL ".join(f"SELECT n FROM by_{name}" for name in ports))
        process = work.spawn(WMSTREAM, "run", "job.sql", "--fresh")
        with server.accept() as first, Feeder.connect(ports["listen"]) as second, Feeder.connect(ports["http"]):
            first.send([{"n": 1}])
            second.send([{"n": 2}])
            urllib.request.urlopen(f"http://127.0.0.1:{ports['http']}/", b'{"n": 3}\n').close()
            process.wait_until(lambda: sorted(row["n"] for row in json_lines(process.stdout)) == [1, 2, 3])
            process.stop()


def test_each_request_of_one_column_may_start_with_its_header(work):
    port = free_port()
    work.write("job.sql", table("t", "word STRING", connector="http", port=port, format="csv") + "SELECT * FROM t")
    process = work.spawn(WMSTREAM, "run", "job.sql")
    with Feeder.connect(port):
        for body in (b"word\na\n", b"word\nb\nword\n", b"WORD\nc\n"):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/", body).close()
    process.wait_until(lambda: {"word": "c"} in json_lines(process.stdout))
    process.stop()
    assert [row["word"] for row in json_lines(process.stdout)] == ["a", "b", "word", "c"]


def test_kafka_messages_metadata_and_keys(work, mock_cluster):
    source, as_json, as_raw = mock_cluster.new_topic(2), mock_cluster.new_topic(), mock_cluster.new_topic()
    mock_cluster.send(source, [(1, b"1;a"), (1, b"2;b")])
    kafka = {"connector": "kafka", "properties__bootstrap__servers": mock_cluster.address}
    metadata = ", topic STRING METADATA VIRTUAL, p INT METADATA FROM 'partition', o BIGINT METADATA FROM 'offset'"
    reading = {"scan__startup__mode": "earliest-offset", "scan__bounded__mode": "latest-offset"}
    keyed = {
        "key__format": "json",
        "key__fields": "k_n",
        "key__fields_prefix": "k_",
        "value__fields_include": "EXCEPT_KEY",
    }
    script = table(
        "t", PAIR + metadata, topic=source, value__format="csv", value__csv__field_delimiter=";", **kafka, **reading
    )
    script += table(
        "a", "k_n INT, topic STRING, p INT, o BIGINT", topic=as_json, value__format="json", **kafka, **keyed
    )
    script += table("b", "s STRING", topic=as_raw, format="raw", key__format="csv", key__fields="s", **kafka)
    run(work, script + "INSERT INTO a SELECT n, topic, p, o FROM t; INSERT INTO b SELECT s FROM t")
    assert [(message.key(), json.loads(message.value())) for message in mock_cluster.read(as_json)] == [
        (b'{"n":%d}' % (offset + 1), {"topic": source, "p": 1, "o": offset}) for offset in (0, 1)
    ]
    assert [(message.key(), message.value()) for message in mock_cluster.read(as_raw)] == [(b"a", b"a"), (b"b", b"b")]


KAFKA = {"connector": "kafka", "topic": "t", "properties__bootstrap__servers": "127.0.0.1:1", "format": "json"}
BAD_SOURCES = {
    "did you mean 'filesystem'?": table("t", PAIR, connector="filesytem"),
    "can only be written": table("t", PAIR, connector="print"),
    "has no format": table("t", PAIR, connector="stdin"),
    "needs the option 'path'": table("t", PAIR, connector="filesystem", format="csv"),
    "this format is not supported; there are json": files("t", PAIR, "in.jsonl", "orc"),
    "did you mean 'json.ignore-parse-errors'?": files("t", PAIR, "in.jsonl", ignore_parse_errors="true"),
    "with the format json has no option 'csv.null-literal'": files("t", PAIR, "in.jsonl", csv__null_literal=""),
    "is not 'true' or 'false'": files("t", PAIR, "in.jsonl", json__ignore_parse_errors="yes"),
    "variable NOT_SET is not set": files("t", PAIR, "${NOT_SET}"),
    "only in a local or mounted directory": files("t", PAIR, "s3://bucket/in"),
    "must have just one column": files("t", PAIR, "in.jsonl", "raw"),
    'there is no field "n" in format.pattern': files("t", PAIR, "in.jsonl", "regex", regex__pattern="(?<s>.)"),
    "the METADATA 'file.size' is not supported": files("t", "n INT METADATA FROM 'file.size', s STRING", "in.jsonl"),
    "'port' must be a whole number": table("t", PAIR, connector="listen", format="json", port="http"),
    "needs the option 'properties.group.id'": table("t", PAIR, scan__startup__mode="group-offsets", **KAFKA),
    "'topic' or 'topic-pattern', and not both": table("t", PAIR, topic_pattern="a.*", **KAFKA),
    "'fields.n.length' names no column": table("t", PAIR, connector="datagen", fields__n__length=3),
    "'fields.n.max' must be a whole number from 5": table(
        "t", PAIR, connector="datagen", fields__n__min=5, fields__n__max=4
    ),
    "'fields.n.start' and 'fields.n.end'": table("t", PAIR, connector="datagen", fields__n__kind="sequence"),
}
BAD_SINKS = {
    "a null key in m cannot fail": files(
        "o", PAIR + ", m ARRAY<MAP<STRING, INT>>", "out.jsonl", json__map_null_key__mode="FAIL"
    ),
    "can only be read": table("o", PAIR, connector="datagen"),
    "the format regex can only be read": files("o", PAIR, "out.txt", "regex"),
    "needs just one column": files("o", PAIR, "out.txt", "raw"),
    "table o writes to in.jsonl, which the source": files("o", PAIR, "in.jsonl"),
    "METADATA cannot be written": files("o", "n INT, s STRING METADATA FROM 'file.name'", "out.jsonl"),
    "'key.fields' must name columns": table("o", PAIR, key__format="json", key__fields="m", **KAFKA),
    "'sink.partition-commit.trigger' is not supported": files("o", PAIR, "out", sink__partition_commit__trigger="x"),
}


def test_a_bad_table_is_refused_before_anything_is_written(work):
    work.write("in.jsonl", [{"n": 1}])
    good_sink = files("o", PAIR, "out.jsonl", json__map_null_key__mode="FAIL")
    for message, source in BAD_SOURCES.items():
        assert message in refusal(work, source + good_sink + COPY)
    for message, sink in BAD_SINKS.items():
        assert message in refusal(work, SOURCE + sink + "INSERT INTO o (n, s) SELECT * FROM t")
    assert "--output is for a final SELECT" in refusal(work, SOURCE + good_sink + COPY, "--output", "x.jsonl")
    assert "not that of table o" in refusal(work, SOURCE + good_sink + COPY, "--set", "output.format=csv")
