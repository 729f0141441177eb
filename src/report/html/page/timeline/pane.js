// The timeline's pane: a row for each thread and process, with the heap and I/O beneath. It draws what is in sight.
import {cssOf, readPalette} from '../colours.js';
import {brushFor, byId, element, inputById, menu, refill} from '../dom.js';
import {figure, swatch, unknownFigure} from '../figures.js';
import {formatValue} from '../format.js';
import {LANE_SORTS, laneRows, processesOf} from './lanes.js';
import {loadLayer} from '../layers.js';
import {EXCLUSIVE, remember} from '../profile.js';
import {showRangeFields} from './range_fields.js';
import {Rows} from '../rows.js';
import {Selection} from '../selection.js';
import {loadSpans} from './spans.js';
import {makeTicks, xOf} from './chart.js';
import {makeHeapCurve, makeIoCurve} from './curves.js';
import {drawHandoff, drawPath} from './overlay.js';
import {RegionTrack} from './region_track.js';
import {LaneStates, StateTrack} from './states.js';
import {timeOf} from '../view.js';

/** @typedef {import('./lanes.js').LaneRow} LaneRow */

const LANE_HEIGHT = 18,
    COMPARED_LANE_HEIGHT = 15;

/** @type {Timeline | null} */
export let timeline = null;

/** @param {SpanShape | undefined} shape @param {string} words */
function lostNote(shape, words) {
    return shape && !shape.isWhole ? `${words} of over ${formatValue(shape.longestLost, 'seconds')}.` : '';
}

class Timeline {
    /**
     * @param {Scene} scene
     * @param {Layer} layer
     * @param {Spans} [regions]
     */
    constructor(scene, layer, regions) {
        const {profile, view} = scene,
            {model} = profile;
        this.scene = scene;
        this.layer = layer;
        this.regions = regions;
        // By lane and group, the track that shows it: its own, or else its process's.
        /** @type {HTMLElement[][]} */
        this.holders = [];
        /** @type {import('./chart.js').Handoff | null} */
        this.handoff = null;
        this.processes = processesOf(model);
        const inRange = new Selection(profile, layer, [], view.range),
            processOf = new Int32Array(model.lanes.length);
        this.processes.forEach(lanes => lanes.forEach(lane => (processOf[lane] = lanes[0])));
        const sumsBy = (/** @type {(lane: number) => number} */ rowOf) =>
            new Rows(inRange, model.lanes.length, accumulator =>
                inRange.gather(accumulator, model.lanes.length, bucket => rowOf(Math.floor(bucket / model.sliceCount))),
            );
        this.laneSums = sumsBy(lane => lane);
        // A process has the row of its first lane.
        this.processSums = sumsBy(lane => processOf[lane]);
        // Tracks are made once they come into sight.
        /** @type {Map<Element, {make: () => Track, track?: Track, painted?: Frame}>} */
        this.tracks = new Map();
        /** @type {LaneStates | null} */
        this.states = null;
        /** @type {Frame} */
        this.frame = {from: model.start, to: model.end, width: 1};
        this.palette = readPalette();
    }

    /** @param {() => Track} make */
    place(make, height = 0) {
        const holder = element('div', {class: 'track', style: height > 0 && `height: ${height}px`}, element('canvas'));
        this.tracks.set(holder, {make});
        return holder;
    }

    /** @param {number} lane @param {number} group */
    placeRegions(lane, group) {
        const {regions, scene} = this,
            track = regions && new RegionTrack(scene.profile, regions, regions.rowOf(group, lane));
        return track?.height ? this.place(() => track, track.height) : null;
    }

    /** @param {Element | null} holder */
    trackOf(holder) {
        const entry = holder && this.states && this.tracks.get(holder);
        return entry ? (entry.track = entry.track ?? entry.make()) : null;
    }

    /** @param {number[]} lanes @param {number} group */
    valueOf(lanes, group) {
        const sums = lanes.length > 1 ? this.processSums : this.laneSums;
        return sums.values(this.scene.view.metric, EXCLUSIVE, group)[lanes[0]];
    }

    /** @param {LaneRow} row @param {Set<number>} ticked @param {boolean} isTabStop */
    makeLabel({kind, lanes, name, id, title}, ticked, isTabStop) {
        const {profile, view, now, go} = this.scene,
            isTicked = lanes.every(lane => ticked.has(lane));
        const box = element('input', {
            'type': 'checkbox',
            'checked': isTicked,
            'disabled': profile.model.lanes.length === 1,
            'data-key': kind === 'process' ? `process ${lanes[0]}` : lanes[0],
            'tabindex': isTabStop ? 0 : -1,
            'change': ({target}) =>
                go({lanes: [...now().lanes.filter(lane => !lanes.includes(lane)), ...(target.checked ? lanes : [])]}),
        });
        box.indeterminate = !isTicked && lanes.some(lane => ticked.has(lane));
        const isCollapsed = view.collapsed.includes(lanes[0]),
            others = view.collapsed.filter(lane => lane !== lanes[0]);
        const fold =
            kind === 'process' &&
            element('button', {
                'class': 'fold',
                'data-key': `fold ${lanes[0]}`,
                'aria-label': `Threads of ${name}`,
                'aria-expanded': String(!isCollapsed),
                'click': () => go({collapsed: isCollapsed ? others : [...others, lanes[0]]}),
            });
        return element('label', {title}, box, fold, element('span', {class: 'text'}, name), element('small', {}, id));
    }

    /** @param {LaneRow} row @param {Set<number>} ticked @param {boolean} isTabStop */
    makeRow(row, ticked, isTabStop) {
        const {profile, view, groups} = this.scene,
            {model} = profile,
            metric = model.metrics[view.metric];
        const height = profile.compares ? COMPARED_LANE_HEIGHT : LANE_HEIGHT;
        /** @type {HTMLElement[]} */
        const holders = [];
        for (const group of groups)
            holders[group] = this.place(
                () => new StateTrack(/** @type {LaneStates} */ (this.states), row.lanes, group, height),
                height,
            );
        for (const lane of row.lanes) this.holders[lane] = holders;
        const tracks = groups.flatMap(group => [
            holders[group],
            element(
                'div',
                {class: 'value'},
                profile.compares && element('small', {}, model.groups[group].label),
                profile.hasFormula(view.metric)
                    ? !profile.isOfRun(view.metric) && figure(this.valueOf(row.lanes, group), metric)
                    : unknownFigure(),
            ),
            row.kind !== 'process' && this.placeRegions(row.lanes[0], group),
        ]);
        const isDimmed = ticked.size > 0 && !row.lanes.some(lane => ticked.has(lane));
        const classes = ['lane', this.processes.length > 1 && row.kind, isDimmed && 'dimmed'].filter(Boolean);
        return element('div', {class: classes.join(' ')}, this.makeLabel(row, ticked, isTabStop), ...tracks);
    }

    makeControls() {
        const {profile, view, go} = this.scene;
        const foldable = this.processes.filter(lanes => lanes.length > 1).map(([first]) => first),
            isCollapsed = foldable.every(lane => view.collapsed.includes(lane));
        const click = () => go({collapsed: isCollapsed ? [] : foldable});
        const pathBox = element('input', {
            'type': 'checkbox',
            'checked': !view.hidesPath,
            'data-key': 'path',
            'change': ({target}) => go({hidesPath: !target.checked}),
        });
        return [
            Boolean(profile.model.pathSpans) && element('label', {class: 'field'}, pathBox, 'Critical path'),
            profile.model.lanes.length > 1 && menu('Sort', LANE_SORTS, view.laneSort, laneSort => go({laneSort})),
            this.processes.length > 1 &&
                foldable.length > 0 &&
                element(
                    'button',
                    {'class': 'button', 'data-key': 'fold', click},
                    isCollapsed ? 'Expand all' : 'Collapse all',
                ),
        ];
    }

    show() {
        const {profile, view} = this.scene,
            ticked = new Set(view.lanes);
        const rows = laneRows(this.scene, lanes => this.valueOf(lanes, view.group));
        const tabStop = rows.find(({lanes}) => ticked.has(lanes[0])) ?? rows[0],
            order = JSON.stringify([view.laneSort, view.laneSearch]);
        byId('tracks').dataset.compares = String(profile.compares);
        byId('lane-metric').textContent = profile.model.metrics[view.metric].title;
        byId('lane-search').hidden = profile.model.lanes.length < 2;
        if (inputById('lane-search').value !== view.laneSearch) inputById('lane-search').value = view.laneSearch;
        refill(byId('lane-controls'), this.makeControls());
        refill(byId('lanes'), [
            ...rows.map(row => this.makeRow(row, ticked, row === tabStop)),
            rows.length === 0 && element('p', {class: 'empty'}, 'No thread or process matches the search.'),
        ]);
        if (byId('lanes').dataset.order !== order) byId('lanes').scrollTop = 0;
        byId('lanes').dataset.order = order;
        const place = this.place.bind(this);
        refill(byId('curves'), [makeHeapCurve(this.scene, place), makeIoCurve(this.scene, place, this.layer)]);
        showRangeFields(profile, view);
    }

    // Why single waits may be missing, or "".
    limits() {
        const {profile, groups} = this.scene,
            {model} = profile;
        const slice = formatValue(model.period, 'seconds'),
            {isWhole, longestLost} = model.stateSpans;
        if (model.states.length === 0) return `The lanes show sums over ${slice}.`;
        if (groups.some(group => model.groups[group].parts.length > 1))
            return `A mean of runs has no single waits; its lanes show sums over ${slice}.`;
        if (isWhole) return '';
        const kept = longestLost > 0 ? `waits of over ${formatValue(longestLost, 'seconds')}` : 'timed waits';
        return (
            `Only ${kept} fit in the file one by one. The rest is drawn as sums over ${slice}; ` +
            'a report with -filters on TSTAMP holds more.'
        );
    }

    async load() {
        const {profile} = this.scene,
            {model} = profile;
        const all = new Selection(profile, this.layer, [], null),
            cellCount = model.lanes.length * model.sliceCount;
        const cells = new Rows(all, cellCount, accumulator => all.gather(accumulator, cellCount, bucket => bucket));
        const [wakeups, path] = await Promise.all(
            [model.wakeupSpans, model.pathSpans].map(shape => shape && loadSpans(model, shape)),
        );
        const spans = await loadSpans(model, model.stateSpans);
        this.states = new LaneStates(this.scene, cells, {spans, wakeups, path});
        const keys = this.states.series.map(({colour, title}) => swatch(colour, title));
        const pathKey = element('span', {class: 'key'}, element('i', {class: 'path'}), 'Critical path');
        refill(byId('timeline-legend'), [...keys, Boolean(path) && !this.scene.view.hidesPath && pathKey]);
        byId('timeline-note').textContent = [
            this.limits(),
            lostNote(model.wakeupSpans, 'What ended a wait is there only for waits'),
            lostNote(model.pathSpans, "The critical path's steps are drawn only for stretches"),
        ].join(' ');
    }

    paintTracks() {
        const {top, bottom} = byId('lanes').getBoundingClientRect();
        const due = [...this.tracks].filter(([holder, {painted}]) => {
            const box = painted !== this.frame && holder.getBoundingClientRect();
            return box && (!byId('lanes').contains(holder) || (box.bottom >= top && box.top <= bottom));
        });
        for (const [holder, entry] of due) {
            const track = this.trackOf(holder);
            if (!track) return;
            const canvas = /** @type {HTMLCanvasElement} */ (holder.firstChild),
                brush = brushFor(canvas, this.frame.width, track.height);
            brush.font = this.palette.font.replace('12px', '11px');
            brush.textBaseline = 'middle';
            brush.strokeStyle = cssOf(this.palette.text);
            track.paint(brush, this.frame);
            entry.painted = this.frame;
        }
    }

    /** @param {CanvasRenderingContext2D} brush */
    paintAcrossLanes(brush) {
        const path = !this.scene.view.hidesPath && this.states?.path;
        if (!path && !this.handoff) return;
        const {top, height} = byId('lanes').getBoundingClientRect(),
            boxes = new Map();
        /** @type {import('./overlay.js').Locate} */
        const locate = (group, lane) =>
            remember(boxes, this.holders[lane]?.[group], () => {
                const box = this.holders[lane]?.[group].getBoundingClientRect();
                return box && {top: box.top - top, bottom: box.bottom - top};
            });
        brush.save();
        brush.rect(0, 0, this.frame.width, height);
        brush.clip();
        brush.fillStyle = brush.strokeStyle = cssOf(this.palette.text);
        if (path) for (const group of this.scene.groups) drawPath(brush, this.frame, locate, {path, group});
        if (this.handoff) drawHandoff(brush, this.frame, locate, this.handoff);
        brush.restore();
    }

    /** @param {import('./chart.js').Handoff | null} handoff */
    pointAt(handoff) {
        const isNew = JSON.stringify(handoff) !== JSON.stringify(this.handoff);
        this.handoff = handoff;
        if (isNew) this.paintOverlay();
    }

    // Scrolls the lanes, and the page, to the lane.
    /** @param {number} lane */
    reveal(lane) {
        this.holders[lane]?.[0].parentElement?.scrollIntoView({block: 'nearest'});
        byId('timeline').scrollIntoView({block: 'nearest'});
    }

    // What lies over all tracks. It pales the time outside the range.
    /** @param {[number, number] | null} range */
    paintOverlay(range = this.scene.view.range) {
        const canvas = /** @type {HTMLCanvasElement} */ (byId('overlay')),
            {frame} = this;
        const height = byId('strips').clientHeight,
            brush = brushFor(canvas, frame.width, height);
        canvas.style.width = `${frame.width}px`;
        canvas.style.left = `${byId('axis').offsetLeft}px`;
        this.paintAcrossLanes(brush);
        if (!range) return;
        const [left, right] = range.map(slice =>
            Math.min(Math.max(xOf(frame, timeOf(this.scene.profile.model, slice)), -1), frame.width + 1),
        );
        brush.fillStyle = `rgb(${this.palette.surface.join(' ')} / 0.7)`;
        brush.fillRect(0, 0, left, height);
        brush.fillRect(right, 0, frame.width, height);
        brush.fillStyle = cssOf(this.palette.text);
        for (const x of [left - 1, right]) brush.fillRect(Math.round(x), 0, 1, height);
    }

    /** @param {[number, number] | null} shown */
    zoom(shown) {
        const {start, end} = this.scene.profile.model,
            [from, to] = shown ?? [start, end];
        this.frame = {from, to, width: Math.max(byId('axis').clientWidth, 1)};
        this.palette = readPalette();
        this.paintTracks();
        this.paintOverlay();
        refill(byId('axis'), makeTicks(this.frame));
        const [left, width] = [from - start, to - from].map(seconds => (100 * seconds) / (end - start));
        byId('thumb').style.cssText = `left: ${left}%; width: ${width}%`;
        byId('window-length').textContent = shown ? `${formatValue(to - from, 'seconds')} in sight` : '';
        byId('overview').classList.toggle('zoomed', shown !== null);
        byId('zoom-range').hidden = !this.scene.view.range;
    }
}

/** @param {Scene} scene */
export async function showTimeline(scene) {
    const {model} = scene.profile;
    byId('timeline').hidden = model.sliceCount === 1 && model.lanes.length < 2;
    if (byId('timeline').hidden) return;
    const regions = model.regionSpans && (await loadSpans(model, model.regionSpans));
    timeline = new Timeline(scene, await loadLayer(scene.profile, model.timeline), regions);
    timeline.show();
}

/** @param {Scene} scene */
export async function paintTimeline({view}) {
    if (!timeline?.states) await timeline?.load();
    timeline?.zoom(view.window);
}
