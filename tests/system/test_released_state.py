"""State left by each released format still restores. The archives in tests/states never change.

Each holds jobs of every window kind and aggregate, killed with entries in the journal past their newest checkpoint.
To add one for a new format: python3 tests/system/test_released_state.py tests/states/format-N.tar.xz"""

import random
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, Workspace, to_bytes

HOUR = 3_600_000
WINDOWS = {
    "tumbling": {"type": "tumbling", "size": "30h", "offset": "1h", "allowed_lateness": "9h"},
    "sliding": {"type": "sliding", "size": "40h", "slide": "15h"},
    "calendar": {"type": "tumbling", "calendar": "day"},
    "session": {"type": "session", "gap": "3h", "allowed_lateness": "9h"},
}
OF_NUMBERS = ["sum", "min", "max", "avg", "stddev"]
OF_ANYTHING = ["count", "first", "last", "first_arrived", "count_distinct", "approx_count_distinct", "collect"]
AGGREGATES = {name: f"{name}(n)" for name in OF_NUMBERS} | {name: f"{name}(v)" for name in OF_ANYTHING}
AGGREGATES |= {"events": "count()", "median": "percentile(n, 0.5)"}


@pytest.mark.parametrize("kind", WINDOWS)
@pytest.mark.parametrize("archive", ["format-1.tar.xz"])
def test_released_state_restores(work, archive, kind):
    with tarfile.open(ROOT / "tests/states" / archive) as states:
        states.extractall(work.path)
    work.wmctl("verify", f"{kind}/state")
    assert work.wmctl("state", f"{kind}/state", "--json").stdout
    said = work.wmstream("run", f"{kind}/job.json").stderr
    assert "restored checkpoint 1: 100 records read" in said
    assert "cannot use" not in said
    for name in ("out.jsonl", "late.jsonl", "rejected.jsonl"):
        assert work.read(f"{kind}/{name}") == work.read(f"{kind}/unbroken/{name}") != b""


def make_lines():
    rng = random.Random(1)
    keys, numbers = [1, -2.5, "a", "é", None, True], [7, -3, 0.1, 2**63, 1e60, None]
    return [
        {"ts": (i - int(rng.expovariate(0.06))) * HOUR, "k": rng.choice(keys), "n": rng.choice(numbers), "v": value}
        if i % 40
        else "not JSON"
        for i, value in enumerate(rng.choices([*keys, [1], "a value too long to be kept in place"], k=300))
    ]


def make_killed_job(work, kind):
    lines = make_lines()
    settings = {
        "watermark": {"type": "bounded", "delay": "5h"},
        "key": ["k"],
        "window": WINDOWS[kind],
        "aggregates": AGGREGATES,
        "timezone": "Europe/Berlin",
        "state": {"dir": "state", "checkpoint_interval": "never"},
    }
    work.write(f"{kind}/unbroken/input.jsonl", lines)
    work.job(f"{kind}/unbroken", **settings).run("--state", work / "scratch" / kind)
    job = work.job(kind, **settings)
    for part, end in ((lines[:100], "stop"), (lines[100:200], "kill")):
        work.append(f"{kind}/input.jsonl", part)
        process, last = job.start("--set", "source.at_end=follow"), to_bytes(part[-1:])
        process.wait_until(lambda last=last: any(last in path.read_bytes() for path in job.state.glob("journal/*")))
        getattr(process, end)()
    work.append(f"{kind}/input.jsonl", lines[200:])


def without_scratch(member):
    return None if "working.rocksdb" in member.name else member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, tarfile.open(sys.argv[1], "x:xz") as archive:
        for kind in WINDOWS:
            make_killed_job(Workspace(Path(directory), Path(directory)), kind)
            archive.add(Path(directory) / kind, kind, filter=without_scratch)
