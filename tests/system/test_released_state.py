"""Jobs that were killed under a release go on to the outputs that it made. freeze_states.py makes the archives."""

import json
import re
import shutil
import sys
import tarfile

import pytest

from frozen_jobs import frozen_job, without_ports
from harness import ROOT, json_lines
from sql_jobs import tree

STATES = ROOT / "tests/states"
NEWEST_FORMAT = sorted(STATES.glob("format-2*.tar.xz"))
ARCHIVES = [STATES / "format-1.tar.xz", STATES / "format-1-features.tar.xz", *NEWEST_FORMAT]


def jobs_in(path):
    with tarfile.open(path) as archive:
        return [name for name in archive.getnames() if "/" not in name]


def extract(path, directory):
    with tarfile.open(path) as archive:
        archive.extractall(directory)


@pytest.fixture(scope="session")
def extracted(tmp_path_factory):
    directory = tmp_path_factory.mktemp("states")
    for path in ARCHIVES:
        extract(path, directory / path.name)
    return directory


def expected_outputs(job):
    """format-1.tar.xz has instead the whole directory of an unbroken run."""
    if (job.directory / "expected").exists():
        return {name: without_ports(content) for name, content in tree(job.directory / "expected").items()}
    return {name: job.work.read(job.directory / "unbroken" / name) for name in job.outputs()}


def assert_resumes(work, request, name, threads):
    with frozen_job(work, name, lambda: request.getfixturevalue("postgres")) as job:
        work.wmctl("verify", job.state)
        expected, checkpoint_id = expected_outputs(job), job.checkpoint_ids()[-1]
        assert job.outputs() != expected
        said = job.resume("--threads", threads).stderr
        assert re.search(f"restored checkpoint {checkpoint_id}: [1-9]", said)
        assert "cannot use" not in said
        assert job.outputs() == expected


@pytest.mark.parametrize("threads", [pytest.param(1, marks=pytest.mark.slow), 4])
@pytest.mark.parametrize(("archive", "name"), [(path.name, name) for path in ARCHIVES for name in jobs_in(path)])
def test_released_state_resumes_to_the_released_outputs(work, request, extracted, archive, name, threads):
    """The state has one shard or three. With fewer threads they are kept, and with more they are dealt out anew."""
    shutil.copytree(extracted / archive / name, work / name)
    assert_resumes(work, request, name, threads)


def test_csv_files_with_no_stored_header_are_gone_back_to_under_their_own(work):
    """The job has paused after an n of 1, 2 and 4 in three files that have one title. The columns of a.csv and c.csv
    are ts, n and m, and those of b.csv are ts, m and n."""
    extract(STATES / "format-1-csv-glob.tar.xz", work.path)
    (work / "glob/in/c.csv").unlink()
    work.append("glob/in/b.csv", "4,800,8\n")
    work.wmstream("run", "glob/job.json")
    work.append("glob/in/a.csv", "5,16,1600\n")
    work.append("glob/in/b.csv", "6,3200,32\n")
    work.wmstream("run", "glob/job.json", "--set", "source.at_end=finish")
    assert [row["total"] for row in work.rows("glob/out.jsonl")] == [63]


@pytest.mark.slow
def test_the_documented_command_freezes_jobs_that_resume(work, request):
    names = ["top", "http", "forms"]
    work.execute(sys.executable, ROOT / "tests/system/freeze_states.py", "new.tar.xz", *names)
    extract(work / "new.tar.xz", work.path)
    assert jobs_in(work / "new.tar.xz") == names
    for name in names:
        assert_resumes(work, request, name, 2)


def named_in(path, pattern):
    names = {name.lower() for name in re.findall(pattern, (ROOT / path).read_text(), re.MULTILINE)}
    assert names
    return names


@pytest.fixture
def newest_jobs(extracted):
    return [directory for path in NEWEST_FORMAT for directory in (extracted / path.name).iterdir()]


def test_the_frozen_jobs_hold_state_of_every_operator(work, newest_jobs):
    held = set()
    for directory in newest_jobs:
        steps = json_lines(work.wmctl("plan", directory / "state", "--json").stdout)
        if (directory / "job.sql").exists():
            listed = {item["step"] for item in json_lines(work.wmctl("state", directory / "state", "--json").stdout)}
            assert listed == {step["step"] for step in steps if step["stores"]}
        held |= {step["operator"] for step in steps if step["rows_in"] and (step["state_bytes"] or not step["stores"])}
    assert held == named_in("src/plan/plan.h", r"^    NODE_(\w+),")


def test_the_frozen_jobs_call_every_aggregate(newest_jobs):
    def called(pattern):
        texts = (path.read_text().lower() for directory in newest_jobs for path in directory.glob(pattern))
        return {name for text in texts for name in re.findall(r"([\w$]+)\(", text)}

    nameable = r"^    AGGREGATE_(\w+),\n(?=(?s:.*)^    AGGREGATE_NAMED_COUNT)"
    assert named_in("src/aggregate/aggregate.h", nameable) <= called("job.json")
    assert named_in("src/sql/aggregates.c", r'^    \{"([\w$]+)\(') <= called("job.sql")


def test_the_frozen_jobs_have_every_source_and_every_sink_that_keeps_a_position(work, newest_jobs):
    jobs = [json.loads(work.wmctl("show", path / "state", "--json").stdout)["job"] for path in newest_jobs]

    def types(section):
        listed = (job[section] if isinstance(job[section], list) else [job[section]] for job in jobs)
        return {each["type"].replace("postgresql", "postgres") for sections in listed for each in sections}

    assert types("source") == named_in("src/connector/source_settings.h", r"^    SOURCE_(\w+),")
    only_counted = {"stdout", "stderr", "fail", "sample", "blackhole"}
    sinks = named_in("src/connector/sink_settings.h", r"^    SINK_(\w+),") - only_counted
    assert types("output") == sinks
