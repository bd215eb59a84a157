"""Timed jobs as CSV: a row for each job, and a column for each resource that one pod requests."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fractions import Fraction

from engine.model.quantity import QuantityError, Resources, format_quantity, parse_quantity
from engine.model.selectors import Selector
from engine.model.timed_jobs import MAX_JOBS, MAX_PODS, MAX_PODS_PER_JOB, MAX_SECONDS, TimedJob
from manifests.errors import InputError
from manifests.files.selectors import parse_selector, selectors_text
from manifests.syntax.documents import as_utf8

MAX_CSV_BYTES = 64 * 2**20
TOO_MANY_JOBS = f"has more than the limit of {MAX_JOBS:,} jobs; replay a shorter period"

_TEXTS = ("name", "namespace", "queue", "user", "priority_class")
_COLUMNS = (*_TEXTS, "submit_seconds", "duration_seconds", "pods")
_SELECTOR = "node_selector"  # written only if a job has one
_REQUIRED = ("name", "submit_seconds", "duration_seconds")
_PLAIN_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_RESOURCE = re.compile(r"[a-z0-9.-]+/[\w.-]+|hugepages-\w+", re.ASCII | re.IGNORECASE)
_LIKE_A_RESOURCE = re.compile(r"(^|_)(v?[cgnt]pu|core|mem|memory|ram|device|accelerator)s?$|/")
_TOTALS = re.compile(r"(Grand |Sub)?(Total|total|TOTAL|Sum|SUM)s?:?")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # lines; a title may stand above it
# A spreadsheet takes a cell that starts like this for a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r#]")  # and we take # for a comment
_NUMBER = re.compile(r"\+?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})([eE][+-]?[0-9]{1,2})?")
_SPACE_IN_NUMBER = re.compile(r"(?<=[0-9])[\s'\u2019](?=[0-9]{3}(?![0-9]))")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?P<mark>[.,])[0-9]{3}(?:(?P=mark)[0-9]{3})*")


def read_jobs_csv(data: bytes, source: str = "") -> tuple[TimedJob, ...]:
    """The first thing that is wrong raises InputError, with its line and column."""
    try:
        if len(data) > MAX_CSV_BYTES:
            raise InputError(f"larger than the limit of {MAX_CSV_BYTES // 2**20} MiB")
        return _jobs(_text(data))
    except InputError as error:
        raise error.within(source) from None


def write_jobs_csv(jobs: Sequence[TimedJob]) -> str:
    names = sorted({name for job in jobs for name in job.requests}, key=lambda n: ("/" in n, n))
    output = io.StringIO()
    writer = csv.writer(output)
    selecting = [_SELECTOR] if any(job.node_selectors for job in jobs) else []
    writer.writerow([*_COLUMNS, *map(as_text, names), *selecting])
    for job in jobs:
        seconds = (job.submit_seconds, job.duration_seconds)
        writer.writerow(
            [
                *(as_text(getattr(job, column)) for column in _TEXTS),
                *(f"{amount:.3f}".rstrip("0").rstrip(".") for amount in seconds),
                job.pods,
                *(format_quantity(n, job.requests[n]) if n in job.requests else "" for n in names),
                *(as_text(selectors_text(job.node_selectors)) for _ in selecting),
            ]
        )
    return output.getvalue()


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _text(data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise InputError("is a workbook or is compressed; save or unpack it as CSV")
    try:
        return as_utf8(data).decode()
    except UnicodeError:
        raise InputError("is not UTF-8 text; save it as CSV UTF-8") from None


def _jobs(text: str) -> tuple[TimedJob, ...]:
    lines = io.StringIO(text, newline=None).readlines()
    start, delimiter = _find_header(lines)
    rows = _rows(lines, start, delimiter)
    reader = _RowReader(next(rows)[1], delimiter)
    # Count before any cell is read, so that a refusal is quick.
    if len(lines) > MAX_JOBS and sum(1 for _ in _rows(lines, start, delimiter)) > MAX_JOBS + 1:
        raise InputError(TOO_MANY_JOBS)
    jobs: dict[str, tuple[int, TimedJob]] = {}
    for line, cells in rows:
        try:
            job = reader.job(cells)
        except InputError as error:
            raise error.within(subject=f"line {line}") from None
        if job and (first := jobs.setdefault(job.key, (line, job))[0]) != line:
            problem = f"{job.key} is on line {first} too; give each job a name of its own"
            raise InputError(problem, subject=f"line {line}", field="name")
    if not jobs:
        raise InputError("has a header and no jobs")
    if sum(job.pods for _, job in jobs.values()) > MAX_PODS:
        raise InputError(f"has more than the limit of {MAX_PODS:,} pods; replay a shorter period")
    return tuple(job for _, job in jobs.values())


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"not CSV: {error}", subject=f"line {start + reader.line_num}") from None


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The line, and the delimiter with which it names the most columns."""
    named = {
        (number, delimiter): {_column(c.strip(' "\n')) for c in line[:10_000].split(delimiter)}
        for number, line in enumerate(lines[:_HEADER_WITHIN])
        for delimiter in _DELIMITERS
    }
    best = max(named, key=lambda place: len(named[place].intersection(_COLUMNS)), default=None)
    if best is None or not named[best].intersection(_COLUMNS):
        raise InputError(f"has no header that names the columns {', '.join(_COLUMNS)}")
    return best


def _column(title: str) -> str:
    title = title.strip()
    if _RESOURCE.fullmatch(title):
        # Of the few names with capitals, such as huawei.com/Ascend910, none has them in its domain.
        return title if title.partition("/")[0].islower() else title.lower()
    plain = re.sub(r"[\s_-]+", "_", title.lower())
    return "ephemeral-storage" if plain == "ephemeral_storage" else plain


class _RowReader:
    def __init__(self, header: list[str], delimiter: str) -> None:
        self._columns = [_column(title) for title in header]
        self._delimiter = delimiter
        self._requests: dict[tuple[str, ...], Resources] = {}
        self._selectors: dict[str, tuple[Selector, ...]] = {"": ()}
        self._resources = [
            name for name in self._columns if name in _PLAIN_RESOURCES or _RESOURCE.fullmatch(name)
        ]
        # Other columns are passed over, unless the jobs would then silently lack something.
        known = (*_COLUMNS, _SELECTOR)
        lacking = [name for name in (*known, *_PLAIN_RESOURCES) if name not in self._columns]
        for name in self._columns:
            if name not in known and name not in self._resources:
                if meant := get_close_matches(name, lacking, 1, cutoff=0.7):
                    raise InputError(f"no such column; did you mean {meant[0]}?", field=name)
                if _LIKE_A_RESOURCE.search(name):
                    problem = "write a resource's own name, such as nvidia.com/gpu, or delete it"
                    raise InputError(problem, field=name)
        for name in (*known, *self._resources):
            if self._columns.count(name) > 1:
                raise InputError("the header names this column twice", field=name)
            if name in _REQUIRED and name not in self._columns:
                raise InputError("the header lacks this column", field=name)

    def job(self, cells: list[str]) -> TimedJob | None:
        """None for a comment, a row of totals, or the header again, where files were joined."""
        if cells[0].lstrip().startswith("#") or (
            _column(cells[0]) == self._columns[0] and list(map(_column, cells)) == self._columns
        ):
            return None
        columns = self._columns
        if "".join(cells[len(columns) :]).strip() or any(columns[len(cells) :]):
            raise InputError(f"has {len(cells)} cells, and the header has {len(columns)}")
        row = {column: cell.strip() for column, cell in zip(columns, cells, strict=False)}
        texts = {
            column: cell.removeprefix("'") if _FORMULA.match(cell) else cell
            for column in _TEXTS
            if (cell := row.get(column))
        }
        if "name" not in texts:
            raise InputError("empty", field="name")
        # No job's name has a capital.
        if len(texts) == 1 and _TOTALS.fullmatch(name := texts["name"]) and not name.islower():
            return None
        for column in ("name", "namespace"):
            if "/" in texts.get(column, ""):
                raise InputError("must not contain a /", field=column)
        pods = self._number(row, "pods", MAX_PODS_PER_JOB) if "pods" in row else 1
        if pods < 1 or pods % 1:
            raise InputError("must be a whole number, at least 1", field="pods")
        amounts = tuple([row[name] for name in self._resources])
        if amounts not in self._requests:
            asked = {name: self._quantity(row[name], name) for name in self._resources if row[name]}
            self._requests[amounts] = {name: amount for name, amount in asked.items() if amount}
        return TimedJob(
            **texts,
            submit_seconds=self._number(row, "submit_seconds", MAX_SECONDS),
            duration_seconds=self._number(row, "duration_seconds", MAX_SECONDS),
            pods=int(pods),
            requests=self._requests[amounts],
            node_selectors=self._selected(row.get(_SELECTOR, "")),
        )

    def _selected(self, cell: str) -> tuple[Selector, ...]:
        if cell not in self._selectors:
            try:
                self._selectors[cell] = tuple(map(parse_selector, cell.split(" or ")))
            except InputError:
                problem = "not a label selector of up to 2,000 characters, such as pool=a100"
                raise InputError(problem, field=_SELECTOR) from None
        return self._selectors[cell]

    def _number(self, row: dict[str, str], column: str, most: int) -> float:
        text = self._plain(row[column], column)
        if not _NUMBER.fullmatch(text):
            problem = f"{row[column][:40]!r} is not a number of 0 or more, such as 90 or 1.5"
            raise InputError(problem if text else "empty", field=column)
        if float(text) > most:
            raise InputError(f"{row[column]} is above the limit of {most:,}", field=column)
        return float(text)

    def _quantity(self, cell: str, column: str) -> Fraction:
        try:
            amount = parse_quantity(re.sub(r"\s(?=[A-Za-z]+$)", "", self._plain(cell, column)))
        except QuantityError as error:
            raise InputError(str(error), field=column) from None
        if amount < 0:
            raise InputError("must not be negative", field=column)
        return amount

    def _plain(self, cell: str, column: str) -> str:
        """The number without the marks of a locale."""
        if cell.isdigit():
            return cell
        text = _SPACE_IN_NUMBER.sub("", cell)
        if "," in text and "." in text:  # the later one is the decimal mark
            decimal = max(",.", key=text.rfind)
            whole, _, rest = text.rpartition(decimal)
            return f"{re.sub('[.,]', '', whole)}.{rest}" if _GROUPED.fullmatch(whole) else cell
        if grouped := _GROUPED.fullmatch(text):
            mark = grouped["mark"]
            # Where the comma is the decimal mark, spreadsheets do not put it between cells.
            if text.count(mark) > 1 or mark == self._delimiter:
                return text.replace(mark, "")
            if self._delimiter != ",":
                either = f"{text.replace(mark, '')} or {text.replace(mark, '.')}0"
                raise InputError(f"{cell} can be read in two ways; write {either}", field=column)
        return text.replace(",", ".")
