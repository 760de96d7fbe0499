"""Each kernel beside a plain numpy twin."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from grisk_cli.kernels import digits, lookup, packing
from grisk_cli.kernels.counting import count_missing
from tests.oracles import make, random_calls


@pytest.fixture(params=[1, 3, 31, 32, 33, 130, 2051])
def sample(request):
    """A generator, calls with 3 for missing, and their packed rows with the padding bits set."""
    rng = np.random.default_rng(request.param)
    calls = random_calls(rng, request.param, 37, 0.1)
    block = np.frombuffer(Path(f"{make('set', calls)}.bed").read_bytes()[3:], np.uint8).reshape(37, -1).copy()
    block[:, -1] |= (255 << 2 * (request.param % 4 or 4)) & 255
    return rng, np.nan_to_num(calls, nan=3).astype(np.uint8).T.copy(), block


def test_counting(sample):
    rng, calls, block = sample
    members = rng.random((3, calls.shape[1])) < 0.6
    expected = [[[np.sum(row[group] == copies) for copies in range(3)] for group in members] for row in calls]
    assert np.array_equal(api.open_fileset("set").subsets(members).count(block), expected)


def test_packing(sample):
    _, calls, block = sample
    assert np.array_equal(packing.unpack(block, np.arange(calls.shape[1])), calls)
    assert packing.pack(calls).tobytes() == Path("set.bed").read_bytes()[3:]


def test_bit_planes(sample):
    rng, calls, _ = sample
    members = rng.random(calls.shape[1]) < 0.8
    bits = np.unpackbits(
        api.open_fileset("set").planes(np.arange(37), members).view(np.uint8), axis=2, bitorder="little"
    )
    assert np.array_equal(bits[:, 0, : len(members)], np.isin(calls, [0, 3]) & members)
    assert np.array_equal(bits[:, 1, : len(members)], np.isin(calls, [0, 1]) & members)
    assert not bits[..., len(members) :].any()


@pytest.mark.parametrize("lanes", [1, 8])
def test_scoring(sample, lanes):
    rng, calls, block = sample
    weights, swapped = rng.integers(-(10**9), 10**9, (lanes, 37, 4)), rng.random(37) < 0.5
    table, totals = np.zeros((64, 4, lanes), np.int64), np.zeros((4 * block.shape[1], lanes), np.int64)
    for lane in range(lanes):
        lookup.place_weights(table, lane, np.arange(37), weights[lane] / 4, swapped, 4.0)
    lookup.score_block(block, table[None], 0, totals[None], np.zeros(-(-block.shape[1] // 8), np.uint64))
    copies = np.where(swapped[:, None] & (calls < 3), 2 - calls.astype(int), calls)
    assert np.array_equal(totals[: calls.shape[1]].T, weights[:, np.arange(37)[:, None], copies].sum(axis=1))


def test_numbers_are_written_to_seven_digits():
    rng = np.random.default_rng(1)
    edges = [
        0,
        1,
        -1,
        10,
        0.1,
        1e-4,
        9.99999999e-5,
        9999999.6,
        1e7,
        1234567,
        120,
        0.99999999,
        1e22,
        1e23,
        np.nan,
        np.inf,
    ]
    values = np.concatenate(
        [edges, rng.normal(size=5000) * 10.0 ** rng.integers(-250, 250, 5000), rng.normal(size=5000) * 30]
    )
    offsets, text = digits.format_numbers(values[None].copy(), np.array([digits.ROUNDED]))
    written = [text[start:stop].tobytes().decode() for start, stop in pairwise(offsets)]
    assert written[:16] == [
        "0",
        "1",
        "-1",
        "10",
        "0.1",
        "0.0001",
        "0.0001",
        "1e7",
        "1e7",
        "1234567",
        "120",
        "1",
        "1e22",
        "1e23",
        "NA",
        "NA",
    ]
    assert [float(cell) for cell in written[16:]] == [float(f"{value:.7g}") for value in values[16:]]


def test_counting_missing_calls(sample):
    rng, calls, block = sample
    members = rng.random(calls.shape[1]) < 0.6
    mask = api.open_fileset("set").subsets(members[None]).masks[0]
    assert np.array_equal(count_missing(block, mask), (calls[:, members] == 3).sum(axis=1))
