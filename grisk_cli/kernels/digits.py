"""Rounded numbers as text. Arrow writes only the shortest exact form, at several times the cost."""

import math

import numpy as np

from grisk_cli.kernels.jit import inline, kernel

ROUNDED, WHOLE, NEG_LOG10 = range(3)
_POWERS = 10.0 ** np.arange(-300, 309)
_PAIRS = np.frombuffer("".join(f"{n:02}" for n in range(100)).encode(), np.uint8)
_TAB, _MINUS, _POINT, _ZERO, _A, _N, _E = b"\t-.0ANe"
_ONE, _TWO, _TEN, _HUNDRED = (np.uint64(n) for n in (1, 2, 10, 100))


@inline
def _put(text: np.ndarray, at: int, character: int) -> int:
    text[np.uint64(at)] = character
    return at + 1


@inline
def _put_digits(text: np.ndarray, at: int, number: int, width: int) -> int:
    """The last `width` digits, two at a time from the right."""
    rest, end = np.uint64(number), at + width
    for _ in range(width >> 1):
        pair = rest % _HUNDRED * _TWO
        rest //= _HUNDRED
        end -= 2
        _put(text, _put(text, end, _PAIRS[pair]), _PAIRS[pair + _ONE])
    if width & 1:
        _put(text, at, _ZERO + np.int64(rest % _TEN))
    return at + width


@inline
def _put_whole(text: np.ndarray, at: int, number: int) -> int:
    if number < 0:
        at, number = _put(text, at, _MINUS), -number
    width, limit = 1, 10
    while number >= limit:
        width, limit = width + 1, limit * 10
    return _put_digits(text, at, number, width)


@inline
def _put_rounded(text: np.ndarray, at: int, value: float, shift: int) -> int:
    """A positive value x 10^shift, to seven significant digits without trailing zeros."""
    exponent = ((np.float64(value).view(np.int64) >> 52) - 1023) * 78913 >> 18  # times log10(2)
    exponent += value >= _POWERS[exponent + 301]
    digits = int(value * _POWERS[306 - exponent] + 0.5)
    if digits >= 10_000_000:
        digits, exponent = digits // 10, exponent + 1
    exponent += shift
    if -5 < exponent < 0:
        _put_digits(text, _put(text, _put(text, at, _ZERO), _POINT), 0, 4)
        end = _put_digits(text, at + 1 - exponent, digits, 7)
    else:
        before_point = exponent + 1 if 0 <= exponent < 7 else 1
        end = _put_digits(text, at + 1, digits, 7)
        for i in range(before_point):
            _put(text, at + i, text[at + i + 1])
        _put(text, at + before_point, _POINT)
    while text[end - 1] == _ZERO:
        end -= 1
    end -= text[end - 1] == _POINT
    return end if -5 < exponent < 7 else _put_whole(text, _put(text, end, _E), exponent)


@kernel
def format_numbers(values: np.ndarray, styles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(columns, rows) values as one tab-separated string per row, in Arrow's layout: offsets and bytes.

    A NEG_LOG10 column holds -log10 of the number to write, so a P far below 1e-308 keeps its digits.
    """
    text = np.empty(values.size * 24, np.uint8)
    offsets = np.zeros(values.shape[1] + 1, np.int32)
    at = 0
    for row in range(values.shape[1]):
        for column in range(len(values)):
            value = values[column, row]
            if column:
                at = _put(text, at, _TAB)
            if not abs(value) < 1e300:
                at = _put(text, _put(text, at, _N), _A)
            elif styles[column] == NEG_LOG10:
                shift = math.floor(min(value, 1e12))
                at = _put_rounded(text, at, math.exp(min(value - shift, 1.0) * -math.log(10)), -shift)
            elif styles[column] == WHOLE or abs(value) < 1e-290:
                at = _put_whole(text, at, int(value))
            else:
                _put(text, at, _MINUS)
                at = _put_rounded(text, at + (value < 0), abs(value), 0)
        offsets[row + 1] = at
    return offsets, text[:at]
