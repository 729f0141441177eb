// A browser with one page, worked as a user would. Each action ends once the page has drawn its answer.
'use strict';
const fs = require('fs');
const {pathToFileURL} = require('url');
const {Chromium} = require('./chromium.js');
const {Firefox} = require('./firefox.js');

const DRIVERS = {'chromium': Chromium, 'firefox-esr': Firefox};

class Browser {
    constructor(driver) {
        this.driver = driver;
    }

    // Runs the function in the page.
    run(code, ...values) {
        return this.driver.evaluate(`(${code})(...${JSON.stringify(values)})`);
    }

    async complain(problems = []) {
        problems.push(...(await this.driver.takeProblems()));
        if (problems.length > 0) throw new Error(`the page complained: ${problems.join('\n')}`);
    }

    async settle() {
        const failure = await this.run(async () => {
            const notice = document.getElementById('failure');
            while (document.body?.getAttribute('aria-busy') === 'true' && notice.hidden)
                await new Promise(resolve => setTimeout(resolve, 2));
            return notice?.textContent;
        });
        await this.complain(failure ? [failure] : []);
    }

    // For what a browser passes on to the page only with its next frame.
    async settleAfterFrame() {
        await this.run(() => new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve))));
        await this.settle();
    }

    async resize(width, height) {
        await this.driver.resize(width, height);
        await this.settleAfterFrame();
    }

    async open(file, hash = '') {
        for (const url of ['about:blank', pathToFileURL(file).href + hash]) await this.driver.navigate(url);
        await this.complain();
        await this.settle();
    }

    async back() {
        await this.run(
            () =>
                new Promise(resolve => {
                    addEventListener('popstate', () => resolve(), {once: true});
                    history.back();
                }),
        );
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

    async move(point) {
        await this.driver.move(point);
        await this.settleAfterFrame();
    }

    // Presses the button at the first point, and lets go at the last.
    async drag(...points) {
        await this.driver.drag(points);
        await this.settle();
    }

    async click(selector) {
        const {x, y, width, height} = await this.boxOf(selector);
        await this.drag([x + width / 2, y + height / 2]);
    }

    async doubleClick(point) {
        await this.driver.doubleClick(point);
        await this.settle();
    }

    async wheel(point, across, down) {
        await this.run(() => {
            window.wheeled = new Promise(resolve => addEventListener('wheel', () => resolve(), {once: true}));
        });
        await this.driver.wheel(point, across, down);
        await this.run(() => window.wheeled);
        await this.settle();
    }

    async press(...keys) {
        for (const key of keys) await this.type(key);
    }

    // Without waiting for the page between the keys.
    async type(...keys) {
        for (const key of keys) await this.driver.press(key);
        await this.settle();
    }

    async screenshot(file) {
        fs.writeFileSync(file, await this.driver.screenshot(), 'base64');
    }
}

// Gives `use` the browser whose program has that name, and fails the process if it throws.
exports.withBrowser = async (program, use, {width = 1400, height = 1000} = {}) => {
    const browser = new Browser(new DRIVERS[program]());
    try {
        await browser.driver.start();
        await browser.resize(width, height);
        await use(browser);
    } catch (error) {
        console.error(error);
        process.exitCode = 1;
    } finally {
        await browser.driver.close();
    }
};
