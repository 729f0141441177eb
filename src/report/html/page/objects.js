// The load objects: the program and its libraries, as -objects has them.
import {byId, element, refill} from './dom.js';
import {changeFigure, emptyNote, figure, shareBar} from './figures.js';
import {counted} from './format.js';
import {EXCLUSIVE, INCLUSIVE} from './profile.js';
import {rowsByKey} from './rows.js';

/** @type {WeakMap<object, Int32Array>} */
const OBJECT_KEYS = new WeakMap();

// Objects of one name, such as two builds, are the row of the first. The last row is that of merged stacks.
/** @param {Scene} scene */
function objectRows({profile: {model, functions, mergedFunction}, selection}) {
    const {tree} = selection,
        firsts = model.objects.map(name => model.objects.indexOf(name));
    const keys =
        OBJECT_KEYS.get(tree) ??
        tree.functions.map(number =>
            number < mergedFunction ? firsts[functions[number].object] : firsts.length + number - mergedFunction,
        );
    OBJECT_KEYS.set(tree, keys);
    return rowsByKey(selection, keys, firsts.length + 2);
}

/** @param {Scene} scene @param {Rows} rows @param {number} row @param {number} flavor */
function objectCells({profile, view, groups, functions, selection}, rows, row, flavor) {
    const metric = profile.model.metrics[view.metric],
        isExact = selection.layer.shape.kept >= profile.model.nodeCount;
    const values = groups.map(group => rows.values(view.metric, flavor, group)[row]);
    if (!profile.compares) {
        const share = metric.addsUp && shareBar(values[0] / functions.total(view.metric, 0));
        return [element('td', {}, figure(values[0], metric, isExact), share)];
    }
    const isWithinNoise = rows.isWithinNoise(view.metric, flavor, view.group, row);
    return [
        ...values.map(value => figure(value, metric, isExact)),
        changeFigure(values[1] - values[0], metric, isExact, isWithinNoise),
    ].map(content => element('td', {}, content));
}

/** @param {Scene} scene @param {number} row */
function objectLink({profile: {model}, go}, row) {
    const name = model.objects[row];
    if (!name) return element('span', {class: 'name'}, name === '' ? '<Unknown>' : '<Merged stacks>');
    const click = () => go({search: `<${name}>`}).then(() => byId('functions').scrollIntoView({block: 'nearest'}));
    return element('button', {'class': 'name', 'title': name, 'data-key': row, click}, name);
}

/** @param {Scene} scene */
export function showObjects(scene) {
    const {profile, view, groups} = scene,
        {model} = profile;
    byId('objects').hidden = model.objects.length < 2;
    if (byId('objects').hidden) return;
    const rows = objectRows(scene);
    /** @param {number} row @param {number} flavor */
    const sizeOf = (row, flavor) =>
        Math.max(...groups.map(group => Math.abs(rows.values(view.metric, flavor, group)[row]) || 0));
    const shown = Array.from({length: rows.count - 1}, (_, row) => row)
        .filter(row => !profile.isOfRun(view.metric) && sizeOf(row, INCLUSIVE))
        .sort((a, b) => sizeOf(b, EXCLUSIVE) - sizeOf(a, EXCLUSIVE));
    const headings = ['Exclusive', 'Inclusive'].flatMap(flavor =>
        profile.compares ? [...groups.map(group => `${flavor} ${model.groups[group].label}`), 'Change'] : [flavor],
    );
    const head = element('tr', {}, ...['Object', ...headings].map(text => element('th', {scope: 'col'}, text)));
    const body = shown.map(row =>
        element(
            'tr',
            {},
            element('th', {scope: 'row'}, objectLink(scene, row)),
            ...[EXCLUSIVE, INCLUSIVE].flatMap(flavor => objectCells(scene, rows, row, flavor)),
        ),
    );
    byId('object-count').textContent = `${counted(shown.length, 'object')}; choose one to see its functions`;
    refill(byId('object-rows'), [
        shown.length > 0
            ? element('table', {class: 'grid'}, element('thead', {}, head), element('tbody', {}, ...body))
            : emptyNote(`The page has no ${model.metrics[view.metric].title} by load object here.`),
    ]);
}
