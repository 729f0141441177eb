// What the timeline says of the place that is pointed at.
import {element} from '../dom.js';
import {swatch} from '../figures.js';
import {formatMoment, formatValue} from '../format.js';
import {baseName, briefName} from '../names.js';
import {formatInstant} from './chart.js';
import {laneName} from './lanes.js';
import {timeOf} from '../view.js';

const SYSTEM_OBJECT = /^(lib(c|pthread|stdc\+\+|reckon\S*)[.-]|ld-|\[(kernel|vdso))/,
    MOST_FRAMES = 8;

// How many of the innermost frames lie beneath the program's own call into the system's libraries.
/** @param {Profile} profile @param {StackFrame[]} stack */
function systemDepth({model}, stack) {
    return Math.max(stack.findIndex(({object}) => !SYSTEM_OBJECT.test(model.objects[object])) - 1, 0);
}

// The innermost function; a call into the system's libraries comes after its caller, as in "save › usleep".
/** @param {Profile} profile @param {StackFrame[]} stack */
export function stackLabel(profile, stack) {
    const depth = systemDepth(profile, stack),
        isSystem = SYSTEM_OBJECT.test(profile.model.objects[stack[0]?.object]);
    const names = stack.slice(depth, depth + 1 + Number(isSystem)).map(({name}) => baseName(name));
    return names.reverse().join(' › ');
}

/** @param {Profile} profile @param {StackFrame[]} stack */
export function describeStack(profile, stack) {
    const shown = stack.slice(systemDepth(profile, stack));
    return element(
        'div',
        {class: 'stack'},
        ...shown.slice(0, MOST_FRAMES).map(({name}) => element('span', {class: 'name'}, briefName(name))),
        shown.length > MOST_FRAMES && element('span', {class: 'muted'}, '…'),
    );
}

const CAUSES = {
    thread: 'Ended by a thread that is filtered out',
    timeout: 'Ended by its timeout',
    outside: 'Ended from outside the recording',
    unknown: 'What ended it could not be told',
};

/** @param {Profile} profile @param {WakeCause} waker @param {number} lag */
export function describeWaker(profile, {cause, lane, stack}, lag) {
    const words = lane === null ? CAUSES[cause] : `Ended by ${laneName(profile.model, profile.model.lanes[lane])}`;
    return element(
        'div',
        {class: 'waker'},
        element('strong', {}, words),
        cause === 'thread' && element('span', {class: 'muted'}, `, ${formatValue(lag, 'seconds')} before it ran`),
        describeStack(profile, stack),
    );
}

// Its length, and when it was.
/** @param {Spans} spans @param {number} span @param {Child} title */
export function describeSpan(spans, span, title) {
    const length = spans.length(span),
        [start, end] = [spans.starts[span], spans.ends[span]].map(time => formatInstant(time, length / 100));
    const when = spans.isMeasured(span) ? `${start} to ${end} s` : `A sample's share, about ${start} to ${end} s`;
    return [
        element('strong', {'class': 'span', 'data-value': length}, title, formatValue(length, 'seconds')),
        element('div', {class: 'muted'}, when),
    ];
}

/**
 * @param {Model} model
 * @param {Curve[]} curves by slice
 * @param {number} time
 * @param {(value: number) => string} format
 */
export function describeSlice(model, curves, time, format) {
    const slice = Math.max(Math.min(Math.floor((time - model.origin) / model.period), model.sliceCount - 1), 0);
    const rows = curves
        .filter(({values}) => values[slice] > 0)
        .map(({title, colour, values}) =>
            element('tr', {}, element('th', {}, swatch(colour, title)), element('td', {}, format(values[slice]))),
        );
    const [start, end] = [slice, slice + 1].map(edge => formatMoment(timeOf(model, edge)));
    return rows.length > 0 ? [element('strong', {}, `${start} to ${end} s`), element('table', {}, ...rows)] : [];
}
