"""A firing that takes long yields to checkpoints, signals and the status port, and no output shows that."""

import json
import signal
import time
import urllib.request

import pytest

from harness import free_port, wait_until

EVENTS = 3000
# Each of its 6,000 windows merges up to 3,000 slices, and all fire when the input ends.
MANY_WINDOWS = {
    "key": {"third": "k % 3"},
    "watermark": {"type": "finite"},
    "window": {"type": "sliding", "size": f"{EVENTS}s", "slide": "1s"},
    "aggregates": {"most": "max(k)"},
}


@pytest.fixture
def make_job(work):
    def make(directory, **settings):
        work.write(f"{directory}/input.jsonl", [{"ts": i * 1000, "k": i * 7 % 1009} for i in range(EVENTS)])
        return work.job(directory, **MANY_WINDOWS | settings)

    return make


def await_firing(job, process):
    def has_counted_results():
        with process.frozen():  # So that the firing cannot end while wmctl starts.
            return job.checkpoint_ids() and job.counters()["results"] > 0

    process.wait_until(has_counted_results, "a checkpoint in the firing")


@pytest.mark.parametrize(("signal_number", "code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_job_is_checkpointed_and_stopped_inside_a_firing_and_resumes_to_the_same_bytes(make_job, signal_number, code):
    unbroken = make_job("unbroken")
    unbroken.run()

    for attempt in range(5):  # On a busy machine the firing can end before a checkpoint does.
        stopped = make_job(f"stopped-{attempt}")
        process = stopped.start("--set", "state.checkpoint_interval=1ms", "--set", "threads=2")
        await_firing(stopped, process)
        process.stop(signal_number, None)
        checkpoint = stopped.show()
        assert process.returncode in (0, code), process.stderr
        if process.returncode == code and checkpoint["counters"]["results"] < len(unbroken.rows()):
            break
    assert process.returncode == code
    assert checkpoint["counters"]["read"] == EVENTS
    assert 0 < checkpoint["counters"]["results"] < len(unbroken.rows())
    assert not checkpoint["finished"]

    stopped.run("--set", "threads=3")
    assert stopped.contents() == unbroken.contents()


def test_a_day_that_slides_by_a_second_stops_within_two_seconds(work):
    work.write("input.jsonl", [{"ts": i * 10_000, "k": i} for i in range(8640)])
    job = work.job(window={"type": "sliding", "size": "1d", "slide": "1s"}, aggregates={"most": "max(k)"})
    process = job.start()
    process.wait_until(lambda: work.read("out.jsonl"), "the first rows")
    signalled = time.monotonic()
    assert "stopped" in process.stop().stderr
    assert time.monotonic() - signalled < 2


def test_the_status_port_answers_inside_a_firing(make_job):
    port = free_port()
    process = make_job(".", window={"type": "sliding", "size": "10d", "slide": "1s"}, http=port).start()

    def results():
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/status") as answer:
                return json.load(answer)["pipelines"][0]["counters"]["results"]
        except (OSError, IndexError):
            return 0

    first = wait_until(results, "a status with results")
    wait_until(lambda: results() > first, "a later status")
    assert "stopped" in process.stop().stderr
