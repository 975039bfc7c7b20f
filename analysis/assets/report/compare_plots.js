// Plots over many runs: time against cost, and a result against a swept setting.
'use strict';

const POINTS_NAMED_MAX = 12, TREND_LINES_MAX = 8;

/** @typedef {{x: number, y: number, run: Run}} RunPoint */

/** The points that no other beats in both cost and time, cheapest first.
 * @param {RunPoint[]} points */
function frontier(points) {
    let fastest = Infinity;
    // Sums of prices that differ only by rounding are equal.
    return [...points].sort((a, b) => Math.fround(a.x) - Math.fround(b.x) || a.y - b.y)
        .filter(point => point.y < fastest && (fastest = point.y, true));
}

/** @typedef {{text: string, x: number, y: number, width: number, dot: {x: number, y: number}}} DotLabel */

/** The nearest place for a label that covers no dot and no other label, and is nearer to its own dot than to any other
 * if that can be.
 * @param {Omit<DotLabel, 'x'|'y'>} label @param {{x: number, y: number}[]} dots @param {DotLabel[]} placed
 * @param {{left: number, right: number, top: number, bottom: number}} area */
function placeLabel(label, dots, placed, area) {
    const {dot, width} = label;
    /** @param {DotLabel} place @param {{x: number, y: number}} to */
    const distance = ({x, y}, to) => Math.hypot(Math.max(0, x - to.x, to.x - x - width), y - to.y);
    const places = [0, -16, 16, -32, 32, -48, 48, -64, 64].flatMap(shift =>
        [dot.x + 14, dot.x - 14 - width, ...shift ? [Math.max(area.left,
            Math.min(dot.x - width / 2, area.right - width))] : []]
            .map(x => ({...label, x, y: dot.y + shift})))
        .filter(place => place.x >= area.left && place.x + width <= area.right && place.y > area.top + 6 &&
            place.y < area.bottom - 6 && dots.every(other => distance(place, other) > 12) &&
            !placed.some(other => place.x < other.x + other.width + 8 && other.x < place.x + width + 8 &&
                Math.abs(other.y - place.y) < 14));
    return places.find(place => dots.every(other => distance(place, other) >= distance(place, dot) - 1)) ?? places[0];
}

/** A Chart.js plugin that writes a label for each of some points, with a line to it. They are kept in `dotLabels`.
 * @param {RunPoint[]} named @param {RunPoint[]} all */
function pointNames(named, all) {
    return {id: 'names', afterDatasetsDraw(/** @type {any} */ made) {
        const {ctx: pen, scales, chartArea} = made;
        const dotOf = (/** @type {RunPoint} */ {x, y}) =>
            ({x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y)});
        /** @type {DotLabel[]} */
        const placed = made.dotLabels = [];
        const dots = all.map(dotOf);
        pen.save();
        Object.assign(pen, {font: FONT, textBaseline: 'middle', strokeStyle: MUTED, lineWidth: 1});
        for (const point of named) {
            const text = brief(point.run.label), dot = dotOf(point);
            const label = placeLabel({text, width: pen.measureText(text).width, dot}, dots, placed, chartArea);
            if (!label)
                continue;
            placed.push(label);
            const x = Math.max(label.x - 3, Math.min(dot.x, label.x + label.width + 3));
            pen.beginPath();
            pen.moveTo(dot.x, dot.y);
            pen.lineTo(x, label.y + (x === dot.x ? 7 * Math.sign(dot.y - label.y) : 0));
            pen.stroke();
            write(pen, text, label.x, label.y, 'left', INK);
        }
        pen.restore();
    }};
}

/** @param {Element} frame @param {Run[]} runs @param {Quantity} cost @param {(run: Run) => void} open */
function plotTradeOff(frame, runs, cost, open) {
    const points = runs.map(run => ({x: cost.of(run) ?? NaN, y: effectiveTime(run) ?? NaN, run}))
        .filter(({x, y}) => !isNaN(x + y));
    const best = frontier(points), rest = points.filter(point => !best.includes(point));
    const datasets = [
        {label: 'no other is both cheaper and faster', data: best, showLine: true, pointRadius: 6,
            backgroundColor: BLUE, borderColor: `${BLUE}70`, borderWidth: 1.5},
        {label: 'the rest', data: rest, pointRadius: rest.length > 40 ? 3 : 5, backgroundColor: '#98a2b3'},
    ];
    const label = (/** @type {{raw: RunPoint}} */ {raw}) =>
        `${raw.run.label}: ${seconds(raw.y)}, ${cost.format(raw.x)}`;
    const title = timeName(runs) + (runs.some(run => run.campaign) ? ' over goodput' : '');
    chart(frame, 'Time against cost', 360, {type: 'scatter', data: {datasets},
        plugins: [pointNames([...best, ...points.length <= POINTS_NAMED_MAX ? rest : []], points)],
        options: {plugins: {tooltip: {callbacks: {label}}},
            onClick: (/** @type {unknown} */ _, /** @type {any[]} */ [hit]) =>
                hit && open(datasets[hit.datasetIndex].data[hit.index].run),
            scales: {x: axis(cost.name, cost.format, {min: 0, grace: '8%'}),
                y: axis(title, timesAlike([highest(points.map(point => point.y))]),
                    {grace: '8%', beginAtZero: true})}}});
}

/** @param {Element} box @param {Run[]} runs @param {(run: Run) => void} open */
function showTradeOff(box, runs, open) {
    /** @type {Quantity[]} */
    const all = [
        {name: 'Network cost', of: run => run.network?.cost_usd, format: dollars},
        {name: 'Cost of chips and network', format: dollars,
            of: run => run.chips_cost_usd && run.chips_cost_usd + (run.network?.cost_usd ?? 0)},
        {name: 'Network power', of: run => run.network?.power_w, format: watts => metric(watts, 'W')},
        {name: 'Peak memory', of: run => run.peak_memory_bytes, format: bytes => metric(bytes, 'B')},
    ];
    const costs = all.filter(cost => runs.some(cost.of)), frame = el('div');
    if (!costs.length)
        return;
    const first = Math.max(0, costs.findIndex(cost => differ(runs, cost.of)));
    const show = (/** @type {number} */ index) => (clear(frame), plotTradeOff(frame, runs, costs[index], open));
    box.append(el('h3', `${timeName(runs)} against cost`),
        el('div.controls', menu('Cost', costs.map(cost => cost.name), show, first),
            el('span.note', 'Prices are estimates from the scenario’s price list.')), frame);
    show(first);
}

/** The runs of each scenario, case and choice of the other settings, best first.
 * @param {Run[]} runs @param {string} path */
function trendLines(runs, path) {
    const paths = variedPaths(runs), names = differ(runs, run => run.name);
    const swept = (/** @type {string} */ file) => runs.filter(run => run.file === file).length > 1;
    const files = [...new Set(runs.map(run => run.file))], byFile = !names && files.length > 1 && files.every(swept);
    /** @type {Map<string, Run[]>} */
    const lines = new Map();
    for (const run of [...runs].sort((a, b) => a.id - b.id)) {
        const others = paths.filter(other => other !== path && other in run.settings);
        const name = [names && run.name, byFile && run.file, run.case,
            ...others.map(other => `${shortPath(other, paths)} ${run.settings[other]}`)].filter(Boolean).join(', ') ||
                run.name;
        // Scenarios may share a name, so a second run with one value starts another line.
        let key = name;
        for (let copy = 2; lines.get(key)?.some(other => other.orders[path] === run.orders[path]); copy++)
            key = `${name} (${copy})`;
        lines.set(key, [...lines.get(key) ?? [], run]);
    }
    const best = (/** @type {Run[]} */ line) => -highest(line.map(run => -run.index));
    return [...lines].sort((a, b) => best(a[1]) - best(b[1]));
}

/** A line for each choice of the other settings, or for the best few of them.
 * @param {Element} frame @param {Run[]} runs @param {string} path @param {Quantity} result */
function plotTrend(frame, runs, path, result) {
    const withPath = runs.filter(run => path in run.settings), lines = trendLines(withPath, path);
    const labels = [...new Set([...withPath].sort((a, b) => a.orders[path] - b.orders[path])
        .map(run => run.settings[path]))];
    const datasets = lines.slice(0, TREND_LINES_MAX).map(([name, line], index) => {
        const values = new Map(line.map(run => [run.settings[path], result.of(run)]));
        return {label: isNarrow(frame) ? brief(name) : shortened(name, 90),
            data: labels.map(label => values.get(label)),
            spanGaps: true, borderColor: SPARE_COLOURS[index], backgroundColor: SPARE_COLOURS[index], borderWidth: 2};
    });
    const label = (/** @type {any} */ item) => `${item.dataset.label}: ${result.format(item.raw)}`;
    chart(frame, 'Result against a setting', 320 + (isNarrow(frame) ? 22 * datasets.length : 0), {type: 'line',
        data: {labels, datasets},
        options: {plugins: {tooltip: {callbacks: {label}}, legend: {display: lines.length > 1}},
            scales: {x: {title: {display: true, text: path}}, y: axis(result.name, result.format)}}});
    if (lines.length > datasets.length)
        frame.append(el('p.note',
            `These are the best ${datasets.length} of ${lines.length} choices of the other settings.`));
}

/** @param {Element} box @param {Run[]} runs */
function showTrend(box, runs) {
    const choices = (/** @type {string} */ path) => new Set(runs.flatMap(run => run.settings[path] ?? [])).size;
    const paths = variedPaths(runs).filter(path => choices(path) > 1).sort((a, b) => choices(b) - choices(a));
    const results = quantitiesOf(runs), frame = el('div');
    if (!paths.length || !results.length || runs.length < 3)
        return;
    let path = 0, result = Math.max(0, results.findIndex(quantity => differ(runs, quantity.of)));
    const show = () => (clear(frame), plotTrend(frame, runs, paths[path], results[result]));
    box.append(el('h3', 'What each setting does'), el('div.controls',
        menu('Show', results.map(quantity => quantity.name), index => (result = index, show()), result),
        menu('against', paths, index => (path = index, show()))), frame);
    show();
}
