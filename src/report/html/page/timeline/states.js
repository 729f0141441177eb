// The track of a thread or a process: its states over time, from single spans where the page has them.
import {cssOf, GREY, inkOn, SERIES_COLOURS, stateColour} from '../colours.js';
import {element} from '../dom.js';
import {swatch} from '../figures.js';
import {fitText} from '../flame_canvas.js';
import {formatValue} from '../format.js';
import {EXCLUSIVE} from '../profile.js';
import {cover, drawStacked, resample, spillBack, xOf} from './chart.js';
import {describeSlice, describeSpan, describeStack, describeWaker, stackLabel} from './tips.js';

// In pixels.
const NARROWEST_SPAN = 2,
    NARROWEST_EDGED = 8,
    NARROWEST_NAMED = 40;

// What all tracks share. Without states, such as for imported samples, they show the chosen metric.
export class LaneStates {
    /**
     * @param {Scene} scene
     * @param {Rows} cells by lane and then by slice
     * @param {{spans: Spans, wakeups?: Spans, path?: Spans}} sets
     */
    constructor({profile, view, groups}, cells, {spans, wakeups, path}) {
        const {model} = profile,
            {title, unit} = model.metrics[view.metric];
        this.profile = profile;
        this.cells = cells;
        this.spans = spans;
        this.wakeups = wakeups;
        this.path = path;
        this.hasStates = model.states.length > 0;
        this.unit = this.hasStates ? 'seconds' : unit;
        const largest = (/** @type {number} */ metric) =>
            Math.max(
                ...groups.map(group =>
                    cells.values(metric, EXCLUSIVE, group).reduce((most, value) => (value > most ? value : most), 0),
                ),
            );
        this.series = this.hasStates
            ? model.states.filter(({metric}) => largest(metric)).map(state => ({...state, colour: stateColour(state)}))
            : [{name: '', title, metric: view.metric, colour: SERIES_COLOURS[0]}];
        this.top = this.hasStates ? model.period : largest(view.metric);
        this.seriesOfKind = spans.shape.kinds.map(kind =>
            this.series.findIndex(({name}) => name === (kind === 'totalcpu' ? 'undividedcpu' : kind)),
        );
    }

    /** @param {number} span */
    stateOf(span) {
        return this.series[this.seriesOfKind[this.spans.kind(span)]] ?? {title: 'Other', colour: GREY};
    }
}

export class StateTrack {
    /** @param {LaneStates} states @param {number[]} lanes @param {number} group @param {number} height */
    constructor(states, lanes, group, height) {
        this.states = states;
        this.lanes = lanes;
        this.group = group;
        this.height = height;
        this.rows = lanes.map(lane => states.spans.rowOf(group, lane));
        // The row whose spans are told apart, or -1.
        this.row = lanes.length === 1 ? this.rows[0] : -1;
        /** @type {Curve[] | null} */
        this.curves = null;
        /** @type {Curve[] | null} */
        this.spilled = null;
    }

    bySlice() {
        const {series, cells, profile} = this.states,
            {sliceCount} = profile.model;
        this.curves =
            this.curves ??
            series.map(({title, colour, metric}) => {
                const all = cells.values(metric, EXCLUSIVE, this.group),
                    values = new Float64Array(sliceCount);
                for (const lane of this.lanes)
                    for (let slice = 0; slice < sliceCount; slice++)
                        values[slice] += all[lane * sliceCount + slice] || 0;
                return {title, colour, values};
            });
        return this.curves;
    }

    /** @param {CanvasRenderingContext2D} brush @param {Frame} frame */
    paintFromSpans(brush, frame) {
        const {series, spans, seriesOfKind} = this.states;
        const curves = series.map(state => ({...state, values: new Float64Array(frame.width)}));
        for (const row of this.rows)
            spans.each(row, frame.from, frame.to, span => {
                const curve = curves[seriesOfKind[spans.kind(span)]];
                if (curve) cover(curve.values, xOf(frame, spans.starts[span]), xOf(frame, spans.ends[span]), 1);
            });
        drawStacked(brush, {height: this.height, top: this.lanes.length}, curves);
    }

    // A slice that is wide is pale, so that it is not taken for a span.
    /** @param {CanvasRenderingContext2D} brush @param {Frame} frame */
    paintFromSlices(brush, frame) {
        const {series, profile, top, hasStates} = this.states,
            {model} = profile;
        const waiting = this.row < 0 ? -1 : series.findIndex(({name}) => name === 'wait');
        const isWide = hasStates && xOf(frame, frame.from + model.period) > NARROWEST_NAMED;
        brush.globalAlpha = isWide ? 0.4 : 1;
        this.spilled = this.spilled ?? spillBack(this.bySlice(), waiting, top);
        const curves = resample(model, this.spilled, frame);
        drawStacked(brush, {height: this.height, top: top * (hasStates ? this.lanes.length : 1)}, curves);
        brush.globalAlpha = 1;
    }

    /** @param {CanvasRenderingContext2D} brush @param {Frame} frame */
    paint(brush, frame) {
        const {spans, profile, hasStates} = this.states;
        if (hasStates && spans.shape.isWhole && spans.count > 0 && !this.rows.includes(-1))
            this.paintFromSpans(brush, frame);
        else this.paintFromSlices(brush, frame);
        spans.each(this.row, frame.from, frame.to, span => {
            const left = Math.max(xOf(frame, spans.starts[span]), -1),
                width = Math.min(xOf(frame, spans.ends[span]), frame.width) - left;
            if (width < (spans.shape.isWhole ? NARROWEST_EDGED : NARROWEST_SPAN)) return;
            const {colour} = this.states.stateOf(span);
            brush.fillStyle = cssOf(colour);
            brush.fillRect(left, 0, width, this.height);
            if (width >= NARROWEST_EDGED && (spans.isMeasured(span) || width >= NARROWEST_NAMED))
                brush.clearRect(Math.round(left), 0, 1, this.height);
            if (width < NARROWEST_NAMED) return;
            brush.fillStyle = inkOn(colour);
            const label = stackLabel(profile, spans.stack(profile, span));
            brush.fillText(fitText(brush, label, width - 8), left + 5, this.height / 2 + 1);
        });
    }

    // What ended the wait that the thread is in.
    /** @param {number} time */
    wakeupAt(time) {
        const {wakeups, profile} = this.states,
            span = wakeups?.at(this.row, time) ?? -1;
        const waker = wakeups && span >= 0 && profile.model.wakeupSpans?.causes[wakeups.kind(span)];
        return waker ? {waker, signal: wakeups.signal(span), end: wakeups.ends[span]} : null;
    }

    /** @param {number} time */
    handoffAt(time) {
        const wakeup = this.wakeupAt(time);
        if (!wakeup || wakeup.waker.lane === null) return null;
        return {...wakeup, group: this.group, waker: wakeup.waker.lane, waiter: this.lanes[0]};
    }

    /** @param {number} time @param {Frame} frame */
    describe(time, frame) {
        const {spans, path, profile, unit} = this.states,
            span = spans.at(this.row, time);
        if (span < 0 || xOf(frame, frame.from + spans.length(span)) < NARROWEST_SPAN)
            return describeSlice(profile.model, this.bySlice(), time, value => formatValue(value, unit));
        const {colour, title} = this.states.stateOf(span),
            wakeup = this.wakeupAt(time);
        return [
            ...describeSpan(spans, span, swatch(colour, title)),
            (path?.at(this.row, time) ?? -1) >= 0 && element('div', {}, 'On the critical path here'),
            describeStack(profile, spans.stack(profile, span)),
            wakeup && describeWaker(profile, wakeup.waker, wakeup.end - wakeup.signal),
        ];
    }

    /** @param {number} time @returns {[number, number] | null} */
    extentAt(time) {
        const {spans} = this.states,
            span = spans.at(this.row, time);
        return span < 0 ? null : [spans.starts[span], spans.ends[span]];
    }
}
