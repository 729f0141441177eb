// Numbers for people, rounded as the text reports round them (figure.c).

/** @type {Intl.NumberFormat[]} */
const FIXED = [];

// As printf does, it rounds an exact tie to the even digit.
/** @param {number} value @param {number} decimals */
function rounded(value, decimals) {
    const isTie = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
    return isTie ? (2 * Math.round((value * 10 ** decimals) / 2)) / 10 ** decimals : Number(value.toFixed(decimals));
}

/** @param {number} value @param {number} decimals */
function fixed(value, decimals) {
    FIXED[decimals] = FIXED[decimals] ?? new Intl.NumberFormat('en-US', {minimumFractionDigits: decimals});
    return FIXED[decimals].format(rounded(value, decimals));
}

/** @param {number} value @param {number} digits */
function significant(value, digits) {
    const decimals = digits - 1 - Math.floor(Math.log10(Math.abs(value)));
    return String(decimals >= 0 && decimals < 20 ? rounded(value, decimals) : Number(value.toPrecision(digits)));
}

/** @param {number} value */
function formatSeconds(value) {
    if (Math.abs(value) >= 0.009995) return `${fixed(value, 3)} s`;
    const units = ['ms', 'us', 'ns', 'ps'];
    let unit = 0;
    for (value *= 1000; Math.abs(value) < 0.9995 && unit + 1 < units.length; unit++) value *= 1000;
    return `${significant(value, 3)} ${units[unit]}`;
}

/** @param {number} value */
function formatBytes(value) {
    const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
    let unit = 0;
    for (; Math.abs(value) >= 1023.95 && unit + 1 < units.length; unit++) value /= 1024;
    return `${unit === 0 ? significant(value, 4) : fixed(value, Math.abs(value) < 99.995 ? 2 : 1)} ${units[unit]}`;
}

/**
 * @param {number} value
 * @param {string} unit as in -printmode json
 */
export function formatValue(value, unit) {
    if (!Number.isFinite(value)) return '-';
    if (value === 0) return '0';
    if (unit === 'seconds') return formatSeconds(value);
    if (unit === 'bytes') return formatBytes(value);
    if (unit === 'bytes/second') return `${formatBytes(value)}/s`;
    if (unit === 'seconds/byte') return `${formatSeconds(value)}/B`;
    if (unit === 'byte-seconds') return `${formatBytes(value)}*s`;
    if (unit === 'count/second') return `${Math.abs(value) >= 100 ? fixed(value, 0) : significant(value, 3)} /s`;
    if (unit === 'fraction')
        return `${Math.abs(value) >= 0.0001 ? fixed(100 * value, 2) : significant(100 * value, 1)}%`;
    if (unit !== 'ratio' && Number.isInteger(value)) return fixed(value, 0);
    return Math.abs(value) >= 0.01 ? fixed(value, 3) : significant(value, 3);
}

/** @param {number} value @param {string} unit */
export function formatChange(value, unit) {
    return (value > 0 ? '+' : '') + formatValue(value, unit);
}

// A point in the run, which is a whole number of milliseconds.
/** @param {number} seconds */
export function formatMoment(seconds) {
    return String(Number(seconds.toFixed(3)));
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
    return `${fixed(count, 0)} ${noun}${count === 1 ? '' : 's'}`;
}
