// The curves beneath the lanes: the heap's size and the rate of I/O.
import {HEAP_COLOUR, SERIES_COLOURS} from '../colours.js';
import {element} from '../dom.js';
import {swatch} from '../figures.js';
import {formatMoment, formatValue} from '../format.js';
import {EXCLUSIVE} from '../profile.js';
import {Rows} from '../rows.js';
import {Selection} from '../selection.js';
import {drawStacked, resample, stackedHeights, xOf} from './chart.js';
import {describeSlice} from './tips.js';
import {timeOf} from '../view.js';

/** @typedef {(track: () => Track) => HTMLElement} Place */

const CURVE_HEIGHT = 36,
    MARKER_SIZE = 6;

// The first slice of the range with the largest value.
/** @param {Scene} scene @param {Float64Array} heights */
function peakSlice({view}, heights) {
    const [first, end] = view.range ?? [0, heights.length];
    return heights.indexOf(Math.max(...heights.subarray(first, end)), first);
}

/** @param {CanvasRenderingContext2D} brush @param {number} x @param {number} y */
function drawMarker(brush, x, y) {
    brush.fillStyle = brush.strokeStyle;
    brush.beginPath();
    brush.moveTo(x, y);
    brush.lineTo(x - MARKER_SIZE / 1.5, y - MARKER_SIZE);
    brush.lineTo(x + MARKER_SIZE / 1.5, y - MARKER_SIZE);
    brush.fill();
}

/**
 * @param {Scene} scene
 * @param {Place} place
 * @param {{title: string, note: string, suffix: string}} words
 * @param {Curve[][]} curves by group that is shown
 */
function makeCurve(scene, place, {title, note, suffix}, curves) {
    const {model, compares} = scene.profile;
    const heights = curves.map(stackedHeights),
        top = Math.max(0, ...heights.map(sums => Math.max(...sums)));
    const height = CURVE_HEIGHT / Math.sqrt(curves.length);
    const format = (/** @type {number} */ value) => formatValue(value, 'bytes') + (value > 0 ? suffix : '');
    const tracks = curves.flatMap((stacked, i) => {
        const slice = peakSlice(scene, heights[i]),
            peak = Number.isFinite(stacked[0].values[0]) ? heights[i][slice] : NaN;
        const time = Math.max(timeOf(model, slice), model.start);
        const track = place(() => ({
            height,
            paint(brush, frame) {
                const room = height - MARKER_SIZE,
                    middle = (time + Math.min(timeOf(model, slice + 1), model.end)) / 2;
                brush.translate(0, MARKER_SIZE);
                drawStacked(brush, {height: room, top}, resample(model, stacked, frame, stacked.length === 1));
                if (peak > 0) drawMarker(brush, xOf(frame, middle), room * (1 - peak / top));
            },
            describe: at => describeSlice(model, stacked, at, format),
        }));
        const value = element(
            'div',
            {class: 'value peak'},
            element('small', {}, compares ? model.groups[scene.groups[i]].label : 'peak'),
            element('span', {'class': 'figure', 'data-value': peak}, format(peak)),
            peak > 0 && element('small', {class: 'when'}, `at ${formatMoment(time)} s`),
        );
        return [track, value];
    });
    const keys = curves[0].length > 1 ? curves[0].map(curve => swatch(curve.colour, curve.title)) : [];
    const label = element('label', {title: note}, element('span', {class: 'text'}, title), ...keys);
    return element('div', {'class': 'lane', 'data-curve': title}, label, ...tracks);
}

/** @param {Scene} scene @param {Place} place */
export function makeHeapCurve(scene, place) {
    const {model} = scene.profile;
    if (model.heap.every(sizes => sizes.length === 0)) return null;
    const note = 'Of all threads and processes, whichever are selected or filtered';
    const curves = scene.groups.map(group => {
        const runs = model.groups[group].parts.map(part => model.heap[part]).filter(sizes => sizes.length > 0);
        const values = (runs[0] ?? []).map(
            (_, slice) => runs.reduce((sum, sizes) => sum + sizes[slice], 0) / runs.length,
        );
        return [{title: 'Largest size', colour: HEAP_COLOUR, values}];
    });
    return makeCurve(scene, place, {title: 'Heap size', note, suffix: ''}, curves);
}

/** @param {Scene} scene @param {Place} place @param {Layer} layer */
export function makeIoCurve(scene, place, layer) {
    const {model} = scene.profile;
    if (model.io.length === 0) return null;
    const threads = new Selection(scene.profile, layer, scene.view.lanes, null);
    const slices = new Rows(threads, model.sliceCount, accumulator =>
        threads.gather(accumulator, model.sliceCount, bucket => bucket % model.sliceCount),
    );
    const curves = scene.groups.map(group =>
        model.io.map(({title, metric}, i) => ({
            title,
            colour: SERIES_COLOURS[i],
            values: slices.values(metric, EXCLUSIVE, group).map(bytes => bytes / model.period),
        })),
    );
    return makeCurve(scene, place, {title: 'I/O rate', note: 'Of the chosen threads', suffix: '/s'}, curves);
}
