"""A rank's end of its pipe to the hub: it issues calls, notes waits, and receives results."""

from __future__ import annotations

import itertools
import os
import signal
import sys
import sysconfig
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

import torch
import torch.distributed as dist

from .messages import Blocked, Call, Group, Line, Position, Stream

Store = Callable[[bytes], None]  # puts a result where the caller wants it

PLUMBING = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<")
STANDARD_LIBRARY = sysconfig.get_path("stdlib")
real_sleep = time.sleep


def is_framework(path: str) -> bool:
    return "-packages" + os.sep in path


def is_plumbing(path: str) -> bool:
    return path.startswith(PLUMBING) or (path.startswith(STANDARD_LIBRARY) and not is_framework(path))


def call_site(frame: FrameType | None) -> str:
    """The innermost line outside PyTorch and, if that is a framework's, the script's own line that led there."""
    framework = None
    while frame:
        path = frame.f_code.co_filename
        if not is_plumbing(path):
            site = f"{os.path.basename(path)}:{frame.f_lineno}"
            if not is_framework(path):
                return f"{framework} from {site}" if framework else site
            framework = framework or site
        frame = frame.f_back
    return framework or "inside PyTorch"


class Work(dist.Work):  # type: ignore[misc]
    """Calls that were issued together."""

    def __init__(self, link: Link, stream: Stream) -> None:
        super().__init__()
        self.link, self.stream = link, stream
        self.place = 0  # on its stream, from 1; 0 if a side thread issued it
        self.numbers: list[int] = []
        self.outputs: list[torch.Tensor] = []
        self.polled = False

    def wait(self, timeout: object = None) -> bool:
        self.link.note_wait(self.stream, self.place)
        self.link.wait_for(self.numbers)
        return True

    def is_completed(self) -> bool:
        pending = [number for number in self.numbers if number in self.link.pending]
        if pending and not self.polled:
            self.link.send(Blocked(pending[0], is_alone=False))
        self.polled = True
        real_sleep(0.002 if pending else 0)
        return not pending

    def result(self) -> list[torch.Tensor]:
        return self.outputs

    def get_future(self) -> Any:
        """NCCL's futures run their callbacks at once, on the issuing thread. Here that needs the result."""
        self.wait()
        future: Any = torch.futures.Future()
        future.set_result(self.outputs)
        return future


class Link:
    def __init__(self, connection: Connection, rank: int) -> None:
        self.connection, self.rank = connection, rank
        self.process = os.getpid()
        self.sending = threading.Lock()
        self.numbers = itertools.count()
        self.pending: dict[int, tuple[Store | None, Any]] = {}  # with a lock that is held until the result is stored
        self.works: list[Work] = []  # C++ holds them by pointer, and forgets their Python half unless it is kept
        self.issued: Counter[Stream] = Counter()
        self.awaited: Counter[Stream] = Counter()
        self.batches: dict[int, Work] = {}  # by thread
        self.held: dict[Work, list[tuple[Call, Store | None]]] = {}
        self.last_calls: dict[str, list[int]] = {}  # by side thread, since it was last joined
        self.streams_by_pair = False
        threading.Thread(target=self.receive, daemon=True).start()

    def send(self, message: object) -> None:
        if os.getpid() == self.process:  # and not one of its data loaders
            with self.sending:
                self.connection.send(message)

    def receive(self) -> None:
        try:
            while True:
                number, data = self.connection.recv()
                if number is None:
                    self.send(Position(call_site(sys._current_frames().get(threading.main_thread().ident or 0))))
                elif number in self.pending:
                    self.finish(number, data)
        except (EOFError, OSError):
            os.killpg(0, signal.SIGKILL)  # the hub is gone, and this rank leads its own process group

    def finish(self, number: int, data: bytes | None) -> None:
        store, lock = self.pending[number]
        if store and data is not None:
            store(data)
        del self.pending[number]
        lock.release()

    def wait_for(self, numbers: list[int]) -> None:
        for number in numbers:
            if entry := self.pending.get(number):
                self.send(Blocked(number, is_alone=threading.active_count() <= 2))
                with entry[1]:
                    pass

    def note(self, line: Line) -> None:
        self.send({**line, "name": call_site(sys._getframe())})

    def note_wait(self, stream: Stream, place: int) -> None:
        if place > self.awaited[stream] and not side_thread():
            self.awaited[stream] = place
            self.note({"op": "wait", "stream": stream, "keep": self.issued[stream] - place})

    def stream_of(self, line: Line) -> Stream:
        group, peer = line["group"], line.get("peer")
        if peer is not None and group.on_host:
            return Stream(group, f"{line['op']} {peer}")
        if peer is not None and self.streams_by_pair:
            return Stream(group, f"{min(peer, self.rank)}-{max(peer, self.rank)}")
        return Stream(group)

    def issue(self, calls: list[tuple[Call, Store | None]], outputs: list[torch.Tensor]) -> Work:
        if batch := self.batches.get(threading.get_ident()):
            self.held[batch] += calls
            return batch
        work = Work(self, self.stream_of(calls[0][0].line))
        work.outputs = outputs
        self.launch(work, calls, calls[0][0].line if len(calls) == 1 else None)
        return work

    @contextmanager
    def batch(self, group: Group) -> Iterator[Work]:
        work = self.batches[threading.get_ident()] = Work(self, Stream(group))
        self.held[work] = []
        try:
            yield work
        finally:
            del self.batches[threading.get_ident()]
            calls = self.held.pop(work)
        self.launch(work, calls, None)

    def launch(self, work: Work, calls: list[tuple[Call, Store | None]], line: Line | None) -> None:
        site = call_site(sys._getframe())
        for call, store in calls:
            call.number = next(self.numbers)
            call.line["name"] = site
            call.is_batched = line is None
            lock = threading.Lock()
            lock.acquire()
            self.pending[call.number] = store, lock
            work.numbers.append(call.number)
        line = line or {"op": "batch", "ops": [call.line for call, _ in calls]}
        if thread := side_thread():
            self.last_calls[thread] = work.numbers
            self.send({**line, "thread": thread})
        else:
            self.issued[work.stream] += 1
            work.place = self.issued[work.stream]
            self.send({**line, "async": True, "stream": work.stream})
        for call, _ in calls:
            self.send(call)
        self.works.append(work)
        if len(self.works) > 64:
            self.works[-65].outputs = []

    def create_group(self, line: Line) -> None:
        call = Call({**line, "name": call_site(sys._getframe())}, number=next(self.numbers))
        lock = threading.Lock()
        lock.acquire()
        self.pending[call.number] = None, lock
        self.send(call.line)
        self.send(call)
        self.wait_for([call.number])

    def unfinished(self, chosen: Callable[[Group], bool]) -> list[Work]:
        """The main thread's calls on those groups that it has not waited for."""
        streams = {stream for stream in self.issued if self.issued[stream] > self.awaited[stream]}
        works = []
        for work in reversed(self.works):
            if not streams:
                break
            if work.stream in streams and work.place:
                works += [work] if chosen(work.stream.group) else []
                streams -= {work.stream} if work.place == self.awaited[work.stream] + 1 else set()
        return works

    def note_meeting(self) -> None:
        """This thread has passed a condition variable or joined another, which may order its calls with theirs."""
        thread = side_thread()
        for other, numbers in list(self.last_calls.items()):
            if other == (thread or other) and not any(number in self.pending for number in numbers):
                self.last_calls.pop(other, None)
                self.send({"op": "wait", "thread": other})
        if thread:
            self.send({"op": "compute", "time": 0, "thread": thread})


def side_thread() -> str | None:
    ident = threading.get_ident()
    return None if ident == threading.main_thread().ident else str(ident)
