// Drives Chromium through its DevTools protocol, over a pipe.
'use strict';
const {spawn} = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const {pathToFileURL} = require('url');

// The sandbox cannot start as root or in most containers, and the only pages are Reckon's own.
const FLAGS = [
    '--headless',
    '--no-sandbox',
    '--disable-gpu',
    '--disable-dev-shm-usage',
    '--remote-debugging-pipe',
    '--no-first-run',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-extensions',
    '--disable-sync',
    '--host-resolver-rules=MAP * ~NOTFOUND',
];
const KEY_CODES = {
    Enter: 13,
    Tab: 9,
    Backspace: 8,
    Escape: 27,
    ArrowLeft: 37,
    ArrowUp: 38,
    ArrowRight: 39,
    ArrowDown: 40,
};

class Browser {
    constructor() {
        this.folder = fs.mkdtempSync(path.join(os.tmpdir(), 'reckon-chromium-'));
        this.child = spawn('chromium', [...FLAGS, `--user-data-dir=${this.folder}`, 'about:blank'], {
            stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
        });
        this.pending = new Map();
        this.lastId = 0;
        this.problems = []; // errors and warnings on the console, and requests for anything but the page
        this.onLoad = () => {};
        let unread = '';
        this.child.stdio[4].setEncoding('utf8').on('data', text => {
            const messages = (unread + text).split('\0');
            unread = messages.pop();
            messages.forEach(message => this.receive(JSON.parse(message)));
        });
        this.ended = new Promise(resolve => this.child.on('exit', resolve));
        this.ended.then(() => this.pending.forEach(({reject}) => reject(new Error('Chromium has ended'))));
    }

    receive({id, result, error, method, params}) {
        if (id) {
            const {resolve, reject} = this.pending.get(id);
            this.pending.delete(id);
            if (error) reject(new Error(error.message));
            else resolve(result);
        } else if (method === 'Page.loadEventFired') {
            this.onLoad();
        } else if (['Runtime.exceptionThrown', 'Runtime.consoleAPICalled', 'Log.entryAdded'].includes(method)) {
            this.problems.push(JSON.stringify(params).slice(0, 900));
        } else if (
            method === 'Network.requestWillBeSent' &&
            params.type !== 'Document' &&
            !params.request.url.startsWith('data:')
        ) {
            this.problems.push(`requested ${params.request.url}`);
        }
    }

    send(method, params = {}) {
        const id = ++this.lastId;
        this.child.stdio[3].write(`${JSON.stringify({id, method, params, sessionId: this.sessionId})}\0`);
        return new Promise((resolve, reject) => this.pending.set(id, {resolve, reject}));
    }

    async start(width, height) {
        const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
        this.sessionId = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
        await Promise.all(['Page', 'Runtime', 'Log', 'Network'].map(domain => this.send(`${domain}.enable`)));
        await this.resize(width, height);
    }

    async resize(width, height) {
        await this.send('Emulation.setDeviceMetricsOverride', {width, height, deviceScaleFactor: 1, mobile: false});
        await this.run(() => new Promise(resolve => requestAnimationFrame(resolve)));
        await this.settle();
    }

    // Runs the function in the page.
    async run(code, ...values) {
        const {result, exceptionDetails} = await this.send('Runtime.evaluate', {
            expression: `(${code})(...${JSON.stringify(values)})`,
            awaitPromise: true,
            returnByValue: true,
        });
        if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
        return result.value;
    }

    // Waits until the page has drawn what it was asked to.
    async settle() {
        await this.run(async () => {
            while (document.body?.getAttribute('aria-busy') === 'true' && document.getElementById('failure').hidden)
                await new Promise(resolve => setTimeout(resolve, 2));
        });
        if (this.problems.length > 0) throw new Error(`the page complained: ${this.problems.join('\n')}`);
    }

    async open(file, hash = '') {
        for (const url of ['about:blank', pathToFileURL(file).href + hash]) {
            const loaded = new Promise(resolve => (this.onLoad = resolve));
            await this.send('Page.navigate', {url});
            await loaded;
        }
        if (this.problems.length > 0) throw new Error(`the page complained: ${this.problems.join('\n')}`);
        await this.settle();
    }

    // The element's rectangle, once it is in sight.
    boxOf(selector) {
        return this.run(wanted => {
            const found = document.querySelector(wanted);
            found.scrollIntoView({block: 'center'});
            return found.getBoundingClientRect().toJSON();
        }, selector);
    }

    // Presses the button at the first point, and lets go at the last.
    async drag(...points) {
        const mouse = (type, [x, y], buttons) =>
            this.send('Input.dispatchMouseEvent', {type, x, y, buttons, button: 'left', clickCount: 1});
        await mouse('mousePressed', points[0], 1);
        for (const point of points.slice(1)) await mouse('mouseMoved', point, 1);
        await mouse('mouseReleased', points[points.length - 1], 0);
        await this.settle();
    }

    async click(selector) {
        const {x, y, width, height} = await this.boxOf(selector);
        await this.drag([x + width / 2, y + height / 2]);
    }

    async press(...keys) {
        for (const key of keys) {
            const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
            await this.send('Input.dispatchKeyEvent', {
                type: 'keyDown',
                key,
                text,
                windowsVirtualKeyCode: KEY_CODES[key],
            });
            await this.send('Input.dispatchKeyEvent', {type: 'keyUp', key, windowsVirtualKeyCode: KEY_CODES[key]});
            await this.settle();
        }
    }

    async screenshot(file) {
        fs.writeFileSync(file, (await this.send('Page.captureScreenshot')).data, 'base64');
    }

    async close() {
        this.sessionId = undefined;
        await this.send('Browser.close').catch(() => {});
        await this.ended;
        fs.rmSync(this.folder, {recursive: true, force: true, maxRetries: 5});
    }
}

// Gives `use` a browser with one page, and fails the process if it throws.
exports.withBrowser = async (use, {width = 1400, height = 1000} = {}) => {
    const browser = new Browser();
    try {
        await browser.start(width, height);
        await use(browser);
    } catch (error) {
        console.error(error);
        process.exitCode = 1;
    } finally {
        await browser.close();
    }
};
