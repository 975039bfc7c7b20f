"""Run the podsim simulator, and read its stored runs as DataFrames. See docs/python.md."""

from podsim.binary import InputError, PodsimError, PodsimWarning, WriteError
from podsim.commands import Plan, Sweep, plan, run, sweep
from podsim.database import JobFailed, Run, load, runs

__all__ = [
    "InputError",
    "JobFailed",
    "Plan",
    "PodsimError",
    "PodsimWarning",
    "Run",
    "Sweep",
    "WriteError",
    "load",
    "plan",
    "run",
    "runs",
    "sweep",
]
