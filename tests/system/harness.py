"""Runs the real binaries for the system tests.

    def test_counts_a_window(work):
        work.write("input.jsonl", [{"ts": 1}, {"ts": 2}])
        job = work.job(window={"type": "tumbling", "size": "5s"})
        job.run()
        assert job.rows() == [{"window_start": 0, "window_end": 5000, "count": 2}]

The fixtures `work`, `seed` and `rng` are in conftest.py.
"""

import contextlib
import itertools
import json
import os
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WMSTREAM_BUILD", ROOT / "build")).resolve()
WMSTREAM = BUILD / "wmstream"
WMCTL = BUILD / "wmctl"

# Only a failing test waits this long, so it can afford a loaded machine.
TIMEOUT_S = int(os.environ.get("WMSTREAM_TIMEOUT", 120))

DEFAULT_JOB = {
    "source": {"type": "file", "path": "input.jsonl"},
    "time": {"field": "ts", "format": "ms"},
    "output": {"type": "file", "path": "out.jsonl", "time_format": "ms"},
    "late": {"type": "file", "path": "late.jsonl", "time_format": "ms"},
    "rejected": {"type": "file", "path": "rejected.jsonl"},
    "state": {"dir": "state"},
}


def wait_until(condition, what="a condition", timeout_s=TIMEOUT_S, poll_s=0.005):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(poll_s)
    return value


def to_bytes(content):
    """Bytes and text as they are; anything else is a sequence of lines, each text or an object to write as JSON."""
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return content.encode()
    return "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in content).encode()


def read_bytes(path):
    """A file that is not there yet reads as empty."""
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        return b""


def json_lines(content):
    """The objects on the complete lines of some text or bytes."""
    return [json.loads(line) for line in to_bytes(content).split(b"\n")[:-1]]


def preloading(name):
    """The environment that loads a library of tests/faults into a program, sanitized or not."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(BUILD / f"tests/lib{name}.so"), "ASAN_OPTIONS": options}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Process:
    """A running program. Its output goes to files, so it never blocks and can be read at any time."""

    def __init__(self, command, log_prefix, **options):
        self.command = [str(word) for word in command]
        self._stdout_path = Path(f"{log_prefix}.stdout")
        self._stderr_path = Path(f"{log_prefix}.stderr")
        with self._stdout_path.open("wb") as stdout, self._stderr_path.open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.popen = subprocess.Popen(self.command, **(streams | options))
        self.pid = self.popen.pid

    @property
    def stdout(self):
        return self._stdout_path.read_bytes().decode(errors="replace")

    @property
    def stderr(self):
        return self._stderr_path.read_bytes().decode(errors="replace")

    @property
    def returncode(self):
        return self.popen.poll()

    @property
    def running(self):
        return self.returncode is None

    def __repr__(self):
        return f"<{' '.join(self.command)}: exit {self.returncode}>"

    def send(self, content):
        """Writes to standard input, which start() must have been given as stdin=subprocess.PIPE."""
        self.popen.stdin.write(to_bytes(content))
        self.popen.stdin.flush()

    def wait(self, code=0, stdin=None):
        """Closes standard input, waits for the exit, and checks its code unless `code` is None."""
        self.popen.communicate(stdin, timeout=TIMEOUT_S)
        assert code is None or self.returncode == code, f"expected exit {code} of {self}\n{self.stderr}"
        return self

    def wait_until(self, condition, what="a condition", poll_s=0.005):
        """As wait_until(), but fails at once if the program exits first."""

        def check():
            was_running = self.running
            value = condition()
            assert value or was_running, f"{self} ended while waiting for {what}\n{self.stderr}"
            return value

        return wait_until(check, what, poll_s=poll_s)

    def stop(self, signal_number=signal.SIGTERM, code=0):
        self.popen.send_signal(signal_number)
        return self.wait(code)

    def freeze(self):
        """Returns once every thread has stopped. While the main one waits for the disk, SIGSTOP stops none."""
        if self.running:
            os.kill(self.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    @contextlib.contextmanager
    def frozen(self):
        """Holds it for as long as a `with` block lasts."""
        self.freeze()
        try:
            yield
        finally:
            self.popen.send_signal(signal.SIGCONT)

    def kill(self):
        """kill -9. Returns whether that is what ended it."""
        self.popen.kill()
        return self.popen.wait() == -signal.SIGKILL


class Workspace:
    """A test's temporary directory, in which its programs run. `work / "name"` is a path in it."""

    def __init__(self, path, log_directory):
        self.path = path
        self.processes = []
        self._temporary = {"TMPDIR": str(log_directory)}  # A job with temporary state may leave files there.
        self._log_prefixes = (log_directory / str(number) for number in itertools.count())

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content, mode="wb"):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(to_bytes(content))
        return path

    def append(self, name, content):
        return self.write(name, content, "ab")

    def read(self, name):
        return read_bytes(self / name)

    def rows(self, name):
        return json_lines(self.read(name))

    def job(self, directory=".", **settings):
        """Writes DIRECTORY/job.json: DEFAULT_JOB, with each top-level setting replaced, or removed by None."""
        return Job(self, self / directory, DEFAULT_JOB).change(**settings)

    def spawn(self, *command, env=None, **options):
        """Starts any program. `env` adds to the environment; other options go to Popen."""
        options = {"cwd": self.path, "env": os.environ | self._temporary | (env or {})} | options
        self.processes.append(Process(command, next(self._log_prefixes), **options))
        return self.processes[-1]

    def execute(self, *command, code=0, input=None, **options):
        """Runs any program to its end, with `input` on a pipe, and checks its exit code."""
        if input is None:
            return self.spawn(*command, **options).wait(code)
        return self.spawn(*command, stdin=subprocess.PIPE, **options).wait(code, to_bytes(input))

    def wmstream(self, *arguments, **options):
        return self.execute(WMSTREAM, *arguments, **options)

    def wmctl(self, *arguments, **options):
        return self.execute(WMCTL, *arguments, **options)

    def close(self):
        for process in self.processes:
            process.kill()


class Job:
    """A job file, and the files that it names."""

    def __init__(self, work, directory, settings):
        self.work = work
        self.directory = directory
        self.path = directory / "job.json"
        self.settings = settings

    def change(self, **settings):
        self.settings = {name: value for name, value in (self.settings | settings).items() if value is not None}
        self.work.write(self.path, json.dumps(self.settings, indent=2))
        return self

    def run(self, *flags, **options):
        return self.work.wmstream("run", self.path, *flags, **options)

    def start(self, *flags, **options):
        return self.work.spawn(WMSTREAM, "run", self.path, *flags, **options)

    @property
    def state(self):
        return self.directory / self.settings.get("state", {}).get("dir", "state")

    def file(self, sink="output"):
        return self.directory / self.settings[sink]["path"]

    def files(self):
        return [self.file(sink) for sink in ("output", "late", "rejected") if "path" in self.settings.get(sink, {})]

    def contents(self):
        """The bytes of every output file, to compare with another run's."""
        return {path.name: read_bytes(path) for path in self.files()}

    def rows(self, sink="output"):
        return json_lines(read_bytes(self.file(sink)))

    def late(self):
        return self.rows("late")

    def rejected(self):
        return self.rows("rejected")

    def wmctl(self, command, *arguments):
        """The objects that `wmctl COMMAND STATE ARGUMENT... --json` prints."""
        return json_lines(self.work.wmctl(command, self.state, *arguments, "--json").stdout)

    def show(self, *arguments):
        return self.wmctl("show", *arguments)[0]

    def counters(self):
        return self.show()["counters"]

    def checkpoint_ids(self):
        """The committed checkpoints, oldest first. Cheap enough to poll, and empty before the first run."""
        return sorted(int(path.stem) for path in self.state.glob("checkpoints/*.manifest"))

    def holds_lock(self, process):
        """Whether this process was the last to lock the state. By then it handles signals."""
        return read_bytes(self.state / "wmstream.lock").split() == [str(process.pid).encode()]

    def has_checkpointed(self, records):
        """Whether the newest checkpoint has read at least so many records."""
        return bool(self.checkpoint_ids()) and self.counters()["read"] >= records


class Feeder:
    """One TCP connection that carries lines to a job. Use it in a `with` block."""

    def __init__(self, connection):
        self.connection = connection
        connection.settimeout(TIMEOUT_S)

    @classmethod
    def connect(cls, port):
        """Connects to a `listen` source, as soon as it is up."""

        def attempt():
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection(("127.0.0.1", port))

        return cls(wait_until(attempt, f"port {port} to open"))

    def send(self, content):
        self.connection.sendall(to_bytes(content))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()


class LineServer:
    """What `nc -lk` is to a `socket` source. Use it in a `with` block."""

    def __init__(self, port=0):
        self._listener = socket.create_server(("127.0.0.1", port))
        self._listener.settimeout(TIMEOUT_S)
        self.port = self._listener.getsockname()[1]

    def accept(self):
        return Feeder(self._listener.accept()[0])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.close()


class GrowthWatcher:
    """Fails its `with` block if a file ever loses or changes a byte, or is replaced: what `tail -f` would notice."""

    def __init__(self, paths):
        self._seen = dict.fromkeys(paths, (None, b""))
        self._faults = []
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def look(self):
        """Looks now, besides the looks taken in the background."""
        with self._lock:
            for path, (inode, content) in self._seen.items():
                try:
                    self._seen[path] = new_inode, new_content = path.stat().st_ino, path.read_bytes()
                except FileNotFoundError:
                    self._seen[path] = new_inode, new_content = None, b""
                if content and (new_inode != inode or not new_content.startswith(content)):
                    self._faults.append(f"{path} withdrew some of its first {len(content)} bytes")

    def _watch(self):
        while not self._done.wait(0.01):
            self.look()

    def __enter__(self):
        self.look()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self.look()
        assert not self._faults, self._faults
