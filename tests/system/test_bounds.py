"""Memory, files and time stay bounded, however many keys are open and however long a job runs."""

import os
import statistics
from pathlib import Path

import pytest

from harness import wait_until

pytestmark = pytest.mark.slow

MIB = 2**20
HOUR_S = 3600
WINDOWS = {
    "tumbling": {"type": "tumbling", "size": "1s"},
    "sliding": {"type": "sliding", "size": "2s", "slide": "200ms"},
    "session": {"type": "session", "gap": "50ms"},
}


def peak_bytes(process):
    """Waits for the process to succeed."""
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr
    return usage.ru_maxrss * 1024


@pytest.mark.parametrize(("kind", "keys"), [("tumbling", 5_000_000), ("tumbling", 50_000_000), ("session", 5_000_000)])
def test_open_keys_stay_within_the_budget(work, kind, keys):
    scattered = f'BEGIN {{ for (i = 1; i <= {keys}; i++) printf "1 %d\\n", i * 48271 % 2147483647 > "input.txt" }}'
    peak_bytes(work.spawn("awk", scattered))
    job = work.job(
        source={"type": "file", "path": "input.txt", "at_end": "pause"},
        format={"type": "text", "fields": ["ts", "k"]},
        key=["k"],
        window=WINDOWS[kind],
        output={"type": "file", "path": "out.txt", "template": "${count}"},
        state={"dir": "state", "memory": "128MiB"},
    )
    intake_bytes = peak_bytes(job.start())
    assert job.counters()["results"] == 0
    firing_bytes = peak_bytes(job.start("--set", "source.at_end=finish"))
    print(f"peak MiB: intake {intake_bytes // MIB}, restore and firing {firing_bytes // MIB}")
    assert max(intake_bytes, firing_bytes) < 200 * MIB
    assert (job.file().stat().st_size, job.counters()["results"]) == (len("1\n") * keys, keys)


def disk_bytes(directory):
    sizes = {}
    for parent, _, names in os.walk(directory):
        for name in names:
            try:
                status = Path(parent, name).stat()
            except FileNotFoundError:
                continue
            sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def footprint(job, process, checkpoints):
    """The medians of samples taken over the 2,000 checkpoints up to this one."""
    samples = []
    for target in range(checkpoints - 2000, checkpoints, 50):
        wait_until(
            lambda n=target: not process.running or max(job.checkpoint_ids(), default=0) > n, "checkpoints", HOUR_S, 0.1
        )
        assert process.running, process.stderr
        newest = job.wmctl("list")[-1]
        samples.append(
            {
                "resident_pages": int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]),
                "open_files": len(list(Path(f"/proc/{process.pid}/fd").iterdir())),
                "disk_bytes": disk_bytes(job.state / "checkpoints") + disk_bytes(job.state / "work"),
                "checkpoint_bytes": newest["size_bytes"],
                "duration_ms": newest["duration_ms"],
            }
        )
    return {name: statistics.median(sample[name] for sample in samples) for name in samples[0]}


@pytest.mark.parametrize("kind", WINDOWS)
def test_nothing_grows_over_20_000_checkpoints(work, kind):
    job = work.job(
        source={"type": "generator", "rate": 2000, "fields": {"ts": "now()", "k": "uuid()"}},
        key=["k"],
        window=WINDOWS[kind],
        output={"type": "file", "path": "out.txt", "template": "${count}"},
        state={"dir": "state", "checkpoint_interval": "1ms", "history": "1s"},
    )
    process = job.start()
    early, late = footprint(job, process, 4000), footprint(job, process, 20_000)
    process.stop()
    print(early, late)
    del late["duration_ms"]  # Shown, but too much at the mercy of the machine to assert on.
    assert {name: (early[name], late[name]) for name in late if late[name] > 1.5 * early[name]} == {}
