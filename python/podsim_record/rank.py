"""One rank's process: it runs the script as torchrun would."""

from __future__ import annotations

import atexit
import os
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from .devices import Devices
from .groups import Groups
from .link import Link, is_plumbing, real_sleep, side_thread
from .messages import Exit
from .operators import Operators

# A sleep is recorded in full from the first of these on, and lasts no longer than the second.
SLEEP_RECORDED_S, SLEEP_MAX_S = 0.5, 1.0


def watch_host(link: Link) -> None:
    def sleep(seconds: float) -> None:
        if seconds >= SLEEP_RECORDED_S and not side_thread():
            link.note({"op": "compute", "time": min(seconds, 86400)})
            seconds = min(seconds, SLEEP_MAX_S)
        real_sleep(seconds)

    def noting_meeting(original: Callable[..., Any]) -> Callable[..., Any]:
        def method(*positional: Any, **named: Any) -> Any:
            result = original(*positional, **named)
            link.note_meeting()
            return result

        return method

    time.sleep = sleep  # type: ignore[assignment]
    for owner, name in ((threading.Condition, "__enter__"), (threading.Condition, "wait"), (threading.Thread, "join")):
        setattr(owner, name, noting_meeting(getattr(owner, name)))


def report(rank: int, error: BaseException) -> str:
    """Prints the traceback from the script's first frame on, and returns one line about it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_plumbing(frame.filename)]
    start = error.__traceback__
    for _ in range(frames.index(own[0]) if own else 0):
        start = start.tb_next if start else None
    text = "".join(traceback.format_exception(type(error), error, start))
    sys.stderr.write("".join(f"[rank{rank}]: {line}\n" for line in text.splitlines()))
    site = f" ({os.path.basename(own[-1].filename)}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}{site}"


def run_script(rank: int, command: list[str]) -> str | None:
    """Returns what went wrong."""
    try:
        if command[0] == "-m":
            sys.argv, sys.path[0] = command[1:], os.getcwd()
            runpy.run_module(command[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv, sys.path[0] = command, os.path.dirname(os.path.abspath(command[0]))
            runpy.run_path(command[0], run_name="__main__")
    except SystemExit as error:
        return report(rank, error) if error.code else None
    except BaseException as error:
        return report(rank, error)
    return None


def run(connection: Connection, rank: int, rank_count: int, store_path: str, command: list[str]) -> NoReturn:
    for name in ("RANK", "LOCAL_RANK", "ROLE_RANK"):
        os.environ[name] = str(rank)
    link = Link(connection, rank)
    devices = Devices(link, rank_count)
    groups = Groups(link, rank_count, store_path, devices.choose)
    operators = Operators(link, groups)
    groups.install()
    operators.install()
    devices.install()
    watch_host(link)
    error = run_script(rank, command)
    if not error:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    link.send(Exit(error))
    os._exit(0)
