// Drives Chromium through its DevTools protocol, over a pipe.
'use strict';
const {spawn} = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');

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
    ' ': 32,
};

class Chromium {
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

    async start() {
        const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
        this.sessionId = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
        await Promise.all(['Page', 'Runtime', 'Log', 'Network'].map(domain => this.send(`${domain}.enable`)));
    }

    async resize(width, height) {
        await this.send('Emulation.setDeviceMetricsOverride', {width, height, deviceScaleFactor: 1, mobile: false});
    }

    async evaluate(expression) {
        const {result, exceptionDetails} = await this.send('Runtime.evaluate', {
            expression,
            awaitPromise: true,
            returnByValue: true,
        });
        if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
        return result.value;
    }

    async navigate(url) {
        const loaded = new Promise(resolve => (this.onLoad = resolve));
        await this.send('Page.navigate', {url});
        await loaded;
    }

    async takeProblems() {
        return this.problems.splice(0);
    }

    move([x, y]) {
        return this.send('Input.dispatchMouseEvent', {type: 'mouseMoved', x, y});
    }

    async drag(points, clickCount = 1) {
        const mouse = (type, [x, y], buttons) =>
            this.send('Input.dispatchMouseEvent', {type, x, y, buttons, button: 'left', clickCount});
        await mouse('mousePressed', points[0], 1);
        for (const point of points.slice(1)) await mouse('mouseMoved', point, 1);
        await mouse('mouseReleased', points[points.length - 1], 0);
    }

    doubleClick(point) {
        return this.drag([point], 2);
    }

    wheel([x, y], deltaX, deltaY) {
        return this.send('Input.dispatchMouseEvent', {type: 'mouseWheel', x, y, deltaX, deltaY});
    }

    async press(key) {
        const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
        await this.send('Input.dispatchKeyEvent', {type: 'keyDown', key, text, windowsVirtualKeyCode: KEY_CODES[key]});
        await this.send('Input.dispatchKeyEvent', {type: 'keyUp', key, windowsVirtualKeyCode: KEY_CODES[key]});
    }

    async screenshot() {
        return (await this.send('Page.captureScreenshot')).data;
    }

    async close() {
        this.sessionId = undefined;
        await this.send('Browser.close').catch(() => {});
        await this.ended;
        fs.rmSync(this.folder, {recursive: true, force: true, maxRetries: 5});
    }
}

exports.Chromium = Chromium;
