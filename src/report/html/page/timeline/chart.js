// Draws series over time.
import {cssOf} from '../colours.js';
import {element} from '../dom.js';
import {timeOf} from '../view.js';

/**
 * @typedef {object} Curve
 * @property {string} title
 * @property {Colour} colour
 * @property {ArrayLike<number>} values by slice, or by column of pixels
 */

/** @typedef {{from: number, to: number, width: number}} Frame the seconds in sight, and their width in pixels */

/** @typedef {{group: number, waker: number, waiter: number, signal: number, end: number}} Handoff lanes and times */

/**
 * A strip of the timeline.
 * @typedef {object} Track
 * @property {number} height
 * @property {(brush: CanvasRenderingContext2D, frame: Frame) => void} paint
 * @property {(time: number, frame: Frame) => Child[]} describe
 * @property {(time: number) => [number, number] | null} [extentAt] of what a double click zooms to
 * @property {(time: number) => Handoff | null} [handoffAt]
 */

/** @param {Frame} frame @param {number} time */
export function xOf({from, to, width}, time) {
    return ((time - from) / (to - from)) * width;
}

// Adds to each column the part of it that lies between two places, times `height`.
/** @param {Float64Array} columns @param {number} left @param {number} right @param {number} height */
export function cover(columns, left, right, height) {
    for (let x = Math.max(Math.floor(left), 0); x < right && x < columns.length; x++)
        columns[x] += height * (Math.min(right, x + 1) - Math.max(left, x));
}

// From slices to columns, each of which gets the mean of its slices or the largest.
/** @param {Model} model @param {Curve[]} curves @param {Frame} frame @returns {Curve[]} */
export function resample(model, curves, frame, takesLargest = false) {
    const edges = Float64Array.from({length: model.sliceCount + 1}, (_, slice) => xOf(frame, timeOf(model, slice)));
    return curves.map(curve => {
        const columns = new Float64Array(frame.width);
        for (let slice = 0; slice < model.sliceCount; slice++) {
            const value = curve.values[slice];
            if (!value) continue;
            const left = edges[slice],
                right = edges[slice + 1];
            if (!takesLargest) cover(columns, left, right, value);
            for (let x = Math.max(Math.floor(left), 0); takesLargest && x < right && x < frame.width; x++)
                columns[x] = Math.max(columns[x], value);
        }
        return {...curve, values: columns};
    });
}

// The sum of the curves in each slice.
/** @param {Curve[]} curves */
export function stackedHeights(curves) {
    const heights = new Float64Array(curves[0]?.values.length ?? 0);
    for (const {values} of curves) for (let i = 0; i < heights.length; i++) heights[i] += values[i] || 0;
    return heights;
}

/**
 * Waits for a CPU are recorded in a lump after the fact, which overfills one slice and leaves holes in earlier ones.
 * This moves what does not fit back into them.
 * @param {Curve[]} curves
 * @param {number} waiting the curve of those waits, or -1
 * @param {number} top
 */
export function spillBack(curves, waiting, top) {
    if (waiting < 0) return curves;
    const heights = stackedHeights(curves),
        values = Array.from(curves[waiting].values, value => value || 0);
    for (let slice = values.length - 1, carried = 0; slice >= 0; slice--) {
        const room = Math.max(top - (heights[slice] - values[slice]), 0);
        carried += values[slice];
        values[slice] = Math.min(carried, room);
        carried -= values[slice];
    }
    return curves.map((curve, i) => (i === waiting ? {...curve, values} : curve));
}

/**
 * Stacks the curves. A column that exceeds `top` is shrunk to fit, and a tiny one stays in sight.
 * @param {CanvasRenderingContext2D} brush
 * @param {{height: number, top: number}} scale
 * @param {Curve[]} curves by column
 */
export function drawStacked(brush, {height, top}, curves) {
    const LEAST_HEIGHT = 1.5;
    const heights = stackedHeights(curves),
        floors = heights.map(() => height);
    const edge = (/** @type {number} */ x) => Math.round(x * devicePixelRatio) / devicePixelRatio;
    for (const {colour, values} of curves) {
        brush.fillStyle = cssOf(colour);
        // Equal neighbours are one bar.
        for (let first = 0, end = 1; first < heights.length; first = end++) {
            while (
                end < heights.length &&
                values[end] === values[first] &&
                heights[end] === heights[first] &&
                floors[end] === floors[first]
            )
                end++;
            const total = Math.min(Math.max((height * heights[first]) / top, LEAST_HEIGHT), height);
            const size = (total * values[first]) / heights[first];
            if (!(size > 0)) continue;
            floors.fill(floors[first] - size, first, end);
            brush.fillRect(edge(first), floors[first], Math.max(edge(end) - edge(first), 1), size);
        }
    }
}

// With the decimals that tell times `step` apart.
/** @param {number} seconds @param {number} step */
export function formatInstant(seconds, step) {
    return seconds.toFixed(Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-6), 0), 6));
}

// Round times, about 100 pixels apart.
/** @param {Frame} frame */
export function makeTicks(frame) {
    const LABEL_WIDTH = 60;
    const least = Math.max(((frame.to - frame.from) * 90) / Math.max(frame.width, 1), 1e-6),
        power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
    const ticks = [];
    for (let i = Math.ceil(frame.from / step); xOf(frame, i * step) < frame.width - LABEL_WIDTH; i++)
        ticks.push(element('span', {style: `left: ${xOf(frame, i * step)}px`}, `${formatInstant(i * step, step)} s`));
    return ticks;
}
