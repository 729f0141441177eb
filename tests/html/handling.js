// Scenarios of how the table, the search, the flame graph and the history answer a reader.
'use strict';
const assert = require('assert').strict;
const fs = require('fs');
const panes = require('./panes.js');
const {analyze} = require('./truth.js');

const LONG_NAME = kind =>
    `db::Table<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, ${kind}>::insert(int)`;
const STACKS = [
    'main;heavy;leaf 400000000',
    'main;other;leaf 300000000',
    'main;outside;recurse;recurse;recurse 200000000',
    'main;other;wrapper;needle_one 2',
    'main;heavy;needle_two 1',
    `main;${LONG_NAME('Apple')} 50000001`,
    `main;${LONG_NAME('Berry')} 50000000`,
    ...Array.from({length: 90}, (_, i) => `main;filler${i} ${100000 + i}`),
];

const scrollTable = (browser, left, top) =>
    browser.run((...place) => document.getElementById('function-rows').scrollTo(...place), left, top);
const tableScroll = browser => browser.run(() => document.getElementById('function-rows').scrollTop);
const boxName = async browser => (await panes.readBox(browser)).name;

async function checkTable(browser) {
    for (const change of [
        () => browser.click('[data-key="sort i.samples"]'),
        () => panes.pickMetric(browser, 'twice'),
        () => browser.type('/', 'f'),
    ]) {
        await scrollTable(browser, 0, 300);
        assert.equal(await tableScroll(browser), 300);
        await change();
        assert.equal(await tableScroll(browser), 0);
    }
    await browser.open('report.html');
    await panes.focus(browser, '.more');
    await browser.press('Enter');
    assert.equal(await browser.run(() => document.activeElement.closest('tr')?.sectionRowIndex), 61);
    assert.ok(await tableScroll(browser));
    assert.equal(await panes.readText(browser, 'tr:has([title="needle_two"]) .share'), '<0.01%');

    await browser.resize(700, 800);
    await scrollTable(browser, 9999, 0);
    assert.ok(await browser.run(() => document.getElementById('function-rows').scrollLeft > 100));
    for (const kind of ['Apple', 'Berry']) {
        const tail = `#function-rows [title="${LONG_NAME(kind)}"] .tail`;
        await browser.run(wanted => {
            const {scrollLeft} = document.getElementById('function-rows');
            document.querySelector(wanted).scrollIntoView({block: 'center'});
            document.getElementById('function-rows').scrollLeft = scrollLeft;
        }, tail);
        assert.ok(await panes.isInSight(browser, tail));
        assert.ok((await panes.readText(browser, tail)).trim().startsWith(kind));
    }
    await browser.resize(1400, 700);
}

async function checkSearch(browser) {
    await browser.run(() => scrollTo(0, 200));
    await browser.press('/', ...'needle');
    assert.equal(await browser.run(() => scrollY), 200);
    const pinned = await browser.run(() => {
        const canvas = document.getElementById('flame-canvas'),
            {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).filter(pixel => pixel === 0xff9a18e0).length;
    });
    assert.ok(pinned >= 2 * 3 * 19, `${pinned} pixels mark the two matches`);
    for (const name of ['needle_one', 'needle_two', 'needle_one']) {
        await browser.press('Enter');
        assert.equal(await boxName(browser), name);
        assert.equal(await panes.readText(browser, '#detail-name'), name);
    }
}

async function checkHistory(browser) {
    const look = () =>
        browser.run(() => [document.getElementById('search').value, document.documentElement.dataset.theme]);
    await panes.pickMetric(browser, 'twice');
    await browser.type('/', ...'leaf');
    await panes.clickFlame(browser, 2, 0.01);
    await browser.click('#theme');
    const [, theme] = await look();
    for (const search of ['leaf', '']) {
        await browser.back();
        assert.deepEqual(await look(), [search, theme]);
        assert.equal((await panes.readUrl(browser)).get('metric'), 'twice');
    }
}

async function checkDirections(browser) {
    await panes.clickFlame(browser, 2, 0.01);
    await browser.click('[data-key="Top-down"]');
    assert.equal(await boxName(browser), 'heavy');
    await browser.click('[data-key="Bottom-up"]');
    assert.deepEqual((await panes.readBox(browser)).values, ['400000001']);
    await panes.clickFlame(browser, 1, 0.01);
    const {name, values} = await panes.readBox(browser);
    assert.deepEqual([name, values], ['leaf', ['400000000']]);
    await browser.click('[data-key="Top-down"]');
    assert.equal(await boxName(browser), 'heavy');
}

async function checkRecursion(browser) {
    await panes.pickFunction(browser, 'recurse');
    const callers = await panes.readRows(browser, '#callers');
    assert.deepEqual(
        callers.map(({name, values}) => [name, values[0]]),
        [
            ['recurse', '200000000'],
            ['outside', '0'],
        ],
    );
    assert.match(await panes.readText(browser, '#callers'), /enters the recursion: 200,000,000/);
    assert.doesNotMatch(await panes.readText(browser, '#source'), /-g/);
}

module.exports = {
    async handling(browser) {
        fs.writeFileSync('names.folded', STACKS.map(line => `${line}\n`).join(''));
        const metrics = ['twice', 'thrice', 'tenfold'];
        const definitions = metrics.flatMap((name, i) => ['-define', `${name} = ${[2, 3, 10][i]} * samples`]);
        analyze(...definitions, '-metrics', ['samples', ...metrics].join(':'), '-html', 'report.html', 'names.folded');
        for (const check of [checkTable, checkSearch, checkHistory, checkDirections, checkRecursion]) {
            await browser.open('report.html');
            await check(browser);
        }
        await browser.resize(1400, 1000);
    },

    async links(browser) {
        const median = 'median = percentile(heap: HSIZE, 50 where ALLOCATED)';
        analyze('-define', median, '-metrics', 'e.user:e.duration', '-html', 'report.html', 'old.er');
        await browser.resize(1400, 700);
        for (const link of ['#summary [data-state="user"] [title="spin"]', '#function-rows [title="spin"]']) {
            await browser.open('report.html');
            await browser.click(link);
            assert.equal(await panes.readText(browser, '#detail-name'), 'spin');
            assert.ok(await panes.isInSight(browser, '#source .hottest .line'), link);
        }
        const [total, ...others] = (await panes.readFunctions(browser)).map(({texts}) => texts['e.duration']);
        assert.ok(total.endsWith(' s') && others.length > 0 && others.every(text => text === ''));
        await panes.pickMetric(browser, 'median');
        assert.doesNotMatch(await panes.readText(browser, '#flame-excuse'), /colour/);
        await browser.resize(1400, 1000);
    },
};
