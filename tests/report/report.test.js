// The report in a browser: each kind of run is drawn with no console message and no request, and shows what it should.
'use strict';
const assert = require('node:assert/strict');
const {spawnSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {test} = require('node:test');
const {Browser} = require('./browser.js');
const {texts, cells, colourAt, colourShare, chartData, chartLabels, choose, click, focused,
    hover} = require('./in_page.js');

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'podsim-report-'));
const COMPUTE = [76, 132, 216], CALL = [242, 158, 56], UNENDED = [217, 45, 32], FULL = [178, 24, 43];
const WAITING = [207, 213, 222];
let browser;

function podsim(...words) {
    const {status, stdout, stderr} = spawnSync(process.env.PODSIM, words, {encoding: 'utf8', maxBuffer: 1e8});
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

/** Sweeps scenarios into the database `name`. */
function sweep(name, scenarios, ...options) {
    const files = scenarios.map((scenario, index) => {
        fs.writeFileSync(path.join(folder, `${name}${index}.json`), JSON.stringify(scenario));
        return path.join(folder, `${name}${index}.json`);
    });
    return podsim('sweep', ...files, '-o', path.join(folder, `${name}.db`), ...options);
}

/** Runs a command of the page in a shell, as if it were pasted there. */
function paste(command, cwd) {
    const env = {...process.env, PATH: `${path.dirname(process.env.PODSIM)}:${process.env.PATH}`};
    const {stdout, stderr} = spawnSync('sh', ['-c', `${command} --json`], {cwd, env, encoding: 'utf8'});
    assert.equal(stderr, '');
    return JSON.parse(stdout);
}

async function show(label) {
    await browser.call(choose, 'One run in full', label);
    await browser.settle();
}

async function open(name, seconds = 0) {
    const page = path.join(folder, `${name}.html`);
    podsim('report', path.join(folder, `${name}.db`), '-o', page, '--time-limit', `${seconds}`);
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

// A ring all-reduce between two chips moves its size each way.
const PAIR = onSwitch(2, {kind: 'collective', op: 'all_reduce', size: 2e9, algorithm: 'ring'});

const CASES = {
    async 'training shows the figures of its summary'() {
        const summary = run('training', 'examples/llama3-70b');
        await open('training', 60);
        assert.ok(parseFloat((await inPage(cells, '#advice'))[0][0]) >= 10);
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

    async 'a wait for the rollout is drawn as waiting'() {
        // One chip generates for 1 s, and then the other trains for 5 passes of 2 layers of 0.1 s.
        run('rollout', {system: {chip: {flops: 1e22, memory: 1e12, memory_bandwidth: 1e20, power: 1},
            fabric: [tier('switch', {size: 2, bandwidth: '1 PB/s'})]},
        workload: {kind: 'grpo', model: {preset: 'llama3-8b', layers: 2}, prompts: 1, group_size: 1, lengths: 100,
            framework: 'ideal', times: {layer_forward: 0.1, layer_backward: 0.2},
            rollout: {chips: 1, engine: 'kernels', kernel_time: 0, iteration_time: '10 ms'}}});
        await open('rollout');
        const share = colour => inPage(colourShare, 'Timeline by rank', colour);
        near(await share(CALL), 0, 0.005);
        near(await share(WAITING) / await share(COMPUTE), 1, 0.2);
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

    async 'queues tell the root of an incast from the links that it pauses'() {
        // Sixteen senders under two leaves fill chip 0's link for 16 ms. Each is paused for 15/16 of that.
        const messages = Array.from({length: 16}, (_, index) => ({src: 8 + index, dst: 0, size: 1e6}));
        run('queues', {workload: {kind: 'traffic', messages}, system: {transport: {kind: 'lossless', pause: '16 KiB'},
            fabric: [tier('fat-tree', {size: 24, leaf: 8, oversubscription: 4})]}});
        await open('queues');
        const rowsOf = async title => {
            const rows = new Set();
            for (const x of [0.4, 0.5, 0.6])
                for (let y = 0.01; y < 1; y += 0.03)
                    rows.add((await inPage(hover, title, x, y) ?? '').split('\n')[0]);
            return [...rows];
        };
        const queued = await rowsOf('The longest queues'), paused = await rowsOf('Pauses');
        assert.deepEqual(queued.filter(link => !paused.includes(link)), ['t0.leaf0 → 0']);
        assert.ok(parseFloat((await inPage(hover, 'Pauses', 0.5, 0.02)).split('\n')[1]) > 75);
        run('unqueued', PAIR);
        await open('unqueued');
        assert.deepEqual(await inPage(texts, '#queues'), []);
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
        assert.match((await inPage(texts, '#findings .finding')).join(),
            /cold-plate.*chip 5.*straggler.*same loss as cold-plate/i);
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
        const costs = [1e9, 4e9, 2e9].map(rate =>
            run('comparison', PAIR, '--set', `system.fabric.0.bandwidth=${rate / 1e9} GB/s`).network.cost_usd);
        await open('comparison');
        assert.deepEqual((await inPage(cells, '.runs')).map(row => row.slice(0, 4).join()),
            ['bandwidth 4 GB/s,completed,0.5 s,1.000×',
            'bandwidth 2 GB/s,completed,1 s,2.000×', 'bandwidth 1 GB/s,completed,2 s,4.000×']);
        const points = (await inPage(chartData, 'Time against cost')).flat().sort((a, b) => a.y - b.y);
        assert.deepEqual(points.map(({x, y}) => [x, y]), [[costs[1], 0.5], [costs[2], 1], [costs[0], 2]]);
        assert.deepEqual(await inPage(chartData, 'Result against a setting'), [[2, 1, 0.5]]);
        await inPage(click, 'bandwidth 1 GB/s');
        await browser.settle();
        assert.match((await inPage(texts, '#headline .verdict'))[0], /takes 2 s/);
    },

    async 'advice is measured, and its command works from any folder'() {
        run('advice', PAIR, '--set', 'faults=[{kind: link-slow, chip: 0, tier: 0, factor: 0.25}]');
        await open('advice', 60);
        assert.deepEqual((await inPage(cells, '#advice'))[0].slice(0, 2), ['75.0%', '2 s']);
        assert.match((await inPage(texts, '#findings .cost'))[0], /^costs 6 s/);
        assert.equal(paste((await inPage(texts, '#advice code'))[0], '/').time_s, 2);
    },

    async 'two runs differ by their settings'() {
        run('two', PAIR);
        run('two', PAIR, '--set', 'system.fabric.0.bandwidth=0.5 GB/s', '--set', 'workload.size=3 GB');
        await open('two', 60);
        assert.deepEqual((await inPage(cells, '.causes')).map(row => `${row[0]} ${row[2].split(':')[0]}`).sort(),
            ['+2 s system.fabric.0.bandwidth', '+2 s workload.size']);
    },

    async 'every run of a sweep is in full, and stays chosen'() {
        sweep('many', [PAIR], '--vary', 'workload.size=1000..1019');
        run('many', onSwitch(2, {kind: 'program', ops: [{ranks: 0, op: 'barrier'}]}, {name: 'stuck'}));
        run('many', onSwitch(2, {kind: 'program', ops: [{ranks: 1, op: 'barrier'}]}, {name: 'stuck too'}));
        await open('many', 60);
        await show('stuck');
        assert.match((await inPage(texts, '#diagnosis')).join(), /Who waits for whom/);
        await show('many0, size 1012');
        await inPage(() => document.querySelector('nav a[href$=timeline]').click());
        await browser.reload();
        assert.match((await inPage(texts, '#source code'))[0], /many.db#13'$/);
        assert.match((await inPage(texts, '#difference .causes')).join(), /workload.size: 1000 to 1012/);
        assert.ok(await inPage(() => Math.abs(document.querySelector('#timeline').getBoundingClientRect().top) < 200));
    },

    async 'the keyboard keeps its focus, and a search keeps the marks'() {
        const scenario = onSwitch(32, {kind: 'program', ops: [{op: 'compute', time: 1}, {op: 'barrier'}]});
        for (const chip of [3, 4])
            run('keys', scenario, '--set', `faults=[{kind: chip-slow, chip: ${chip}, factor: ${1 / chip}}]`);
        await open('keys');
        await inPage(() => document.querySelector('.picker select').focus());
        await browser.press('ArrowDown', 40);
        assert.match(await inPage(focused), /^SELECT/);
        assert.match((await inPage(texts, '#findings .title'))[0], /chip 4/);
        await inPage(() => document.querySelectorAll('.runs th button')[1].focus());
        await browser.press('Enter', 13);
        assert.equal(await inPage(focused), 'BUTTON Time ↑');

        await inPage(choose, 'Rows', 'each rank');
        const marks = () => inPage(colourShare, 'Timeline by rank', UNENDED), before = await marks();
        assert.ok(before > 0);
        for (const value of ['20', ''])
            await inPage(value => Object.assign(document.querySelector('#timeline input'), {value})
                .dispatchEvent(new Event('input')), value).then(async () => near(await marks(), before, before / 10));
    },

    async 'a leak can be read from its first symptom to the loss of the rack'() {
        run('leak', 'examples/slow-leak');
        await open('leak');
        const [, tray] = await inPage(chartData, 'Leak tray'), [, flow] = await inPage(chartData, 'Flow through racks');
        // 50 mL a minute from minute 5, until the rack is cut off a minute after 2 L.
        near(tray.find(({y}) => y > 100).x, 7, 0.3);
        near(flow.find(({y}) => y < 1).x, 46, 0.3);
        const [coolant] = await inPage(chartData, 'Coolant in the loop');
        near(coolant[0].y - coolant.at(-1).y, 2.05, 0.1);
        assert.equal((await inPage(chartData, 'Pressure across racks')).length, 2);
        const times = (await inPage(cells, '#events')).map(row => `${row[1]} ${row[0]}`);
        for (const event of ['leak 5 min', 'leak-alarm 45 min', 'leak-isolation 46 min'])
            assert.ok(times.includes(event), `${event} is not among ${times}`);
    },

    async 'policies with no campaign are ranked by the time to finish'() {
        const scenario = {system: {preset: 'dgx-h100', chips: 16}, recovery: {detect: 10, restart: 100},
            workload: {kind: 'training', chips: 8, model: 'llama3-8b', seq_len: 1024, global_batch: 8,
                parallel: {tp: 8}},
            faults: [{at: '1 ms', kind: 'chip-down', chip: 0, for: '2 h'}]};
        assert.match(sweep('policies', [scenario], '--vary', 'recovery.policy=restart,spares'),
            /Ranked by time_s[^]*spares +11\d.* s .*\n.*restart +7\d{3} s /);
        await open('policies', 60);
        assert.match((await inPage(texts, '#comparison .verdict'))[0], /^Fastest, at 11[\d.]+ s: policy spares$/);
        assert.match((await inPage(cells, '.runs'))[1][2], /^7,\d{3} s$/);
    },

    async 'each scenario has its own line, and each label its own dot'() {
        const ring = {...PAIR, name: 'ring', system: {fabric: [tier('ring', {size: 2, latency: '0.1 s'})]}};
        sweep('lines', [{...PAIR, name: 'switch'}, ring], '--vary',
            'system.fabric.0.bandwidth=1 GB/s,16 Gb/s,500 MB/s');
        await open('lines');
        assert.deepEqual(await inPage(chartLabels, 'Result against a setting'),
            {axis: ['500 MB/s', '1 GB/s', '16 Gb/s'], lines: ['switch', 'ring']});
        assert.deepEqual((await inPage(chartData, 'Result against a setting'))[0], [4, 2, 1]);
        const labels = await inPage(() => {
            const made = Chart.getChart(document.querySelector('canvas[aria-label="Time against cost"]'));
            const dots = made.data.datasets.flatMap(({data}, set) =>
                data.map(({run}, index) => ({text: run.label, ...made.getDatasetMeta(set).data[index]
                    .getCenterPoint()})));
            const away = ({x, y, width}, dot) => Math.hypot(Math.max(0, x - dot.x, dot.x - x - width), y - dot.y);
            return made.dotLabels.map(label => [label.text, dots.sort((a, b) => away(label, a) - away(label, b))[0]
                .text]);
        });
        assert.equal(labels.length, 6);
        labels.forEach(([text, nearest]) => assert.equal(nearest, text));
    },

    async 'maps and sizes have short labels, in order'() {
        const tierOf = latency =>
            `{kind: switch, size: 2, technology: a-long-name, bandwidth: 1 GB/s, latency: ${latency}}`;
        sweep('labels', [PAIR], '--vary', `system.fabric.0=${['1 ms', '20 us', '3 us'].map(tierOf)}`,
            '--vary', 'workload.size=1GiB,64KiB,2MiB,900 MB');
        await open('labels');
        assert.deepEqual((await inPage(chartLabels, 'Result against a setting')).axis,
            ['64KiB', '2MiB', '900 MB', '1GiB']);
        await inPage(choose, 'against', 'system.fabric.0');
        assert.deepEqual((await inPage(chartLabels, 'Result against a setting')).axis,
            ['latency 3 us', 'latency 20 us', 'latency 1 ms']);
        assert.equal(new Set((await inPage(cells, '.runs')).map(row => row[2].split(' ')[1])).size, 1);
    },

    async 'the wait-for graph agrees with the diagnosis'() {
        run('skipped', 'hangs/early-return-skips-all-reduce');
        await open('skipped');
        assert.deepEqual(await inPage(texts, '.waits .ranks.at-fault .first'), ['rank 2']);
        const arrows = await inPage(() => [...document.querySelectorAll('.waits .waits-in path')].map(arrow =>
            [0, arrow.getTotalLength()].map((along, end) => {
                const {y} = arrow.getPointAtLength(along), away = box =>
                    Math.abs(box.transform.baseVal[0].matrix.f - y);
                return [...document.querySelectorAll(end ? '.waits .call' : '.waits .ranks')]
                    .sort((a, b) => away(a) - away(b))[0].firstChild.textContent.split(/ of |\(/)[0];
            }).join(' in ')));
        assert.deepEqual(arrows.sort(), ['rank 2 in broadcast', 'ranks 0–1, 3 in all_reduce']);
    },

    async 'a database in another folder is named so that commands work'() {
        fs.mkdirSync(path.join(folder, "it's here"));
        run('elsewhere', PAIR);
        fs.renameSync(path.join(folder, 'elsewhere.db'), path.join(folder, "it's here/runs.db"));
        spawnSync(process.env.PODSIM, ['report', "it's here/runs.db", '-o', 'elsewhere.html'], {cwd: folder});
        await browser.open(path.join(folder, 'elsewhere.html'));
        assert.equal(paste((await inPage(texts, '#source code'))[0], folder).time_s, 2);
    },

    async 'a phone has room for every chart'() {
        await browser.resize(390);
        run('phone', 'hangs/early-return-skips-all-reduce');
        fs.copyFileSync(path.join(folder, 'lines.db'), path.join(folder, 'phone-lines.db'));
        fs.copyFileSync(path.join(folder, 'leak.db'), path.join(folder, 'phone-leak.db'));
        for (const name of ['phone', 'phone-lines', 'phone-leak']) {
            await open(name, 60);
            assert.equal(await inPage(() => document.documentElement.scrollWidth), 390);
            const plots = await inPage(() => Object.values(Chart.instances).map(({chartArea}) => chartArea));
            plots.forEach(({width, height}) => assert.ok(width > 170 && height > 80, `${name}: ${width} by ${height}`));
            const sizes = await inPage(() =>
                [...document.querySelectorAll('.waits text')].map(text => text.getBoundingClientRect().height));
            sizes.forEach(size => assert.ok(size > 10));
        }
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

test('report', {timeout: 900000}, async context => {
    browser = await Browser.start(path.join(folder, 'profile'));
    try {
        for (const [name, check] of Object.entries(CASES))
            await context.test(name, {skip: !name.match(process.env.ONLY ?? '')}, async () => {
                await browser.resize();
                await check();
                assert.deepEqual(browser.problems, []);
            });
    } finally {
        await browser.close();
        fs.rmSync(folder, {recursive: true, maxRetries: 5});
    }
});
