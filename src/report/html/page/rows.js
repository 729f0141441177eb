// Rows of a selection: functions, lines, callers and callees. Each is a set of stacks.
import {evaluate} from './formulas.js';
import {noiseTest} from './noise.js';
import {EXCLUSIVE, remember} from './profile.js';
import {Sums} from './selection.js';

/** @typedef {import('./selection.js').Selection} Selection */

export class Rows {
    /**
     * @param {Selection} selection
     * @param {number} count
     * @param {(accumulator: number, isInclusive: boolean) => Float64Array} gather
     */
    constructor(selection, count, gather) {
        this.selection = selection;
        this.count = count;
        this.gather = gather;
        /** @type {Map<string, Float64Array>} */
        this.cache = new Map();
        /** @type {Map<string, (row: number) => boolean>} */
        this.noiseTests = new Map();
    }

    /** @param {number} accumulator @param {string} reading */
    read(accumulator, reading) {
        return remember(this.cache, `${reading} ${accumulator}`, () =>
            reading === 'overall'
                ? new Float64Array(this.count).fill(this.selection.total(accumulator))
                : this.gather(accumulator, reading === 'inclusive'),
        );
    }

    /** @param {number} metric @param {number} flavor @param {number} group */
    values(metric, flavor, group) {
        return remember(this.cache, `${metric} ${flavor} ${group}`, () =>
            evaluate(this.selection.profile, this, metric, flavor, group),
        );
    }

    // Whether the group's change from the baseline is.
    /** @param {number} metric @param {number} flavor @param {number} group @param {number} row */
    isWithinNoise(metric, flavor, group, row) {
        return remember(this.noiseTests, `${metric} ${flavor} ${group}`, () =>
            noiseTest(this.selection.profile, this, metric, flavor, group),
        )(row);
    }
}

/**
 * A row for each key, such as a function or a place.
 * @param {Selection} selection
 * @param {Int32Array} keys by node
 * @param {number} count
 */
export function rowsByKey(selection, keys, count) {
    return new Rows(selection, count, (accumulator, isInclusive) => {
        if (!isInclusive) return selection.gather(accumulator, count, (_, node) => keys[node]);
        const values = selection.subtrees(accumulator),
            sums = new Sums(count, selection.profile.isMaximum[accumulator]);
        for (const node of selection.tree.outermost(keys, count)) sums.add(keys[node], values[node]);
        return sums.values;
    });
}

// A traced call is also inclusive to the function that was called, which has no node.
/** @param {Selection} selection */
function rowsByFunction(selection) {
    const {functions, callingNodes, callees, isMaximum} = selection.profile;
    const byNode = rowsByKey(selection, selection.tree.functions, functions.length);
    return new Rows(selection, functions.length, (accumulator, isInclusive) => {
        const sums = new Sums(functions.length, isMaximum[accumulator]);
        sums.values.set(byNode.gather(accumulator, isInclusive));
        callingNodes.forEach((node, i) => {
            if (isInclusive && node < selection.layer.shape.kept)
                sums.add(callees[i], selection.own(accumulator)[node]);
        });
        return sums.values;
    });
}

// Row N is function N. Where analyze has stored the whole run's values, those count.
export class FunctionRows {
    /** @param {Selection} selection */
    constructor(selection) {
        this.selection = selection;
        this.rows = rowsByFunction(selection);
        this.totals = new Rows(selection, 1, accumulator => Float64Array.of(selection.total(accumulator)));
    }

    /** @param {number} metric @param {number} flavor @param {number} group */
    stored(metric, flavor, group) {
        const none = new Float64Array(0);
        return this.selection.isWhole
            ? this.selection.profile.stored(metric, flavor, group)
            : {values: none, isWithinNoise: none};
    }

    /** @param {number} metric @param {number} group */
    total(metric, group) {
        const {values} = this.stored(metric, EXCLUSIVE, group);
        return values.length > 0 ? values[values.length - 1] : this.totals.values(metric, EXCLUSIVE, group)[0];
    }

    /** @param {number} metric @param {number} group */
    isTotalWithinNoise(metric, group) {
        const {isWithinNoise} = this.stored(metric, EXCLUSIVE, group);
        return isWithinNoise.length > 0
            ? isWithinNoise[isWithinNoise.length - 1] === 1
            : this.totals.isWithinNoise(metric, EXCLUSIVE, group, 0);
    }

    // Whether the page has the metric's values for this selection.
    /** @param {number} metric */
    knows(metric) {
        return this.selection.isWhole || this.selection.profile.hasFormula(metric);
    }

    /** @param {number} metric @param {number} flavor @param {number} group */
    column(metric, flavor, group) {
        const {mergedFunction, totalFunction} = this.selection.profile;
        const {values: stored, isWithinNoise} = this.stored(metric, flavor, group);
        const values = new Float64Array(this.rows.count);
        values.set(stored.length > 0 ? stored.subarray(0, mergedFunction) : this.rows.values(metric, flavor, group));
        if (this.selection.profile.isOfRun(metric)) values.fill(NaN);
        values[totalFunction] = this.total(metric, group);
        return {
            values,
            isExact: (/** @type {number} */ row) => stored.length > 0 || this.selection.isComplete(row),
            isWithinNoise: (/** @type {number} */ row) =>
                row === totalFunction
                    ? this.isTotalWithinNoise(metric, group)
                    : isWithinNoise.length > 0
                      ? row !== mergedFunction && isWithinNoise[row] === 1
                      : this.rows.isWithinNoise(metric, flavor, group, row),
        };
    }
}

/**
 * The function's callers, its callees, and the callers of its outermost occurrence on a stack, each by function. As in
 * -csingle, the first two credit only its innermost one, and its own row among the callees is what it did itself.
 * @param {Selection} selection
 * @param {number} chosen
 */
export function callRows(selection, chosen) {
    const {count, parents, functions} = selection.tree;
    const NONE = selection.profile.functions.length;
    const callers = new Int32Array(count).fill(NONE),
        callees = callers.slice(),
        entries = callers.slice();
    const isChosen = (/** @type {number} */ node) => functions[node] === chosen;
    const isCalled = (/** @type {number} */ node) => isChosen(node) || isChosen(parents[node]);
    for (let node = 1; node < count; node++) {
        callers[node] = isChosen(node) ? functions[parents[node]] : callers[parents[node]];
        callees[node] = isCalled(node) ? functions[node] : callees[parents[node]];
        entries[node] = entries[parents[node]] === NONE ? callers[node] : entries[parents[node]];
    }
    return [
        {keys: callers, isOwn: isChosen},
        {keys: callees, isOwn: isCalled},
        {keys: entries, isOwn: isChosen},
    ].map(({keys, isOwn}) => ({
        functions: [...new Set(keys)].filter(key => key !== NONE),
        rows: new Rows(selection, NONE + 1, (accumulator, isInclusive) =>
            selection.gather(accumulator, NONE + 1, (_, node) => (isInclusive || isOwn(node) ? keys[node] : NONE)),
        ),
    }));
}
