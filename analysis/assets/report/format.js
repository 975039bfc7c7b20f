// Quantities and colours for people.
'use strict';

const INK = '#1c2430', MUTED = '#667085', RULE = '#e4e7ec', BLUE = '#2f6fdb', RED = '#d92d20', GREEN = '#12855a';
const FONT = '12px system-ui, sans-serif';

/** What time is spent on: its name, and its colour in every chart.
 * @type {Record<string, [string, string]>} */
const SPENDING = {
    compute: ['compute', '#4c84d8'], optimizer: ['optimizer', '#274b8f'], tp: ['tensor parallel', '#f29e38'],
    cp: ['context parallel', '#d8c33a'], ep: ['expert parallel', '#d05aa8'], pp: ['pipeline', '#2fb39a'],
    dp: ['data parallel', '#8b62d9'], bubble: ['pipeline bubble', '#b8c0cc'], other: ['other waiting', '#8d7b68'],
    call: ['communication', '#f29e38'], wait: ['waiting', '#cfd5de'], unended: ['never ended', RED],
    useful: ['useful work', '#2a9d6f'], degraded: ['slowed down', '#d8c33a'], lost: ['work lost', '#d9534f'],
    checkpoint: ['checkpoints', '#4c84d8'], detection: ['noticing failures', '#f29e38'],
    diagnosis: ['diagnosing', '#d05aa8'], restart: ['restarting', '#8b62d9'], idle: ['waiting for repair', '#b8c0cc'],
};
const SPARE_COLOURS = ['#4c84d8', '#f29e38', '#2fb39a', '#8b62d9', '#d05aa8', '#d8c33a', '#8d7b68', '#b8c0cc'];

/** @param {number} value @param {number} [digits] */
function figure(value, digits = 3) {
    return value.toLocaleString('en-US', {maximumSignificantDigits: digits});
}

/** @param {number} value */
function whole(value) {
    return Math.round(value).toLocaleString('en-US');
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
    return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The unit that suits a time.
 * @param {number} time_s @returns {[number, string]} */
function timeUnit(time_s) {
    /** @type {[number, number, string][]} */
    const units = [[172800, 86400, 'd'], [7200, 3600, 'h'], [1200, 60, 'min'], [1, 1, 's'], [1e-3, 1e-3, 'ms'],
        [1e-6, 1e-6, 'µs'], [1e-15, 1e-9, 'ns']];
    const unit = units.find(([from]) => Math.abs(time_s) >= from);
    return unit ? [unit[1], unit[2]] : [1, 's'];
}

/** @param {number} time_s @param {number} [digits] */
function seconds(time_s, digits = 4) {
    const [size, name] = timeUnit(time_s);
    return `${figure(time_s / size, digits)} ${name}`;
}

/** A format for a column or an axis of times, with one unit: that of the middle one.
 * @param {(number|undefined)[]} times_s @param {number} [digits] */
function timesAlike(times_s, digits = 4) {
    const sorted = times_s.flatMap(time_s => time_s ? [Math.abs(time_s)] : []).sort((a, b) => a - b);
    const [size, name] = timeUnit(sorted[sorted.length - 1 >> 1] ?? 0);
    return (/** @type {number} */ time_s) => {
        const amount = time_s / size;
        return `${Math.abs(amount) >= 10 ** digits ? whole(amount) : figure(amount, digits)} ${name}`;
    };
}

/** "450 GB/s"
 * @param {number} amount @param {string} unit */
function metric(amount, unit) {
    const power = Math.max(0, Math.min(6, Math.floor(Math.log10(Math.abs(amount) * 1.0005 || 1) / 3)));
    return `${figure(amount / 1000 ** power)} ${['', 'k', 'M', 'G', 'T', 'P', 'E'][power]}${unit}`.trim();
}

/** @param {number} usd */
function dollars(usd) {
    return '$' + usd.toLocaleString('en-US', {notation: 'compact', maximumSignificantDigits: 3});
}

/** @param {number} share @param {number} [decimals] */
function percent(share, decimals = 1) {
    return `${(100 * share).toFixed(decimals)}%`;
}

/** A link's use, which is stored to one part in 10,000.
 * @param {number} share */
function usage(share) {
    return share > 0 && share < 0.001 ? 'under 0.1%' : percent(share);
}

/** "1 GiB", or "1 GB" if that is what it is.
 * @param {number} bytes */
function byteSize(bytes) {
    const power = Math.min(4, Math.floor(Math.log2(bytes) / 10));
    if (power < 1 || bytes % 1024 ** power || bytes % 1000 ** power === 0)
        return metric(bytes, 'B');
    return `${whole(bytes / 1024 ** power)} ${' KMGT'[power]}iB`;
}

/** @param {Ranges} ranges */
function rangesSize(ranges) {
    return ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

/** "rank 3", "chips 0–7, 12"
 * @param {string} noun @param {Ranges} ranges @param {number} [most] */
function rangesText(noun, ranges, most = 3) {
    const size = rangesSize(ranges), shown = ranges.length === most + 1 ? most + 1 : most;
    const parts = ranges.slice(0, shown).map(([first, last]) => first === last ? `${first}` : `${first}–${last}`);
    const rest = ranges.length > shown ? `, … (${whole(size)})` : '';
    return `${noun}${size === 1 ? '' : 's'} ${parts.join(', ')}${rest}`;
}

/** @param {number[]} ascending */
function toRanges(ascending) {
    /** @type {Ranges} */
    const ranges = [];
    for (const number of ascending) {
        const last = ranges[ranges.length - 1];
        if (last && last[1] === number - 1)
            last[1] = number;
        else
            ranges.push([number, number]);
    }
    return ranges;
}

/** @param {string} text @param {number} length */
function shortened(text, length) {
    return text.length > length ? text.slice(0, length - 1) + '…' : text;
}

/** Math.max takes only so many arguments.
 * @param {number[]} numbers */
function highest(numbers) {
    return numbers.reduce((most, number) => Math.max(most, number), -Infinity);
}

const HEAT_STOPS = [[160, 200, 232], [110, 190, 170], [240, 205, 70], [238, 125, 45], [178, 24, 43]];

/** Where a scale of heat ends, so that links in light use still differ.
 * @param {number} hottest */
function heatTop(hottest) {
    return hottest <= 0.4 ? 0.5 : 1;
}

/** Grey for nothing, and then from cool to hot.
 * @param {number} share */
function heat(share) {
    if (!(share > 0))
        return '#e3e6eb';
    const place = Math.min(share, 0.9999) * (HEAT_STOPS.length - 1), stop = Math.floor(place);
    const [from, to] = [HEAT_STOPS[stop], HEAT_STOPS[stop + 1]];
    return `rgb(${from.map((part, i) => Math.round(part + (to[i] - part) * (place - stop))).join(',')})`;
}
