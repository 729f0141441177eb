// The colours of data. They build on Okabe and Ito's set, which readers with any colour vision can tell apart.

/** @typedef {[number, number, number]} Colour */

/** @param {string} hex @returns {Colour} */
function fromHex(hex) {
    const number = parseInt(hex.trim().slice(1), 16);
    return [number >> 16, (number >> 8) & 255, number & 255];
}

const BLUE = fromHex('#0072b2'),
    SKY = fromHex('#56b4e9'),
    GREEN = fromHex('#009e73'),
    YELLOW = fromHex('#e6cf2e');
const ORANGE = fromHex('#e69f00'),
    VERMILION = fromHex('#d55e00'),
    PINK = fromHex('#cc79a7');
const INDIGO = fromHex('#7b6fd0'),
    BROWN = fromHex('#7a5c3e');
export const GREY = fromHex('#9aa3b0');

/** @type {Record<string, Colour>} */
const STATE_COLOURS = {
    user: BLUE,
    undividedcpu: BLUE,
    system: SKY,
    trap: INDIGO,
    wait: YELLOW,
    mutexwait: VERMILION,
    condwait: PINK,
    sleep: GREY,
    stop: fromHex('#555d6b'),
    textpfault: GREEN,
    datapfault: GREEN,
    kernelpfault: GREEN,
    unplaced: BROWN,
};

export const LIBRARY_COLOURS = [ORANGE, SKY, GREEN, PINK, YELLOW, INDIGO];
export const SERIES_COLOURS = [BLUE, ORANGE];
export const HEAP_COLOUR = GREEN;
export const MATCH_COLOUR = fromHex('#e0189a');

/** @param {Series} state */
export function stateColour(state) {
    return STATE_COLOURS[state.name] ?? GREY;
}

/** @param {Colour} from @param {Colour} to @param {number} part @returns {Colour} */
export function blend([r, g, b], to, part) {
    return [r + (to[0] - r) * part, g + (to[1] - g) * part, b + (to[2] - b) * part];
}

/** @param {Colour} colour */
export function cssOf(colour) {
    return `rgb(${colour.map(Math.round).join(' ')})`;
}

// Black or white, whichever reads better on the colour.
/** @param {Colour} colour */
export function inkOn([r, g, b]) {
    const luminance = 0.2126 * (r / 255) ** 2.2 + 0.7152 * (g / 255) ** 2.2 + 0.0722 * (b / 255) ** 2.2;
    return luminance > 0.19 ? '#0b0d10' : '#fff';
}

// The colours that depend on the theme, as it is now.
export function readPalette() {
    const style = getComputedStyle(document.documentElement);
    const [surface, text, neutral] = ['--surface', '--text', '--neutral'].map(name =>
        fromHex(style.getPropertyValue(name)),
    );
    const isLight = surface[0] > 128;
    return {
        surface,
        text,
        neutral,
        font: `12px ${style.getPropertyValue('--sans')}`,
        // For large areas.
        /** @param {Colour} colour */
        soften: colour => blend(colour, surface, isLight ? 0.38 : 0.24),
        /** @param {number} part from 0 to 1 */
        scale: part =>
            part < 0.5
                ? blend(neutral, SKY, 2 * part)
                : blend(SKY, isLight ? fromHex('#1d3f8f') : YELLOW, 2 * part - 1),
        /** @param {number} change from -1 to 1 */
        diverge: change => blend(neutral, change > 0 ? fromHex('#e8802a') : fromHex('#3d97d8'), Math.abs(change)),
    };
}

/** @typedef {ReturnType<typeof readPalette>} Palette */
