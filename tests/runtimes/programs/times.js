// Measures its own functions, and prints that as measure.h does.
/* eslint-env es2017 */
'use strict';
const fs = require('fs');
const zlib = require('zlib');

// The first field is the thread's time on a CPU, in nanoseconds. The kernel adds to it when the process reads its own.
function threadTime() {
    process.cpuUsage();
    return parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'latin1')) / 1e9;
}

function mix(x) {
    for (let i = 0; i < 1e6; i++)
        x = (Math.imul(x, 1103515245) + (x >>> 7)) | 0;
    return x;
}

function spin(seconds) {
    const end = threadTime() + seconds;
    for (let x = 1; threadTime() < end;)
        x = mix(x);
}

function hot() {
    spin(0.3);
}

function calledBack() {
    [1, 2].sort(() => spin(0.15));
}

function inLibrary() {
    zlib.deflateSync(Buffer.alloc(2e7, 'a text'));
}

function collects() {
    const kept = [];
    for (let i = 0; i < 2e6; i++)
        kept[i % 2e5] = { i };
}

function nap() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
}

for (const work of [hot, calledBack, inLibrary, collects]) {
    const before = threadTime();
    work();
    console.log(work.name, 'i.totalcpu', threadTime() - before, 'sampled');
}
const before = performance.now();
nap();
console.log('nap i.total', (performance.now() - before) / 1000, 'sampled');
