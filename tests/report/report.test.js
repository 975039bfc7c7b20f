// The report in a browser: each kind of run is drawn with no console message and no request, and shows what it should.
'use strict';
const assert = require('node:assert/strict');
const {spawnSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {test} = require('node:test');
const {Browser} = require('./browser.js');
const {texts, cells, colourAt, colourShare, chartData, choose, click, hover} = require('./in_page.js');

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'podsim-report-'));
const COMPUTE = [76, 132, 216], CALL = [242, 158, 56], UNENDED = [217, 45, 32], FULL = [178, 24, 43];
let browser;

function podsim(...words) {
    const {status, stdout, stderr} = spawnSync(process.env.PODSIM, words, {encoding: 'utf8'});
    assert.ok(status === 0 || (status === 1 && words[0] === 'run'), `${words.join(' ')}: ${stderr}`);
    return stdout;
}

/** Adds a scenario, or the example of that name, to the database `name`, and returns its summary. */
function run(name, scenario, ...options) {
    const file = typeof scenario === 'string' ? `scenarios/${scenario}.yaml` : path.join(folder, `${name}.json`);
    if (typeof scenario !== 'string')
        fs.writeFileSync(file, JSON.stringify(scenario));
    return JSON.parse(podsim('run', file, '--json', '-o', path.join(folder, `${name}.db`), ...options));
}

async function open(name) {
    const page = path.join(folder, `${name}.html`);
    podsim('report', path.join(folder, `${name}.db`), '-o', page);
    await browser.open(page);
    assert.deepEqual(browser.problems, []);
    assert.doesNotMatch(await browser.call(() => document.body.innerText), /NaN|undefined|Infinity|\[object/);
    if (process.env.SHOTS)
        fs.writeFileSync(path.join(process.env.SHOTS, `${name}.png`), await browser.picture());
}

function near(actual, expected, tolerance) {
    assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

const inPage = (...call) => browser.call(...call);
const tier = (kind, more) => ({kind, bandwidth: '1 GB/s', latency: 0, ...more});
const onSwitch = (size, workload, more) => ({system: {fabric: [tier('switch', {size})]}, workload, ...more});

const CASES = {
    async 'training shows the figures of its summary'() {
        const summary = run('training', 'examples/llama3-70b');
        await open('training');
        assert.match((await inPage(texts, '.verdict'))[0], new RegExp(`${(100 * summary.mfu).toFixed(1)}% MFU`));
        const share = await inPage(() => {
            const bar = document.querySelector('#headline .bar');
            return bar.firstChild.offsetWidth / bar.offsetWidth;
        });
        near(share, summary.breakdown.compute_s / summary.step_time_s, 0.01);
        assert.match((await inPage(texts, '#topology h3')).join(), /switch of 8 chips.*fat-tree of 8 units/);
        assert.match(await inPage(() => document.querySelector('footer').textContent),
            /Chart.js Contributors[^]*Permission/);
    },

    async 'the timeline is to scale, and zooms'() {
        // 3 s of compute, and then 1 GB at 1 GB/s.
        run('timeline', onSwitch(2, {kind: 'program',
            ops: [{op: 'compute', time: 3, name: 'think'}, {op: 'broadcast', root: 0, size: 1e9,
                algorithm: 'direct'}]}));
        await open('timeline');
        const callShare = async () => {
            const call = await inPage(colourShare, 'Timeline by rank', CALL);
            return call / (call + await inPage(colourShare, 'Timeline by rank', COMPUTE));
        };
        near(await callShare(), 0.25, 0.01);
        assert.match(await inPage(hover, 'Timeline by rank', 0.5, 0.3), /rank 0\nthink\n.*\n3 s, from 0 s/);
        await inPage(click, 'Zoom in'); // to 1.2 s to 2.8 s
        assert.equal(await callShare(), 0);
        await inPage(click, 'Whole run');
        near(await callShare(), 0.25, 0.01);
    },

    async 'merged operations keep their shares of the time'() {
        const ops = [{op: 'compute', time: 3e-3}, {op: 'broadcast', root: 0, size: 1e6, algorithm: 'direct'}];
        // Each of twelve runs has a twelfth of the room.
        run('merged', onSwitch(2, {kind: 'program', ops: [{op: 'repeat', times: 30000, ops}]}));
        for (let other = 0; other < 11; other++)
            run('merged', onSwitch(2, {kind: 'program', ops: [{op: 'compute', time: 1000}]}));
        await open('merged');
        assert.match((await inPage(texts, '#timeline .note')).join(), /Short operations are merged/);
        const call = await inPage(colourShare, 'Timeline by rank', CALL);
        near(call / (call + await inPage(colourShare, 'Timeline by rank', COMPUTE)), 0.25, 0.04);
    },

    async 'traffic heats just the links that it crosses'() {
        // Chips 0 and 1 share the link into chip 2 for 2 s; then chip 1 has it alone for 2 s.
        run('traffic', onSwitch(4, {kind: 'traffic', messages: [{src: 0, dst: 2, size: 1e9},
            {src: 1, dst: 2, size: 3e9}]}),
            '--detail', 'messages');
        await open('traffic');
        const seen = new Set();
        for (let x = 0.4; x < 0.7; x += 0.005)
            seen.add(await inPage(hover, 'Links of tier 0', x, 0.5));
        assert.deepEqual([...seen].filter(Boolean).map(text => text.replace(' – t0.switch0\n', ': ')),
            ['chip 0: mean 25.0%, peak 50.0%', 'chip 1: mean 75.0%, peak 100.0%', 'chip 2: mean 100.0%, peak 100.0%',
                'chip 3: mean 0.0%, peak 0.0%']);
        const [all, busiest] = await inPage(chartData, 'Use of tier 0');
        all.forEach(point => near(point.y, 2 / 8, 1e-3));
        busiest.forEach(point => near(point.y, 1, 1e-3));
        assert.deepEqual(await inPage(colourAt, 'Busiest links of tier 0', 0.6, 0.05), FULL);
        assert.equal(await inPage(hover, 'Messages over time', 0.9, 0.4), '1 → 2\n3 GB in 4 s, sent at 0 s');
    },

    async 'every kind of tier is drawn'() {
        fs.writeFileSync(path.join(folder, 'links.csv'),
            'from,to,bandwidth,latency\n0,a,1e9,0\n1,a,1e9,0\n2,b,1e9,0\n3,b,1e9,0\na,b,1e9,0\n1,2,1e8,0\n');
        const fabrics = [
            [tier('ring', {size: 4}), tier('torus', {dims: [4, 3]})],
            [tier('full-mesh', {size: 4}), tier('mesh', {dims: [2, 3, 2]})],
            [tier('pcie-tree', {size: 4, leaf: 2}), tier('full-mesh', {dims: [3, 3]})],
            [tier('switch', {size: 2}), tier('fat-tree', {size: 16, leaf: 4, routing: 'ecmp'})],
            [{kind: 'links', file: 'links.csv'}, tier('dragonfly', {size: 12, leaf: 2, group: 2, global_links: 1})],
            [tier('hyperx', {size: 8, routers: [2, 2]}), tier('long-haul', {size: 3, distance_km: 1})],
        ];
        fabrics.forEach((fabric, index) =>
            run('tiers', {name: `f${index}`, system: {fabric}, workload: {kind: 'collective', op: 'all_to_all',
                size: 1e6}}));
        await open('tiers');
        for (const [index, fabric] of fabrics.entries()) {
            await inPage(choose, 'One run in full', `f${index}`);
            await browser.settle();
            for (const [level, {kind}] of fabric.entries()) {
                assert.match((await inPage(texts, '#topology h3'))[level], new RegExp(`: ${kind} of`));
                assert.ok(await inPage(colourShare, `Links of tier ${level}`, null) > 0.0005,
                    `${kind} has no warm links`);
            }
            await inPage(choose, 'Heat', 'peak of any window');
        }
    },

    async 'a hang has its wait-for graph'() {
        run('hang', onSwitch(4, {kind: 'program', groups: {pair: {ranks: [0, 3]}}, ops: [{op: 'compute', time: 1},
            {ranks: '0-2', op: 'all_reduce', size: 64}, {op: 'barrier', group: 'pair'}, {ranks: 3, op: 'all_reduce',
                size: 64}]}));
        await open('hang');
        assert.match((await inPage(texts, '.verdict'))[0], /The job hung at 1 s: cyclic-wait/);
        assert.deepEqual((await inPage(texts, '.waits .ranks.at-fault .first')).sort(), ['rank 0', 'rank 3']);
        assert.deepEqual(await inPage(texts, '.waits .ranks:not(.at-fault) .first'), ['ranks 1–2']);
        for (const [selector, count] of [['.call', 2], ['.waits-in', 3], ['.needs', 2]])
            assert.equal((await inPage(texts, `.waits ${selector}`)).length, count, selector);
        assert.ok(await inPage(colourShare, 'Timeline by rank', UNENDED) > 0.03);
    },

    async 'a clogged plate is the hot row'() {
        const summary = run('cooling', {system: {preset: 'gb200-nvl72', chips: 8},
            workload: {kind: 'program', ops: [{op: 'compute', time: 300}]},
            faults: [{at: 60, kind: 'cold-plate-clog', chip: 5, factor: 0.3}]});
        await open('cooling');
        const [hottest] = await inPage(chartData, 'Chip temperature');
        near(Math.max(...hottest.map(point => point.y)), summary.cooling.peak_celsius, 0.5);
        const celsius = async chip => +/([\d.]+) °C/.exec(await inPage(hover, 'Temperature by chip', 0.9,
            (chip + 0.5) / 9.5))[1];
        assert.ok(await celsius(5) > await celsius(4) + 3);
        assert.deepEqual((await inPage(cells, '#events'))[0].slice(0, 3), ['60 s', 'cold-plate-clog', 'chip 5']);
        assert.match((await inPage(texts, '#findings .finding')).join(), /cold-plate.*chip 5.*straggler.*same loss as cold-plate/i);
    },

    async 'campaigns are ranked by goodput, with intervals'() {
        const [poor, good] = ['switch', 'torus'].map(name =>
            run('campaign', 'examples/link-failures', '--case', name, '--set', 'campaign.replicas=4').campaign);
        await open('campaign');
        assert.deepEqual((await inPage(cells, '.runs')).map(row => row[0]), ['torus', 'switch']);
        assert.deepEqual(await inPage(chartData, 'Goodput with 95% intervals'),
            [[good, poor].map(({goodput}) => goodput.mean), [good, poor].map(({goodput}) =>
                [goodput.low, goodput.high])]);
        assert.match((await inPage(texts, '#campaign .legend'))[0], /useful work.*checkpoints/);
    },

    async 'runs are compared, and set against cost'() {
        // A ring all-reduce of 2 GB between two chips moves 2 GB each way.
        const scenario = onSwitch(2, {kind: 'collective', op: 'all_reduce', size: 2e9, algorithm: 'ring'});
        const costs = [1e9, 4e9, 2e9].map(rate =>
            run('comparison', scenario, '--set', `system.fabric.0.bandwidth=${rate / 1e9} GB/s`).network.cost_usd);
        await open('comparison');
        assert.deepEqual((await inPage(cells, '.runs')).map(row => row.slice(0, 4).join()),
            ['bandwidth 4 GB/s,completed,500 ms,1.000×',
            'bandwidth 2 GB/s,completed,1 s,2.000×', 'bandwidth 1 GB/s,completed,2 s,4.000×']);
        const points = (await inPage(chartData, 'Time against cost')).flat().sort((a, b) => a.y - b.y);
        assert.deepEqual(points.map(({x, y}) => [x, y]), [[costs[1], 0.5], [costs[2], 1], [costs[0], 2]]);
        assert.deepEqual(await inPage(chartData, 'Result against a setting'), [[2, 1, 0.5]]);
        await inPage(click, 'bandwidth 1 GB/s');
        await browser.settle();
        assert.match((await inPage(texts, '#headline .verdict'))[0], /takes 2 s/);
    },

    async 'names stay text'() {
        const name = '</script><!--<img src="x.png"><b>&amp; \u2028 ü';
        const scenario = onSwitch(2, {kind: 'program', groups: {[name]: {ranks: [0, 1]}},
            ops: [{op: 'compute', time: 1, name}, {ranks: 0, op: 'barrier', group: name}]}, {name});
        run('names', scenario);
        run('names', scenario, '--detail', 'summary');
        await open('names');
        assert.deepEqual(await inPage(texts, 'h1'), [name]);
        assert.deepEqual(await inPage(texts, 'img, h1 *'), []);
        assert.ok((await inPage(texts, '#diagnosis .cost'))[0].includes(name));
        assert.ok((await inPage(hover, 'Timeline by rank', 0.5, 0.3)).includes(name));
    },

    async '16,384 chips are drawn in groups'() {
        run('large', {system: {preset: 'dgx-h100', chips: 16384}, workload: {kind: 'training', model: 'llama3-8b',
            seq_len: 2048, global_batch: 2048, micro_batch: 1, parallel: {tp: 8}}});
        await open('large');
        assert.ok(fs.statSync(path.join(folder, 'large.html')).size < 1e6);
        assert.match((await inPage(texts, '#topology .note')).join(), /one of 2,048 domains/);
        assert.ok(await inPage(colourShare, 'Links of tier 1', null) > 0.01);
    },
};

test('report', {timeout: 300000}, async context => {
    browser = await Browser.start(path.join(folder, 'profile'));
    try {
        for (const [name, check] of Object.entries(CASES))
            await context.test(name, async () => {
                await check();
                assert.deepEqual(browser.problems, []);
            });
    } finally {
        await browser.close();
        fs.rmSync(folder, {recursive: true, maxRetries: 5});
    }
});
