// Places the chips and switches of one domain of a tier. Where they are too many to draw, neighbours share a vertex.
'use strict';

/**
 * @typedef {{a: number, b: number, mean: number, peak: number}} Link  Its ends are chips, or switches after those.
 * @typedef {{x: number, y: number, size: number, name: string, isSwitch: boolean, chips?: [number, number],
 *     cell?: number[], inner?: Link}} Vertex  `inner` is the hottest link with both ends in it
 * @typedef {{from: Vertex, to: Vertex, link: Link, count: number}} Edge  `link` is the hottest of `count`
 * @typedef {[number, number, string, CanvasTextAlign]} Caption
 * @typedef {{height: number, vertexOf: (node: number) => Vertex|undefined, captions: Caption[],
 *     paths: (from: Vertex, to: Vertex) => number[][]}} Layout  A path is x and y of its start, middle control and end.
 * @typedef {{fabric: Fabric, shape: Tier['shape'], links: Link[], first: number, last: number, width: number}} Scene
 *     `first` and `last` are the chips to draw
 */

const ROW_VERTICES_MAX = 64, CIRCLE_VERTICES_MAX = 128;

/** @param {Fabric} fabric @param {number} node */
function nodeName(fabric, node) {
    return node < fabric.chips ? `chip ${node}` : `${fabric.switches[node - fabric.chips][0]}`;
}

/** @param {Vertex} from @param {Vertex} to @param {number} [bend] sideways, as a share of the length */
function bentPath(from, to, bend = 0) {
    return [from.x, from.y, (from.x + to.x) / 2 + (to.y - from.y) * bend, (from.y + to.y) / 2 - (to.x - from.x) * bend,
        to.x, to.y];
}

/** At most `most` vertices for the scene's chips, each of whole units if it can be.
 * @param {Scene} scene @param {number} most @param {number} least chips in one */
function chipVertices({shape, first, last}, most, least) {
    let chips = (last - first + 1) / least > most ? Math.max(least, shape.unit_chips) : least;
    while ((last - first + 1) / chips > most)
        chips *= 2;
    /** @type {Vertex[]} */
    const vertices = [];
    for (let chip = first; chip <= last; chip += chips) {
        /** @type {[number, number]} */
        const range = [chip, Math.min(last, chip + chips - 1)];
        vertices.push({x: 0, y: 0, size: 4, name: rangesText('chip', [range]), isSwitch: false, chips: range});
    }
    return {vertices, of: (/** @type {number} */ chip) => vertices[Math.floor((chip - first) / chips)]};
}

/** The switches that the scene's chips reach by going up, level by level. A switch's place in its level follows from
 * the places of what lies below it.
 * @param {Scene} scene */
function switchLevels({fabric, links, first, last}) {
    /** @type {Map<number, number>} */
    const place = new Map(), levels = [];
    for (let chip = first; chip <= last; chip++)
        place.set(chip, chip);
    const hasChips = new Set(links.flatMap(({a, b}) => Math.min(a, b) < fabric.chips ? [Math.max(a, b)] : []));
    for (let open = links; ;) {
        /** @type {Map<number, number[]>} */
        const below = new Map();
        for (const {a, b} of open) {
            const [known, next] = place.has(a) ? [a, b] : [b, a];
            if (!place.has(known) || place.has(next) || next < fabric.chips || (levels.length && hasChips.has(next)))
                continue;
            const [sum, count] = below.get(next) ?? [0, 0];
            below.set(next, [sum + (place.get(known) ?? 0), count + 1]);
        }
        if (!below.size)
            return levels;
        below.forEach(([sum, count], node) => place.set(node, sum / count));
        levels.push([...below.keys()].sort((a, b) => (place.get(a) ?? 0) - (place.get(b) ?? 0) || a - b));
        open = open.filter(({a, b}) => !place.has(a) || !place.has(b));
    }
}

/** @param {Fabric} fabric @param {number[]} nodes @param {number} most @param {Map<number, Vertex>} index */
function switchVertices(fabric, nodes, most, index) {
    const together = 2 ** Math.max(0, Math.ceil(Math.log2(nodes.length / most)));
    /** @type {Vertex[]} */
    const vertices = [];
    for (let start = 0; start < nodes.length; start += together) {
        const members = nodes.slice(start, start + together), more = members.length - 1;
        const name = nodeName(fabric, members[0]) + (more ? ` and ${more} more` : '');
        const vertex = {x: 0, y: 0, size: 5, name, isSwitch: true};
        members.forEach(node => index.set(node, vertex));
        vertices.push(vertex);
    }
    return vertices;
}

/** Chips along the bottom, and each level of switches above them.
 * @param {Scene} scene @returns {Layout} */
function treeLayout(scene) {
    const {fabric, width} = scene, left = 120, chips = chipVertices(scene, ROW_VERTICES_MAX + 8, 1);
    /** @type {Map<number, Vertex>} */
    const switches = new Map(), levels = switchLevels(scene);
    const rows = [chips.vertices, ...levels.map(nodes => switchVertices(fabric, nodes, ROW_VERTICES_MAX, switches))];
    const step = Math.min(110, 480 / levels.length), height = 56 + step * levels.length;
    /** @type {Caption[]} */
    const captions = [];
    rows.forEach((row, level) => {
        const y = height - 34 - level * step, pitch = Math.min((width - left) / row.length, level ? Infinity : 90);
        const start = left + (width - left - pitch * row.length) / 2;
        row.forEach((vertex, i) => Object.assign(vertex, {x: start + (i + 0.5) * pitch, y,
            size: Math.min(8, pitch / 3)}));
        const count = level ? levels[level - 1].length : scene.last - scene.first + 1;
        const word = level ? /^t\d+\.([a-z]+?)s?\d+$/.exec(nodeName(fabric, levels[level - 1][0]))?.[1] : 'chip';
        captions.push([0, y, level ? `${word ?? 'switch'} × ${whole(count)}` : counted(count, 'chip'), 'left']);
        const markChips = (row[0].chips?.[1] ?? 0) - (row[0].chips?.[0] ?? 0) + 1;
        if (row.length < count)
            captions.push([0, y + 15, `${level ? Math.ceil(count / row.length) : markChips} to a mark`, 'left']);
        for (let i = 0; !level && i < row.length; i += 2 ** Math.max(0, Math.ceil(Math.log2(44 / pitch))))
            if (row[i].x + 4 * `${row[i].chips?.[0]}`.length < width)
                captions.push([row[i].x, y + 22, `${row[i].chips?.[0]}`, 'center']);
    });
    return {height, captions,
        vertexOf: node => node < fabric.chips ? (node <= scene.last ? chips.of(node) : undefined) : switches.get(node),
        paths: (from, to) => [bentPath(from, to, from.y === to.y ? Math.min(0.3, 40 / (to.x - from.x)) : 0)]};
}

/** Chips round a circle, with any switches on a circle inside it.
 * @param {Scene} scene @returns {Layout} */
function circleLayout(scene) {
    const chips = chipVertices(scene, CIRCLE_VERTICES_MAX, scene.shape.irregular ? 1 : scene.shape.unit_chips);
    /** @type {Map<number, Vertex>} */
    const switches = new Map();
    const inner = switchVertices(scene.fabric, switchLevels(scene).flat(), CIRCLE_VERTICES_MAX, switches);
    const radius = Math.min(scene.width / 2 - 50, chips.vertices.length > 16 ? 220 : 115);
    const x = scene.width / 2, y = radius + 36;
    /** @type {Caption[]} */
    const captions = [];
    [chips.vertices, inner].forEach((ring, depth) => ring.forEach((vertex, i) => {
        const angle = 2 * Math.PI * (i + 0.5) / ring.length, reach = radius * (depth ? 0.8 : 1);
        Object.assign(vertex, {x: x + reach * Math.sin(angle), y: y - reach * Math.cos(angle),
            size: Math.min(8, 2 * reach / ring.length)});
        if (!depth && i % Math.ceil(ring.length / 16) === 0)
            captions.push([x + (radius + 26) * Math.sin(angle), y - (radius + 22) * Math.cos(angle),
                `${vertex.chips?.[0]}`,
                'center']);
    }));
    return {height: 2 * y, captions, vertexOf: node => node < scene.fabric.chips ? chips.of(node) : switches.get(node),
        paths: (from, to) => [bentPath(from, to)]};
}

/** The paths of a link in a grid. One that leaves its plane, or wraps round, is a stub at each end.
 * @param {Scene} scene @param {number} pitch @param {Vertex} from @param {Vertex} to */
function gridPaths({shape}, pitch, from, to) {
    const a = from.cell ?? [], b = to.cell ?? [], dims = shape.dims ?? [];
    const differing = dims.flatMap((_, dim) => a[dim] === b[dim] ? [] : [dim]);
    const dim = differing.find(each => Math.abs(a[each] - b[each]) === dims[each] - 1) ?? differing[0];
    const wraps = Boolean(shape.wraps) && (differing.length > 1 || Math.abs(a[dim] - b[dim]) > 1);
    if (dim < 2 && !wraps)
        return [bentPath(from, to, Math.abs(a[dim] - b[dim]) > 1 ? 0.16 : 0)];
    const angle = dim < 2 ? dim * Math.PI / 2 : [-0.25, 0.25, -0.12, 0.12, -0.38, 0.38][dim - 2] * Math.PI;
    const reach = pitch * 0.42 * ((a[dim] < b[dim]) !== wraps ? 1 : -1);
    const stub = (/** @type {Vertex} */ end, /** @type {number} */ length) =>
        bentPath(end, {...end, x: end.x + length * Math.cos(angle), y: end.y + length * Math.sin(angle)});
    return [stub(from, reach), stub(to, -reach)];
}

/** Planes of x and y, side by side.
 * @param {Scene} scene @returns {Layout} */
function gridLayout(scene) {
    const {shape, first, width} = scene, dims = shape.dims ?? [], planes = shape.size / dims[0] / dims[1];
    const across = dims[0] + 0.8, down = dims[1] + 0.8;
    const pitchAt = (/** @type {number} */ count) =>
        Math.min(64, width / (count * across), 640 / (Math.ceil(planes / count) * down));
    let columns = planes;
    for (let count = planes; count > 0; count--)
        columns = pitchAt(count) > pitchAt(columns) * 1.15 ? count : columns;
    const pitch = pitchAt(columns), left = (width - columns * across * pitch) / 2, heading = across * pitch > 60 ? 16
        : 0;
    /** @type {Caption[]} */
    const captions = [];
    const vertices = Array.from({length: shape.size}, (_, unit) => {
        let rest = unit;
        const cell = dims.map(size => [rest % size, rest = Math.floor(rest / size)][0]);
        const plane = Math.floor(unit / dims[0] / dims[1]), chip = first + unit * shape.unit_chips;
        const x = left + (plane % columns * across + 0.9) * pitch;
        const top = Math.floor(plane / columns) * (down * pitch + heading);
        if (planes > 1 && heading && !cell[0] && !cell[1])
            captions.push([x - pitch / 2, top + 10, `${dims.length > 3 ? 'plane' : 'z ='} ${cell.slice(2).join(', ')}`,
                'left']);
        const y = top + heading + (cell[1] + 0.7) * pitch;
        if (pitch >= 48 && chip < 1000)
            captions.push([x + cell[0] * pitch - 7, y - 12, `${chip}`, 'right']);
        return {x: x + cell[0] * pitch, y, size: pitch / 9, cell, isSwitch: false,
            name: `${rangesText('chip', [[chip, chip + shape.unit_chips - 1]])} at (${cell.join(', ')})`};
    });
    return {height: Math.ceil(planes / columns) * (down * pitch + heading), captions,
        vertexOf: chip => vertices[Math.floor((chip - first) / shape.unit_chips)],
        paths: (from, to) => gridPaths(scene, pitch, from, to)};
}

/** Sites' gateways on a circle, each with the top switches of its site outside it. Gateways are numbered last.
 * @param {Scene} scene @returns {Layout} */
function sitesLayout({fabric, links, width}) {
    const sorted = (/** @type {number[]} */ nodes) => [...new Set(nodes)].sort((a, b) => a - b);
    const gateways = sorted(links.map(({a, b}) => Math.max(a, b)));
    const tops = sorted(links.map(({a, b}) => Math.min(a, b))).filter(node => !gateways.includes(node));
    /** @type {Map<number, Vertex>} */
    const switches = new Map(), radius = 140;
    /** @type {Caption[]} */
    const captions = [];
    [tops, gateways].forEach((nodes, depth) =>
        switchVertices(fabric, nodes, CIRCLE_VERTICES_MAX, switches).forEach((vertex, i, ring) => {
            const angle = 2 * Math.PI * (i + 0.5) / ring.length, reach = radius * (depth ? 0.6 : 1);
            Object.assign(vertex, {x: width / 2 + reach * Math.sin(angle), y: radius + 20 - reach * Math.cos(angle),
                size: Math.min(8, 2 * reach / ring.length)});
            if (depth && ring.length <= 16)
                captions.push([vertex.x, vertex.y + 20, vertex.name, 'center']);
        }));
    return {height: 2 * radius + 40, captions, vertexOf: node => switches.get(node),
        paths: (from, to) => [bentPath(from, to)]};
}

/** @param {Scene} scene */
function layoutKind({fabric, shape, links}) {
    if (links.length && links.every(({a, b}) => Math.min(a, b) >= fabric.chips))
        return sitesLayout;
    if (shape.direct && (shape.dims?.length ?? 0) > 1)
        return gridLayout;
    return !shape.flat && links.some(({a, b}) => Math.max(a, b) >= fabric.chips) ? treeLayout
        : circleLayout;
}
