// What the timeline says of the place that is pointed at.
import {element} from '../dom.js';
import {swatch} from '../figures.js';
import {formatMoment, formatValue} from '../format.js';
import {baseName, briefName} from '../names.js';
import {formatInstant} from './chart.js';
import {timeOf} from '../view.js';

/** @typedef {import('../profile.js').Profile} Profile */

const SYSTEM_OBJECT = /^(lib(c|pthread|stdc\+\+|reckon\S*)[.-]|ld-|\[(kernel|vdso))/,
    MOST_FRAMES = 10;

// How many of the innermost frames lie beneath the program's own call into the system's libraries.
/** @param {Profile} profile @param {number[]} stack */
function systemDepth({model, functions}, stack) {
    return Math.max(stack.findIndex(number => !SYSTEM_OBJECT.test(model.objects[functions[number].object])) - 1, 0);
}

// Such as "save › usleep".
/** @param {Profile} profile @param {number[]} stack */
export function stackLabel(profile, stack) {
    const depth = systemDepth(profile, stack);
    const names = stack.slice(depth, depth + 2).map(number => baseName(profile.functions[number].name));
    return names.reverse().join(' › ');
}

/** @param {Profile} profile @param {number[]} stack */
export function describeStack(profile, stack) {
    const shown = stack.slice(systemDepth(profile, stack));
    return element(
        'div',
        {class: 'stack'},
        ...shown
            .slice(0, MOST_FRAMES)
            .map(number => element('span', {class: 'name'}, briefName(profile.functions[number].name))),
        shown.length > MOST_FRAMES && element('span', {class: 'muted'}, `and ${shown.length - MOST_FRAMES} more`),
    );
}

// Its length, and when it was.
/** @param {import('./spans.js').Spans} spans @param {number} span @param {import('../dom.js').Child} title */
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
 * @param {import('./chart.js').Curve[]} curves by slice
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
    return [element('strong', {}, `${start} to ${end} s`), element('table', {}, ...rows)];
}
