// The track of a thread's regions, with those that are nested beneath.
import {blend, cssOf, inkOn, LIBRARY_COLOURS} from '../colours.js';
import {element} from '../dom.js';
import {swatch} from '../figures.js';
import {fitText} from '../flame_canvas.js';
import {xOf} from './chart.js';
import {describeSpan, describeStack} from './tips.js';

const LEVEL_HEIGHT = 14,
    MOST_LEVELS = 4,
    NARROWEST_REGION_LABEL = 30;

/** @param {Spans} regions @param {number} span */
export function regionOf(regions, span) {
    const name = regions.kind(span) >> 1;
    return {
        name: regions.shape.kinds[name],
        colour: blend(LIBRARY_COLOURS[name % LIBRARY_COLOURS.length], [255, 255, 255], 0.45),
        isUnfinished: regions.kind(span) % 2 === 1,
    };
}

export class RegionTrack {
    /** @param {Profile} profile @param {Spans} regions @param {number} row */
    constructor(profile, regions, row) {
        this.profile = profile;
        this.regions = regions;
        this.row = row;
        // By span from `first` on: how many regions enclose it.
        /** @type {number[]} */
        this.levels = [];
        this.first = -1;
        /** @type {number[]} */
        const openEnds = [];
        regions.each(row, -Infinity, Infinity, span => {
            if (this.first < 0) this.first = span;
            while (openEnds[openEnds.length - 1] <= regions.starts[span]) openEnds.pop();
            this.levels.push(openEnds.push(regions.ends[span]) - 1);
        });
        const deepest = this.levels.reduce((most, level) => Math.max(most, level), -1);
        this.height = LEVEL_HEIGHT * Math.min(deepest + 1, MOST_LEVELS);
    }

    /** @param {CanvasRenderingContext2D} brush @param {Frame} frame */
    paint(brush, frame) {
        const {regions} = this,
            covered = Array(MOST_LEVELS).fill(-Infinity);
        regions.each(this.row, frame.from, frame.to, span => {
            const level = Math.min(this.levels[span - this.first], MOST_LEVELS - 1);
            const left = Math.max(Math.floor(xOf(frame, regions.starts[span])), -1),
                width = Math.max(Math.min(Math.floor(xOf(frame, regions.ends[span])), frame.width) - left - 1, 1);
            if (width === 1 && left < covered[level]) return;
            covered[level] = left + width;
            const {name, colour} = regionOf(regions, span);
            brush.fillStyle = cssOf(colour);
            brush.fillRect(left, level * LEVEL_HEIGHT, width, LEVEL_HEIGHT - 1);
            if (width < NARROWEST_REGION_LABEL) return;
            brush.fillStyle = inkOn(colour);
            brush.fillText(fitText(brush, name, width - 6), left + 4, (level + 0.5) * LEVEL_HEIGHT);
        });
    }

    // All that hold the time, the outermost first.
    /** @param {number} time */
    describe(time) {
        const {regions, profile} = this;
        /** @type {Child[]} */
        const children = [];
        regions.each(this.row, time, time, span => {
            const {name, colour, isUnfinished} = regionOf(regions, span);
            children.push(...describeSpan(regions, span, swatch(colour, name)));
            children.push(isUnfinished && element('div', {class: 'muted'}, 'It had not ended by then'));
        });
        const innermost = regions.at(this.row, time);
        return innermost < 0 ? [] : [...children, describeStack(profile, regions.stack(profile, innermost))];
    }

    /** @param {number} time @returns {[number, number] | null} */
    extentAt(time) {
        const span = this.regions.at(this.row, time);
        return span < 0 ? null : [this.regions.starts[span], this.regions.ends[span]];
    }
}
