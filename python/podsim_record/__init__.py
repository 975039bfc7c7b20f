"""The half of `podsim record` that lives inside PyTorch. It is compiled into podsim, and needs only torch.

Each rank is a process that runs the script on CPU tensors (`devices`). Its process groups (`groups`) and c10d operators
(`operators`) send every call over a pipe (`link`) to the parent (`hub`), which matches the calls and computes their
results (`results`). The hub holds a call back only for data that it needs; whether NCCL would have let it through is
for podsim to judge, from the scenario that `program` writes.
"""
