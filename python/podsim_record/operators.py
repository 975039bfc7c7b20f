"""Kernels for the c10d operators, through which every collective passes: Python's, DDP's and the functional ones."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .groups import Groups
from .link import Link, Store
from .messages import Call, Group

Part = tuple[Call, "Store | None"]

TYPES = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}
TYPES_BY_SIZE = {1: "int8", 2: "fp16", 4: "int32", 8: "int64"}
REDUCTIONS = {int(op): name for name, op in dist.ReduceOp.RedOpType.__members__.items()}
WRITTEN_REDUCTIONS = {"AVG": "avg", "MIN": "min", "MAX": "max"}


def bytes_of(tensors: Sequence[Tensor]) -> bytes:
    dense = [tensor.detach().contiguous() for tensor in tensors]
    return b"".join(ctypes.string_at(tensor.data_ptr(), tensor.nbytes) for tensor in dense)


def store_in(tensors: Sequence[Tensor], start: int = 0) -> Store:
    """Fills them from that byte of a result on, unseen by autograd, as a communication kernel does."""
    targets = [tensor.data for tensor in tensors if tensor.numel()]

    def store(data: bytes) -> None:
        at = start
        for target in targets:
            part = torch.frombuffer(bytearray(data[at : at + target.nbytes]), dtype=target.dtype)
            with torch.inference_mode(target.is_inference()):
                target.copy_(part.view(target.shape))
            at += target.nbytes

    return store


def new_call(op: str, group: Group, buffer: Sequence[Tensor], sent: Sequence[Tensor], **keys: Any) -> Call:
    """`buffer` is what a podsim program counts as the call's size."""
    dtype = str(buffer[0].dtype).removeprefix("torch.")
    written = TYPES.get(dtype, "fp8" if dtype.startswith("float8") else TYPES_BY_SIZE[buffer[0].element_size()])
    line = {"op": op, "group": group, "count": sum(tensor.numel() for tensor in buffer), "dtype": written, **keys}
    return Call(line, bytes_of(sent), dtype)


def require_size(what: str, tensors: Sequence[Tensor], count: int) -> None:
    found = sum(tensor.numel() for tensor in tensors)
    if found != count:
        raise ValueError(f"the {what} has {found} elements, but the other arguments call for {count}")


class Operators:
    """Each public method takes an operator's arguments by their names in its schema, and returns its calls."""

    def __init__(self, link: Link, groups: Groups) -> None:
        self.link, self.groups = link, groups
        self.library = torch.library.Library("c10d", "IMPL")

    def _place(self, group: Group) -> int:
        return group.members.index(self.link.rank)

    def _reduction(self, op: str, group: Group, inputs: Sequence[Tensor], reduce_op: Any, **keys: Any) -> Call:
        reduction = REDUCTIONS[reduce_op.op()]
        if reduction == "PREMUL_SUM":
            inputs = [tensor * self.groups.premul_factor for tensor in inputs]
        if reduction in WRITTEN_REDUCTIONS:
            keys["reduce"] = WRITTEN_REDUCTIONS[reduction]
        call = new_call(op, group, inputs, inputs, **keys)
        call.reduction = reduction
        return call

    def _all_gather(self, group: Group, outputs: Sequence[Tensor], tensor: Tensor) -> Part:
        if len(outputs) == 1:
            require_size("output", outputs, tensor.numel() * len(group.members))
        else:
            require_size("input", [tensor], outputs[self._place(group)].numel())
        return new_call("all_gather", group, outputs, [tensor]), store_in(outputs)

    def _reduce_scatter(self, group: Group, output: Tensor, inputs: Sequence[Tensor], reduce_op: Any) -> Part:
        place = self._place(group)
        if len(inputs) == 1:
            require_size("input", inputs, output.numel() * len(group.members))
        start = place * output.nbytes if len(inputs) == 1 else sum(tensor.nbytes for tensor in inputs[:place])
        return self._reduction("reduce_scatter", group, inputs, reduce_op), store_in([output], start)

    def _all_to_all(self, group: Group, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> list[Part]:
        call = new_call("all_to_all", group, inputs, inputs)
        call.send_bytes, call.recv_bytes = [t.nbytes for t in inputs], [t.nbytes for t in outputs]
        if len({*call.send_bytes, *call.recv_bytes}) > 1:
            del call.line["count"]
            call.line.update(send_counts=[t.numel() for t in inputs], recv_counts=[t.numel() for t in outputs])
        return [(call, store_in(outputs))]

    def allreduce_(self, group: Group, tensors: list[Tensor], reduce_op: Any, **_: Any) -> list[Part]:
        return [(self._reduction("all_reduce", group, [tensor], reduce_op), store_in([tensor])) for tensor in tensors]

    allreduce_coalesced_ = allreduce_

    def reduce_(self, group: Group, tensors: list[Tensor], reduce_op: Any, root_rank: int, **_: Any) -> list[Part]:
        return [
            (self._reduction("reduce", group, tensors, reduce_op, root=group.members[root_rank]), store_in(tensors))
        ]

    def broadcast_(self, group: Group, tensors: list[Tensor], root_rank: int, **_: Any) -> list[Part]:
        root = group.members[root_rank]
        sent = tensors if root == self.link.rank else []
        return [(new_call("broadcast", group, tensors, sent, root=root), store_in(tensors))]

    def allgather_(self, group: Group, output_tensors: Any, input_tensors: list[Tensor], **_: Any) -> list[Part]:
        return [self._all_gather(group, output_tensors[0], input_tensors[0])]

    def _allgather_base_(self, group: Group, output_tensor: Tensor, input_tensor: Tensor, **_: Any) -> list[Part]:
        return [self._all_gather(group, [output_tensor], input_tensor)]

    def allgather_into_tensor_coalesced_(self, group: Group, outputs: Any, inputs: Any, **_: Any) -> list[Part]:
        return [self._all_gather(group, [outputs[i]], tensor) for i, tensor in enumerate(inputs)]

    def allgather_coalesced_(self, group: Group, output_lists: Any, input_list: Any, **_: Any) -> list[Part]:
        return [self._all_gather(group, [each[i] for each in output_lists], t) for i, t in enumerate(input_list)]

    def reduce_scatter_(
        self, group: Group, output_tensors: Any, input_tensors: Any, reduce_op: Any, **_: Any
    ) -> list[Part]:
        return [self._reduce_scatter(group, output_tensors[0], input_tensors[0], reduce_op)]

    def _reduce_scatter_base_(
        self, group: Group, output_tensor: Tensor, input_tensor: Tensor, reduce_op: Any, **_: Any
    ) -> list[Part]:
        return [self._reduce_scatter(group, output_tensor, [input_tensor], reduce_op)]

    def reduce_scatter_tensor_coalesced_(
        self, group: Group, outputs: Any, inputs: Any, reduce_op: Any, **_: Any
    ) -> list[Part]:
        return [self._reduce_scatter(group, outputs[i], [tensor], reduce_op) for i, tensor in enumerate(inputs)]

    def gather_(self, group: Group, output_tensors: Any, input_tensors: Any, root_rank: int, **_: Any) -> list[Part]:
        call = new_call("gather", group, input_tensors, input_tensors, root=group.members[root_rank])
        return [(call, store_in(output_tensors[0]) if output_tensors else None)]

    def scatter_(self, group: Group, output_tensors: Any, input_tensors: Any, root_rank: int, **_: Any) -> list[Part]:
        sent = input_tensors[0] if input_tensors else []
        call = new_call("scatter", group, output_tensors, sent, root=group.members[root_rank])
        return [(call, store_in(output_tensors, self._place(group) * output_tensors[0].nbytes))]

    def alltoall_(self, group: Group, output_tensors: Any, input_tensors: Any, **_: Any) -> list[Part]:
        return self._all_to_all(group, output_tensors, input_tensors)

    def alltoall_base_(
        self, group: Group, output: Tensor, input: Tensor, output_split_sizes: Any, input_split_sizes: Any, **_: Any
    ) -> list[Part]:
        def split(tensor: Tensor, sizes: list[int]) -> Any:
            return tensor.detach().split(sizes or [len(tensor) // len(group.members)] * len(group.members))

        return self._all_to_all(group, split(output, output_split_sizes), split(input, input_split_sizes))

    def send(self, group: Group, tensors: list[Tensor], dst: int, **_: Any) -> list[Part]:
        return [(new_call("send", group, tensors, tensors, peer=group.members[dst]), None)]

    def recv_(self, group: Group, tensors: list[Tensor], src: int, **_: Any) -> list[Part]:
        return [(new_call("recv", group, tensors, [], peer=group.members[src]), store_in(tensors))]

    def recv_any_source_(self, group: Group, **_: Any) -> list[Part]:
        raise NotImplementedError("NCCL cannot receive from any source, and podsim cannot record it")

    def barrier(self, group: Group, **_: Any) -> list[Part]:
        return [(Call({"op": "barrier", "group": group}), None)]

    monitored_barrier_ = barrier

    def _kernel(self, method: Callable[..., list[Part]], schema: Any) -> Callable[..., Any]:
        names = [argument.name for argument in schema.arguments]

        def kernel(*arguments: Any, **named: Any) -> Any:
            named.update({names[i]: argument for i, argument in enumerate(arguments)})
            group = self.groups.find(dist.ProcessGroup.unbox(named["process_group"]))
            outputs = arguments[0] if isinstance(arguments[0], list) else [arguments[0]]
            work = self.link.issue(method(group, **named), outputs)
            if not schema.returns or not named.get("async_op", True):
                work.wait()
            return (None, work.boxed(), (arguments[0], work.boxed()))[len(schema.returns)]

        return kernel

    def install(self) -> None:
        """Every call is dispatched to BackendSelect, on any thread and in any mode, before it reaches a backend."""
        for qualified in torch._C._dispatch_get_all_op_names():
            name = qualified.removeprefix("c10d::")
            if name != qualified and hasattr(self, name):
                schema = getattr(torch.ops.c10d, name).default._schema
                self.library.impl(name, self._kernel(getattr(self, name), schema), "BackendSelect")
