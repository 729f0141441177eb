// Works a metric out for many rows at once, from their accumulators.

/**
 * @typedef {object} Accumulated
 * @property {number} count of rows
 * @property {(accumulator: number, reading: string) => Float64Array} read "exclusive", "inclusive" or "overall"
 */

// By the mnemonics of expr/opcodes.h and expr/operators.h.
/** @type {Record<string, (a: number, b: number) => number | boolean>} */
const OPERATIONS = {
    not: a => !a,
    real: a => a,
    finite: a => Number.isFinite(a),
    and: (a, b) => a && b,
    or: (a, b) => a || b,
    eq: (a, b) => a === b,
    ne: (a, b) => a !== b,
    lt: (a, b) => a < b,
    le: (a, b) => a <= b,
    gt: (a, b) => a > b,
    ge: (a, b) => a >= b,
    sub: (a, b) => a - b,
    mul: (a, b) => a * b,
    rem: (a, b) => a % b,
    abs: a => Math.abs(a),
    floor: a => Math.floor(a),
    min: (a, b) => (a < b ? a : b),
    max: (a, b) => (a > b ? a : b),
    sqrt: a => Math.sqrt(a),
    log2: a => Math.log2(a),
};

/**
 * Nearly all steps are sums and quotients, which have loops of their own for speed.
 * @param {string} operation
 * @param {Float64Array[]} operands
 */
function operate(operation, [a, b = a, c]) {
    const result = new Float64Array(a.length);
    if (operation === 'add') {
        for (let i = 0; i < a.length; i++) result[i] = a[i] + b[i];
    } else if (operation === 'div') {
        for (let i = 0; i < a.length; i++) result[i] = a[i] / b[i];
    } else if (operation === 'select') {
        for (let i = 0; i < a.length; i++) result[i] = a[i] ? b[i] : c[i];
    } else {
        const apply = OPERATIONS[operation];
        for (let i = 0; i < a.length; i++) result[i] = Number(apply(a[i], b[i]));
    }
    return result;
}

// The steps that a result needs, in order.
/** @param {Formulas} formulas @param {number} result */
function stepsFor(formulas, result) {
    const needed = new Set([result]);
    for (const step of needed) formulas.steps[step].operands.forEach(operand => needed.add(operand));
    return [...needed].sort((a, b) => a - b);
}

/**
 * @param {Profile} profile
 * @param {Accumulated} rows
 * @param {number} part
 * @param {number} output
 */
export function evaluatePart(profile, rows, part, output) {
    const formulas = profile.model.formulas[part],
        result = formulas.results[output];
    if (result === null) return new Float64Array(rows.count).fill(NaN);
    /** @type {Float64Array[]} */
    const values = [];
    for (const index of stepsFor(formulas, result)) {
        const {mnemonic, number, operands} = formulas.steps[index];
        if (mnemonic === 'const') values[index] = new Float64Array(rows.count).fill(number ?? NaN);
        else if (operands.length === 0)
            values[index] = rows.read(profile.firstAccumulators[part] + Number(number), mnemonic);
        else
            values[index] = operate(
                mnemonic.replace('.r', ''),
                operands.map(operand => values[operand]),
            );
    }
    return values[result];
}

/**
 * Each row's mean over the group's parts in which it is defined; NaN if there are none. Do not change the result.
 * @param {Profile} profile
 * @param {Accumulated} rows
 * @param {number} metric
 * @param {number} flavor
 * @param {number} group
 */
export function evaluate(profile, rows, metric, flavor, group) {
    const parts = profile.model.groups[group].parts.map(part => evaluatePart(profile, rows, part, 2 * metric + flavor));
    return parts.length === 1
        ? parts[0]
        : parts[0].map((_, row) => {
              const defined = parts.map(values => values[row]).filter(value => !Number.isNaN(value));
              return defined.reduce((sum, value) => sum + value, 0) / defined.length;
          });
}

// The accumulators that a metric reads in the first part.
/** @param {Profile} profile @param {number} metric */
export function accumulatorsOf(profile, metric) {
    const [formulas] = profile.model.formulas,
        result = formulas.results[2 * metric];
    const steps = result === null ? [] : stepsFor(formulas, result).map(index => formulas.steps[index]);
    return steps.filter(step => step.mnemonic === 'exclusive').map(step => Number(step.number));
}
