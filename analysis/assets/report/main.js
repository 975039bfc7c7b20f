// Starts the page: the comparison if there are several runs, and then one run in full.
'use strict';

/** A run's details are deflated, and unpacked only when it is shown.
 * @param {Run} run @returns {Promise<?Details>} */
async function loadDetails(run) {
    const base64 = document.getElementById(`details-${run.index}`)?.textContent;
    if (!base64)
        return null;
    const text = atob(base64), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++)
        bytes[i] = text.charCodeAt(i);
    const Inflater = Reflect.get(window, 'DecompressionStream');
    return new Response(new Response(bytes).body?.pipeThrough(new Inflater('deflate'))).json();
}

/** The address holds the run and the section, as in #run=13/timeline.
 * @param {Run} run */
function addressOf(run) {
    return `#run=${run.key}`;
}

/** @param {string} address of the run that is shown; empty if it is the only one */
function linkSections(address) {
    document.querySelector('nav')?.replaceChildren(...[...document.querySelectorAll('section')].map(box => {
        const link = el('a', box.querySelector('h2')?.textContent);
        link.setAttribute('href', address ? `${address}/${box.id}` : `#${box.id}`);
        return link;
    }));
}

/** @param {Element} parent @param {Run} run @param {Run[]} runs */
async function showRun(parent, run, runs) {
    document.body.dataset.shown = '';
    clear(parent);
    const headline = showHeadline(parent, run);
    showCampaign(parent, run);
    const details = await loadDetails(run);
    if (!headline.isConnected)
        return;
    if (details) {
        addRemarks(headline, details.words);
        showDiagnosis(parent, details.words);
        if (runs.length > 2)
            showDifference(parent, run, runs[0], details.words.comparison);
        showAdvice(parent, run, details.words.analysis);
        showFindings(parent, run, details.words);
        showEvents(parent, run, details);
        showTimeline(parent, run, details);
        showMessages(parent, run, details);
        showTemperatures(parent, run, details);
        showSensors(parent, run, details);
        showTopology(parent, details);
        showLinkUse(parent, run, details);
        showQueues(parent, details);
        showSource(parent, run, details.words);
        if (!details.fabric && run.chips)
            headline.append(el('p.note',
                'Only the summary was stored. For a timeline and links, run it with --detail ops.'));
    } else {
        headline.append(el('p.note', 'The page has no room for more of this run. For all of it: ',
            el('code', `podsim report ${quotedRun(run)} -o run.html`)));
    }
    linkSections(runs.length > 1 ? addressOf(run) : '');
    document.body.dataset.shown = `${run.index}`;
}

/** @param {Element} main @param {Run[]} runs @param {number} omitted */
async function showMany(main, runs, omitted) {
    const one = el('div');
    let shown = -1;
    /** Shows what the address names. */
    const follow = async () => {
        const [address, place] = location.hash.split('/');
        const index = Math.max(0, runs.findIndex(run => addressOf(run) === address));
        chooser.selectedIndex = index;
        if (index !== shown) {
            one.style.minHeight = `${Math.min(one.offsetHeight, innerHeight)}px`; // so that the page does not jump
            await showRun(one, runs[shown = index], runs);
        }
        if (place)
            document.getElementById(place)?.scrollIntoView();
    };
    const pick = (/** @type {Run} */ run) => (location.hash = addressOf(run), follow());
    const picker = el('div.picker', menu('One run in full', runs.map(run => run.label), index => pick(runs[index])));
    const chooser = /** @type {HTMLSelectElement} */ (picker.querySelector('select'));
    const pair = runs.length === 2 ? await loadDetails(runs[1]) : null;
    showComparison(main, runs, omitted, pair?.words.comparison, run => {
        chooser.focus({preventScroll: true});
        pick(run).then(() => picker.scrollIntoView());
    });
    main.append(picker, one);
    addEventListener('hashchange', follow);
    return follow();
}

function start() {
    /** @type {{runs: Run[], omitted: number}} */
    const {runs, omitted} = JSON.parse(document.getElementById('runs')?.textContent ?? '');
    const main = /** @type {Element} */ (document.querySelector('main'));
    document.body.append(Object.assign(el('div.tooltip'), {hidden: true}));
    styleCharts();
    labelRuns(runs);
    return runs.length === 1 ? showRun(main, runs[0], runs) : showMany(main, runs, omitted);
}

document.addEventListener('DOMContentLoaded', start);
