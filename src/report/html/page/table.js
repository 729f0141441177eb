// The sortable table of functions.
import {byId, element, refill} from './dom.js';
import {changeFigure, emptyNote, figure, functionLinks, shareBar, unknownFigure} from './figures.js';
import {counted, formatValue} from './format.js';
import {EXCLUSIVE, INCLUSIVE} from './profile.js';

/**
 * @typedef {object} Column
 * @property {string} key as in -printmode json, and then perhaps ":" and its part in a comparison
 * @property {number} metric
 * @property {string} title above all neighbours that have the same
 * @property {string} heading
 * @property {Float64Array} order the largest comes first
 * @property {(row: number) => Child[]} cell
 */

const FIRST_ROWS = 60,
    MORE_ROWS = 300,
    FLAVOR_NAMES = ['Exclusive', 'Inclusive'];

/** @param {Scene} scene @param {number} number @param {number} flavor */
function columnKey({profile}, number, flavor) {
    return `${'ei'[flavor]}.${profile.model.metrics[number].name}`;
}

/** @param {Scene} scene @param {number} number @param {number} flavor @returns {Column} */
function plainColumn(scene, number, flavor) {
    const {profile, functions, view} = scene,
        metric = profile.model.metrics[number];
    const {values, isExact} = functions.column(number, flavor, 0),
        hasShare = metric.addsUp && number === view.metric;
    return {
        key: columnKey(scene, number, flavor),
        metric: number,
        title: metric.title,
        heading: FLAVOR_NAMES[flavor],
        order: values,
        cell: row => [
            functions.knows(number) ? figure(values[row], metric, isExact(row)) : unknownFigure(),
            hasShare && shareBar(values[row] / values[profile.totalFunction]),
        ],
    };
}

// A change sorts by its size, up or down.
/** @param {Scene} scene @param {number} flavor @returns {Column[]} */
function comparedColumns(scene, flavor) {
    const {profile, functions, view, groups} = scene,
        {model} = profile,
        metric = model.metrics[view.metric];
    const key = columnKey(scene, view.metric, flavor),
        title = `${FLAVOR_NAMES[flavor]} ${metric.title}`;
    const [before, after] = groups.map(group => functions.column(view.metric, flavor, group));
    const changes = after.values.map((value, row) => value - before.values[row]);
    const ratios = after.values.map((value, row) => (before.values[row] ? value / before.values[row] : NaN));
    /** @type {Column[]} */
    const columns = [
        ...[before, after].map(({values, isExact}, i) => ({
            key: `${key}:${groups[i]}`,
            metric: view.metric,
            title,
            heading: model.groups[groups[i]].label,
            order: values,
            cell: (/** @type {number} */ row) => [figure(values[row], metric, isExact(row))],
        })),
        {
            key: `${key}:change`,
            metric: view.metric,
            title,
            heading: 'Change',
            order: changes.map(Math.abs),
            cell: row => [changeFigure(changes[row], metric, after.isExact(row), after.isWithinNoise(row))],
        },
        {
            key: `${key}:ratio`,
            metric: view.metric,
            title,
            heading: 'Ratio',
            order: ratios,
            cell: row => [
                Number.isNaN(ratios[row])
                    ? '-'
                    : `${after.isExact(row) ? '' : '≈ '}${after.isWithinNoise(row) ? '~' : ''}` +
                      `×${formatValue(ratios[row], 'ratio')}`,
            ],
        },
    ];
    return functions.knows(view.metric) ? columns : columns.map(column => ({...column, cell: () => [unknownFigure()]}));
}

// The chosen metric, and then the others of -metrics.
/** @param {Scene} scene */
function tableColumns(scene) {
    const {profile, view} = scene,
        flavors = [EXCLUSIVE, INCLUSIVE];
    if (profile.compares) return flavors.flatMap(flavor => comparedColumns(scene, flavor));
    return [
        ...flavors.map(flavor => plainColumn(scene, view.metric, flavor)),
        ...profile.model.columns
            .filter(({metric}) => metric !== view.metric)
            .map(({metric, flavor}) => plainColumn(scene, metric, flavor)),
    ];
}

/**
 * The functions that match and have a value, in order. Undefined values come last either way.
 * @param {Scene} scene
 * @param {Column[]} columns
 * @param {string} sort
 */
function orderRows({profile, view, functions, selection}, columns, sort) {
    const matches = profile.search(view.search),
        sign = sort.startsWith('-') ? -1 : 1;
    const rows = [],
        inclusive = functions.column(view.metric, INCLUSIVE, view.group).values;
    const hasMerged = selection.layer.shape.kept < profile.model.nodeCount;
    for (let row = 0; row < profile.mergedFunction + Number(hasMerged); row++)
        if ((!matches || matches[row]) && columns.some(({order}) => order[row])) rows.push(row);
    const order = columns.find(({key}) => key === sort.replace(/^-/, ''))?.order;
    /** @param {number} a @param {number} b */
    const byName = (a, b) =>
        profile.functions[a].name < profile.functions[b].name
            ? -1
            : Number(profile.functions[a].name > profile.functions[b].name);
    return rows.sort((a, b) =>
        order
            ? Number(Number.isNaN(order[a])) - Number(Number.isNaN(order[b])) ||
              sign * (order[b] - order[a]) ||
              inclusive[b] - inclusive[a] ||
              byName(a, b)
            : sign * byName(a, b),
    );
}

/** @param {Scene} scene @param {Column[]} columns @param {string} sort */
function makeTableHead({go}, columns, sort) {
    /** @param {string} key @param {string} heading */
    const sorter = (key, heading) => {
        const descends = (sort === key) !== (key === 'name'),
            isSorted = sort === key || sort === `-${key}`;
        return element(
            'th',
            {
                'scope': 'col',
                'aria-sort': isSorted && (descends ? 'descending' : 'ascending'),
            },
            element(
                'button',
                {
                    'data-key': `sort ${key}`,
                    'tabindex': isSorted ? 0 : -1,
                    'click': () => go({sort: sort === key ? `-${key}` : key}),
                },
                heading,
            ),
        );
    };
    /** @type {HTMLTableCellElement[]} */
    const titles = [];
    columns.forEach(({title}, i) => {
        if (title === columns[i - 1]?.title) titles[titles.length - 1].colSpan++;
        else titles.push(element('th', {scope: 'colgroup', class: 'title'}, title));
    });
    return element(
        'thead',
        {},
        element('tr', {}, element('td'), ...titles),
        element('tr', {}, sorter('name', 'Function'), ...columns.map(({key, heading}) => sorter(key, heading))),
    );
}

// Marks the chosen function's row, which is then the table's stop for Tab.
/** @param {Scene} scene */
export function markChosenRow({view}) {
    const links = /** @type {HTMLElement[]} */ ([...byId('function-rows').querySelectorAll('tbody button.name')]);
    const chosen = links.find(link => link.dataset.key === String(view.function));
    for (const link of links) {
        link.tabIndex = link === (chosen ?? links[0]) ? 0 : -1;
        link.closest('tr')?.setAttribute('aria-current', String(link === chosen));
    }
}

/** @param {Scene} scene @param {number} limit of rows */
export function showTable(scene, limit = FIRST_ROWS) {
    const {profile, view} = scene,
        columns = tableColumns(scene);
    const isKnown = ['name', ...columns.map(({key}) => key)].includes(view.sort.replace(/^-/, ''));
    const sort = isKnown ? view.sort : columns[profile.compares ? 2 : 0].key,
        rows = orderRows(scene, columns, sort);
    const shown = [profile.totalFunction, ...rows.slice(0, limit)],
        linkOf = functionLinks(scene, shown);
    const body = shown.map(row =>
        element(
            'tr',
            {class: row === profile.totalFunction && 'total'},
            element('th', {scope: 'row'}, linkOf(row)),
            ...columns.map(({key, metric, cell}) => {
                const isBlank = profile.isOfRun(metric) && row !== profile.totalFunction;
                return element('td', {'data-column': key}, ...(isBlank ? [] : cell(row)));
            }),
        ),
    );
    // A table that shrank with each letter would move the page.
    const scroller = byId('function-rows');
    scroller.style.minHeight = view.search.trim() ? `${scroller.offsetHeight}px` : '';
    byId('function-count').textContent = counted(rows.length, view.search.trim() ? 'matching function' : 'function');
    refill(scroller, [
        element('table', {class: 'grid'}, makeTableHead(scene, columns, sort), element('tbody', {}, ...body)),
        rows.length === 0 &&
            emptyNote(view.search.trim() ? 'No function matches the search.' : 'No function has a value.'),
        rows.length > limit &&
            element(
                'button',
                {'class': 'button more', 'data-key': 'more', 'click': () => showMore(scene, limit)},
                `Show more (${formatValue(rows.length - limit, 'count')} left)`,
            ),
    ]);
    if (limit === FIRST_ROWS) scroller.scrollTop = 0;
    markChosenRow({...scene, view: scene.now()});
}

// The focus goes to the first new row.
/** @param {Scene} scene @param {number} limit of the rows so far */
function showMore(scene, limit) {
    showTable(scene, limit + MORE_ROWS);
    /** @type {HTMLElement} */ (byId('function-rows').querySelectorAll('button.name')[limit]).focus();
}
