"""Streams the rows of a CSV file, as a program writes it or as a spreadsheet saves it."""

import csv
import json
import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

from eval_backend.files.data_files import START_BYTES, check_is_text, check_size
from submissions.errors import InputError, PrefboardError
from submissions.settings import Settings

HEADER_WITHIN_LINES = 50
MIN_KNOWN_COLUMNS = 3
AS_CSV = "Open it, choose Save As and the type CSV UTF-8, and give that file."
_DELIMITERS = ",;\t|"
_SAMPLE_BYTES = 64
_BLANK = frozenset(("", "NA", "#N/A", "<NA>"))  # as R, a spreadsheet and pandas write an empty cell
_MISSING = frozenset(("", "nan", "na", "n/a", "#n/a", "null", "none", "<na>"))
# A spreadsheet writes truth values in its user's language.
_TRUE = ("true", "yes", "y", "t", "1", "1.0", "1,0", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "no", "n", "f", "0", "0.0", "0,0", "falsch", "faux", "falso", "onwaar")
_TRUTH = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)


class NoHeaderError(InputError):
    """The file is text, but not a table of the kind that was asked for."""


class Cells:
    """One row. A column that the file lacks reads as an empty cell, and an empty cell as None."""

    __slots__ = ("_cells", "_sheet", "number")

    def __init__(self, sheet: "Sheet", number: int, cells: list[str]) -> None:
        self._sheet, self.number, self._cells = sheet, number, cells

    def text(self, column: str) -> str | None:
        at = self._sheet.columns.get(column)
        text = "" if at is None else self._cells[at].strip()
        return None if text in _BLANK else text

    def verbatim(self, column: str) -> str | None:
        """As it stands, where NA may be a user's own word."""
        text = self._cells[self._sheet.columns[column]]
        return "" if text.strip() in _BLANK - {"NA"} else text

    def word(self, column: str) -> str | None:
        """In lower case, with the usual spellings of a missing value read as one."""
        at = self._sheet.columns.get(column)
        word = "" if at is None else self._cells[at].strip().lower()
        return None if word in _MISSING else word

    def needed(self, column: str) -> str:
        text = self.text(column)
        if text is None:
            raise self.error(column, "it is empty")
        return text

    def truth(self, column: str) -> bool | None:
        word = self.word(column)
        if word is not None and word not in _TRUTH:
            raise self.unexpected(column, "True or False")
        return None if word is None else _TRUTH[word]

    def decimal(self, column: str, low: float, high: float) -> float | None:
        """For numbers under 1,000, in which a comma can only be a decimal mark."""
        word = self.word(column)
        if word is None:
            return None
        try:
            value = float(word.removesuffix("%").replace(",", ".")) / (100 if word[-1] == "%" else 1)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise self.unexpected(column, f"a number from {low:g} to {high:g}")
        return value

    def whole(self, column: str, low: int, high: int) -> int | None:
        value = self.decimal(column, low, high)
        if value is not None and not value.is_integer():
            raise self.unexpected(column, "a whole number")
        return None if value is None else int(value)

    def unexpected(self, column: str, expected: str) -> PrefboardError:
        found = self.text(column)
        return self.error(column, f"expected {expected}, found {repr(found[:60]) if found else 'an empty cell'}")

    def error(self, column: str, problem: str) -> PrefboardError:
        return InputError(f"{self._sheet.path}, row {self.number}, column '{column}': {problem}.")


class Sheet:
    """Rows are numbered as a spreadsheet shows them, so a cell of many lines is in one row."""

    def __init__(self, path: Path, file: TextIO, known_columns: Collection[str]) -> None:
        self.path = path
        self._file = file
        self._ends_in_newline = True
        self._header_row, self._delimiter, self._header = self._find_header(known_columns)
        self.columns = {name: at for at, name in enumerate(self._header) if name}
        for name in known_columns:
            if self._header.count(name) > 1:
                raise InputError(f"{path}, row {self._header_row}, column '{name}': it is there twice. Keep one.")

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self.columns:
                raise InputError(f"{self.path}, row {self._header_row}: the header has no column '{column}'.")

    def __iter__(self) -> Iterator[Cells]:
        number, width = self._header_row, len(self._header)
        named_width = max(self.columns.values()) + 1
        try:
            for cells in csv.reader(self._lines(), delimiter=self._delimiter, strict=True):
                number += 1
                if self._is_blank(cells) or self._repeats_header(cells):
                    continue
                cut_short = len(cells) < named_width and not self._ends_in_newline
                if cut_short or any(map(str.strip, cells[width:])):
                    cure = "The file seems to be cut short" if cut_short else "Check the row's quotes and separators"
                    raise InputError(
                        f"{self.path}, row {number}: it has {len(cells)} cells and the header has {width}. {cure}."
                    )
                yield Cells(self, number, cells + [""] * (width - len(cells)))
        except csv.Error as error:
            raise InputError(
                f"{self.path}, row {number + 1}: this is not valid CSV ({error}). "
                "A quote is out of place, or the file is cut short."
            ) from None

    def _lines(self) -> Iterator[str]:
        for line in self._file:
            self._ends_in_newline = line[-1] == "\n"
            yield line

    def _is_blank(self, cells: list[str]) -> bool:
        """R numbers even an empty row, in a first column that has no name."""
        return _BLANK.issuperset(map(str.strip, cells if self._header[0] else cells[1:]))

    def _repeats_header(self, cells: list[str]) -> bool:
        return _column_name(cells[0][:80]) == self._header[0] and list(map(_column_name, cells)) == self._header

    def _find_header(self, known_columns: Collection[str]) -> tuple[int, str, list[str]]:
        """The first line that names enough known columns. It also tells the separator, as a `sep=` line would."""
        number = 0
        for line in islice(self._file, HEADER_WITHIN_LINES):
            line = line.removeprefix("\ufeff")
            number += not line.lower().startswith("sep=")
            for delimiter in _DELIMITERS:
                names = [_column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])]
                if sum(name in known_columns for name in names) >= MIN_KNOWN_COLUMNS:
                    return number, delimiter, names
        raise NoHeaderError(
            f"{self.path} has no header row with columns such as {', '.join(islice(known_columns, 4))}. "
            "Check that it is the right file for this format."
        )


@contextmanager
def open_sheet(path: Path, settings: Settings, known_columns: Collection[str]) -> Iterator[Sheet]:
    """`known_columns` tells the header from any title rows above it."""
    csv.field_size_limit(2**31 - 1)  # the file's size is the only limit
    try:
        check_size(path, settings)
        with path.open("rb") as file:
            if not (start := file.read(START_BYTES)).strip():
                raise InputError(f"{path} is empty.")
            check_is_text(path, start, AS_CSV)
            file.seek(0)
            encoding = _encoding_of(_sample_of(file))
        # Universal newlines, so that a cell of many lines is the same text whatever system saved it.
        with path.open(encoding=encoding) as text:
            yield Sheet(path, text, known_columns)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not all UTF-8, all UTF-16 or all Windows-1252. Save it as CSV UTF-8.") from None


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"\ufeff').lower())


def _encoding_of(sample: bytes) -> str:
    """Unicode where the bytes allow it, and else Windows-1252.

    The library judges one character and refuses none: left to weigh how odd a text looks, it garbles valid UTF-8.
    """
    known = [json.detect_encoding(sample).removesuffix("-sig"), "cp1252"]
    match = from_bytes(
        sample, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=known, preemptive_behaviour=False
    )
    return match[0].encoding if match else known[0]


def _sample_of(file: BinaryIO) -> bytes:
    """The start, and the first bytes beyond ASCII, so that a large file need not be held in memory."""
    blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
    sample = next(blocks, b"")
    if sample.isascii():
        sample += next(filterfalse(bytes.isascii, blocks), b"")
    for pair in islice(iter(partial(file.read, 2), b""), 50_000):  # on to the end of a character
        if sample[-2:].isascii():
            break
        sample += pair
    return sample
