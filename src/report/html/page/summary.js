// The opening: what ran, where its time went, and what to doubt.
import {cssOf, stateColour} from './colours.js';
import {byId, element, refill} from './dom.js';
import {changeFigure, figure, swatch} from './figures.js';
import {formatChange, formatValue} from './format.js';
import {EXCLUSIVE} from './profile.js';

/** @typedef {import('./view.js').Scene} Scene */

/** @type {Record<string, string | undefined>} */
const WORST_TITLES = {lock: 'Worst lock', file: 'Worst file', leak: 'Worst leak'};

/** @param {Model['experiments'][0]} experiment @param {string} key */
function factOf(experiment, key) {
    return experiment.facts.find(fact => fact.key === key)?.value ?? '';
}

/** @param {import('./profile.js').Profile} profile */
export function showHeading({model, compares}) {
    const [first] = model.experiments,
        isOne = model.experiments.length === 1;
    const commands = new Set(model.experiments.map(experiment => factOf(experiment, 'command')));
    const title =
        (commands.size === 1 && factOf(first, 'command')) || model.experiments.map(({path}) => path).join(', ');
    const labels = model.groups.map(({label, parts}) =>
        parts.length > 1 ? `${label} (mean of ${parts.length} runs)` : label,
    );
    const details = [
        compares && `${labels.slice(1).join(', ')} against ${labels[0]}`,
        !compares && !isOne && `${model.experiments.length} experiments, summed`,
        ...(isOne
            ? [first.path !== title && first.path, ...['started', 'host', 'ending'].map(key => factOf(first, key))]
            : []),
    ];
    byId('title').textContent = byId('title').title = title;
    byId('subtitle').textContent = details.filter(Boolean).join(' · ');
    refill(
        byId('facts'),
        model.experiments.map(({path, facts}) =>
            element(
                'dl',
                {},
                ...[{title: 'Experiment', value: path}, ...facts].flatMap(({title: name, value}) => [
                    element('dt', {}, name),
                    element('dd', {}, value),
                ]),
            ),
        ),
    );
}

/** @param {Scene} scene @param {number} metric */
function totalsOf({profile, functions, groups}, metric) {
    const values = groups.map(group => functions.total(metric, group)),
        described = profile.model.metrics[metric];
    const change =
        profile.compares &&
        changeFigure(values[1] - values[0], described, true, functions.isTotalWithinNoise(metric, groups[1]));
    return {figures: values.map(value => figure(value, described)), change};
}

/** @param {Scene} scene */
function makeTiles(scene) {
    const {metrics} = scene.profile.model;
    const wanted = ['duration', 'totalcpu', 'total', 'rsspeak'].map(name =>
        metrics.findIndex(metric => metric.name === name),
    );
    const shown = [...new Set([...wanted, scene.profile.model.firstMetric])].filter(
        metric => metric >= 0 && (!scene.selection.isWhole || Number.isFinite(scene.functions.total(metric, 0))),
    );
    return element(
        'div',
        {class: 'tiles'},
        ...shown.map(metric => {
            const {figures, change} = totalsOf(scene, metric);
            return element(
                'div',
                {},
                element('span', {class: 'muted'}, metrics[metric].title),
                element('strong', {}, figures[figures.length - 1], change),
            );
        }),
    );
}

/** @param {Scene} scene @param {number} metric one in seconds */
function largestChanges({profile, functions, groups}, metric) {
    const MOST_NAMED = 3,
        [before, after] = groups.map(group => functions.column(metric, EXCLUSIVE, group));
    const changes = profile.functions.slice(0, profile.mergedFunction).flatMap(({name}, row) => {
        const change = after.values[row] - before.values[row];
        return change && after.isExact(row) && !after.isWithinNoise(row) ? [{name, change}] : [];
    });
    return changes
        .sort((a, b) => Math.abs(b.change) - Math.abs(a.change))
        .slice(0, MOST_NAMED)
        .map(({name, change}) => `${name} ${formatChange(change, 'seconds')}`)
        .join(', ');
}

/** @param {Scene} scene @param {Series[]} states @param {number} group @param {number} longest in seconds */
function makeStateBar({profile, functions}, states, group, longest) {
    const parts = states.map(state => {
        const percent = (100 * functions.total(state.metric, group)) / longest || 0;
        return element('i', {
            title: state.title,
            style: `width: ${percent}%; background: ${cssOf(stateColour(state))}`,
        });
    });
    const label = profile.compares && element('span', {class: 'muted'}, profile.model.groups[group].label);
    return element('div', {class: 'state-bar'}, label, element('div', {'aria-hidden': 'true'}, ...parts));
}

// The rows are those of the whole run, so that they stay put while the selection changes.
/** @param {Scene} scene */
function makeStates(scene) {
    const {
        profile: {model, compares},
        functions,
        groups,
        selection,
    } = scene;
    const findings = model.findings.flat().filter(({section}) => section === 'state');
    const wholeOf = (/** @type {Series} */ state) =>
        findings.reduce((sum, {metric, value}) => sum + (metric === state.name ? (value ?? 0) : 0), 0);
    const states = model.states.filter(wholeOf).sort((a, b) => wholeOf(b) - wholeOf(a));
    if (states.length === 0) return null;
    const sums = groups.map(group =>
        states.reduce((sum, state) => sum + (functions.total(state.metric, group) || 0), 0),
    );
    const bars = groups.map(group => makeStateBar(scene, states, group, Math.max(...sums)));
    const rows = states.map(state => {
        const {figures, change} = totalsOf(scene, state.metric);
        const found = selection.isWhole && findings.find(({metric}) => metric === state.name)?.detail;
        const detail = compares ? largestChanges(scene, state.metric) : found || '';
        return element(
            'tr',
            {'data-state': state.name},
            element('th', {scope: 'row'}, swatch(stateColour(state), state.title)),
            ...figures.map(value => element('td', {}, value)),
            element('td', {}, change || formatValue(functions.total(state.metric, 0) / sums[0], 'fraction')),
            element('td', {class: 'detail', title: detail}, detail),
        );
    });
    const head =
        compares &&
        element(
            'thead',
            {},
            element(
                'tr',
                {},
                ...['', ...groups.map(group => model.groups[group].label), 'Change'].map(text =>
                    element('td', {}, text),
                ),
                element('td', {class: 'detail'}, 'Functions that changed most'),
            ),
        );
    return element('div', {}, ...bars, element('table', {class: 'findings'}, head, ...rows));
}

// They are of the whole run, and say so beside a selection.
/** @param {Model} model @param {boolean} isWhole */
function makeFindings(model, isWhole) {
    const rows = model.findings[0]
        .filter(({section}) => section === 'metric' || WORST_TITLES[section])
        .map(finding =>
            element(
                'tr',
                {},
                element(
                    'th',
                    {scope: 'row'},
                    WORST_TITLES[finding.section] ??
                        model.metrics.find(({name}) => name === finding.metric)?.title ??
                        '',
                ),
                element('td', {}, formatValue(finding.value ?? NaN, finding.unit ?? '')),
                element('td', {class: 'muted'}, !isWhole && 'whole run'),
                element('td', {class: 'detail', title: finding.detail ?? ''}, finding.detail ?? ''),
            ),
        );
    return rows.length > 0 && element('table', {class: 'findings'}, ...rows);
}

/** @param {import('./profile.js').Profile} profile */
function makeWarnings({model, compares}) {
    const doubts = model.groups.flatMap(({label, parts}) =>
        parts.flatMap(part =>
            model.findings[part]
                .filter(({section}) => section === 'doubt')
                .map(({name, detail}) => (compares && name !== 'warning' ? `${label}: ${detail}` : (detail ?? ''))),
        ),
    );
    const warnings = [...new Set([...doubts, ...model.warnings])];
    return (
        warnings.length > 0 &&
        element(
            'ul',
            {'id': 'warnings', 'class': 'notice', 'aria-label': 'Warnings'},
            ...warnings.map(text => element('li', {}, text)),
        )
    );
}

/** @param {Scene} scene */
export function showSummary(scene) {
    const {profile} = scene;
    byId('summary-note').textContent = scene.selection.isWhole ? '' : 'of the selection';
    refill(byId('summary-body'), [
        makeTiles(scene),
        makeStates(scene),
        !profile.compares && makeFindings(profile.model, scene.selection.isWhole),
        makeWarnings(profile),
        ...profile.model.captions.map(caption => element('p', {class: 'caption muted'}, caption)),
    ]);
}
