// The timeline by rank, with its controls.
'use strict';

const TIMELINE_ROWS_HEIGHT = 600, ROW_HEIGHT_MAX = 56, ROW_HEIGHT_ROOMY = 26;

/** @param {TimelineView} view @param {number} from_s @param {number} span_s */
function moveView(view, from_s, span_s) {
    const span = Math.min(view.end_s, Math.max(span_s, view.end_s * 1e-9));
    view.from_s = Math.max(0, Math.min(from_s, view.end_s - span));
    view.to_s = view.from_s + span;
}

/** Keeps the time at `anchor`, a share of the width, in its place.
 * @param {TimelineView} view @param {number} factor @param {number} anchor */
function zoomView(view, factor, anchor) {
    const span_s = view.to_s - view.from_s;
    moveView(view, view.from_s + anchor * span_s * (1 - 1 / factor), span_s / factor);
}

/** @param {TimelineView} view @param {number} x @param {number} y */
function describeTimeline(view, x, y) {
    const row = y >= TIMELINE_TOP && view.rows[view.firstRow + Math.floor((y - TIMELINE_TOP) / view.rowHeight)];
    if (!row)
        return null;
    const within = (y - TIMELINE_TOP) % view.rowHeight, ranks = rangesText('rank', row.ranks, 6);
    const time_s = view.from_s + (x - view.left) / view.width * (view.to_s - view.from_s);
    const ops = row.track.lanes.find((_, lane) => {
        const [top, height] = laneBounds(row.track, lane, view.rowHeight);
        return within < top + height;
    });
    const op = x >= view.left && ops?.find(each => each.start_s <= time_s && time_s < each.end_s);
    return op ? `${ranks}\n${opText(op)}` : ranks;
}

/** @param {HTMLElement} canvas @param {TimelineView} view @param {() => void} redraw */
function listenToPointer(canvas, view, redraw) {
    const anchorOf = (/** @type {MouseEvent} */ event) => Math.max(0, (event.offsetX - view.left) / view.width);
    canvas.addEventListener('wheel', event => {
        if (!event.ctrlKey && !event.metaKey)
            return;
        event.preventDefault();
        zoomView(view, Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 100), anchorOf(event));
        redraw();
    }, {passive: false});
    canvas.addEventListener('dblclick', event => {
        zoomView(view, event.shiftKey ? 1 / 4 : 4, anchorOf(event));
        redraw();
    });
    canvas.addEventListener('pointerdown', event => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener('pointermove', event => {
        if (!canvas.hasPointerCapture(event.pointerId))
            return;
        const span_s = view.to_s - view.from_s;
        moveView(view, view.from_s - event.movementX / view.width * span_s, span_s);
        redraw();
    });
    const pan = (/** @type {number} */ share) => () =>
        (moveView(view, view.from_s + share * (view.to_s - view.from_s), view.to_s - view.from_s), redraw());
    const zoom = (/** @type {number} */ factor) => () => (zoomView(view, factor, 0.5), redraw());
    withKeys(canvas, {ArrowLeft: pan(-0.2), ArrowRight: pan(0.2), '+': zoom(2), '=': zoom(2), '-': zoom(0.5)});
    withTooltip(canvas, (x, y) => describeTimeline(view, x, y));
}

/** When the last operation ended, with room after any that began and never did.
 * @param {Track[]} tracks */
function activityEnd(tracks) {
    const lasts = tracks.flatMap(track => track.lanes.flatMap(ops => ops.slice(-1)));
    return Math.max(0, highest(lasts.map(op => op.ended ? op.end_s : op.start_s * 1.15)));
}

/** @param {Run} run @param {Timeline} timeline @param {Track[]} tracks */
function timelineCaveats(run, timeline, tracks) {
    const shown = timeline.of_rank.filter(track => track >= 0).length;
    return [
        run.campaign && 'This is one healthy run of the workload, not the campaign.',
        run.recovery && 'This is the first attempt, before any recovery.',
        shown < timeline.of_rank.length && `${whole(shown)} of the ${whole(timeline.of_rank.length)} ranks are here: ` +
            'those that findings name, and a spread of the rest. Ask for others with --ranks.',
        tracks.some(track => track.merged) && 'Short operations are merged; podsim export gives every one.',
    ].filter(Boolean).join(' ');
}

/** @param {Words} words @returns {Ranges} */
function flaggedRanks(words) {
    /** @type {Ranges} */
    const found = words.analysis.findings.flatMap(({rank}) => rank === undefined ? [] : [[rank, rank]]);
    return [...found, ...words.diagnoses.flatMap(diagnosis => diagnosis.ranks)].sort((a, b) => a[0] - b[0]);
}

/** @param {Element} box @param {Timeline} timeline */
function showLoad(box, {load}) {
    const most = highest(load.map(group => group[3])), least = -highest(load.map(group => -group[2]));
    if (load.length < 4 || least >= most * 0.999)
        return;
    const grouped = load[0][1] > load[0][0], last = load[load.length - 1][1];
    const line = (/** @type {number} */ column, /** @type {string} */ label, /** @type {string} */ colour) => ({
        label, borderColor: colour, backgroundColor: colour, borderWidth: 1.5, pointRadius: 0, stepped: 'middle',
        data: load.map(group => ({x: group[0], y: group[column]}))});
    const callbacks = {
        title: (/** @type {any[]} */ [{dataIndex}]) => rangesText('rank', [[load[dataIndex][0], load[dataIndex][1]]]),
        label: (/** @type {any} */ item) => `${item.dataset.label}: ${seconds(item.parsed.y)}`,
    };
    box.append(el('h3', 'How long each rank computes'));
    chart(box, 'Compute time by rank', grouped ? 190 : 160, {type: 'line',
        data: {datasets: grouped ? [line(2, 'least among nearby ranks', BLUE), line(3, 'most', RED)]
            : [line(3, 'compute', BLUE)]},
        options: {interaction: {mode: 'index', intersect: false}, plugins: {legend: {display: grouped},
            tooltip: {callbacks}},
            scales: {x: axis('rank', x => Number.isInteger(x) ? `${x}` : '', {min: 0, max: last}),
                y: axis('', timesAlike([most]), {min: 0})}}});
}

/** The canvas stays in place while a sheet as tall as all the rows scrolls behind it.
 * @param {Element} box @param {TimelineView} view */
function timelineCanvas(box, view) {
    const sheet = el('div'), frame = el('div.rows', sheet);
    box.append(frame);
    const height = () => TIMELINE_TOP + Math.min(TIMELINE_ROWS_HEIGHT, view.rows.length * view.rowHeight);
    const {canvas, redraw} = drawing(sheet, 'Timeline by rank', height, (pen, width, fullHeight) => {
        view.width = Math.max(1, width - view.left);
        view.firstRow = Math.ceil(frame.scrollTop / view.rowHeight);
        paintTimeline(pen, view, fullHeight);
    });
    frame.addEventListener('scroll', redraw);
    listenToPointer(canvas, view, redraw);
    /** Sizes the rows, and scrolls to the rank that is sought, or else one that is flagged. False if there is none.
     * @param {number} leastHeight */
    const arrange = leastHeight => {
        const fitting = Math.min(ROW_HEIGHT_MAX, Math.floor(TIMELINE_ROWS_HEIGHT / view.rows.length));
        const flagged = view.rows.findIndex(row => rangesMeet(row.ranks, view.sought.length ? view.sought
            : view.flagged));
        view.rowHeight = Math.max(leastHeight, fitting);
        frame.style.height = `${height()}px`;
        sheet.style.height = `${TIMELINE_TOP + view.rows.length * view.rowHeight}px`;
        if (flagged >= 0)
            frame.scrollTop = flagged * view.rowHeight - TIMELINE_ROWS_HEIGHT / 3;
        redraw();
        return flagged >= 0;
    };
    return {redraw, arrange};
}

/** @param {Element} box @param {TimelineView} view @param {(foldAll: boolean) => Row[]} rowsOf */
function addTimeline(box, view, rowsOf) {
    const controls = el('div.controls'), finder = Object.assign(document.createElement('input'),
        {type: 'number', min: 0});
    box.append(controls);
    const {redraw, arrange} = timelineCanvas(box, view), choices = [rowsOf(false), rowsOf(true)];
    const canFold = choices[1].length < choices[0].length, first = +(canFold && choices[0].length > 16);
    let leastHeight = 2;
    const choose = (/** @type {number} */ index) => (view.rows = choices[index], arrange(leastHeight));
    const resize = (/** @type {number} */ index) => arrange(leastHeight = index ? ROW_HEIGHT_ROOMY : 2);
    const zoom = (/** @type {number} */ factor) => () => (zoomView(view, factor, 0.5), redraw());
    finder.addEventListener('input', () => {
        view.sought = finder.value ? [[+finder.value, +finder.value]] : [];
        finder.setCustomValidity(arrange(leastHeight) || !finder.value ? '' : 'That rank is not in this page.');
        finder.reportValidity();
    });
    controls.append(button('Zoom in', zoom(2.5)), button('Zoom out', zoom(0.4)), button('Whole run', zoom(1e-12)));
    if (canFold)
        controls.append(menu('Rows', ['each rank', 'equal ranks together'], choose, first));
    if (choices[0].length * ROW_HEIGHT_ROOMY > TIMELINE_ROWS_HEIGHT)
        controls.append(menu('Height', ['overview', 'roomy'], resize), el('label', 'Find rank', finder));
    controls.append(el('span.note', 'Ctrl + scroll, a double-click, + and - zoom; dragging and the arrows pan.'));
    choose(first);
}

/** @param {Element} parent @param {Run} run @param {Details} details */
function showTimeline(parent, run, {timeline, words, events}) {
    if (!timeline)
        return;
    const box = section(parent, 'timeline', 'Timeline'), labels = opLabels(timeline);
    const tracks = timeline.ops.map(packed => unpackTrack(packed, labels, timeline.tick_s));
    const active_s = activityEnd(tracks);
    const end_s = Math.max(active_s, run.campaign || run.recovery ? 0 : run.time_s) || 1e-6;
    const to_s = active_s > 0 && active_s < end_s / 2 ? active_s : end_s; // not the long wait for a watchdog
    const marks = markedEvents(run, events).map(([time_s]) => time_s);
    /** @type {TimelineView} */
    const view = {from_s: 0, to_s, end_s, firstRow: 0, rowHeight: 9, left: 68 +
        15 * `${timeline.of_rank.length}`.length, width: 1,
        rows: [], marks, flagged: flaggedRanks(words), sought: []};
    addTimeline(box, view, foldAll => timelineRows(timeline, tracks, foldAll));

    const kinds = new Set([...labels.values()].map(label => label.spending));
    if (tracks.some(track => track.lanes.some(ops => ops.some(op => !op.ended))))
        kinds.add('unended');
    const keys = Object.entries(SPENDING).filter(([key]) => kinds.has(key)).map(([, entry]) => entry);
    const beside = tracks.some(track => track.lanes.length > 1)
        ? 'Asynchronous calls are below the rest, where a row has room. ' : '';
    box.append(legend(keys), el('p.note', `${beside}A call’s time includes waiting for its peers. ` +
        `${tracks.length < timeline.of_rank.length ? 'A row marked +3 stands for three more ranks too. ' : ''}` +
        `${marks.length ? 'Dark lines are events. ' : ''}${timelineCaveats(run, timeline, tracks)}`));
    if (to_s < end_s)
        box.append(el('p.note', `This opens on the time until the ranks fell still; the run lasts ${seconds(end_s)}.`));
    showLoad(box, timeline);
}
