"""An output is what its name says, or is refused; and CSV for a database."""

import csv
import io
import os

import pytest

from harness import WMSTREAM

RUN = ["run", "--time", "ts", "--time-format", "ms", "--window", "5s", "--key", "k", "--set", "output.time_format=s"]
TEXTS = ["\x1b[2J", "+1 555", "=1+1", "@home", "a\tb", "a,b;c", 'say "hi"', "two\nlines"]


@pytest.fixture(autouse=True)
def _input(work):
    work.write("input.jsonl", [{"ts": 1, "k": text} for text in TEXTS])


def keys_in(work, name, **dialect):
    return [row["k"] for row in csv.DictReader(io.StringIO(work.read(name).decode(), newline=""), **dialect)]


@pytest.mark.parametrize("name", ["o.tsv", "O.TSV", "o.tab"])
def test_a_tsv_file_is_separated_by_tabs(work, name):
    work.wmstream(*RUN, "input.jsonl", "--output", name)
    lines = work.read(name).decode().split("\n")
    assert lines[0] == "window_start\twindow_end\tk\tcount"
    assert "0\t5\ta,b;c\t1" in lines
    assert keys_in(work, name, delimiter="\t") == [r"\x1b[2J", "'+1 555", "'=1+1", "'@home", *TEXTS[4:]]


def test_records_pass_through_tsv_and_back(work):
    work.wmstream(*RUN[:5], "input.jsonl", "--output", "o.tsv", "--set", "output.verbatim=true")
    work.wmstream(*RUN[:5], "o.tsv", "--output", "back.jsonl")
    assert [row["k"] for row in work.rows("back.jsonl")] == TEXTS


def test_rejected_records_as_tsv(work):
    work.append("input.jsonl", ["oops"])
    work.wmstream(*RUN, "input.jsonl", "--rejected", "r.tsv")
    header, row = (line.split("\t") for line in work.read("r.tsv").decode().splitlines())
    assert dict(zip(header, row, strict=True))["record"] == "oops"


def test_verbatim_csv_gives_text_back_as_it_came(work):
    work.wmstream(*RUN, "input.jsonl", "--output", "o.csv", "--set", "output.verbatim=true")
    assert keys_in(work, "o.csv") == TEXTS


@pytest.mark.parametrize(
    ("flag", "name", "cause"),
    [
        *(("--output", name, "cannot be written") for name in ["o.orc", "new/O.XLSX", "o.Avro", "o.db", "o.xml"]),
        *(("--output", name, "cannot be written") for name in ["o.csv.XZ", "o.tar.gz", "o.xlsx.zst", "o.zip"]),
        *(("--output", f"{scheme}://me:secret@127.0.0.1/o.csv", "is a URL") for scheme in ["http", "FTP", "s3"]),
        ("--late", "late.parquet", "cannot be written as Parquet"),
        ("--output", "postgresql://me:secret@127.0.0.1/db", "set output.url and output.table"),
        ("--output", "host=127.0.0.1 user=me password=secret", "set output.url and output.table"),
        ("--rejected", "gs://bucket/rejected", "is a URL"),
    ],
)
@pytest.mark.parametrize("verb", ["run", "check"])
def test_a_name_that_would_mislead_is_refused_before_anything_is_made(work, verb, flag, name, cause):
    said = work.wmstream(verb, *RUN[1:], "input.jsonl", "--state", "state", flag, name, code=2).stderr
    assert cause in said
    assert flag in said
    assert "secret" not in said
    assert [path.name for path in work.path.iterdir()] == ["input.jsonl"]


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@127.0.0.1/db",
        "postgres://me:h@nt/er?hunter2@127.0.0.1/db",
        "jdbc:postgresql://127.0.0.1/db?user=me&sslpassword=hunter2",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_an_address_that_is_typed_in_the_wrong_place_is_shown_without_its_password(work, address):
    misplaced = [[address], ["run", address], ["run", "job.sql", address], ["infer", address], [*RUN, address]]
    misplaced += [[*RUN, address, "--follow", "--state", "state"], [*RUN, address, "--print-job"]]
    runs = [work.wmstream(*words, code=None) for words in misplaced] + [work.wmctl("show", address, code=None)]
    for done in runs:
        assert done.returncode != 0
        assert "***" in done.stderr
        assert "hunter2" not in done.stdout + done.stderr
    assert not (work / "state").exists()


def test_a_url_is_no_state_directory(work):
    assert "URL" in work.wmstream(*RUN, "input.jsonl", "--state", "s3://bucket/state", code=2).stderr
    assert [path.name for path in work.path.iterdir()] == ["input.jsonl"]


def test_a_format_that_is_set_overrides_the_name_but_a_compression_does_not(work):
    work.wmstream(*RUN, "input.jsonl", "--output", "o.xls", "--set", "output.format=csv")
    assert len(keys_in(work, "o.xls")) == len(TEXTS)
    work.wmstream(*RUN, "input.jsonl", "--output", "o.csv.gz", "--set", "output.compression=none", code=2)


def test_a_named_pipe_may_have_any_name(work):
    os.mkfifo(work / "o.gz")
    process = work.spawn(WMSTREAM, *RUN, "input.jsonl", "--output", "o.gz")
    assert work.read("o.gz").count(b"\n") == len(TEXTS)
    process.wait()


@pytest.mark.parametrize("name", ["o.tsv", "o.parquet"])
def test_a_job_that_has_state_goes_on_in_the_format_that_it_began_with(work, name):
    job = work.job(output={"path": name, "format": "json"})
    job.run("--set", "source.at_end=pause")
    work.append("input.jsonl", [{"ts": 2, "k": "later"}])
    work.wmstream("check", job.change(output={"path": name}).path)
    job.run()
    assert [row["k"] for row in job.rows()] == [*TEXTS, "later"]


def test_a_job_that_has_state_cannot_be_pointed_at_a_url(work):
    job = work.job()
    job.run("--set", "source.at_end=pause")
    assert "is a URL" in job.run("--late", "http://127.0.0.1/late", code=2).stderr
    assert not (work / "http:").exists()
    checked = work.wmstream("check", job.path, "--output", "http://me:secret@127.0.0.1/hook", code=2)
    assert "for a webhook set output.type" in checked.stderr and "secret" not in checked.stdout + checked.stderr


def test_a_new_name_for_a_stream_of_json_needs_a_format_if_it_says_another(work):
    job = work.job()
    job.run("--set", "source.at_end=pause")
    assert "late.format" in job.run("--late", "late.csv", code=2).stderr
    job.run("--late", "late.csv", "--set", "late.format=csv")
    assert work.read("late.csv").startswith(b"time,watermark,")
