// The flame graph's pane: its controls, and what the pointer and the keys do.
import {CallTree, lineageOf} from './branches.js';
import {blend, MATCH_COLOUR, readPalette, stateColour} from './colours.js';
import {byId, element, menu, refill} from './dom.js';
import {changeFigure, emptyNote, figure, formatShare, swatch} from './figures.js';
import {drawFlame, FlameLayout, NARROWEST_LABEL, ROW_HEIGHT} from './flame_canvas.js';
import {colourBranches, colourChoices, colouringMetric, statesOfMetric} from './flame_colours.js';
import {counted} from './format.js';
import {EXCLUSIVE, INCLUSIVE} from './profile.js';
import {hideTooltip, showTooltip} from './tooltip.js';

/** @typedef {import('./flame_canvas.js').Box} Box */

/** @type {{key: string, tree: CallTree}[]} */
const GROWN_TREES = [];

// Zooming keeps the tree that has been grown. The bottom-up tree is of the stacks that the top-down one is zoomed to.
/** @param {Scene} scene @returns {CallTree} */
function callTreeOf(scene, isBottomUp = scene.view.isBottomUp) {
    const {selection, view, groups} = scene,
        slot = Number(isBottomUp);
    const weighed = view.width === 'baseline' ? [0] : view.width === 'other' ? [view.group] : groups;
    const key = JSON.stringify([view.metric, weighed, isBottomUp && view.zoom]);
    if (GROWN_TREES[slot]?.key !== key || GROWN_TREES[slot].tree.selection !== selection) {
        const base = isBottomUp ? callTreeOf(scene, false).follow(view.zoom) : null;
        GROWN_TREES[slot] = {key, tree: new CallTree(selection, view.metric, weighed, base)};
    }
    return GROWN_TREES[slot].tree;
}

// The change of view that zooms to the branch.
/** @param {CallTree} tree @param {Branch} branch */
function zoomOf(tree, branch) {
    const path = lineageOf(branch)
        .slice(1)
        .map(step => step.function);
    return tree.isBottomUp ? {zoomUp: path} : {zoom: path, zoomUp: []};
}

// Chooses the next function that matches the search, from the heaviest down, and zooms to it.
/** @param {Scene} scene @param {number} step 1 or -1 */
export async function goToMatch(scene, step) {
    const {profile, view, functions, go} = scene,
        {values} = functions.column(view.metric, INCLUSIVE, view.group);
    const found = (profile.search(view.search) ?? [])
        .flatMap((isMatch, number) => (isMatch && values[number] ? [number] : []))
        .sort((a, b) => values[b] - values[a]);
    if (found.length === 0) return;
    const at = found.indexOf(view.function ?? -1),
        next = found[at < 0 ? 0 : (at + step + found.length) % found.length];
    const whole = {...scene, view: {...view, zoom: []}};
    const branch = flameExcuse(whole) ? undefined : callTreeOf(whole).find(next);
    await go({function: next, zoom: [], ...(branch && zoomOf(callTreeOf(whole), branch))});
    byId('flame-view').scrollTop = 0;
    byId(branch ? 'flame' : 'detail').scrollIntoView({block: 'nearest'});
}

class FlameGraph {
    /** @param {Scene} scene @param {CallTree} tree @param {string} colour */
    constructor(scene, tree, colour) {
        this.scene = scene;
        this.tree = tree;
        this.colour = colour;
        const zoomed = tree.follow(tree.isBottomUp ? scene.view.zoomUp : scene.view.zoom);
        this.layout = new FlameLayout(tree, zoomed, byId('flame-view').clientWidth);
        this.rows = tree.rowsOf(this.layout.boxes.map(box => box.branch));
        this.matches = scene.profile.search(scene.view.search);
        this.cursor = this.layout.boxes[this.layout.zoomedRow];
        this.pins = this.matches ? this.narrowMatches(this.matches) : [];
    }

    /** @param {boolean[]} matches */
    narrowMatches(matches) {
        const leads = this.tree.leadsTo(matches);
        return [
            ...this.layout.boxes.filter(({branch, width}) => width < NARROWEST_LABEL && matches[branch.function]),
            ...this.layout.undrawn.filter(({branch}) => leads(branch)),
        ];
    }

    /** @param {Branch} branch */
    nameOf(branch) {
        const {functions} = this.scene.profile,
            {base, root} = this.tree;
        return branch === root && base?.parent
            ? `Within ${functions[base.function].name}`
            : functions[branch.function].name;
    }

    // Returns the legend.
    draw() {
        const {scene, layout, matches} = this,
            {profile, view} = scene,
            palette = readPalette();
        const functions = layout.boxes.map(box => box.branch.function);
        const {colours, legend} = colourBranches(scene, palette, this.colour, {rows: this.rows, functions});
        /** @type {Parameters<typeof drawFlame>[3]} */
        const looksOf = ({branch, row}, index) => {
            const isFaint = matches ? !matches[branch.function] : row < layout.zoomedRow;
            const colour =
                branch.function < profile.mergedFunction || profile.compares ? colours[index] : palette.neutral;
            const skipped =
                row === 0 && layout.hiddenAncestors ? ` › ${counted(layout.hiddenAncestors, 'more frame')}` : '';
            return {
                name: this.nameOf(branch) + skipped,
                colour: isFaint ? blend(colour, palette.surface, 0.7) : colour,
                isMarked: branch.function === view.function,
            };
        };
        drawFlame(/** @type {HTMLCanvasElement} */ (byId('flame-canvas')), layout, palette, looksOf, this.pins);
        return legend;
    }

    // The box's value, and its share or its change.
    /** @param {Box} box @param {number} flavor */
    figuresOf(box, flavor) {
        const {profile, view, groups, selection, functions} = this.scene,
            metric = profile.model.metrics[view.metric];
        const row = this.layout.boxes.indexOf(box),
            isExact = selection.isComplete(box.branch.function);
        const values = groups.map(group => this.rows.values(view.metric, flavor, group)[row]);
        return [
            ...values.map(value => figure(value, metric, isExact)),
            profile.compares
                ? changeFigure(
                      values[1] - values[0],
                      metric,
                      isExact,
                      this.rows.isWithinNoise(view.metric, flavor, view.group, row),
                  )
                : element('span', {class: 'muted'}, formatShare(values[0] / functions.total(view.metric, 0))),
        ];
    }

    /** @param {Box} box */
    describe(box) {
        const {profile, view, groups} = this.scene,
            {model, compares, functions} = profile,
            row = this.layout.boxes.indexOf(box);
        const {object} = functions[box.branch.function],
            ratio = colouringMetric(model, this.colour);
        /** @param {Child} title @param {Child[]} cells */
        const line = (title, cells) =>
            element('tr', {}, element('th', {}, title), ...cells.map(cell => element('td', {}, cell)));
        /** @param {number} metric */
        const cellsOf = metric =>
            groups.map(group =>
                figure(
                    this.rows.values(metric, INCLUSIVE, group)[row],
                    model.metrics[metric],
                    this.scene.selection.isComplete(box.branch.function),
                ),
            );
        const states = this.colour === 'state' ? statesOfMetric(this.scene) : [];
        return [
            element('strong', {}, this.nameOf(box.branch)),
            element('div', {class: 'muted'}, model.objects[object]),
            element(
                'table',
                {},
                compares && line('', [...groups.map(group => model.groups[group].label), 'Change']),
                line(view.isBottomUp ? 'By this path' : 'Inclusive', this.figuresOf(box, INCLUSIVE)),
                !view.isBottomUp && box.row > 0 && line('Exclusive', this.figuresOf(box, EXCLUSIVE)),
                ratio >= 0 && line(model.metrics[ratio].title, cellsOf(ratio)),
                ...states
                    .filter(({metric}) => this.rows.values(metric, INCLUSIVE, view.group)[row] > 0)
                    .map(state => line(swatch(stateColour(state), state.title), cellsOf(state.metric))),
            ),
        ];
    }

    /** @param {Box} box */
    pointAt(box) {
        this.cursor = box;
        byId('flame-cursor').style.cssText =
            `left: ${box.left}px; width: ${box.width - 1}px; top: ${box.row * ROW_HEIGHT}px; ` +
            `height: ${ROW_HEIGHT - 1}px`;
        refill(byId('flame-status'), [
            element('span', {class: 'name'}, this.nameOf(box.branch)),
            ...this.figuresOf(box, INCLUSIVE),
        ]);
    }

    /** @param {Branch} branch */
    zoomTo(branch) {
        hideTooltip();
        byId('flame-view').scrollTop = 0;
        this.scene.go({...zoomOf(this.tree, branch), ...(branch.parent && {function: branch.function})});
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const zoomed = this.layout.boxes[this.layout.zoomedRow].branch;
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        if (event.key.startsWith('Arrow')) {
            this.pointAt(this.layout.neighbour(this.cursor, event.key) ?? this.cursor);
            byId('flame-cursor').scrollIntoView({block: 'nearest'});
            const {left, bottom} = byId('flame-cursor').getBoundingClientRect();
            showTooltip({clientX: left, clientY: bottom}, this.describe(this.cursor));
        } else if (event.key === 'Enter') {
            this.zoomTo(this.cursor.branch);
        } else if (event.key === 'Backspace') {
            this.zoomTo(zoomed.parent ?? zoomed);
        } else if (event.key === 'Escape') {
            hideTooltip();
            this.scene.go({zoom: [], zoomUp: []});
        } else {
            return;
        }
        event.preventDefault();
    }

    listen() {
        const canvas = byId('flame-canvas');
        canvas.onmousemove = event => {
            const box = this.layout.boxAt(event.offsetX, event.offsetY);
            canvas.style.cursor = box ? 'pointer' : '';
            if (!box) {
                hideTooltip();
                return;
            }
            if (box !== this.cursor) this.pointAt(box);
            showTooltip(event, this.describe(box));
        };
        canvas.onmouseleave = byId('flame-view').onblur = hideTooltip;
        canvas.onclick = event => {
            const box = this.layout.boxAt(event.offsetX, event.offsetY);
            if (box) this.zoomTo(box.branch);
        };
        byId('flame-view').onkeydown = event => this.press(event);
    }

    notes() {
        const {layout, matches, tree} = this;
        const bound = matches?.some((isMatch, number) => isMatch && !tree.selection.isComplete(number)) ? '≥ ' : '';
        return [
            layout.rests.length > 0 &&
                element(
                    'span',
                    {class: 'key'},
                    element('i', {class: 'hatched'}),
                    layout.isCutShort ? 'Too narrow or deep to draw' : 'Too narrow to draw',
                ),
            tree.hasNegatives && element('span', {}, 'Negative values are drawn by their size'),
            this.pins.length > 0 && swatch(MATCH_COLOUR, 'Narrow match'),
            matches && element('strong', {id: 'matched'}, `${bound}${formatShare(tree.shareOf(matches))} matches`),
        ];
    }
}

/** @param {Scene} scene @param {string} colour */
function makeFlameControls(scene, colour) {
    const {profile, view, go} = scene,
        {model, compares} = profile;
    const directions = ['Top-down', 'Bottom-up'].map((label, i) =>
        element(
            'button',
            {
                'data-key': label,
                'aria-pressed': String(view.isBottomUp === Boolean(i)),
                'click': () => go({isBottomUp: Boolean(i)}),
            },
            label,
        ),
    );
    return [
        view.zoom.length + (view.isBottomUp ? view.zoomUp.length : 0) > 0 &&
            element('button', {class: 'button', click: () => go({zoom: [], zoomUp: []})}, 'Reset zoom'),
        element('div', {'class': 'segments', 'role': 'group', 'aria-label': 'Direction'}, ...directions),
        compares &&
            menu(
                'Width',
                [
                    ['', 'Mean of both'],
                    ['baseline', model.groups[0].label],
                    ['other', model.groups[view.group].label],
                ],
                view.width,
                width => go({width}),
            ),
        menu('Colour', colourChoices(scene), colour, chosen => go({colour: chosen})),
    ];
}

// Why there is no graph, or "".
/** @param {Scene} scene */
function flameExcuse(scene) {
    const {title, addsUp, hasStacks} = scene.profile.model.metrics[scene.view.metric];
    if (!hasStacks) return `${title} belongs to the run, and has no call stacks.`;
    if (!scene.profile.hasFormula(scene.view.metric)) return `The page has ${title} only for the table of functions.`;
    if (!addsUp)
        return `${title} does not add up, so it gives no widths. Choose a sum, and colour its graph by this metric.`;
    const isWhole = scene.selection.isWhole && !scene.profile.model.isFiltered;
    return callTreeOf(scene).root.weight > 0
        ? ''
        : `There is no ${title} in ${isWhole ? 'this run' : 'the selection'}.`;
}

/** @param {Scene} scene */
export function showFlame(scene) {
    const choices = colourChoices(scene),
        [colour] = choices.find(([value]) => value === scene.view.colour) ?? choices[0];
    const excuse = flameExcuse(scene);
    byId('flame-heading').textContent = scene.profile.compares ? 'Differential flame graph' : 'Flame graph';
    refill(byId('flame-controls'), makeFlameControls(scene, colour));
    refill(byId('flame-excuse'), [excuse && emptyNote(excuse)]);
    byId('flame-body').hidden = Boolean(excuse);
    if (excuse) return;
    const graph = new FlameGraph(scene, callTreeOf(scene), colour);
    refill(byId('flame-legend'), [...graph.draw(), ...graph.notes()]);
    graph.pointAt(graph.cursor);
    graph.listen();
}
