"""The jobs in docs/examples give what the docs say, and survive a kill between any two lines."""

import re
import shutil
import subprocess

import pytest

from harness import ROOT, WMSTREAM, GrowthWatcher, free_port, json_lines, read_bytes

CLICKS = """\
Event{user='ming', url='site.example/1', timestamp=1970-01-01 08:00:01.2}
Event{user='lan', url='site.example/2', timestamp=1970-01-01 08:00:09.0}
Event{user='Biu', url='site.example/3', timestamp=1970-01-01 08:00:06.5}
Event{user='ming', url='site.example/4', timestamp=1970-01-01 08:00:02.75}
"""
SLIDING = "[25,35) a 2\n[30,40) a 2\n[30,40) b 1\nlate> a 31\n[35,45) a 1\n[35,45) b 1\n"
TYPED = {
    "clicks/periodic": (CLICKS, 3999),
    "clicks/punctuated": (CLICKS, 6499),
    "words/tumbling": ("[30,35) a 2\n[35,40) b 1\n", 44999),
    "words/sliding": (SLIDING, 44999),
}
NO_CHECKPOINTS = "--set=state.checkpoint_interval=never"


@pytest.fixture(autouse=True)
def examples(work):
    left_by_runs = shutil.ignore_patterns("state", "*.state", "out.*", "late.jsonl", "quakes")
    shutil.copytree(ROOT / "docs/examples", work.path, ignore=left_by_runs, dirs_exist_ok=True)


def journalled(state):
    return b"".join(read_bytes(path) for path in sorted(state.glob("journal/*")))


class Keyboard:
    """`nc -lk`, and a job connected to it."""

    def __init__(self, work, example, *flags):
        port = free_port()
        path = example if example.endswith(".sql") else f"{example}.json"
        self.work, self.state, self.starts = work, (work / path).with_suffix(".state"), 0
        self.lines = work.read(example.split("/")[0] + "/typed.txt").splitlines(keepends=True)
        self.command = [WMSTREAM, "run", path, f"--set=source.port={port}", *flags]
        self.nc = work.spawn("nc", "-lkvn", "127.0.0.1", port, stdin=subprocess.PIPE)
        self.nc.wait_until(lambda: "Listening" in self.nc.stderr)

    def start(self):
        self.job = self.work.spawn(*self.command)
        self.starts += 1
        self.job.wait_until(lambda: self.nc.stderr.count("Connection received") == self.starts, "nc to accept")

    def type(self, line):
        self.nc.send(line)
        self.job.wait_until(lambda: line in journalled(self.state), "the line to be journalled")

    def shown(self):
        return json_lines(self.work.wmctl("show", self.state, "--json").stdout)[0]


@pytest.mark.parametrize("example", TYPED)
def test_typing_prints_what_the_docs_say(work, example):
    printed, watermark = TYPED[example]
    keyboard = Keyboard(work, example, "--set=state.checkpoint_interval=5ms")
    keyboard.start()
    for count, line in enumerate(keyboard.lines, 1):
        keyboard.type(line)
        keyboard.job.wait_until(lambda count=count: keyboard.shown()["counters"]["read"] == count)
    keyboard.job.wait_until(lambda: keyboard.shown()["watermark"] == watermark)
    assert keyboard.job.stop().stdout == printed


@pytest.mark.parametrize("example", TYPED)
def test_a_kill_between_any_two_lines_changes_nothing(work, example):
    keyboard = Keyboard(work, example, NO_CHECKPOINTS, "--output=out.txt", "--late=late.txt")
    printed = TYPED[example][0].encode()
    results = re.sub(b"late>.*\n", b"", printed)
    with GrowthWatcher([work / "out.txt", work / "late.txt"]):
        keyboard.start()
        for line in keyboard.lines:
            keyboard.type(line)
            keyboard.job.kill()
            keyboard.start()
        keyboard.job.wait_until(lambda: len(work.read("out.txt")) >= len(results))
        assert "restored checkpoint 0" in keyboard.job.stop().stderr
    assert work.read("out.txt") == results
    assert b"late>" not in printed or work.read("late.txt") == b"late> a 31\n"


def test_orders_killed_at_any_moment_equal_an_unbroken_run_over_the_same_orders(work):
    faster = ["--set=window.size=50ms", "--set=watermark.delay=30ms"]
    command = [WMSTREAM, "run", "orders/job.json", *faster, NO_CHECKPOINTS, "--output=out.txt"]
    command += ["--set=source.rate=100", "--set=source.count=60", "--set=source.at_end=finish"]

    def orders():
        return re.findall(rb'\{"order_id".*?\}\n', journalled(work / "orders/job.state"))

    with GrowthWatcher([work / "out.txt"]):
        for count in range(1, 30, 4):
            process = work.spawn(*command)
            process.wait_until(lambda count=count: len(orders()) >= count)
            process.kill()
        work.execute(*command)
    assert len(set(orders())) == 60
    assert {order["uid"] for order in json_lines(b"".join(orders()))} == {0, 1, 2}

    work.write("orders/made.jsonl", b"".join(orders()))
    from_file = '--set=source={"type": "file", "path": "made.jsonl"}'
    unbroken = work.wmstream("run", "orders/job.json", *faster, from_file, "--state=unbroken").stdout
    assert work.read("out.txt").decode() == unbroken
    moment = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
    assert re.fullmatch(rf"(窗口 {moment} 至 {moment}，用户 [012] 的订单总额：\d+\n)+", unbroken)


def type_into_script(work, script, row_count):
    """With a kill after each line."""
    keyboard = Keyboard(work, script, NO_CHECKPOINTS, "--output=out.jsonl", "--late=late.jsonl")
    keyboard.start()
    for line in keyboard.lines:
        keyboard.type(line)
        keyboard.job.kill()
        keyboard.start()
    keyboard.job.wait_until(lambda: work.read("out.jsonl").count(b"\n") >= row_count)
    keyboard.job.stop()
    return work.rows("out.jsonl")


def test_words_in_sql_count_as_the_job_file_does(work):
    rows = type_into_script(work, "words/sliding.sql", 5)
    lines = [f"[{row['window_start'][-2:]},{row['window_end'][-2:]}) {row['word']} {row['times']}" for row in rows]
    assert lines == [line for line in SLIDING.splitlines() if not line.startswith("late>")]
    assert [row["record"] for row in work.rows("late.jsonl")] == ["a 31"]


def test_clicks_in_sql_show_the_watermark(work):
    rows = type_into_script(work, "clicks/clicks.sql", 4)
    assert [(row["user"], row["clicked"][11:], row["watermark"] and row["watermark"][11:]) for row in rows] == [
        ("ming", "08:00:01.200", None),
        ("lan", "08:00:09.000", "07:59:56.200"),
        ("Biu", "08:00:06.500", "08:00:04.000"),
        ("ming", "08:00:02.750", "08:00:04.000"),
    ]


def test_orders_in_sql_count_each_order_once(work):
    at_once = ["--set=source.rate=10000", "--set=source.count=90", "--set=source.at_end=finish"]
    rows = json_lines(work.wmstream("run", "orders/orders.sql", *at_once).stdout)
    assert {row["uid"] for row in rows} == {0, 1, 2}
    assert sum(row["orders"] for row in rows) == 90
    assert all(0 <= row["total"] <= 100 * row["orders"] for row in rows)


def script_rows(work, script):
    return [tuple(row.values()) for row in json_lines(work.wmstream("run", script).stdout)]


def test_sessions_take_their_country_from_the_lookup_table(work):
    rows = script_rows(work, "countries/sessions.sql")
    assert [(country, start[11:16], end[11:16], pages) for country, _, start, end, pages in rows] == [
        ("JP", "09:10", "09:40", 1),
        ("unknown", "09:24", "09:54", 1),
        ("DE", "09:00", "10:20", 3),
        ("JP", "12:00", "12:30", 1),
    ]


def test_an_order_paid_late_or_never_is_reported(work):
    assert [row[0] for row in script_rows(work, "unpaid/unpaid.sql")] == [2, 4]


def test_only_three_recent_failures_make_a_success_suspect(work):
    rows = script_rows(work, "logins/guessed.sql")
    assert rows == [("a1", "2025-03-13 09:00:00", "2025-03-13 09:00:22", "192.0.2.7")]


def test_sensor_readings_count_once_and_silence_is_reported(work):
    work.wmstream("run", "sensors/sensors.sql")
    minutes, hours, silent = (work.rows(f"sensors/out.{name}.jsonl") for name in ("minutes", "hours", "silent"))
    assert [(row["mean"], row["readings"]) for row in minutes if row["sensor"] == "boiler"] == [
        (61, 2),
        (70, 1),
        (66, 1),
        (64, 1),
    ]
    assert [(row["sensor"], row["mean"]) for row in hours] == [("boiler", 64), ("cellar", 12.25), ("boiler", 65)]
    assert {row["sensor"]: row["last_heard"][11:] for row in silent} == {"cellar": "09:58:55", "boiler": "10:05:00"}


def test_a_bar_opens_and_closes_by_the_microsecond(work):
    assert script_rows(work, "bars/bars.sql")[0][2:] == (10.1, 10.7, 10.1, 10.3, 1000, 10.31)


def values(rows, *names):
    return [(row["window_start"][11:16], *(row[name] for name in names)) for row in rows]


def test_nginx_gives_error_rates_and_latency_by_route(work):
    rows = json_lines(work.wmstream("run", "nginx/job.json").stdout)
    assert values(rows, "route", "requests", "error_rate") == [
        ("09:00", "/search", 1, 0),
        ("09:00", "/users/:id", 3, 0.333),
        ("09:01", "/search", 2, 0.5),
        ("09:01", "/users/:id", 1, 0),
    ]
    assert [row["p99_ms"] for row in rows] == pytest.approx([180, 3004, 750, 3], rel=0.01)


def test_revenue_takes_up_each_day_from_cron(work):
    second_day = (work / "revenue/exports/2025-03-14.csv").rename(work / "held-back")
    work.wmstream("run", "revenue/job.json")
    second_day.rename(work / "revenue/exports/2025-03-14.csv")
    work.wmstream("run", "revenue/job.json")
    work.wmstream("run", "revenue/job.json")
    assert work.read("revenue/out.csv").decode().splitlines() == [
        "window_start,window_end,shop,revenue,sales",
        "2025-03-13T09:00:00.000+01:00,2025-03-13T10:00:00.000+01:00,Altona,19.99,1",
        "2025-03-13T09:00:00.000+01:00,2025-03-13T10:00:00.000+01:00,Mitte,0.3,2",
        "2025-03-13T17:00:00.000+01:00,2025-03-13T18:00:00.000+01:00,Altona,5.1,1",
        "2025-03-14T10:00:00.000+01:00,2025-03-14T11:00:00.000+01:00,Mitte,7.5,1",
    ]
    [still_open] = json_lines(work.wmctl("state", "revenue/job.state", "--json").stdout)
    assert (still_open["shop"], still_open["revenue"]) == ("Altona", 42)


def test_a_view_that_arrives_out_of_order_joins_two_sessions(work):
    rows = json_lines(work.wmstream("run", "sessions/job.json").stdout)
    assert values(rows, "user", "views", "landing", "exit") == [
        ("09:10", "u2", 1, "/pricing", "/pricing"),
        ("09:00", "u1", 3, "/", "/checkout"),
        ("12:00", "u2", 1, "/docs", "/docs"),
    ]
