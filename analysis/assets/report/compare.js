// Several runs side by side: which is best, by how much, and the table of all.
'use strict';

const BARS_MAX = 20;

/** The time by which runs are compared; a run that did not complete has none.
 * @param {Run} run */
function stepTime(run) {
    const step_s = run.whole ? undefined : run.step_time_s;
    return run.outcome === 'completed' ? step_s ?? run.campaign?.healthy_run_s ?? run.time_s : undefined;
}

/** What ranks runs: the step time, drawn out by failures in a campaign.
 * @param {Run} run */
function effectiveTime(run) {
    const time_s = stepTime(run), goodput = run.campaign?.goodput.mean ?? 1;
    return time_s === undefined || !goodput ? undefined : time_s / goodput;
}

/** @param {Run[]} runs @param {(run: Run) => unknown} property */
function differ(runs, property) {
    return new Set(runs.map(property)).size > 1;
}

/** The paths that were set, and tell runs apart where the names of their cases do not.
 * @param {Run[]} runs */
function variedPaths(runs) {
    return [...new Set(runs.flatMap(run => Object.keys(run.settings)))].filter(path => {
        const byCase = new Map(runs.map(run => [`${run.name}\n${run.case}`, run.settings[path]]));
        return runs.some(run => byCase.get(`${run.name}\n${run.case}`) !== run.settings[path]);
    });
}

/** The end of a path, or as much as tells it from the others.
 * @param {string} path @param {string[]} paths */
function shortPath(path, paths) {
    const parts = path.split('.');
    for (let count = 1; count < parts.length; count++) {
        const end = parts.slice(-count).join('.');
        if (!/^\d/.test(end) && paths.filter(other => other.endsWith(`.${end}`)).length === 1)
            return end;
    }
    return path;
}

/** Gives each run the shortest label that tells it from the others.
 * @param {Run[]} runs */
function labelRuns(runs) {
    labelSettings(runs);
    const paths = variedPaths(runs), names = differ(runs, run => run.name), seeds = differ(runs, run => run.seed);
    const files = [...new Set(runs.map(run => run.file))].sort(), whole = runs.some(run => run.recovery);
    const labels = runs.map(run => [names && run.name, run.case,
        ...paths.map(path => path in run.settings && `${shortPath(path, paths)} ${run.settings[path]}`),
        seeds && !paths.includes('seed') && `seed ${run.seed}`].filter(Boolean).join(', ') || run.name);
    runs.forEach((run, index) => {
        const shared = labels.indexOf(labels[index]) !== labels.lastIndexOf(labels[index]);
        Object.assign(run, {index, whole,
            key: `${files.length > 1 ? `${files.indexOf(run.file) + 1}.` : ''}${run.id}`});
        run.label = labels[index] + (shared ? ` (${files.length > 1 ? run.file : ''}#${run.id})` : '');
    });
}

/** The winner, and its lead over the next that is not as good.
 * @param {Run[]} ranked @returns {[string, string]} */
function comparisonVerdict(ranked) {
    const best = ranked[0], best_s = best && effectiveTime(best);
    if (!best || best_s === undefined)
        return [best ? 'No run kept any work' : 'No run completed', ''];
    const tied = ranked.filter(run => (effectiveTime(run) ?? Infinity) <= best_s * (1 + 1e-4));
    const winners = best.label + (tied.length > 1 ? `, tied with ${counted(tied.length - 1, 'other')}` : '');
    const next = ranked[tied.length], lead = next && (effectiveTime(next) ?? 0) / best_s;
    const margin = lead < 2 ? `${figure(100 * lead - 100, 2)}% longer` : `${figure(lead || 0)} times as long`;
    const figures = best.campaign
        ? `Best, at ${seconds(stepTime(best) ?? 0)} a step and ${percent(best.campaign.goodput.mean)} goodput`
        : `Fastest, at ${seconds(best_s)}`;
    return [`${figures}: ${winners}`,
        lead ? `The next, ${next.label}, takes ${margin}${best.campaign ? ' for the same work' : ''}.` : ''];
}

/** What would make the ranking mislead.
 * @param {Run[]} runs @param {Run[]} ranked @param {number} omitted */
function comparisonCaveats(runs, ranked, omitted) {
    const work = (/** @type {Run} */ run) => JSON.stringify([run.workload, run.model?.parameters, run.tokens_per_step,
        run.collective?.op, run.collective?.bytes, run.traffic?.bytes, !run.campaign]);
    /** @param {Run} run @param {'low'|'high'} bound */
    const pace = (run, bound) => (run.campaign?.goodput[bound] ?? NaN) / (stepTime(run) ?? NaN);
    return [
        ranked[0]?.fits_memory === false && 'None of the runs that completed fits in memory.',
        differ(ranked, work) &&
            'These runs do not all do the same work, so a shorter time need not mean a better design.',
        ranked.length > 1 && pace(ranked[0], 'low') <= pace(ranked[1], 'high') &&
            'The intervals of the best two overlap, so their order may be chance.',
        differ(runs, run => run.version) && 'These runs come from different versions of podsim.',
        omitted > 0 && `The page has no room for the worst ${whole(omitted)} runs.`,
    ].flatMap(text => text ? [el('p.warning', text)] : []);
}

/** @typedef {{name: string, of: (run: Run) => number|undefined, format: (value: number) => string}} Quantity */

/** @param {Run[]} runs */
function timeName(runs) {
    if (runs[0].whole)
        return 'Time to finish';
    return runs.some(run => run.step_time_s !== undefined || run.campaign) ? 'Step time' : 'Time';
}

/** @param {Run[]} runs @returns {Quantity[]} */
function quantitiesOf(runs) {
    const best = effectiveTime(runs[0]) || NaN;
    /** @type {Quantity[]} */
    const all = [
        {name: timeName(runs), of: stepTime, format: timesAlike(runs.map(stepTime))},
        {name: 'Goodput', of: run => run.campaign?.goodput.mean, format: percent},
        {name: 'Against best', of: run => (effectiveTime(run) ?? NaN) / best || undefined,
            format: ratio => `${ratio.toFixed(ratio < 10 ? 3 : 1)}×`},
        {name: 'MFU', of: run => run.mfu, format: percent},
        {name: 'Tokens/s', of: run => run.tokens_per_s, format: whole},
        {name: 'Bus bandwidth', of: run => run.collective?.bus_bytes_per_s, format: rate => metric(rate, 'B/s')},
        {name: 'Memory', of: run => run.peak_memory_bytes, format: bytes => metric(bytes, 'B')},
        {name: 'Chips', of: run => differs ? run.chips : undefined, format: whole},
        {name: 'Network cost', of: run => run.network?.cost_usd, format: dollars},
        {name: 'Network power', of: run => run.network?.power_w, format: watts => metric(watts, 'W')},
    ];
    const differs = differ(runs.filter(run => run.chips), run => run.chips);
    return all.filter(quantity => runs.some(quantity.of));
}

/** A click on a heading sorts by it, and one on a run shows it.
 * @param {Element} box @param {Run[]} runs @param {(run: Run) => void} open */
function showRunTable(box, runs, open) {
    const quantities = quantitiesOf(runs), frame = el('div.runs');
    /** @param {Run} run */
    const cells = run => [
        Object.assign(button(run.label, () => open(run)),
            {title: Object.entries(run.params).map(([path, value]) => `${path} = ${JSON.stringify(value)}`)
                .join('\n')}),
        Object.assign(run.fits_memory === false && run.outcome === 'completed' ? el('span.badge.notable',
            'does not fit')
            : outcomeBadge(run), {title: run.cause ?? run.error ?? ''}),
        ...quantities.map(({of, format}) => of(run) === undefined ? '' : format(of(run) ?? 0))];
    /** @param {number} column -1 is the ranking @param {number} direction */
    const fill = (column, direction) => {
        const key = (/** @type {Run} */ run) =>
            (column < 0 ? run.index : quantities[column].of(run) ?? NaN) * direction;
        const sorted = [...runs].sort((a, b) => +isNaN(key(a)) - +isNaN(key(b)) || key(a) - key(b));
        const heading = (/** @type {string} */ name, /** @type {number} */ index) =>
            button(name + (index !== column ? '' : direction > 0 ? ' ↑' : ' ↓'),
                () => {
                    fill(index, index === column ? -direction : 1);
                    /** @type {HTMLElement} */ (frame.querySelectorAll('th button')[index + 1]).focus();
                });
        frame.replaceChildren(table([heading('Run', -1), 'Outcome', ...quantities.map(({name}, i) => heading(name, i))],
            sorted.map(cells)));
    };
    fill(-1, 1);
    box.append(frame);
}

/** @param {Element} box @param {Run[]} ranked */
function showComparisonBars(box, ranked) {
    const best = ranked.slice(0, BARS_MAX), some = best.length < ranked.length ? `, of the best ${best.length}` : '';
    const campaigns = best.flatMap(({label, campaign}) => campaign ? [{label, campaign}] : []);
    if (campaigns.length) {
        intervalChart(box, `Goodput with 95% intervals${some}`,
            campaigns.map(({label, campaign}) => ({label, interval: campaign.goodput})));
        stackedBars(box, `Where the campaign’s time went${some}`, campaigns.map(({label, campaign}) => ({label,
            shares: sharesOf(campaign.accounts_s).map(share =>
                ({...share, amount: share.amount / campaign.duration_s}))})),
        share => `${figure(100 * share)}%`, 1);
    }
    if (campaigns.length && !differ(best, stepTime))
        return;
    /** @param {Run} run */
    const shares = run => run.recovery ? sharesOf(run.recovery.accounts_s) : run.breakdown && !run.whole
        ? sharesOf(run.breakdown) : [{name: 'whole run', colour: SPENDING.compute[1], amount: stepTime(run) ?? 0}];
    stackedBars(box, timeName(best) + some, best.map(run => ({label: run.label, shares: shares(run)})),
        timesAlike([highest(best.map(run => stepTime(run) ?? 0))]));
}

/** @param {Element} parent @param {Run[]} runs @param {number} omitted
 * @param {Comparison|undefined} pair of the runs, if they are two @param {(run: Run) => void} open */
function showComparison(parent, runs, omitted, pair, open) {
    const box = section(parent, 'comparison', 'Comparison'), completed = runs.filter(run =>
        run.outcome === 'completed');
    const fitting = completed.filter(run => run.fits_memory !== false), ranked = fitting.length ? fitting : completed;
    const [verdict, margin] = comparisonVerdict(ranked);
    box.append(el('p.verdict', verdict), el('p', margin),
        el('p.note', `${counted(runs.length + omitted, 'run')}, best first` +
            `${runs.some(run => run.campaign) ? ', by step time over goodput' : ''}. ` +
            (ranked.length < runs.length ? 'Those that failed or do not fit in memory are last, and in no chart. '
                : '') +
            'Click one to see it below.'), ...comparisonCaveats(runs, ranked, omitted));
    showRunTable(box, runs, open);
    showDifference(box, runs[1], runs[0], pair);
    if (ranked.length < 2)
        return;
    showComparisonBars(box, ranked);
    showTradeOff(box, ranked, open);
    showTrend(box, ranked);
}
