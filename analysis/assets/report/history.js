// Goodput, temperatures, and the log of faults and recovery.
'use strict';

const EVENTS_LISTED = 200;
const HOT_CELSIUS = 85; // nothing cooler is drawn in the hottest colour

/** @param {Element} parent @param {Run} run */
function showCampaign(parent, {campaign}) {
    if (!campaign)
        return;
    const box = section(parent, 'campaign', 'Campaign');
    /** @param {string} name @param {Interval} interval @returns {[string, string, string]} */
    const count = (name, {mean, low, high}) => [name, figure(mean), low < high ? `${figure(low)} to ${figure(high)}`
        : ''];
    box.append(el('p.note',
        `${counted(campaign.replicas, 'replica')} of ${seconds(campaign.duration_s)}, `,
        `with policy ${campaign.policy.join(', then ')}. `,
        'Goodput is the work kept, over what a job with no fault and no checkpoint would do. ',
        campaign.replicas > 1 ? 'Ranges are 95% intervals of the mean.' : 'One replica gives no intervals.'));
    box.append(tiles([count('Failures', campaign.failures), count('Interruptions', campaign.interruptions),
        count('Reroutes', campaign.reroutes), ['Chips down', percent(campaign.downtime.mean, 2), 'on average']]));
    box.append(shareBar('Where the time went', sharesOf(campaign.accounts_s)));
    const rows = [{label: 'goodput', interval: campaign.goodput}];
    if (campaign.goodput_per_chip.mean !== campaign.goodput.mean)
        rows.push({label: 'charged for idle spares', interval: campaign.goodput_per_chip});
    intervalChart(box, 'Goodput', rows);
}

/** @param {Element} parent @param {Run} run @param {Details} details */
function showTemperatures(parent, run, {temperatures, events}) {
    if (!temperatures || temperatures.band.length < 2)
        return;
    const {band, cells, chips, chips_per_row} = temperatures, box = section(parent, 'temperatures', 'Temperatures');
    const end_s = band[band.length - 1][1], degrees = (/** @type {number} */ celsius) => `${figure(celsius, 4)} °C`;
    /** @param {string} label @param {string} colour @param {number} column @returns {Line} */
    const line = (label, colour, column) => ({label, colour, points: band.map(row => [row[1], row[column]])});
    timeChart(box, 'Chip temperature', [line('hottest', RED, 4), line('mean', INK, 3), line('coolest', BLUE, 2)], end_s,
        degrees, {events: markedEvents(run, events)});

    const hottest = highest(cells.map(cell => cell[2])), coolest = -highest(cells.map(cell => -cell[2]));
    if (run.campaign)
        box.append(el('p.note', 'This is one healthy run of the workload, not the campaign.'));
    if (hottest - coolest < 0.5)
        return;
    const high = Math.max(hottest, HOT_CELSIUS), low = Math.min(coolest, high - 10);
    const spans = new Map(band.map(([column, time_s], i) => [column, [time_s, band[i + 1]?.[1] ?? end_s]]));
    const rows = Array.from({length: Math.ceil(chips / chips_per_row)}, (_, row) =>
        rangesText('chip', [[row * chips_per_row, Math.min(chips, (row + 1) * chips_per_row) - 1]]));
    box.append(el('h3', chips_per_row > 1 ? `The hottest of every ${chips_per_row} chips` : 'Each chip'));
    heatMap(box, 'Temperature by chip', rows, cells.map(([row, column, celsius]) => {
        const [start_s, until_s] = spans.get(column) ?? [0, 0];
        return {row, start_s, end_s: until_s, share: 0.001 + (celsius - low) / (high - low), text: degrees(celsius)};
    }), end_s);
    box.append(heatLegend(degrees(low), degrees(high)));
}

/** A row of marks for each kind of event.
 * @param {Element} box @param {RunEvent[]} rows @param {number} end_s */
function showEventMarks(box, rows, end_s) {
    const kinds = [...new Set(rows.map(row => row[1]))], left = isNarrow(box) ? 105 : 130, pitch = 20;
    let scale = 1;
    const {canvas} = drawing(box, 'Events over time', () => kinds.length * pitch + 24, (pen, width) => {
        scale = (width - left - 3) / end_s;
        kinds.forEach((kind, index) => {
            write(pen, kind, left - 10, (index + 0.5) * pitch, 'right');
            pen.fillStyle = RULE;
            pen.fillRect(left, (index + 0.5) * pitch, width - left, 1);
        });
        for (const [time_s, kind] of rows) {
            pen.fillStyle = /^(repaired|regrow|spares|shrink|reroute|restart)$/.test(kind) ? GREEN
                : /^(detected|wait|script|planned-stop)$/.test(kind) ? MUTED : RED;
            pen.fillRect(left + time_s * scale - 1, kinds.indexOf(kind) * pitch + 4, rows.length > 100 ? 2 : 4,
                pitch - 7);
        }
        timeAxis(pen, 0, end_s, left, width - 3, kinds.length * pitch + 13);
    });
    withTooltip(canvas, (x, y) => rows
        .filter(([time_s, kind]) => kind === kinds[Math.floor(y / pitch)] && Math.abs(left + time_s * scale - x) < 5)
        .slice(0, 5).map(([time_s, , target, detail]) => `${seconds(time_s)}: ${target} ${detail}`).join('\n'));
}

/** @param {Element} parent @param {Run} run @param {Details} details */
function showEvents(parent, run, {events, words}) {
    if (!events)
        return;
    const {rows, count} = events, box = section(parent, 'events', 'Faults and events'),
        last_s = rows[rows.length - 1][0];
    box.append(el('p.note', `${counted(count, 'event')}${run.campaign ? ` in replica ${rows[0][4] ?? 0}` : ''}` +
        `${count > rows.length ? `, of which the first ${whole(rows.length)} are drawn` : ''}.`));
    showEventMarks(box, rows, (count > rows.length ? last_s : Math.max(run.time_s, last_s)) || 1);
    const listed = rows.slice(0, EVENTS_LISTED), time = timesAlike(listed.map(row => row[0]), 5);
    const list = table(['Time', 'Kind', 'Target', 'Detail'],
        listed.map(([time_s, kind, target, detail]) => [time(time_s), kind, target, detail]));
    box.append(rows.length > 10 ? folded(count > EVENTS_LISTED ? `The first ${EVENTS_LISTED}` : 'The list', list)
        : list);
    for (const {kind, target, reach} of words.analysis.faults?.slice(0, 10) ?? [])
        box.append(el('p', el('b', `${kind}, ${target}. `), reach.replace(/ See finding \d+\.$/, '')));
}
