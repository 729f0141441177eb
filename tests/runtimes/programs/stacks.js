// Writes to /dev/null from many kinds of frame, and lists what its own stack traces say of those writes.
// The files "stacks" and "lines" get names as `analyze` gives them, each with its bytes.
'use strict';
const fs = require('fs');
const vm = require('vm');
const { Worker, isMainThread } = require('worker_threads');

const NULL = fs.openSync('/dev/null', 'w');
const totals = { stacks: new Map(), lines: new Map() };
const NAMESAKES = new Set(['size']);
Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (error, sites) => sites;

function nameOf(site) {
    const name = site.getFunctionName() ?? '(anonymous)';
    return name === '(anonymous)' || NAMESAKES.has(name) ? `${name}:${site.getEnclosingLineNumber()}` : name;
}

function add(sums, key, size) {
    sums.set(key, (sums.get(key) ?? 0) + size);
}

function write(size) {
    const sites = new Error().stack.filter((site) => /stacks\.js$/.test(site.getFileName()) && !site.isAsync());
    add(totals.stacks, sites.map(nameOf).reverse().join(';'), size);
    for (const line of new Set(sites.slice(1).map((site) => `${nameOf(site)}, line ${site.getLineNumber()}`)))
        add(totals.lines, line, size);
    fs.writeSync(NULL, Buffer.alloc(size));
}

class Parser {
    constructor() {
        write(1);
    }
    größe() {
        write(2);
        write(30);
    }
    '𝛑値'() {
        write(400);
    }
    size() {
        write(5);
    }
}

class Lexer extends Parser {
    constructor() {
        super();
        write(6);
    }
    size() {
        write(70);
    }
}

function* numbers() {
    write(8);
    yield 1;
    write(90);
}

async function later() {
    write(11);
    await null;
    write(120);
}

function descend(depth) {
    if (depth % 2)
        descend(depth - 1);
    else if (depth)
        descend(depth - 1);
    write(depth + 1);
}

// An optimizing compiler inlines these.
function inner(i) {
    if (i % 100 === 0)
        write(13);
    return i + 1;
}

function middle(i) {
    return i % 3 ? inner(i) :
        inner(i + 1);
}

function loop() {
    let sum = 0;
    for (let i = 0; i < 300; i++)
        sum += middle(i);
    return sum;
}

// Its lines lie far into the script, its scope has a table of names, and its bytecodes have wide operands.
const locals = Array.from({ length: 300 }, (_, i) => `v${i}`);
const large = vm.runInThisContext(
    `${'// a line\n'.repeat(9000)}(function large(call) { ${locals.map((v) => `let ${v} = call.${v};`).join('\n')}
        call(14);
        call(150);
        return () => ${locals.join('+')}; })`, { filename: '/large/stacks.js' });

function everything() {
    for (const parser of [new Parser(), new Lexer()]) {
        parser.größe();
        parser['𝛑値']();
        parser.size();
    }
    Array.from(numbers());
    queueMicrotask(later);
    descend(4);
    [3, 2, 1].sort((a, b) => write(16) ?? a - b);
    JSON.parse('[1]', function revive(key, value) {
        write(17);
        return value;
    });
    large(write);
    loop();
}

// New closures take the addresses of old ones.
function churn() {
    for (let i = 0; i < 40; i++) {
        const call = i % 3 ? function first() { write(18); } : function second() { write(190); };
        call();
        global.gc({ type: 'minor' });
    }
}

process.on('exit', () => {
    for (const [file, sums] of Object.entries(totals))
        fs.appendFileSync(file, [...sums].map((sum) => `${sum.join(' ')}\n`).join(''));
});
if (isMainThread) {
    const optimize = vm.runInThisContext(`(f, isReady) => {
        %PrepareFunctionForOptimization(f);
        if (isReady) %OptimizeFunctionOnNextCall(f); }`);
    for (let round = 0; round < 12; round++) {
        for (const each of [inner, middle, loop, descend, everything, large])
            optimize(each, round % 4 === 2);
        everything();
        if (round % 4 === 3)
            global.gc();
    }
    churn();
    new Worker(__filename);
} else {
    setImmediate(function inWorker() {
        write(21);
    });
}
