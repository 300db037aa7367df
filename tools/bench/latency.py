"""From the event that closes a window being sent on a socket, to the window's last row being in the file."""

import json
import socket
import statistics
import subprocess
import time
from collections import deque
from typing import BinaryIO

from measure import empty_directory, print_heading, print_row, words
from workloads import Bench

EVENTS_A_MILLISECOND = 100  # Each of a different key, so a window has that many rows.
WINDOW_MS = 20
DURATION_MS = 30_000
POLL_S = 0.0001


def feed(connection: socket.socket, output: BinaryIO) -> list[float]:
    """A window's clock starts when its closing event was due, so a sender that is held up hides nothing."""
    batch = "".join(f'{{"uid":{uid},"money":7,"ts":@}}\n' for uid in range(EVENTS_A_MILLISECOND)).encode()
    closed: deque[float] = deque()
    latencies: list[float] = []
    sent_ms = rows = 0
    started = time.perf_counter()
    while sent_ms < DURATION_MS or closed:
        due = started + sent_ms / 1000
        if sent_ms < DURATION_MS and time.perf_counter() >= due:
            connection.sendall(batch.replace(b"@", b"%d" % sent_ms))
            if sent_ms and sent_ms % WINDOW_MS == 0:
                closed.append(due)
            sent_ms += 1
        else:
            time.sleep(POLL_S)
        rows += output.read().count(b"\n") if closed else 0
        while closed and rows >= EVENTS_A_MILLISECOND:
            rows -= EVENTS_A_MILLISECOND
            latencies.append(1000 * (time.perf_counter() - closed.popleft()))
    return latencies


def measure(bench: Bench) -> None:
    directory = empty_directory(bench.scratch)
    with socket.create_server(("127.0.0.1", 0)) as server:
        job = {
            "source": {"type": "socket", "host": "127.0.0.1", "port": server.getsockname()[1]},
            "time": {"field": "ts", "format": "ms"},
            "key": ["uid"],
            "window": {"type": "tumbling", "size": f"{WINDOW_MS}ms"},
            "aggregates": {"total": "sum(money)"},
            "output": {"type": "file", "path": "out.jsonl"},
        }
        (directory / "job.json").write_text(json.dumps(job))
        (directory / "out.jsonl").touch()
        with (
            subprocess.Popen(words([bench.build / "wmstream", "run", directory / "job.json", "--quiet"])) as process,
            server.accept()[0] as connection,
            (directory / "out.jsonl").open("rb") as output,
        ):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            latencies = feed(connection, output)
            process.terminate()
            process.wait()

    percentiles = statistics.quantiles(latencies, n=100)
    print_heading("From socket to file", ["events a second", "windows", "median ms", "p99 ms", "highest ms"])
    figures = (f"{figure:.1f}" for figure in (percentiles[49], percentiles[98], max(latencies)))
    print_row([f"{1000 * EVENTS_A_MILLISECOND:,}", f"{len(latencies):,}", *figures])
