// Draws series over the slices of time.
import {cssOf} from './colours.js';
import {brushFor, element} from './dom.js';
import {formatMoment} from './format.js';

/**
 * @typedef {object} Curve
 * @property {string} title
 * @property {import('./colours.js').Colour} colour
 * @property {ArrayLike<number>} values by slice
 */

// The sum of the curves in each slice.
/** @param {Curve[]} curves */
export function stackedHeights(curves) {
    return Array.from(curves[0]?.values ?? [], (_, slice) =>
        curves.reduce((sum, {values}) => sum + (values[slice] || 0), 0),
    );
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

// Gives neighbouring slices their mean, since the thinnest bars look like noise.
/** @param {Curve[]} curves @param {number} width */
export function smooth(curves, width) {
    const NARROWEST_BAR = 2;
    return curves.map(curve => {
        const values = Array.from(curve.values),
            run = Math.ceil((NARROWEST_BAR * values.length) / Math.max(width, 1));
        for (let first = 0; first < values.length; first += run) {
            const part = values.slice(first, first + run);
            values.fill(part.reduce((sum, value) => sum + (value || 0), 0) / part.length, first, first + run);
        }
        return {...curve, values};
    });
}

/**
 * Stacks the curves. A slice that exceeds `top` is shrunk to fit, and a tiny one stays in sight.
 * @param {HTMLCanvasElement} canvas
 * @param {{width: number, height: number, top: number}} frame
 * @param {Curve[]} curves
 */
export function drawStacked(canvas, {width, height, top}, curves) {
    const brush = brushFor(canvas, width, height),
        heights = stackedHeights(curves);
    const floors = heights.map(() => height);
    const LEAST_HEIGHT = 1.5;
    const pixels = canvas.width,
        ratio = devicePixelRatio;
    const edge = (/** @type {number} */ slice) => Math.round((slice * pixels) / heights.length) / ratio;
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

// Round times, about 100 pixels apart.
/** @param {number} seconds @param {number} width */
export function makeTicks(seconds, width) {
    const least = Math.max((seconds * 90) / Math.max(width, 1), 0.001),
        power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
    const ticks = [];
    for (let i = 0; i * step < seconds * (1 - 40 / width); i++)
        ticks.push(element('span', {style: `left: ${(100 * i * step) / seconds}%`}, `${formatMoment(i * step)} s`));
    return ticks;
}
