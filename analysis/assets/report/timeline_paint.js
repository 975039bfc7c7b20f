// Paints the timeline's rows. They go straight into pixels, since half a million rectangles would be too slow to drag.
'use strict';

/** @typedef {{from_s: number, to_s: number, end_s: number, firstRow: number, rowHeight: number, left: number,
 *     width: number, rows: Row[], marks: number[], flagged: Ranges, sought: Ranges}} TimelineView */

/** @typedef {object} Raster
 * @property {ImageData} image
 * @property {number[][]} colours  red, green and blue for each kind of spending
 * @property {Float32Array} shares  of one lane, by column and then by kind
 * @property {{op: Op, left: number, right: number, y: number, height: number}[]} wide  operations with room for an edge
 */

const TIMELINE_TOP = 22;

/** The top and the height of a lane within its row.
 * @param {Track} track @param {number} lane @param {number} rowHeight */
function laneBounds(track, lane, rowHeight) {
    const height = rowHeight - Math.floor(Math.min(rowHeight / 5, 1 + rowHeight / 9)), beside = track.lanes.length - 1;
    const main = !track.lanes[0].length ? 0 : !beside || rowHeight < 14 ? height : Math.round(height * 0.62);
    return lane ? [main + (lane - 1) * (height - main) / beside, (height - main) / beside] : [0, main];
}

/** Finds how much of each column's time each kind takes.
 * @param {Raster} raster @param {TimelineView} view @param {Op[]} ops @param {number} y @param {number} height */
function measureLane({shares, colours, wide}, view, ops, y, height) {
    const scale = view.width / (view.to_s - view.from_s), unended = Object.keys(SPENDING).indexOf('unended');
    shares.fill(0);
    for (const op of ops) {
        if (op.start_s > view.to_s)
            break;
        const left = Math.max(0, (op.start_s - view.from_s) * scale);
        const right = Math.min(view.width, (op.end_s - view.from_s) * scale);
        const kind = op.ended ? op.label.spendingIndex : unended;
        for (let column = Math.floor(left); column < right; column++)
            shares[column * colours.length + kind] += Math.min(right, column + 1) - Math.max(left, column);
        if (right - left > 14 && height >= 3)
            wide.push({op, left, right, y, height});
    }
}

/** The kinds share each column from top to bottom, so that a colour's area is always its time.
 * @param {Raster} raster @param {number} y @param {number} height */
function fillLane({image: {data, width}, shares, colours}, y, height) {
    for (let column = 0; column < width; column++) {
        for (let kind = 0, top = y; kind < colours.length; kind++) {
            const share = shares[column * colours.length + kind];
            if (!share)
                continue;
            const bottom = Math.min(y + height, top + share * height), colour = colours[kind];
            for (let line = Math.floor(top); line < bottom; line++) {
                const cover = Math.min(bottom, line + 1) - Math.max(top, line), pixel = 4 * (line * width + column);
                for (let part = 0; part < 3; part++)
                    data[pixel + part] -= (255 - colour[part]) * cover;
            }
            top = bottom;
        }
    }
}

/** @param {TimelineView} view @param {Row[]} rows @returns {Raster} */
function rasterize(view, rows) {
    const colours = Object.values(SPENDING).map(([, hex]) => [1, 3, 5].map(at => parseInt(hex.slice(at, at + 2), 16)));
    const image = new ImageData(view.width, Math.max(1, rows.length * view.rowHeight));
    const raster = {image, colours, shares: new Float32Array(view.width * colours.length), wide: []};
    image.data.fill(255);
    rows.forEach(({track}, index) => track.lanes.forEach((ops, lane) => {
        const [top, height] = laneBounds(track, lane, view.rowHeight), y = index * view.rowHeight + top;
        if (height > 0) {
            measureLane(raster, view, ops, y, height);
            fillLane(raster, y, height);
        }
    }));
    return raster;
}

/** @param {Pen} pen @param {TimelineView} view @param {Row[]} rows */
function paintOps(pen, view, rows) {
    const {image, wide} = rasterize(view, rows), sheet = document.createElement('canvas');
    Object.assign(sheet, {width: image.width, height: image.height}).getContext('2d')?.putImageData(image, 0, 0);
    pen.save();
    pen.translate(view.left, TIMELINE_TOP);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(sheet, 0, 0);
    wide.forEach(({op, left, right, y, height}, index) => {
        const covered = wide[index - 1]?.y === y && wide[index - 1].right > left + 1; // as the calls of a batch are
        pen.fillStyle = '#fff';
        if (right < view.width - 1)
            pen.fillRect(Math.round(right) - 1, y, 1, height);
        if (right - left > 44 && height >= 11 && op.count === 1 && !covered)
            write(pen, shortened(op.label.name, Math.floor((right - left - 8) / 6.6)), left + 5, y + height / 2 + 1,
                'left', op.ended && op.label.spending === 'wait' ? INK : '#fff');
    });
    pen.restore();
}

/** @param {Pen} pen @param {TimelineView} view @param {number} height */
function paintTimeline(pen, view, height) {
    const {rowHeight, left, width} = view, labelEvery = rowHeight >= 13 ? 1 : 2 ** Math.ceil(Math.log2(16 / rowHeight));
    const rows = view.rows.slice(view.firstRow, view.firstRow + Math.floor((height - TIMELINE_TOP) / rowHeight));
    timeAxis(pen, view.from_s, view.to_s, left, left + width, 9);
    paintOps(pen, view, rows);
    rows.forEach(({ranks}, index) => {
        const y = TIMELINE_TOP + index * rowHeight, flagged = rangesMeet(ranks, view.flagged);
        if (rangesMeet(ranks, view.sought)) {
            pen.strokeStyle = INK;
            pen.strokeRect(left - 0.5, y - 0.5, width, rowHeight);
        }
        const name = ranks.length > 1 ? `rank ${ranks[0][0]} +${whole(rangesSize(ranks) - 1)}` : rangesText('rank',
            ranks);
        if (index % labelEvery === 0 && (labelEvery === 1 || y + 10 < height))
            write(pen, name, left - 12, y + Math.max(4, rowHeight / 2 - 2), 'right', flagged ? RED : MUTED);
        pen.fillStyle = RED;
        if (flagged)
            pen.fillRect(left - 9, y, 7, Math.max(4, rowHeight - 6));
    });
    pen.fillStyle = INK;
    for (const time_s of view.marks.filter(mark => mark >= view.from_s && mark <= view.to_s))
        pen.fillRect(left + (time_s - view.from_s) / (view.to_s - view.from_s) * (width - 1), 16, 1, height - 16);
}
