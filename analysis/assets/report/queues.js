// Queues and pauses over time, under a lossless transport.
'use strict';

/** @param {Element} box @param {string} title @param {QueueWindow[]} windows @param {number} top
 * @param {(amount: number) => string} format @param {number} end_s */
function showQueueMap(box, title, windows, top, format, end_s) {
    if (!windows.length)
        return;
    const links = [...new Set(windows.map(([link]) => link))];
    box.append(el('h3', title));
    heatMap(box, title, links, windows.map(([link, start_s, until_s, amount]) =>
        ({row: links.indexOf(link), start_s, end_s: until_s, share: amount / top, text: format(amount)})), end_s);
    box.append(heatLegend('0', format(top)));
}

/** @param {Element} parent @param {Details} details */
function showQueues(parent, {queues, fabric}) {
    if (!fabric?.span_s || !queues.peaks.length)
        return;
    const box = section(parent, 'queues', 'Queues');
    showQueueMap(box, 'The longest queues', queues.peaks, highest(queues.peaks.map(window => window[3])),
        bytes => metric(bytes, 'B'), fabric.span_s);
    showQueueMap(box, 'Pauses', queues.pauses, 1, share => `${percent(share, 0)} paused`, fabric.span_s);
    box.append(el('p.note', 'Pauses are shown for the links above, and for those that were paused longest. ' +
        'A link with a long queue that is not itself paused is the root of the congestion.'));
}
