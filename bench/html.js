// Usage: node html.js REPORT    Prints the median and the longest time that the page takes to paint each answer.
'use strict';
const {withBrowser} = require('../tests/html/browser.js');
const panes = require('../tests/html/panes.js');

const RUNS = 5;

// In the page: sets `painted` to the time from the last input, or the start, to the frame in which `watched` is new.
function watch() {
    let start = 0;
    window.watched = 'flame-legend';
    for (const type of ['pointerup', 'wheel']) addEventListener(type, event => (start = event.timeStamp), true);
    new MutationObserver(changes => {
        if (changes.some(change => change.target.id === window.watched))
            window.painted = new Promise(resolve =>
                requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start))),
            );
    }).observe(document, {subtree: true, childList: true});
}

withBrowser('chromium', async browser => {
    const times = new Map();
    const measure = async (name, action) => {
        await action();
        times.set(name, [...(times.get(name) ?? []), await browser.run(() => window.painted)]);
    };
    await browser.driver.send('Page.addScriptToEvaluateOnNewDocument', {source: `(${watch})()`});
    for (let run = 0; run < RUNS; run++) {
        await measure('first paint', () => browser.open(process.argv[2]));
        for (const row of [6, 10, 12, 0]) await measure('zoom', () => panes.clickFlame(browser, row, 0.01));
        await measure('bottom-up', () => browser.click('[data-key="Bottom-up"]'));
        await measure('another metric', () => panes.pickMetric(browser, 'total'));
        await measure('a range of time', () => panes.dragRange(browser, 0.2, 0.7));
        await browser.run(() => (window.watched = 'axis'));
        const {x, y, width} = await browser.boxOf('.track');
        for (let turn = 0; turn < 4; turn++)
            await measure('zoom of the timeline', () => browser.wheel([x + width / 2, y + 5], 0, -200));
    }
    for (const [name, all] of times) {
        all.sort((a, b) => a - b);
        const [median, longest] = [all[all.length >> 1], all[all.length - 1]].map(Math.round);
        console.log(`${name.padEnd(24)} ${String(median).padStart(6)} ms, at most ${longest}`);
    }
});
