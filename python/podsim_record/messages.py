"""What passes between a rank and the hub."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

# A line of a podsim program, except that `group` is a Group and `stream` a Stream.
Line = dict[str, Any]


@dataclass(frozen=True)
class Group:
    members: tuple[int, ...]
    ordinal: int  # among the groups with these members
    is_default: bool = field(default=False, compare=False)
    description: str = field(default="", compare=False)
    on_host: bool = field(default=False, compare=False)
    timeout_s: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Stream:
    group: Group
    suffix: str = ""  # empty for the group's own


@dataclass
class Call:
    """One rank's part in a collective, a send, a receive or the creation of a group."""

    line: Line
    data: bytes = b""
    dtype: str = "uint8"
    reduction: str = "SUM"
    send_bytes: list[int] = field(default_factory=list)  # of an all-to-all, by member
    recv_bytes: list[int] = field(default_factory=list)
    is_batched: bool = False
    number: int = 0  # the rank's own


@dataclass
class Blocked:
    number: int
    is_alone: bool  # the process has no other thread that could make a call


@dataclass
class Setup:
    library: str
    lazy: bool


@dataclass
class Device:
    index: int | None  # None for the default device of a process that has chosen none


@dataclass
class Position:
    site: str


@dataclass
class Exit:
    error: str | None
