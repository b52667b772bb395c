"""What the commands find. Each result holds its command's JSON, which docs/json.md describes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .errors import SpanlightError, library

if TYPE_CHECKING:
    from pandas import DataFrame

    from .model import Model

Row = dict[str, Any]


def flattened(row: Row, prefix: str = "") -> Row:
    """A nested field becomes a column such as `memory.total_bytes`."""
    columns: Row = {}
    for name, value in row.items():
        columns.update(
            flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
        )
    return columns


class Result:
    """The fields of `json` are also attributes. The subclasses declare the chief ones."""

    _usual_table = "layers"
    _empty_columns: tuple[str, ...] = ()

    def __init__(self, json: Row) -> None:
        vars(self).update(json)
        self.json = json

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._summary()}>"

    def to_pandas(self, table: str | None = None) -> DataFrame:
        """A row for each layer, or for each member of another list in `json`, such as `"kernels"`."""
        tables = self._tables()
        name = table or self._usual_table
        if name not in tables:
            raise SpanlightError(f"There is no table '{name}'. The tables are {', '.join(tables)}.")
        rows = [flattened(row) for row in tables[name]]
        columns = self._empty_columns if name == self._usual_table and not rows else None
        return library("pandas", "to_pandas()").DataFrame(rows, columns=columns)

    def _tables(self) -> dict[str, list[Row]]:
        return {
            name: value
            for name, value in self.json.items()
            if isinstance(value, list) and all(isinstance(row, dict) for row in value)
        }

    def _summary(self) -> str:
        return str(self.json["summary"])


class Profile(Result):
    """`run --profile`. A layer's `median_ms` includes the layers within it, and its `own_ms` does not."""

    median_ms: float
    steady: bool
    threads: int
    layers: list[Row]
    kernels: list[Row]
    findings: list[Row]
    memory: dict[str, int]

    def _tables(self) -> dict[str, list[Row]]:
        tables = {**super()._tables(), **self.json["groups"]}
        if "baseline" in self.json:
            tables["baseline"] = self.json["baseline"]["layers"]
        return tables

    def _summary(self) -> str:
        findings = "".join(
            f"\n  {finding['title']}, {finding['time_ms']:.3g} ms" for finding in self.findings
        )
        doubt = "" if self.steady else f" (unsteady: {'; '.join(self.json['disturbances'])})"
        return f"{self.median_ms:.4g} ms in {len(self.kernels)} kernels{doubt}{findings}"


class Verification(Result):
    """`verify`. Its rows are the kernels, each under the scope that it is named after."""

    passed: bool
    compared: int
    summary: str
    first_divergence: Row | None
    first_nan: Row | None
    first_infinity: Row | None
    kernels: list[Row]

    _usual_table = "kernels"

    def __bool__(self) -> bool:
        return self.passed

    def _tables(self) -> dict[str, list[Row]]:
        kernels = [{"scope": next(iter(row["scopes"]), ""), **row} for row in self.kernels]
        return {**super()._tables(), "kernels": kernels}


class Accuracy(Result):
    """`accuracy`. A layer with several kernels has a row for each."""

    error: float
    top1_agreement: float | None
    first_overflow: str | None
    remedy: str | None
    summary: str
    layers: list[Row]


class Diff(Result):
    """`diff`. Its rows are the layers that differ. After a run, the table `"times"` has every layer."""

    same: bool
    summary: str
    layers: list[Row]

    _empty_columns = ("scope", "scope_a", "scope_b", "change", "changes", "detail", "weights")


class Sweep(Result):
    """`sweep`. Its rows are each layer at each size. The table `"points"` has the whole model's figures."""

    axis: str
    points: list[Row]

    def _tables(self) -> dict[str, list[Row]]:
        parts = ("layers", "roles")
        tables = {
            part: [{"size": point["size"], **row} for point in self.points for row in point[part]]
            for part in parts
        }
        points = [
            {name: value for name, value in point.items() if name not in parts} for point in self.points
        ]
        return {**super()._tables(), **tables, "points": points}

    def _summary(self) -> str:
        def time(point: Row) -> str:
            return f"≈{point['floor_ms']:.4g}" if point["median_ms"] is None else f"{point['median_ms']:.4g}"

        return f"{self.axis} of " + ", ".join(f"{point['size']}: {time(point)} ms" for point in self.points)


class Tuning(Result):
    """`tune`. `model` has the best rules, and the rows are the frontier of time against error."""

    baseline: Row
    best: Row
    frontier: list[Row]
    summary: str

    _usual_table = "frontier"

    def __init__(self, json: Row, model: Model) -> None:
        super().__init__(json)
        self.model = model


class Recording(Result):
    """`record`: PyTorch's own time, which `profile`, `report` and `show` take as a baseline."""

    median_ms: float
    unclaimed_ms: float
    overhead_ms: float
    layers: list[Row]

    def _summary(self) -> str:
        return (
            f"{self.median_ms:.4g} ms in PyTorch {self.json['torch_version']} on {self.json['device']}. "
            f"No layer claims {self.unclaimed_ms:.3g} ms, and recording costs {self.overhead_ms:.3g} ms"
        )
