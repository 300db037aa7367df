"""A header further down applies to the rows below it, and one that lacks a column stops the job."""

import contextlib
import subprocess

import pytest

from harness import Feeder, free_port, json_lines
from sql_jobs import files, run
from test_http_source import Server

START_MS = 1767000000000
SMALL_CHUNKS = {"dir": "state", "memory": "64KiB"}
FIRST = f"ts,n,m\n{START_MS},1,100\n"


def sum_job(work, source="in.csv", **settings):
    usual = {"source": source, "format": "csv", "window": "1h", "aggregates": {"rows": "count()", "total": "sum(n)"}}
    return work.job(**usual | settings)


def totals(job):
    return [(row["rows"], row["total"]) for row in job.rows()]


def tables(rng, count, most_rows):
    """Files with their columns in any order and case, and the n of each row."""
    texts, numbers = [], []
    for _ in range(count):
        columns = ["ts", "n", *rng.sample(["m", "note", "q1"], rng.randrange(4))]
        rng.shuffle(columns)
        delimiter = rng.choice(",;\t")
        rows = [[rng.choice([name, name.upper(), f'"{name}"']) for name in columns]]
        for _ in range(rng.randrange(most_rows)):
            numbers.append(rng.randrange(1000))
            cells = {"ts": str(START_MS + len(numbers)), "n": str(numbers[-1]), "note": '"ts\nn"'}
            rows.append([cells.get(name, "7000") for name in columns])
        texts.append(rng.choice(["", "\ufeff"]) + "".join(delimiter.join(row) + "\n" for row in rows))
    return texts, numbers


@pytest.mark.parametrize(
    "second",
    [
        "ts,m,n\n@,700,2\n",
        "id,ts,x,y,z,n\n9,@,,,,2\n",
        "\ufeffN;TS\r\n2;@\r\n",
        '"n"\t"ts"\n2\t@\n',
        " n , ts \n 2 , @ \n",
        "ts,2024,2025-01-01,n\n@,5,6,2\n",
        "ts,m\nn,ts\n2,@\n",
    ],
)
def test_a_second_header_applies_to_the_rows_below_it(work, second):
    job = sum_job(work, {"type": "stdin"})
    job.run(input=FIRST + second.replace("@", str(START_MS)))
    assert totals(job) == [(2, 3)]
    assert job.rejected() == []


@pytest.mark.parametrize("header", ["ts,m,n", "\ufeffts,m,n", '"ts","m","n"'])
def test_a_header_is_parted_from_a_last_row_with_no_line_end(work, header):
    work.write("in.csv", f"{FIRST.rstrip()}{header}\n{START_MS},700,2\n")
    job = sum_job(work, aggregates={"rows": "sum(m)", "total": "sum(n)"})
    job.run()
    assert totals(job) == [(800, 3)]


@pytest.mark.parametrize("row", ["Total,1,100", "soon,5,ts", f"{START_MS},n,ts", ",n,", "the end", "DateTime,Int,Int"])
def test_a_bad_row_is_not_taken_for_a_header(work, row):
    work.write("in.csv", f"{FIRST}{row}\n{START_MS},2,700\n")
    job = sum_job(work)
    job.run()
    assert totals(job) == [(2, 3)]
    assert [rejected["record"] for rejected in job.rejected()] == [row]


def test_a_second_header_is_found_under_arrival_time(work):
    work.write("in.csv", "name,city\nAna,Rome\nname,Oslo\ncity,name\nBern,Bo\n")
    job = work.job(source="in.csv", time={"type": "arrival"})
    job.run()
    assert [(row["name"], row["city"]) for row in job.rows()] == [("Ana", "Rome"), ("name", "Oslo"), ("Bo", "Bern")]


def test_later_headers_can_be_ignored(work):
    work.write("in.csv", f"{FIRST}ts,m,n\n{START_MS},700,2\n")
    job = sum_job(work, format={"type": "csv", "headers": "first"})
    job.run()
    assert totals(job) == [(2, 701)]


@pytest.mark.parametrize(("threads", "encoding"), [(1, "utf-8"), (3, "utf-8"), (2, "utf-16le")])
@pytest.mark.parametrize("state", [SMALL_CHUNKS, {"dir": "state"}], ids=["small chunks", "large chunks"])
def test_many_headers_give_the_same_rows_in_any_chunks(work, rng, threads, encoding, state):
    texts, numbers = tables(rng, 60, 200)
    work.write("in.csv", "".join(texts).encode(encoding))
    job = work.job(source="in.csv", format={"encoding": encoding}, where="n >= 0", threads=threads, state=state)
    job.run()
    assert [int(row.get("n") or row["N"]) for row in job.rows()] == numbers
    assert job.rejected() == []


@pytest.mark.parametrize("journalled", [False, True], ids=["file", "journal"])
def test_each_header_holds_across_kills(work, rng, journalled):
    texts, numbers = tables(rng, 300, 200)
    work.write("in.csv", "".join(texts))
    source = {"type": "file", "path": "in.csv", "at_end": "follow" if journalled else "finish"}
    state = {"dir": "state", "checkpoint_interval": "1ms"}
    job = work.job(source=source, output={"path": "out.jsonl", "template": "${n}"}, state=state)
    kills = 0
    for share in range(1, 6):
        process = job.start()
        process.wait_until(lambda: work.read("out.jsonl").count(b"\n") >= share * len(numbers) // 7)  # noqa: B023
        kills += process.kill()
    assert kills > 0
    job.change(source=source | {"at_end": "finish"}).run()
    assert job.rows() == numbers


@pytest.mark.parametrize(("header", "column"), [("ts,amount,m", "n"), ("when,n,m", "ts"), ("Time,m,amount", "ts")])
def test_a_later_header_that_lacks_a_column_stops_the_job(work, header, column):
    work.write("in.csv", f"{FIRST}{header}\n{START_MS},2,3\n")
    job = work.job(source="in.csv", where="n > 0")
    for _ in range(2):
        said = job.run(code=2).stderr
        assert "in.csv" in said
        assert f'no field "{column}"' in said
        assert [row["n"] for row in job.rows()] == ["1"]


def test_a_later_file_that_lacks_a_column_stops_the_job_until_it_is_allowed(work):
    work.write("day-1.csv", FIRST + f"{START_MS},1,1\n" * 3000)
    work.write("day-2.csv", "ts,other\n")
    work.write("day-3.csv", f"ts,amount\n{START_MS},2\n")
    work.write("day-4.csv", FIRST)
    job = sum_job(work, "day-*.csv", state=SMALL_CHUNKS)
    said = job.run(code=2).stderr
    assert 'day-3.csv from offset 10 on: aggregates.total: there is no field "n"' in said
    assert job.rows() == []
    job.run("--set", "format.missing_column=allow")
    assert totals(job) == [(3003, 3002)]


def test_a_pipe_that_is_stopped_loses_nothing(work):
    job = sum_job(work, {"type": "stdin"})
    process = job.start(stdin=subprocess.PIPE)
    process.send(f"{FIRST}ts,m\n{START_MS},5\n{FIRST}")
    assert "format.missing_column" in process.wait(2).stderr
    job.run("--set", "format.missing_column=allow", input="")
    assert totals(job) == [(3, 2)]


def test_one_sender_cannot_stop_a_job_that_listens(work):
    port = free_port()
    job = work.job(source={"type": "listen", "port": port}, format="csv", where="n > 0")
    process = job.start()
    with Feeder.connect(port) as feeder:
        feeder.send(f"{FIRST}ts,m\n{START_MS},5\nts;n\n{START_MS};1.234\n{START_MS};2,5\n")
        process.wait_until(lambda: len(job.rows()) == 2)
    process.stop()
    first, second = (rejected["reason"] for rejected in job.rejected())
    assert 'no field "n"' in first
    assert "format.decimal" in second


def server_of_n(work, kind, interval):
    state = {"dir": "state", "checkpoint_interval": interval}
    output = {"path": "out.jsonl", "template": "${n}"}
    return Server(work, {"format": "csv", "output": output, "state": state}, type=kind)


@pytest.mark.parametrize("interval", ["1ms", "never"])
def test_each_client_is_read_by_its_own_header(work, rng, interval):
    server = server_of_n(work, "listen", interval)
    job, process, layouts = server.job, server.start(), {}
    with contextlib.ExitStack() as stack:
        feeders = [stack.enter_context(Feeder.connect(server.port)) for _ in range(4)]
        for number in range(60):
            feeder = rng.choice(feeders)
            if feeder not in layouts or rng.random() < 0.15:
                layouts[feeder] = rng.choice(",;").join(rng.sample(["{ts}", "{n}", "{m}"], 3)) + "\n"
                feeder.send(layouts[feeder].format(ts="ts", n="n", m="m"))
            feeder.send(layouts[feeder].format(ts=START_MS, n=number, m=700))
            process.wait_until(lambda: len(job.rows()) + len(job.rejected()) > number)  # noqa: B023
        process.kill()
    process = server.start()
    with Feeder.connect(server.port) as feeder:
        feeder.send(f"{START_MS},700,700\nn,ts\n60,{START_MS}\n")
        process.wait_until(lambda: len(job.rows()) + len(job.rejected()) == 62)
    process.stop()
    assert job.rows() == list(range(61))


@pytest.mark.parametrize("interval", ["1ms", "never"])
def test_bodies_share_a_header_only_until_another_comes(work, interval):
    server = server_of_n(work, "http", interval)
    process = server.start()
    for body in ["ts,n,m\n@,1,700", "@,2,700", '"TS","N","M"\n@,3,700', "@,4,700", "ts,m,n\n@,700,5", "@,6,700"]:
        assert server.post(body.replace("@", str(START_MS))).status == 200
    process.kill()
    process = server.start()
    for body in ["@,7,700", "ts,m,n\n@,700,8", "ts,n,m\n@,9,700"]:
        assert server.post(body.replace("@", str(START_MS))).status == 200
    process.wait_until(lambda: len(server.job.rows()) + len(server.job.rejected()) == 9)
    process.stop()
    assert server.job.rows() == [1, 2, 3, 4, 5, 8, 9]
    assert all("must start with its own" in rejected["reason"] for rejected in server.job.rejected())


# How two files start, and a row with an n of 4 for the first.
OPENINGS = {
    "same": ("ts,n,m\n", "ts,n,m\n", "@,4,400\n"),
    "other-order": ("ts,n,m\n", "ts,m,n\n", "@,4,400\n"),
    "other-delimiter": ("ts;m;n\n", "ts,n,m\n", "@;400;4\n"),
    "below-one-title": ("Sales\n\nts,n,m\n", "Sales\n\nts,m,n\n", "@,4,400\n"),
    "later-header-in-the-first": ("ts,n,m\nts,m,n\n", "ts,n,m\n", "@,400,4\n"),
    "later-header-in-the-second": ("ts,n,m\n", "ts,n,m\nts,m,n\n", "@,4,400\n"),
    "header-yet-to-come": ("Sales\n", "ts,n,m\n", "ts,m,n\n@,400,4\n"),
    "second-is-only-a-title": ("ts,m,n\n", "Sales\n", "@,400,4\n"),
}
PAUSE = ("--set", "source.at_end=pause")


@pytest.mark.parametrize(("encoding", "second_stays"), [("utf-8", True), ("utf-8", False), ("utf-16", True)])
@pytest.mark.parametrize("name", OPENINGS)
def test_a_file_that_grows_after_the_next_is_read_under_its_own_header(work, name, encoding, second_stays):
    first, second, more = OPENINGS[name]
    work.write("in/a.csv", first.encode(encoding))
    work.write("in/b.csv", second.encode(encoding))
    job = sum_job(work, "in/*.csv", format={"type": "csv", "encoding": encoding})
    work.write("in/0.csv", FIRST.encode(encoding))
    job.change(source={"type": "file", "path": "in/*.csv", "order": "name"}).run(*PAUSE)
    if not second_stays:
        (work / "in/b.csv").unlink()
    work.write("in/a.csv", (first + more.replace("@", str(START_MS))).encode(encoding))
    job.run()
    assert totals(job) == [(2, 5)] and not job.rejected()


@pytest.mark.parametrize("second_stays", [True, False])
@pytest.mark.parametrize("second", ["", "n,m\n", "m,n\n"])
@pytest.mark.parametrize("first", ["", "m,n\n"])
def test_so_is_one_of_a_table_whose_files_need_no_header(work, first, second, second_stays):
    work.write("in/a.csv", f"{first}1,1\n")
    work.write("in/b.csv", f"{second}2,2\n")
    script = files("t", "n INT, m INT", "in", "csv") + "SELECT n, m FROM t"
    run(work, script, *PAUSE)
    if not second_stays:
        (work / "in/b.csv").unlink()
    work.append("in/a.csv", "4,3\n" if first == "m,n\n" else "3,4\n")
    assert json_lines(run(work, script).stdout) == [{"n": 3, "m": 4}]


def test_it_keeps_its_decimal_mark_too(work):
    work.write("in/a.csv", f"ts;n\n{START_MS};0,5\n")
    work.write("in/b.csv", f"ts;n\n{START_MS};0.25\n")
    job = sum_job(work, "in/*.csv")
    job.run(*PAUSE)
    work.append("in/a.csv", f"{START_MS};1,125\n")
    work.append("in/b.csv", f"{START_MS};1,125\n")
    job.run()
    assert totals(job) == [(4, 0.5 + 0.25 + 1.125 + 1125)]


class GrowingFile:
    """Now and then it goes on under a new header."""

    def __init__(self, work, name, rng):
        self.work, self.name, self.rng, self.columns = work, name, rng, None

    def add(self, numbers):
        lines = []
        for number in numbers:
            if not self.columns or self.rng.random() < 0.01:
                self.columns = self.rng.sample(["ts", "n", "m"], 3)
                lines.append(",".join(self.columns))
            cells = {"ts": "2025-12-29T09:20:00Z", "n": str(number), "m": "-1"}
            lines.append(",".join(cells[name] for name in self.columns))
        self.work.append(self.name, lines)


@pytest.mark.parametrize("interval", ["1ms", "never"])
@pytest.mark.parametrize("at_end", ["pause", "follow"])
def test_files_grow_side_by_side_under_their_own_headers_through_kills(work, rng, at_end, interval):
    growing = [GrowingFile(work, f"in/{name}.csv", rng) for name in "abcd"]
    source = {"type": "file", "path": "in/*.csv", "at_end": at_end, "settle": "10ms"}
    state = SMALL_CHUNKS | {"checkpoint_interval": interval}
    job = work.job(source=source, format="csv", time={"field": "ts"}, state=state)
    count = 0
    for _ in range(6):
        for file in rng.sample(growing, 3):
            file.add(range(count, count := count + rng.randrange(1, 600)))
        process, wanted = job.start(), rng.randrange(count // 2, count + 1)
        process.wait_until(lambda wanted=wanted: len(job.rows()) >= wanted, "some of the rows")
        process.kill()
    job.run("--set", "source.at_end=finish")
    assert sorted(int(row["n"]) for row in job.rows()) == list(range(count))
