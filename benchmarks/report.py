"""The table of results that a benchmark run ends with."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from runtimes import RuntimeFailedError


class Row(NamedTuple):
    check: str
    result: str
    ratio: str = ""
    target: str = ""
    status: str = ""  # passed or FAILED for a requirement; met or missed for a speed target


class Report:
    def __init__(self) -> None:
        self.rows: list[Row] = []

    def add_row(self, row: Row) -> None:
        """Also print it, so that an interrupted run shows what it has measured."""
        self.rows.append(row)
        print(*row, sep="  ", file=sys.stderr, flush=True)

    def add_ratio(self, check: str, result: str, ratio: float, target: float | None) -> None:
        if target is None:
            self.add_row(Row(check, result, f"{ratio:.2f}x"))
        else:
            self.add_row(Row(check, result, f"{ratio:.2f}x", f"{target:g}x", "met" if ratio >= target else "missed"))

    def add_requirement(self, check: str, result: str, passed: bool, target: str = "") -> None:
        self.add_row(Row(check, result, "", target, "passed" if passed else "FAILED"))

    @contextmanager
    def record_failure(self, check: str) -> Iterator[None]:
        """Turn an error of `check` into a row, so that the other checks still run."""
        try:
            yield
        except Exception as error:
            print(error if isinstance(error, RuntimeFailedError) else traceback.format_exc(), file=sys.stderr)
            self.add_requirement(check, (str(error).strip() or repr(error)).splitlines()[-1][:80], passed=False)

    @property
    def has_failures(self) -> bool:
        return any(row.status == "FAILED" for row in self.rows)

    def format_table(self) -> str:
        """Return Markdown whose columns are also aligned as plain text."""
        rows = [Row("Check", "Result", "caffe-nets is", "Target", "Status"), *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows)]
        rows.insert(1, Row(*("-" * width for width in widths)))
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
