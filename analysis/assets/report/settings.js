// Short labels for the values that were set, and their order.
'use strict';

const LABEL_MAX = 40;

/** The sizes of units, each in the base unit of its quantity.
 * @type {Record<string, number>} */
const UNIT_SIZES = {ps: 1e-12, ns: 1e-9, us: 1e-6, 'µs': 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600, d: 86400, y: 31557600,
    '%': 0.01, 'ml/min': 1e-3, 'l/min': 1, ml: 1e-3, l: 1};

/** 1e9 for "8 Gb/s", 1,048,576 for "1MiB", 4 for "4:1"; NaN for anything else.
 * @param {string} text */
function amountOf(text) {
    const [, digits, unit] = /^([-+]?[\d_,]*\.?\d+(?:e[-+]?\d+)?) *(\D*|:1)$/i.exec(text.trim()) ?? [];
    const number = parseFloat(digits?.replace(/[_,]/g, ''));
    if (Object.hasOwn(UNIT_SIZES, unit?.toLowerCase()))
        return number * UNIT_SIZES[unit.toLowerCase()];
    const [, prefix = '', binary, base] = /^([kmgtpe])?(i)?(.*)$/i.exec(unit ?? '') ?? [];
    const power = prefix ? 'kmgtpe'.indexOf(prefix.toLowerCase()) + 1 : 0;
    return number * (binary ? 1024 : 1000) ** power / (/^(b\/s|bps|bit)/.test(base) ? 8 : 1);
}

/** Quantities by their size, and then other text with its numbers in order.
 * @param {string} a @param {string} b */
function compareTexts(a, b) {
    const first = amountOf(a), second = amountOf(b);
    return +isNaN(first) - +isNaN(second) || first - second || a.localeCompare(b, 'en', {numeric: true});
}

/** Each plain value within a value, by its path. A short list of numbers is one, as in 4×4×8.
 * @param {unknown} value @returns {[string, string][]} */
function leavesOf(value, path = '') {
    if (Array.isArray(value) && value.length <= 8 && value.every(item => typeof item === 'number'))
        return [[path, value.join(path.endsWith('dims') ? '×' : ', ') || 'none']];
    if (value === null || typeof value !== 'object')
        return [[path, value === null ? 'unset' : `${value}`]];
    return Object.entries(value).flatMap(([key, child]) => leavesOf(child, path ? `${path}.${key}` : key));
}

/** The fewest paths, as far as one pass finds them, that tell these values apart.
 * @param {Map<string, string>[]} values */
function tellingPaths(values) {
    /** @type {string[]} */
    const chosen = [];
    const kinds = (/** @type {string[]} */ paths) =>
        new Set(values.map(leaves => JSON.stringify(paths.map(path => leaves.get(path))))).size;
    let told = 1;
    for (const path of new Set(values.flatMap(leaves => [...leaves.keys()]))) {
        if (told < values.length && kinds([...chosen, path]) > told)
            told = kinds((chosen.push(path), chosen));
    }
    return chosen;
}

/** Long texts often differ only at the end, as files' names do.
 * @param {string} text */
function brief(text) {
    return text.length > LABEL_MAX ? `${text.slice(0, 14)}…${text.slice(15 - LABEL_MAX)}` : text;
}

/** A distinct label for each distinct value, by its JSON, in rising order.
 * @param {unknown[]} values */
function settingLabels(values) {
    const distinct = [...new Map(values.map(value => [JSON.stringify(value), new Map(leavesOf(value))]))];
    const paths = tellingPaths(distinct.map(([, leaves]) => leaves));
    distinct.sort(([, a], [, b]) =>
        paths.reduce((order, path) => order || compareTexts(a.get(path) ?? '', b.get(path) ?? ''), 0));
    const labels = distinct.map(([, leaves]) => {
        const own = paths.filter(path => leaves.has(path)), shown = own.length ? own : [...leaves.keys()].slice(0, 2);
        const named = (/** @type {string} */ path) => path ? `${shortPath(path, [...new Set([...paths, path])])} ` : '';
        return brief(shown.map(path => named(path) + leaves.get(path)).join(', ') || 'none');
    });
    /** @type {Map<string, number>} */
    const uses = new Map();
    return new Map(distinct.map(([json], index) => {
        const use = (uses.get(labels[index]) ?? 0) + 1;
        uses.set(labels[index], use);
        return [json, {label: labels[index] + (use > 1 ? ` (${use})` : ''), order: index}];
    }));
}

/** Gives each run its `settings` and `orders`.
 * @param {Run[]} runs */
function labelSettings(runs) {
    runs.forEach(run => Object.assign(run, {settings: {}, orders: {}}));
    for (const path of new Set(runs.flatMap(run => Object.keys(run.params)))) {
        const having = runs.filter(run => Object.hasOwn(run.params, path));
        const labels = settingLabels(having.map(run => run.params[path]));
        for (const run of having) {
            const {label = '', order = 0} = labels.get(JSON.stringify(run.params[path])) ?? {};
            run.settings[path] = label;
            run.orders[path] = order;
        }
    }
}
