"""SyncBatchNorm for CPU tensors, with the same calls: an all-gather forward, and an all-reduce backward."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist


class SumOverRanks(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, sums: Any, group: Any) -> Any:
        context.group = group
        parts = [torch.empty_like(sums) for _ in range(dist.get_world_size(group))]
        dist.all_gather(parts, sums, group)
        return sum(parts)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        gradient = gradient.clone()
        dist.all_reduce(gradient[:-1], group=context.group)
        return gradient, None


def forward(proceed: Callable[[], Any], arguments: dict[str, Any]) -> Any:
    module, batch = arguments["self"], arguments["input"]
    if not (module.training and dist.is_initialized()):
        return proceed()
    rows = batch.movedim(1, -1).float()
    flat = rows.flatten(0, -2)
    sums = torch.cat([flat.sum(0), flat.square().sum(0), flat.new_tensor([len(flat)])])
    sums = SumOverRanks.apply(sums, module.process_group)
    count = sums[-1]
    mean, mean_square = (sums[:-1] / count).chunk(2)
    variance = mean_square - mean.square()
    if module.track_running_stats:
        module.num_batches_tracked += 1
        momentum = 1 / int(module.num_batches_tracked) if module.momentum is None else module.momentum
        module.running_mean.lerp_(mean.detach().to(module.running_mean), momentum)
        module.running_var.lerp_((variance * count / (count - 1)).detach().to(module.running_var), momentum)
    rows = (rows - mean) / (variance + module.eps).sqrt()
    rows = rows * module.weight + module.bias if module.affine else rows
    return rows.movedim(-1, 1).to(batch.dtype)
