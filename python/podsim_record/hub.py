"""Matches the ranks' calls, answers each as soon as its data is there, and notices when the job has stopped."""

from __future__ import annotations

import contextlib
import os
import time
from collections import Counter
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait

from .messages import Blocked, Call, Device, Exit, Line, Position, Setup
from .results import Match

POLL_S = 0.1
BUSY_PATIENCE = 6  # a rank that computes gets this many times the patience of one that sleeps


@dataclass
class Rank:
    number: int
    process: int
    connection: Connection
    lines: list[Line] = field(default_factory=list)
    unanswered: dict[int, Match] = field(default_factory=dict)  # by the call's number
    blocked: dict[int, bool] = field(default_factory=dict)  # of those, the ones that it waits in; see Blocked.is_alone
    calls_made: Counter[object] = field(default_factory=Counter)
    devices: set[int | None] = field(default_factory=set)
    has_ended: bool = False
    error: str | None = None
    site: str = "an unknown line"
    idle_since: float = field(default_factory=time.monotonic)
    was_running: bool = False

    def sample(self) -> None:
        """A process is at work if two samples in a row find a thread of it running, or waiting for a disk."""
        states = set()
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{self.process}/task"):
                with open(f"/proc/{self.process}/task/{thread}/stat", "rb") as file:
                    states.add(file.read().rpartition(b") ")[2][:1])
        is_running = bool(states & {b"R", b"D"})
        if is_running and self.was_running:
            self.idle_since = time.monotonic()
        self.was_running = is_running


class Hub:
    def __init__(self, ranks: list[Rank], patience_s: float) -> None:
        self.ranks, self.patience_s = ranks, patience_s
        self.matches: dict[tuple[object, int], Match] = {}  # the open ones, oldest first, by channel and number
        self.setup: Setup | None = None
        self.last_call = time.monotonic()

    def live(self) -> list[Rank]:
        return [rank for rank in self.ranks if not rank.has_ended]

    def join(self, rank: Rank, call: Call) -> None:
        line = call.line
        members = line.get("parent", line["group"]).members
        if "peer" in line:
            place = int(line["op"] == "recv")
            members = (line["peer"], rank.number) if place else (rank.number, line["peer"])
        else:
            place = members.index(rank.number)
        channel = line.get("parent"), None if "parent" in line else line["group"], members, "peer" in line
        key = channel, rank.calls_made[channel, place]
        rank.calls_made[channel, place] += 1
        match = rank.unanswered[call.number] = self.matches.setdefault(key, Match(members))
        match.calls[place] = call
        for other in match.calls.keys() - match.answered:
            if match.is_ready(other):
                self.answer(self.ranks[members[other]], match, other)
        if len(match.answered) == len(members):
            del self.matches[key]
        self.last_call = time.monotonic()

    def answer(self, rank: Rank, match: Match, place: int) -> None:
        number = match.calls[place].number
        match.answered.add(place)
        del rank.unanswered[number]
        rank.blocked.pop(number, None)
        with contextlib.suppress(OSError):  # it has ended without waiting
            rank.connection.send((number, match.result(place)))

    def receive(self, rank: Rank) -> None:
        try:
            message = rank.connection.recv()
        except (EOFError, OSError):
            status = os.waitid(os.P_PID, rank.process, os.WEXITED | os.WNOWAIT)
            assert status
            how = "exited with status" if status.si_code == os.CLD_EXITED else "was killed by signal"
            message = Exit(f"the process {how} {status.si_status}" if status.si_status else None)
        if isinstance(message, Call):
            self.join(rank, message)
        elif isinstance(message, dict):
            rank.lines.append(message)
        elif isinstance(message, Blocked) and message.number in rank.unanswered:
            rank.blocked[message.number] = message.is_alone
        elif isinstance(message, Setup):
            self.setup = self.setup or message
        elif isinstance(message, Device):
            rank.devices.add(message.index)
        elif isinstance(message, Position):
            rank.site = message.site
        elif isinstance(message, Exit):
            rank.has_ended, rank.error = True, message.error
            self.last_call = time.monotonic()

    def poll(self) -> None:
        ready = wait([rank.connection for rank in self.live()], POLL_S)
        for rank in self.live():
            if rank.connection in ready:
                self.receive(rank)

    def is_idle(self, rank: Rank) -> bool:
        return time.monotonic() - max(rank.idle_since, self.last_call) > self.patience_s

    def has_stopped(self) -> bool:
        live = self.live()
        if all(any(rank.blocked.values()) for rank in live):
            return True
        quiet_s = time.monotonic() - self.last_call
        is_awaited = any(rank.blocked for rank in live) or any(rank.error for rank in self.ranks)
        if quiet_s > BUSY_PATIENCE * self.patience_s and is_awaited:
            return True
        return all(map(self.is_idle, live)) and (is_awaited or quiet_s > 2 * self.patience_s)

    def run(self) -> None:
        parent, sampled = os.getppid(), time.monotonic()
        while not self.has_stopped():
            self.poll()
            if time.monotonic() - sampled > POLL_S:
                sampled = time.monotonic()
                for rank in self.live():
                    rank.sample()
                if os.getppid() != parent:
                    raise SystemExit("podsim has ended")
        unexplained = [rank for rank in self.live() if not rank.blocked]
        for rank in unexplained:
            with contextlib.suppress(OSError):
                rank.connection.send((None, None))
        deadline = time.monotonic() + 1
        while unexplained and time.monotonic() < deadline:
            self.poll()
