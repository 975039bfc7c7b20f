"""Calls the podsim binary, and turns what it says into results, warnings and exceptions."""

from __future__ import annotations

import json
import os
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Union

FilePath = Union[str, "os.PathLike[str]"]
Json = dict[str, Any]


class PodsimError(Exception):
    """podsim could not do what was asked. The message is its own."""


class InputError(PodsimError, ValueError):
    """A scenario, a file or an argument is wrong."""


class WriteError(PodsimError):
    """A database could not be written."""


class PodsimWarning(UserWarning):
    """podsim went on, but the result may not be what was meant."""


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise InputError(f"a scenario cannot hold {value!r}")


def to_json(value: Any) -> str:
    """The value as a scenario or --set spells it."""
    return json.dumps(value, ensure_ascii=False, default=_plain)


def call(command: str, operands: Sequence[str], options: Sequence[str] = (), **named: object) -> Json:
    """What `podsim COMMAND --json` prints. A named option that is None or False is left out."""
    binary = os.environ.get("PODSIM") or "podsim"
    words = [binary, command, "--json", *options]
    for name, value in named.items():
        if value is not None and value is not False:
            words.append("--" + name.replace("_", "-") + ("" if value is True else f"={value}"))
    try:
        done = subprocess.run([*words, "--", *operands], capture_output=True, encoding="utf-8", errors="replace")
    except OSError as error:
        raise PodsimError(f"cannot run {binary}: {error.strerror}; put podsim on the path, or set PODSIM") from error
    complaints = []
    for line in done.stderr.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), PodsimWarning, stacklevel=3)
        else:
            complaints.append(line.removeprefix("podsim: "))
    if done.returncode not in (0, 1):  # 1 is a result: the job failed, or no layout fits
        kind = {2: InputError, 3: WriteError}.get(done.returncode, PodsimError)
        raise kind("\n".join(complaints) or f"{binary} ended with status {done.returncode}")
    try:
        result: Json = json.loads(done.stdout)
    except ValueError as error:
        raise PodsimError("\n".join([f"{binary} printed no result; is it podsim?", *complaints])) from error
    return result
