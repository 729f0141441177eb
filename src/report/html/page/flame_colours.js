// The ways to colour a flame graph. Each gives the colours of some branches, and a legend.
import {cssOf, GREY, LIBRARY_COLOURS, stateColour} from './colours.js';
import {element} from './dom.js';
import {swatch} from './figures.js';
import {formatValue} from './format.js';
import {accumulatorsOf} from './formulas.js';
import {INCLUSIVE} from './profile.js';

/** @typedef {{colours: Colour[], legend: HTMLElement[]}} Colouring */

// The states that the metric is made of; all, if it is not made of states.
/** @param {Scene} scene */
export function statesOfMetric({profile, view}) {
    const accumulators = accumulatorsOf(profile, view.metric);
    const within = profile.model.states.filter(({metric}) =>
        accumulatorsOf(profile, metric).every(accumulator => accumulators.includes(accumulator)),
    );
    return within.length > 0 ? within : profile.model.states;
}

// Each is a value for the URL and its text. The first is the default.
/** @param {Scene} scene */
export function colourChoices({profile, view}) {
    const {model} = profile;
    /** @type {[string, string][]} */
    const choices = [['library', 'Library']];
    if (model.states.length > 0)
        choices.splice(model.metrics[view.metric].name === 'total' ? 0 : 1, 0, ['state', 'Thread state']);
    if (profile.compares) choices.unshift(['change', 'Change']);
    model.metrics.forEach(({name, title, addsUp, hasStacks}, metric) => {
        if (!addsUp && hasStacks && profile.hasFormula(metric)) choices.push([`i.${name}`, title]);
    });
    return choices;
}

/** @param {string} low @param {Colour[]} stops @param {string} high */
function gradientKey(low, stops, high) {
    return element(
        'span',
        {class: 'key'},
        low,
        element('i', {
            class: 'gradient',
            style: `background: linear-gradient(to right, ${stops.map(cssOf).join(', ')})`,
        }),
        high,
    );
}

// Places come heaviest first, so a library keeps its colour in every view.
/** @param {Scene} scene @param {Palette} palette @param {number[]} functions */
function colourByLibrary({profile}, palette, functions) {
    const ranked = new Set();
    for (let place = 0; place < profile.mergedPlace && ranked.size < LIBRARY_COLOURS.length; place++)
        ranked.add(profile.functions[profile.placeFunctions[place]].object);
    if (ranked.size > 1) ranked.delete(0);
    const objects = [...ranked];
    const ranks = functions.map(number =>
        number < profile.mergedFunction ? objects.indexOf(profile.functions[number].object) : -1,
    );
    const colourOf = (/** @type {number} */ rank) => palette.soften(LIBRARY_COLOURS[rank] ?? GREY);
    const legend = objects.flatMap((object, rank) =>
        ranks.includes(rank) ? [swatch(colourOf(rank), profile.model.objects[object] || 'No library')] : [],
    );
    if (ranks.some((rank, i) => rank < 0 && functions[i] < profile.mergedFunction))
        legend.push(swatch(colourOf(-1), 'Others'));
    return {colours: ranks.map(colourOf), legend};
}

// The state in which a branch spent most time.
/** @param {Scene} scene @param {Palette} palette @param {Rows} rows */
function colourByState(scene, palette, rows) {
    const states = statesOfMetric(scene),
        times = states.map(({metric}) => rows.values(metric, INCLUSIVE, scene.view.group));
    const chief = Array.from(times[0], (_, row) =>
        times.reduce((best, values, i) => (values[row] > (times[best]?.[row] ?? 0) ? i : best), -1),
    );
    return {
        colours: chief.map(i => (i < 0 ? palette.neutral : palette.soften(stateColour(states[i])))),
        legend: states
            .filter((_, i) => chief.includes(i))
            .map(state => swatch(palette.soften(stateColour(state)), state.title)),
    };
}

// The colour is at its strongest once a value has doubled or halved. A change within noise has none.
/** @param {Scene} scene @param {Palette} palette @param {Rows} rows */
function colourByChange({view, groups}, palette, rows) {
    const [before, after] = groups.map(group => rows.values(view.metric, INCLUSIVE, group));
    /** @param {number} a @param {number} b */
    const strength = (a, b) => Math.max(Math.min((3 * (b - a)) / (Math.abs(a) + Math.abs(b)) || 0, 1), -1);
    return {
        colours: Array.from(before, (value, row) =>
            palette.diverge(
                rows.isWithinNoise(view.metric, INCLUSIVE, view.group, row) ? 0 : strength(value, after[row]),
            ),
        ),
        legend: [
            gradientKey('Half or less', [-1, 0, 1].map(palette.diverge), 'Double or more'),
            swatch(palette.neutral, 'Within noise'),
        ],
    };
}

/** @param {Scene} scene @param {Palette} palette @param {Rows} rows @param {number} metric */
function colourByRatio({profile, view}, palette, rows, metric) {
    const values = Array.from(rows.values(metric, INCLUSIVE, view.group)),
        {unit} = profile.model.metrics[metric];
    const defined = values.filter(Number.isFinite);
    const low = defined.reduce((a, b) => Math.min(a, b), 0),
        high = defined.reduce((a, b) => Math.max(a, b), Number(unit === 'fraction'));
    const legend = [gradientKey(formatValue(low, unit), [0, 0.5, 1].map(palette.scale), formatValue(high, unit))];
    return {
        colours: values.map(value =>
            Number.isFinite(value) ? palette.scale((value - low) / (high - low) || 0) : palette.soften(GREY),
        ),
        legend: defined.length < values.length ? [...legend, swatch(palette.soften(GREY), 'Undefined')] : legend,
    };
}

// The metric that a choice colours by, or -1.
/** @param {Model} model @param {string} choice */
export function colouringMetric(model, choice) {
    return model.metrics.findIndex(({name}) => `i.${name}` === choice);
}

/**
 * @param {Scene} scene
 * @param {Palette} palette
 * @param {string} choice
 * @param {{rows: Rows, functions: number[]}} branches
 * @returns {Colouring}
 */
export function colourBranches(scene, palette, choice, {rows, functions}) {
    if (choice === 'library') return colourByLibrary(scene, palette, functions);
    if (choice === 'state') return colourByState(scene, palette, rows);
    if (choice === 'change') return colourByChange(scene, palette, rows);
    return colourByRatio(scene, palette, rows, colouringMetric(scene.profile.model, choice));
}
