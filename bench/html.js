// Usage: node html.js REPORT    Prints the median and the longest time that the page takes to paint each answer.
'use strict';
const {withBrowser} = require('../tests/html/browser.js');
const panes = require('../tests/html/panes.js');

const RUNS = 5;

// In the page: sets `painted` to the time from the last click, or from the start, to the frame after the drawing.
function watch() {
    let start = 0;
    addEventListener('pointerup', event => (start = event.timeStamp), true);
    new MutationObserver(() => {
        if (document.body.getAttribute('aria-busy') === 'false')
            window.painted = new Promise(resolve =>
                requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start))),
            );
    }).observe(document, {subtree: true, attributeFilter: ['aria-busy']});
}

withBrowser(async browser => {
    const times = new Map();
    const measure = async (name, action) => {
        await action();
        times.set(name, [...(times.get(name) ?? []), await browser.run(() => window.painted)]);
    };
    await browser.send('Page.addScriptToEvaluateOnNewDocument', {source: `(${watch})()`});
    for (let run = 0; run < RUNS; run++) {
        await measure('first paint, all panes', () => browser.open(process.argv[2]));
        for (const row of [2, 4, 6, 0]) await measure('zoom', () => panes.clickFlame(browser, row, 0.01));
        await measure('bottom-up', () => browser.click('[data-key="Bottom-up"]'));
        await measure('another metric', () => panes.pickMetric(browser, 'total'));
        await measure('a range of time', () => panes.dragRange(browser, 0.2, 0.7));
    }
    for (const [name, all] of times) {
        all.sort((a, b) => a - b);
        const [median, longest] = [all[all.length >> 1], all[all.length - 1]].map(Math.round);
        console.log(`${name.padEnd(24)} ${String(median).padStart(6)} ms, at most ${longest}`);
    }
});
