"""Memory stays within its budget however many keys are open, and nothing grows with the uptime."""

import os
import statistics
import subprocess
from pathlib import Path

import pytest

from harness import Feeder, free_port

MIB = 1024 * 1024
pytestmark = pytest.mark.slow


def peak_mib(process):
    """Waits for it to exit 0."""
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr
    return usage.ru_maxrss / 1024


@pytest.mark.parametrize(
    ("keys", "window"),
    [
        (5_000_000, {"type": "tumbling", "size": "1h"}),
        (5_000_000, {"type": "sliding", "size": "2h", "slide": "1h"}),
        (5_000_000, {"type": "session", "gap": "1h"}),
        (50_000_000, {"type": "tumbling", "size": "1h"}),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else str(value),
)
def test_millions_of_open_keys_fit_a_128_mib_budget(work, keys, window):
    # 7,919 is prime, so each key comes once, in no useful order.
    with (work / "input.csv").open("wb") as file:
        program = (
            f'BEGIN {{ print "ts,k"; for (i = 0; i < {keys}; i++) printf "%d,%d\\n", i / 1000, i * 7919 % {keys} }}'
        )
        subprocess.run(["awk", program], stdout=file, check=True)
    job = work.job(
        source={"type": "file", "path": "input.csv"},
        key=["k"],
        window=window,
        output={"type": "stdout"},
        state={"dir": "state", "memory": "128MiB"},
    )
    intake = peak_mib(job.start("--set", "source.at_end=pause"))
    assert (job.counters()["accepted"], job.counters()["results"]) == (keys, 0)
    firing = peak_mib(job.start(stdout=subprocess.DEVNULL))
    assert job.counters()["results"] == keys * (2 if window["type"] == "sliding" else 1)
    print(f"peak MiB: {intake:.0f} through intake and checkpoints, {firing:.0f} through restore and firing")
    assert max(intake, firing) < 200


def disk_bytes(directory):
    """`du` counts a linked file once, and goes on past those that vanish."""
    return int(subprocess.run(["du", "-sb", directory], capture_output=True).stdout.split()[0])


def vital_signs(job, process):
    return {
        "resident MiB": int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / MIB,
        "open files": len(os.listdir(f"/proc/{process.pid}/fd")),
        "disk MiB": disk_bytes(job.state) / MIB,
        "checkpoint KiB": job.wmctl("list")[-1]["size_bytes"] / 1024,
        "checkpoint ms": statistics.median(checkpoint["duration_ms"] for checkpoint in job.wmctl("list")),
    }


@pytest.mark.parametrize(
    "window",
    [{"type": "sliding", "size": "2s", "slide": "500ms"}, {"type": "session", "gap": "300ms"}],
    ids=["sliding", "session"],
)
def test_nothing_grows_over_twenty_thousand_checkpoints(work, rng, window):
    port = free_port()
    job = work.job(
        source={"type": "listen", "port": port},
        key=["k"],
        window=window,
        state={"dir": "state", "checkpoint_interval": "1ms", "history": "1s", "memory": "32MiB"},
    )
    process = job.start()
    samples, now_ms = [], 0
    with Feeder.connect(port) as feeder:
        while (newest := max(job.checkpoint_ids(), default=0)) < 20_000:
            now_ms += 10
            feeder.send([{"ts": now_ms, "k": now_ms + rng.randrange(500), "padding": "x" * 60} for _ in range(20)])
            process.wait_until(lambda newest=newest: job.checkpoint_ids()[-1:] > [newest], poll_s=0.001)
            if newest >= 100 * len(samples):
                samples.append(vital_signs(job, process))
    process.stop()

    # The first quarter fills the caches. Disk use saws up and down as journal segments come and go.
    for sign in samples[0]:
        early, late = (statistics.mean(sample[sign] for sample in part) for part in (samples[50:100], samples[150:]))
        print(f"{sign}: {early:.1f} in the second quarter, {late:.1f} in the last")
        assert sign.endswith(" ms") or late <= 1.15 * early + 1, sign
