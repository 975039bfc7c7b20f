"""Stored runs, read through the database's public views."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from podsim.binary import FilePath, InputError, Json, PodsimError, call

if TYPE_CHECKING:
    import pandas

_APPLICATION_ID = 0x506F6453
_LOCK_WAIT_S = 600


class Database:
    """A file of runs. Without a path it is temporary, and lasts as long as anything that reads from it."""

    def __init__(self, path: FilePath | None) -> None:
        if path is None:
            folder = tempfile.mkdtemp(prefix="podsim-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            path = os.path.join(folder, "runs.db")
        self.path = Path(path).absolute()

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Database({str(self.path)!r})"

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", _LOCK_WAIT_S, uri=True)) as connection:
                if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                    raise InputError(f"{self.path} is not a podsim database")
                yield connection
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: {error}") from error

    def newest_first(self, run_id: int | None = None) -> Iterator[Run]:
        with self.connect() as connection:
            query = "SELECT run_id, params, summary FROM runs WHERE coalesce(?, run_id) = run_id ORDER BY run_id DESC"
            for number, params, summary in connection.execute(query, [None if run_id is None else int(run_id)]):
                yield Run(self, number, json.loads(params), json.loads(summary))


@dataclass(frozen=True)
class Run:
    """A stored run. `params` are the paths that were set, and `summary` is what `podsim run --json` prints."""

    db: Database
    run_id: int
    params: Json
    summary: Json = field(repr=False)

    @property
    def outcome(self) -> str:
        return str(self.summary["outcome"])

    @property
    def address(self) -> str:
        """Its name for podsim's commands."""
        return f"{self.db.path}#{self.run_id}"

    def table(self, name: str, **equal: object) -> pandas.DataFrame:
        """This run's rows of a view, such as "ops". Keywords choose rows by their columns: `rank=0`."""
        import pandas

        with self.db.connect() as connection:
            query = "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"
            columns = set(connection.execute(query))
            if (name, "run_id") not in columns:
                raise InputError(f"there is no view {name!r}; docs/database.md lists them")
            for column in equal:
                if (name, column) not in columns:
                    raise InputError(f"{name} has no column {column!r}")
            chosen: dict[str, Any] = {**equal, "run_id": self.run_id}
            condition = " AND ".join(f'"{column}" IS ?' for column in chosen)
            values = [value.item() if hasattr(value, "item") else value for value in chosen.values()]
            rows = connection.execute(f'SELECT * FROM "{name}" WHERE {condition}', values)
            return pandas.DataFrame(rows.fetchall(), columns=[column[0] for column in rows.description])

    def analyze(self, *, what_if: bool = False, time_limit: float | str | None = None) -> Json:
        """What `podsim analyze --json` prints."""
        return call("analyze", [self.address], what_if=what_if, time_limit=time_limit)

    def compare(self, other: Run) -> Json:
        """Why `other` takes another time than this run: what `podsim compare --json` prints."""
        return call("compare", [self.address, other.address])


class JobFailed(PodsimError):
    """The simulated job did not complete. `run` has its diagnosis."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return f"{self.run.outcome}: {self.run.summary.get('diagnosis', {}).get('explanation', '')}"


def load(db: FilePath, run_id: int | None = None) -> Run:
    """One run of a database; by default its last."""
    for run in (db if isinstance(db, Database) else Database(db)).newest_first(run_id):
        return run
    raise InputError(f"{os.fspath(db)} has no run" + ("" if run_id is None else f" {run_id}"))


def runs(db: FilePath) -> pandas.DataFrame:
    """A row for each run, by `run_id`, with a column for each path that was set and each field of the summary."""
    import pandas

    stored = list(Database(db).newest_first())[::-1]
    figures = pandas.json_normalize([run.summary for run in stored])
    params = pandas.DataFrame([run.params for run in stored], index=figures.index)
    frame = params.drop(columns=figures.columns, errors="ignore").join(figures)
    return frame.set_axis(pandas.Index([run.run_id for run in stored], name="run_id"))
