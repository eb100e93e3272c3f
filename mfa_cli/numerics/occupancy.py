"""Counting the distinct cells of a grid that a stream of points falls in."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

from mfa_cli.core.arrays import Array

EDGE = 1e-6
"""A value within this share of a cell's width from an edge is on it."""
HASHED = np.uint64(1 << 63)
"""This bit is set in every hash, so that none equals an index."""
INCREMENT = np.uint64(0x9E3779B97F4A7C15)
MIXING = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
"""These are the increment, and the shifts and factors, of SplitMix64."""


def cells_per_axis(resolution: float) -> int:
    return max(ceil(resolution - EDGE), 1)


def encode(axes: Sequence[Array], resolution: float) -> tuple[Array, Array]:
    """Return the code of each point's cell, and whether the point lies outside the unit cube. Axes broadcast.

    A cell of the cube has its index for a code. One outside it, or in a cube with over 2^63 cells, has a hash.
    """
    side = cells_per_axis(resolution)
    indices = []
    outside = np.zeros((), bool)
    for axis in axes:
        scaled = axis * resolution + EDGE
        index = np.floor(scaled)
        all_inside = scaled.min() >= 0 and index.max() < side and scaled.max() <= resolution + 2 * EDGE
        if not all_inside:
            beyond = (scaled < 0) | (scaled > resolution + 2 * EDGE)
            index = np.where(beyond, index, np.minimum(index, side - 1))
            outside = outside | beyond
        indices.append(index)
    if side ** len(axes) >= 2**63:
        return _hashed(indices), outside
    codes = np.zeros((), np.uint64)
    with np.errstate(invalid="ignore", over="ignore"):
        # Adding the smallest arrays first puts off broadcasting to the full shape.
        for place in sorted(range(len(axes)), key=lambda at: indices[at].size):
            codes = codes + indices[place].astype(np.int64).view(np.uint64) * np.uint64(side**place)
    if not outside.any():
        return codes, outside
    foreign = np.zeros((), bool)
    for index in indices:
        foreign = foreign | (index < 0) | (index >= side)
    return np.where(foreign, _hashed(indices), codes), outside


def _hashed(indices: Sequence[Array]) -> Array:
    """Chain SplitMix64's finaliser over the axes."""
    state = np.zeros((), np.uint64)
    with np.errstate(over="ignore"):
        for index in indices:
            # Adding 0 turns -0 into 0, whose bits differ.
            state = state + np.asarray(index + 0.0).view(np.uint64) + INCREMENT
            for shift, factor in MIXING:
                state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return state | HASHED


@dataclass(frozen=True)
class CodeSet:
    """A set of 64-bit codes as a sparse bit map: small whether the codes are dense or scattered."""

    words: Array
    """These are the distinct values of code // 64, in order."""
    bits: Array
    """For each word, bit code % 64 is set."""

    @classmethod
    def of(cls, codes: Array) -> Self:
        """Return the set of these codes, which are sorted in place."""
        codes.sort()
        return cls.grouped(codes >> np.uint64(6), np.uint64(1) << (codes & np.uint64(63)))

    @classmethod
    def grouped(cls, words: Array, bits: Array) -> Self:
        """Merge the bits of equal words, which must be in order."""
        if not len(words):
            return cls(words, bits)
        starts = np.flatnonzero(np.concatenate([[True], words[1:] != words[:-1]]))
        return cls(words[starts], np.bitwise_or.reduceat(bits, starts))

    def __len__(self) -> int:
        return int(np.bitwise_count(self.bits).sum())

    def plane(self, side: int) -> Array:
        """Mark the occupied cells of a square, (side, side), with the first axis's cells as columns."""
        words = np.zeros(side * side // 64 + 1, "<u8")
        inside = self.words < len(words)
        words[self.words[inside]] = self.bits[inside]
        return np.unpackbits(words.view(np.uint8), count=side * side, bitorder="little").reshape(side, side) > 0


class Union:
    """The union of a stream of sets. It holds about twice its result at most, and merges each word only a few times."""

    def __init__(self) -> None:
        self._parts: list[CodeSet] = []

    def add(self, new: CodeSet) -> None:
        self._parts.append(new)
        if sum(len(part.words) for part in self._parts[1:]) > len(self._parts[0].words):
            self.result()

    def result(self) -> CodeSet:
        if len(self._parts) > 1:
            words = np.concatenate([part.words for part in self._parts])
            bits = np.concatenate([part.bits for part in self._parts])
            order = np.argsort(words, kind="stable")
            self._parts = [CodeSet.grouped(words[order], bits[order])]
        return self._parts[0]
