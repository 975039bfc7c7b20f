// Functions that tests run inside the page, so each stands alone. Canvases are found by their labels.
'use strict';

exports.texts = selector => [...document.querySelectorAll(selector)].map(element => element.textContent);

exports.cells = selector =>
    [...document.querySelectorAll(`${selector} tbody tr`)].map(row => [...row.cells].map(cell => cell.textContent));

/** `x` and `y` are shares of the width and the height. */
exports.colourAt = (label, x, y) => {
    const canvas = document.querySelector(`canvas[aria-label="${label}"]`);
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
    copy.drawImage(canvas, 0, 0);
    return [...copy.getImageData(x * canvas.width, y * canvas.height, 1, 1).data.slice(0, 3)];
};

/** The share of a canvas that has one colour; with null, any colour that is not a grey. */
exports.colourShare = (label, colour) => {
    const canvas = document.querySelector(`canvas[aria-label="${label}"]`);
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
    copy.drawImage(canvas, 0, 0);
    const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
    let cover = 0;
    for (let i = 0; i < data.length; i += 4) {
        const pixel = [data[i], data[i + 1], data[i + 2]];
        if (colour ? pixel.every((part, j) => Math.abs(part - colour[j]) < 60 && Math.abs(pixel[0] - colour[0]) < 20)
            : Math.max(...pixel) - Math.min(...pixel) > 45)
            cover += data[i + 3] / 255;
    }
    return cover / canvas.width / canvas.height;
};

exports.chartData = label =>
    Chart.getChart(document.querySelector(`canvas[aria-label="${label}"]`)).data.datasets.map(({data}) => [...data]);

/** The tooltip at a point of a canvas. */
exports.hover = (label, x, y) => {
    const canvas = document.querySelector(`canvas[aria-label="${label}"]`), box = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent('mousemove', {clientX: box.x + x * box.width, clientY: box.y +
        y * box.height}));
    return document.querySelector('.tooltip').textContent;
};

exports.click = text => [...document.querySelectorAll('button')].find(button => button.textContent === text).click();

exports.choose = (label, choice) => {
    const menu = [...document.querySelectorAll('label')].find(each => each.firstChild.data === label).lastChild;
    menu.value = choice;
    menu.dispatchEvent(new Event('change'));
};

/** A chart's labels along its axis, and those of its lines. */
exports.chartLabels = label => {
    const {data} = Chart.getChart(document.querySelector(`canvas[aria-label="${label}"]`));
    return {axis: data.labels, lines: data.datasets.map(line => line.label)};
};

exports.focused = () => `${document.activeElement.tagName} ${document.activeElement.textContent}`;
