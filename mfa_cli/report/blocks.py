"""Split a table that is too wide into blocks of columns, which neither rich nor LaTeX does.

Widths are in characters. Where a block has to wrap, its widest columns shrink to one common width: the cap.
"""

import re
from dataclasses import dataclass, replace

from rich.cells import cell_len

from mfa_cli.report.display import Column

GAP = 2
NARROWEST_TEXT = 12
NARROWEST_PROSE = 18
LONGEST_WORD = 23
"""A longer word may be split between lines, unless it holds a number."""
IDENTIFIERS = ("participant", "trials", "dataset")
"""These columns say what a row is about, although they may hold numbers."""

_WRITTEN_NUMBERS = re.compile(r"([-+\d.,e ()\[\]]|inf|nan|exact)*")
"""This matches numbers that an analysis wrote as text, such as `0.98 [0.97, 0.99]` and `0.32 (0.03)`."""
_DECIMAL_NUMBER = re.compile(r"\d[.,]\d")


@dataclass(frozen=True)
class Block:
    """A block holds the columns that are set side by side."""

    columns: list[Column]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns)))

    @property
    def least_cap(self) -> int:
        """Return the smallest cap that cuts no number. It has one character to spare, which rich may round away."""
        return 1 + max(map(_least_width, self.columns))

    @property
    def least_width(self) -> int:
        return self.width(self.least_cap)

    def width(self, cap: int) -> int:
        widths = [min(full_width(column), cap) for column in self.columns]
        return sum(widths) + GAP * (len(widths) - 1)


def split(columns: list[Column], room: int) -> list[Block]:
    """Return blocks that fit into `room`, unless one column alone does not. Each starts with the key columns."""
    if not columns:
        return []
    key_count = _count_keys(columns, room)
    keys = columns[:key_count]
    first, *others = columns[key_count:]

    blocks = [Block([*keys, first])]
    for column in others:
        widened = Block([*blocks[-1].columns, column])
        if widened.least_width <= room:
            blocks[-1] = widened
        else:
            blocks.append(Block([*keys, column]))
    if keys:
        blocks[1:] = [_without_blank_rows(block, key_count) for block in blocks[1:]]
    return blocks


def full_width(column: Column) -> int:
    texts = [column.name, *column.cells]
    return max(cell_len(line) for text in texts for line in text.split("\n"))


def _least_width(column: Column) -> int:
    """Return the width that keeps the column's numbers whole and its text readable."""
    widths = [_unbroken_width(word) for word in column.name.split()]
    if _holds_numbers(column):
        widths += [cell_len(cell) for cell in column.cells]
    else:
        widths += [_unbroken_width(word) for cell in column.cells for word in cell.split()]
        widths.append(NARROWEST_PROSE if column.prose else NARROWEST_TEXT)
    return max(widths, default=0)


def _unbroken_width(word: str) -> int:
    if _DECIMAL_NUMBER.search(word):
        return cell_len(word)
    return min(cell_len(word), LONGEST_WORD)


def _holds_numbers(column: Column) -> bool:
    return column.numeric or all(_WRITTEN_NUMBERS.fullmatch(cell) for cell in column.cells)


def _count_keys(columns: list[Column], room: int) -> int:
    """Count the key columns: the leading ones that tell the rows apart, as far as they leave room for the others."""
    count = 0
    for column in columns[:-1]:
        is_measure = _holds_numbers(column) and column.name not in IDENTIFIERS
        if count and is_measure:
            break
        keys = columns[: count + 1]
        others = columns[count + 1 :]
        if any(Block([*keys, other]).least_width > room for other in others):
            break
        count += 1
        names = Block(keys).rows
        if len(set(names)) == len(names):
            break
    return count


def _without_blank_rows(block: Block, key_count: int) -> Block:
    """Drop the rows that would only repeat their names, as most do in a block of notes."""
    filled = [index for index, row in enumerate(block.rows) if any(row[key_count:])]
    return Block([replace(column, cells=[column.cells[index] for index in filled]) for column in block.columns])
