"""Jobs for the fault tests: each can be run under the fault shim, and then brought to its end."""

import contextlib
import http.client
import json
import random
import re
import select
import socket
import time
from typing import NamedTuple

from disk import Disk, plant, read_trace
from harness import WMSTREAM, free_port, preloading, read_bytes, to_bytes
from operator_scripts import DECLARATIONS, operator_script, operator_tables, records_of
from sql_jobs import ScriptJob, files, kafka, table

WINDOWS = {
    "sliding": {"type": "sliding", "size": "3s", "slide": "1s", "allowed_lateness": "200ms"},
    "session": {"type": "session", "gap": "300ms"},
}
ROLLED = {"type": "file", "path": "results/out.jsonl", "roll": {"size": "100KiB"}}
# Every kind of output that readers see only in whole files.
WHOLE_FILES = {
    "output": [
        "results/one.parquet",
        {"path": "results/parts", "format": "parquet", "partition_by": ["firing"], "roll": "60KiB"},
        {"path": "results/sized.csv.zst", "roll": "20KiB"},
        {"path": "results/timed.jsonl", "roll": {"period": "15s"}},
    ],
    "late": "results/late.jsonl.gz",
    "rejected": "results/rejected.jsonl.zst",
}
NO_CHECKPOINTS = ("--set", "state.checkpoint_interval=never")
STATE = {"dir": "kept/state", "checkpoint_interval": "1ms", "retain": 2, "history": "0s", "memory": "64KiB"}
OUTPUT_SUFFIXES = (".json", ".jsonl", ".parquet", ".gz", ".zst")
PIECES = 6
SCRIPT_ROWS = 400


class Crash(NamedTuple):
    seen: dict  # What each output had shown its readers.
    trace_length: int


NO_CRASH = Crash({}, 0)


def make_lines(count, padding=""):
    rng = random.Random(count)
    events = ({"ts": 10 * i - int(rng.expovariate(1 / 900)), "k": rng.randrange(90), "v": i} for i in range(count))
    return [json.dumps(event) + padding if rng.random() < 0.99 else "not JSON" for event in events]


def windowed_job(work, window, source, **settings):
    return work.job(
        "disk",
        source=source,
        watermark={"type": "bounded", "delay": "500ms"},
        key=["k"],
        window=WINDOWS[window],
        aggregates={"total": "sum(v)", "latest": "last(v)"},
        output={"type": "file", "path": "results/out.jsonl", "time_format": "ms"},
        late={"type": "file", "path": "results/late.jsonl"},
        rejected={"type": "file", "path": "results/rejected.jsonl"},
        state=STATE,
        threads=1,
    ).change(**settings)


def shim_environment(root, trace_path, kind="", at=0):
    return preloading("fault_shim") | {
        "FAULT_ROOT": str(root),
        "FAULT_TRACE": str(trace_path),
        "FAULT_KIND": kind,
    } | ({"FAULT_AT": str(at)} if at else {})


class Story:
    """The job lives in work/disk, the only directory that the shim watches."""

    def __init__(self, work, job):
        self.work, self.job = work, job
        self.root, self.trace_path = work / "disk", work / "trace"
        self.new = Disk(self.root).tree()
        self.finish()
        self.expected = self.outputs()
        assert len(self.expected) >= 3 and all(self.expected.values())
        self.reset()

    def reset(self, tree=None):
        plant(tree or self.new, self.root)

    def start(self, *flags, **fault):
        return self.spawn(WMSTREAM, "run", self.job.path, *flags, **fault)

    def spawn(self, *command, kind="", at=0):
        self.trace_path.write_bytes(b"")
        del self.work.processes[:-10]
        return self.work.spawn(*command, env=shim_environment(self.root, self.trace_path, kind, at))

    def outputs(self):
        """Rolled files too, but not what was set aside."""
        paths = self.root.glob("results/**/*")
        return {path: path.read_bytes() for path in paths if path.suffix in OUTPUT_SUFFIXES}

    def calls(self):
        """Of the last run."""
        return read_trace(read_bytes(self.trace_path))

    def fault(self):
        """The call that the last run's fault struck, or None."""
        return next((call for call in self.calls() if call.name.startswith("!")), None)

    def crashed_part_way(self):
        """The files after a kill about two thirds of the way through."""
        self.run()
        at = len(self.calls()) * 2 // 3
        while True:
            self.reset()
            self.run(kind="kill", at=at)
            if self.fault():
                return Disk(self.root).tree()
            at = at * 3 // 4

    def close(self):
        pass


class FileStory(Story):
    def run(self, **fault):
        return self.start(**fault).wait(None)

    recover = run

    def finish(self, crash=NO_CRASH):
        """Returns what the runs said."""
        return self.start().wait().stderr


def file_story(work, window, **settings):
    work.write("input.jsonl", make_lines(3000))
    return FileStory(work, windowed_job(work, window, {"type": "file", "path": "../input.jsonl"}, **settings))


def scripted_story(work, text, tables):
    for path, content in tables.items():
        work.write(path, content)
    settings = {f"state.{name}": value for name, value in STATE.items()} | {"threads": 1}
    return FileStory(work, ScriptJob(work, "disk", text, settings))


def script_story(work, name):
    """One of the scripts of operator_scripts.py."""
    script = operator_script(name, SCRIPT_ROWS)
    return scripted_story(work, script.text, script.files)


def partitioned_story(work, count):
    """Copies rows to a table of lines with so many partitions."""
    text = (
        DECLARATIONS
        + files("numbers", "k INT, v INT", "../numbers.jsonl")
        + files("parts", "v INT, k INT", "results/parts", "json", "PARTITIONED BY (k)")
        + files("sorted", "k STRING", "results/sorted.jsonl")
        + "INSERT INTO parts SELECT v, k FROM numbers; INSERT INTO sorted SELECT k FROM a ORDER BY ts;"
    )
    numbers = [{"k": v % count, "v": v} for v in range(SCRIPT_ROWS)]
    return scripted_story(work, text, operator_tables(SCRIPT_ROWS) | {"numbers.jsonl": numbers})


def upsert_story(work, cluster):
    """Reads upserts from a topic. The last rows of its keys fill more than the job's memory."""
    topic = cluster.new_topic()
    for row in records_of("upserts", SCRIPT_ROWS):
        value = {"k": row["k"], "v": row["v"], "pad": row["k"] * 10} if row["v"] else None
        cluster.send(topic, [(0, value)], key=json.dumps({"k": row["k"]}))
    columns = "k STRING, v INT, pad STRING"
    text = (
        DECLARATIONS
        + table("upserts", f"{columns}, PRIMARY KEY (k) NOT ENFORCED", **kafka(cluster, topic))
        + files("changelog", columns, "results/changelog.jsonl", "debezium-json")
        + files("sorted", "k STRING", "results/sorted.jsonl")
        + "INSERT INTO changelog SELECT * FROM upserts; INSERT INTO sorted SELECT k FROM a ORDER BY ts;"
    )
    return scripted_story(work, text, operator_tables(SCRIPT_ROWS))


def whole_files_script(work):
    """Copies the lines of make_lines to partitions of Parquet, and to rolled gzip."""
    columns = "t TIMESTAMP_LTZ(3), a ARRAY<INT>, k INT"
    script = (
        files("t", "ts BIGINT, k INT, v INT", "../input.jsonl")
        + files("p", columns, "results/parts", "parquet", "PARTITIONED BY (k)", roll__period="20 s", roll__size="4KiB")
        + files("j", columns, "results/lines", compression="gzip", sink__rolling_policy__file_size="8KB")
        + "CREATE VIEW r AS SELECT TO_TIMESTAMP_LTZ(ts, 3), ARRAY[k, v], MOD(k, 3) FROM t;"
        + "INSERT INTO p SELECT * FROM r; INSERT INTO j SELECT * FROM r;"
    )
    settings = {f"state.{name}": value for name, value in STATE.items()}
    return ScriptJob(work, "disk", script, settings | {name: WHOLE_FILES[name] for name in ("late", "rejected")})


class SocketStory(Story):
    """A socket does not say what arrived, so after a crash the sender asks the job and sends the rest."""

    def __init__(self, work, window, padding="", **settings):
        self.server = socket.create_server(("127.0.0.1", 0))
        source = {"type": "socket", "host": "127.0.0.1", "port": self.server.getsockname()[1], "at_end": "pause"}
        self.lines = make_lines(600, padding)
        super().__init__(work, windowed_job(work, window, source, **settings))

    def _serve(self, process, lines, pause_s):
        step = len(self.lines) // PIECES
        while process.running:
            if select.select([self.server], [], [], 0.002)[0]:
                with self.server.accept()[0] as connection, contextlib.suppress(ConnectionError):
                    for start in range(0, len(lines), step):
                        connection.sendall(to_bytes(lines[start : start + step]))
                        time.sleep(pause_s)
                break
        process.wait(None)
        while select.select([self.server], [], [], 0)[0]:
            self.server.accept()[0].close()
        return process

    def run(self, **fault):
        return self._serve(self.start(**fault), self.lines, 0.004)

    def recover(self, **fault):
        return self._serve(self.start(**fault), [], 0)

    def finish(self, crash=NO_CRASH):
        said = self.recover().wait().stderr
        for path, content in crash.seen.items():
            assert read_bytes(path).startswith(content), f"{path} had shown lines that the journal cannot give again"
        kept = int(re.search(r"paused after .*: (\d+) read", said)[1])
        last = self.start("--set", "source.at_end=finish")
        return said + self._serve(last, self.lines[kept:], 0).wait().stderr

    def close(self):
        self.server.close()


class HttpStory(Story):
    """The sender repeats only the requests that were not acknowledged before the crash."""

    def __init__(self, work, window):
        self.port, self.acknowledged_at, self.lines = free_port(), [], make_lines(600)
        super().__init__(work, windowed_job(work, window, {"type": "http", "port": self.port}))

    def post(self, process, key, lines):
        def attempt():
            client = http.client.HTTPConnection("127.0.0.1", self.port)
            with contextlib.closing(client), contextlib.suppress(ConnectionError):
                client.request("POST", "/", to_bytes(lines), {"Idempotency-Key": key})
                return client.getresponse().status < 300

        process.wait_until(attempt, "an acknowledgement")

    def post_and_kill(self, key, lines):
        """A run that leaves one request in the journal, and in no checkpoint."""
        process = self.start(*NO_CHECKPOINTS)
        self.post(process, key, lines)
        process.kill()

    def post_and_drain(self, key, lines):
        process = self.start("--drain")
        self.post(process, key, lines)
        process.stop()

    def _post_pieces(self, process, first):
        step, lengths = len(self.lines) // PIECES, []
        for piece in range(first, PIECES):
            self.post(process, str(piece), self.lines[piece * step : (piece + 1) * step])
            lengths.append(self.trace_path.stat().st_size)
        return lengths

    def run(self):
        process = self.start(*NO_CHECKPOINTS)
        self.acknowledged_at = self._post_pieces(process, 0)
        return process.stop()

    def finish(self, crash=NO_CRASH):
        process = self.start("--drain")
        acknowledged = sum(length <= crash.trace_length for length in self.acknowledged_at)
        self._post_pieces(process, min(acknowledged, PIECES - 1))
        return process.stop().stderr


@contextlib.contextmanager
def open_story(work, source, window, **settings):
    story = {"file": file_story, "socket": SocketStory, "http": HttpStory}[source](work, window, **settings)
    with contextlib.closing(story):
        yield story
