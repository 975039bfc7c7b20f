// What was run, how it ended, and where its time went.
'use strict';

/** @type {Record<string, string>} */
const ENDINGS = {
    timeout: 'A watchdog ended the job', hang: 'The job hung', crash: 'The job crashed',
    'wrong-result': 'The job ended with a wrong result',
};

/** @param {Run} run */
function outcomeBadge(run) {
    return el(run.outcome === 'completed' ? 'span.badge.good' : 'span.badge.bad', run.outcome);
}

/** @param {Run} run */
function verdictOf(run) {
    if (run.campaign)
        return `Goodput is ${percent(run.campaign.goodput.mean)} over ${seconds(run.campaign.duration_s)}`;
    if (run.outcome !== 'completed')
        return Object.hasOwn(ENDINGS, run.outcome)
            ? `${ENDINGS[run.outcome]} at ${seconds(run.time_s)}${run.cause ? `: ${run.cause}` : ''}`
            : 'This run could not be simulated';
    if (run.recovery)
        return `The job completes after ${seconds(run.time_s)}` +
            `, with ${counted(run.recovery.interruptions, 'interruption')}`;
    if (run.step_time_s !== undefined)
        return `A step takes ${seconds(run.step_time_s)}${run.mfu ? `, at ${percent(run.mfu)} MFU` : ''}`;
    if (run.collective)
        return `The ${run.collective.op} of ${byteSize(run.collective.bytes)} takes ${seconds(run.time_s)}`;
    return `The ${run.traffic ? 'last message arrives' : 'job completes'} after ${seconds(run.time_s)}`;
}

/** @param {Run} run */
function setupOf(run) {
    const layout = Object.entries(run.parallel ?? {}).filter(([, degree]) => degree > 1)
        .map(([name, degree]) => `${name} ${degree}`).join(', ');
    const used = run.ranks && run.ranks !== run.chips ? `${whole(run.ranks)} of ` : '';
    return [run.case && `case ${run.case}`, run.model?.name ?? run.workload,
        run.chips && used + counted(run.chips, 'chip'), run.system, layout, run.collective?.algorithm,
        run.library && `library ${run.library}`].filter(Boolean).join('  ·  ');
}

/** @param {Run} run */
function keyFigures(run) {
    /** @type {[string, string, string?][]} */
    const figures = [];
    const {campaign, collective, traffic, cooling, network} = run;
    if (campaign)
        figures.push(['Goodput', percent(campaign.goodput.mean), campaign.replicas > 1
            ? `${percent(campaign.goodput.low)} to ${percent(campaign.goodput.high)}` : 'one replica']);
    if (run.step_time_s !== undefined)
        figures.push([campaign || run.recovery ? 'Healthy step' : 'Step time', seconds(run.step_time_s),
            run.recorded_step_time_s ? `${seconds(run.recorded_step_time_s)} as recorded` : '']);
    else if (campaign)
        figures.push(['Healthy run', seconds(campaign.healthy_run_s)]);
    else if (run.chips)
        figures.push([run.outcome === 'completed' ? 'Time' : 'Stopped at', seconds(run.time_s)]);
    if (run.mfu)
        figures.push(['MFU', percent(run.mfu)]);
    if (run.tokens_per_s)
        figures.push(['Tokens a second', whole(run.tokens_per_s)]);
    if (run.rollout?.output_tokens_per_s)
        figures.push(['Output tokens a second', whole(run.rollout.output_tokens_per_s)]);
    if (run.peak_memory_bytes && run.memory)
        figures.push(['Peak memory', metric(run.peak_memory_bytes, 'B'),
            `${run.fits_memory ? 'of' : 'DOES NOT FIT in'} ` +
            metric(run.memory.usable_bytes ?? run.memory.capacity_bytes, 'B')]);
    if (collective?.bus_bytes_per_s)
        figures.push(['Bus bandwidth', metric(collective.bus_bytes_per_s, 'B/s'), 'as in nccl-tests']);
    if (traffic?.bytes_per_s)
        figures.push(['Throughput', metric(traffic.bytes_per_s, 'B/s'), `${metric(traffic.bytes, 'B')} in all`]);
    if (!run.parallel && !campaign && run.messages)
        figures.push(['Messages', whole(run.messages)]);
    if (cooling?.peak_celsius)
        figures.push(['Hottest chip', `${cooling.peak_celsius.toFixed(1)} °C`,
            `${whole(cooling.throttled_chips)} throttled`]);
    if (network?.cost_usd)
        figures.push(['Network cost', dollars(network.cost_usd), `draws ${metric(network.power_w, 'W')}`]);
    return figures;
}

/** @param {Run} run @param {Figures} rollout */
function rolloutFigures(run, rollout) {
    const step = run.step_time_s ?? run.time_s, apart = run.grpo?.placement === 'disaggregated';
    /** @type {[string, string, string?][]} */
    const figures = [
        ['Engines', whole(rollout.engines), `of tp ${rollout.tp}${rollout.ep > 1 ? `, ep ${rollout.ep}` : ''}` +
            (apart ? `, on ${counted(rollout.chips, 'chip')} of their own` : '')],
        ['Long tail', percent(rollout.tail_share, 0), 'of a batch’s time, for its last tenth'],
        ['KV cache', metric(rollout.kv_cache_bytes, 'B'), `a rank; ${counted(rollout.preemptions, 'preemption')}`],
        ['Engines idle', seconds(rollout.idle_s), `${percent(rollout.idle_s / step, 0)} of the time`]];
    const trainerIdle = run.grpo?.trainer_idle_s ?? 0;
    if (apart)
        figures.push(['Trainer idle', seconds(trainerIdle), `${percent(trainerIdle / step, 0)} of the time`]);
    return figures;
}

/** @param {Element} parent @param {Run} run */
function showHeadline(parent, run) {
    const box = section(parent, 'headline', 'Summary');
    box.append(el('p.verdict', verdictOf(run), outcomeBadge(run)), el('p.note', setupOf(run)), tiles(keyFigures(run)));
    if (run.error)
        box.append(el('p.warning', `${run.error}`));
    if (run.grpo?.phases)
        box.append(shareBar('Phases of a step', sharesOf(run.grpo.phases)));
    if (run.rollout?.idle_s !== undefined)
        box.append(el('h3', 'Rollout'), tiles(rolloutFigures(run, run.rollout)));
    if (run.breakdown && run.step_time_s && !run.campaign)
        box.append(shareBar('Where the mean rank’s step goes',
            sharesOf(run.breakdown)),
                el('p.note', 'Communication counts only where compute does not hide it.'));
    if (run.recovery)
        box.append(shareBar('Where the time went', sharesOf(run.recovery.accounts_s)));
    return box;
}

/** @param {Element} headline @param {Words} words */
function addRemarks(headline, words) {
    const steps = words.step_times_s ?? [];
    if (steps.length > 2) {
        const data = steps.map((y, index) => ({x: index + 1, y}));
        headline.append(el('h3', 'Each step'));
        chart(headline, 'Step times', 170, {type: 'line',
            data: {datasets: [{data, borderColor: BLUE, borderWidth: 1.5, pointRadius: steps.length > 80 ? 0 : 2}]},
            options: {plugins: {legend: {display: false}}, interaction: {mode: 'index', intersect: false},
                scales: {x: axis('step', x => Number.isInteger(x) ? `${x}` : '', {min: 1, max: steps.length}),
                    y: axis('', timesAlike(steps), {min: 0})}}});
    }
    const time = timesAlike(words.jobs?.map(job => job.time_s) ?? []);
    if (words.jobs)
        headline.append(table(['Job', 'Workload', 'Ranks', 'Time', 'Alone', 'Slowdown'], words.jobs.map(job =>
            [job.name, job.workload, whole(job.ranks), ...job.time_s === undefined ? []
                : [time(job.time_s), time(job.alone_time_s), `${job.slowdown.toFixed(2)}×`]])));
    for (const warning of words.warnings ?? [])
        headline.append(el('p.warning', warning));
    for (const note of words.notes ?? [])
        headline.append(el('p.note', note));
}

/** @param {Element} parent @param {Run} run @param {Words} words */
function showSource(parent, run, words) {
    section(parent, 'source', 'Scenario').append(el('div',
        el('p.note', `Run ${run.id} of ${run.file}, with seed ${run.seed}, by podsim ${run.version}. To repeat it: `,
            el('code', `podsim run ${quotedRun(run)}`)),
        folded('The summary as text', el('pre', words.text)),
        words.scenario && folded('The scenario, with its case and settings applied', el('pre', words.scenario))));
}
