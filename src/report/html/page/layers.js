// A layer's entries, and the part of the stack tree that it tells apart (layer.h).
import {decodeColumn, readColumns} from './blocks.js';
import {remember} from './profile.js';

// Node 0 is the root, and a parent comes before its children.
export class Tree {
    /**
     * @param {Profile} profile
     * @param {number} kept
     * @param {Float64Array} mergedParents
     */
    constructor(profile, kept, mergedParents) {
        const count = (this.count = kept + mergedParents.length);
        const parents = (this.parents = new Int32Array(count)),
            places = (this.places = new Int32Array(count));
        const functions = (this.functions = new Int32Array(count));
        const firstChildren = (this.firstChildren = new Int32Array(count)),
            siblings = (this.siblings = new Int32Array(count));
        places[0] = profile.totalPlace;
        functions[0] = profile.totalFunction;
        for (let node = count - 1; node > 0; node--) {
            parents[node] = node < kept ? node - profile.parentDistances[node - 1] : mergedParents[node - kept];
            places[node] = node < kept ? profile.nodePlaces[node - 1] : profile.mergedPlace;
            functions[node] = profile.placeFunctions[places[node]];
            siblings[node] = firstChildren[parents[node]];
            firstChildren[parents[node]] = node;
        }
        /** @type {Map<Int32Array, number[]>} */
        this.entryPoints = new Map();
    }

    /**
     * The nodes that have no ancestor with the same key. A sum over their subtrees counts recursion once.
     * @param {Int32Array} keys by node
     * @param {number} keyCount
     */
    outermost(keys, keyCount) {
        return remember(this.entryPoints, keys, () => {
            const open = new Int32Array(keyCount),
                found = [];
            for (let node = 0; ;) {
                if (open[keys[node]]++ === 0) found.push(node);
                if (this.firstChildren[node]) {
                    node = this.firstChildren[node];
                    continue;
                }
                for (; node !== 0 && !this.siblings[node]; node = this.parents[node]) open[keys[node]]--;
                if (node === 0) return found;
                open[keys[node]]--;
                node = this.siblings[node];
            }
        });
    }
}

export class Layer {
    /**
     * @param {Profile} profile
     * @param {LayerShape} shape
     * @param {Uint8Array[]} columns
     */
    constructor(profile, shape, columns) {
        this.shape = shape;
        this.columns = columns;
        this.tree = new Tree(profile, shape.kept, decodeColumn(columns[0]));
        this.laneCount = shape.hasLanes ? profile.model.lanes.length : 1;
        this.timeCount = shape.step ? Math.ceil(profile.model.sliceCount / shape.step) : 1;
        /** @type {Map<number, {buckets: Int32Array, nodes: Int32Array, values: Float64Array}>} */
        this.accumulators = new Map();
    }

    // A bucket is lane * timeCount + time.
    /** @param {number} accumulator */
    entries(accumulator) {
        return remember(this.accumulators, accumulator, () => {
            const gaps = decodeColumn(this.columns[1 + 2 * accumulator]),
                nodeCount = this.tree.count;
            const buckets = new Int32Array(gaps.length),
                nodes = new Int32Array(gaps.length);
            for (let i = 0, position = 0; i < gaps.length; i++) {
                position += gaps[i];
                buckets[i] = Math.floor(position / nodeCount);
                nodes[i] = position - buckets[i] * nodeCount;
            }
            return {buckets, nodes, values: decodeColumn(this.columns[2 + 2 * accumulator])};
        });
    }
}

/** @type {Map<LayerShape, Promise<Layer>>} */
const LAYERS = new Map();

/** @param {Profile} profile @param {LayerShape} shape */
export function loadLayer(profile, shape) {
    return remember(LAYERS, shape, async () => new Layer(profile, shape, await readColumns(shape.block)));
}
