"""The schema registry: its credentials, its refusals and its outages."""

import base64
import time
import urllib.request

import pytest

from avro_scripts import Scripts, record
from harness import WMSTREAM, free_port
from web_servers import Registry, avro_bytes, framed, make_certificate


@pytest.mark.parametrize(
    ("authorization", "option", "secret"),
    [
        ("Basic " + base64.b64encode(b"me:hush-hush").decode(), "basic-auth.user-info", "me:hush-hush"),
        ("Bearer hush-hush", "bearer-auth.token", "hush-hush"),
    ],
)
def test_a_registry_over_https_takes_credentials_that_are_kept_nowhere(
    work, mock_cluster, authorization, option, secret
):
    with Registry(authorization, certificate=make_certificate(work / "ca.pem")) as registry:
        avro = Scripts(work, mock_cluster, registry)
        options = {"avro-confluent.ssl.truststore.location": "ca.pem", f"avro-confluent.{option}": secret}
        topic, process = avro.insert("n INT", "VALUES (1)", options)
        assert avro.select("n INT", [mock_cluster.read(topic)[0].value()], options=options) == [{"n": 1}]
        options[f"avro-confluent.{option}"] += "!"
        refused = avro.run(avro.table("t", "n INT", topic, options) + "SELECT * FROM t", "--fresh", code=1)
    assert "answered 401" in refused.stderr
    stored = b"".join(path.read_bytes() for path in work.path.glob("job.state*/**/*") if path.is_file())
    assert stored
    assert b"hush" not in stored + (process.stderr + refused.stderr).encode()


def test_a_server_that_is_no_registry_stops_the_job_and_rejects_nothing(avro, registry):
    options = {"avro-confluent.url": registry.url + "/elsewhere"}
    table = avro.table("t", "n INT", avro.topic(framed(1, b"\0")), options)
    assert "answered 404" in avro.run(table + "SELECT * FROM t", code=1).stderr
    assert avro.reasons() == []


def test_an_incompatible_schema_stops_the_job(avro, registry):
    registry.script = [(404, {"error_code": 40403}), (409, {"error_code": 409, "message": "incompatible"})]
    topic, process = avro.insert("n INT", "VALUES (1)", code=1)
    assert f"subject {topic}-value" in process.stderr
    assert "incompatible" in process.stderr


def test_the_next_url_is_tried_when_one_is_away(avro, registry):
    message = registry.message(registry.add(record(n="int")), {"n": 1})
    with Registry() as away:
        away.script = [(503, b"")] * 100
        assert avro.select("n INT", [message], options={"avro-confluent.url": f"{away.url},{registry.url}/"}) == [
            {"n": 1}
        ]


def follow(avro, topic, *flags):
    script = avro.work.write("job.sql", avro.table("t", "n INT", topic, ends=False) + "SELECT * FROM t")
    return avro.work.spawn(WMSTREAM, "run", script, "--output", "out.jsonl", *flags)


def test_a_registry_that_is_away_holds_the_job_back_and_says_so(work, avro, registry):
    def says_why():
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/status") as answer:
                return b"cannot use the schema registry at 127.0.0.1" in answer.read()
        except OSError:
            return False

    old, new, port = registry.add(record(n="int")), registry.add(record(n="long")), free_port()
    topic = avro.topic(registry.message(old, {"n": 1}))
    process = follow(avro, topic, "--set", f"http.port={port}")
    process.wait_until(lambda: work.rows("out.jsonl"))
    registry.stop()
    avro.send(topic, registry.message(new, {"n": 2}), registry.message(old, {"n": 3}))
    process.wait_until(says_why, poll_s=0.05)
    process.stop()
    process = follow(avro, topic, "--set", f"http.port={port}")
    process.wait_until(says_why, poll_s=0.05)
    assert work.rows("out.jsonl") == [{"n": 1}]
    registry.start()
    process.wait_until(lambda: len(work.rows("out.jsonl")) == 3)
    process.wait_until(lambda: not says_why(), poll_s=0.05)
    process.stop()
    assert (work.rows("out.jsonl"), avro.reasons()) == ([{"n": 1}, {"n": 2}, {"n": 3}], [])


def test_a_replay_gives_the_same_verdicts_whatever_the_registry_says_by_then(work, avro, registry):
    schema = record(n="int")
    known = registry.add(schema)
    topic = avro.topic(framed(5, avro_bytes(schema, {"n": 1})), registry.message(known, {"n": 2}))
    process = follow(avro, topic, "--set", "state.checkpoint_interval=never")
    process.wait_until(lambda: work.rows("out.jsonl") and avro.reasons())
    process.kill()
    del registry.schemas[known]
    avro.send(topic, registry.message(registry.add(schema, 5), {"n": 3}))
    process = follow(avro, topic)
    process.wait_until(lambda: len(work.rows("out.jsonl")) > 1)
    assert "set aside" not in process.stop().stderr
    assert work.rows("out.jsonl") == [{"n": 2}, {"n": 3}]
    assert avro.reasons() == ["the schema registry has no schema with the id 5"]


def test_a_script_that_gains_a_column_writes_under_a_new_schema(avro, registry):
    number, sink = registry.add(record(n="int", s="string")), avro.topic()
    topic = avro.topic(registry.message(number, {"n": 1, "s": "a"}))
    source = avro.table("t", "n INT, s STRING", topic, {"at_end": "pause"}, ends=False)
    avro.run(source + avro.table("sink", "n INT", sink) + "INSERT INTO sink SELECT n FROM t")
    avro.send(topic, registry.message(number, {"n": 2, "s": "b"}))
    avro.run(source + avro.table("sink", "s STRING, n INT", sink) + "INSERT INTO sink SELECT s, n FROM t")
    assert avro.data(sink) == [{"n": 1}, {"s": "b", "n": 2}]


def test_sources_with_different_registries_keep_their_ids_apart(work, avro, mock_cluster, registry):
    with Registry() as other:
        topics = [
            avro.topic(registry.message(registry.add(record(ts="long", n="int"), 1), {"ts": 1, "n": 5})),
            avro.topic(other.message(other.add(record(n="int", ts="long"), 1), {"ts": 2, "n": 6})),
        ]
        sources = [
            mock_cluster.endpoint(topic, at_end="finish", registry=server.url)
            for topic, server in zip(topics, (registry, other), strict=True)
        ]
        job = work.job(source=sources, format="avro-confluent")
        job.run()
    assert sorted(work.rows("out.jsonl"), key=lambda row: row["ts"]) == [{"ts": 1, "n": 5}, {"ts": 2, "n": 6}]


def test_a_registry_that_is_added_later_is_refused_without_its_secrets(work, avro, mock_cluster):
    source = mock_cluster.endpoint(avro.topic(b'{"ts": 1}'), at_end="pause")
    job = work.job(source=source)
    job.run()
    source["registry"] = {"url": "http://me:hush@127.0.0.1:1", "token": "hush"}
    refused = job.change(source=source, format="avro-confluent").run(code=3).stderr
    assert "source.registry" in refused
    assert "hush" not in refused


@pytest.mark.kafka
@pytest.mark.parametrize("servers", ["kafka3"], indirect=True)
def test_fifty_kills_and_restarts_of_both_servers_change_nothing(work, broker, registry, rng):
    avro, count, kill_count = Scripts(work, broker, registry), 200, 50
    topic, broken, unbroken = (broker.new_topic() for _ in range(3))

    def script(name, sink, ends):
        tables = avro.table("t", "n BIGINT, s STRING", topic, ends=False) + avro.table(
            "sink", "n BIGINT, s STRING", sink
        )
        path = work.write(f"{name}.sql", tables + "INSERT INTO sink SELECT n * 2, s FROM t")
        return (
            "run",
            path,
            "--set",
            "state.checkpoint_interval=200ms",
            "--set",
            f"source.at_end={'finish' if ends else 'follow'}",
        )

    with broker.reader(broken) as reader:
        for kill in range(kill_count):
            # Each time a new schema, with the fields in another order, and an id that the registry lacks.
            fields = [("n", "long"), ("s", "string"), (f"extra{kill}", ["null", "int"])]
            number = registry.add(record(**dict(rng.sample(fields, 3))))
            messages = [registry.message(number, {"n": kill * count + n, "s": str(n)}) for n in range(count)]
            avro.send(topic, *messages, framed(9999, b""))
            before, process = len(reader.poll()), work.spawn(WMSTREAM, *script("broken", broken, False))
            if kill == kill_count // 2 + 1:
                registry.stop()
                broker.restart_one()
                registry.start()
            if kill % 2 == 0:  # The others land in the start-up or the replay.
                process.wait_until(lambda before=before: len(reader.poll()) > before, poll_s=0.01)
            time.sleep(rng.uniform(0, 0.4))
            assert process.kill(), process.stderr
    for name, sink in ("broken", broken), ("unbroken", unbroken):
        work.wmstream(*script(name, sink, True))
    assert avro.data(broken) == avro.data(unbroken)
    assert avro.data(broken) == [{"n": 2 * n, "s": str(n % count)} for n in range(count * kill_count)]
    assert work.read("broken.state/rejected.jsonl") == work.read("unbroken.state/rejected.jsonl")
    assert len(work.rows("broken.state/rejected.jsonl")) == kill_count
