// What the pointer, the wheel and the keys do on the timeline.
import {byId, inputById, isTyping} from '../dom.js';
import {listenToRangeFields} from './range_fields.js';
import {timeline} from './pane.js';
import {hideTooltip, showTooltip} from '../tooltip.js';
import {fitWindow, SHORTEST_WINDOW, snapRange, timeOf} from '../view.js';

/** @typedef {Pick<Scene, 'profile' | 'now' | 'go'>} Controls */

const ZOOM_STEP = 1.5,
    PAN_STEP = 0.2,
    WHEEL_PIXELS_PER_DOUBLING = 200,
    PIXELS_PER_LINE = 30,
    SAME_GESTURE_MS = 300,
    DRAG_SLACK = 3;

// The window, with a margin, in which a stretch of time is seen whole.
/** @param {Model} model @param {number[]} stretch */
export function windowAround(model, [from, to]) {
    const length = Math.max(1.2 * (to - from), SHORTEST_WINDOW);
    return fitWindow(model, (from + to - length) / 2, length);
}

class TimelineInput {
    /** @param {Controls} controls */
    constructor(controls) {
        this.controls = controls;
        this.model = controls.profile.model;
        // Where the pointer is over the tracks, as a part of their width; NaN while it is elsewhere.
        this.pointed = NaN;
        this.lastWheel = {time: -Infinity, wasTaken: false};
        this.isDragging = false;
    }

    // Its start and its length.
    window() {
        const [from, to] = this.controls.now().window ?? [this.model.start, this.model.end];
        return [from, to - from];
    }

    /** @param {MouseEvent} event */
    partAt(event) {
        const {left, width} = byId('axis').getBoundingClientRect();
        return (event.clientX - left) / width;
    }

    /** @param {MouseEvent} event */
    timeAt(event) {
        const [from, length] = this.window();
        return from + length * Math.min(Math.max(this.partAt(event), 0), 1);
    }

    /** @param {number} from @param {number} length */
    move(from, length) {
        hideTooltip();
        this.controls.go({window: fitWindow(this.model, from, length)}, 'window');
    }

    // The time at that part of the width stays there.
    /** @param {number} factor of the length */
    zoom(factor, part = 0.5) {
        const [from, length] = this.window(),
            next = Math.max(length * factor, SHORTEST_WINDOW);
        this.move(from + part * (length - next), next);
    }

    /** @param {number} part of the width */
    pan(part) {
        const [from, length] = this.window();
        this.move(from + part * length, length);
    }

    zoomToRange() {
        const ends = this.controls.now().range?.map(slice => timeOf(this.model, slice));
        if (ends) this.controls.go({window: windowAround(this.model, ends)});
    }

    // A wheel that is scrolling the page goes on doing so when the tracks come under the pointer.
    /** @param {WheelEvent} event */
    turn(event) {
        const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
        const [across, down] = (event.shiftKey ? [event.deltaX + event.deltaY, 0] : [event.deltaX, event.deltaY]).map(
            delta => delta * scale,
        );
        const isOver = event.target instanceof Element && event.target.closest('.track, #axis, #overview') !== null;
        const goesOn = event.timeStamp - this.lastWheel.time < SAME_GESTURE_MS;
        const hasEffect = this.controls.now().window !== null || down < 0;
        const wasTaken = isOver && (event.ctrlKey || (goesOn ? this.lastWheel.wasTaken : hasEffect));
        this.lastWheel = {time: event.timeStamp, wasTaken};
        if (!wasTaken) return;
        event.preventDefault();
        if (Math.abs(across) > Math.abs(down)) this.pan(across / byId('axis').clientWidth);
        else this.zoom(2 ** (down / WHEEL_PIXELS_PER_DOUBLING), this.partAt(event));
    }

    /** @param {PointerEvent} start */
    drag(start) {
        const held = start.target instanceof Element && start.target.closest('.track, #axis, #overview');
        if (!(held instanceof HTMLElement) || start.button > 1) return;
        const {profile, go} = this.controls,
            [from, length] = this.window();
        const pans = !held.matches('.track') || start.shiftKey || start.button === 1;
        const scale = held.id === 'overview' ? this.model.end - this.model.start : -length;
        const jumps = start.target === byId('overview'),
            anchor = jumps ? this.model.start + this.partAt(start) * scale - length / 2 : from;
        const rangeTo = (/** @type {PointerEvent} */ event) =>
            Math.abs(event.clientX - start.clientX) > DRAG_SLACK
                ? snapRange(profile, this.timeAt(start), this.timeAt(event))
                : null;
        if (jumps) this.move(anchor, length);
        hideTooltip();
        this.isDragging = true;
        held.setPointerCapture(start.pointerId);
        held.onpointermove = event =>
            pans
                ? this.move(anchor + scale * (this.partAt(event) - this.partAt(start)), length)
                : timeline?.paintOverlay(rangeTo(event));
        held.onpointerup = held.onpointercancel = event => {
            held.onpointermove = held.onpointerup = held.onpointercancel = null;
            this.isDragging = false;
            timeline?.paintOverlay();
            if (!pans && event.type === 'pointerup') go({range: rangeTo(event)});
        };
    }

    /** @param {MouseEvent} event */
    trackAt({target}) {
        return timeline?.trackOf(target instanceof Element ? target.closest('.track') : null);
    }

    /** @param {MouseEvent} event */
    point(event) {
        const track = !this.isDragging && this.trackAt(event),
            part = this.partAt(event);
        this.pointed = part >= 0 && part <= 1 ? part : NaN;
        const children = track && timeline ? track.describe(this.timeAt(event), timeline.frame) : [];
        if (!this.isDragging) timeline?.pointAt((track && track.handoffAt?.(this.timeAt(event))) || null);
        if (children.length > 0) showTooltip(event, children);
        else hideTooltip();
    }

    /** @param {MouseEvent} event */
    zoomToPointed(event) {
        const track = this.trackAt(event),
            extent = track?.extentAt?.(this.timeAt(event));
        hideTooltip();
        if (extent) this.controls.go({window: windowAround(this.model, extent)});
        else if (track) this.zoom(1 / 4, this.partAt(event));
    }

    // The letters work under the pointer too; the arrows only with the focus.
    /** @param {KeyboardEvent} event */
    press(event) {
        const hasFocus = event.target instanceof Node && byId('tracks').contains(event.target),
            isPointed = !Number.isNaN(this.pointed);
        if (isTyping(event) || event.altKey || event.ctrlKey || event.metaKey || !(hasFocus || isPointed)) return;
        const part = isPointed ? this.pointed : 0.5;
        /** @type {[(string | false)[], () => void][]} */
        const actions = [
            [['w', '+', '='], () => this.zoom(1 / ZOOM_STEP, part)],
            [['s', '-'], () => this.zoom(ZOOM_STEP, part)],
            [['a', hasFocus && 'arrowleft'], () => this.pan(-PAN_STEP)],
            [['d', hasFocus && 'arrowright'], () => this.pan(PAN_STEP)],
            [['z'], () => this.zoomToRange()],
            [['0', hasFocus && 'escape'], () => this.controls.go({window: null})],
        ];
        const action = actions.find(([keys]) => keys.includes(event.key.toLowerCase()))?.[1];
        if (action) event.preventDefault();
        action?.();
    }
}

/** @param {Controls} controls */
export function listenToTimeline(controls) {
    const input = new TimelineInput(controls),
        tracks = byId('tracks'),
        search = inputById('lane-search');
    addEventListener('wheel', event => input.turn(event), {passive: false});
    addEventListener('keydown', event => input.press(event));
    tracks.addEventListener('pointerdown', event => input.drag(event));
    tracks.addEventListener('mousemove', event => input.point(event));
    tracks.addEventListener('dblclick', event => input.zoomToPointed(event));
    tracks.addEventListener('mouseleave', () => {
        input.pointed = NaN;
        timeline?.pointAt(null);
        hideTooltip();
    });
    byId('lanes').addEventListener('scroll', () => {
        timeline?.paintTracks();
        timeline?.paintOverlay();
    });
    byId('zoom-in').addEventListener('click', () => input.zoom(1 / 2));
    byId('zoom-out').addEventListener('click', () => input.zoom(2));
    byId('zoom-range').addEventListener('click', () => input.zoomToRange());
    byId('zoom-all').addEventListener('click', () => controls.go({window: null}));
    search.addEventListener('input', () => controls.go({laneSearch: search.value}, 'lane search'));
    listenToRangeFields(controls);
}
