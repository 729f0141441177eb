// The bar that stays in sight: what the panes are narrowed to, and what was merged to make that possible.
import {byId, element, menu, refill} from './dom.js';
import {formatShare, openFunction} from './figures.js';
import {counted, formatMoment, formatValue} from './format.js';
import {laneName} from './timeline/lanes.js';
import {baseName} from './names.js';
import {EXCLUSIVE} from './profile.js';
import {timeOf} from './view.js';

/** @param {string} text @param {string} action @param {() => void} click */
function chip(text, action, click) {
    return element('button', {'class': 'chip', 'title': action, 'aria-label': `${text}: ${action}`, click}, text);
}

/** @param {Scene} scene */
function mergingNote({profile, selection, functions, view}) {
    const {model} = profile,
        {kept} = selection.layer.shape,
        metric = model.metrics[view.metric];
    if (kept >= model.nodeCount) return '';
    const share =
        functions.rows.values(view.metric, EXCLUSIVE, view.group)[profile.mergedFunction] /
        functions.total(view.metric, view.group);
    return (
        `To keep the file small, ${selection.isWhole ? 'it' : 'this selection'} tells apart only the heaviest ` +
        `${formatValue(kept, 'count')} of ${counted(model.nodeCount, 'call path')}. The rest are in <Merged stacks>` +
        `${metric.addsUp && share >= 0 ? `, with ${formatShare(share)} of ${metric.title}` : ''}. ` +
        'Totals are exact; ≥ or ≈ marks a value that may lack a part.'
    );
}

/** @param {Scene} scene */
export function showToolbar(scene) {
    const {profile, view, go} = scene,
        {model, functions} = profile;
    const chosen = view.function;
    const threads =
        view.lanes.length === 1
            ? laneName(model, model.lanes[view.lanes[0]])
            : counted(
                  view.lanes.reduce((sum, lane) => sum + model.lanes[lane].threads, 0),
                  'thread',
              );
    refill(byId('scope'), [
        element('strong', {}, model.metrics[view.metric].title),
        model.groups.length > 2 &&
            menu(
                'Compare',
                model.groups.slice(1).map(({label}, i) => [String(i + 1), `${label} against ${model.groups[0].label}`]),
                String(view.group),
                group => go({group: Number(group)}),
            ),
        model.isFiltered && element('span', {class: 'notice', title: model.captions.join('\n')}, 'Filtered'),
        view.range
            ? chip(
                  `${view.range.map(slice => formatMoment(timeOf(model, slice))).join(' to ')} s`,
                  'Show the whole run',
                  () => go({range: null}),
              )
            : !model.isFiltered && element('span', {class: 'muted'}, 'whole run'),
        view.lanes.length > 0
            ? chip(threads, 'Show all threads', () => go({lanes: []}))
            : !model.isFiltered && element('span', {class: 'muted'}, 'all threads'),
        chosen !== null &&
            element(
                'button',
                {id: 'to-source', class: 'link', click: () => openFunction(scene, chosen)},
                `Source of ${baseName(functions[chosen].name)}`,
            ),
    ]);
    byId('next-match').hidden = !view.search.trim();
    byId('merged').textContent = mergingNote(scene);
    byId('merged').hidden = !byId('merged').textContent;
}
