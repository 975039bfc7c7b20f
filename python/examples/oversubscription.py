"""A figure for a paper: what a thinner spine costs a training step, for three ways of sharding.

python3 oversubscription.py figure.pdf
"""

import sys

import matplotlib.pyplot as plt

import podsim

RATIO, SHARDING = "system.fabric.1.oversubscription", "workload.sharding"
SCENARIO = {
    "system": {"preset": "dgx-h100", "chips": 64, "fabric": {"1": {"rails": False, "leaf": 1}}},
    "workload": {"kind": "training", "model": "llama3-8b", "seq_len": 4096, "global_batch": 64, "parallel": {"tp": 4}},
}


def main(path: str) -> None:
    ratios = [1, 2, 4, 8]
    points = podsim.sweep(SCENARIO, {RATIO: ratios, SHARDING: ["none", "zero1", "fsdp"]}, detail="summary").table()
    figure, axes = plt.subplots(figsize=(3.4, 2.4), layout="constrained")
    for marker, (sharding, line) in zip("os^", points.sort_values(RATIO).groupby(SHARDING)):
        axes.plot(line[RATIO], line["step_time_s"], marker=marker, label=sharding)
    axes.set_xscale("log", base=2)
    axes.set_xticks(ratios, [f"{ratio}:1" for ratio in ratios])
    axes.set(xlabel="Oversubscription", ylabel="Step time (s)", ylim=(0, None))
    axes.legend(title="Sharding", frameon=False)
    figure.savefig(path, dpi=200)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "oversubscription.pdf")
