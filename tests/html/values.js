// Scenarios that hold the page's values to those of `analyze -printmode json`.
'use strict';
const assert = require('assert').strict;
const fs = require('fs');
const panes = require('./panes.js');
const {analyze, assertSame, named, report} = require('./truth.js');

// One of each kind that the page must work out, and one that it cannot.
const DEFINITIONS = [
    'blocked = (lock + sleep) / total unit percent',
    'own_share = e.total / i.total',
    'share = total / overall(total)',
    'largest = max(heap: HSIZE where ALLOCATED) under heap',
    'typical = mean(heap: HSIZE * 0.25 where ALLOCATED)',
    'busy = user > sleep && !(lock > 0) ? user % 0.002 : -sleep',
    'scalars = otherwise(log2(user), floor(min(abs(0 - total), max(user, 1ms)) / 1us))',
    'spread = (stddev(heap: HSIZE) / duration where ALLOCATED)',
    'median = percentile(heap: HSIZE, 50 where ALLOCATED)',
].flatMap(definition => ['-define', definition]);

// Functions of the same name are told apart by their values. The page leaves out those that have none.
async function assertFunctions(browser, expected, keys) {
    const shown = await panes.readFunctions(browser);
    const spell = (name, values) => [name, ...values.map(value => (Number(value ?? NaN) + 0).toPrecision(8))].join(' ');
    const hasValue = values => values.some(value => Number(value));
    const lines = (rows, valuesOf) =>
        rows
            .filter(row => hasValue(valuesOf(row)))
            .map(row => spell(row.name, valuesOf(row)))
            .sort();
    assert.ok(shown.length > 2);
    assert.deepEqual(
        lines(shown, row => keys.map(key => row.values[key])),
        lines(expected, row => keys.map(key => row[key])),
    );
}

async function assertMetric(browser, name, ...words) {
    await panes.pickMetric(browser, name);
    await assertFunctions(browser, report(...DEFINITIONS, '-metrics', name, ...words), [`e.${name}`, `i.${name}`]);
}

async function checkTotalsAndFunctions(browser) {
    const totals = await panes.readTotals(browser),
        overview = report(...DEFINITIONS, '-overview', 'old.er');
    assert.deepEqual(
        Object.keys(totals),
        overview.filter(row => 'value' in row).map(row => row.name),
    );
    for (const [name, value] of Object.entries(totals)) assertSame(value, named(overview, name).value, name);
    for (const name of [
        'heapallocbytes',
        'blocked',
        'own_share',
        'share',
        'largest',
        'typical',
        'busy',
        'scalars',
        'spread',
        'median',
        'total',
    ])
        await assertMetric(browser, name, 'old.er');
    assert.match(await panes.readText(browser, '#definition'), /total = parts\(totalcpu/);
    assertSame(
        await browser.run(() => document.querySelector('[data-curve="Heap size"] .figure').dataset.value),
        named(overview, 'heappeakbytes').value,
        "the top of the heap's curve",
    );

    const printed = analyze('-metrics', 'e.total', 'old.er').split('\n');
    const timed = (await panes.readFunctions(browser)).filter(row => Number(row.values['i.total']) > 0);
    for (const {name, texts} of timed)
        assert.ok(
            printed.some(line => line.trim().replace(/ +/g, ' ').startsWith(`${texts['e.total']} ${name}`)),
            `${name}: ${texts['e.total']}`,
        );
    await browser.click('[data-key="sort i.total"]');
    const sorted = (await panes.readFunctions(browser)).map(row => Number(row.values['i.total']));
    assert.deepEqual(
        sorted,
        [...sorted].sort((a, b) => b - a),
    );
}

// `words` make the summary that the page must show.
async function checkSummary(browser, ...words) {
    const rows = report(...words),
        text = await panes.readText(browser, '#summary');
    const found = rows.filter(({section}) => ['state', 'metric', 'file', 'leak'].includes(section));
    assert.ok(found.some(({section}) => section === 'file'));
    for (const {section, metric, value, detail} of found) {
        const row = await panes.readFinding(browser, section === 'state' ? 'state' : 'finding', metric);
        [value].flat().forEach((expected, i) => assertSame(row.values[i], expected, `${metric} in the summary`));
        assert.equal(row.detail, detail ?? '');
    }
    for (const {section, detail} of rows)
        if (['doubt', 'unrecorded'].includes(section)) assert.ok(text.includes(detail), detail);
    assert.match(text, /In this summary only. Charged to callers: library internals/);
}

// A control that goes when it is used must not take the focus with it.
async function checkKeyboard(browser) {
    const focusIsIn = selector => browser.run(wanted => document.activeElement.closest(wanted) !== null, selector);
    await panes.pickMetric(browser, 'total');
    await panes.pickFunction(browser, 'save');
    await panes.focus(browser, '#callers button');
    await browser.press('Enter', 'Enter');
    assert.match(await panes.readText(browser, '#detail-name'), /start_thread/);
    for (const pane of ['#scope', '#flame-controls']) {
        await panes.focus(browser, `${pane} button`);
        await browser.press('Enter');
        assert.ok(await focusIsIn(pane), pane);
    }
    await panes.focus(browser, '#flame-view');
    await browser.press('Tab');
    // Firefox stops at whatever scrolls.
    if (await browser.run(() => document.activeElement.id === 'function-rows')) await browser.press('Tab');
    await browser.press('ArrowRight', 'Enter', 'Tab');
    assert.equal((await panes.readUrl(browser)).get('sort'), 'i.total');
    assert.ok(await focusIsIn('#function-rows tbody'));
    await panes.focus(browser, '#flame-view');
    await browser.press('ArrowDown');
    assert.ok((await panes.readText(browser, '#tooltip')).startsWith((await panes.readBox(browser)).name));
}

async function checkNarrowScreen(browser) {
    await browser.resize(400, 800);
    assert.ok(await browser.run(() => document.documentElement.scrollWidth <= document.documentElement.clientWidth));
    await browser.resize(1400, 1000);
}

async function checkCallsAndSource(browser) {
    await panes.pickFunction(browser, 'descend');
    const panel = report('-metrics', 'total', '-csingle', 'descend', 'old.er');
    for (const [selector, roles] of [
        ['#callers', ['caller']],
        ['#callees', ['self', 'callee']],
    ]) {
        // The caller that enters the recursion is shown even if only deeper calls were sampled.
        const expected = panel.filter(row => roles.includes(row.role) && (row.role === 'caller' || row['a.total'] > 0)),
            shown = await panes.readRows(browser, selector);
        assert.equal(shown.length, expected.length);
        for (const row of expected)
            assertSame(
                named(shown, row.role === 'self' ? '(itself)' : row.name).values[0],
                row['a.total'],
                `${row.role} ${row.name}`,
            );
    }
    await panes.pickFunction(browser, 'spin');
    const lines = await panes.readRows(browser, '#source'),
        listing = report('-metrics', 'total', '-source', 'spin', 'old.er').slice(1);
    assert.deepEqual(
        lines.map(({name, texts}) => [Number(name), texts[3]]),
        listing.map(({line, text}) => [line, text]),
    );
    assert.ok(lines.some(({texts}) => texts[3].includes('</script><img')));
    listing.forEach((row, i) => assertSame(lines[i].values[1] ?? 0, row['i.total'] ?? 0, `line ${row.line}`));
}

async function checkObjects(browser) {
    const expected = report('-metrics', 'total', '-objects', 'old.er').filter(row => row.object && row['i.total'] > 0),
        shown = await panes.readRows(browser, '#object-rows');
    assert.ok(expected.length >= 2);
    for (const row of expected)
        ['e.total', 'i.total'].forEach((key, i) => assertSame(named(shown, row.object).values[i], row[key], key));
    await browser.click('#object-rows button[title="program"]');
    const names = (await panes.readFunctions(browser)).map(row => row.name);
    assert.ok(names.includes('spin') && !names.includes('start_thread'));
    await browser.back();
}

// The functions' marks, and those of a box and of a callee, are those of the text reports.
async function checkNoise(browser, hash, ...words) {
    const expected = report('-compare', 'on', '-metrics', 'user', ...words);
    const isNoise = (row, key) => {
        const margin = row[`noise(${key})`][1];
        return margin > 0 && Math.abs(row[key][1] - row[key][0]) <= margin;
    };
    await browser.open('report.html', `#metric=user&bottom-up=1${hash}`);
    const shown = await panes.readFunctions(browser),
        once = shown.filter(({name}) => expected.filter(row => row.name === name).length === 1);
    for (const {name, texts} of once)
        for (const key of ['e.user', 'i.user'])
            assert.equal(texts[`${key}:change`].startsWith('~'), isNoise(named(expected, name), key), `${key} ${name}`);
    const markIn = async selector => (await panes.readText(browser, selector)).includes('~');
    assert.equal(await markIn('#flame-status'), isNoise(expected[0], 'e.user'));
    await panes.clickFlame(browser, 1, 0.01);
    const box = await panes.readBox(browser);
    assert.equal(await markIn('#flame-status'), isNoise(named(expected, box.name), 'e.user'));
    const itself = named(await panes.readRows(browser, '#callees'), '(itself)');
    assert.equal(itself.texts[2].startsWith('~'), isNoise(named(expected, box.name), 'e.user'));
    return once.some(({texts}) => texts['i.user:change'].startsWith('~'));
}

async function checkFlameGraph(browser) {
    await panes.pickMetric(browser, 'user');
    for (const direction of ['top-down', 'bottom-up']) {
        const tree = report('-metrics', 'user', '-tree_threshold', '0', '-calltree', direction, 'old.er');
        await browser.click(`[data-key="${direction[0].toUpperCase()}${direction.slice(1)}"]`);
        await panes.focus(browser, '#flame-view');
        for (const row of tree.slice(1, 3)) {
            await browser.press('ArrowDown');
            const box = await panes.readBox(browser);
            assert.equal(box.name, row.name);
            assertSame(box.values[0], row['a.user'], `${direction} ${row.name}`);
            assert.ok(Math.abs(box.part - row['a.user'] / tree[0]['a.user']) < 0.005);
        }
        await browser.press('Enter');
        const zoomed = await panes.readBox(browser);
        assert.ok(zoomed.name === tree[2].name && zoomed.part > 0.995);
        await browser.press('Backspace');
        assert.equal((await panes.readBox(browser)).name, tree[1].name);
        await browser.press('Escape');
        await panes.clickFlame(browser, 2, 0.01);
        assert.deepEqual(await panes.readBox(browser), zoomed);
        if (direction === 'top-down') await browser.press('Escape');
    }
    const pictures = new Set();
    for (const colour of ['library', 'state', 'i.blocked']) {
        await panes.choose(browser, 'Colour', colour);
        pictures.add(await browser.run(() => document.getElementById('flame-canvas').toDataURL()));
    }
    assert.equal(pictures.size, 3);

    await browser.press('/', ...'desce');
    const share = named(report('-metrics', 'i%user', 'old.er'), 'descend')['i%user'];
    assert.ok(Math.abs(parseFloat(await panes.readText(browser, '#matched')) - share) < 0.006);
    assert.deepEqual(
        (await panes.readFunctions(browser)).map(row => row.name),
        ['<Total>', 'descend'],
    );
    await browser.press(...Array(5).fill('Backspace'));
}

async function checkSelections(browser) {
    await browser.click('#lanes [data-key="2"]');
    await assertMetric(browser, 'blocked', '-filters', 'THRID == 3', 'old.er');
    const [from, to] = (await panes.dragRange(browser, 0.3, 0.95)).map(seconds => Math.round(seconds * 1000));
    const inRange = `THRID == 3 && TSTAMP >= ${from}ms && TSTAMP < ${to}ms`;
    await assertMetric(browser, 'heapallocbytes', '-filters', inRange, 'old.er');
    await assertMetric(browser, 'largest', '-filters', inRange, 'old.er');

    // Spans of time are cut at the range's ends, as they are by a grouping.
    const slices = report('-metrics', 'total', '-filters', 'THRID == 3', '-by', 'TSTAMP / 1ms', 'old.er');
    const expected = slices.filter(({key}) => key >= from && key < to).reduce((sum, row) => sum + row['e.total'], 0);
    assertSame((await panes.readTotals(browser)).total, expected, 'time in the range');
    assert.equal(await panes.readText(browser, '#metrics [data-key="median"] .figure'), 'n/a');
}

async function checkUrl(browser) {
    await panes.pickMetric(browser, 'total');
    await browser.click('#theme');
    const look = async () => [
        await panes.readText(browser, 'body'),
        await browser.run(() => getComputedStyle(document.body).color),
    ];
    const before = await look(),
        url = await panes.readUrl(browser);
    await browser.open('report.html', `#${url}`);
    assert.deepEqual(await look(), before);
    await browser.open(
        'report.html',
        '#metric=x&zoom=9999.-1&time=a-b&threads=77&function=1e9&sort=x&colour=x&group=4',
    );
    assert.equal((await panes.readBox(browser)).name, '<Total>');
}

module.exports = {
    async explore(browser) {
        analyze(...DEFINITIONS, '-html', 'report.html', 'old.er');
        await browser.open('report.html');
        assert.equal(await panes.readText(browser, '#title'), './program');
        await checkSummary(browser, '-summary', 'old.er');
        for (const check of [
            checkTotalsAndFunctions,
            checkCallsAndSource,
            checkObjects,
            checkNarrowScreen,
            checkFlameGraph,
            checkSelections,
            checkKeyboard,
            checkUrl,
        ])
            await check(browser);
    },

    // The baseline is the mean of two runs, of which one has no heap trace.
    async compare(browser) {
        const compared = (mode, ...words) => ['-compare', mode, ...words, 'runs.erg', 'new.er'];
        analyze(...compared('delta', '-html', 'report.html'));
        await browser.open('report.html');
        await checkSummary(browser, ...compared('on', '-summary'));
        assert.doesNotMatch(await panes.readText(browser, '#captions'), /, as /);
        for (const name of ['heapallocbytes', 'user']) {
            await panes.pickMetric(browser, name);
            const key = `i.${name}`,
                rows = report(...compared('delta', '-metrics', key));
            const expected = rows.map(row => ({
                name: row.name,
                [`${key}:0`]: row[key][0],
                [`${key}:change`]: row[key][1],
            }));
            await assertFunctions(browser, expected, [`${key}:0`, `${key}:change`]);
        }
        const spin = named(report(...compared('on', '-metrics', 'e.user')), 'spin'),
            [before, after] = spin['e.user'];
        assert.equal(
            named(await panes.readFunctions(browser), 'spin').texts['e.user:change'].startsWith('~'),
            Math.abs(after - before) <= spin['noise(e.user)'][1],
        );
        await browser.click('[data-key="Bottom-up"]');
        await panes.clickFlame(browser, 1, 0.01);
        const box = await panes.readBox(browser);
        assert.equal(box.name, 'spin');
        [before, after, after - before].forEach((value, i) => assertSame(box.values[i], value, 'spin in the graph'));
    },

    async noise(browser) {
        let hasMarks = false;
        for (const runs of [
            ['old.er', 'again.er'],
            ['runs.erg', 'new.er'],
        ]) {
            analyze('-compare', 'on', '-html', 'report.html', ...runs);
            hasMarks = (await checkNoise(browser, '&threads=2', '-filters', 'THRID == 3', ...runs)) || hasMarks;
        }
        assert.ok(hasMarks);
        assert.deepEqual(await panes.readLanes(browser), ['Main thread', 'Thread 2', 'Thread 3']);
        assert.match(await panes.readText(browser, '#timeline-note'), /A mean of runs has no single waits/);
        await checkNoise(browser, '', 'runs.erg', 'new.er');
        analyze('-compare', 'on', '-html', 'report.html', 'old.er', 'old.er');
        await browser.open('report.html', '#metric=user&time=0.02-99');
        assert.ok(await browser.run(() => document.querySelector('#function-rows [title="Within noise"]') !== null));
    },

    // The second run has no traces.
    async lacking(browser) {
        analyze('-compare', 'on', '-filters', 'THRID > 1', '-html', 'report.html', 'old.er', 'again.er');
        await browser.open('report.html');
        assert.match(await panes.readText(browser, '#scope'), /Filtered$/);
        for (const curve of ['Heap size', 'I/O rate'])
            assert.match(await panes.readText(browser, `[data-curve="${curve}"]`), /old.er\s+\d[^]*again.er\s+-$/);
    },

    async awkward(browser) {
        const file = '<b>&amp;"x.folded';
        fs.copyFileSync('awkward.folded', file);
        analyze('-html', 'report.html', file);
        await browser.open('report.html');
        assert.equal(await browser.run(() => document.title), `${file} - Reckon`);
        const names = (await panes.readFunctions(browser)).map(row => row.name);
        assert.deepEqual(names.slice(1, 4), [
            '</script><script>alert(1)</script>',
            ']]>&amp"\'<!--',
            'bad\\xff\\x1b\uffff',
        ]);
        await panes.clickFlame(browser, 2, 0.5);
        assert.equal(await panes.readText(browser, '#detail-name'), '<img src=x onerror=alert(1)>');
        assert.equal(await browser.run(() => document.querySelectorAll('img, b').length), 0);
    },

    async deep(browser) {
        const stack = i =>
            Array.from({length: 50}, (_, depth) => `f${depth < 2 ? (i >> (7 * depth)) & 127 : (i * depth) % 997}`);
        const lines = Array.from({length: 9000}, (_, i) => `${stack(i).join(';')} ${1 + (i % 7)}\n`);
        fs.writeFileSync('deep.folded', lines.join(''));
        analyze('-html', 'report.html', 'deep.folded');
        await browser.open('report.html');
        assert.match(await panes.readText(browser, '#merged'), /heaviest 400,000 of/);
        const expected = report('-metrics', 'samples', 'deep.folded');
        for (const {name, values} of await panes.readRows(browser, '#function-rows'))
            assertSame(values['i.samples'], named(expected, name)['i.samples'], name);
    },

    async merged(browser) {
        analyze('-html', 'report.html', 'large.er');
        assert.ok(fs.statSync('report.html').size < 10e6);
        await browser.open('report.html', '#metric=user');
        assert.ok(await browser.run(() => document.getElementById('merged').hidden));
        assert.match(await panes.readText(browser, '#timeline-note'), /fit in the file one by one/);
        await browser.click('#lanes [data-key="0"]');
        const [from, to] = await panes.dragRange(browser, 0.3, 0.6);
        assert.match(await panes.readText(browser, '#merged'), /<Merged stacks>, with [\d.]+% of User CPU Time/);

        const slices = report('-metrics', 'user', '-filters', 'THRID == 1', '-by', 'TSTAMP / 100ms', 'large.er');
        const total = slices
            .filter(({key}) => key >= from * 10 && key < to * 10)
            .reduce((sum, row) => sum + row['e.user'], 0);
        const rows = await panes.readFunctions(browser);
        assertSame(rows[0].values['e.user'], total, 'the total');
        assertSame(
            rows.slice(1).reduce((sum, row) => sum + Number(row.values['e.user']), 0),
            total,
            'the sum of the rows',
        );
        assert.ok(rows.some(row => row.texts['i.user'].startsWith('≥')));
    },
};
