// Building blocks of the page. Text only ever enters as text nodes, so a name from a scenario cannot become markup.
'use strict';

/** @typedef {Node|string|null|undefined|false} Child */

/** @param {string} tagAndClass such as "p.note" @param {...Child} children */
function el(tagAndClass, ...children) {
    const [tag, ...classes] = tagAndClass.split('.');
    const element = document.createElement(tag);
    element.classList.add(...classes);
    for (const child of children)
        if (child)
            element.append(child);
    return element;
}

/** Text in which `backticks` enclose code.
 * @param {string} text */
function prose(text) {
    return text.split(/`([^`]+)`/).map((part, index) => index % 2 ? el('code', part) : part);
}

/** @param {string} tag @param {Record<string, string|number>} attributes @param {...(Node|string)} children */
function svg(tag, attributes, ...children) {
    const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
    for (const [name, value] of Object.entries(attributes))
        element.setAttribute(name, `${value}`);
    element.append(...children);
    return element;
}

/** Adds a section, which the page's header links to.
 * @param {Element} parent @param {string} id @param {string} title */
function section(parent, id, title) {
    const element = el('section', el('h2', title));
    element.id = id;
    parent.append(element);
    return element;
}

/** @param {string} text @param {() => void} act */
function button(text, act) {
    const element = el('button', text);
    element.addEventListener('click', act);
    return element;
}

/** @param {string} label @param {string[]} choices @param {(index: number) => void} choose @param {number} [chosen] */
function menu(label, choices, choose, chosen = 0) {
    const select = document.createElement('select');
    choices.forEach(choice => select.append(el('option', choice)));
    select.selectedIndex = chosen;
    select.addEventListener('change', () => choose(select.selectedIndex));
    return el('label', label, select);
}

/** @param {string} summary @param {...Child} children */
function folded(summary, ...children) {
    return el('details', el('summary', summary), ...children);
}

/** @param {string} colour */
function swatch(colour) {
    const element = el('i.swatch');
    element.style.background = colour;
    return element;
}

/** @param {[string, string][]} entries names and colours */
function legend(entries) {
    return el('div.legend', ...entries.map(([name, colour]) => el('span', swatch(colour), name)));
}

/** @param {string} low @param {string} high */
function heatLegend(low, high) {
    const ramp = el('i.ramp');
    ramp.style.background = `linear-gradient(90deg, ${HEAT_STOPS.map(stop => `rgb(${stop})`)})`;
    return el('div.legend', el('span', low, ramp, high));
}

/** @param {[string, string, string?][]} figures each a name, a value and perhaps a remark */
function tiles(figures) {
    return el('div.tiles', ...figures.map(([name, value, remark]) =>
        el('div.tile', el('span', name), el('b', value), remark && el('small', remark))));
}

/** @param {Child[]} headings @param {Child[][]} rows */
function table(headings, rows) {
    const body = el('tbody');
    rows.forEach(row => body.append(el('tr', ...row.map(cell => el('td', cell)))));
    return el('div.scroll', el('table', el('thead', el('tr', ...headings.map(heading => el('th', heading)))), body));
}

/** Shows what `describe` says of the point under the pointer.
 * @param {HTMLElement} element @param {(x: number, y: number) => ?string} describe */
function withTooltip(element, describe) {
    const tip = /** @type {HTMLElement} */ (document.querySelector('.tooltip'));
    element.addEventListener('mousemove', event => {
        const text = event.buttons ? null : describe(event.offsetX, event.offsetY);
        tip.hidden = !text;
        tip.textContent = text;
        tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
        tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
    });
    element.addEventListener('mouseleave', () => tip.hidden = true);
}

/** Lets the keyboard reach an element, on which each of these keys then acts.
 * @param {HTMLElement} element @param {Record<string, () => void>} actions */
function withKeys(element, actions) {
    element.tabIndex = 0;
    element.addEventListener('keydown', event => {
        if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key))
            return;
        event.preventDefault();
        actions[event.key]();
    });
}

/** As on a phone.
 * @param {Element} element */
function isNarrow(element) {
    return element.clientWidth < 560;
}

/** @typedef {CanvasRenderingContext2D} Pen */

/** Adds a canvas as wide as its parent, which is painted now and whenever that width changes.
 * @param {Element} parent @param {string} label
 * @param {(width: number) => number} heightAt @param {(pen: Pen, width: number, height: number) => void} paint */
function drawing(parent, label, heightAt, paint) {
    const canvas = document.createElement('canvas');
    canvas.className = 'drawing';
    canvas.setAttribute('role', 'img');
    canvas.setAttribute('aria-label', label);
    parent.append(canvas);
    let width = 0;
    const redraw = () => {
        width = canvas.clientWidth;
        if (!width)
            return;
        const height = heightAt(width), pen = /** @type {Pen} */ (canvas.getContext('2d'));
        canvas.style.height = `${height}px`;
        canvas.width = width * devicePixelRatio;
        canvas.height = height * devicePixelRatio;
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = FONT;
        pen.textBaseline = 'middle';
        paint(pen, width, height);
    };
    redraw();
    new ResizeObserver(() => canvas.clientWidth !== width && requestAnimationFrame(redraw)).observe(canvas);
    return {canvas, redraw};
}

/** @param {Pen} pen @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
function write(pen, text, x, y, align, colour = MUTED) {
    pen.fillStyle = colour;
    pen.textAlign = align;
    pen.fillText(text, x, y);
}

/** Round times from `from_s` to `to_s`, written at height `y` between `left` and `right`.
 * @param {Pen} pen @param {number} from_s @param {number} to_s @param {number} left @param {number} right
 * @param {number} y */
function timeAxis(pen, from_s, to_s, left, right, y) {
    const [unit_s, unit] = timeUnit(to_s), rough = (to_s - from_s) / unit_s / Math.max(2.5, (right - left) / 110);
    if (!(rough > 0))
        return;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find(factor => factor * power >= rough) ?? 10);
    for (let tick = Math.ceil(from_s / unit_s / step); tick * step * unit_s <= to_s; tick++) {
        const x = left + (tick * step * unit_s - from_s) / (to_s - from_s) * (right - left);
        write(pen, `${figure(Math.abs(tick * step), 12)} ${unit}`, x, y, x > right - 25 ? 'right' : 'center');
    }
}
