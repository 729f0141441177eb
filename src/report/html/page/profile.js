// What holds for every selection: the model, the functions, and the nodes of the stack tree.
import {decodeColumn, MODEL_BLOCK, readColumns, readJson} from './blocks.js';

export const EXCLUSIVE = 0,
    INCLUSIVE = 1;

/**
 * @template Key, Value
 * @param {Map<Key, Value>} cache
 * @param {Key} key
 * @param {() => Value} make
 */
export function remember(cache, key, make) {
    if (!cache.has(key)) cache.set(key, make());
    return /** @type {Value} */ (cache.get(key));
}

export class Profile {
    /**
     * @param {Model} model
     * @param {[string, string, number][]} functions
     * @param {Float64Array[]} tree the columns that stacks.c describes
     * @param {Uint8Array[]} functionValues those of functions.c
     */
    constructor(model, functions, tree, functionValues) {
        this.model = model;
        this.functionValues = functionValues;
        const [parentDistances, nodePlaces, placeFunctions, placeFiles, placeLines, lastNodes, ...traced] = tree;
        this.callingNodes = traced[0];
        this.callees = traced[1];
        this.parentDistances = parentDistances;
        this.nodePlaces = nodePlaces;
        this.placeFiles = placeFiles;
        this.placeLines = placeLines;
        this.lastNodes = lastNodes;

        // Two functions of the page's own follow the recorded ones, and each has one place.
        this.mergedFunction = functions.length;
        this.totalFunction = functions.length + 1;
        this.functions = [...functions, ['<Merged stacks>', '', 0], ['<Total>', '', 0]].map(
            ([name, qualifier, object]) => ({name: String(name), qualifier: String(qualifier), object: Number(object)}),
        );
        this.mergedPlace = placeFunctions.length;
        this.totalPlace = placeFunctions.length + 1;
        this.placeFunctions = new Int32Array(placeFunctions.length + 2);
        this.placeFunctions.set(placeFunctions);
        this.placeFunctions.set([this.mergedFunction, this.totalFunction], this.mergedPlace);

        this.isMaximum = model.formulas.flatMap(formulas => formulas.isMaximum);
        this.firstAccumulators = [0];
        for (const {isMaximum} of model.formulas)
            this.firstAccumulators.push(this.firstAccumulators[this.firstAccumulators.length - 1] + isMaximum.length);
        this.compares = model.groups.length > 1;
        this.timeStep = model.layers[model.layers.length - 1].step || 1;

        /** @type {Map<number, Float64Array>} */
        this.decoded = new Map();
    }

    /**
     * What analyze has worked out for the whole run, by function and then for the total. `values` is empty where the
     * page can do that itself, and `isWithinNoise` for the baseline.
     * @param {number} metric
     * @param {number} flavor
     * @param {number} group
     */
    stored(metric, flavor, group) {
        const first = 2 * (2 * (group * this.model.metrics.length + metric) + flavor);
        const [values, isWithinNoise] = [first, first + 1].map(column =>
            remember(this.decoded, column, () => decodeColumn(this.functionValues[column])),
        );
        return {values, isWithinNoise};
    }

    // Whether the page can work the metric out for any row.
    /** @param {number} metric */
    hasFormula(metric) {
        return this.model.formulas.every(formulas => formulas.results[2 * metric] !== null);
    }

    // Whether the metric belongs to the run, as its duration does, and so to no function or thread.
    /** @param {number} metric */
    isOfRun(metric) {
        return !this.model.metrics[metric].hasStacks && this.hasFormula(metric);
    }

    // The functions of a node's stack, the innermost first.
    /** @param {number} node */
    stackOf(node) {
        const stack = [];
        for (; node > 0; node -= this.parentDistances[node - 1])
            stack.push(this.placeFunctions[this.nodePlaces[node - 1]]);
        return stack;
    }

    // By function, whether its name holds the text, or the text is its object's "<name>"; or null if there is no text.
    /** @param {string} text */
    search(text) {
        const wanted = text.trim().toLowerCase();
        const objects = this.model.objects.map(name => `<${name.toLowerCase()}>` === wanted);
        return wanted
            ? this.functions.map(
                  ({name, object}, number) =>
                      number !== this.totalFunction && (objects[object] || name.toLowerCase().includes(wanted)),
              )
            : null;
    }
}

export async function loadProfile() {
    const model = /** @type {Model} */ (await readJson(MODEL_BLOCK));
    const [functions, tree, functionValues] = await Promise.all([
        readJson(model.functions),
        readColumns(model.tree),
        readColumns(model.functionValues),
    ]);
    return new Profile(model, functions, tree.map(decodeColumn), functionValues);
}
