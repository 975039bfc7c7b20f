"""How each rank's program ends, if the script did not.

A recording holds no future, so it gets the kindest one, as a dump does: a rank that waits would go on to make the calls
that wait for it. Only one that has ended or stalled, or waits in a barrier, makes no more.
"""

from __future__ import annotations

from collections import defaultdict

from .hub import Hub, Rank
from .messages import Line
from .results import Match, version


def presumed(line: Line) -> Line:
    return {**line, "name": f"{line['name']}, not reached"}


def counterpart(match: Match, made: int, place: int) -> Line:
    """The line at `place` that would go with the call at `made`."""
    line = presumed(match.calls[made].line)
    if "peer" not in line:
        return line
    line.update(op="recv" if place else "send", peer=match.members[made])
    return {"op": "batch", "ops": [line]} if match.calls[made].is_batched else line


def has_passed(rank: Rank, match: Match) -> bool:
    """A barrier ends a phase, so it comes after whatever its other members wait in."""
    waiters = {match.members[place] for place in match.calls}
    return not any(call.line["op"] == "barrier" for call in match.calls.values()) and any(
        call.line["op"] == "barrier" and not waiters.isdisjoint(rank.unanswered[number].members)
        for number in rank.blocked
        for place, call in rank.unanswered[number].calls.items()
        if rank.unanswered[number].members[place] == rank.number
    )


def has_left_out(rank: Rank, message: Line) -> bool:
    """Whether the rank came to its last call with fewer such sends or receives than each time before."""
    calls = [line for line in rank.lines if "group" in line and "name" in line]
    counts = [0]
    for line in calls:
        if (version(line), line["name"]) == (version(calls[-1]), calls[-1]["name"]):
            counts.append(0)
        elif "peer" in line and (line["op"], line["peer"]) == (message["op"], message.get("peer")):
            counts[-1] += 1
    return len(counts) > 2 and counts[-2] < min(counts[:-2])


def comes_later(hub: Hub, ahead: Line, other: Line, rank: int) -> bool:
    """Whether `other` is what this rank's last call has been followed by before, and `ahead` a call of its past."""
    past = [
        (version(line), line["name"])
        for line in hub.ranks[rank].lines
        if line.get("group") == other["group"] and "name" in line and "peer" not in line
    ]
    now, then = (version(other), other["name"]), (version(ahead), ahead["name"])
    if now not in past:
        return False
    last = len(past) - 1 - past[::-1].index(now)
    successors = {past[index + 1] for index in range(last - 1) if past[index] == past[last - 1]}
    return successors == {now} and then in past[:last]


def add_next_calls(hub: Hub, match: Match, versions: list[list[int]], programs: list[list[Line]]) -> None:
    """Of two sides that disagree, one may only have skipped to a call that the other would make later."""
    tied = len(versions[0]) == len(versions[1])
    behind = []
    for ahead, other in (versions, versions[::-1]):
        line, rank = match.calls[ahead[0]].line, match.members[other[0]]
        if (tied and line["op"] == "barrier") or comes_later(hub, line, match.calls[other[0]].line, rank):
            behind.append((other, line))
    if len(behind) == 1:
        for place in behind[0][0]:
            programs[match.members[place]].append(presumed(behind[0][1]))


def add_owed_calls(hub: Hub, programs: list[list[Line]]) -> None:
    settled: set[object] = set()  # channels, and ranks on channels, whose later calls are out of step
    # A wide call comes after the narrow ones that its members wait in; the other order would make up new deadlocks.
    for (channel, _), match in sorted(hub.matches.items(), key=lambda item: len(item[1].members)):
        by_version = defaultdict(list)
        for place, call in sorted(match.calls.items()):
            by_version[version(call.line)].append(place)
        versions = sorted(by_version.values(), key=len, reverse=True)
        usual = match.calls[versions[0][0]].line
        for place, number in enumerate(match.members):
            rank = hub.ranks[number]
            if place in match.calls or channel in settled or (channel, number) in settled:
                continue
            line = counterpart(match, versions[0][0], place)
            if rank.has_ended or not rank.blocked or has_passed(rank, match) or has_left_out(rank, line):
                settled.add((channel, number))
            else:
                programs[number].append(line)
        if len(versions) == 2 and channel not in settled and "peer" not in usual and "parent" not in usual:
            add_next_calls(hub, match, versions, programs)
        if len(versions) > 1:
            settled.add(channel)


def end_programs(hub: Hub, programs: list[list[Line]], notes: list[str]) -> list[int]:
    """Returns the ranks that were still at work, and so may or may not be at fault."""
    if hub.live():
        made = sum(map(len, programs))
        add_owed_calls(hub, programs)
        if sum(map(len, programs)) > made:
            notes.append("Calls marked `not reached` are taken to come next. A rank may have skipped one instead.")
    is_awaited = any(rank.blocked for rank in hub.live()) or any(rank.error for rank in hub.ranks)
    suspects = []
    for rank in hub.ranks:
        if rank.error:
            programs[rank.number].append({"op": "crash", "name": rank.error})
        if rank.has_ended or rank.blocked:
            continue
        state = "idle" if hub.is_idle(rank) else "still at work"
        notes.append(f"Rank {rank.number} was stopped at {rank.site}, {state}. If it was only slow, raise --patience.")
        if not is_awaited:
            programs[rank.number].append({"op": "crash", "name": f"stopped at {rank.site}, where nothing moved"})
        elif not hub.is_idle(rank):
            suspects.append(rank.number)
    return suspects
