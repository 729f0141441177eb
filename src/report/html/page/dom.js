// Makes elements. A string only ever becomes a text node or an attribute's value, so users' text stays text.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number | boolean | null | ((event: any) => void)>} Attributes */

/**
 * An attribute that is null or false is left out, and a function listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === 'function') made.addEventListener(name, value);
        else if (name === 'style') made.style.cssText = String(value);
        else if (value !== null && value !== false) made.setAttribute(name, value === true ? '' : String(value));
    }
    for (const child of children) if (child) made.append(child);
    return made;
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
    return /** @type {HTMLInputElement} */ (byId(id));
}

// Whether a key goes into a field.
/** @param {KeyboardEvent} event */
export function isTyping({target}) {
    return target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type !== 'checkbox');
}

/**
 * Replaces what a container holds. If that had the focus, it moves to the new element with the same `data-key`, or else
 * to the first stop for Tab, so that the keyboard stays where it was.
 * @param {HTMLElement} container
 * @param {Child[]} children
 */
export function refill(container, children) {
    const focused = document.activeElement !== container && container.contains(document.activeElement);
    const key = document.activeElement?.getAttribute('data-key') ?? '';
    const fragment = document.createDocumentFragment();
    for (const child of children) if (child) fragment.append(child);
    container.replaceChildren(fragment);
    if (!focused) return;
    const successor =
        container.querySelector(`[data-key="${CSS.escape(key)}"]`) ??
        container.querySelector(':is(button, select, input):not([tabindex="-1"])');
    if (!successor && !container.hasAttribute('tabindex')) container.tabIndex = -1;
    /** @type {HTMLElement} */ (successor ?? container).focus({preventScroll: true});
}

/**
 * Lets two arrow keys walk through the container's items, so that the list is one stop for Tab.
 * @param {HTMLElement} container
 * @param {string} selector
 */
export function walkWithArrows(container, selector, [back, on] = ['ArrowUp', 'ArrowDown']) {
    container.addEventListener('keydown', event => {
        const items = /** @type {HTMLElement[]} */ ([...container.querySelectorAll(selector)]);
        const at = items.findIndex(item => item === event.target);
        const next = {[on]: at + 1, [back]: at - 1, Home: 0, End: items.length - 1}[event.key];
        if (at < 0 || next === undefined) return;
        event.preventDefault();
        items[next]?.focus();
    });
}

/**
 * @param {string} label
 * @param {[string, string][]} options each a value and its text
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function menu(label, options, chosen, choose) {
    return element(
        'label',
        {class: 'field'},
        label,
        element(
            'select',
            {'data-key': label, 'change': event => choose(event.target.value)},
            ...options.map(([value, text]) => element('option', {value, selected: value === chosen}, text)),
        ),
    );
}

/**
 * Sizes the canvas for the screen's pixels, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function brushFor(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.height = `${height}px`;
    const brush = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    brush.scale(devicePixelRatio, devicePixelRatio);
    return brush;
}
