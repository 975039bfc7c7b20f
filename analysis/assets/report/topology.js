// Each tier of the fabric, drawn with the heat of its links.
'use strict';

/** @typedef {'mean'|'peak'} Measure */
/** @typedef {{measure: Measure, top: number, named: Set<string>}} Shading  `named` are links that findings name. */

/** @param {Tier} tier */
function tierTitle({shape}) {
    const size = (shape.dims?.length ?? 0) > 1 ? shape.dims?.join(' × ') : whole(shape.size);
    const units = shape.unit_chips > 1 ? `units of ${shape.unit_chips} chips` : 'chips';
    return `Tier ${shape.index}: ${shape.kind} of ${size} ${units}${shape.technology ? ` (${shape.technology})` : ''}`;
}

/** A tier's links, by domain. A link between switches belongs to the domain of the chips that they reach.
 * @param {Fabric} fabric @param {Tier} tier */
function linksByDomain(fabric, {shape, links: packed}) {
    /** @type {Link[][]} */
    const domains = Array.from({length: Math.ceil(fabric.chips / shape.domain_chips)}, () => []);
    /** @type {Link[]} */
    let open = [];
    for (let i = 0, a = 0, b = 0; i < packed.length; i += 4)
        open.push({a: a += packed[i], b: b += packed[i + 1], mean: packed[i + 2] / 1e4, peak: packed[i + 3] / 1e4});
    if (domains.length === 1)
        return [open];
    /** @type {Map<number, number>} */
    const known = new Map();
    const domainOf = (/** @type {number} */ node) =>
        node < fabric.chips ? Math.floor(node / shape.domain_chips) : known.get(node);
    for (let before = Infinity; open.length < before;) {
        before = open.length;
        open = open.filter(link => {
            const domain = domainOf(link.a) ?? domainOf(link.b);
            if (domain === undefined)
                return true;
            known.set(link.a, domain).set(link.b, domain);
            domains[domain].push(link);
            return false;
        });
    }
    return domains;
}

/** @param {Fabric} fabric @param {Link} link */
function linkKey(fabric, {a, b}) {
    return [a, b].map(node => node < fabric.chips ? `${node}` : nodeName(fabric, node)).sort().join('\n');
}

/** Joins the links between each pair of vertices, coolest first.
 * @param {Link[]} links @param {Layout} layout
 * @param {Measure} measure */
function joinLinks(links, layout, measure) {
    /** @type {Map<Vertex, Map<Vertex, Edge>>} */
    const byEnds = new Map();
    /** @type {Edge[]} */
    const edges = [];
    for (const link of links) {
        const from = layout.vertexOf(Math.min(link.a, link.b)), to = layout.vertexOf(Math.max(link.a, link.b));
        if (!from || !to)
            continue;
        const others = byEnds.get(from) ?? new Map(), edge = others.get(to) ?? {from, to, link, count: 0};
        byEnds.set(from, others.set(to, edge));
        if (!byEnds.has(to))
            byEnds.set(to, new Map());
        if (link[measure] > edge.link[measure])
            edge.link = link;
        if (from === to)
            from.inner = edge.link;
        else if (!edge.count)
            edges.push(edge);
        edge.count++;
    }
    return {vertices: [...byEnds.keys()], edges: edges.sort((a, b) => a.link[measure] - b.link[measure])};
}

/** @typedef {{vertices: Vertex[], edges: Edge[], layout: Layout}} Picture */

/** @param {Pen} pen @param {Picture} picture @param {Shading} shading @param {Vertex[]} ringed */
function paintPicture(pen, {vertices, edges, layout}, {measure, top}, ringed) {
    const thickness = edges.length > 1500 ? 1 : edges.length > 200 ? 1.5 : 2.5;
    pen.lineCap = 'round';
    for (const {from, to, link} of edges) {
        pen.strokeStyle = heat(link[measure] / top);
        pen.lineWidth = thickness * (0.7 + 0.6 * link[measure] / top);
        pen.beginPath();
        for (const [x1, y1, controlX, controlY, x2, y2] of layout.paths(from, to)) {
            pen.moveTo(x1, y1);
            pen.quadraticCurveTo(controlX, controlY, x2, y2);
        }
        pen.stroke();
    }
    for (const {x, y, size, isSwitch, inner} of vertices.filter(vertex => vertex.size > 1.2)) {
        pen.fillStyle = inner ? heat(inner[measure] / top) : isSwitch ? INK : MUTED;
        pen.beginPath();
        if (isSwitch)
            pen.rect(x - size * 1.2, y - size * 0.8, size * 2.4, size * 1.6);
        else
            pen.arc(x, y, size, 0, 2 * Math.PI);
        pen.fill();
    }
    pen.strokeStyle = RED;
    pen.lineWidth = 2;
    for (const {x, y, size} of ringed) {
        pen.beginPath();
        pen.arc(x, y, size + 6, 0, 2 * Math.PI);
        pen.stroke();
    }
    layout.captions.forEach(([x, y, text, align]) => write(pen, text, x, y, align));
}

/** @param {Picture} picture @param {number} x @param {number} y */
function vertexAt({vertices}, x, y) {
    return vertices.find(vertex => Math.hypot(vertex.x - x, vertex.y - y) <= vertex.size * 1.3);
}

/** The nearest edge, if it is near; the hottest on a tie.
 * @param {Picture} picture @param {number} x @param {number} y */
function edgeAt({edges, layout}, x, y) {
    let nearest, least = 5;
    for (const edge of edges) {
        for (const [x1, y1, controlX, controlY, x2, y2] of layout.paths(edge.from, edge.to)) {
            const along = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2);
            const t = Math.max(0, Math.min(1, along)), u = 1 - t;
            const distance = Math.hypot(u * u * x1 + 2 * u * t * controlX + t * t * x2 - x,
                u * u * y1 + 2 * u * t * controlY + t * t * y2 - y);
            if (distance <= least)
                [nearest, least] = [edge, distance];
        }
    }
    return nearest;
}

/** @param {Fabric} fabric @param {Link} link */
function linkText(fabric, {a, b, mean, peak}) {
    return `${nodeName(fabric, a)} – ${nodeName(fabric, b)}\nmean ${usage(mean)}, peak ${usage(peak)}`;
}

/** Draws some chips of a domain. In a tree, a click on a mark that stands for several chips opens it.
 * @param {Element} box @param {Omit<Scene, 'width'>} domain @param {Shading} shading */
function showDomain(box, domain, shading) {
    const {fabric, links} = domain, scene = {...domain, width: 0}, arrange = layoutKind(scene);
    const named = shading.named.size ? links.filter(link => shading.named.has(linkKey(fabric, link))) : [];
    /** @type {Picture} */
    let picture;
    const {canvas, redraw} = drawing(box, `Links of tier ${scene.shape.index}`, width => {
        const layout = arrange({...scene, width});
        picture = {...joinLinks(links, layout, shading.measure), layout};
        return layout.height;
    }, pen => paintPicture(pen, picture, shading,
        named.flatMap(({a, b}) => [a, b].flatMap(node => picture.layout.vertexOf(node) ?? []))));
    const opens = (/** @type {Vertex|undefined} */ vertex) =>
        arrange === treeLayout && vertex?.chips && vertex.chips[1] > vertex.chips[0] ? vertex.chips : null;
    const focus = (/** @type {number[]} */ [first, last]) => {
        Object.assign(scene, {first, last});
        const whole = first === domain.first && last === domain.last;
        if (whole && document.activeElement === back)
            Object.assign(canvas, {tabIndex: -1}).focus({preventScroll: true});
        back.hidden = whole;
        redraw();
    };
    const back = Object.assign(button('Back to the whole', () => focus([domain.first, domain.last])), {hidden: true});
    box.append(back);
    canvas.addEventListener('click', event => {
        const chips = opens(vertexAt(picture, event.offsetX, event.offsetY));
        if (chips)
            focus(chips);
    });
    withTooltip(canvas, (x, y) => {
        const vertex = vertexAt(picture, x, y), edge = vertex ? null : edgeAt(picture, x, y);
        if (vertex)
            return vertex.name + (vertex.inner ? `\nhottest link within: ${linkText(fabric, vertex.inner)}` : '') +
                (opens(vertex) ? '\nClick to open' : '');
        return edge ? (edge.count > 1 ? `hottest of ${whole(edge.count)} links: ` : '') + linkText(fabric, edge.link)
            : null;
    });
}

/** A cell for each domain, with the heat of its hottest link.
 * @param {Element} box @param {number[]} heats @param {number} top @param {number} first
 * @param {(domain: number) => void} choose */
function showDomainPicker(box, heats, top, first, choose) {
    const side = heats.length > 4096 ? 4 : heats.length > 256 ? 8 : 16;
    let columns = 1, chosen = first;
    const {canvas, redraw} = drawing(box, 'Domains', width => {
        columns = 2 ** Math.floor(Math.log2(width / side));
        return Math.ceil(heats.length / columns) * side + 2;
    }, pen => {
        const corner = (/** @type {number} */ domain) => [domain % columns * side + 1,
            Math.floor(domain / columns) * side + 1];
        heats.forEach((share, domain) => {
            const [x, y] = corner(domain);
            pen.fillStyle = heat(share / top);
            pen.fillRect(x, y, side - 1, side - 1);
        });
        const [x, y] = corner(chosen);
        pen.lineWidth = 2;
        pen.strokeRect(x, y, side - 1, side - 1);
    });
    /** @param {number} x @param {number} y */
    const domainAt = (x, y) => x < columns * side ? Math.floor(y / side) * columns + Math.floor(x / side) : Infinity;
    withTooltip(canvas, (x, y) => domainAt(x, y) in heats
        ? `domain ${domainAt(x, y)}: hottest link ${usage(heats[domainAt(x, y)])}\nClick to draw it` : null);
    const step = (/** @type {number} */ by) => () => chosen + by in heats && (choose(chosen += by), redraw());
    withKeys(canvas, {ArrowLeft: step(-1), ArrowRight: step(1)});
    canvas.addEventListener('click', ({offsetX, offsetY}) => {
        if (!(domainAt(offsetX, offsetY) in heats))
            return;
        choose(chosen = domainAt(offsetX, offsetY));
        redraw();
    });
}

/** @param {Element} box @param {Fabric} fabric @param {Tier} tier @param {Link[][]} domains @param {Shading} shading */
function showTier(box, fabric, tier, domains, shading) {
    const {shape} = tier, caption = el('p.note'), frame = el('div'), kept = tier.links.length / 4;
    const heats = domains.map(links => Math.max(0, highest(links.map(link => link[shading.measure]))));
    const choose = (/** @type {number} */ domain) => {
        const first = domain * shape.domain_chips, last = Math.min(fabric.chips, first + shape.domain_chips) - 1;
        caption.textContent = `${counted(tier.link_count, 'link')} carried ${metric(tier.bytes, 'B')}; hottest link: ` +
            `${usage(highest(heats))}.${kept < tier.link_count ? ` Only the ${whole(kept)} busiest are drawn.` : ''}` +
            (domains.length > 1 ? ` Each square is one of ${whole(domains.length)} domains; ` +
                `below is domain ${domain}, with ${rangesText('chip', [[first, last]])}.` : '');
        frame.replaceChildren();
        showDomain(frame, {fabric, shape, links: domains[domain], first, last}, shading);
    };
    const named = shading.named.size
        ? domains.findIndex(links => links.some(link => shading.named.has(linkKey(fabric, link)))) : -1;
    const first = named >= 0 ? named : heats.indexOf(highest(heats));
    box.append(el('h3', tierTitle(tier)), caption);
    if (domains.length > 1)
        showDomainPicker(box, heats, shading.top, first, choose);
    box.append(frame);
    choose(first);
}

/** @param {Element} parent @param {Details} details */
function showTopology(parent, {fabric, words}) {
    const tiers = fabric?.tiers.filter(tier => tier.link_count > 0) ?? [];
    if (!fabric || !tiers.length)
        return;
    const box = section(parent, 'topology', 'Topology'), body = el('div'), key = el('div');
    const domains = tiers.map(tier => linksByDomain(fabric, tier));
    const named = new Set(words.analysis.findings.flatMap(({where}) =>
        where?.link ? [where.link.map(String).sort().join('\n')] : []));
    const show = (/** @type {Measure} */ measure) => {
        const hottest = highest(domains.flat(2).map(link => link[measure]));
        const top = heatTop(hottest);
        key.replaceChildren(heatLegend('0%', `${percent(top, 0)} of a link’s bandwidth`));
        body.replaceChildren();
        tiers.forEach((tier, index) => showTier(body, fabric, tier, domains[index], {measure, top, named}));
    };
    const stubs = tiers.some(({shape}) => shape.direct && (shape.dims?.length ?? 0) > (shape.wraps ? 1 : 2));
    const reading = ['A line has the colour of the hottest link that it stands for, in its busier direction.',
        'Grey is unused. Parallel links or switches that act as one are drawn and counted once.',
        stubs && 'Stubs are links that wrap round or, if slanted, lead to another plane.',
        named.size > 0 && 'Red rings mark the ends of links that findings name.'];
    const measures = menu('Heat', ['mean over the run', 'peak of any window'], index => show(index ? 'peak' : 'mean'));
    box.append(el('div.controls', measures, key), body, el('p.note', reading.filter(Boolean).join(' ')));
    show('mean');
}
