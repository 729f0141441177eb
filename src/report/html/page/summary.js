// The opening: what ran, where its time went, and what to doubt.
import {cssOf, stateColour} from './colours.js';
import {byId, element, refill} from './dom.js';
import {changeFigure, figure, formatShare, openFunction, swatch} from './figures.js';
import {baseName, briefName} from './names.js';
import {INCLUSIVE} from './profile.js';

/** @type {Record<string, string | undefined>} */
const WORST_TITLES = {
    idle: 'Idle threads',
    lock: 'Worst lock',
    waiter: 'Its waiter',
    holder: 'Its holder',
    file: 'Worst file',
    leak: 'Worst leak',
};
/** @type {Record<string, string | undefined>} */
const COMPARED_TITLES = {lock: 'Waits for locks', file: 'Time in I/O', leak: 'Leaked'};

/** @param {Model['experiments'][0]} experiment @param {string} key */
function factOf(experiment, key) {
    return experiment.facts.find(fact => fact.key === key)?.value ?? '';
}

/** @param {Profile} profile */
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
            const {figures, change} = totalsOf(scene, metric),
                {name, title} = metrics[metric];
            return element(
                'div',
                {},
                element(
                    'span',
                    {class: 'muted'},
                    title,
                    name === 'duration' && !scene.selection.isWhole && ', whole run',
                ),
                element('strong', {}, figures[figures.length - 1], change),
            );
        }),
    );
}

// Of the functions with that name, the one with most of the metric.
/** @param {Scene} scene @param {string} name @param {string | undefined} metricName */
function functionNamed({profile, functions, view}, name, metricName) {
    const metric = profile.model.metrics.findIndex(candidate => candidate.name === metricName);
    const numbers = profile.functions.flatMap((candidate, number) => (candidate.name === name ? [number] : []));
    if (numbers.length < 2 || metric < 0) return numbers[0];
    const {values} = functions.column(metric, INCLUSIVE, view.group);
    return numbers.reduce((best, number) => (values[number] > values[best] ? number : best));
}

// The finding's sentence, in which the functions that it names, perhaps in short, are links.
/** @param {Scene} scene @param {Finding} finding */
function linkNames(scene, finding) {
    const named = scene.profile.model.findings.filter(
        other => other === finding || (other.section === 'function' && other.metric === finding.metric),
    );
    /** @type {Child[]} */
    const pieces = [];
    let rest = finding.detail ?? '';
    for (const name of named.flatMap(other => other.function ?? [])) {
        const forms = [name, briefName(name), baseName(name)].map(form => form.replace(/[^\w\s]/g, '\\$&'));
        const found = new RegExp(`(?<=^| )(\\S*::)?(${forms.join('|')})([(<]\\S*)?(?=$|[ ,])`).exec(rest);
        const number = functionNamed(scene, name, finding.metric);
        if (!found || number === undefined) continue;
        const click = () => openFunction(scene, number);
        pieces.push(rest.slice(0, found.index), element('button', {class: 'link', title: name, click}, found[0]));
        rest = rest.slice(found.index + found[0].length);
    }
    return [...pieces, rest];
}

// -summary names functions for the whole run, and in a comparison for the last group.
/** @param {Scene} scene @param {Finding | undefined} finding */
function detailCell(scene, finding) {
    return finding?.detail && scene.view.group === scene.profile.model.groups.length - 1
        ? element('td', {class: 'detail', title: finding.detail}, ...linkNames(scene, finding))
        : element('td', {class: 'detail'});
}

// The finding is of the threads that are not idle, if there are others.
/** @param {Model} model @param {Series} state */
function findingOfState({findings}, {name}) {
    return findings.find(({section, metric}) => section === 'state' && (metric === name || metric === `busy_${name}`));
}

// As in -summary, idle threads are outside the states of the whole run. A selection has all of its threads' time.
/** @param {Scene} scene */
function setsIdleApart({profile, selection}) {
    return selection.isWhole && profile.model.findings.some(({section}) => section === 'idle');
}

/** @param {Scene} scene @param {Series} state @param {number} group */
function timeInState(scene, state, group) {
    if (setsIdleApart(scene)) return findingOfState(scene.profile.model, state)?.values[group] ?? 0;
    return scene.functions.total(state.metric, group) || 0;
}

/** @param {Scene} scene @param {Series[]} states @param {number} group @param {number} longest in seconds */
function makeStateBar(scene, states, group, longest) {
    const {profile} = scene;
    const parts = states.map(state => {
        const percent = (100 * timeInState(scene, state, group)) / longest || 0;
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
    const {profile, groups, selection} = scene,
        {model} = profile;
    const findingOf = (/** @type {Series} */ state) => findingOfState(model, state);
    const wholeOf = (/** @type {Series} */ state) => Math.max(0, ...(findingOf(state)?.values ?? []).map(Number));
    const states = model.states
        .filter(state => wholeOf(state) || (!selection.isWhole && timeInState(scene, state, 0)))
        .sort((a, b) => wholeOf(b) - wholeOf(a));
    if (states.length === 0) return {bars: [], rows: []};
    const sums = groups.map(group => states.reduce((sum, state) => sum + timeInState(scene, state, group), 0));
    const bars = groups.map(group => makeStateBar(scene, states, group, Math.max(...sums)));
    const rows = states.map(state => {
        const time = timeInState(scene, state, 0);
        const {figures, change} = setsIdleApart(scene)
            ? {figures: [figure(time, model.metrics[state.metric])], change: null}
            : totalsOf(scene, state.metric);
        return element(
            'tr',
            {'data-state': state.name},
            element('th', {scope: 'row'}, swatch(stateColour(state), state.title)),
            ...figures.map(value => element('td', {}, value)),
            element('td', {}, change || formatShare(time / sums[0])),
            detailCell(scene, selection.isWhole ? findingOf(state) : undefined),
        );
    });
    return {bars, rows};
}

// It is of the whole run, and says so beside a selection.
/** @param {Scene} scene @param {Finding} finding */
function makeFinding(scene, finding) {
    const {profile, groups, functions, selection} = scene,
        {metrics} = profile.model;
    const number = metrics.findIndex(({name}) => name === finding.metric),
        metric = {...metrics[number], unit: finding.unit ?? ''};
    const values = groups.map(group => finding.values[group] ?? NaN);
    const isWithinNoise = profile.compares && number >= 0 && functions.isTotalWithinNoise(number, groups[1]);
    const last = selection.isWhole
        ? profile.compares && changeFigure(values[1] - values[0], metric, true, isWithinNoise)
        : element('span', {class: 'muted'}, 'whole run');
    return element(
        'tr',
        {'data-finding': finding.metric ?? ''},
        element(
            'th',
            {scope: 'row'},
            (profile.compares ? COMPARED_TITLES : WORST_TITLES)[finding.section] ?? metric.title,
        ),
        ...values.map(value => element('td', {}, figure(value, metric))),
        element('td', {}, last),
        detailCell(scene, finding),
    );
}

/** @param {Scene} scene */
function makeFindings(scene) {
    const {model, compares} = scene.profile,
        {bars, rows} = makeStates(scene);
    const others = model.findings
        .filter(({section}) => section === 'metric' || WORST_TITLES[section])
        .filter(({section}) => section !== 'idle' || setsIdleApart(scene))
        .map(finding => makeFinding(scene, finding));
    const headings = ['', ...scene.groups.map(group => model.groups[group].label), 'Change'];
    const head = element(
        'tr',
        {},
        ...headings.map(text => element('td', {}, text)),
        element(
            'td',
            {class: 'detail'},
            scene.view.group === model.groups.length - 1 && 'Largest changes beyond noise',
        ),
    );
    const bodies = [rows, others].filter(part => part.length > 0).map(part => element('tbody', {}, ...part));
    const table = element('table', {class: 'findings'}, compares && element('thead', {}, head), ...bodies);
    return bodies.length > 0 && element('div', {}, ...bars, table);
}

/** @param {Model} model @param {string} wanted */
function detailsOf(model, wanted) {
    return model.findings.filter(({section}) => section === wanted).map(({detail}) => detail ?? '');
}

/** @param {Model} model */
function makeWarnings(model) {
    const gaps = detailsOf(model, 'incomplete').map(detail => `Partly recorded: ${detail}`);
    const warnings = [...new Set([...gaps, ...detailsOf(model, 'doubt'), ...model.warnings])];
    return (
        warnings.length > 0 &&
        element(
            'ul',
            {'id': 'warnings', 'class': 'notice', 'aria-label': 'Warnings'},
            ...warnings.map(text => element('li', {}, text)),
        )
    );
}

// The first caption of -summary is its title.
/** @param {Model} model */
function captionsOf(model) {
    const own = model.summaryCaptions.slice(1).filter(caption => !model.captions.includes(caption));
    return [
        ...model.captions,
        ...own.map(caption => `In this summary only. ${caption}`),
        ...detailsOf(model, 'unrecorded').map(detail => `Not recorded: ${detail}`),
    ];
}

/** @param {Scene} scene */
export function showSummary(scene) {
    const {profile} = scene;
    byId('summary-note').textContent = scene.selection.isWhole ? '' : 'of the selection';
    refill(byId('summary-body'), [
        makeTiles(scene),
        makeFindings(scene),
        makeWarnings(profile.model),
        element(
            'div',
            {id: 'captions'},
            ...captionsOf(profile.model).map(text => element('p', {class: 'muted'}, text)),
        ),
    ]);
}
