// Whether a row's change is no more than chance, by the rules of compare/noise.c.
import {evaluatePart} from './formulas.js';

/** @typedef {{count: number, mean: number, variance: number, freedom: number}} Estimate */

// Degrees of freedom, and Student's t for 95%, both tails.
const QUANTILES = [
    [1, 12.706],
    [1.5, 6.017],
    [2, 4.303],
    [3, 3.182],
    [5, 2.571],
    [10, 2.228],
    [Infinity, 1.96],
];

/** @param {number} freedom */
function studentT(freedom) {
    let i = 1;
    while (QUANTILES[i][0] < freedom) i++;
    const [[low, lowT], [high, highT]] = QUANTILES.slice(i - 1);
    return lowT * (highT / lowT) ** ((1 / low - 1 / freedom) / (1 / low - 1 / high));
}

/** @param {Float64Array[][]} runs each one's values and sampling variances @param {number} row @returns {Estimate} */
function estimateOf(runs, row) {
    const defined = runs.filter(([values]) => !Number.isNaN(values[row])),
        count = defined.length;
    const mean = defined.reduce((sum, [values]) => sum + values[row], 0) / count;
    const squares = defined.reduce((sum, [values]) => sum + (values[row] - mean) ** 2, 0);
    const sampling = defined.reduce((sum, [, variances]) => sum + Math.max(variances[row], 0), 0);
    return squares > (1e-12 * mean) ** 2
        ? {count, mean, variance: squares / (count - 1), freedom: count - 1}
        : {count, mean, variance: sampling / count, freedom: Infinity};
}

/** @param {Estimate} a @param {Estimate} b @returns {number} */
function noiseMargin(a, b) {
    if (a.count === 1 && b.count > 1) return noiseMargin(b, a);
    if (b.count === 1 && Number.isFinite(a.freedom) && !(b.variance > a.variance))
        return studentT(a.freedom) * Math.sqrt(a.variance * (1 + 1 / a.count));
    const x = a.variance / a.count,
        y = b.variance / b.count;
    return x + y > 0 ? studentT((x + y) ** 2 / (x ** 2 / a.freedom + y ** 2 / b.freedom)) * Math.sqrt(x + y) : x + y;
}

/**
 * Returns a test of a row.
 * @param {Profile} profile
 * @param {import('./formulas.js').Accumulated} rows
 * @param {number} metric
 * @param {number} flavor
 * @param {number} group
 */
export function noiseTest(profile, rows, metric, flavor, group) {
    const {groups, metrics} = profile.model,
        outputs = [metric, metrics.length + metric].map(number => 2 * number + flavor);
    const runs = [0, group].map(number =>
        groups[number].parts.map(part => outputs.map(output => evaluatePart(profile, rows, part, output))),
    );
    return (/** @type {number} */ row) => {
        const [before, after] = runs.map(ofGroup => estimateOf(ofGroup, row)),
            margin = noiseMargin(before, after);
        return margin > 0 && Math.abs(after.mean - before.mean) <= margin;
    };
}
