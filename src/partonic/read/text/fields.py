"""Reads numbers from lines of text, a whole chunk at a time."""

import re

import numpy as np

from partonic.errors import InputError
from partonic.numeric import Bools, Bytes, Floats, Ints, compiled

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _TAG = b"\n +-.09<"
_EXPONENTS = tuple(b"eEdD")  # Fortran writes a D
_WORD = re.compile(rb"\S")
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(309)])


class Text:
    """One chunk of a file."""

    def __init__(self, path: str, text: bytes, first_entry: int) -> None:
        self.path, self.raw, self.first_entry = path, text, first_entry
        self.bytes: Bytes = np.frombuffer(text + b"\n\n\n", dtype=np.uint8)
        self.lines: Ints = np.append(0, np.flatnonzero(self.bytes[:-2] == _NEWLINE) + 1)

    def fields(self, starts: Ints, count: int, skip: int | Ints = 0) -> Floats:
        """`count` numbers from each start, after `skip` words. NaN where the line has none."""
        skips = np.array(np.broadcast_to(skip, len(starts)), dtype=np.int64)
        return _read_fields(self.bytes, starts, skips, count, _POWERS)

    def next_numbers(self, starts: Ints) -> Floats:
        """The word after each start, which may stand on a later line. NaN if it is no number."""
        values = self.fields(starts, 1)[:, 0]
        missing = np.flatnonzero(np.isnan(values))
        words = (_WORD.search(self.raw, at) for at in starts[missing].tolist())
        later = np.array([word.start() if word else len(self.raw) for word in words], np.int64)
        values[missing] = self.fields(later, 1)[:, 0]
        return values

    def words(self, starts: Ints) -> Ints:
        """How many there are from each start to the end of its line."""
        return _count_words(self.bytes, starts)

    def filled_lines(self) -> Ints:
        """The starts of the lines that are neither blank nor a `#` comment."""
        letters = _first_letters(self.bytes, self.lines)
        return np.compress((letters != _NEWLINE) & (letters != ord("#")), self.lines)

    def after(self, prefix: bytes, rest: bytes = b"") -> Ints:
        """Where each `prefix` ends that the pattern `rest` follows, including that."""
        pattern = re.compile(re.escape(prefix) + rest)
        matches = (pattern.match(self.raw, at) for at in find_all(self.bytes, prefix).tolist())
        return np.array([match.end() for match in matches if match], dtype=np.int64)

    def require(self, good: Bools, entry: Ints | None, fault: str) -> None:
        if not good.all():
            first = np.argmin(good) if entry is None else entry[np.argmin(good)]
            raise InputError(
                f"{self.path}: entry {self.first_entry + first} is damaged: {fault}. Copy the file "
                "or make it again"
            )

    def whole(self, values: Floats, entry: Ints | None, what: str) -> Ints:
        exact = (np.abs(values) <= 2.0**53) & (values == np.rint(values))
        self.require(exact, entry, f"{what} is missing or not a whole number")
        return values.astype(np.int64)


def find_all(text: Bytes, word: bytes) -> Ints:
    """Where `word` begins. Several times quicker than a regular expression."""
    found = np.flatnonzero(text[: max(len(text) - len(word) + 1, 0)] == word[0])
    for shift, letter in enumerate(word[1:], 1):
        found = found[text[found + shift] == letter]
    return found


def per_entry(entries: int, entry: Ints, values: Floats) -> Floats:
    """Values that some entries have, with NaN for the others."""
    filled = np.full((entries, *values.shape[1:]), np.nan)
    filled[entry] = values
    return filled


@compiled
def _first_letters(text: Bytes, starts: Ints) -> Bytes:
    letters = np.empty(len(starts), np.uint8)
    for row in range(len(starts)):
        at = starts[row]
        while text[at] <= _SPACE and text[at] != _NEWLINE:
            at += 1
        letters[row] = text[at]
    return letters


@compiled
def _count_words(text: Bytes, starts: Ints) -> Ints:
    counts = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        at = starts[row]
        while text[at] != _NEWLINE:
            counts[row] += text[at] > _SPACE and text[at + 1] <= _SPACE
            at += 1
    return counts


@compiled
def _read_fields(text: Bytes, starts: Ints, skips: Ints, count: int, powers: Floats) -> Floats:
    """Up to 15 digits are rounded correctly, and more are good to two units in the last place."""
    values = np.full((len(starts), count), np.nan)
    for row in range(len(starts)):
        at = starts[row]
        for column in range(-skips[row], count):
            while text[at] <= _SPACE and text[at] != _NEWLINE:
                at += 1
            if text[at] == _NEWLINE or text[at] == _TAG:
                break
            if column >= 0:
                sign = -1.0 if text[at] == _MINUS else 1.0
                at += text[at] == _MINUS or text[at] == _PLUS
                mantissa, exponent, digits, after_point = 0, 0, 0, False
                while _ZERO <= text[at] <= _NINE or (text[at] == _POINT and not after_point):
                    if text[at] == _POINT:
                        after_point = True
                    elif mantissa < 10**17:
                        mantissa = 10 * mantissa + (int(text[at]) - _ZERO)
                        exponent -= after_point
                        digits += 1
                    else:
                        exponent += not after_point
                    at += 1
                if text[at] in _EXPONENTS:
                    negative = text[at + 1] == _MINUS
                    at += 1 + (negative or text[at + 1] == _PLUS)
                    stated, digits = 0, digits * (_ZERO <= text[at] <= _NINE)
                    while _ZERO <= text[at] <= _NINE:
                        stated = min(10 * stated + (int(text[at]) - _ZERO), 10**6)
                        at += 1
                    exponent += -stated if negative else stated
                while mantissa > 2**53 and mantissa % 10 == 0:
                    mantissa, exponent = mantissa // 10, exponent + 1
                if digits and (text[at] <= _SPACE or text[at] == _TAG):
                    value = np.float64(mantissa)
                    while exponent < -308 and value:
                        value, exponent = value / powers[308], exponent + 308
                    if exponent < 0:
                        value /= powers[min(-exponent, 308)]
                    elif value:
                        value *= powers[exponent] if exponent <= 308 else np.inf
                    values[row, column] = sign * value
            while text[at] > _SPACE and text[at] != _TAG:
                at += 1
    return values
