// Drives Firefox through Marionette, its own form of WebDriver, over a local socket.
'use strict';
const {spawn} = require('child_process');
const fs = require('fs');
const net = require('net');
const os = require('os');
const path = require('path');

// Port 0 is any free one. Firefox can look up no host, and starts no spare processes.
const PREFERENCES = {
    'marionette.port': 0,
    'network.dns.disabled': true,
    'network.captive-portal-service.enabled': false,
    'network.connectivity-service.enabled': false,
    'dom.ipc.processPrelaunch.enabled': false,
    'browser.newtab.preload': false,
    'general.smoothScroll': false,
};
// WebDriver's codes.
const KEYS = {
    Enter: '\ue006',
    Tab: '\ue004',
    Backspace: '\ue003',
    Escape: '\ue00c',
    ArrowLeft: '\ue012',
    ArrowUp: '\ue013',
    ArrowRight: '\ue014',
    ArrowDown: '\ue015',
};
const DOWN = {type: 'pointerDown', button: 0},
    UP = {type: 'pointerUp', button: 0};

const moveTo = ([x, y]) => ({type: 'pointerMove', x: Math.round(x), y: Math.round(y)});

class Firefox {
    constructor() {
        this.folder = fs.mkdtempSync(path.join(os.tmpdir(), 'reckon-firefox-'));
        const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
        fs.writeFileSync(path.join(this.folder, 'user.js'), lines.join(''));
        const words = ['--headless', '--marionette', '--no-remote', '--profile', this.folder, 'about:blank'];
        this.child = spawn('firefox-esr', words, {
            stdio: ['ignore', 'pipe', 'ignore'],
            env: {...process.env, HOME: this.folder},
        });
        this.pending = new Map();
        this.lastId = 0;
        this.ended = new Promise(resolve => this.child.on('exit', resolve));
        this.ended.then(() => this.pending.forEach(({reject}) => reject(new Error('Firefox has ended'))));
    }

    // A message is its length, a colon and JSON. The first is a greeting, which answers number 0.
    listen() {
        let unread = Buffer.alloc(0);
        this.socket.on('error', () => {});
        this.socket.on('data', bytes => {
            unread = Buffer.concat([unread, bytes]);
            for (let colon; (colon = unread.indexOf(':')) > 0;) {
                const end = colon + 1 + Number(unread.subarray(0, colon));
                if (unread.length < end) return;
                const message = JSON.parse(unread.subarray(colon + 1, end));
                const [, id, error, result] = Array.isArray(message) ? message : [1, 0];
                unread = unread.subarray(end);
                if (error) this.pending.get(id).reject(new Error(error.message));
                else this.pending.get(id).resolve(result);
                this.pending.delete(id);
            }
        });
    }

    send(command, parameters = {}) {
        const text = JSON.stringify([0, ++this.lastId, command, parameters]);
        this.socket.write(`${Buffer.byteLength(text)}:${text}`);
        return new Promise((resolve, reject) => this.pending.set(this.lastId, {resolve, reject}));
    }

    async start() {
        await new Promise((resolve, reject) => {
            this.pending.set(0, {resolve, reject});
            let printed = '';
            this.child.stdout.on('data', text => {
                const port = /Listening on port (\d+)\s/.exec((printed += text))?.[1];
                if (!port || this.socket) return;
                this.socket = net.connect(Number(port), '127.0.0.1').setNoDelay();
                this.listen();
            });
        });
        await this.send('WebDriver:NewSession', {timeouts: {script: 120000}});
    }

    async resize(width, height) {
        const [across, down] = await this.evaluate('[outerWidth - innerWidth, outerHeight - innerHeight]');
        await this.send('WebDriver:SetWindowRect', {width: width + across, height: height + down});
    }

    async evaluate(expression) {
        return (await this.send('WebDriver:ExecuteScript', {script: `return ${expression}`, args: []})).value;
    }

    // An error while the page loads shows in its #failure, or leaves it busy.
    async navigate(url) {
        await this.send('WebDriver:Navigate', {url});
        const watch = () => {
            window.problems = [];
            for (const type of ['error', 'unhandledrejection'])
                addEventListener(type, event => window.problems.push(String(event.message ?? event.reason)));
        };
        await this.evaluate(`(${watch})()`);
    }

    takeProblems() {
        return this.evaluate('window.problems?.splice(0) ?? []');
    }

    act(type, actions) {
        return this.send('WebDriver:PerformActions', {actions: [{type, id: type, actions}]});
    }

    move(point) {
        return this.act('pointer', [moveTo(point)]);
    }

    drag([first, ...others]) {
        return this.act('pointer', [moveTo(first), DOWN, ...others.map(moveTo), UP]);
    }

    doubleClick(point) {
        return this.act('pointer', [moveTo(point), DOWN, UP, DOWN, UP]);
    }

    wheel(point, deltaX, deltaY) {
        return this.act('wheel', [{...moveTo(point), type: 'scroll', deltaX, deltaY}]);
    }

    press(key) {
        return this.act(
            'key',
            ['keyDown', 'keyUp'].map(type => ({type, value: KEYS[key] ?? key})),
        );
    }

    async screenshot() {
        return (await this.send('WebDriver:TakeScreenshot', {full: false})).value;
    }

    async close() {
        if (this.socket) await this.send('Marionette:Quit', {flags: ['eForceQuit']}).catch(() => this.child.kill());
        else this.child.kill();
        await this.ended;
        fs.rmSync(this.folder, {recursive: true, force: true, maxRetries: 5});
    }
}

exports.Firefox = Firefox;
