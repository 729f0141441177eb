// Scenarios of the timeline.
'use strict';
const assert = require('assert').strict;
const fs = require('fs');
const panes = require('./panes.js');
const {analyze, assertSame, report} = require('./truth.js');

const readWindow = async browser => (await panes.readUrl(browser)).get('window')?.split('-').map(Number);
const readFields = browser =>
    browser.run(() => ['from', 'to'].map(end => document.getElementById(`range-${end}`).value));
const assertNear = (a, b, slack, what) => assert.ok(Math.abs(a - b) <= slack, `${what}: ${a} is not ${b}`);

// The point at that part of a track's width.
async function pointOn(browser, part, track = '#lanes .track') {
    const {x, y, width} = await browser.boxOf(track);
    return [Math.round(x + part * width), Math.round(y + 5)];
}

// What is said of the span at that point.
async function readSpan(browser, point) {
    await browser.move(point);
    const length = await browser.run(() => Number(document.querySelector('#tooltip .span')?.dataset.value));
    return {length, text: await panes.readText(browser, '#tooltip')};
}

// The start and end of the function's last unbroken sleep, and all its sleep. The recorder may put a wait for a CPU
// between the packets of one call.
function sleepOf(name, experiment) {
    const filter = `MSTATE == SLEEP && FNAME("${name}") SOME IN STACK`;
    const [total, ...packets] = report('-filters', filter, '-metrics', 'e.sleep', '-by', 'TSTAMP_LO / 1us', experiment);
    let first = NaN,
        last = NaN;
    for (const packet of packets.sort((a, b) => a.key - b.key)) {
        if (packet.key !== last) first = packet.key;
        last = packet.key + Math.round(packet['e.sleep'] * 1e6);
    }
    return [first / 1e6, last / 1e6, total['e.sleep']];
}

async function checkSingleWaits(browser) {
    const own = JSON.parse(fs.readFileSync('waits.json'));
    for (const [name, least] of [
        ['doze', 1.1],
        ['blink', 0.003],
    ]) {
        const [first, last, all] = sleepOf(name, 'waits.er');
        assert.ok(all > least / 2 && all <= own[name] + 1e-5, name);
        await browser.open('report.html', `#window=${first}-${last}`);
        const point = await pointOn(browser, 0.5),
            span = await readSpan(browser, point);
        assert.match(span.text, new RegExp(`Sleep and I/O[^]*usleep\\s+${name}\\s+main`));
        assertSame(span.length, last - first, name);
        if (name !== 'blink') continue;
        await browser.doubleClick(point);
        const [left, right] = await readWindow(browser);
        assert.ok(left < first && right > last && right - left < 1.25 * span.length + 50e-6);
    }
}

async function checkZoom(browser) {
    await browser.open('report.html');
    const end = Number((await readFields(browser))[1]);
    await browser.wheel(await pointOn(browser, 0.25), 0, -400);
    const [from, to] = await readWindow(browser),
        length = to - from;
    assert.ok(length < end / 2);
    assertNear(from + length / 4, end / 4, end / 100, 'the time under the pointer');
    await browser.drag(await pointOn(browser, 0.75, '#axis'), await pointOn(browser, 0.25, '#axis'));
    assertNear((await readWindow(browser))[0], from + length / 2, length / 100, 'dragged');
    await panes.focus(browser, '#axis');
    await browser.press('ArrowLeft');
    assertNear((await readWindow(browser))[0], from + 0.3 * length, length / 100, 'by a key');
    await browser.type(...'w'.repeat(30));
    const [left, right] = await readWindow(browser);
    assertNear(right - left, 50e-6, 1e-6, 'the closest zoom');
    await browser.back();
    assert.equal(await readWindow(browser), undefined);
    await browser.open('report.html', '#window=0.4-0.6');
    assert.deepEqual(await panes.dragRange(browser, 0.25, 0.75), [0.45, 0.55]);
}

async function checkRangeFields(browser) {
    const fill = async (from, to) => {
        await browser.run(() => document.getElementById('range-from').focus());
        await browser.run(() => document.getElementById('range-from').select());
        await browser.type(...from, 'Tab', ...to, 'Enter');
        return [(await panes.readUrl(browser)).get('time'), await panes.readText(browser, '#range-fault')];
    };
    await browser.open('report.html');
    assert.deepEqual(await fill('0.1', '0.25'), ['0.1-0.25', '']);
    assert.deepEqual(await fill('0.6', '0.85'), ['0.6-0.85', '']);
    assert.deepEqual(await fill('0.9', '0.3'), ['0.6-0.85', 'The start must come before the end']);
    assert.deepEqual(await readFields(browser), ['0.9', '0.3']);
}

async function checkHeapCurve(browser) {
    const readPeak = () => browser.run(() => document.querySelector('[data-curve="Heap size"] .figure').dataset.value);
    await browser.open('report.html');
    assert.ok((await readPeak()) >= 51e6);
    const when = parseFloat((await panes.readText(browser, '[data-curve="Heap size"] .when')).slice('at '.length));
    const [{'e.when': truth}] = report(
        ...['-define', 'when = max(heap: TSTAMP where HSIZE == 50000000)', '-metrics', 'e.when', 'waits.er'],
    );
    assert.ok(when <= truth && when > truth - 0.05, `${when} is not ${truth}`);

    analyze('-filters', 'TSTAMP >= 700ms && TSTAMP < 900ms', '-html', 'part.html', 'waits.er');
    await browser.open('part.html', '#metric=total');
    const peak = await readPeak();
    assert.ok(peak >= 1e6 && peak < 2e6, peak);
    assert.deepEqual(await readFields(browser), ['0.7', '0.9']);
    assert.match(await panes.readText(browser, '#axis'), /^0.7/);
    assert.deepEqual(await panes.dragRange(browser, 0.25, 0.75), [0.75, 0.85]);
    assertSame((await panes.readTotals(browser)).total, 0.1, 'time in the range');
}

async function checkRegions(browser) {
    await browser.open('report.html');
    const rows = await panes.readRows(browser, '#region-rows');
    const [longest] = report('-metrics', 'e.regionmax', 'relay.er');
    assert.deepEqual([rows.length, rows[0].name, rows[1].name], [10, 'request', '<b>reply']);
    assertNear(rows[0].values[0], longest['e.regionmax'], 2e-6, 'the slowest region');
    assert.match(rows[0].texts[4], /in miss_the_cache › usleep/);
    await browser.click('#region-rows button');
    const {length, text} = await readSpan(browser, await pointOn(browser, 0.5, '#lanes .value + .track'));
    assertSame(length, Number(rows[0].values[0]), 'the region on its lane');
    assert.match(text, /^request[^]*<b>reply/);
    await browser.click('#lanes [data-key="1"]');
    assert.equal(await panes.readText(browser, '#region-rows'), 'No region ends in the selection.');
}

module.exports = {
    async waits(browser) {
        analyze('-html', 'report.html', 'waits.er');
        for (const check of [checkSingleWaits, checkZoom, checkRangeFields, checkHeapCurve]) await check(browser);
    },

    async processes(browser) {
        analyze('-html', 'report.html', 'family.er');
        await browser.open('report.html', '#metric=user&lane-search=program+3');
        const threads = ['Main thread', 'Thread 2', 'Thread 3'],
            lanes = async () => (await panes.readLanes(browser)).filter(name => !name.startsWith('sh'));
        assert.deepEqual(await lanes(), ['program 3', ...threads]);
        await browser.open('report.html', '#metric=user');
        assert.deepEqual(await lanes(), ['program 1', ...threads, 'program 3', ...threads]);
        await browser.click('[aria-label="Threads of program 1"]');
        await panes.choose(browser, 'Sort', 'value');
        const sorted = await lanes();
        const rows = report('-metrics', 'e.user', '-filters', 'CMDLINE == "./program 3"', '-by', 'THRID', 'family.er'),
            busiest = threads[Number(rows[1].name) - 1];
        assert.deepEqual([sorted[0], sorted[1], sorted[4], sorted.length], ['program 3', busiest, 'program 1', 5]);
        await browser.click('#lanes .process input');
        const [{'e.user': user}] = report('-metrics', 'e.user', '-filters', 'CMDLINE == "./program 3"', 'family.er');
        assertSame((await panes.readTotals(browser)).user, user, 'the process');
        assertSame(await browser.run(() => document.querySelector('.process .figure').dataset.value), user, 'its row');
        await browser.click('#lane-search');
        await browser.type(...'nonesuch');
        assert.deepEqual(await lanes(), []);

        analyze('-html', 'report.html', 'old.er');
        await browser.open('report.html', '#threads=0.1');
        await browser.click('#lanes [data-key="2"]');
        assert.equal(await browser.run(() => document.querySelectorAll('#lanes :checked').length), 3);
    },

    async relay(browser) {
        analyze('-html', 'report.html', 'relay.er');
        await browser.open('report.html');
        const end = Number((await readFields(browser))[1]),
            [first, last] = sleepOf('help', 'relay.er');
        const middle = (first + last) / 2 / end;
        const barsAt = part =>
            browser.run(across => {
                const canvas = document.getElementById('overlay'),
                    {y, width} = canvas.getBoundingClientRect();
                const copy = new OffscreenCanvas(canvas.width, canvas.height);
                const brush = copy.getContext('2d', {willReadFrequently: true});
                brush.drawImage(canvas, 0, 0);
                return [...document.querySelectorAll('#lanes label + .track')].map(track => {
                    const foot = track.getBoundingClientRect().bottom - y - 1;
                    return brush.getImageData(across * width, foot, 1, 1).data[3] > 0;
                });
            }, part);
        assert.deepEqual(await barsAt(middle), [false, true]);
        assert.deepEqual(await barsAt(sleepOf('miss_the_cache', 'relay.er')[1] / end - 0.1), [true, false]);
        const {text} = await readSpan(browser, await pointOn(browser, middle));
        assert.match(text, /await_helper[^]*Ended by helper[^]*announce\s+help/);
        await checkRegions(browser);
        assert.match(await panes.readText(browser, '#timeline-legend'), /Critical path/);
        await browser.click('[data-key="path"]');
        assert.doesNotMatch(await panes.readText(browser, '#timeline-legend'), /Critical path/);
    },

    async idlers(browser) {
        analyze('-html', 'report.html', 'idlers.er');
        await browser.open('report.html');
        const valueOf = async (kind, name) => Number((await panes.readFinding(browser, kind, name)).values[0]);
        const [{'e.sleep': sleep}] = report('-metrics', 'e.sleep', 'idlers.er'),
            [{'e.sleep': busy}] = report('-metrics', 'e.sleep', '-filters', 'THRID == 1', 'idlers.er');
        assertSame(await valueOf('state', 'sleep'), busy, 'the sleep of the thread that works');
        assert.ok((await valueOf('finding', 'idle_threads')) >= sleep - busy - 1e-6);
        assert.match(await panes.readText(browser, '[data-finding="idle_threads"]'), /Idle threads[^]*idler/);
        await browser.open('report.html', '#threads=1');
        assert.ok((await valueOf('state', 'sleep')) > 0.1);
        assert.doesNotMatch(await panes.readText(browser, '#summary'), /Idle threads/);
    },

    async crowd(browser) {
        analyze('-html', 'report.html', 'crowd.er');
        await browser.open('report.html');
        const lanes = await panes.readLanes(browser);
        assert.ok(lanes.includes('slowest'));
        assert.equal(lanes.pop(), '53 other threads, merged');
    },
};
