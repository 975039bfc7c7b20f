"""`podsim run`, `sweep` and `plan`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Union

from podsim.binary import FilePath, InputError, Json, PodsimError, call, to_json
from podsim.database import Database, JobFailed, Run, load, runs

if TYPE_CHECKING:
    import pandas

Scenario = Union[FilePath, Mapping[str, Any], Run]
Detail = Literal["summary", "ops", "messages"]


@contextmanager
def _operand(scenario: Scenario) -> Iterator[str]:
    if not isinstance(scenario, Mapping):
        yield scenario.address if isinstance(scenario, Run) else os.fspath(scenario)
        return
    # podsim looks beside a scenario for the files that it names, which for a dict is the working folder.
    folder = os.curdir if os.access(os.curdir, os.W_OK) else None
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix=".podsim-", suffix=".json", dir=folder) as file:
        file.write(to_json({"name": "scenario", **scenario}))
        file.flush()
        try:
            yield file.name
        except InputError as error:
            raise InputError(str(error).replace(f"{file.name}:1", "scenario").replace(file.name, "scenario")) from None


def _changes(sets: Mapping[str, Any] | None, vary: Mapping[str, Iterable[Any]] | None = None) -> list[str]:
    options = [f"--set={path}={to_json(value)}" for path, value in (sets or {}).items()]
    for path, values in (vary or {}).items():
        if isinstance(values, (str, Mapping)) or not isinstance(values, Iterable):
            raise InputError(f"vary[{path!r}] must be a list of values")
        options.append(f"--vary={path}={','.join(map(to_json, values))}")
    return options


def run(
    scenario: Scenario,
    *,
    set: Mapping[str, Any] | None = None,
    db: FilePath | None = None,
    case: str | None = None,
    seed: int | None = None,
    detail: Detail | None = None,
    check: bool = False,
) -> Run:
    """Simulates a scenario and stores it. A job that hangs or crashes is a result, or with `check` a JobFailed."""
    database = Database(db)
    with _operand(scenario) as operand:
        summary = call("run", [operand], _changes(set), output=database.path, case=case, seed=seed, detail=detail)
    # Other processes may have added runs since.
    alike = (stored for stored in database.newest_first() if stored.summary == summary)
    result = next((stored for stored in alike if all(path in stored.params for path in set or {})), None)
    if result is None:
        raise PodsimError(f"the run is no longer in {database.path}")
    if check and result.outcome != "completed":
        raise JobFailed(result)
    return result


@dataclass(frozen=True)
class Sweep:
    """The points of a sweep. `summary` is what `podsim sweep --json` prints."""

    db: Database
    summary: Json = field(repr=False)

    @property
    def runs(self) -> list[Run]:
        """Best first."""
        return [load(self.db, point["run_id"]) for point in self.summary["runs"]]

    def table(self) -> pandas.DataFrame:
        """As `podsim.runs`, of this sweep's points, best first."""
        return runs(self.db).loc[[point["run_id"] for point in self.summary["runs"]]].dropna(axis=1, how="all")


def sweep(
    scenarios: Scenario | Sequence[Scenario],
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    db: FilePath | None = None,
    case: str | None = None,
    seed: int | None = None,
    detail: Detail | None = None,
    jobs: int | None = None,
    lowest: str | None = None,
    highest: str | None = None,
) -> Sweep:
    """Runs every combination of the values in `vary`. Points that `db` has already are not run again."""
    database = Database(db)
    listed = [scenarios] if isinstance(scenarios, (str, os.PathLike, Mapping, Run)) else scenarios
    options = {"case": case, "seed": seed, "detail": detail, "jobs": jobs, "lowest": lowest, "highest": highest}
    with ExitStack() as stack:
        operands = [stack.enter_context(_operand(scenario)) for scenario in listed]
        summary = call("sweep", operands, _changes(set, vary), output=database.path, **options)
    return Sweep(database, summary)


@dataclass(frozen=True)
class Plan:
    """The layouts that fit. `summary` is what `podsim plan --json` prints."""

    summary: Json

    @property
    def best(self) -> Json:
        """The fastest layout's settings, for `run(..., set=plan.best)`."""
        if not self.summary["layouts"]:
            raise PodsimError("no layout fits; summary['smallest'] is the nearest")
        return dict(self.summary["layouts"][0]["set"])

    def table(self) -> pandas.DataFrame:
        """A row for each layout, fastest first."""
        import pandas

        return pandas.DataFrame(self.summary["layouts"])


def plan(
    scenario: Scenario,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    case: str | None = None,
    top: int | None = None,
    memory: float | str | None = None,
    time_limit: float | str | None = None,
    limit: int | None = None,
    jobs: int | None = None,
) -> Plan:
    """Searches a training job's parallel layouts. `vary` narrows a key, as in `{"tp": [4, 8]}`."""
    options = {"case": case, "top": top, "memory": memory, "time_limit": time_limit, "limit": limit, "jobs": jobs}
    with _operand(scenario) as operand:
        return Plan(call("plan", [operand], _changes(set, vary), **options))
