"""The earthquake example, as the README has a new user run it."""

import re
import shutil

from harness import BUILD, ROOT, json_lines


def test_quickstart_survives_its_kill(work):
    done = work.execute(ROOT / "tools/quickstart", "demo", env={"WMSTREAM_BUILD": str(BUILD)})
    assert "restored checkpoint" in done.stderr
    assert "Identical: 986 results and 746 late records" in done.stdout
    assert work.read("demo/killed/out.jsonl") == work.read("demo/unbroken/out.jsonl")


def test_the_readme_s_one_liner_counts_every_earthquake(work):
    (work.path / "build").symlink_to(BUILD)
    (work.path / "docs").symlink_to(ROOT / "docs")
    [command] = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    rows = json_lines(work.execute("sh", "-ec", command).stdout)
    assert (sum(row["count"] for row in rows), max(row["strongest"] for row in rows)) == (1707, 6.4)


def test_the_earthquake_example_gives_the_results_of_flink(work):
    for name in ("job.json", "quakes.jsonl"):
        shutil.copy(ROOT / "docs/examples/quakes" / name, work.path)
    work.wmstream("run", "job.json")
    rows = json_lines(work.read("out.jsonl"))
    assert rows[0] == {
        "window_start": "2018-01-30T21:00:00.000Z",
        "window_end": "2018-01-31T03:00:00.000Z",
        "network": "ak",
        "quakes": 1,
        "strongest": 2.3,
        "felt": None,
    }
    assert (sum(row["quakes"] for row in rows), sum(row["felt"] or 0 for row in rows)) == (4960, 862)
