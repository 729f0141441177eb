// Each thread's states over time, with the heap and I/O beneath. It is also where threads and time are selected.
import {HEAP_COLOUR, SERIES_COLOURS, stateColour} from './colours.js';
import {byId, element, refill} from './dom.js';
import {figure, swatch, unknownFigure} from './figures.js';
import {formatMoment, formatValue} from './format.js';
import {loadLayer} from './layers.js';
import {EXCLUSIVE} from './profile.js';
import {Rows} from './rows.js';
import {Selection} from './selection.js';
import {drawStacked, makeTicks, smooth, spillBack, stackedHeights} from './timeline_chart.js';
import {hideTooltip, showTooltip} from './tooltip.js';
import {snapRange} from './view.js';

/** @typedef {import('./view.js').Scene} Scene */
/** @typedef {import('./timeline_chart.js').Curve} Curve */
/** @typedef {{curves: Curve[], top: number, height: number, describe: (value: number) => string}} Chart */

const LANE_HEIGHT = 18,
    THIN_LANE_HEIGHT = 14,
    MANY_LANES = 8,
    CURVE_HEIGHT = 32;

/** @param {Model} model @param {Lane} lane */
export function laneName(model, lane) {
    if (lane.threads > 1) return `${lane.threads} other threads, merged`;
    const name = lane.name || lane.program || `Thread ${lane.number}`;
    return model.lanes[0].program !== lane.program && name !== lane.program ? `${lane.program}: ${name}` : name;
}

/** @param {Model} model @param {[number, number] | null} range */
function shadeOutside(model, range) {
    const [first, end] = (range ?? [0, model.sliceCount]).map(slice => (100 * slice) / model.sliceCount);
    byId('tracks').style.cssText = `--from: ${first}%; --to: ${100 - end}%`;
    byId('tracks').classList.toggle('narrowed', range !== null);
}

/** @param {Scene} scene @param {HTMLElement} track @param {PointerEvent} start */
function dragRange({profile, go}, track, start) {
    const SLACK = 3,
        {left, width} = track.getBoundingClientRect(),
        {model} = profile;
    const timeAt = (/** @type {PointerEvent} */ event) =>
        ((event.clientX - left) / width) * model.sliceCount * model.period;
    const rangeTo = (/** @type {PointerEvent} */ event) =>
        Math.abs(event.clientX - start.clientX) > SLACK ? snapRange(profile, timeAt(start), timeAt(event)) : null;
    track.setPointerCapture(start.pointerId);
    track.onpointermove = event => shadeOutside(model, rangeTo(event));
    track.onlostpointercapture = () => (track.onpointermove = track.onpointerup = null);
    track.onpointerup = event => {
        hideTooltip();
        go({range: rangeTo(event)});
    };
}

/** @param {Model} model @param {Chart} chart @param {MouseEvent} event */
function describeSlice(model, {curves, describe}, event) {
    const {left, width} = /** @type {HTMLElement} */ (event.currentTarget).getBoundingClientRect();
    const slice = Math.max(
        Math.min(Math.floor(((event.clientX - left) / width) * model.sliceCount), model.sliceCount - 1),
        0,
    );
    showTooltip(event, [
        element('strong', {}, `${formatMoment(slice * model.period)} to ${formatMoment((slice + 1) * model.period)} s`),
        element(
            'table',
            {},
            ...curves
                .filter(({values}) => values[slice] > 0)
                .map(({title, colour, values}) =>
                    element(
                        'tr',
                        {},
                        element('th', {}, swatch(colour, title)),
                        element('td', {}, describe(values[slice])),
                    ),
                ),
        ),
    ]);
}

/** @param {Scene} scene @param {number} width @param {Chart} chart @param {Curve[]} drawn */
function makeTrack(scene, width, chart, drawn = chart.curves) {
    const canvas = element('canvas');
    drawStacked(canvas, {width, ...chart}, drawn);
    return element(
        'div',
        {
            class: 'track',
            pointerdown: event => event.button === 0 && dragRange(scene, event.currentTarget, event),
            mousemove: event => describeSlice(scene.profile.model, chart, event),
            mouseleave: hideTooltip,
        },
        canvas,
    );
}

// A lane's part of rows that go by lane and then by slice.
/** @param {Model} model @param {Float64Array} values @param {number} lane */
function slicesOf(model, values, lane) {
    return values.subarray(lane * model.sliceCount, (lane + 1) * model.sliceCount);
}

// Without states, such as for imported samples, lanes show the chosen metric.
/** @param {Scene} scene */
function laneSeries({profile: {model}, view}) {
    const {title, unit} = model.metrics[view.metric];
    return model.states.length > 0
        ? model.states.map(state => ({...state, unit: 'seconds', colour: stateColour(state)}))
        : [{title, unit, metric: view.metric, colour: SERIES_COLOURS[0]}];
}

/** @param {Scene} scene @param {number} number */
function laneChoice({profile: {model, compares}, view, go}, number) {
    const lane = model.lanes[number],
        isChosen = view.lanes.includes(number),
        name = laneName(model, lane);
    return element(
        'label',
        {title: lane.threads > 1 ? name : `${name}: thread ${lane.number} of process ${lane.pid}`},
        element('input', {
            'type': 'checkbox',
            'checked': isChosen,
            'disabled': model.lanes.length === 1,
            'data-key': number,
            'tabindex': number === (view.lanes[0] ?? 0) ? 0 : -1,
            'change': () =>
                go({lanes: isChosen ? view.lanes.filter(other => other !== number) : [...view.lanes, number]}),
        }),
        element('span', {class: 'text'}, name),
        !compares && lane.threads === 1 && lane.tid > 0 && element('small', {}, String(lane.tid)),
    );
}

/** @param {Scene} scene @param {Rows} cells @param {Rows} sums by lane @param {number} width */
function makeLanes(scene, cells, sums, width) {
    const {profile, view, groups} = scene,
        {model} = profile,
        series = laneSeries(scene);
    const height = model.lanes.length * groups.length > MANY_LANES ? THIN_LANE_HEIGHT : LANE_HEIGHT;
    const describe = (/** @type {number} */ value) => formatValue(value, series[0].unit);
    const top =
        model.states.length > 0
            ? model.period
            : Math.max(
                  ...groups.map(group =>
                      cells
                          .values(view.metric, EXCLUSIVE, group)
                          .reduce((most, value) => (value > most ? value : most), 0),
                  ),
              );
    const waiting = model.states.findIndex(({name}) => name === 'wait');
    return model.lanes.map((lane, number) => {
        const tracks = groups.flatMap(group => {
            const curves = series.map(({title, colour, metric}) => ({
                title,
                colour,
                values: slicesOf(model, cells.values(metric, EXCLUSIVE, group), number),
            }));
            const drawn = lane.threads === 1 ? spillBack(curves, waiting, top) : curves;
            return [
                makeTrack(scene, width, {curves, top, height, describe}, smooth(drawn, width)),
                element(
                    'div',
                    {class: 'value'},
                    profile.compares && element('small', {}, model.groups[group].label),
                    profile.hasFormula(view.metric)
                        ? figure(sums.values(view.metric, EXCLUSIVE, group)[number], model.metrics[view.metric])
                        : unknownFigure(),
                ),
            ];
        });
        const isDimmed = view.lanes.length > 0 && !view.lanes.includes(number);
        return element('div', {class: isDimmed ? 'lane dimmed' : 'lane'}, laneChoice(scene, number), ...tracks);
    });
}

/**
 * @param {Scene} scene
 * @param {number} width
 * @param {{title: string, note: string, suffix: string}} words
 * @param {Curve[][]} curves by group that is shown
 */
function makeCurve(scene, width, {title, note, suffix}, curves) {
    const {model, compares} = scene.profile;
    const heights = curves.map(stackedHeights);
    const top = Math.max(0, ...heights.flat());
    const isTraced = (/** @type {Curve[]} */ stacked) => Number.isFinite(stacked[0].values[0]);
    const peaks = heights.map((sums, i) =>
        isTraced(curves[i]) ? Math.max(0, ...sums.slice(...(scene.view.range ?? []))) : NaN,
    );
    const describe = (/** @type {number} */ value) => formatValue(value, 'bytes') + (value > 0 ? suffix : '');
    return element(
        'div',
        {'class': 'lane', 'data-curve': title},
        element(
            'label',
            {title: note},
            element('span', {class: 'text'}, title),
            ...(curves[0].length > 1 ? curves[0].map(curve => swatch(curve.colour, curve.title)) : []),
        ),
        ...curves.flatMap((stacked, i) => [
            makeTrack(scene, width, {curves: stacked, top, height: CURVE_HEIGHT / curves.length, describe}),
            element(
                'div',
                {class: 'value'},
                element('small', {}, compares ? model.groups[scene.groups[i]].label : 'peak'),
                element('span', {'class': 'figure', 'data-value': peaks[i]}, describe(peaks[i])),
            ),
        ]),
    );
}

/** @param {Scene} scene @param {number} width */
function makeHeapCurve(scene, width) {
    const {model} = scene.profile;
    if (model.heap.every(sizes => sizes.length === 0)) return null;
    const words = {
        title: 'Heap size',
        note: 'Of all threads and processes, whatever is selected or filtered',
        suffix: '',
    };
    return makeCurve(
        scene,
        width,
        words,
        scene.groups.map(group => {
            const runs = model.groups[group].parts.map(part => model.heap[part]).filter(sizes => sizes.length > 0);
            const values = (runs[0] ?? []).map(
                (_, slice) => runs.reduce((sum, sizes) => sum + sizes[slice], 0) / runs.length,
            );
            return [{title: 'Largest size', colour: HEAP_COLOUR, values}];
        }),
    );
}

/** @param {Scene} scene @param {import('./layers.js').Layer} layer @param {number} width */
function makeIoCurve(scene, layer, width) {
    const {model} = scene.profile,
        threads = new Selection(scene.profile, layer, scene.view.lanes, null);
    const slices = new Rows(threads, model.sliceCount, tally =>
        threads.gather(tally, model.sliceCount, bucket => bucket % model.sliceCount),
    );
    const words = {title: 'I/O rate', note: 'Of the chosen threads', suffix: '/s'};
    return (
        model.io.length > 0 &&
        makeCurve(
            scene,
            width,
            words,
            scene.groups.map(group =>
                model.io.map(({title, metric}, i) => ({
                    title,
                    colour: SERIES_COLOURS[i],
                    values: slices.values(metric, EXCLUSIVE, group).map(bytes => bytes / model.period),
                })),
            ),
        )
    );
}

/** @param {Scene} scene */
function makeRangeFields({profile, view, go}) {
    const {period, sliceCount} = profile.model,
        ends = (view.range ?? [0, sliceCount]).map(slice => slice * period);
    return ['From', 'to'].map((label, i) =>
        element(
            'label',
            {class: 'field'},
            label,
            element('input', {
                'type': 'number',
                'min': 0,
                'step': formatMoment(period * profile.timeStep),
                'value': formatMoment(ends[i]),
                'data-key': label,
                'aria-label': `${label} (seconds)`,
                'change': event => {
                    const [from, to] = ends.map((end, j) => (j === i ? event.target.valueAsNumber : end));
                    go({range: snapRange(profile, from, to)}, true);
                },
            }),
            i === 1 && 's',
        ),
    );
}

/** @param {Scene} scene */
export async function showTimeline(scene) {
    const {profile, view} = scene,
        {model} = profile;
    byId('timeline').hidden = model.sliceCount === 1 && model.lanes.length < 2;
    if (byId('timeline').hidden) return;
    const layer = await loadLayer(profile, model.timeline),
        cellCount = model.lanes.length * model.sliceCount;
    const all = new Selection(profile, layer, [], null),
        inRange = new Selection(profile, layer, [], view.range);
    const cells = new Rows(all, cellCount, tally => all.gather(tally, cellCount, bucket => bucket));
    const sums = new Rows(inRange, model.lanes.length, tally =>
        inRange.gather(tally, model.lanes.length, bucket => Math.floor(bucket / model.sliceCount)),
    );
    const width = byId('axis').clientWidth;
    byId('tracks').dataset.compares = String(profile.compares);
    byId('timeline-hint').textContent = `Drag over a range${model.lanes.length > 1 ? ', or tick threads' : ''}`;
    byId('lane-metric').textContent = model.metrics[view.metric].title;
    refill(byId('axis'), makeTicks(model.sliceCount * model.period, width));
    refill(byId('lanes'), makeLanes(scene, cells, sums, width));
    refill(byId('curves'), [makeHeapCurve(scene, width), makeIoCurve(scene, layer, width)]);
    refill(byId('timeline-controls'), makeRangeFields(scene));
    shadeOutside(model, view.range);
}
