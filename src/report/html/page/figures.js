// Values and names as all panes show them. A figure keeps its unrounded value in `data-value`.
import {cssOf} from './colours.js';
import {byId, element} from './dom.js';
import {formatChange, formatValue} from './format.js';
import {splitNames} from './names.js';

// A value that lacks merged stacks is marked as a bound, or else as rough.
/** @param {Metric} metric @param {boolean} isExact */
function markOf(metric, isExact) {
    return isExact ? '' : metric.addsUp ? '≥ ' : '≈ ';
}

/** @param {number} value @param {Metric} metric @param {boolean} isExact */
export function figure(value, metric, isExact = true) {
    return element(
        'span',
        {'class': value === 0 && isExact ? 'figure zero' : 'figure', 'data-value': value},
        markOf(metric, isExact) + formatValue(value, metric.unit),
    );
}

export function unknownFigure() {
    return element(
        'span',
        {class: 'figure zero', title: 'The page has this metric only for functions over the whole run'},
        'n/a',
    );
}

/** @param {number} change @param {Metric} metric @param {boolean} isExact @param {boolean} isWithinNoise */
export function changeFigure(change, metric, isExact = true, isWithinNoise = false) {
    const tone = isWithinNoise || !change ? 'zero' : change > 0 ? 'grown' : 'shrunk';
    return element(
        'span',
        {'class': `figure ${tone}`, 'data-value': change, 'title': isWithinNoise && 'Within noise'},
        (isExact ? '' : '≈ ') + (isWithinNoise ? '~' : '') + formatChange(change, metric.unit),
    );
}

/** @param {number} part of a whole */
export function formatShare(part) {
    return part > 0 && part < 0.0001 ? '<0.01%' : formatValue(part, 'fraction');
}

// A percentage on a bar of that length.
/** @param {number} part */
export function shareBar(part) {
    return element(
        'span',
        {class: 'share', style: `--part: ${Math.min(Math.abs(part) || 0, 1)}`},
        part ? formatShare(part) : '',
    );
}

/** @param {Colour} colour @param {string} text */
export function swatch(colour, text) {
    return element('span', {class: 'key'}, element('i', {style: `background: ${cssOf(colour)}`}), text);
}

// Chooses the function, and brings its pane into sight.
/** @param {Scene} scene @param {number} number */
export async function openFunction({go}, number) {
    await go({function: number});
    byId('detail').scrollIntoView({block: 'nearest'});
}

/**
 * Returns what makes the link of one function of a list.
 * @param {Scene} scene
 * @param {number[]} numbers
 */
export function functionLinks(scene, numbers) {
    const {functions, totalFunction} = scene.profile,
        pieces = splitNames(numbers.map(number => functions[number].name));
    /** @param {number} number @param {import('./dom.js').Attributes} attributes */
    return (number, attributes = {}) => {
        const {name, qualifier} = functions[number],
            [head, tail] = pieces[numbers.indexOf(number)];
        if (number === totalFunction) return element('span', {class: 'name'}, name);
        const click = () => openFunction(scene, number);
        return element(
            'button',
            {'class': 'name split', 'title': name, 'data-key': number, click, ...attributes},
            element('span', {}, head),
            tail && element('span', {class: 'tail'}, tail),
            qualifier && element('small', {}, ` ${qualifier}`),
        );
    };
}

/** @param {string} text */
export function emptyNote(text) {
    return element('p', {class: 'empty'}, text);
}
