"""The curves in a training log: ours, BVLC Caffe's or a fork's."""

import bisect
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.pictures.curves import Panel, plot_panels

MAX_SERIES = 24  # outputs of each net, and as many further elements of those that have several
_MAX_LINE = 4096

_NUMBER = r"([-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf))"
_ITERATION = re.compile(
    rf"Iteration (\d{{1,18}})(?: \([^()]*\))?, (?:(loss|lr) = {_NUMBER}|Testing net(?: \(#(\d{{1,9}})\))?)"
)
_OUTPUT = re.compile(rf"(Train|Test) net output #\d+: (.+?) = {_NUMBER}|(Test) (loss|score #\d+): {_NUMBER}")


@dataclass
class Series:
    iterations: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    def forget_from(self, iteration: int) -> None:
        kept = bisect.bisect_left(self.iterations, iteration)
        del self.iterations[kept:], self.values[kept:]


class History:
    """Series by net and name. The nets are `solver` (its loss and lr), `train`, `test`, `test 1` and so on."""

    def __init__(self) -> None:
        self.series: dict[tuple[str, str], Series] = {}
        self._iteration, self._test = -1, "test"
        self._named: Counter[tuple[str, str]] = Counter()  # since the last line that gave an iteration
        self._kept: Counter[tuple[str, bool]] = Counter()

    def add(self, line: str) -> None:
        if found := _ITERATION.search(line):
            iteration, name, value, net = found.groups()
            for series in self.series.values() if int(iteration) < self._iteration else ():
                series.forget_from(int(iteration) + 1)  # the run was resumed from an earlier snapshot
            self._iteration = int(iteration)
            self._named.clear()
            if name:
                self._put("solver", name, value)
            else:
                self._test = f"test {net or 0}".removesuffix(" 0")
        elif self._iteration >= 0 and (found := _OUTPUT.search(line)):
            phase, name, value = filter(None, found.groups())
            net = "train" if phase == "Train" else self._test
            element = self._named[net, name]
            self._named[net, name] += 1
            self._put(net, name, value, element)

    def _put(self, net: str, name: str, value: str, element: int = 0) -> None:
        name += f"[{element}]" * bool(element)
        if (net, name) not in self.series:
            if self._kept[net, bool(element)] >= MAX_SERIES:
                return
            self._kept[net, bool(element)] += 1
        series = self.series.setdefault((net, name), Series())
        series.forget_from(self._iteration)
        series.iterations.append(self._iteration)
        series.values.append(float(value))

    def add_file(self, path: PathLike) -> None:
        try:
            with open(path, encoding="utf-8", errors="replace") as file:  # noqa: PTH123
                for line in iter(lambda: file.readline(_MAX_LINE), ""):
                    if line.endswith("\n"):  # a kill can cut the last number short
                        self.add(line)
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.") from None

    def as_dict(self) -> dict[str, dict[str, list]]:
        """For JSON, which has no NaN."""
        return {
            f"{net} {name}": {"iterations": s.iterations, "values": [v if v - v == 0 else None for v in s.values]}
            for (net, name), s in self.series.items()
        }

    def as_csv(self) -> str:
        columns = [dict(zip(series.iterations, series.values)) for series in self.series.values()]
        table = csv.writer(text := io.StringIO())
        # Each heading starts with its net, so a spreadsheet takes no layer's name for a formula.
        table.writerow(["iteration", *(" ".join(key) for key in self.series)])
        table.writerows([at, *(column.get(at, "") for column in columns)] for at in sorted(set().union(*columns)))
        return text.getvalue()


def read_log(path: PathLike) -> History:
    (history := History()).add_file(path)
    if not history.series:
        raise UserError(
            f"{path} has no line such as 'Iteration 100, loss = 2.3'. Caffe logs to standard error: save it with "
            "`2> train.log`, as UTF-8 and not UTF-16, and give the solver a `display`."
        )
    return history


def plot_histories(path: PathLike, histories: Iterable[tuple[str, History]]) -> None:
    """One panel for each name, with the lines of all nets and logs. The loss is first and the rate last."""
    panels: dict[str, Panel] = {}
    for label, history in histories:
        for (net, name), series in sorted(history.series.items(), key=lambda item: _rank(*item[0])):
            if (net, name) != ("train", "loss") or ("solver", "loss") not in history.series:  # that is it, smoothed
                title = "learning rate" if (net, name) == ("solver", "lr") else name.partition("[")[0]
                line = " ".join(filter(None, [label, net.replace("solver", "train"), name * ("[" in name)]))
                panels.setdefault(title, []).append((line, series.iterations, series.values))
    plot_panels(path, panels)


def _rank(net: str, name: str) -> int:
    return {"loss": 0, "lr": 3}[name] if net == "solver" else 2 if net == "train" else 1
