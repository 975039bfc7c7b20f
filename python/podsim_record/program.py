"""Writes what the ranks did as a podsim scenario."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from typing import Any

from .endings import end_programs
from .hub import Hub
from .messages import Group, Line, Stream

PERIOD_MAX = 2000  # lines in a loop that is still written as a repeat


def layout(size: int, stride: int, rank_count: int) -> set[tuple[int, ...]]:
    firsts = [rank for rank in range(rank_count) if rank // stride % size == 0]
    return {tuple(range(first, first + size * stride, stride)) for first in firsts}


def name_groups(groups: list[Group], rank_count: int, may_share: bool) -> tuple[dict[Group, str], dict[str, Any]]:
    """Like groups that were made in a row and tile the job share a name, so that a diagnosis can compare them."""
    names: dict[Group, str] = {}
    declared: dict[str, Any] = {}
    for index, group in enumerate(groups):
        if group in names:
            continue
        size = len(group.members)
        stride = group.members[1] - group.members[0] if size > 1 else 1
        family = groups[index : index + rank_count // size]
        alike = all((each.on_host, each.timeout_s) == (group.on_host, group.timeout_s) for each in family)
        tiles = stride > 0 and {each.members for each in family} == layout(size, stride, rank_count)
        shares = may_share and alike and tiles and size < rank_count
        is_world = group.is_default and "world" not in declared
        name = (
            "world" if is_world else re.sub(r"\W", "_", group.description, flags=re.ASCII) or f"group_{len(declared)}"
        )
        while name in declared or (not is_world and name in ("world", "new_group")):
            name += f"_{len(declared)}"
        keys: dict[str, Any] = {"size": size, "stride": stride} if shares else {"ranks": ranks_text(group.members)}
        keys.update({"backend": "gloo"} if group.on_host else {})
        keys.update({"timeout": f"{group.timeout_s} s"} if group.timeout_s else {})
        declared[name] = keys
        names.update(dict.fromkeys(family if shares else [group], name))
    return names, declared


def ranks_text(ranks: Any) -> str:
    runs: list[list[int]] = []
    for rank in ranks:
        if runs and runs[-1][1] == rank - 1:
            runs[-1][1] = rank
        else:
            runs.append([rank, rank])
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in runs)


def tidy(lines: list[Line]) -> list[Line]:
    """A call that is waited for at once is a blocking one. Only threads that make calls are kept, and numbered."""
    threads: dict[str, str] = {}
    for line in lines:
        if "thread" in line and line["op"] not in ("compute", "wait"):
            threads.setdefault(line["thread"], f"thread_{len(threads) + 1}")
    kept: list[Line] = []
    for line in lines:
        last = kept[-1] if kept else {}
        if "thread" in line:
            line = {**line, "thread": threads.get(line["thread"])}
            kept += [line] if line["thread"] and (line != last or line["op"] != "compute") else []
        elif line["op"] == "wait" and not line["keep"] and last.get("async") and last["stream"] == line["stream"]:
            kept[-1] = {key: value for key, value in last.items() if key != "async"}
        else:
            kept.append(line)
    return kept


def spell(line: Line, names: dict[Group, str]) -> Line:
    """With names for groups and streams, and without the keys that have their defaults."""
    spelled = {key: names[value] if isinstance(value, Group) else value for key, value in line.items()}
    stream = spelled.pop("stream", None)
    if isinstance(stream, Stream) and (stream.suffix or line["op"] == "wait"):
        spelled["stream"] = f"{names[stream.group]} {stream.suffix}".strip()
    if "ops" in line:
        spelled["ops"] = [spell(part, names) for part in line["ops"]]
    if "time" in line:
        spelled["time"] = f"{line['time']} s"
    defaults = {"parent": "world", "keep": 0, "group": None if line["op"] == "abort" else "world"}
    return {key: value for key, value in spelled.items() if key not in defaults or value != defaults[key]}


def merge(programs: list[list[str]]) -> list[tuple[str, str]]:
    """One list of lines with their ranks, in which each rank's keep their order.

    A line is best written when all that have it next have come to it; otherwise the rank that is least far goes on.
    """
    merged: list[tuple[str, str]] = []
    places = [0] * len(programs)
    left = [Counter(program) for program in programs]
    while True:
        heads = defaultdict(list)
        for rank, program in enumerate(programs):
            if places[rank] < len(program):
                heads[program[places[rank]]].append(rank)
        if not heads:
            return merged

        def urgency(head: tuple[str, list[int]]) -> tuple[int, float]:
            line, ranks = head
            awaited = sum(counts[line] >= left[ranks[0]][line] for counts in left) - len(ranks)
            return max(awaited, 0), places[ranks[0]] / len(programs[ranks[0]])

        line, ranks = min(heads.items(), key=urgency)
        merged.append((line, ranks_text(ranks)))
        for rank in ranks:
            places[rank] += 1
            left[rank][line] -= 1


def fold(lines: list[tuple[str, str]], everyone: str) -> list[Line]:
    """Writes each run of equal stretches as a repeat."""
    following: dict[tuple[str, str], int] = {}
    next_alike = [len(lines)] * len(lines)
    for index in reversed(range(len(lines))):
        next_alike[index], following[lines[index]] = following.get(lines[index], len(lines)), index
    folded: list[Line] = []
    start = 0
    while start < len(lines):
        period, times, again = 1, 1, next_alike[start]
        while again < min(len(lines), start + PERIOD_MAX) and start + period * times < len(lines):
            length, end = again - start, again
            covered = times > 1 and length % period == 0 and length < period * times
            while not covered and end < len(lines) and lines[end] == lines[end - length]:
                end += 1
            count = (end - start) // length
            if (count - 1) * length > max((times - 1) * period, 1):
                period, times = length, count
            again = next_alike[again]
        text, ranks = lines[start]
        if times > 1:
            folded.append({"op": "repeat", "times": times, "ops": fold(lines[start : start + period], everyone)})
        else:
            chosen = {"ranks": int(ranks) if ranks.isdigit() else ranks} if ranks != everyone else {}
            folded.append({**chosen, **json.loads(text)})
        start += period * times
    return folded


def place_ranks(hub: Hub, notes: list[str]) -> list[int] | None:
    """The chips, if two ranks have chosen one."""
    unchosen = [rank.number for rank in hub.ranks if rank.devices == {None}]
    if len(unchosen) > 1:
        notes.append(
            f"Ranks {ranks_text(unchosen)} use `cuda` without choosing a device; on GPUs all would get the first."
        )
    chips: dict[object, int] = {}
    chosen = [
        rank.devices if len(rank.devices) == 1 and None not in rank.devices else {-1 - rank.number}
        for rank in hub.ranks
    ]
    placement = [chips.setdefault(next(iter(devices)), len(chips)) for devices in chosen]
    return placement if len(chips) < len(hub.ranks) else None


def write(hub: Hub) -> dict[str, Any]:
    """The scenario, and what podsim is to say about the recording."""
    assert hub.setup
    count, notes = len(hub.ranks), list[str]()
    programs = [tidy(rank.lines) for rank in hub.ranks]
    suspects = end_programs(hub, programs, notes)
    parts = [part for program in programs for line in program for part in line.get("ops", [line])]
    groups = dict.fromkeys(part[key] for part in parts for key in ("parent", "group") if key in part)
    may_share = not any("parent" in call.line for match in hub.matches.values() for call in match.calls.values())
    may_share &= all(part["parent"].is_default for part in parts if "parent" in part)
    names, declared = name_groups(sorted(groups, key=lambda group: not group.is_default), count, may_share)
    merged = merge([[json.dumps(spell(line, names)) for line in program] for program in programs])
    workload = {
        "kind": "program",
        **({"suspects": ranks_text(suspects)} if suspects else {}),
        "groups": declared,
        "ops": fold(merged, ranks_text(range(count))),
    }
    placement = place_ranks(hub, notes)
    scenario = {
        "system": {"preset": "dgx-h100", "chips": count},
        "runtime": {"library": hub.setup.library, "lazy": hub.setup.lazy},
        **({"placement": placement} if placement else {}),
        "workload": workload,
    }
    calls = sum(sum(rank.calls_made.values()) for rank in hub.ranks)
    return {"scenario": scenario, "notes": notes, "calls": calls, "was_stopped": bool(hub.live())}
