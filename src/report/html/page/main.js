// Keeps the panes in step with the URL.
import {Address} from './address.js';
import {showDetail} from './detail.js';
import {byId, inputById, isTyping, walkWithArrows} from './dom.js';
import {goToMatch, showFlame} from './flame.js';
import {showObjects} from './objects.js';
import {showPicker} from './picker.js';
import {loadProfile} from './profile.js';
import {showRegions} from './regions.js';
import {FunctionRows} from './rows.js';
import {select} from './selection.js';
import {showHeading, showSummary} from './summary.js';
import {markChosenRow, showTable} from './table.js';
import {paintTimeline, showTimeline} from './timeline/pane.js';
import {listenToTimeline} from './timeline/input.js';
import {showToolbar} from './toolbar.js';
import {hashOf, parseView} from './view.js';

const PREFERS_DARK = matchMedia('(prefers-color-scheme: dark)');
const UNSEEN_BY_FLAME = {sort: '', window: null, laneSort: '', laneSearch: '', collapsed: [], hidesPath: 0, region: ''};

// Each pane, and what it shows beside the selection.
/** @type {[(scene: Scene) => unknown, (view: View) => unknown[]][]} */
const PANES = [
    [showToolbar, view => [view.metric, view.function, Boolean(view.search.trim())]],
    [showSummary, () => []],
    [showPicker, view => [view.metric]],
    [showTimeline, lanesOf],
    [showFlame, view => [{...view, ...UNSEEN_BY_FLAME}, ...screenOf(view)]],
    [paintTimeline, view => [lanesOf(view), view.window, screenOf(view)]],
    [scene => showTable(scene), view => [view.metric, view.sort, view.search]],
    [markChosenRow, view => [view.function]],
    [showDetail, view => [view.metric, view.function]],
    [showRegions, view => [view.region]],
    [showObjects, view => [view.metric]],
];

/** @param {View} view */
function lanesOf(view) {
    return [view.metric, view.laneSort, view.laneSearch, view.collapsed, view.hidesPath];
}

// What a canvas depends on.
/** @param {View} view */
function screenOf(view) {
    return [innerWidth, devicePixelRatio, isDark(view)];
}

class Page {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.address = new Address(() => this.showBusy());
        // What each pane was last drawn from.
        /** @type {string[]} */
        this.drawn = [];
        /** @type {{key: string, functions: FunctionRows} | null} */
        this.selected = null;
        /** @type {Scene | null} */
        this.scene = null;
        // Once the reader has switched it, Back leaves it alone.
        this.theme = '';
        this.queue = Promise.resolve();
        this.waiting = 0;
    }

    view() {
        return parseView(this.profile, this.address.hash);
    }

    /** @param {Partial<View>} change */
    go(change, series = '') {
        this.address.step(hashOf(this.profile, {...this.view(), ...change}), series);
        return this.update();
    }

    /** @param {string} theme */
    keepTheme(theme) {
        this.theme = theme;
        if (theme) this.address.replace(hashOf(this.profile, {...this.view(), theme}));
        this.update();
    }

    showBusy() {
        document.body.setAttribute('aria-busy', String(this.waiting > 0 || !this.address.isWritten()));
    }

    // Draws once for any number of changes that come while it is busy.
    update() {
        this.waiting++;
        this.showBusy();
        this.queue = this.queue
            .then(() => (this.waiting === 1 ? this.draw() : undefined))
            .catch(showFailure)
            .then(() => {
                this.waiting--;
                this.showBusy();
            });
        return this.queue;
    }

    async draw() {
        const {profile} = this,
            view = this.view(),
            key = JSON.stringify([view.lanes, view.range]);
        const theme = isDark(view) ? 'dark' : 'light';
        if (document.documentElement.dataset.theme !== theme) document.documentElement.dataset.theme = theme;
        if (inputById('search').value !== view.search) inputById('search').value = view.search;
        if (this.selected?.key !== key) {
            const lanes = view.lanes.length < profile.model.lanes.length ? view.lanes : [];
            this.selected = {key, functions: new FunctionRows(await select(profile, lanes, view.range))};
        }
        const {functions} = this.selected;
        const scene = (this.scene = {
            profile,
            view,
            functions,
            selection: functions.selection,
            groups: profile.compares ? [0, view.group] : [0],
            now: () => this.view(),
            go: this.go.bind(this),
        });
        for (const [i, [show, dependencies]] of PANES.entries()) {
            const from = JSON.stringify([key, view.group, dependencies(view)]);
            if (this.drawn[i] === from) continue;
            await show(scene);
            this.drawn[i] = from;
            if (show === showFlame) await nextPaint();
        }
    }

    /** @param {number} step */
    async nextMatch(step) {
        await this.update();
        if (this.scene) goToMatch(this.scene, step);
    }

    listen() {
        const search = inputById('search');
        addEventListener('popstate', () => {
            this.address.read();
            this.keepTheme(this.theme);
        });
        addEventListener('resize', () => this.update());
        PREFERS_DARK.addEventListener('change', () => this.update());
        search.addEventListener('input', () => this.go({search: search.value}, 'search'));
        search.addEventListener('blur', () => (this.address.series = ''));
        search.addEventListener('keydown', event => event.key === 'Enter' && this.nextMatch(event.shiftKey ? -1 : 1));
        byId('next-match').addEventListener('click', () => this.nextMatch(1));
        byId('theme').addEventListener('click', () => this.keepTheme(isDark(this.view()) ? 'light' : 'dark'));
        addEventListener('keydown', event => {
            if (event.key === '/' && !isTyping(event)) {
                event.preventDefault();
                search.focus();
            }
        });
        listenToTimeline({profile: this.profile, now: () => this.view(), go: this.go.bind(this)});
        walkWithArrows(byId('metrics'), 'summary, [open] button');
        walkWithArrows(byId('lanes'), 'input');
        walkWithArrows(byId('function-rows'), 'thead button', ['ArrowLeft', 'ArrowRight']);
        for (const id of ['function-rows', 'callers', 'callees', 'object-rows', 'region-rows'])
            walkWithArrows(byId(id), 'button.name');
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
