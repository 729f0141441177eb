// Usage: node scenarios.js BROWSER NAME...    In a folder with the experiments of page.c.
'use strict';
const {withBrowser} = require('./browser.js');

const SCENARIOS = {...require('./values.js'), ...require('./handling.js'), ...require('./timeline.js')};
const [program, ...names] = process.argv.slice(2);

withBrowser(program, async browser => {
    for (const name of names) await SCENARIOS[name](browser);
});
