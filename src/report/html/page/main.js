// Keeps the panes in step with the URL.
import {showDetail} from './detail.js';
import {byId, walkWithArrows} from './dom.js';
import {showFlame} from './flame.js';
import {showPicker} from './picker.js';
import {loadProfile} from './profile.js';
import {FunctionRows} from './rows.js';
import {select} from './selection.js';
import {showHeading, showSummary} from './summary.js';
import {markChosenRow, showTable} from './table.js';
import {showTimeline} from './timeline.js';
import {showToolbar} from './toolbar.js';
import {hashOf, parseView} from './view.js';

/** @typedef {import('./view.js').View} View */
/** @typedef {import('./view.js').Scene} Scene */

const PREFERS_DARK = matchMedia('(prefers-color-scheme: dark)');

// Each pane, and what it shows beside the selection.
/** @type {[(scene: Scene) => unknown, (view: View) => unknown[]][]} */
const PANES = [
    [showToolbar, view => [view.metric]],
    [showSummary, () => []],
    [showPicker, view => [view.metric]],
    [showTimeline, view => [view.metric, innerWidth, devicePixelRatio]],
    [showFlame, view => [{...view, sort: ''}, innerWidth, devicePixelRatio, PREFERS_DARK.matches]],
    [scene => showTable(scene), view => [view.metric, view.sort, view.search]],
    [markChosenRow, view => [view.function]],
    [showDetail, view => [view.metric, view.function]],
];

class Page {
    /** @param {import('./profile.js').Profile} profile */
    constructor(profile) {
        this.profile = profile;
        // What each pane was last drawn from.
        /** @type {string[]} */
        this.drawn = [];
        /** @type {{key: string, functions: FunctionRows} | null} */
        this.selected = null;
        this.queue = Promise.resolve();
        this.waiting = 0;
    }

    view() {
        return parseView(this.profile, location.hash);
    }

    /** @param {Partial<View>} change */
    go(change, isMinor = false) {
        const hash = hashOf(this.profile, {...this.view(), ...change});
        if (isMinor || hash === location.hash) history.replaceState(null, '', hash);
        else history.pushState(null, '', hash);
        this.update();
    }

    // Draws once for any number of changes that come while it is busy.
    update() {
        document.body.setAttribute('aria-busy', 'true');
        this.waiting++;
        this.queue = this.queue
            .then(() => (this.waiting === 1 ? this.draw() : undefined))
            .catch(showFailure)
            .then(() => {
                document.body.setAttribute('aria-busy', String(--this.waiting > 0));
            });
    }

    async draw() {
        const {profile} = this,
            view = this.view(),
            key = JSON.stringify([view.lanes, view.range]);
        document.documentElement.dataset.theme = isDark(view) ? 'dark' : 'light';
        const search = /** @type {HTMLInputElement} */ (byId('search'));
        if (search.value !== view.search) search.value = view.search;
        if (this.selected?.key !== key)
            this.selected = {key, functions: new FunctionRows(await select(profile, view.lanes, view.range))};
        const {functions} = this.selected;
        /** @type {Scene} */
        const scene = {
            profile,
            view,
            functions,
            selection: functions.selection,
            groups: profile.compares ? [0, view.group] : [0],
            now: () => this.view(),
            go: (change, isMinor) => this.go(change, isMinor),
        };
        for (const [i, [show, dependencies]] of PANES.entries()) {
            const from = JSON.stringify([key, view.group, dependencies(view)]);
            if (this.drawn[i] === from) continue;
            await show(scene);
            this.drawn[i] = from;
            if (show === showFlame) await nextPaint();
        }
    }

    listen() {
        const search = /** @type {HTMLInputElement} */ (byId('search'));
        addEventListener('popstate', () => this.update());
        addEventListener('resize', () => this.update());
        PREFERS_DARK.addEventListener('change', () => this.update());
        search.addEventListener('input', () => this.go({search: search.value}, true));
        byId('theme').addEventListener('click', () => this.go({theme: isDark(this.view()) ? 'light' : 'dark'}, true));
        addEventListener('keydown', event => {
            if (event.key === '/' && event.target !== search) {
                event.preventDefault();
                search.focus();
            }
        });
        walkWithArrows(byId('metrics'), 'summary, [open] button');
        walkWithArrows(byId('lanes'), 'input');
        walkWithArrows(byId('function-rows'), 'thead button', ['ArrowLeft', 'ArrowRight']);
        for (const id of ['function-rows', 'callers', 'callees']) walkWithArrows(byId(id), 'button.name');
    }
}

// So that the graph need not wait for the panes below it. A tab in the background never paints.
function nextPaint() {
    return new Promise(resolve => {
        requestAnimationFrame(() => setTimeout(resolve));
        setTimeout(resolve, 100);
    });
}

/** @param {View} view */
function isDark({theme}) {
    return theme === 'dark' || (theme !== 'light' && PREFERS_DARK.matches);
}

/** @param {unknown} error */
function showFailure(error) {
    console.error(error);
    byId('failure').textContent =
        `This report cannot be shown: the file is damaged, or the browser is too old. ${error}`;
    byId('failure').hidden = false;
}

loadProfile()
    .then(profile => {
        showHeading(profile);
        const page = new Page(profile);
        page.listen();
        page.update();
    })
    .catch(showFailure);
