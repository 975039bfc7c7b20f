// What `podsim analyze` finds.
'use strict';

const FINDINGS_OPEN = 4, CAUSES_NAMED = 10;

/** @param {Finding} finding @param {Finding[]} all */
function costText({cost_s, cost_from, share = 0, explained_by}, all) {
    if (explained_by !== undefined)
        return `${(cost_s ?? 0) < (all[explained_by].cost_s ?? 0) ? 'part of the loss of' : 'the same loss as'} ` +
            `${all[explained_by].kind}, ${all[explained_by].place}`;
    if (cost_s === undefined)
        return '';
    return share >= 1 ? 'costs the whole run' : share < 0.0005 ? 'hardly delays this run'
        : `costs ${cost_from === 'rerun' ? '' : 'about '}${seconds(cost_s, 3)} (${percent(share)})`;
}

/** @param {Finding} finding @param {Finding[]} all */
function findingCard(finding, all) {
    const {start_s = 0, end_s, explanation, advice} = finding;
    const when = end_s === undefined ? '' : ` From ${seconds(start_s)} to ${seconds(end_s)}.`;
    return el('div.finding',
        el('div.title', el('span.badge.notable', finding.kind), el('b', finding.place),
            el('span.cost', costText(finding, all))),
        el('p', ...prose(explanation + when)), advice && el('p.advice', el('b', 'Try: '), ...prose(advice)));
}

/** A cause has the timeline's colour for it, paler each time that this is used again.
 * @param {NonNullable<Analysis['critical_path']>} path @returns {Share[]} */
function pathShares(path) {
    /** @type {Figures} */
    const uses = {};
    const shares = path.causes.map(({cause, group, time_s}) => {
        const known = [cause, group ?? ''].find(key => Object.hasOwn(SPENDING, key));
        const key = known ?? (cause === 'stuck' ? 'unended' : group ? 'call' : 'wait');
        const use = uses[key] = (uses[key] ?? -1) + 1;
        return {name: group && group !== cause ? `${cause} (${group})` : cause, amount: time_s,
            colour: SPENDING[key][1] + ['', 'b0', '70', '48'][use % 4]};
    });
    const rest = shares.splice(CAUSES_NAMED).reduce((sum, share) => sum + share.amount, 0);
    return [...shares, {name: 'the rest', colour: SPENDING.other[1], amount: rest}];
}

/** @param {Element} parent @param {Run} run @param {Words} words */
function showFindings(parent, run, {analysis, diagnoses}) {
    const told = new Set(diagnoses.map(diagnosis => diagnosis.explanation));
    const cards = analysis.findings.filter(finding => !told.has(finding.explanation))
        .map(finding => findingCard(finding, analysis.findings));
    const more = cards.splice(FINDINGS_OPEN);
    if (!cards.length && (run.outcome !== 'completed' || !analysis.critical_path))
        return;
    const box = section(parent, 'findings', run.campaign ? 'Findings in a healthy run' : 'Findings');
    box.append(...cards.length ? cards : [el('p', 'No chip, link or placement stands out.')]);
    if (more.length)
        box.append(folded(`${more.length} more`, ...more));
    if (analysis.finding_count > analysis.findings.length)
        box.append(el('p.note', `podsim analyze lists all ${whole(analysis.finding_count)}.`));
    if (analysis.critical_path)
        box.append(shareBar('The critical path, by cause', pathShares(analysis.critical_path)));
    for (const note of run.campaign ? [] : analysis.notes?.filter(text => !isOfReruns(text)) ?? [])
        box.append(el('p.note', note));
}
