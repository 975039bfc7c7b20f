"""A correct job for 4 ranks that uses much of torch.distributed, and checks its results against closed forms."""

import copy
import os
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
torch.cuda.set_device(device)
dist.init_process_group("nccl")
rank = dist.get_rank()


def own(count: int = 1) -> Any:
    return torch.full((count,), rank + 1.0, device=device)


def collectives() -> None:
    for op, expected in ((dist.ReduceOp.SUM, 10), (dist.ReduceOp.AVG, 2.5), (dist.ReduceOp.MAX, 4)):
        dist.all_reduce(tensor := own().bfloat16(), op)
        assert tensor.item() == expected
    dist.reduce(tensor := own(), 2, dist.ReduceOp.PRODUCT)
    assert rank != 2 or tensor.item() == 24
    dist.broadcast(tensor := own(), 3)
    assert tensor.item() == 4
    dist.all_gather(parts := [own() for _ in range(4)], own())
    assert torch.cat(parts).tolist() == [1, 2, 3, 4]
    dist.reduce_scatter(tensor, [own() * place for place in range(4)])
    assert tensor.item() == 10 * rank
    dist.gather(own() * 2, parts if rank == 1 else None, 1)
    dist.scatter(tensor, parts if rank == 1 else None, 1)
    assert tensor.item() == 2 * (rank + 1)
    dist.all_to_all_single(tensor := own(10), own(4 * (rank + 1)), [1, 2, 3, 4], [rank + 1] * 4)
    assert tensor.tolist() == [1, 2, 2, 3, 3, 3, 4, 4, 4, 4]
    ring = [dist.P2POp(dist.isend, own(), (rank + 1) % 4), dist.P2POp(dist.irecv, tensor := own(), (rank - 1) % 4)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    assert tensor.item() == (rank - 1) % 4 + 1
    assert functional.all_reduce(own(), "sum", dist.group.WORLD).tolist() == [10]
    names = [""] * 4
    dist.all_gather_object(names, "x" * rank, group=dist.new_group(backend="gloo"))
    assert names == ["", "x", "xx", "xxx"]
    dist.all_reduce(tensor := own(), group=dist.split_group(split_ranks=[[0, 3], [1, 2]]), async_op=True)
    torch.cuda.synchronize()
    assert tensor.item() == 5


def parallel_models() -> None:
    """Each must give the gradient that one process gives for the whole batch."""
    torch.manual_seed(0)
    whole = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8)).cuda()
    replicated, sharded = copy.deepcopy(whole), copy.deepcopy(whole)
    batch = torch.randn(4, 8, device="cuda")
    whole(batch).square().mean().backward()

    model = DistributedDataParallel(replicated, device_ids=[device.index])
    model(batch[rank : rank + 1]).square().mean().backward()
    torch.testing.assert_close(replicated[0].weight.grad, whole[0].weight.grad)

    mesh = init_device_mesh("cuda", (2, 2), mesh_dim_names=("dp", "tp"))
    parallelize_module(sharded, mesh["tp"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
    fully_shard(sharded, mesh=mesh["dp"])
    sharded(batch.chunk(2)[rank // 2]).square().mean().backward()
    torch.testing.assert_close(sharded[0].weight.grad.full_tensor(), whole[0].weight.grad)


def batch_norm() -> None:
    torch.manual_seed(0)
    batch, weights = torch.randn(8, 3, 2, requires_grad=True), torch.randn(8, 3, 2)
    rows = slice(2 * rank, 2 * rank + 2)
    expected = torch.autograd.grad((nn.BatchNorm1d(3)(batch) * weights).sum(), batch)[0]
    found = torch.autograd.grad((nn.SyncBatchNorm(3)(batch[rows]) * weights[rows]).sum(), batch)[0]
    torch.testing.assert_close(found[rows], expected[rows])


def pipeline() -> None:
    stage = PipelineStage(nn.Linear(8, 8).to(device), rank, 4, device)
    schedule = Schedule1F1B(stage, 4, loss_fn=nn.functional.mse_loss)
    for _ in range(2):
        batch = torch.randn(8, 8, device=device)
        schedule.step(*[batch] * (rank == 0), target=batch if rank == 3 else None)


collectives()
parallel_models()
batch_norm()
pipeline()
dist.destroy_process_group()
