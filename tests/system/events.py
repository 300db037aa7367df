"""Numbered events, for tests that a source brings each one once and in order."""

START_MS = 1_700_000_000_000


def events(start, stop):
    return [{"ts": START_MS + number, "n": number} for number in range(start, stop)]


def numbers(job):
    """What a job with no window has passed on."""
    return [int(row["n"]) for row in job.rows()]


def await_count(process, job, count):
    process.wait_until(lambda: job.file().exists() and job.file().read_bytes().count(b"\n") >= count, f"{count} rows")


def peak_memory_bytes(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM:"))


def with_a_digit_changed(content, rng):
    """Anywhere between the ends that a fingerprint samples."""
    at = content.index(b'"n": ', rng.randrange(4096, len(content) - 4200)) + 5
    return content[:at] + (b"8" if content[at : at + 1] == b"9" else b"9") + content[at + 1 :]
