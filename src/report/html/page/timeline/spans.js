// Single stretches of threads' time (spans.h).
import {decodeColumn, readColumns} from '../blocks.js';
import {remember} from '../profile.js';

// A span is a number. Those of a row are neighbours, in the order of their starts.
export class Spans {
    /** @param {Model} model @param {SpanShape} shape @param {Float64Array[]} columns */
    constructor(model, shape, [rowSteps, gaps, lengths, kindCodes, nodeCodes, lags]) {
        this.model = model;
        this.shape = shape;
        this.count = gaps.length;
        this.kindCodes = kindCodes;
        this.nodeCodes = nodeCodes;
        this.lags = lags;
        this.rows = new Int32Array(this.count);
        this.starts = new Float64Array(this.count);
        this.ends = new Float64Array(this.count);
        // The latest end in the row so far, which rises even where spans overlap.
        this.reaches = new Float64Array(this.count);
        for (let span = 0, row = 0, end = 0, reach = 0; span < this.count; span++) {
            if (rowSteps[span] > 0) end = reach = 0;
            const start = end + (gaps[span] % 2 ? (1 - gaps[span]) / 2 : gaps[span] / 2);
            end = start + lengths[span];
            reach = Math.max(reach, end);
            this.rows[span] = row += rowSteps[span];
            this.starts[span] = start / 1e6;
            this.ends[span] = end / 1e6;
            this.reaches[span] = reach / 1e6;
        }
    }

    // The row of a lane in a group, or -1 where there can be no spans: in a mean of runs, and of merged threads.
    /** @param {number} group @param {number} lane */
    rowOf(group, lane) {
        const {lanes, groups} = this.model,
            {parts} = groups[group];
        return parts.length === 1 && lanes[lane].threads === 1 ? parts[0] * lanes.length + lane : -1;
    }

    /**
     * Visits the row's spans that touch the time between `from` and `to`.
     * @param {number} row
     * @param {number} from
     * @param {number} to
     * @param {(span: number) => void} visit
     */
    each(row, from, to, visit) {
        const {rows, starts, ends, reaches} = this;
        let span = 0;
        for (let end = this.count; span < end;) {
            const middle = (span + end) >> 1;
            if (rows[middle] < row || (rows[middle] === row && reaches[middle] < from)) span = middle + 1;
            else end = middle;
        }
        for (; rows[span] === row && starts[span] <= to; span++) if (ends[span] >= from) visit(span);
    }

    // The last span to start of those that hold the time, or -1.
    /** @param {number} row @param {number} time */
    at(row, time) {
        let found = -1;
        this.each(row, time, time, span => (found = span));
        return found;
    }

    /** @param {number} span */
    lane(span) {
        return this.rows[span] % this.model.lanes.length;
    }

    /** @param {number} span */
    length(span) {
        return Math.round((this.ends[span] - this.starts[span]) * 1e6) / 1e6;
    }

    /** @param {number} span */
    kind(span) {
        return this.kindCodes[span] >> 1;
    }

    /** @param {number} span */
    isMeasured(span) {
        return this.kindCodes[span] % 2 === 1;
    }

    // When a wait was told to end.
    /** @param {number} span */
    signal(span) {
        return this.ends[span] - this.lags[span] / 1e6;
    }

    // Its functions, the innermost first.
    /** @param {Profile} profile @param {number} span */
    stack(profile, span) {
        const code = this.nodeCodes[span];
        const numbers = [...(code % 2 ? [profile.mergedFunction] : []), ...profile.stackOf(code >> 1)];
        return numbers.map(number => profile.functions[number]);
    }
}

/** @type {Map<SpanShape, Promise<Spans>>} */
const SPANS = new Map();

/** @param {Model} model @param {SpanShape} shape */
export function loadSpans(model, shape) {
    const read = async () => new Spans(model, shape, (await readColumns(shape.block)).map(decodeColumn));
    return remember(SPANS, shape, read);
}
