// Unpacks the timeline into rows, each of which stands for one rank or for several that did exactly the same.
'use strict';

/**
 * @typedef {{kind: string, name: string, group: ?string, async: boolean, bytes: ?number, spending: string,
 *     spendingIndex: number}} OpLabel
 * @typedef {{label: OpLabel, start_s: number, end_s: number, count: number, ended: boolean}} Op
 * @typedef {{lanes: Op[][], merged: boolean}} Track  Lane 0 holds the rank up; the others run beside it.
 * @typedef {{ranks: Ranges, track: Track}} Row
 */

const ASYNC_LANES_MAX = 3;

/** @param {Timeline} timeline @returns {Map<number, OpLabel>} */
function opLabels(timeline) {
    return new Map(timeline.labels.map(([id, kind, name, group, account, async, bytes]) => {
        // Neither a barrier nor a host's own time, such as a tool call, uses the chip or moves data.
        const plain = kind === 'compute' || kind === 'barrier' ? 'wait' : 'call';
        const spending = kind === 'wait' ? 'wait' : account === 'other' ? plain : account;
        return [id, {kind, name, group, async: !!async, bytes, spending,
            spendingIndex: Object.keys(SPENDING).indexOf(spending)}];
    }));
}

/** @param {number[]} packed @param {Map<number, OpLabel>} labels @param {number} tick_s @returns {Track} */
function unpackTrack(packed, labels, tick_s) {
    /** @type {Op[]} */
    const ops = [];
    for (let i = 0, tick = 0; i < packed.length; i += 4) {
        const start = tick + packed[i + 1], ended = packed[i + 2] >= 0;
        tick = start + Math.max(packed[i + 2], 0);
        ops.push({label: /** @type {OpLabel} */ (labels.get(packed[i])), start_s: start * tick_s,
            end_s: ended ? tick * tick_s : Infinity, count: packed[i + 3], ended});
    }
    /** @type {Op[][]} */
    const lanes = [[]];
    for (const op of ops.sort((a, b) => a.start_s - b.start_s)) {
        let lane = op.label.async ? 1 : 0;
        while (lane && lane < ASYNC_LANES_MAX && (lanes[lane]?.at(-1)?.end_s ?? 0) > op.start_s)
            lane++;
        (lanes[lane] ??= []).push(op);
    }
    return {lanes, merged: ops.some(op => op.count > 1)};
}

/** A row for each rank; with `foldAll`, ranks that did the same share one.
 * @param {Timeline} timeline @param {Track[]} tracks @param {boolean} foldAll @returns {Row[]} */
function timelineRows(timeline, tracks, foldAll) {
    /** @type {{ranks: number[], track: Track}[]} */
    const rows = [];
    /** @type {Map<number, number[]>} */
    const ranksOfTrack = new Map();
    timeline.of_rank.forEach((track, rank) => {
        if (track < 0)
            return;
        let ranks = foldAll ? ranksOfTrack.get(track) : undefined;
        if (!ranks) {
            ranksOfTrack.set(track, ranks = []);
            rows.push({ranks, track: tracks[track]});
        }
        ranks.push(rank);
    });
    return rows.map(({ranks, track}) => ({ranks: toRanges(ranks), track}));
}

/** @param {Op} op */
function opText({label, start_s, end_s, count, ended}) {
    const time = ended ? `${seconds(end_s - start_s)}, from ${seconds(start_s, 7)}`
        : `from ${seconds(start_s, 7)}; never ended`;
    if (count > 1)
        return `${whole(count)} short operations, merged: ${SPENDING[label.spending][0]}\n${time}`;
    const facts = [label.kind !== label.name && label.kind, label.group && `group ${label.group}`,
        label.bytes && byteSize(label.bytes), label.async && 'asynchronous'];
    return [label.name, facts.filter(Boolean).join(', '), time].filter(Boolean).join('\n');
}
