// Lays a call tree out as rows of boxes, the root at the top, and draws them.
import {lineageOf} from './branches.js';
import {blend, cssOf, inkOn, MATCH_COLOUR} from './colours.js';
import {brushFor} from './dom.js';
import {briefName} from './names.js';

/** @typedef {{row: number, left: number, width: number}} Place */
/** @typedef {Place & {branch: Branch}} Box */
/** @typedef {{name: string, colour: Colour, isMarked: boolean}} Looks */

export const ROW_HEIGHT = 20,
    NARROWEST_LABEL = 28;
const NARROWEST_BOX = 2,
    MOST_ROWS = 200,
    MOST_ANCESTORS = 6;

export class FlameLayout {
    /**
     * @param {import('./branches.js').CallTree} tree
     * @param {Branch} zoomed fills the width, below its nearest ancestors and the root
     * @param {number} width
     */
    constructor(tree, zoomed, width) {
        const lineage = lineageOf(zoomed);
        this.hiddenAncestors = lineage.splice(1, Math.max(lineage.length - 1 - MOST_ANCESTORS, 0)).length;
        this.width = width;
        this.zoomedRow = lineage.length - 1;
        this.isCutShort = false;
        // Row by row, from left to right.
        /** @type {Box[]} */
        this.boxes = lineage.map((branch, row) => ({branch, row, left: 0, width}));
        // What is too narrow or too deep to be drawn.
        /** @type {Place[]} */
        this.rests = [];
        // Where each branch of those would be.
        /** @type {Box[]} */
        this.undrawn = [];
        for (let i = this.zoomedRow; i < this.boxes.length; i++)
            this.placeChildren(this.boxes[i], tree.childrenOf(this.boxes[i].branch), width / zoomed.weight);
        this.rowCount = 1 + Math.max(...[this.boxes, this.undrawn].map(boxes => boxes[boxes.length - 1]?.row ?? 0));
    }

    /** @param {Box} parent @param {Branch[]} children @param {number} scale */
    placeChildren(parent, children, scale) {
        const row = parent.row + 1;
        let left = parent.left,
            rest = 0;
        for (const branch of children) {
            const width = branch.weight * scale;
            if (width < NARROWEST_BOX || row >= MOST_ROWS) {
                this.undrawn.push({branch, row, left: left + rest, width});
                rest += width;
                continue;
            }
            this.boxes.push({branch, row, left, width});
            left += width;
        }
        this.isCutShort = this.isCutShort || (row >= MOST_ROWS && rest > 0);
        if (rest >= 1) this.rests.push({row, left, width: rest});
    }

    /** @param {number} x @param {number} y */
    boxAt(x, y) {
        const row = Math.floor(y / ROW_HEIGHT);
        return this.boxes.find(box => box.row === row && x >= box.left && x < box.left + box.width);
    }

    // Where an arrow key leads.
    /** @param {Box} box @param {string} key */
    neighbour(box, key) {
        const index = this.boxes.indexOf(box),
            middle = box.left + box.width / 2;
        if (key === 'ArrowUp') return this.boxAt(middle, (box.row - 1) * ROW_HEIGHT);
        if (key === 'ArrowDown') return this.boxAt(box.left + 0.5, (box.row + 1) * ROW_HEIGHT);
        const next = this.boxes[key === 'ArrowLeft' ? index - 1 : index + 1];
        return next?.row === box.row ? next : undefined;
    }
}

/** @param {CanvasRenderingContext2D} brush @param {string} name @param {number} room */
export function fitText(brush, name, room) {
    const fits = name.length < room / 3 && brush.measureText(name).width <= room;
    if (fits) return name;
    const text = briefName(name);
    let length = Math.min(text.length, Math.floor(room / 3));
    while (length > 1) {
        const shown = length === text.length ? text : `${text.slice(0, length)}…`;
        const {width} = brush.measureText(shown);
        if (width <= room) return shown;
        length = Math.min(Math.floor((length * room) / width), length - 1);
    }
    return '';
}

/** @param {CanvasRenderingContext2D} brush @param {Palette} palette */
function hatching(brush, palette) {
    const tile = document.createElement('canvas'),
        pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
    tile.width = tile.height = 4;
    pen.fillStyle = cssOf(blend(palette.surface, palette.text, 0.35));
    for (let i = 0; i < 4; i++) pen.fillRect(i, 3 - i, 1, 1);
    return /** @type {CanvasPattern} */ (brush.createPattern(tile, 'repeat'));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {FlameLayout} layout
 * @param {Palette} palette
 * @param {(box: Box, index: number) => Looks} looksOf
 * @param {Place[]} pins matches that are too narrow to stand out by themselves
 */
export function drawFlame(canvas, layout, palette, looksOf, pins) {
    const brush = brushFor(canvas, layout.width, layout.rowCount * ROW_HEIGHT);
    /** @param {Place} place @returns {[number, number, number, number]} */
    const rectangle = ({row, left, width}) => [
        Math.round(left),
        row * ROW_HEIGHT,
        Math.max(Math.round(left + width) - Math.round(left) - 1, 1),
        ROW_HEIGHT - 1,
    ];
    brush.fillStyle = hatching(brush, palette);
    layout.rests.forEach(rest => brush.fillRect(...rectangle(rest)));
    brush.font = palette.font;
    brush.textBaseline = 'middle';
    brush.strokeStyle = cssOf(palette.text);
    brush.lineWidth = 1.5;
    layout.boxes.forEach((box, index) => {
        const {name, colour, isMarked} = looksOf(box, index),
            [x, y, width, height] = rectangle(box);
        brush.fillStyle = cssOf(colour);
        brush.fillRect(x, y, width, height);
        if (isMarked) brush.strokeRect(x + 0.75, y + 0.75, width - 1.5, height - 1.5);
        if (width >= NARROWEST_LABEL) {
            brush.fillStyle = inkOn(colour);
            brush.fillText(fitText(brush, name, width - 8), x + 4, y + ROW_HEIGHT / 2);
        }
    });
    brush.fillStyle = cssOf(MATCH_COLOUR);
    for (const {row, left, width} of pins) {
        const shown = Math.max(width - 1, 3);
        brush.fillRect(Math.min(Math.round(left), layout.width - shown), row * ROW_HEIGHT, shown, ROW_HEIGHT - 1);
    }
}
