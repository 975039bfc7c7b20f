"""RANKS PATIENCE_S SCRIPT [ARGUMENT...]: records the script, and prints the recording as JSON."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import shutil
import signal
import socket
import sys
import traceback
from multiprocessing import Pipe
from typing import Any


def set_environment(rank_count: int) -> None:
    """As torchrun's, for one node. Nothing listens on the port unless the script does."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(probe.getsockname()[1]))
    os.environ.update(dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE"), str(rank_count)))
    os.environ.update(
        GROUP_RANK="0", GROUP_WORLD_SIZE="1", TORCHELASTIC_RUN_ID="podsim", TORCHELASTIC_RESTART_COUNT="0"
    )
    os.environ.update(OMP_NUM_THREADS="1", TORCHDYNAMO_DISABLE="1", GLOO_SOCKET_IFNAME="lo")


def record(rank_count: int, patience_s: float, command: list[str], folder: str, output: int) -> dict[str, Any]:
    from . import hub, program, rank

    importlib.import_module("torch._dynamo")  # every optimizer does, and it takes seconds; ranks inherit it
    ranks: list[hub.Rank] = []
    try:
        for number in range(rank_count):
            ours, theirs = Pipe()
            if not (process := os.fork()):
                try:
                    os.setsid()
                    signal.signal(signal.SIGTERM, signal.SIG_DFL)
                    os.close(output)
                    for connection in (ours, *(other.connection for other in ranks)):
                        connection.close()
                    rank.run(theirs, number, rank_count, os.path.join(folder, "store"), command)
                finally:
                    traceback.print_exc()
                    os._exit(1)
            theirs.close()
            ranks.append(hub.Rank(number, process, ours))
        job = hub.Hub(ranks, patience_s)
        job.run()
    finally:
        for each in ranks:
            os.kill(each.process, signal.SIGKILL)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(each.process, signal.SIGKILL)
            os.waitpid(each.process, 0)
    if job.setup:
        return program.write(job)
    errors = [each.error for each in ranks if each.error]
    return {
        "error": f"the script {f'failed with {errors[0]} before it' if errors else 'never'} called init_process_group"
    }


def main() -> None:
    rank_count, patience_s, command = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]
    output, parent = os.dup(1), os.getppid()
    os.dup2(2, 1)  # the script's own output goes with its errors
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = os.fdopen(1, "w", buffering=1, closefd=False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    set_environment(rank_count)
    try:
        importlib.import_module("torch")
    except ImportError as error:
        recording = {"error": f"{sys.executable} cannot import PyTorch ({error}); name a Python that can with --python"}
    else:
        folder = os.path.dirname(os.path.dirname(__file__))  # podsim unpacked this package there, and may be killed
        try:
            recording = record(rank_count, patience_s, command, folder, output)
        finally:
            if os.getppid() != parent and os.path.basename(folder).startswith("podsim-"):
                shutil.rmtree(folder, ignore_errors=True)
    with os.fdopen(output, "w") as file:
        json.dump(recording, file)


main()
