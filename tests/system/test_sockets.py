"""The `socket` and `listen` sources."""

import contextlib
import resource
import socket
import struct
import threading

import pytest

from events import await_count, events, numbers, peak_memory_bytes
from harness import Feeder, LineServer, free_port, to_bytes

HALF_LINE = b'{"ts": 17'


def socket_job(work, port, **source):
    return work.job(source={"type": "socket", "host": "127.0.0.1", "port": port} | source)


def listen_job(work, port, **source):
    return work.job(source={"type": "listen", "port": port} | source)


def test_a_refused_connection_is_logged_and_retried(work):
    port = free_port()
    job = socket_job(work, port, host="localhost")
    process = job.start()
    process.wait_until(lambda: f"cannot connect to localhost:{port}" in process.stderr)
    with LineServer(port) as server, server.accept() as feeder:
        feeder.send(events(0, 3))
        await_count(process, job, 3)
    process.stop()
    assert numbers(job) == [0, 1, 2]


@pytest.mark.parametrize("reset", [False, True])
def test_half_a_line_from_a_dropped_connection_is_rejected_and_not_joined_to_the_next(work, reset):
    with LineServer() as server:
        job = socket_job(work, server.port)
        process = job.start()
        with server.accept() as feeder:
            feeder.send(to_bytes(events(0, 1)) + HALF_LINE)
            await_count(process, job, 1)
            feeder.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
        with server.accept() as feeder:
            feeder.send(events(1, 2))
            await_count(process, job, 2)
    assert "lost the connection" in process.stop().stderr
    assert numbers(job) == [0, 1]
    assert [row["record"] for row in job.rejected()] == [HALF_LINE.decode()]


def test_a_socket_job_goes_on_after_kills_and_finishes_when_the_server_closes(work):
    with LineServer() as server:
        job = socket_job(work, server.port, at_end="finish")
        for start in (0, 10, 20):
            process = job.start()
            with server.accept() as feeder:
                feeder.send(events(start, start + 10))
                await_count(process, job, start + 10)
                if start < 20:
                    assert process.kill()
    process.wait()
    assert numbers(job) == list(range(30))
    assert job.show()["sources"][0]["offset"] == len(to_bytes(events(0, 30)))


def test_lines_from_many_clients_are_never_mixed_however_they_are_split(work, rng):
    port, each = free_port(), 200
    job = listen_job(work, port, at_end="finish")
    process = job.start()
    with contextlib.ExitStack() as stack:
        unsent = {
            stack.enter_context(Feeder.connect(port)): to_bytes(events(start, start + each))
            for start in range(0, 50 * each, each)
        }
        while unsent:
            feeder, length = rng.choice(list(unsent)), rng.randrange(1, 500)
            content = unsent.pop(feeder)
            feeder.send(content[:length])
            if content[length:]:
                unsent[feeder] = content[length:]
    process.wait()
    assert sorted(numbers(job), key=lambda number: number // each) == list(range(50 * each))
    assert job.rejected() == []


def test_a_stalled_client_delays_no_other_and_its_half_line_is_rejected(work):
    port = free_port()
    job = listen_job(work, port)
    process = job.start()
    with Feeder.connect(port) as stalled, Feeder.connect(port), Feeder.connect(port) as active:
        stalled.send(HALF_LINE)
        active.send(events(0, 5))
        await_count(process, job, 5)
        assert job.rejected() == []
    process.wait_until(job.rejected)
    process.stop()
    assert [row["record"] for row in job.rejected()] == [HALF_LINE.decode()]


def test_a_client_that_never_stops_for_breath_starves_no_other(work):
    port, done = free_port(), threading.Event()
    job = listen_job(work, port)
    process = job.start()
    with Feeder.connect(port) as hog, Feeder.connect(port) as other:

        def send_one_endless_line():
            while not done.is_set():
                hog.send(b"x" * 1_000_000)

        thread = threading.Thread(target=send_one_endless_line)
        thread.start()
        try:
            other.send(events(0, 5))
            await_count(process, job, 5)
        finally:
            done.set()
            thread.join()
    process.stop()
    assert numbers(job) == list(range(5))


def test_a_line_past_the_limit_is_rejected_without_being_held(work):
    port, megabytes = free_port(), 200
    job = listen_job(work, port)
    process = job.start()
    with Feeder.connect(port) as feeder:
        feeder.send(events(0, 1))
        await_count(process, job, 1)
        before = peak_memory_bytes(process)
        for _ in range(megabytes):
            feeder.send(b"x" * 1_000_000)
        feeder.send(b"\n" + to_bytes(events(1, 2)))
        await_count(process, job, 2)
    assert peak_memory_bytes(process) - before < megabytes * 1_000_000 / 4
    process.stop()
    [rejected] = job.rejected()
    assert "max_record" in rejected["reason"]


def test_clients_past_the_limit_on_open_files_wait_their_turn(work):
    port, limit = free_port(), 128
    job = listen_job(work, port)
    process = job.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    with contextlib.ExitStack() as stack:
        for number in range(limit):
            stack.enter_context(Feeder.connect(port)).send(events(number, number + 1))
        process.wait_until(lambda: "ulimit -n" in process.stderr)
    await_count(process, job, limit)
    process.stop()
    assert sorted(numbers(job)) == list(range(limit))


def test_a_listener_is_on_loopback_alone_and_gets_its_port_back_after_a_kill(work):
    port = free_port()
    job = listen_job(work, port)
    for start in (0, 5):
        process = job.start()
        with Feeder.connect(port) as feeder, open("/proc/net/tcp") as table:
            rows = [line.split() for line in table]
            assert {row[1] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"} == {
                f"0100007F:{port:04X}"
            }
            feeder.send(events(start, start + 5))
            await_count(process, job, start + 5)
            assert process.kill()
    assert numbers(job) == list(range(10))


@pytest.mark.parametrize("kind", ["listen", "http"])
def test_a_port_in_use_gives_the_cause_and_the_cure(work, kind):
    with LineServer() as other:
        message = listen_job(work, other.port, type=kind).run(code=1).stderr
    assert f"127.0.0.1:{other.port}: the port is already in use" in message
    assert "source.port" in message
