// Reads and works the page's panes, as a user would.
'use strict';

// Each row of a table: its name, and by column the unrounded value and the text.
exports.readRows = (browser, selector) =>
    browser.run(
        wanted =>
            [...document.querySelectorAll(`${wanted} tbody tr:not(.file)`)].map(row => {
                const cells = [...row.querySelectorAll('td')].map((cell, i) => [
                    cell.dataset.column ?? i,
                    cell.querySelector('.figure') ?? cell,
                ]);
                const name = row.querySelector('.name');
                return {
                    name: name ? name.title || name.textContent : row.dataset.line,
                    values: Object.fromEntries(cells.map(([key, cell]) => [key, cell.dataset.value])),
                    texts: Object.fromEntries(cells.map(([key, cell]) => [key, cell.textContent])),
                };
            }),
        selector,
    );

exports.readFunctions = async browser => {
    while (await browser.run(() => document.querySelector('.more') !== null)) await browser.click('.more');
    return exports.readRows(browser, '#function-rows');
};

exports.readTotals = browser =>
    browser.run(() =>
        Object.fromEntries(
            [...document.querySelectorAll('#metrics button')].map(button => [
                button.dataset.key,
                button.querySelector('.figure').dataset.value,
            ]),
        ),
    );

// A row of the summary. `kind` is "state" or "finding".
exports.readFinding = (browser, kind, metric) =>
    browser.run(selector => {
        const row = document.querySelector(selector);
        return {
            values: [...row.querySelectorAll('.figure')].map(figure => figure.dataset.value),
            detail: row.querySelector('.detail').textContent,
        };
    }, `[data-${kind}="${metric}"]`);

// The box of the flame graph that is pointed at.
exports.readBox = browser =>
    browser.run(() => ({
        name: document.querySelector('#flame-status .name').textContent,
        values: [...document.querySelectorAll('#flame-status .figure')].map(figure => figure.dataset.value),
        part: document.getElementById('flame-cursor').offsetWidth / document.getElementById('flame-canvas').offsetWidth,
    }));

exports.readText = (browser, selector) => browser.run(wanted => document.querySelector(wanted).innerText, selector);

exports.readLanes = browser =>
    browser.run(() => [...document.querySelectorAll('#lanes .text')].map(label => label.textContent));

// Whether the element is in the window, and nothing covers its middle.
exports.isInSight = (browser, selector) =>
    browser.run(wanted => {
        const found = document.querySelector(wanted),
            {x, y, width, height} = found.getBoundingClientRect();
        return y + height <= innerHeight && found.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }, selector);

exports.readUrl = async browser => new URLSearchParams((await browser.run(() => location.hash)).slice(1));

exports.focus = (browser, selector) => browser.run(wanted => document.querySelector(wanted).focus(), selector);

exports.pickMetric = (browser, name) => browser.click(`#metrics [data-key="${name}"]`);

exports.pickFunction = (browser, name) => browser.click(`#function-rows .name[title="${name}"]`);

exports.choose = async (browser, label, value) => {
    await browser.run(
        (key, chosen) => {
            const menu = document.querySelector(`select[data-key="${key}"]`);
            menu.value = chosen;
            menu.dispatchEvent(new Event('change'));
        },
        label,
        value,
    );
    await browser.settle();
};

// Clicks the box in that row at that part of the width.
exports.clickFlame = async (browser, row, part) => {
    const ROW_HEIGHT = 20,
        {x, y, width} = await browser.boxOf('#flame-view');
    await browser.drag([x + part * width, y + (row + 0.5) * ROW_HEIGHT]);
};

// Drags over parts of the run, and returns the range in seconds.
exports.dragRange = async (browser, from, to) => {
    const {x, y, width} = await browser.boxOf('.track');
    await browser.drag([x + from * width, y + 5], [x + to * width, y + 5]);
    return (await exports.readUrl(browser)).get('time').split('-').map(Number);
};
