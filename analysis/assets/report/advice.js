// What reruns say: which change gains most, and why this run differs from the best.
'use strict';

const GAIN_SHOWN = 0.005, ADVICE_OPEN = 6;

/** @param {string} word */
function shellWord(word) {
    return /^[\w+=.,:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The run's name in a command.
 * @param {Run} run */
function quotedRun({file, beside_page, id}) {
    const path = beside_page && location.protocol === 'file:'
        ? decodeURIComponent(new URL(file.split('/').map(encodeURIComponent).join('/'), location.href).pathname) : file;
    return shellWord(`${path.startsWith('-') ? './' : ''}${path}#${id}`);
}

/** @param {Run} run @param {Advice} advice */
function adviceCommand(run, {set}) {
    return ['podsim run', quotedRun(run), ...Object.entries(set).map(([path, value]) =>
        `--set ${shellWord(`${path}=${typeof value === 'string' ? value : JSON.stringify(value)}`)}`)].join(' ');
}

/** @param {Run} run @param {Advice[]} list */
function adviceTable(run, list) {
    const timeOf = (/** @type {Advice} */ advice) => run.campaign ? advice.step_time_s : advice.time_s;
    const time = timesAlike(list.map(timeOf)), priced = list.some(advice => advice.extra_cost_usd);
    const timed = list.some(advice => timeOf(advice) !== undefined);
    const cost = (/** @type {number} */ usd) => usd ? `${usd > 0 ? '+' : '−'}${dollars(Math.abs(usd))}` : '';
    const keep = (/** @type {Child[]} */ cells) =>
        cells.filter((_, column) => [true, timed, !!run.campaign, priced, true][column]);
    return el('div.figures', table(keep(['Gain', run.campaign ? 'Step' : 'Time', 'Goodput', 'Network cost', 'Change']),
        list.map(advice => keep([advice.gain === undefined ? 'completes' : percent(advice.gain),
            time(timeOf(advice) ?? 0), percent(advice.goodput ?? 0, 2), cost(advice.extra_cost_usd ?? 0),
            folded(advice.change + (advice.fits_memory === false ? ' (does not fit in memory)' : ''),
                el('code', adviceCommand(run, advice)))]))));
}

/** @param {Element} parent @param {Run} run @param {Analysis} analysis */
function showAdvice(parent, run, {what_if, notes = []}) {
    if (run.outcome !== 'completed' && !what_if?.length)
        return;
    const box = section(parent, 'advice', 'What to change');
    if (!what_if) {
        box.append(el('p.note', 'For changes that are measured on this run: ',
            el('code', `podsim analyze ${quotedRun(run)} --what-if`)));
        return;
    }
    const helps = what_if.filter(({gain = 1, fits_memory}) =>
        gain >= GAIN_SHOWN || (run.fits_memory === false && fits_memory)).slice(0, ADVICE_OPEN);
    const rest = what_if.filter(advice => !helps.includes(advice)), {change = '', gain = 0} = helps[0] ?? {};
    box.append(helps.length ? el('p.lead', change[0].toUpperCase() + change.slice(1) +
        (gain > 0 ? `: ${percent(gain)} less time` : '')) : el('p', 'No change that was tried gains 0.5%.'));
    if (helps.length)
        box.append(el('p.note', 'Each row is a rerun with that change alone. Open one for its command.'),
            adviceTable(run, helps));
    if (rest.length)
        box.append(folded(`${rest.length} that gain less`, adviceTable(run, rest)));
    box.append(...notes.filter(isOfReruns).map(note => el('p.note', ...prose(note))));
}

/** @param {string} note */
function isOfReruns(note) {
    return /--time-limit|podsim plan|\bchanges?\b|\bgains\b/.test(note);
}

/** @param {Element} parent @param {Run} run @param {Run} best @param {Comparison|undefined} comparison */
function showDifference(parent, run, best, comparison) {
    if (!comparison?.measure)
        return;
    const {runs: [{time_s: first_s}, {time_s: second_s}], causes, parts, measure, parts_by} = comparison;
    const time = timesAlike([first_s, second_s]);
    const title = parent.id === 'comparison' ? 'Why they differ' : 'Against the best';
    const box = parent.id === 'comparison' ? parent : section(parent, 'difference', title);
    /** @param {number} difference_s */
    const signed = difference_s => Math.abs(difference_s) < 1e-9 * first_s ? [time(0), '']
        : [time, (/** @type {number} */ size_s) => percent(size_s / first_s)].map(format =>
            (difference_s > 0 ? '+' : '−') + format(Math.abs(difference_s)));
    if (box === parent)
        box.append(el('h3', title));
    box.append(el('p', `The ${measure} of `, el('b', run.label), ` is ${time(second_s)}, and that of `,
        el('b', best.label), ` ${time(first_s)}.`));
    if (causes.length)
        box.append(el('div.figures.causes', table(['Difference', 'Of the best',
            'By setting, from the best run to this'],
            causes.map(cause => [...signed(cause.difference_s), cause.change]))));
    if (parts.length)
        box.append(el('div.figures.parts', table(['Difference', 'Of the best', 'Best', 'This', `By ${parts_by}`],
            parts.slice(0, 10).map(({difference_s, first_s, second_s, part}) =>
                [...signed(difference_s), time(first_s), time(second_s), part]))));
}
