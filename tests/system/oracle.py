"""Holds a finished job's files and counters against the model."""

import itertools

from harness import read_bytes
from model import Model, parse


def model_of(settings, lines):
    return Model(settings, [parse(line) for line in lines])


def assert_matches_model(job, lines, model):
    offsets = [0, *itertools.accumulate(len(line.encode()) + 1 for line in lines)]
    rows = [parse(line) for line in read_bytes(job.file()).decode().split("\n")[:-1]]
    # Row by row, since pytest is slow to explain the difference between two long lists.
    for number, (row, expected) in enumerate(itertools.zip_longest(rows, model.rows), 1):
        assert row == expected, f"line {number} of the output of {job.settings}"
    assert [(late["record"], late["offset"], late["watermark"]) for late in job.late()] == [
        (lines[index], offsets[index], watermark) for index, watermark in model.late
    ]
    assert [(rejected["record"], rejected["offset"]) for rejected in job.rejected()] == [
        (lines[index], offsets[index]) for index in model.rejected
    ]
    assert job.counters() == model.counters
