// The metric tree, with totals, and the chosen metric's definition.
import {byId, element, refill} from './dom.js';
import {changeFigure, figure, unknownFigure} from './figures.js';

// In a comparison, the change.
/** @param {Scene} scene @param {number} number */
function pickerTotal({profile, functions, view}, number) {
    const metric = profile.model.metrics[number],
        baseline = functions.total(number, 0);
    if (!functions.knows(number)) return unknownFigure();
    return profile.compares
        ? changeFigure(
              functions.total(number, view.group) - baseline,
              metric,
              true,
              functions.isTotalWithinNoise(number, view.group),
          )
        : figure(baseline, metric);
}

/** @param {Scene} scene @param {Model['picker'][0]} node */
function makePickerNode(scene, {depth, title, metric}) {
    const style = `--depth: ${Math.max(depth - 1, 0)}`;
    if (metric === null) return element('h3', {style}, title);
    const {name, help, isBuiltIn} = scene.profile.model.metrics[metric],
        isChosen = metric === scene.view.metric;
    return element(
        'button',
        {
            style,
            'title': help ? `${name}: ${help}` : name,
            'data-key': name,
            'aria-pressed': String(isChosen),
            'tabindex': isChosen ? 0 : -1,
            'click': () => scene.go({metric, sort: ''}),
        },
        element('span', {class: isBuiltIn ? 'label' : 'label own'}, title),
        pickerTotal(scene, metric),
    );
}

// A branch stays as the reader left it. At first it is folded if it has only built-in figures of the whole run.
/** @param {Scene} scene @param {Model['picker']} branch */
function makePickerBranch(scene, [head, ...nodes]) {
    const {metrics} = scene.profile.model,
        key = `branch ${head.title}`;
    const earlier = byId('metrics').querySelector(`[data-key="${CSS.escape(key)}"]`)?.parentElement;
    const isOpen = earlier
        ? earlier.hasAttribute('open')
        : nodes.some(({metric}) => metric !== null && (metrics[metric].hasStacks || !metrics[metric].isBuiltIn));
    return element(
        'details',
        {open: isOpen || nodes.some(({metric}) => metric === scene.view.metric)},
        element('summary', {'data-key': key}, element('h3', {}, head.title)),
        ...nodes.map(node => makePickerNode(scene, node)),
    );
}

/** @param {Scene} scene */
export function showPicker(scene) {
    const {profile, view} = scene,
        {model, compares} = profile;
    /** @type {Model['picker'][]} */
    const branches = [];
    for (const node of model.picker) {
        if (node.depth === 0) branches.push([]);
        branches[branches.length - 1].push(node);
    }
    byId('picker-note').textContent = compares ? 'change' : 'total';
    refill(
        byId('metrics'),
        branches.map(branch => makePickerBranch(scene, branch)),
    );
    const {name, help, definition, origin} = model.metrics[view.metric];
    refill(byId('definition'), [
        element('h3', {}, element('code', {}, name), element('span', {class: 'muted'}, origin)),
        help && element('p', {}, help),
        // The clauses that only name and place the metric are shown by the tree itself.
        element(
            'pre',
            {tabindex: 0},
            definition
                .map((line, i) =>
                    i === 0 && origin === 'built in' ? line.replace(/ (needs|under|title) .*/, '') : line,
                )
                .join('\n'),
        ),
    ]);
}
