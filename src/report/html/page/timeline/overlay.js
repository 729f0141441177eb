// What is drawn across the lanes: the critical path, a hand-off, and the range.
import {remember} from '../profile.js';
import {xOf} from './chart.js';

/** @typedef {(group: number, lane: number) => {top: number, bottom: number} | undefined} Locate a lane's track */

// Steps that are closer than this many pixels get one line between their lanes.
const LEAST_STEP = 3;

/** @type {Map<number, number[]>} */
const PATHS = new Map();

// A group's spans, in the order of time.
/** @param {Spans} path @param {number} group */
function stepsOf(path, group) {
    return remember(PATHS, group, () => {
        /** @type {number[]} */
        const steps = [];
        for (const lane of path.model.lanes.keys())
            path.each(path.rowOf(group, lane), -Infinity, Infinity, span => steps.push(span));
        return steps.sort((a, b) => path.starts[a] - path.starts[b]);
    });
}

/**
 * A bar along the foot of the lane that is on the path, and a line where the path changes lanes.
 * @param {CanvasRenderingContext2D} brush
 * @param {Frame} frame
 * @param {Locate} locate
 * @param {{path: Spans, group: number}} shown
 */
export function drawPath(brush, frame, locate, {path, group}) {
    const BAR = 3,
        barEnds = new Float64Array(path.model.lanes.length).fill(-Infinity);
    let last = {end: NaN, y: NaN},
        lastLine = -Infinity;
    for (const span of stepsOf(path, group)) {
        if (path.starts[span] > frame.to) break;
        if (path.ends[span] < frame.from) continue;
        const lane = path.lane(span),
            y = (locate(group, lane)?.bottom ?? NaN) - BAR + 1;
        const left = Math.max(Math.round(xOf(frame, path.starts[span])), 0),
            right = Math.max(Math.min(Math.round(xOf(frame, path.ends[span])), frame.width), left + 1);
        if (right > barEnds[lane]) brush.fillRect(left, y, right - left, BAR);
        barEnds[lane] = Math.max(barEnds[lane], right);
        if (Math.abs(path.starts[span] - last.end) < 2e-6 && left >= lastLine + LEAST_STEP) {
            brush.globalAlpha = 0.55;
            brush.fillRect(left, Math.min(y, last.y), 1, Math.abs(y - last.y) + BAR);
            brush.globalAlpha = 1;
            lastLine = left;
        }
        last = {end: path.ends[span], y};
    }
}

/**
 * From a dot at the waker's call to the end of the wait.
 * @param {CanvasRenderingContext2D} brush
 * @param {Frame} frame
 * @param {Locate} locate
 * @param {import('./chart.js').Handoff} handoff
 */
export function drawHandoff(brush, frame, locate, {group, waker, waiter, signal, end}) {
    const [from, to] = [waker, waiter].map(lane => locate(group, lane)).map(box => box && (box.top + box.bottom) / 2);
    if (from === undefined || to === undefined) return;
    const [left, right] = [signal, end].map(time => Math.min(Math.max(xOf(frame, time), -9), frame.width + 9));
    brush.beginPath();
    brush.arc(left, from, 3, 0, 2 * Math.PI);
    brush.moveTo(left, from);
    brush.lineTo(left, to);
    brush.lineTo(right, to);
    brush.moveTo(right - 4, to - 4);
    brush.lineTo(right, to);
    brush.lineTo(right - 4, to + 4);
    brush.lineWidth = 2;
    brush.stroke();
}
