"""Lets a script that asks for GPUs run on CPU tensors."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.nn.parallel import DistributedDataParallel
from torch.overrides import TorchFunctionMode

from . import batch_norm
from .link import Link, is_framework, is_plumbing
from .messages import Device
from .patches import pretend, wrap

MEMORY_BYTES = 80 << 30
PROPERTIES = SimpleNamespace(
    name="NVIDIA H100 (podsim)", major=9, minor=0, total_memory=MEMORY_BYTES, multi_processor_count=132
)
DOING_NOTHING = """empty_cache init ipc_collect manual_seed manual_seed_all seed seed_all set_rng_state
    set_rng_state_all reset_peak_memory_stats reset_max_memory_allocated reset_accumulated_memory_stats set_stream
    set_per_process_memory_fraction""".split()  # noqa: SIM905
BEING_ZERO = "memory_allocated max_memory_allocated memory_reserved max_memory_reserved".split()  # noqa: SIM905


def nothing(*_: Any, **__: Any) -> None:
    pass


class Event:
    record = wait = synchronize = __init__ = nothing

    def query(self) -> bool:
        return True

    def elapsed_time(self, _: Event) -> float:
        return 1.0


class Stream(contextlib.nullcontext[None]):
    wait_stream = wait_event = synchronize = nothing

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()

    def record_event(self, event: Event | None = None) -> Event:
        return event or Event()


class AnyGenerator(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch._C.Generator)

    def __call__(cls, device: object = None) -> Any:
        return torch._C.Generator()


class Devices(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, link: Link, count: int) -> None:
        super().__init__()
        self.link, self.count = link, count
        self.current: int | None = None
        self.reported: set[int | None] = set()
        self.visible = os.environ.get("CUDA_VISIBLE_DEVICES")

    def use(self, device: Any) -> Any:
        """The CPU in place of a GPU; anything else as it is."""
        if isinstance(device, bool) or not isinstance(device, (int, str, torch.device)):
            return device
        kind, _, index = (f"cuda:{device}" if isinstance(device, int) else str(device)).partition(":")
        if kind != "cuda":
            return device
        used = int(index) if index else self.current
        # A process that has hidden some devices numbers the rest in its own way.
        if used not in self.reported and os.environ.get("CUDA_VISIBLE_DEVICES") == self.visible:
            self.reported.add(used)
            self.link.send(Device(used))
        return torch.device("cpu")

    def choose(self, device: Any) -> None:
        self.current = device if isinstance(device, int) else torch.device(device).index
        self.use("cuda")

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "cuda":
            self.use(next((each for each in (*args[1:2], kwargs.get("device")) if each is not None), "cuda"))
        if name in ("cuda", "pin_memory", "record_stream"):
            return args[0]
        if name in ("to", "_parse_to"):
            args = tuple(map(self.use, args))
        if getattr(func, "__self__", None) is torch.Tensor.is_cuda:  # libraries would go on to choose CUDA kernels
            path = sys._getframe(1).f_code.co_filename
            return not (is_plumbing(path) or is_framework(path))
        if "device" in kwargs:
            kwargs["device"] = self.use(kwargs["device"])
        if "pin_memory" in kwargs:
            kwargs["pin_memory"] = False
        return func(*args, **kwargs)

    def synchronize(self, *_: Any, **__: Any) -> None:
        for work in self.link.unfinished(lambda group: not group.on_host):
            work.wait()

    def cuda_answers(self) -> dict[str, Callable[..., Any]]:
        return {
            **dict.fromkeys(DOING_NOTHING, nothing),
            **dict.fromkeys(BEING_ZERO, lambda *_, **__: 0),
            **dict.fromkeys(("is_available", "is_initialized", "is_bf16_supported"), lambda *_, **__: True),
            **dict.fromkeys(("current_stream", "default_stream", "stream"), Stream),
            "device_count": lambda: self.count,
            "current_device": lambda: self.current or 0,
            "set_device": self.choose,
            "synchronize": self.synchronize,
            "is_current_stream_capturing": lambda: False,
            "get_device_properties": lambda *_, **__: PROPERTIES,
            "get_device_name": lambda *_, **__: PROPERTIES.name,
            "get_device_capability": lambda *_, **__: (PROPERTIES.major, PROPERTIES.minor),
            "mem_get_info": lambda *_, **__: (MEMORY_BYTES, MEMORY_BYTES),
            "memory_stats": lambda *_, **__: defaultdict(int),
            "get_rng_state": lambda *_, **__: torch.get_rng_state(),
            "get_rng_state_all": lambda: [torch.get_rng_state()],
        }

    def install_modules(self) -> None:
        answers = self.cuda_answers()
        for name, answer in answers.items():
            for module in (torch.cuda, torch.cuda.random, torch.cuda.memory, torch.accelerator):
                if hasattr(module, name):
                    is_probe = name in ("is_available", "is_initialized", "device_count")
                    (pretend if is_probe or module is torch.accelerator else setattr)(module, name, answer)
        pretend(torch.accelerator, "current_accelerator", lambda *_, **__: torch.device("cuda"))
        pretend(torch.accelerator, "current_device_index", answers["current_device"])
        pretend(torch.accelerator, "set_device_index", self.choose)
        for name in ("range_push", "range_pop", "mark"):
            setattr(torch.cuda.nvtx, name, nothing)
        for name in ("Float", "Half", "BFloat16", "Double", "Long", "Int", "Byte", "Bool"):
            setattr(torch.cuda, f"{name}Tensor", getattr(torch, f"{name}Tensor"))
        torch.cuda.nccl.version = lambda: (2, 27, 0)
        torch.cuda.Stream, torch.cuda.Event, torch.cuda.device = Stream, Event, Stream
        torch.Generator = AnyGenerator("Generator", (), {})

    def install(self) -> None:
        def changing(**changes: Callable[[Any], Any]) -> Any:
            def wrapper(proceed: Callable[[], Any], arguments: dict[str, Any]) -> Any:
                arguments.update({name: change(arguments[name]) for name, change in changes.items()})
                return proceed()

            return wrapper

        def within_mode(proceed: Callable[[], Any], _: object) -> Any:
            with self:
                return proceed()

        self.install_modules()
        wrap(DeviceMesh, "__init__", changing(device_type=lambda kind: "cpu" if kind == "cuda" else kind))
        wrap(torch.nn.SyncBatchNorm, "forward", batch_norm.forward)
        DistributedDataParallel._passing_sync_batchnorm_handle = nothing  # it refuses CPU modules
        wrap(DistributedDataParallel, "__init__", changing(device_ids=nothing, output_device=nothing))
        wrap(FullyShardedDataParallel, "__init__", changing(device_id=lambda _: torch.device("cpu")))
        wrap(torch, "set_default_device", changing(device=self.use))
        wrap(torch, "load", changing(map_location=lambda _: "cpu"))
        # A mode holds for one thread, and is lifted while it handles a call such as backward().
        wrap(torch.autograd, "_engine_run_backward", within_mode)
        wrap(threading.Thread, "_bootstrap_inner", within_mode)
        self.__enter__()
