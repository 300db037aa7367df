"""Avro in Kafka's messages, against what the Apache Avro library writes and reads."""

import base64
import datetime as dt
import json
from decimal import Decimal

import pytest

from avro_scripts import record
from harness import json_lines
from web_servers import avro_bytes, framed

UTC = dt.timezone.utc


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name} | more


MOMENT = dt.datetime(2025, 1, 31, 8, 0, 1, 123000, UTC)
EARLY = dt.datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)
UUID = logical("string", "uuid")
POINT = record("point", x="int", tag=["null", "string"])

# Avro's type, SQL's, and for some values: what the library is given, what a script prints, and what a job file does.
TYPES = [
    ("boolean", "BOOLEAN", [(True,), (False,)]),
    ("int", "TINYINT", [(-128,), (127,)]),
    ("int", "SMALLINT", [(-32768,), (64,)]),
    ("int", "INT", [(-(2**31),), (2**31 - 1,)]),
    ("long", "BIGINT", [(-(2**63),), (2**63 - 1,), (2**55,), (-(2**55),), (0,)]),
    ("float", "FLOAT", [(1.5, Decimal("1.5")), (-0.25, Decimal("-0.25"))]),
    ("double", "DOUBLE", [(0.1, Decimal("0.1")), (-1e300, Decimal("-1e300")), (float("inf"), "Infinity", None)]),
    ("string", "STRING", [("",), ('é\n"\0\U0001f600 ',), ("x" * 300,)]),
    (UUID, "STRING", [("123e4567-e89b-42d3-a456-426614174000",)]),
    ("bytes", "BYTES", [(b"\0\xff\n", "AP8K"), (b"", "")]),
    ({"type": "fixed", "name": "pair", "size": 2}, "BYTES", [(b"\xfe\0", "/gA=")]),
    ({"type": "enum", "name": "suit", "symbols": ["CLUBS", "HEARTS"]}, "STRING", [("HEARTS",), ("CLUBS",)]),
    (
        logical("bytes", "decimal", precision=10, scale=2),
        "DECIMAL(10, 2)",
        [(Decimal(text),) for text in ("1.27", "1.28", "-1.28", "-1.29", "0.00", "99999999.99")],
    ),
    (
        logical("fixed", "decimal", name="wide", size=17, precision=38, scale=0),
        "DECIMAL(38, 0)",
        [(Decimal(10**27 - 1),), (Decimal(-(10**27)),), (Decimal(-1),)],
    ),
    (logical("int", "date"), "DATE", [(dt.date(2025, 1, 31), "2025-01-31"), (dt.date(1, 1, 1), "0001-01-01")]),
    (logical("int", "time-millis"), "TIME(3)", [(dt.time(23, 59, 59), "23:59:59")]),
    (logical("long", "time-micros"), "TIME(3)", [(dt.time(1, 2, 3), "01:02:03")]),
    (logical("long", "timestamp-millis"), "TIMESTAMP(3)", [(MOMENT, "2025-01-31 08:00:01.123", 1738310401123)]),
    (logical("long", "timestamp-millis"), "TIMESTAMP_LTZ(3)", [(MOMENT, "2025-01-31 08:00:01.123Z", 1738310401123)]),
    (logical("long", "timestamp-micros"), "TIMESTAMP(6)", [(EARLY, "1969-12-31 23:59:59.999999", Decimal("-0.001"))]),
    (
        logical("long", "timestamp-nanos"),
        "TIMESTAMP_LTZ(9)",
        [(1_000_000_001, "1970-01-01 00:00:01.000000001Z", Decimal("1000.000001"))],
    ),
    (
        logical("long", "local-timestamp-millis"),
        "TIMESTAMP(3)",
        [(1, "1970-01-01 00:00:00.001", "1970-01-01T00:00:00.001")],
    ),
    (
        logical("long", "local-timestamp-micros"),
        "TIMESTAMP(6)",
        [(1, "1970-01-01 00:00:00.000001", "1970-01-01T00:00:00.000001")],
    ),
    ({"type": "array", "items": ["null", "long"]}, "ARRAY<BIGINT>", [([],), ([1, None, -3],)]),
    ({"type": "map", "values": "string"}, "MAP<STRING, STRING>", [({},), ({"a": "b", "": "é"},)]),
    ({"type": "map", "values": "int"}, "MULTISET<STRING>", [({"a": 2},)]),
    (POINT, "ROW<x INT, tag STRING>", [({"x": 1, "tag": None},), ({"x": -1, "tag": "t"},)]),
    (
        {"type": "map", "values": {"type": "array", "items": "point"}},
        "MAP<STRING, ARRAY<ROW<x INT, tag STRING>>>",
        [({"k": [{"x": 1, "tag": "a"}, {"x": 2, "tag": None}], "l": []},)],
    ),
]
COLUMNS = ", ".join(f"c{number} {sql}" for number, (_, sql, _) in enumerate(TYPES))


def every_type(nullable):
    """A schema, and its rows in each of the three spellings."""
    branches = [lambda each: each, lambda each: ["null", each], lambda each: [each, "null"]][nullable]
    # The library fails on a null that it tries as a uuid.
    kinds = ["string" if nullable and each == UUID else each for each, _, _ in TYPES]
    schema = record(**{f"c{number}": branches(each) for number, each in enumerate(kinds)})

    def rows(spelling):
        cells = [[value[min(spelling, len(value) - 1)] for value in values] for _, _, values in TYPES]
        made = [{f"c{number}": column[row % len(column)] for number, column in enumerate(cells)} for row in range(6)]
        return made + [dict.fromkeys(made[0])] * bool(nullable)

    return schema, rows(0), rows(1), rows(2)


@pytest.mark.parametrize("nullable", range(3))
def test_every_type_is_read_as_the_library_wrote_it(avro, registry, nullable):
    schema, data, printed, _ = every_type(nullable)
    messages = [registry.message(registry.add(schema, 7), datum) for datum in data]
    assert avro.select(COLUMNS, messages) == printed
    last = f"c{len(TYPES) - 1}"
    assert avro.select(COLUMNS, messages, f"SELECT {last} FROM t") == [{last: row[last]} for row in printed]


@pytest.mark.parametrize("nullable", range(2))
def test_every_type_is_written_under_a_given_schema_with_the_librarys_bytes(avro, registry, nullable):
    schema, data, _, _ = every_type(nullable)
    messages = [registry.message(registry.add(schema, 7), datum) for datum in data]
    source = avro.table("t", COLUMNS, avro.topic(*messages))
    topic, _ = avro.insert(COLUMNS, "SELECT * FROM t", {"avro-confluent.schema": json.dumps(schema)}, source)
    assert avro.data(topic) == [registry.datum(message) for message in messages]
    assert registry.subjects[f"{topic}-value"] == [8]


def test_every_type_is_written_under_the_schema_that_flink_would_derive(avro, registry):
    schema, data, printed, _ = every_type(1)
    source = avro.table(
        "t", COLUMNS, avro.topic(*(registry.message(registry.add(schema, 7), each) for each in data))
    )
    topic, _ = avro.insert(COLUMNS, "SELECT * FROM t", before=source)
    rewritten = [registry.message(8, datum) for datum in avro.data(topic)]
    assert avro.select(COLUMNS, rewritten) == printed

    topic, _ = avro.insert(
        "id BIGINT NOT NULL, r ROW<t TIMESTAMP(3)>", "SELECT 1, ROW(TIMESTAMP '2025-01-31 08:00:01.123')"
    )
    assert avro.data(topic) == [{"id": 1, "r": {"t": MOMENT}}]
    space = {"namespace": "org.apache.flink.avro.generated"}
    inner = record("record_r", t=["null", logical("long", "timestamp-millis")]) | space
    expected = record("record", id="long", r=["null", inner]) | space
    inner["fields"][0]["default"] = expected["fields"][1]["default"] = None
    assert registry.schema(9) == expected


def avro_job(work, cluster, registry, topic, **settings):
    source = cluster.endpoint(topic, at_end="finish", registry=registry.url)
    return work.job(source=source, format="avro-confluent", **settings)


def test_a_job_file_passes_every_type_through_to_json_and_back_to_avro(work, avro, mock_cluster, registry):
    schema, data, _, untyped = every_type(1)
    for datum in data:
        datum["c6"] = None if datum["c6"] == float("inf") else datum["c6"]
    messages = [registry.message(registry.add(schema, 7), datum) for datum in data]
    topic = mock_cluster.new_topic()
    copy = mock_cluster.endpoint(topic, format="avro-confluent", registry={"url": registry.url, "schema": schema})
    outputs = [{"type": "file", "path": "out.jsonl"}, copy]
    avro_job(work, mock_cluster, registry, avro.topic(*messages), time={"type": "arrival"}, output=outputs).run()
    assert [json.loads(line, parse_float=Decimal) for line in work.read("out.jsonl").splitlines()] == untyped
    assert avro.data(topic) == [registry.datum(message) for message in messages]


def test_a_job_file_aggregates_by_paths_and_writes_its_results(work, avro, mock_cluster, registry):
    tags, labels = {"type": "array", "items": "string"}, {"type": "map", "values": "point"}
    number = registry.add(record(ts=logical("long", "timestamp-micros"), at=["null", POINT], tags=tags, labels=labels))
    start = dt.datetime(1970, 1, 1, 0, 0, 1, 500, UTC)  # As a bare number it would pass for seconds.
    point = {"x": 5, "tag": "a"}
    rows = [{"ts": start, "at": point, "tags": ["p", "q"], "labels": {"k": point}}] * 2
    rows.append({"ts": start, "at": None, "tags": [], "labels": {}})
    millis, topic = logical("long", "timestamp-millis"), mock_cluster.new_topic()
    text, count = ["null", "string"], ["null", "long"]
    schema = record(window_start=millis, window_end=millis, tag=text, second=text, total=count)
    output = mock_cluster.endpoint(topic, format="avro-confluent", registry={"url": registry.url, "schema": schema})
    job = avro_job(
        work,
        mock_cluster,
        registry,
        avro.topic(*(registry.message(number, row) for row in rows)),
        time="ts",
        key=[{"tag": "at.tag", "second": "tags[1]"}],
        window="1s",
        aggregates={"total": "sum(labels.k.x)"},
        output=output,
    )
    job.run()
    window = {"window_start": start.replace(microsecond=0), "window_end": start.replace(second=2, microsecond=0)}
    assert avro.data(topic) == [
        window | {"tag": None, "second": None, "total": None},
        window | {"tag": "a", "second": "q", "total": 10},
    ]
    assert "it has no field more" in job.change(aggregates={"more": "count()"}).run("--fresh", code=2).stderr


def test_a_schema_may_evolve_in_mid_topic(avro, registry):
    versions = [
        (record(id="int", gone="string"), {"id": 1, "gone": "x"}),
        (record(price="float", id="long", at=POINT), {"price": 0.5, "id": 2**40, "at": {"x": 1, "tag": "a"}}),
        (record(at=record("p", y="long", x="long"), id=["null", "long"]), {"at": {"y": 9, "x": 2}, "id": None}),
    ]
    messages = [registry.message(registry.add(schema), datum) for schema, datum in versions] * 2
    rows = avro.select("id BIGINT, price DOUBLE, `at` ROW<x INT, tag STRING>", messages, "SELECT *, `at`.x FROM t")
    assert rows == 2 * [
        {"id": 1, "price": None, "at": None, "x": None},
        {"id": 2**40, "price": Decimal("0.5"), "at": {"x": 1, "tag": "a"}, "x": 1},
        {"id": None, "price": None, "at": {"x": 2, "tag": None}, "x": 2},
    ]


def test_the_readers_schema_gives_aliases_and_defaults(avro, registry):
    own = record(id="long", unit="bytes", at=POINT)
    own["fields"][0]["aliases"] = ["number"]
    own["fields"][1]["default"] = "ÿ"
    own["fields"][2]["default"] = {"x": 3, "tag": None}
    message = registry.message(registry.add(record(number="int")), {"number": 4})
    columns, options = "id BIGINT, unit BYTES, `at` ROW<x INT, tag STRING>", {"avro-confluent.schema": json.dumps(own)}
    rows = avro.select(columns, [message], "SELECT id, unit, `at`.x FROM t", options)
    assert rows == [{"id": 4, "unit": "/w==", "x": 3}]


def test_unions_recursion_references_and_blocks_with_sizes(avro, registry):
    registry.add(POINT | {"namespace": "geo"}, subject="geo/point")
    node = record(
        "node", v=["long", "string", "geo.point"], next=["null", "node"], list={"type": "array", "items": "int"}
    )
    number = registry.add(node, references=[{"name": "geo.point", "subject": "geo/point", "version": 1}])
    last = b"\x04" + avro_bytes(POINT, {"x": 1, "tag": None}) + b"\0\0"
    # Two blocks, the first with a negative count and its size.
    messages = [
        framed(number, body) for body in (b"\0\x0e\x02" + last + b"\x03\x04\x02\x04\x02\x06\0", b"\x02\x02a\0\0")
    ]
    assert avro.select("v STRING, `next` ROW<v ROW<x INT>>, list ARRAY<INT>", messages) == [
        {"v": "7", "next": {"v": {"x": 1}}, "list": [1, 2, 3]},
        {"v": "a", "next": None, "list": []},
    ]


def test_a_bad_message_is_rejected_with_its_reason(work, avro, registry):
    good = registry.add(record(n="long", s="string"))
    nothing = {"type": "array", "items": "null"}
    cases = [
        (b'{"n": 1}', "not Confluent's Avro"),
        (framed(good, b"\x02\x08ab"), "the field s is cut short"),
        (framed(good, b"\x02\x01"), "the field s is cut short"),
        (framed(good, b"\x02\0\0"), "goes on after its last field"),
        (framed(good, b"\x02\x02\xff"), "the field s holds text that is not UTF-8"),
        (framed(good, b"\xff" * 10 + b"\0"), "more than 64 bits"),
        (registry.message(good, {"n": 2**31, "s": ""}), "the field n holds a number that does not fit"),
        (registry.message(registry.add(record(n="string")), {"n": "1"}), "Avro string, which cannot be read as INT"),
        (framed(registry.add(record(n=["null", "int"])), b"\x04"), "a branch that its union does not have"),
        (framed(registry.add(record(other=nothing)), b"\xfe" + b"\xff" * 7 + b"\x01\0"), "more values than"),
        (framed(registry.add(record(other="row")), b""), "nested too deeply"),
        (framed(registry.add("message A {}", schemaType="PROTOBUF"), b"\0"), "it is PROTOBUF, and not Avro"),
        (framed(registry.add(record(n="nothing")), b"\0"), 'there is no type "nothing"'),
        (framed(999, b"\0"), "the schema registry has no schema with the id 999"),
    ]
    messages = [message for message, _ in cases] + [None, registry.message(good, {"n": 1, "s": "a"})]
    assert avro.select("n INT, s STRING", messages) == [{"n": 1, "s": "a"}]
    rejected = work.rows("job.state/rejected.jsonl")
    assert [
        (message, reason) for (message, reason), row in zip(cases, rejected, strict=True) if reason not in row["reason"]
    ] == []
    kept = [row["record"].encode() if "record" in row else base64.b64decode(row["record_base64"]) for row in rejected]
    assert kept == messages[:-2]


def test_keys_are_read_and_written_and_upserts_have_tombstones(avro, mock_cluster, registry):
    value, key, bare = registry.add(record(n="int")), registry.add(record(id="string")), registry.add('"string"')
    messages = [
        (registry.message(key, {"id": "a"}), registry.message(value, {"n": 1})),
        (registry.message(bare, "b"), registry.message(value, {"n": 2})),
        (b"c", registry.message(value, {"n": 3})),
        (registry.message(key, {"id": "a"}), None),
    ]
    upserts = avro.keyed(connector="upsert-kafka", scan_startup_mode=None) | {"value.fields-include": "EXCEPT_KEY"}
    columns = "id STRING, n INT, PRIMARY KEY (id) NOT ENFORCED"
    source = avro.table("t", columns, avro.topic(*messages), upserts)
    topic, _ = avro.insert(columns, "SELECT id, n * 10 FROM t", upserts, source)
    written = [
        (registry.datum(each.key()), each.value() and registry.datum(each.value())) for each in mock_cluster.read(topic)
    ]
    assert written == [({"id": "a"}, {"n": 10}), ({"id": "b"}, {"n": 20}), ({"id": "a"}, None)]
    assert [reason.split(",")[0] for reason in avro.reasons()] == ["the message's key: not Confluent's Avro"]
    assert registry.subjects[f"{topic}-key"]


def test_an_avro_key_goes_with_a_json_value_and_metadata(avro, mock_cluster, registry):
    options = avro.keyed(key_fields="id", value_format="json") | {"value.avro-confluent.url": None}
    options |= {"value.fields-include": "EXCEPT_KEY", "key.avro-confluent.subject": "a b/c"}
    columns = "id INT, n INT, sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'"
    topic, _ = avro.insert(columns, "SELECT 1, 2, TO_TIMESTAMP_LTZ(5000, 3)", options)
    [message] = mock_cluster.read(topic)
    assert (registry.datum(message.key()), message.value(), registry.subjects["a b/c"]) == ({"id": 1}, b'{"n":2}', [1])
    rows = json_lines(avro.run(avro.table("t", columns, topic, options) + "SELECT * FROM t", "--fresh").stdout)
    assert rows == [{"id": 1, "n": 2, "sent": "1970-01-01 00:00:05Z"}]


def test_metadata_goes_with_an_avro_value(avro):
    columns = "n INT, sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', o BIGINT METADATA FROM 'offset' VIRTUAL"
    topic, _ = avro.insert(columns, "SELECT 2, TO_TIMESTAMP_LTZ(5000, 3)")
    rows = json_lines(avro.run(avro.table("t", columns, topic) + "SELECT * FROM t", "--fresh").stdout)
    assert rows == [{"n": 2, "sent": "1970-01-01 00:00:05Z", "o": 0}]


def test_a_row_that_does_not_fit_the_schema_is_rejected(avro):
    schema = record(n="int", suit={"type": "enum", "name": "suit", "symbols": ["CLUBS"]}, note="string")
    schema["fields"][2]["default"] = "none"
    values = "VALUES (1, 'CLUBS'), (2147483648, 'CLUBS'), (CAST(NULL AS BIGINT), 'CLUBS'), (4, 'STARS'), (5, 'CLUBS')"
    topic, _ = avro.insert("n BIGINT, suit STRING", values, {"avro-confluent.schema": json.dumps(schema)})
    assert avro.data(topic) == [{"n": n, "suit": "CLUBS", "note": "none"} for n in (1, 5)]
    assert [reason.split("Avro: ")[1] for reason in avro.reasons()] == [
        "n does not fit the schema's int",
        "n is null or missing, which the schema does not allow",
        "suit does not fit the schema's enum",
    ]


def test_a_number_too_large_for_a_float_is_rejected_both_ways(avro, registry):
    messages = [registry.message(registry.add(record(x="double")), {"x": x}) for x in (1e300, float("inf"), 0.5)]
    assert avro.select("x FLOAT", messages) == [{"x": "Infinity"}, {"x": Decimal("0.5")}]
    assert ["does not fit its column" in reason for reason in avro.reasons()] == [True]
    values = "VALUES (1e300), (CAST('Infinity' AS DOUBLE)), (5e-1)"
    topic, _ = avro.insert("x DOUBLE", values, {"avro-confluent.schema": json.dumps(record(x="float"))})
    assert avro.data(topic) == [{"x": float("inf")}, {"x": 0.5}]
    assert ["x does not fit the schema's float" in reason for reason in avro.reasons()] == [True]


def test_a_map_with_a_null_key_is_rejected(avro):
    query = "SELECT MAP[k, 1] FROM (VALUES ('null'), (CAST(NULL AS STRING)), ('')) AS v (k)"
    topic, _ = avro.insert("m MAP<STRING, INT>", query)
    assert avro.data(topic) == [{"m": {"null": 1}}, {"m": {"": 1}}]
    assert ["m has a null key" in reason for reason in avro.reasons()] == [True]


@pytest.mark.parametrize(
    ("columns", "options", "complaint"),
    [
        ("`a b` INT", {}, "cannot be the name of a field in Avro"),
        ("m MAP<INT, INT>", {}, "the keys of a map in Avro are text"),
        ("n INT", {"avro-confluent.url": None}, "needs the option 'avro-confluent.url'"),
        ("n INT", {"avro-confluent.url": "ftp://127.0.0.1"}, "registry's url is not one such as"),
        ("n INT", {"avro-confluent.schema": "{"}, "no Avro schema"),
        ("n INT", {"avro-confluent.schema": json.dumps(record(n="string"))}, "n: its string cannot hold INT"),
        ("n INT", {"avro-confluent.schema": json.dumps(record(n="int", m="int"))}, "m, which has no default"),
        ("n INT", {"avro-confluent.ssl.truststore.password": "x"}, "PEM"),
    ],
)
def test_a_table_that_cannot_be_written_is_refused(avro, registry, columns, options, complaint):
    _, process = avro.insert(
        columns, f"SELECT CAST(NULL AS {columns.split('` ' if '`' in columns else ' ', 1)[1]})", options, code=2
    )
    assert complaint in process.stderr
    assert registry.requests == []


def test_avro_is_only_for_kafka(work, registry):
    table = "'connector' = 'filesystem', 'path' = 'a', 'format' = 'avro-confluent'"
    table += f", 'avro-confluent.url' = '{registry.url}'"
    script = work.write("job.sql", f"CREATE TABLE t (n INT) WITH ({table}); SELECT * FROM t")
    assert "Kafka" in work.wmstream("run", script, code=2).stderr
    assert "kafka" in work.job(format="avro-confluent").run(code=2).stderr


def test_check_names_the_types_that_it_finds(work, avro, registry):
    schema = record(price="double", tags={"type": "array", "items": "int"})
    topic = avro.topic(framed(registry.add(schema), avro_bytes(schema, {"price": 1.5, "tags": [1]})))
    script = work.write("job.sql", avro.table("t", "price DOUBLE, tags ARRAY<INT>", topic) + "SELECT * FROM t")
    report = work.wmstream("check", script).stdout
    assert "field price: floating-point number, such as 1.5" in report
    assert "field tags: array, map or row\n" in report
