// What the cooling's sensors read over time.
'use strict';

/** The charts, in the order in which a leak shows. Each has the sensors of one owner and quantity.
 * @type {[string, string][]} */
const SENSOR_CHARTS = [['rack.drip_tray', 'Leak tray'], ['cdu.coolant', 'Coolant in the loop'],
    ['rack.flow', 'Flow through racks'], ['cdu.flow', 'Flow from CDUs'], ['rack.pressure', 'Pressure across racks'],
    ['cdu.pressure', 'Pressure across pumps'], ['cdu.supply_temperature', 'Supply temperature'],
    ['rack.return_temperature', 'Return temperature'], ['rack.throttled', 'Throttled chips'],
    ['rack.chip_power', 'Power of each rack’s chips'], ['cdu.stopped_pumps', 'Stopped pumps']];

/** @param {Element} parent @param {Run} run @param {Details} details */
function showSensors(parent, run, {sensors, events}) {
    if (!sensors.length)
        return;
    const box = section(parent, 'sensors', 'Cooling sensors'), grid = el('div.charts');
    const end_s = highest(sensors.map(({points}) => points[points.length - 1][0]));
    const charts = SENSOR_CHARTS.map(([key, title]) =>
        ({title, frame: el('div'), own: sensors.filter(({name}) => name.replace(/\d+/, '') === key)}))
        .filter(({own}) => own.length);
    box.append(el('p.note', 'These are the readings that an operator would see, with their noise. Point at one for ' +
        `its time.${sensors.some(({peers}) => peers > 4) ? ' Each chart has the four that changed most.' : ''}`));
    const marks = markedEvents(run, events), time = timesAlike([end_s]);
    const firsts = marks.filter(([, kind], index) => marks.findIndex(mark => mark[1] === kind) === index);
    if (marks.length)
        box.append(el('p', 'Dashed lines: ',
            firsts.map(([time_s, kind]) => `${kind} at ${time(time_s)}`).join(', '), '.'));
    box.append(grid);
    grid.append(...charts.map(({frame}) => frame));
    for (const {title, frame, own} of charts) {
        const unit = own[0].unit === 'C' ? '°C' : own[0].unit;
        const lines = own.map(({name, points}, index) =>
            ({label: name.split('.')[0], colour: SPARE_COLOURS[index], points}));
        frame.append(el('h3', title));
        timeChart(frame, title, lines, end_s, value => unit === 'W' ? metric(value, unit)
            : `${figure(value, 4)} ${unit}`,
            {events: marks, named: false, left: 76});
    }
}
