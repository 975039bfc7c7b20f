// Drives headless Chromium through its DevTools pipe, noting every console message and every request.
'use strict';
const {spawn} = require('node:child_process');
const {once} = require('node:events');
const {pathToFileURL} = require('node:url');

const FLAGS = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
    '--disable-component-update', '--disable-sync', '--disable-extensions', '--disable-dev-shm-usage',
    '--hide-scrollbars', '--remote-debugging-pipe'];
const WIDTH = 1200;

class Browser {
    problems = [];
    #pending = new Map();
    #lastId = 0;
    #process;
    #session;
    #url;
    #loaded;
    #width;

    /** `profile` is an empty folder. CHROMIUM names another program than the one on PATH. */
    static async start(profile) {
        const browser = new Browser();
        await browser.#launch(profile);
        const {targetId} = await browser.send('Target.createTarget', {url: 'about:blank'});
        browser.#session = (await browser.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
        await Promise.all(['Page', 'Runtime', 'Log', 'Network'].map(domain => browser.send(`${domain}.enable`)));
        await browser.resize(WIDTH);
        return browser;
    }

    async #launch(profile) {
        const asRoot = process.getuid() === 0 ? ['--no-sandbox'] : [];
        this.#process = spawn(process.env.CHROMIUM || 'chromium', [...FLAGS, ...asRoot, `--user-data-dir=${profile}`],
            {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
        await once(this.#process, 'spawn');
        let unread = '';
        this.#process.stdio[4].setEncoding('utf8').on('data', chunk => {
            const messages = chunk.split('\0');
            messages[0] = unread + messages[0];
            unread = messages.pop();
            messages.forEach(message => this.#receive(JSON.parse(message)));
        });
        this.#process.on('exit', () => this.#pending.forEach(({reject}) => reject(new Error('Chromium has ended'))));
    }

    #receive({id, method, params, result, error}) {
        if (id) {
            const {resolve, reject} = this.#pending.get(id);
            this.#pending.delete(id);
            error ? reject(new Error(error.message)) : resolve(result);
        } else if (method === 'Page.loadEventFired') {
            this.#loaded?.();
        } else if (method === 'Network.requestWillBeSent') {
            if (params.request.url.split('#')[0] !== this.#url && !params.request.url.startsWith('data:'))
                this.problems.push(`request for ${params.request.url}`);
        } else if (['Runtime.exceptionThrown', 'Runtime.consoleAPICalled', 'Log.entryAdded'].includes(method)) {
            this.problems.push(params.exceptionDetails?.exception?.description ?? JSON.stringify(params));
        }
    }

    send(method, params = {}) {
        const id = ++this.#lastId;
        this.#process.stdio[3].write(JSON.stringify({id, method, params, sessionId: this.#session}) + '\0');
        return new Promise((resolve, reject) => this.#pending.set(id, {resolve, reject}));
    }

    /** Calls a function in the page, and gives its result. */
    async call(inPage, ...values) {
        const {result, exceptionDetails} = await this.send('Runtime.evaluate',
            {expression: `(${inPage})(...${JSON.stringify(values)})`, awaitPromise: true, returnByValue: true});
        if (exceptionDetails)
            throw new Error(exceptionDetails.exception.description);
        return result.value;
    }

    /** Waits until the page has drawn a run, or has met a problem. */
    async settle() {
        while (!this.problems.length && !await this.call(() => document.body.dataset.shown))
            await new Promise(resolve => setTimeout(resolve, 20));
    }

    async resize(width = WIDTH) {
        this.#width = width;
        await this.send('Emulation.setDeviceMetricsOverride',
            {width, height: 900, deviceScaleFactor: 1, mobile: false});
    }

    /** A real key, such as ArrowDown, with its Windows code. */
    async press(key, code) {
        const event = {key, windowsVirtualKeyCode: code, text: key === 'Enter' ? '\r' : undefined};
        for (const type of ['keyDown', 'keyUp'])
            await this.send('Input.dispatchKeyEvent', {type, ...event});
        await this.settle();
    }

    async reload() {
        const loaded = new Promise(resolve => this.#loaded = resolve);
        await this.send('Page.reload');
        await loaded;
        await this.settle();
    }

    async open(file) {
        this.problems = [];
        this.#url = pathToFileURL(file).href;
        const loaded = new Promise(resolve => this.#loaded = resolve);
        await this.send('Page.navigate', {url: this.#url});
        await loaded;
        await this.settle();
    }

    /** The whole page, or its top, as a PNG. */
    async picture(heightMax = Infinity) {
        const height = Math.min(heightMax, await this.call(() => (scrollTo(0, 0), document.body.scrollHeight)));
        const {data} = await this.send('Page.captureScreenshot',
            {captureBeyondViewport: true, clip: {x: 0, y: 0, width: this.#width, height, scale: 1}});
        return Buffer.from(data, 'base64');
    }

    async close() {
        const ended = once(this.#process, 'exit');
        this.#session = undefined;
        this.send('Browser.close').catch(() => {}); // it may end before it answers
        await ended;
    }
}

module.exports = {Browser};
