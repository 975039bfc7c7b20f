"""What a call returns to each member, and whose parts it needs for that."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field

import torch

from .messages import Call, Line
from .operators import bytes_of

COMBINING = {
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "PRODUCT": torch.mul,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}


def version(line: Line) -> tuple[object, ...]:
    """Equal for calls that agree, as podsim judges that; an all-to-all's counts are compared pair by pair."""
    if line["op"] in ("send", "recv"):
        return line["count"], line["dtype"]
    count = None if line["op"] == "all_to_all" else line.get("count")
    return line["op"], line["group"], count, line.get("dtype"), line.get("root"), line.get("reduce")


def reduce(calls: list[Call]) -> bytes:
    if not calls[0].data:
        return b""
    dtype, reduction = getattr(torch, calls[0].dtype), calls[0].reduction
    tensors = [torch.frombuffer(bytearray(call.data), dtype=dtype) for call in calls]
    if dtype.is_floating_point and dtype.itemsize < 4:
        tensors = [tensor.float() for tensor in tensors]
    result = functools.reduce(COMBINING.get(reduction, torch.add), tensors)
    return bytes_of([(result / len(calls) if reduction == "AVG" else result).to(dtype)])


@dataclass
class Match:
    """The calls that belong together. For a message, `members` are the sender and then the receiver."""

    members: tuple[int, ...]
    calls: dict[int, Call] = field(default_factory=dict)  # by place in `members`
    answered: set[int] = field(default_factory=set)
    reduced: bytes | None = None

    def sources(self, place: int) -> range:
        """The members whose data this one needs."""
        line = self.calls[place].line
        if line["op"] in ("send", "recv"):
            return range(place)
        if "root" not in line:
            return range(len(self.members))
        root = self.members.index(line["root"])
        if line["op"] in ("broadcast", "scatter"):
            return range(root, root + 1)
        return range(len(self.members) if place == root else 0)

    def is_ready(self, place: int) -> bool:
        own = self.calls[place]
        return all(
            source in self.calls
            and version(self.calls[source].line) == version(own.line)
            and (not own.recv_bytes or own.recv_bytes[source] == self.calls[source].send_bytes[place])
            for source in self.sources(place)
        )

    def result(self, place: int) -> bytes | None:
        op, calls = self.calls[place].line["op"], [self.calls[source] for source in self.sources(place)]
        if not calls:
            return None
        if op == "all_to_all":
            return b"".join(call.data[sum(call.send_bytes[:place]) :][: call.send_bytes[place]] for call in calls)
        if "reduce" not in op:
            return b"".join(call.data for call in calls)
        if self.reduced is None:
            self.reduced = reduce(calls)
        return self.reduced
