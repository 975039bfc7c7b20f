"""Process groups. Whatever backend the script asks for, it gets one that does nothing: `operators` does the work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

import torch.distributed as dist
import torch.testing._internal.distributed.fake_pg  # noqa: F401 (registers the backend)
from torch.distributed import distributed_c10d as c10d

from .link import Link
from .messages import Group, Setup
from .patches import pretend, wrap

Proceed = Callable[[], Any]
Arguments = dict[str, Any]


class Groups:
    def __init__(self, link: Link, rank_count: int, store_path: str, choose_device: Callable[[Any], Any]) -> None:
        self.link, self.rank_count, self.store_path, self.choose_device = link, rank_count, store_path, choose_device
        self.by_name: dict[str, Group] = {}
        self.ordinals: Counter[tuple[int, ...]] = Counter()
        self.default_is_gloo = False
        self.split_parent: Group | None = None
        self.premul_factor: Any = 1

    def find(self, process_group: Any) -> Group:
        return self.by_name[(process_group or dist.group.WORLD).group_name]

    def describe(self, members: list[int], arguments: Arguments) -> Group:
        """A job that has only gloo stands for one that has NCCL. Beside NCCL, a gloo group is a CPU group."""
        self.ordinals[tuple(members)] += 1
        timeout = arguments["timeout"]
        arguments["timeout"] = timeout or timedelta(minutes=10)
        arguments["device_id"] = None
        return Group(
            tuple(members),
            self.ordinals[tuple(members)],
            description=arguments.get("group_desc") or "",
            on_host=str(arguments["backend"]).lower() in ("gloo", "cpu:gloo") and not self.default_is_gloo,
            timeout_s=timeout.total_seconds() if timeout else None,
        )

    def init(self, proceed: Proceed, arguments: Arguments) -> None:
        if arguments["world_size"] not in (-1, self.rank_count) or arguments["rank"] not in (-1, self.link.rank):
            raise ValueError(
                f"the script calls itself rank {arguments['rank']} of {arguments['world_size']}, but podsim started it "
                f"as rank {self.link.rank} of {self.rank_count}; it must take RANK and WORLD_SIZE, as under torchrun"
            )
        backend = arguments["backend"] = str(arguments["backend"] or "nccl").lower()
        self.default_is_gloo = backend == "gloo"
        is_eager = arguments["device_id"] is not None
        if is_eager:
            self.choose_device(arguments["device_id"])
        self.link.streams_by_pair = not is_eager
        self.link.send(Setup("hccl" if "hccl" in backend else "nccl", lazy=not is_eager and not self.default_is_gloo))
        group = replace(self.describe(list(range(self.rank_count)), arguments), is_default=True)
        store = arguments["store"] or dist.FileStore(f"{self.store_path}{group.ordinal}", -1)
        arguments.update(init_method=None, store=store, rank=self.link.rank, world_size=self.rank_count)
        proceed()
        self.by_name[dist.group.WORLD.group_name] = group

    def create(self, proceed: Proceed, arguments: Arguments) -> Any:
        members = list(range(self.rank_count) if arguments["ranks"] is None else map(int, arguments["ranks"]))
        members = sorted(members) if arguments.get("sort_ranks", True) else members
        group = self.describe(members, arguments)
        process_group = proceed()
        parent = self.split_parent or (group if arguments["use_local_synchronization"] else self.find(None))
        if self.link.rank in parent.members:
            self.link.create_group({"op": "new_group", "group": group, "parent": parent})
        if self.link.rank in members:
            self.by_name[process_group.group_name] = group
        return process_group

    def split(self, _: Proceed, arguments: Arguments) -> Any:
        self.split_parent = parent = self.find(arguments["parent_pg"])
        own = None
        for places in arguments["split_ranks"]:
            members = [parent.members[place] for place in places]
            made = dist.new_group(
                members, arguments["timeout"], use_local_synchronization=True, group_desc=arguments["group_desc"]
            )
            own = made if self.link.rank in members else own
        self.split_parent = None
        return own

    def build_backend(self, proceed: Proceed, arguments: Arguments) -> Any:
        backend = arguments["backend"]
        arguments.update(backend=dist.Backend("fake"), backend_options=None)
        process_group, store = proceed()
        if store is not None:
            c10d._world.pg_map[process_group] = backend, store
        return process_group, store

    def batch(self, proceed: Proceed, arguments: Arguments) -> Any:
        c10d._check_p2p_op_list(arguments["p2p_op_list"])
        with self.link.batch(self.find(arguments["p2p_op_list"][0].group)) as work:
            proceed()
        return [work]

    def closed_works(self, process_group: Any) -> Any:
        is_all = process_group is None or process_group is dist.group.WORLD
        return self.link.unfinished(lambda group: is_all or group == self.find(process_group))

    def destroy(self, proceed: Proceed, arguments: Arguments) -> None:
        if arguments["group"] != dist.GroupMember.NON_GROUP_MEMBER:
            for work in self.closed_works(arguments["group"]):
                work.wait()
        proceed()

    def abort(self, _: Proceed, arguments: Arguments) -> None:
        process_group = arguments["group"]
        is_all = process_group is None or process_group is dist.group.WORLD
        self.link.note({"op": "abort"} if is_all else {"op": "abort", "group": self.find(process_group)})
        for work in self.closed_works(process_group):
            self.link.awaited[work.stream] = self.link.issued[work.stream]
            work.numbers = []
        dist.destroy_process_group(process_group)

    def premul(self, factor: Any) -> Any:
        """The operator hides its factor, which is in practice the one that was given last."""
        self.premul_factor = factor
        return self.make_premul(factor)

    def install(self) -> None:
        wrap(c10d, "init_process_group", self.init)
        wrap(c10d, "_new_group_with_tag", self.create)
        wrap(c10d, "split_group", self.split)
        wrap(c10d, "_new_process_group_helper", self.build_backend)
        wrap(c10d, "batch_isend_irecv", self.batch)
        wrap(c10d, "destroy_process_group", self.destroy)
        wrap(c10d, "_abort_process_group", self.abort)
        pretend(dist, "is_nccl_available", lambda: True)
        self.make_premul = dist._make_nccl_premul_sum
        dist._make_nccl_premul_sum = self.premul
