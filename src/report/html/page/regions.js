// The slowest regions of the selection, each with what its thread was doing.
import {cssOf} from './colours.js';
import {byId, element, menu, refill} from './dom.js';
import {emptyNote, swatch} from './figures.js';
import {counted, formatValue} from './format.js';
import {formatInstant} from './timeline/chart.js';
import {windowAround} from './timeline/input.js';
import {laneName} from './timeline/lanes.js';
import {timeline} from './timeline/pane.js';
import {regionOf} from './timeline/region_track.js';
import {loadSpans} from './timeline/spans.js';
import {stackLabel} from './timeline/tips.js';
import {timeOf} from './view.js';

const MOST_REGIONS = 50;

// A region is in a range if it ends there, as in a filter on TSTAMP.
/** @param {Scene} scene @param {Spans} regions */
function selectedRegions({profile: {model}, view, groups}, regions) {
    const [from, to] = view.range?.map(slice => timeOf(model, slice)) ?? [-Infinity, Infinity];
    /** @type {{span: number, group: number}[]} */
    const found = [];
    for (const group of groups)
        for (const lane of view.lanes.length > 0 ? view.lanes : model.lanes.keys())
            regions.each(regions.rowOf(group, lane), from, to, span => {
                const isNamed = !view.region || regions.shape.kinds[regions.kind(span) >> 1] === view.region;
                if (isNamed && regions.ends[span] < to) found.push({span, group});
            });
    return found.sort((a, b) => regions.length(b.span) - regions.length(a.span));
}

// A bar of the thread's states through the region, and the longest wait in it.
/** @param {Scene} scene @param {Spans} regions @param {number} region */
function regionStates({profile}, regions, region) {
    const states = timeline?.states,
        [from, to] = [regions.starts[region], regions.ends[region]];
    if (!states) return [];
    const {spans} = states,
        times = new Map();
    let longest = {span: -1, time: 0};
    spans.each(regions.rows[region], from, to, span => {
        const time = Math.min(spans.ends[span], to) - Math.max(spans.starts[span], from);
        times.set(states.stateOf(span), (times.get(states.stateOf(span)) ?? 0) + time);
        if (spans.isMeasured(span) && time > longest.time) longest = {span, time};
    });
    const parts = [...times].map(([{title, colour}, time]) =>
        element('i', {title, style: `width: ${(100 * time) / (to - from)}%; background: ${cssOf(colour)}`}),
    );
    const wait =
        longest.span >= 0 &&
        `${formatValue(longest.time, 'seconds')} in ${stackLabel(profile, spans.stack(profile, longest.span))}`;
    return [
        element('td', {}, element('div', {class: 'state-bar'}, element('div', {}, ...parts))),
        element('td', {class: 'words'}, wait),
    ];
}

/** @param {Scene} scene @param {Spans} regions @param {{span: number, group: number}} region @param {number} rank */
function makeRegionRow(scene, regions, {span, group}, rank) {
    const {model, compares} = scene.profile,
        {name, colour, isUnfinished} = regionOf(regions, span);
    const lane = regions.lane(span),
        length = regions.length(span);
    const click = async () => {
        const window = windowAround(model, [regions.starts[span], regions.ends[span]]);
        await scene.go({window, laneSearch: '', collapsed: []});
        timeline?.reveal(lane);
    };
    const link = element('button', {class: 'name', title: name, tabindex: rank ? -1 : 0, click}, swatch(colour, name));
    const text = (isUnfinished ? '≥ ' : '') + formatValue(length, 'seconds'),
        thread = laneName(model, model.lanes[lane]) + (compares ? `, ${model.groups[group].label}` : '');
    return element(
        'tr',
        {},
        element('th', {scope: 'row'}, link),
        element('td', {}, element('span', {'class': 'figure', 'data-value': length}, text)),
        element('td', {}, `${formatInstant(regions.starts[span], 0.001)} s`),
        element('td', {class: 'words'}, thread),
        ...regionStates(scene, regions, span),
    );
}

/** @param {Scene} scene */
export async function showRegions(scene) {
    const {model} = scene.profile,
        shape = model.regionSpans;
    byId('regions').hidden = !shape;
    if (!shape) return;
    const regions = await loadSpans(model, shape),
        found = selectedRegions(scene, regions);
    const lacks = [
        !shape.isWhole && `those up to ${formatValue(shape.longestLost, 'seconds')} long`,
        model.lanes.some(({threads}) => threads > 1) && 'those of merged threads',
        scene.groups.some(group => model.groups[group].parts.length > 1) && 'those of a mean of runs',
    ].filter(Boolean);
    byId('region-count').textContent =
        `of ${counted(found.length, 'region')}${lacks.length > 0 ? `; the page lacks ${lacks.join(' and ')}` : ''}`;
    const names = shape.kinds.map(name => /** @type {[string, string]} */ ([name, name])).sort();
    refill(byId('region-controls'), [
        menu('Name', [['', 'All'], ...names], scene.view.region, region => scene.go({region})),
    ]);
    const headings = ['Region', 'Length', 'Start', 'Thread', 'States', 'Longest wait'].map((text, i) =>
        element('th', {scope: 'col', class: i > 2 && 'words'}, text),
    );
    const body = found.slice(0, MOST_REGIONS).map((region, rank) => makeRegionRow(scene, regions, region, rank));
    const head = element('thead', {}, element('tr', {}, ...headings));
    refill(byId('region-rows'), [
        found.length > 0
            ? element('table', {class: 'grid'}, head, element('tbody', {}, ...body))
            : emptyNote('No region ends in the selection.'),
    ]);
    byId('region-rows').scrollTop = 0;
}
