// Why a job stopped, and the graph of who waits for whom.
'use strict';

const CALLS_DRAWN = 16;

/** Ranks that play the same part in every call that is drawn.
 * @typedef {{ranks: Ranges, atFault: boolean, waitsIn: number[], neededBy: number[], y: number}} Party */

/** @param {Ranges} a @param {Ranges} b */
function rangesMeet(a, b) {
    for (let i = 0, j = 0; i < a.length && j < b.length;) {
        if (a[i][1] < b[j][0])
            i++;
        else if (b[j][1] < a[i][0])
            j++;
        else
            return true;
    }
    return false;
}

/** The calls nearest to the fault: those that its ranks are in or hold up, then those that these hold up, and so on.
 * @param {Wait[]} waits @param {Ranges[]} culprits */
function nearestCalls(waits, culprits) {
    const order = new Set(waits.filter(wait =>
        culprits.some(ranks => rangesMeet(ranks, wait.waiting_for) || rangesMeet(ranks, wait.ranks))));
    for (const held of order)
        waits.filter(wait => rangesMeet(held.ranks, wait.waiting_for)).forEach(wait => order.add(wait));
    return [...new Set([...order, ...waits])].slice(0, CALLS_DRAWN);
}

/** @param {Wait[]} calls @param {Ranges[]} culprits @returns {Party[]} */
function partiesOf(calls, culprits) {
    /** @type {Map<number, Omit<Party, 'ranks'>>} */
    const roles = new Map();
    /** @param {Ranges} ranges @param {(rank: number) => void} visit */
    const each = (ranges, visit) => ranges.forEach(([first, last]) => {
        for (let rank = first; rank <= last; rank++)
            visit(rank);
    });
    const roleOf = (/** @type {number} */ rank) => {
        const role = roles.get(rank) ?? {atFault: false, waitsIn: [], neededBy: [], y: 0};
        roles.set(rank, role);
        return role;
    };
    calls.forEach((call, index) => {
        each(call.ranks, rank => roleOf(rank).waitsIn.push(index));
        each(call.waiting_for, rank => roleOf(rank).neededBy.push(index));
    });
    culprits.forEach(ranks => each(ranks, rank => roleOf(rank).atFault = true));
    /** @type {Map<string, number[]>} */
    const alike = new Map();
    for (const [rank, role] of [...roles].sort((a, b) => a[0] - b[0])) {
        const key = JSON.stringify(role), ranks = alike.get(key) ?? [];
        ranks.push(rank);
        alike.set(key, ranks);
    }
    const place = (/** @type {Party} */ {waitsIn, neededBy, atFault}) =>
        [...waitsIn, ...neededBy].reduce((sum, index, _, all) => sum + index / all.length, atFault ? -0.6 : 0);
    return [...alike.values()].map(ranks => ({...roleOf(ranks[0]), ranks: toRanges(ranks)}))
        .sort((a, b) => place(a) - place(b));
}

/** @param {string} kind @param {number} x @param {number} y @param {number} width @param {string[]} lines
 * @param {string} remark @param {string} title */
function graphBox(kind, x, y, width, lines, remark, title) {
    const height = 26 + 16 * lines.length, lineY = (/** @type {number} */ index) => 18 - height / 2 + 16 * index;
    return svg('g', {class: kind, transform: `translate(${x} ${y})`}, svg('title', {}, title),
        svg('rect', {y: -height / 2, width, height, rx: kind.startsWith('ranks') ? 21 : 6}),
        ...lines.map((line, index) => svg('text', {x: width / 2, y: lineY(index), class: 'first'},
            shortened(line.trim(), Math.floor(width / 7)))),
        svg('text', {x: width / 2, y: lineY(lines.length)}, shortened(remark, Math.floor(width / 6))));
}

/** @param {string} kind @param {number} x1 @param {number} y1 @param {number} x2 @param {number} y2 */
function graphArrow(kind, x1, y1, x2, y2) {
    const middle = (x1 + x2) / 2, back = x2 > x1 ? x2 - 9 : x2 + 9;
    return svg('g', {class: kind}, svg('path', {d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${back} ${y2}`}),
        svg('polygon', {points: `${x2},${y2} ${back},${y2 - 4.5} ${back},${y2 + 4.5}`}));
}

/** Ranks on the left, and calls on the right. On a phone, a call takes several lines.
 * @param {Wait[]} calls @param {Party[]} parties @param {boolean} narrow */
function waitGraph(calls, parties, narrow) {
    const [width, ranksRight, callsLeft, pitch] = narrow ? [340, 100, 146, 104] : [1100, 260, 560, 56];
    const height = Math.max(pitch * calls.length, 56 * parties.length), letters = Math.floor((width - callsLeft) / 7);
    const callY = (/** @type {number} */ index) => (index + 0.5) * height / calls.length;
    const graph = svg('svg', {class: 'waits', viewBox: `0 0 ${width} ${height}`, role: 'img',
        'aria-label': 'Wait-for graph'});
    parties.forEach((party, index) => {
        const y = (index + 0.5) * height / parties.length;
        party.waitsIn.forEach(call => graph.append(graphArrow('waits-in', ranksRight, y + 6, callsLeft,
            callY(call) + 8)));
        party.neededBy.forEach(call => graph.append(graphArrow('needs', callsLeft, callY(call) - 8, ranksRight,
            y - 6)));
        const part = party.atFault ? 'at fault' : party.waitsIn.length ? 'waiting' : 'has not arrived';
        graph.append(graphBox(party.atFault ? 'ranks at-fault' : 'ranks', 2, y, ranksRight - 2,
            [rangesText('rank', party.ranks, 2)], part, rangesText('rank', party.ranks, 40)));
    });
    calls.forEach(({call, group, since_s, mismatched, waiting_for}, index) => {
        // An entry that waits for nobody stands for all the calls that disagree, and names only one of them.
        const text = mismatched && !waiting_for.length ? `different calls on group ${group}` : call;
        const lines = narrow ? text.match(new RegExp(`.{1,${letters}}(?= |$)|\\S{1,${letters}}`, 'g'))?.slice(0, 4)
            : [text];
        graph.append(graphBox('call', callsLeft, callY(index), width - callsLeft - 2, lines ?? [],
            `since ${seconds(since_s)}${mismatched ? '; calls disagree' : ''}`, text));
    });
    return graph;
}

/** @param {Element} parent @param {Words} words */
function showDiagnosis(parent, words) {
    if (!words.diagnoses.length)
        return;
    const box = section(parent, 'diagnosis', 'Diagnosis');
    const cards = words.diagnoses.map(({cause, ranks, other_side, group, explanation}) => el('div.finding',
        el('div.title', el('span.badge.bad', cause), ranks.length > 0 && el('b', rangesText('rank', ranks, 8)),
            other_side.length > 0 && el('span', `other side: ${rangesText('rank', other_side, 8)}`),
            group && el('span.cost', `group ${group}`)), el('p', ...prose(explanation))));
    const more = cards.splice(FINDINGS_OPEN);
    box.append(...cards, ...more.length ? [folded(`${more.length} more of ${words.diagnosis_count}`, ...more)] : []);
    if (!words.waiting.length)
        return;
    const culprits = words.diagnoses.map(diagnosis => diagnosis.ranks), calls = nearestCalls(words.waiting, culprits);
    box.append(el('h3', 'Who waits for whom'),
        legend([['→ these ranks wait in that call', MUTED], ['← that call needs these ranks', RED]]),
        waitGraph(calls, partiesOf(calls, culprits), isNarrow(box)));
    if (words.waiting_calls > calls.length)
        box.append(el('p.note', `${calls.length} of the ${whole(words.waiting_calls)} blocked calls are drawn: ` +
            `those nearest to the fault, among the ${words.waiting.length} oldest.`));
}
