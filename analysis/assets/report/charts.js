// Chart.js with this page's look, and the charts that several sections use.
'use strict';

/** Debian's package has no type declarations.
 * @type {any} */
const ChartJs = Reflect.get(window, 'Chart');

function styleCharts() {
    ChartJs.defaults.font.family = 'system-ui, sans-serif';
    ChartJs.defaults.color = MUTED;
    ChartJs.defaults.borderColor = RULE;
    ChartJs.defaults.animation = false;
    ChartJs.defaults.responsive = false;
    ChartJs.defaults.maintainAspectRatio = false;
    ChartJs.defaults.plugins.legend.labels.boxWidth = 12;
    ChartJs.defaults.plugins.legend.align = 'end';
}

/** @param {Element} parent @param {string} label @param {number} height @param {object} configuration */
function chart(parent, label, height, configuration) {
    const canvas = el('canvas'), frame = el('div.chart', canvas);
    canvas.setAttribute('role', 'img');
    canvas.setAttribute('aria-label', label);
    frame.style.height = `${height}px`;
    parent.append(frame);
    Object.assign(canvas, {width: frame.clientWidth, height});
    const made = new ChartJs(canvas, configuration);
    // Only a width that lasts counts: a screenshot of the whole page changes it for a moment.
    const fit = () => made.canvas && frame.clientWidth !== made.width && made.resize(frame.clientWidth, height);
    new ResizeObserver(() => setTimeout(fit, 150)).observe(frame);
    return made;
}

/** Empties an element, and frees its charts.
 * @param {Element} element */
function clear(element) {
    element.querySelectorAll('canvas').forEach(canvas => ChartJs.getChart(canvas)?.destroy());
    element.replaceChildren();
}

/** @param {string} title @param {(value: number) => string} format @param {object} [more] */
function axis(title, format, more) {
    return {type: 'linear', title: {display: !!title, text: title},
        ticks: {callback: (/** @type {number} */ value) => format(value), maxTicksLimit: 9, includeBounds: false,
            maxRotation: 0, autoSkipPadding: 12},
            ...more};
}

/** Charts over time start this far from the left, so that those above one another line up. */
const TIME_LEFT = 200;

/** A Chart.js plugin that draws events as dashed lines.
 * @param {RunEvent[]} events @param {[number, string]} timeUnit @param {boolean} named */
function eventLines(events, [unit_s, unit], named) {
    return {id: 'events', afterDatasetsDraw(/** @type {any} */ {ctx: pen, scales, chartArea}) {
        pen.save();
        pen.setLineDash([3, 3]);
        pen.font = FONT;
        pen.strokeStyle = MUTED;
        const kinds = [...new Set(events.map(event => event[1]))];
        events.forEach(([time_s, kind], index) => {
            const x = scales.x.getPixelForValue(time_s / unit_s), late = x > (chartArea.left + chartArea.right) / 2;
            pen.strokeRect(x, chartArea.top, 0, chartArea.height);
            if (named && events.findIndex(event => event[1] === kind) === index)
                write(pen, `${kind}, ${figure(time_s / unit_s, 4)} ${unit}`, x + (late ? -5 : 5),
                    chartArea.bottom - 8 - kinds.indexOf(kind) * 14, late ? 'right' : 'left', INK);
        });
        pen.restore();
    }};
}

/** The events to mark on a chart of the run: of many, the first of each kind.
 * @param {Run} run @param {?Events} events */
function markedEvents(run, events) {
    const rows = run.campaign ? [] : events?.rows ?? [], kinds = new Set();
    return rows.length <= 12 ? rows : rows.filter(([, kind]) => !kinds.has(kind) && kinds.add(kind)).slice(0, 8);
}

/** @typedef {{label: string, colour: string, points: [number, number][], style?: object}} Line */

/** Lines over time.
 * @param {Element} parent @param {string} title @param {Line[]} lines @param {number} end_s
 * @param {(value: number) => string} format
 * @param {{min?: number, suggestedMax?: number, left?: number, named?: boolean, events: RunEvent[]}} options */
function timeChart(parent, title, lines, end_s, format, {events, left = TIME_LEFT, named = true, ...range}) {
    const [unit_s, unit] = timeUnit(end_s);
    const datasets = lines.map(line => ({
        label: line.label, borderColor: line.colour, backgroundColor: line.colour, borderWidth: 1.5, pointRadius: 0,
        data: line.points.map(([time_s, y]) => ({x: time_s / unit_s, y})), ...line.style,
    }));
    const callbacks = {
        title: (/** @type {any[]} */ items) => seconds(items[0].parsed.x * unit_s),
        label: (/** @type {any} */ item) => `${item.dataset.label}: ${format(item.parsed.y)}`,
    };
    const afterFit = (/** @type {any} */ scale) => scale.width = isNarrow(parent) ? Math.min(left, 76) : left;
    const time = axis('', x => `${figure(x, 6)} ${unit}`, {min: 0, max: end_s / unit_s});
    Object.assign(time.ticks, {align: 'inner', maxTicksLimit: isNarrow(parent) ? 4 : 9});
    const plugins = [eventLines(events.filter(([time_s]) => time_s <= end_s), [unit_s, unit], named)];
    return chart(parent, title, 210, {type: 'line', data: {datasets}, plugins, options: {
        interaction: {mode: 'index', intersect: false}, layout: {autoPadding: false},
        plugins: {tooltip: {callbacks}},
        scales: {x: time, y: axis('', format, {...range, afterFit})},
    }});
}

/** @typedef {{name: string, colour: string, amount: number}} Share */

/** A summary's map, such as {compute_s, tp_s}, as shares.
 * @param {Figures} figures @returns {Share[]} */
function sharesOf(figures) {
    return Object.entries(figures).map(([key, amount], index) => {
        const word = key.replace(/_(s|bytes)$/, '');
        const [name, colour] = SPENDING[word] ?? [word.replaceAll('_', ' '), SPARE_COLOURS[index % 8]];
        return {name, colour, amount};
    });
}

/** One bar divided into shares of a time, with a legend that gives each one's size.
 * @param {string} title @param {Share[]} shares */
function shareBar(title, shares) {
    const format = timesAlike([highest(shares.map(share => share.amount))], 3);
    const shown = shares.filter(share => share.amount > 0);
    const total = shown.reduce((sum, share) => sum + share.amount, 0);
    const parts = shown.map(({name, colour, amount}) => {
        const part = el('div', amount / total > (innerWidth < 600 ? 0.12 : 0.06) && percent(amount / total, 0));
        part.style.cssText = `flex: ${amount / total} 0 0; background: ${colour}`;
        part.title = `${name}: ${format(amount)}`;
        return part;
    });
    const keys = shown.map(({name, colour, amount}) =>
        el('span', swatch(colour), name, el('b', format(amount)), percent(amount / total)));
    return el('div.shares', ...total > 0 ? [el('h3', title), el('div.bar', ...parts), el('div.legend', ...keys)] : []);
}

/** A row's label in lines, since Chart.js cuts off what is wider than half the chart.
 * @param {Element} parent @param {string} label */
function labelLines(parent, label) {
    const width = isNarrow(parent) ? 19 : 60;
    const lines = label.match(new RegExp(`.{1,${width}}(?= |$)|\\S{1,${width}}`, 'gs'))?.map(line =>
        line.trim()) ?? [''];
    return lines.length > 4 ? [...lines.slice(0, 2), `…${lines.at(-2)}`, lines.at(-1) ?? ''] : lines;
}

/** @param {string[][]} labels */
function rowsHeight(labels) {
    return labels.length * (12 + 15 * highest(labels.map(lines => lines.length)));
}

/** A stacked bar for each row.
 * @param {Element} parent @param {string} title @param {{label: string, shares: Share[]}[]} rows
 * @param {(amount: number) => string} format @param {number} [max] */
function stackedBars(parent, title, rows, format, max) {
    const kinds = new Map(rows.flatMap(row => row.shares.filter(share => share.amount > 0))
        .map(share => [share.name, share.colour]));
    const datasets = [...kinds].map(([name, colour]) => ({
        label: name, backgroundColor: colour, maxBarThickness: 22,
        data: rows.map(row => row.shares.find(share => share.name === name)?.amount ?? 0),
    }));
    const label = (/** @type {any} */ item) => `${item.dataset.label}: ${format(item.raw)}`;
    parent.append(el('h3', title));
    const labels = rows.map(row => labelLines(parent, row.label));
    return chart(parent, title, (isNarrow(parent) ? 60 + 11 * kinds.size : 75) + rowsHeight(labels), {
        type: 'bar', data: {labels, datasets},
        options: {indexAxis: 'y', plugins: {tooltip: {callbacks: {label}}, legend: {display: kinds.size > 1}},
            scales: {x: axis('', format, {stacked: true, max}),
                y: {stacked: true, ticks: {autoSkip: false}, grid: {display: false}}}},
    });
}

/** A point and its interval for each row.
 * @param {Element} parent @param {string} title @param {{label: string, interval: Interval}[]} rows */
function intervalChart(parent, title, rows) {
    const labels = rows.map(row => labelLines(parent, row.label));
    const datasets = [
        {type: 'line', showLine: false, pointRadius: 5, backgroundColor: GREEN, borderColor: '#fff',
            data: rows.map(row => row.interval.mean)},
        {backgroundColor: '#9fd6bd', barThickness: 8, data: rows.map(({interval}) => [interval.low, interval.high])},
    ];
    const label = (/** @type {any} */ item) => intervalText(rows[item.dataIndex].interval);
    parent.append(el('h3', title));
    return chart(parent, title, 50 + rowsHeight(labels), {type: 'bar', data: {labels, datasets}, options: {
        indexAxis: 'y', plugins: {legend: {display: false}, tooltip: {callbacks: {label}}},
        scales: {x: axis('', share => `${figure(100 * share, 5)}%`, {beginAtZero: false, grace: '10%'})},
    }});
}

/** @param {Interval} interval */
function intervalText({mean, low, high}) {
    return percent(mean, 2) + (low < high ? ` (${percent(low, 2)} to ${percent(high, 2)})` : '');
}

/** @typedef {{row: number, start_s: number, end_s: number, share: number, text: string}} HeatCell */

/** Rows of colour over time.
 * @param {Element} parent @param {string} title @param {string[]} rows @param {HeatCell[]} cells
 * @param {number} end_s */
function heatMap(parent, title, rows, cells, end_s) {
    const rowHeight = Math.max(1, Math.min(16, Math.floor(400 / rows.length))), bottom = rowHeight * rows.length;
    let scale = 1, left = 0;
    const {canvas} = drawing(parent, title, () => bottom + 24, (pen, width) => {
        left = isNarrow(parent) ? Math.min(width / 2, 12 + highest(rows.map(row => pen.measureText(row).width)))
            : TIME_LEFT;
        scale = (width - left) / end_s;
        pen.fillStyle = '#f3f4f7';
        pen.fillRect(left, 0, width - left, bottom);
        for (const cell of cells) {
            const x = Math.round(left + cell.start_s * scale);
            pen.fillStyle = heat(cell.share);
            pen.fillRect(x, cell.row * rowHeight, Math.max(1, Math.round(left + cell.end_s * scale) - x),
                rowHeight - (rowHeight > 8 ? 1 : 0));
        }
        for (let row = 0; row < rows.length; row += Math.ceil(16 / rowHeight))
            write(pen, shortened(rows[row], Math.floor(left / 5.8)), left - 8, row * rowHeight + 8, 'right');
        timeAxis(pen, 0, end_s, left, width, bottom + 13);
    });
    withTooltip(canvas, (x, y) => {
        const row = Math.floor(y / rowHeight), time_s = (x - left) / scale;
        const cell = cells.find(each => each.row === row && each.start_s <= time_s && time_s < each.end_s);
        return cell ? `${rows[row]}\n${cell.text} at ${seconds(cell.start_s)}` : null;
    });
}
