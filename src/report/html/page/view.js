// What the reader has chosen, and its form in the URL. Whatever is wrong in a URL is passed over.
import {formatMoment} from './format.js';

/**
 * @typedef {object} View
 * @property {number} metric
 * @property {number} group the one that is set against the baseline; 0 without a comparison
 * @property {number[]} lanes none for all
 * @property {[number, number] | null} range of slices, without the last
 * @property {[number, number] | null} window the seconds that the timeline is zoomed to
 * @property {string} laneSort
 * @property {string} laneSearch
 * @property {number[]} collapsed the first lanes of processes whose threads are hidden
 * @property {boolean} hidesPath
 * @property {string} region the name of those that the pane of regions lists; "" for all
 * @property {string} search
 * @property {boolean} isBottomUp
 * @property {number[]} zoom a path of functions, top-down
 * @property {number[]} zoomUp the same bottom-up, among the stacks of `zoom`
 * @property {string} colour
 * @property {string} width "baseline", "other", or "" for their mean
 * @property {string} sort a column's key, after "-" to reverse it
 * @property {number | null} function
 * @property {string} theme "light", "dark", or "" for the system's
 */

/**
 * What a pane is drawn from.
 * @typedef {object} Scene
 * @property {Profile} profile
 * @property {View} view
 * @property {import('./selection.js').Selection} selection
 * @property {import('./rows.js').FunctionRows} functions
 * @property {number[]} groups those that are shown
 * @property {() => View} now the view as it is later, for a pane that has not been drawn again
 * @property {(change: Partial<View>, series?: string) => Promise<void>} go ends once the change is drawn. Changes of
 *     one series in a row, such as the letters of a search, are one step in the history
 */

export const SHORTEST_WINDOW = 50e-6;

/** @param {string | null} text @param {number} end */
function numbersBelow(text, end) {
    return (text ? text.split('.') : [])
        .map(Number)
        .filter(number => Number.isInteger(number) && number >= 0 && number < end);
}

// When the slice starts.
/** @param {Model} model @param {number} slice */
export function timeOf(model, slice) {
    return model.origin + slice * model.period;
}

/**
 * The window of that length, or as near as there is one, which starts nearest to `from`; null for the whole run.
 * @param {Model} model
 * @param {number} from
 * @param {number} length
 * @returns {[number, number] | null}
 */
export function fitWindow({start, end}, from, length) {
    const fitted = Math.max(length, SHORTEST_WINDOW),
        first = Math.min(Math.max(from, start), end - fitted);
    return fitted < end - start && Number.isFinite(first) ? [first, first + fitted] : null;
}

/**
 * The range nearest to two times that can be selected; null for the whole run.
 * @param {Profile} profile
 * @param {number} from
 * @param {number} to
 * @returns {[number, number] | null}
 */
export function snapRange({model, timeStep}, from, to) {
    const steps = Math.ceil(model.sliceCount / timeStep);
    const [low, high] = [Math.min(from, to), Math.max(from, to)].map(time =>
        Math.round((time - model.origin) / model.period / timeStep),
    );
    const least = Math.floor((model.start - model.origin) / model.period / timeStep + 1e-6);
    const first = Math.min(Math.max(low, least), steps - 1),
        end = Math.min(Math.max(high, first + 1), steps);
    return end - first < steps - least ? [first * timeStep, Math.min(end * timeStep, model.sliceCount)] : null;
}

/** @param {Profile} profile @param {string} hash @returns {View} */
export function parseView(profile, hash) {
    const {model} = profile,
        fields = new URLSearchParams(hash.slice(1));
    const metric = model.metrics.findIndex(({name}) => name === fields.get('metric'));
    const [from, to] = (fields.get('time') ?? '').split('-').map(Number);
    const lanes = [...new Set(numbersBelow(fields.get('threads'), model.lanes.length))];
    // The last step may be short, and is selected whole.
    const end = to >= model.end - 1e-6 ? Infinity : to;
    const [left, right] = (fields.get('window') ?? '').split('-').map(Number);
    return {
        metric: metric < 0 ? model.firstMetric : metric,
        group: numbersBelow(fields.get('group'), model.groups.length)[0] || model.groups.length - 1,
        lanes: lanes.sort((a, b) => a - b),
        range: snapRange(profile, from, end),
        window: fitWindow(model, left, right - left),
        laneSort: fields.get('lane-sort') ?? '',
        laneSearch: fields.get('lane-search') ?? '',
        collapsed: numbersBelow(fields.get('collapsed'), model.lanes.length),
        hidesPath: fields.has('no-path'),
        region: fields.get('region') ?? '',
        search: fields.get('search') ?? '',
        isBottomUp: fields.has('bottom-up'),
        zoom: numbersBelow(fields.get('zoom'), profile.totalFunction),
        zoomUp: numbersBelow(fields.get('zoom-up'), profile.totalFunction),
        colour: fields.get('colour') ?? '',
        width: fields.get('width') ?? '',
        sort: fields.get('sort') ?? '',
        function: numbersBelow(fields.get('function'), profile.totalFunction)[0] ?? null,
        theme: fields.get('theme') ?? '',
    };
}

/** @param {Profile} profile @param {View} view */
export function hashOf({model}, view) {
    const fields = {
        'metric': model.metrics[view.metric].name,
        'group': view.group === model.groups.length - 1 ? '' : String(view.group),
        'threads': view.lanes.join('.'),
        'time': view.range?.map(slice => formatMoment(timeOf(model, slice))).join('-') ?? '',
        'window': view.window?.map(time => time.toFixed(7)).join('-') ?? '',
        'lane-sort': view.laneSort,
        'lane-search': view.laneSearch,
        'collapsed': view.collapsed.join('.'),
        'no-path': view.hidesPath ? '1' : '',
        'region': view.region,
        'search': view.search,
        'bottom-up': view.isBottomUp ? '1' : '',
        'zoom': view.zoom.join('.'),
        'zoom-up': view.zoomUp.join('.'),
        'colour': view.colour,
        'width': view.width,
        'sort': view.sort,
        'function': String(view.function ?? ''),
        'theme': view.theme,
    };
    return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}
