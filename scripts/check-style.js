// Usage: node check-style.js FILE.css...    Checks their syntax, each value against its property, and variables' names.
'use strict';
const css = require('css-tree');
const fs = require('fs');

const defined = new Set(),
    used = [];

function complain(file, line, message) {
    console.error(`${file}:${line}: ${message}`);
    process.exitCode = 1;
}

function checkDeclaration(file, node) {
    const variables = css.findAll(node.value, part => part.type === 'Function' && part.name === 'var');
    used.push(...variables.map(call => ({file, line: call.loc.start.line, name: call.children.first.name})));
    if (node.property.startsWith('--')) {
        defined.add(node.property);
        return;
    }
    // A value with a variable is known only in the browser.
    const error =
        variables.length > 0 ? css.lexer.checkPropertyName(node.property) : css.lexer.matchDeclaration(node).error;
    if (error) complain(file, node.loc.start.line, `${node.property}: ${error.rawMessage ?? error.message}`);
}

for (const file of process.argv.slice(2)) {
    const sheet = css.parse(fs.readFileSync(file, 'utf8'), {
        positions: true,
        onParseError: error => complain(file, error.line, error.message),
    });
    css.walk(sheet, {visit: 'Declaration', enter: node => checkDeclaration(file, node)});
}
for (const {file, line, name} of used) if (!defined.has(name)) complain(file, line, `${name} is defined nowhere`);
