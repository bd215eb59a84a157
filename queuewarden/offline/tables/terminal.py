"""Text for a terminal. All of it passes through here, so that none of it acts as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from engine.text import printable

MAX_ROWS = 50

Cell = str | Text


def text(value: Cell, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(printable(value), style)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means harm


class Terminal:
    def __init__(self) -> None:
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        self._console = _Console(markup=False, emoji=False, highlight=False, soft_wrap=True)

    def heading(self, title: str) -> None:
        self._console.print()
        self._console.print(text(title, "bold underline"))

    def line(self, *parts: Cell, indent: int = 0) -> None:
        """Wrapped at words on a terminal; in a pipe it stays one line, for grep."""
        whole = Text.assemble(*map(text, parts))
        wraps = sys.stdout.isatty()
        for part in whole.wrap(self._console, self._console.width - indent) if wraps else [whole]:
            part.rstrip()
            self._console.print(Text(" " * indent) + part)

    def verbatim(self, line: str, indent: int) -> None:
        """Never broken, so that it can be pasted."""
        self._console.print(text(" " * indent + line, "cyan"))

    def table(
        self,
        headers: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        details: Sequence[Iterable[Cell]] = (),
    ) -> None:
        """A row's `details` go under it: sentences would be cramped in a column."""
        cells = [[text(header, "bold dim") for header in headers]]
        cells += [list(map(text, row)) for row in rows[:MAX_ROWS]]
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        for index, row in enumerate(cells):
            line = Text()
            for cell, width in zip(row, widths, strict=True):
                line.append(cell).append(" " * (width - cell.cell_len + 2))
            line.rstrip()
            self._console.print(line)
            for detail in details[index - 1] if index and details else ():
                self.line(detail, indent=2)
        self.more(len(rows))

    def more(self, count: int) -> None:
        if count > MAX_ROWS:
            self.line(text(f"and {count - MAX_ROWS:,} more; --output json lists all", "dim"))
