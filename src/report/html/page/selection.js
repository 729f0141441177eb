// The accumulators of the chosen threads and time, by node of the stack tree.
import {loadLayer} from './layers.js';
import {remember} from './profile.js';

// A value for each row, to which others are added; or, for a maximum, of which the largest is kept.
export class Sums {
    /** @param {number} count @param {boolean} isMaximum */
    constructor(count, isMaximum) {
        this.values = new Float64Array(count).fill(isMaximum ? NaN : 0);
        this.isMaximum = isMaximum;
    }

    /** @param {number} row @param {number} value */
    add(row, value) {
        if (!this.isMaximum) this.values[row] += value;
        else if (value > this.values[row] || Number.isNaN(this.values[row])) this.values[row] = value;
    }
}

export class Selection {
    /**
     * @param {Profile} profile
     * @param {Layer} layer
     * @param {number[]} lanes none for all
     * @param {[number, number] | null} range of slices, without the last
     */
    constructor(profile, layer, lanes, range) {
        this.profile = profile;
        this.layer = layer;
        this.tree = layer.tree;
        this.isWhole = lanes.length === 0 && !range;
        this.holds = new Uint8Array(layer.laneCount * layer.timeCount);
        const step = layer.shape.step,
            [first, end] = range && step ? range.map(slice => Math.ceil(slice / step)) : [0, layer.timeCount];
        for (const lane of layer.shape.hasLanes && lanes.length > 0 ? lanes : Array(layer.laneCount).keys())
            this.holds.fill(1, lane * layer.timeCount + first, lane * layer.timeCount + end);
        /** @type {Map<string, Float64Array>} */
        this.cache = new Map();
    }

    /**
     * Joins the selected entries into rows.
     * @param {number} accumulator
     * @param {number} count
     * @param {(bucket: number, node: number) => number} rowOf
     */
    gather(accumulator, count, rowOf) {
        const {buckets, nodes, values} = this.layer.entries(accumulator);
        const sums = new Sums(count, this.profile.isMaximum[accumulator]);
        for (let i = 0; i < values.length; i++)
            if (this.holds[buckets[i]]) sums.add(rowOf(buckets[i], nodes[i]), values[i]);
        return sums.values;
    }

    /** @param {number} accumulator */
    total(accumulator) {
        return remember(this.cache, `total ${accumulator}`, () => this.gather(accumulator, 1, () => 0))[0];
    }

    // By node, of the stacks that end there.
    /** @param {number} accumulator */
    own(accumulator) {
        return remember(this.cache, `own ${accumulator}`, () =>
            this.gather(accumulator, this.tree.count, (_, node) => node),
        );
    }

    // By node, with all that it calls.
    /** @param {number} accumulator */
    subtrees(accumulator) {
        return remember(this.cache, `subtrees ${accumulator}`, () =>
            this.sumUp(this.own(accumulator), this.profile.isMaximum[accumulator]),
        );
    }

    /** @param {Float64Array} own @param {boolean} isMaximum */
    sumUp(own, isMaximum) {
        const sums = new Sums(own.length, isMaximum),
            parents = this.tree.parents;
        sums.values.set(own);
        for (let node = own.length - 1; node > 0; node--) sums.add(parents[node], sums.values[node]);
        return sums.values;
    }

    // Whether none of the function's stacks were merged.
    /** @param {number} number */
    isComplete(number) {
        return !(this.profile.lastNodes[number] >= this.layer.shape.kept);
    }
}

/**
 * Takes the first layer that tells enough apart, which is the one that keeps most stacks.
 * @param {Profile} profile
 * @param {number[]} lanes
 * @param {[number, number] | null} range
 */
export async function select(profile, lanes, range) {
    const {layers} = profile.model;
    const shape = layers.find(({hasLanes, step}) => (hasLanes || lanes.length === 0) && (step > 0 || !range));
    return new Selection(profile, await loadLayer(profile, shape ?? layers[0]), lanes, range);
}
