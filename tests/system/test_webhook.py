"""The webhook sink, against receivers on loopback."""

import base64
import json
import math
import time
import urllib.request
import uuid

import pytest

from harness import WMCTL, free_port, wait_until
from web_servers import Receiver, make_certificate


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


def events(count):
    return [{"ts": number, "n": number} for number in range(count)]


def webhook_job(work, url, lines=None, **settings):
    work.write("input.jsonl", events(3) if lines is None else lines)
    return work.job(output={"type": "webhook", "url": url} | settings)


def keys(receiver):
    return [request.headers["Idempotency-Key"] for request in receiver.requests]


def test_each_row_is_one_post_in_order_with_a_key_of_its_own(work, receiver):
    rows = [{"ts": 1, "text": "same\né"}] * 3 + events(200)
    webhook_job(work, receiver.url + "/hook?a=b", rows, http_headers={"X-Team": "data"}).run()
    assert receiver.rows() == rows
    assert len({uuid.UUID(key) for key in keys(receiver)}) == len(rows)
    first = receiver.requests[0]
    assert (first.method, first.path, first.headers["X-Team"]) == ("POST", "/hook?a=b", "data")
    assert first.headers["Content-Type"] == "application/json"


def test_a_new_job_and_a_second_sink_have_other_keys(work, receiver):
    job = webhook_job(work, receiver.url)
    job.change(output=[job.settings["output"]] * 2).run()
    job.run("--fresh", "--accept-loss")
    assert len(receiver.rows()) == 12


def test_starting_over_from_damaged_state_sends_no_row_twice(work, receiver):
    job = webhook_job(work, receiver.url)
    job.run("--fresh")
    for manifest in job.state.glob("checkpoints/*.manifest"):
        manifest.write_bytes(b"")
    assert "--accept-loss" in job.run("--fresh", code=3).stderr
    assert len(receiver.rows()) == 3


def test_a_template_is_the_body_under_any_content_type(work, receiver):
    headers = {"content-type": "application/x-own"}
    webhook_job(work, receiver.url, template="n is ${n}", http_headers=headers).run()
    assert receiver.bodies == [b"n is 0", b"n is 1", b"n is 2"]
    assert receiver.requests[0].headers.get_all("Content-Type") == ["application/x-own"]


def script_for(work, url, query, columns="n INT", options=""):
    work.write("input.jsonl", events(3))
    return work.write(
        "job.sql",
        f"""CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'input.jsonl', 'format' = 'json');
            CREATE TABLE hook ({columns}) WITH ('connector' = 'webhook', 'url' = '{url}', {options});
            INSERT INTO hook {query};""",
    )


def test_a_script_posts_rows_and_changes(work, receiver):
    options = "'format' = 'json', 'headers.X-A.b' = 'c', 'token' = '${TOKEN}', 'timeout' = '1 min'"
    work.wmstream("run", script_for(work, receiver.url, "SELECT n * 2 FROM t", options=options), env={"TOKEN": "abcd"})
    assert receiver.rows() == [{"n": 0}, {"n": 2}, {"n": 4}]
    assert (receiver.requests[0].headers["Authorization"], receiver.requests[0].headers["X-A.b"]) == (
        "Bearer abcd",
        "c",
    )
    counting = "SELECT COUNT(*) FROM t WHERE n < 2"
    refused = work.wmstream("run", script_for(work, receiver.url, counting, "n BIGINT", "'format' = 'json'"), code=2)
    assert "debezium-json" in refused.stderr
    changes = script_for(work, receiver.url, counting, "n BIGINT", "'format' = 'debezium-json'")
    work.wmstream("run", changes, "--fresh", "--accept-loss")
    assert [row["op"] for row in receiver.rows()[3:]] == ["c", "d", "c"]


def test_a_script_shows_no_secret_in_its_plan_or_its_errors(work, receiver):
    options = "'format' = 'json', 'token' = 'hush', 'headers.X-Key' = 'hush'"
    url = receiver.url + "/hush"
    shown = work.wmstream("check", script_for(work, url, "SELECT n FROM t", options=options)).stdout
    assert "hook" in shown
    work.wmstream("run", "job.sql")
    shown += work.execute(WMCTL, "plan", "job.state").stdout + work.execute(WMCTL, "show", "job.state").stdout
    shown += work.wmstream(
        "run", script_for(work, url, "SELECT n FROM t", options=options + ", 'x' = ''"), code=2
    ).stderr
    assert "no option 'x'" in shown
    assert "hush" not in shown


def test_passing_trouble_is_retried_under_the_same_key(work, receiver):
    receiver.script = [(503, b"busy"), (None, b""), (200, b""), (429, b""), (409, b""), (200, b""), (408, b"")]
    job = webhook_job(work, receiver.url)
    job.run()
    assert [json.loads(request.body)["n"] for request in receiver.requests] == [0, 0, 0, 1, 1, 1, 2, 2]
    assert len(set(keys(receiver))) == 3
    assert job.rejected() == []


def test_retry_after_is_waited_out(work):
    times = []

    def judge(_):
        times.append(time.monotonic())
        return (200, b"") if len(times) > 1 else (429, b"", {"Retry-After": "1"})

    with Receiver(judge) as receiver:
        webhook_job(work, receiver.url, events(1)).run()
    assert times[1] - times[0] >= 0.99  # No load can make it shorter.


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed_and_loses_no_row(work, receiver, status):
    with Receiver() as elsewhere:
        receiver.script = [(200, b""), (status, b"", {"Location": elsewhere.url})]
        job = webhook_job(work, receiver.url, token="secret-token")
        assert f"answered {status}, a redirect" in job.run(code=1).stderr
        assert elsewhere.requests == []
    job.run()
    assert receiver.rows()[-2:] == events(3)[1:]
    assert job.rejected() == []


def test_secrets_stay_out_of_state_messages_and_rejected_rows(work, receiver):
    secrets = ["path-secret", "query-secret", "pass-secret", "header-secret"]
    secrets.append(base64.b64encode(b"me:pass-secret").decode())
    url = receiver.url + "/path-secret?query-secret"
    echo = f"/path-secret {' '.join(secrets[1:])}".encode()
    receiver.script = [(422, echo), (401, echo)]
    job = webhook_job(work, url, user_info="me:pass-secret", http_headers={"X-Key": "header-secret"})
    shown = job.run(code=1).stderr
    assert "answered 401" in shown
    assert receiver.requests[0].headers["Authorization"] == f"Basic {secrets[-1]}"
    shown += job.run().stderr + work.wmstream("check", job.path).stdout + work.read("rejected.jsonl").decode()
    broken = script_for(work, url, "SELECT n FROM t", options="'headers.X-Key' = 'header-secret', 'format' = 'jsn'")
    shown += work.wmstream("run", broken, code=2).stderr
    stored = b"".join(path.read_bytes() for path in job.state.rglob("*") if path.is_file())
    assert [secret for secret in secrets if secret in shown or secret.encode() in stored] == []


def test_https_checks_the_server_and_can_show_a_certificate(work):
    certificate = make_certificate(work / "certificate.pem")
    with Receiver(certificate=certificate, wants_client_certificate=True) as receiver:
        assert "certificate of its authority" in webhook_job(work, receiver.url).run(code=1).stderr
        assert receiver.requests == []
        webhook_job(work, receiver.url, ca_file="certificate.pem", certificate_file="certificate.pem").run()
        assert receiver.rows() == events(3)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"url": "file:///dev/null"}, "output.url is not one such as"),
        ({"url": "127.0.0.1/hook"}, "output.url is not one such as"),
        ({"http_headers": {"A": "b\r\nC: d"}}, "control character"),
        ({"http_headers": {"idempotency-key": "1"}}, "each row gets its own"),
        ({"token": "a", "user_info": "b:c"}, "keep one"),
    ],
)
def test_settings_that_cannot_work_are_refused(work, receiver, settings, complaint):
    job = webhook_job(work, **{"url": receiver.url} | settings)
    assert complaint in job.run(code=2).stderr
    assert receiver.requests == []


def test_refusals_need_somewhere_to_go(work, receiver):
    job = webhook_job(work, receiver.url)
    assert "rejected.type" in job.change(rejected={"type": "fail"}).run(code=2).stderr
    assert "rejected.type" in job.change(rejected=job.settings["output"]).run(code=2).stderr
    assert "plain file" in job.change(rejected="rejected.jsonl.gz").run(code=2).stderr


def status_of(port, page="status"):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/{page}") as answer:
            return answer.read().decode()
    except OSError:
        return ""


def test_an_outage_shows_in_the_status_and_a_stop_loses_nothing(work, receiver):
    receiver.stop()
    port = free_port()
    job = webhook_job(work, receiver.url + "/hush", events(1500), token="hush").change(http={"port": port})
    process = job.start()
    process.wait_until(
        lambda: f"cannot write to the webhook at 127.0.0.1:{receiver.port}" in status_of(port), poll_s=0.05
    )
    pages = [status_of(port, page) for page in ("", "status", "metrics")]
    shown = [*pages, process.stop().stderr, work.execute(WMCTL, "show", job.state, "--json").stdout]
    assert all(shown)
    assert "hush" not in "".join(shown)
    receiver.start()
    job.run()
    assert receiver.rows() == events(1500)


def test_a_refused_row_takes_its_place_among_the_rejected(work):
    lines = ["bad 0", {"ts": 1, "n": 1}, "bad 2", {"ts": 3, "n": 3}, {"ts": 4, "n": 4}, "bad 5"]
    with Receiver(lambda body: (422, b"odd\n") if json.loads(body)["n"] % 2 else (200, b"")) as receiver:
        job = webhook_job(work, receiver.url, lines)
        job.run()
    records = [row["record"] for row in job.rejected()]
    assert records == ["bad 0", '{"ts":1,"n":1}', "bad 2", '{"ts":3,"n":3}', "bad 5"]
    assert job.rejected()[1]["reason"] == "the webhook refused it: it answered 422: odd"
    assert (job.counters()["read"], job.counters()["rejected"]) == (6, 5)


def test_a_job_whose_every_row_is_refused_fails(work, receiver):
    with Receiver(lambda _: (422, b"no")) as strict:
        script = script_for(work, strict.url, "SELECT n FROM t", options="'format' = 'json'")
        assert "refused every row" in work.wmstream("run", script, code=1).stderr
        job = work.job(output=[{"type": "webhook", "url": server.url} for server in (receiver, strict)])
        assert "refused every row" in job.run(code=1).stderr
    assert len(job.rejected()) == len(receiver.rows()) == 3


def test_a_run_whose_only_row_is_refused_is_no_failure_after_rows_were_taken(work, receiver):
    job = webhook_job(work, receiver.url)
    job.run("--set", "source.at_end=pause")
    receiver.script = [(422, b"no")]
    work.append("input.jsonl", [{"ts": 9}])
    job.run()
    assert len(job.rejected()) == 1


def test_a_replay_rejects_what_was_refused_without_asking_again(work):
    with Receiver(lambda body: (400, b"no") if json.loads(body)["n"] == 1 else (200, b"")) as receiver:
        job = webhook_job(work, receiver.url).change(
            source={"type": "file", "path": "input.jsonl", "at_end": "follow"},
            state={"dir": "state", "checkpoint_interval": "never"},
        )
        process = job.start()
        process.wait_until(lambda: job.rejected())
        process.kill()
    before = work.read("rejected.jsonl")
    with Receiver() as lenient:
        job.change(output={"type": "webhook", "url": lenient.url}).run("--set", "source.at_end=finish")
    assert work.read("rejected.jsonl") == before
    assert [row for row in lenient.rows() if row["n"] < 2] == []


def test_a_checkpoint_in_the_middle_of_a_replay_keeps_the_refusals_that_are_still_to_come(work):
    """The watermark's first tick is journalled between a refusal and the next answer."""
    with Receiver(lambda _: (400, b"no")) as receiver:
        job = webhook_job(work, receiver.url, events(30_000)).change(
            source={"type": "file", "path": "input.jsonl", "at_end": "follow"},
            watermark={"interval": "400ms"},
            where="n >= 29999",
            state={"dir": "state", "checkpoint_interval": "never", "retain": 1000},
        )
        process = job.start()
        process.wait_until(lambda: len(job.rejected()) == 1)
        time.sleep(0.6)
        with (work / "input.jsonl").open("a") as more:
            more.write('{"ts": 30000, "n": 30000}\n')
        process.wait_until(lambda: len(job.rejected()) == 2)
        process.kill()
    before = work.read("rejected.jsonl")
    finish = ("--set", "source.at_end=finish", "--set", "state.checkpoint_interval=1ms")
    job.run(*finish, "--set", "batch_rows=1", code=1)
    ids = job.checkpoint_ids()
    middle = next(id for id in ids if 0 < job.show("--checkpoint", id)["counters"]["read"] < 29_999)
    for later in ids[ids.index(middle) + 1 :]:
        (job.state / f"checkpoints/{later:010}.manifest").write_bytes(b"")
    assert f"restored checkpoint {middle}:" in job.run(*finish, code=1).stderr
    assert work.read("rejected.jsonl") == before


def run_through_kills(work, rng, kill_count, row_count):
    def judge(body):
        return (422, b"unlucky") if json.loads(body)["uid"] % 13 == 0 else (200, b"")

    def judge_up_to_limit(body):
        """So that the job cannot finish before it is killed, however late the kill comes."""
        return judge(body) if len(receiver.requests) <= limit else (503, b"")

    def job_in(directory, receiver):
        return work.job(
            directory,
            source={"type": "file", "path": "../input.jsonl"},
            watermark={"type": "bounded", "delay": "5ms"},
            key=["uid"],
            window={"type": "tumbling", "size": "10ms"},
            output={"type": "webhook", "url": receiver.url, "time_format": "ms"},
            state={"dir": "state", "checkpoint_interval": "10ms"},
            batch_rows=20,
        )

    work.write(
        "input.jsonl",
        [f"garbled {ts}" if rng.random() < 0.05 else {"ts": ts, "uid": rng.randrange(100)} for ts in range(row_count)],
    )
    with Receiver(judge) as expected, Receiver(judge_up_to_limit) as receiver:
        unbroken, job = job_in("unbroken", expected), job_in("broken", receiver)
        unbroken.run()
        overshoot = 20
        for kill in range(kill_count):
            # Mostly in the middle of the requests, and sometimes of the restore.
            goal = len(receiver.requests) + rng.randrange(len(expected.requests) // kill_count - overshoot)
            limit = goal + overshoot
            process = job.start()
            process.wait_until(lambda goal=goal: len(receiver.requests) >= goal, poll_s=0.001)
            if kill == kill_count // 2:
                receiver.stop()
                receiver.start()
                count = len(receiver.requests)
                wait_until(lambda count=count: len(receiver.requests) > count)
            time.sleep(rng.random() * 0.003)
            assert process.kill()
        limit = math.inf
        job.run()
    assert receiver.bodies == expected.bodies
    assert job.contents()["rejected.jsonl"] == unbroken.contents()["rejected.jsonl"]
    assert job.counters() == unbroken.counters()
    assert b"unlucky" in job.contents()["rejected.jsonl"]
    assert len(job.checkpoint_ids()) > 1


def test_kills_and_a_restart_of_the_receiver_change_nothing(work, rng):
    run_through_kills(work, rng, 8, 800)


@pytest.mark.slow
def test_fifty_kills_and_a_restart_of_the_receiver_change_nothing(work, rng):
    run_through_kills(work, rng, 50, 10_000)
