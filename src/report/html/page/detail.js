// The chosen function: its callers, its callees and its source.
import {byId, element, refill} from './dom.js';
import {changeFigure, emptyNote, figure, functionLinks, shareBar} from './figures.js';
import {INCLUSIVE} from './profile.js';
import {callRows} from './rows.js';
import {loadSources, makeSource} from './source.js';

const MOST_CALLS = 200;

/**
 * @param {Scene} scene
 * @param {number} chosen
 * @param {ReturnType<typeof callRows>[0]} calls
 * @param {ReturnType<typeof callRows>[0] | null} entries with callers, those of the outermost occurrence
 */
function makeCalls(scene, chosen, {rows, functions}, entries) {
    const {profile, view, groups, selection} = scene,
        metric = profile.model.metrics[view.metric];
    const values = groups.map(group => rows.values(view.metric, INCLUSIVE, group));
    const sizeOf = (/** @type {number} */ row) => Math.max(...values.map(column => Math.abs(column[row]) || 0));
    const areCallees = !entries,
        entered = entries?.rows.values(view.metric, INCLUSIVE, view.group) ?? [];
    const shown = functions.filter(row => sizeOf(row) || entered[row]).sort((a, b) => sizeOf(b) - sizeOf(a));
    const linkOf = functionLinks(scene, shown.slice(0, MOST_CALLS));
    const whole = shown.reduce((sum, row) => sum + values[0][row], 0);
    if (shown.length === 0) return [emptyNote(`No ${metric.title} here.`)];
    const firstLink = shown.find(row => row !== profile.totalFunction && !(areCallees && row === chosen));
    const body = shown.slice(0, MOST_CALLS).map(row => {
        const isExact = selection.isComplete(chosen) && selection.isComplete(row);
        const entersRecursion = entered[row] - (values[values.length - 1][row] || 0) > 1e-9 * entered[row];
        const change =
            profile.compares &&
            changeFigure(
                values[1][row] - values[0][row],
                metric,
                isExact,
                rows.isWithinNoise(view.metric, INCLUSIVE, view.group, row),
            );
        return element(
            'tr',
            {},
            element(
                'th',
                {scope: 'row'},
                areCallees && row === chosen
                    ? element('span', {class: 'name muted'}, '(itself)')
                    : linkOf(row, {tabindex: row === firstLink ? 0 : -1}),
                entersRecursion &&
                    element('small', {}, 'enters the recursion: ', figure(entered[row], metric, isExact)),
            ),
            ...values.map(column =>
                element(
                    'td',
                    {},
                    figure(column[row], metric, isExact),
                    !profile.compares && metric.addsUp && shareBar(column[row] / whole),
                ),
            ),
            change && element('td', {}, change),
        );
    });
    return [
        element('table', {class: 'grid'}, element('tbody', {}, ...body)),
        shown.length > MOST_CALLS && emptyNote(`${shown.length - MOST_CALLS} smaller ones are left out.`),
    ];
}

/** @param {Scene} scene */
export async function showDetail(scene) {
    const {profile, view, selection} = scene,
        chosen = view.function;
    const {title} = profile.model.metrics[view.metric];
    const excuse =
        chosen === null
            ? 'Choose a function to see its callers, its callees and its source.'
            : profile.isOfRun(view.metric)
              ? `${title} belongs to the run, and not to a function.`
              : !profile.hasFormula(view.metric) && `The page has ${title} only for the table of functions.`;
    const {name, object} = chosen === null ? {name: 'Function', object: 0} : profile.functions[chosen];
    byId('detail-name').textContent = byId('detail-name').title = name;
    byId('detail-object').textContent = profile.model.objects[object];
    refill(byId('detail-excuse'), [excuse && emptyNote(excuse)]);
    byId('detail-body').hidden = Boolean(excuse);
    if (chosen === null || excuse) return;
    const [callers, callees, entries] = callRows(selection, chosen),
        source = byId('source');
    refill(byId('callers'), makeCalls(scene, chosen, callers, entries));
    refill(byId('callees'), makeCalls(scene, chosen, callees, null));
    refill(source, makeSource(scene, await loadSources(profile.model), chosen));
    const hottest = source.querySelector('.hottest');
    source.scrollTop = hottest instanceof HTMLElement ? hottest.offsetTop - source.clientHeight / 2 : 0;
}
