"""What a run says on standard error: the trace, the progress line and the closing summary."""

import os
import re

WINDOW = {"type": "tumbling", "size": "5s"}


def test_the_trace_tells_of_each_event_watermark_and_firing_in_order(work):
    work.write("input.jsonl", [{"ts": 1000}, {"ts": 5000}, {"ts": 2000}])
    trace = work.job(window=WINDOW).run("--trace").stderr
    story = ["event.*00:00:01", "watermark.*00:00:00.999", "event.*00:00:05", "watermark.*04.999", "fires", "late"]
    assert re.search("(?s:.*)".join(story), trace), trace


def test_progress_shows_on_a_terminal_only(work):
    work.write("input.jsonl", [{"ts": 1000}])
    job = work.job(source={"type": "file", "path": "input.jsonl", "at_end": "follow"}, window=WINDOW)
    screen, terminal = os.openpty()
    process = job.start(stderr=terminal)
    shown = b""
    while b"1 read (" not in shown:
        shown += os.read(screen, 4096)
    process.stop()
    os.close(screen)
    os.close(terminal)
    assert "\r" not in job.run("--set", "source.at_end=finish").stderr


def test_the_summary_names_the_delay_that_would_have_kept_the_late(work):
    work.write("input.jsonl", [{"ts": 10_000 * i - 20_000 * (i % 2)} for i in range(100)])
    job = work.job(window=WINDOW)
    advised = re.search(r"watermark\.delay to (\w+)", job.run().stderr)[1]
    assert job.late()
    job.change(watermark={"type": "bounded", "delay": advised}).run("--fresh")
    assert job.late() == []


def test_quiet_leaves_only_warnings(work):
    work.write("input.jsonl", [{"ts": 1_700_000_000_000}])
    assert work.job(window=WINDOW).run("--quiet").stderr == ""
