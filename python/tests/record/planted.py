"""Jobs for 4 ranks with one planted bug each. The argument names it."""

import os
import sys
import threading
import time
from datetime import timedelta

import torch
import torch.distributed as dist

bug, rank = sys.argv[1], int(os.environ["RANK"])
torch.cuda.set_device(rank % 3 if bug == "device" else rank)
dist.init_process_group("nccl", timeout=timedelta(minutes=5))
pair = [dist.new_group(ranks) for ranks in ([0, 1], [2, 3])][rank // 2]
tensor = torch.ones(8, device="cuda")

for step in range(4):
    is_due = step == 3 and rank == 2
    if bug == "lost" and rank > 0:
        dist.recv(tensor, rank - 1)
    if bug == "lost" and rank < 3 and (step, rank) != (3, 1):
        dist.send(tensor, rank + 1)
    if not (is_due and bug == "skip"):
        dist.all_reduce(tensor[:4], group=pair)  # skipped
    dist.all_reduce(tensor, group=pair)
    if is_due and bug == "stall":
        threading.Event().wait()  # stalls
    if is_due and bug == "sleep":
        time.sleep(400)
    if is_due and bug == "raise":
        raise ValueError("a bad batch")
    dist.all_reduce(tensor)

if bug == "send":
    dist.send(tensor, rank ^ 1)
    dist.recv(tensor, rank ^ 1)
if bug in ("race", "joined"):
    saver = threading.Thread(target=lambda: dist.broadcast(torch.ones(2, device="cuda"), 0))
    saver.start()
    if bug == "joined":
        saver.join()
    time.sleep(0.45)
    dist.barrier()
    saver.join()
dist.destroy_process_group()
