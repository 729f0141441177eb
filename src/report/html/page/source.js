// The chosen function's source, with the values of its lines.
import {readJson} from './blocks.js';
import {element} from './dom.js';
import {emptyNote, figure} from './figures.js';
import {EXCLUSIVE, INCLUSIVE, remember} from './profile.js';
import {rowsByKey} from './rows.js';

/** @typedef {Map<number, {text?: string, place?: number}>} Lines */

/** @type {Promise<Sources> | null} */
let loadedSources = null;

/** @param {Model} model */
export function loadSources(model) {
    loadedSources = loadedSources ?? readJson(model.sources);
    return loadedSources;
}

// By file: the lines that have text or values.
/** @param {Profile} profile @param {Sources} sources @param {number} chosen */
function linesOf(profile, sources, chosen) {
    /** @type {Map<string, Lines>} */
    const files = new Map();
    for (const {file, lines} of sources.functions[chosen] ?? [])
        files.set(file, new Map(lines.map(([line, text]) => [line, {text}])));
    for (let place = 0; place < profile.mergedPlace; place++) {
        if (profile.placeFunctions[place] !== chosen) continue;
        const lines = remember(files, profile.model.files[profile.placeFiles[place]], () => new Map());
        lines.set(profile.placeLines[place], {...lines.get(profile.placeLines[place]), place});
    }
    return files;
}

/** @param {Sources} sources @param {number} chosen @param {string} file @param {Lines} lines */
function noteOnFile(sources, chosen, file, lines) {
    if (!file) return '';
    if (!sources.functions[chosen])
        return 'To keep the report small, it holds the source of the heaviest functions only.';
    const hasText = [...lines.values()].some(({text}) => text !== undefined);
    return hasText
        ? (sources.notes.find(note => note.includes(file)) ?? '')
        : 'The file was not found when the report was made; -pathmap or -setpath can say where it is.';
}

// In order. Of a long function, only the lines near those that have values.
/** @param {Lines} lines */
function linesToShow(lines) {
    const LONG = 300;
    const CONTEXT = [-3, -2, -1, 0, 1, 2, 3];
    const isNear = (/** @type {number} */ line) => CONTEXT.some(step => lines.get(line + step)?.place !== undefined);
    return [...lines].filter(([line]) => lines.size <= LONG || isNear(line)).sort(([a], [b]) => a - b);
}

/**
 * @param {Lines} lines
 * @param {(place: number | undefined) => {heat: number, cells: HTMLElement[]}} valuesAt the heat is from 0 to 1
 */
function makeLines(lines, valuesAt) {
    return linesToShow(lines).map(([line, {text, place}], i, shown) => {
        const {heat, cells} = valuesAt(place);
        const classes = [heat === 1 && 'hottest', i > 0 && line > shown[i - 1][0] + 1 && 'after-gap'];
        const attributes = {'class': classes.filter(Boolean).join(' '), 'style': `--heat: ${heat}`, 'data-line': line};
        const number = element('td', {class: 'line'}, line > 0 && String(line));
        return element('tr', attributes, ...cells, number, element('td', {class: 'code'}, text ?? ''));
    });
}

// An object in brackets, such as the kernel, is no file that the reader has compiled.
/** @param {Profile} profile @param {number} chosen */
function whyNoLines({model, functions}, chosen) {
    const object = model.objects[functions[chosen].object];
    if (/^\[kernel|^vmlinu[xz]|\.ko(\.\w+)?$/.test(object))
        return "The recording has no line numbers for the kernel's code.";
    return !object || object.startsWith('[')
        ? 'The recording has no line numbers for this function.'
        : 'There are no line numbers for this function. Compile with -g, or use -debugdir.';
}

// The hottest line has the class "hottest".
/** @param {Scene} scene @param {Sources} sources @param {number} chosen */
export function makeSource({profile, selection, view, groups}, sources, chosen) {
    const files = linesOf(profile, sources, chosen);
    if ([...files.keys()].every(file => !file)) return [emptyNote(whyNoLines(profile, chosen))];
    const rows = rowsByKey(selection, selection.tree.places, profile.placeFunctions.length);
    const columns = [EXCLUSIVE, INCLUSIVE].flatMap(flavor =>
        groups.map(group => ({
            heading: [['Excl.', 'Incl.'][flavor], profile.model.groups[group].label].join(' '),
            values: rows.values(view.metric, flavor, group),
        })),
    );
    const sizeAt = (place = -1) => Math.max(...columns.map(({values}) => Math.abs(values[place]) || 0));
    const allLines = [...files.values()].flatMap(lines => [...lines.values()]);
    const most = allLines.reduce((high, {place}) => Math.max(high, sizeAt(place)), 0);
    const metric = profile.model.metrics[view.metric];
    const valuesAt = (place = -1) => ({
        heat: sizeAt(place) / most || 0,
        cells: columns.map(({values}) =>
            element('td', {}, sizeAt(place) > 0 && figure(values[place], metric, selection.isComplete(chosen))),
        ),
    });
    const sections = [...files].map(([file, lines]) => {
        const note = noteOnFile(sources, chosen, file, lines);
        const title = [file || 'Instructions without line numbers', note && element('p', {}, note)];
        const head = element('th', {colspan: columns.length + 2, scope: 'rowgroup'}, ...title);
        return element('tbody', {}, element('tr', {class: 'file'}, head), ...makeLines(lines, valuesAt));
    });
    const headings = [...columns, {heading: 'Line'}].map(({heading}) => element('th', {scope: 'col'}, heading));
    const head = element('thead', {}, element('tr', {}, ...headings, element('td')));
    return [element('table', {class: 'grid listing'}, head, ...sections)];
}
