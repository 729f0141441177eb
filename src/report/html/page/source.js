// The chosen function's source, with the values of its lines.
import {readJson} from './blocks.js';
import {element} from './dom.js';
import {emptyNote, figure} from './figures.js';
import {EXCLUSIVE, INCLUSIVE, remember} from './profile.js';
import {rowsByKey} from './rows.js';

/** @typedef {import('./view.js').Scene} Scene */
/** @typedef {Map<number, {text?: string, place?: number}>} Lines */

/** @type {Promise<Sources> | null} */
let loadedSources = null;

/** @param {Model} model */
export function loadSources(model) {
    loadedSources = loadedSources ?? readJson(model.sources);
    return loadedSources;
}

// By file: the lines that have text or values.
/** @param {import('./profile.js').Profile} profile @param {Sources} sources @param {number} chosen */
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

// The hottest line has the class "hottest".
/** @param {Scene} scene @param {Sources} sources @param {number} chosen */
export function makeSource({profile, selection, view, groups}, sources, chosen) {
    const files = linesOf(profile, sources, chosen),
        metric = profile.model.metrics[view.metric];
    if ([...files.keys()].every(file => !file))
        return [emptyNote('There are no line numbers for this function. Compile with -g, or use -debugdir.')];
    const rows = rowsByKey(selection, selection.tree.places, profile.placeFunctions.length);
    const columns = [EXCLUSIVE, INCLUSIVE].flatMap(flavor =>
        groups.map(group => ({
            heading: [['Excl.', 'Incl.'][flavor], profile.model.groups[group].label].join(' '),
            values: rows.values(view.metric, flavor, group),
        })),
    );
    /** @param {number | undefined} place */
    const heatOf = place =>
        place === undefined ? 0 : Math.max(...columns.map(({values}) => Math.abs(values[place]) || 0));
    const most = [...files.values()]
        .flatMap(lines => [...lines.values()])
        .reduce((high, {place}) => Math.max(high, heatOf(place)), 0);
    const sections = [...files].map(([file, lines]) => {
        const note = noteOnFile(sources, chosen, file, lines);
        return element(
            'tbody',
            {},
            element(
                'tr',
                {class: 'file'},
                element(
                    'th',
                    {colspan: columns.length + 2, scope: 'rowgroup'},
                    file || 'Instructions without line numbers',
                    note && element('p', {}, note),
                ),
            ),
            ...[...lines]
                .sort(([a], [b]) => a - b)
                .map(([line, {text, place}]) =>
                    element(
                        'tr',
                        {
                            'class': most > 0 && heatOf(place) === most && 'hottest',
                            'style': `--heat: ${heatOf(place) / most || 0}`,
                            'data-line': line,
                        },
                        ...columns.map(({values}) =>
                            element(
                                'td',
                                {},
                                place !== undefined &&
                                    heatOf(place) > 0 &&
                                    figure(values[place], metric, selection.isComplete(chosen)),
                            ),
                        ),
                        element('td', {class: 'line'}, line > 0 && String(line)),
                        element('td', {class: 'code'}, text ?? ''),
                    ),
                ),
        );
    });
    const headings = [...columns.map(({heading}) => heading), 'Line'].map(heading =>
        element('th', {scope: 'col'}, heading),
    );
    return [
        element(
            'table',
            {class: 'grid listing'},
            element('thead', {}, element('tr', {}, ...headings, element('td'))),
            ...sections,
        ),
    ];
}
