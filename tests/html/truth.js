// What the text reports say, to which the page is held.
'use strict';
const assert = require('assert').strict;
const {execFileSync} = require('child_process');

const analyze = (...words) =>
    execFileSync('analyze', ['-norc', ...words], {encoding: 'utf8', maxBuffer: 1 << 28, stdio: 'pipe'});
const report = (...words) => JSON.parse(analyze('-printmode', 'json', ...words)).rows;
const named = (rows, name) => rows.find(row => row.name === name);

function assertSame(shown, expected, what) {
    const value = Number(shown);
    assert.ok(
        expected === null ? shown === 'NaN' : Math.abs(value - expected) <= 1e-9 * Math.abs(expected) + 1e-12,
        `${what}: the page has ${shown}, the report ${expected}`,
    );
}

module.exports = {analyze, report, named, assertSame};
