// The call tree of a flame graph, top-down or bottom-up. It grows only as far as it is looked at.
import {EXCLUSIVE} from './profile.js';
import {Rows} from './rows.js';
import {Sums} from './selection.js';

/**
 * @typedef {object} Branch
 * @property {number} function
 * @property {Branch | null} parent
 * @property {number} weight
 * @property {number[]} nodes those of the stack tree at which it stands
 * @property {number[]} leaves for each of those, the node whose value it has: itself, or bottom-up the stack's end
 * @property {Branch[] | null} children
 */

export class CallTree {
    /**
     * @param {import('./selection.js').Selection} selection
     * @param {number} metric one that adds up
     * @param {number[]} groups whose mean is a branch's weight
     * @param {Branch | null} base for a bottom-up tree, the top-down branch whose stacks it holds
     */
    constructor(selection, metric, groups, base) {
        this.selection = selection;
        this.base = base;
        this.isBottomUp = base !== null;
        // By node, whether its stacks are in the tree.
        this.holds = new Uint8Array(selection.tree.count);
        for (const node of base?.nodes ?? [0]) this.holds[node] = 1;
        for (let node = 1; node < this.holds.length; node++)
            this.holds[node] |= this.holds[selection.tree.parents[node]];
        this.hasNegatives = false;
        const nodes = new Rows(selection, selection.tree.count, accumulator => selection.own(accumulator));
        this.own = new Float64Array(nodes.count);
        for (const values of groups.map(group => nodes.values(metric, EXCLUSIVE, group))) {
            for (let node = 0; node < values.length; node++) {
                this.own[node] += (this.holds[node] * Math.abs(values[node] || 0)) / groups.length;
                this.hasNegatives = this.hasNegatives || values[node] < 0;
            }
        }
        this.subtrees = selection.sumUp(this.own, false);
        /** @type {Branch} */
        this.root = {
            function: selection.profile.totalFunction,
            parent: null,
            weight: this.subtrees[0],
            nodes: [0],
            leaves: [],
            children: null,
        };
    }

    /**
     * Calls `visit` with each node one step on from the branch, and the node whose weight comes with it.
     * @param {Branch} branch
     * @param {(node: number, leaf: number) => void} visit
     */
    stepFrom(branch, visit) {
        const {count, parents, firstChildren, siblings} = this.selection.tree;
        if (!this.isBottomUp) {
            for (const node of branch.nodes)
                for (let child = firstChildren[node]; child; child = siblings[child]) visit(child, child);
        } else if (branch === this.root) {
            for (let node = 1; node < count; node++) if (this.holds[node]) visit(node, node);
        } else {
            branch.nodes.forEach((node, i) => parents[node] && visit(parents[node], branch.leaves[i]));
        }
    }

    // The heaviest first.
    /** @param {Branch} branch */
    childrenOf(branch) {
        if (branch.children) return branch.children;
        const {functions} = this.selection.tree,
            weights = this.isBottomUp ? this.own : this.subtrees;
        /** @type {Map<number, Branch>} */
        const children = new Map();
        this.stepFrom(branch, (node, leaf) => {
            let child = children.get(functions[node]);
            if (!child) {
                child = {function: functions[node], parent: branch, weight: 0, nodes: [], leaves: [], children: null};
                children.set(functions[node], child);
            }
            child.weight += weights[leaf];
            child.nodes.push(node);
            child.leaves.push(leaf);
        });
        branch.children = [...children.values()].filter(child => child.weight > 0);
        return branch.children.sort((a, b) => b.weight - a.weight || a.function - b.function);
    }

    // The branch at the end of a path of functions, or as near to it as there is one.
    /** @param {number[]} path */
    follow(path) {
        let branch = this.root;
        for (const number of path) {
            const child = this.childrenOf(branch).find(candidate => candidate.function === number);
            if (!child) break;
            branch = child;
        }
        return branch;
    }

    // Row N is branch N.
    /** @param {Branch[]} branches */
    rowsOf(branches) {
        const {selection, isBottomUp} = this;
        return new Rows(selection, branches.length, (accumulator, isInclusive) => {
            const values = isInclusive && !isBottomUp ? selection.subtrees(accumulator) : selection.own(accumulator);
            const sums = new Sums(branches.length, selection.profile.isMaximum[accumulator]);
            branches.forEach((branch, row) => {
                if (branch === this.root && this.base?.parent)
                    for (const node of this.base.nodes) sums.add(row, selection.subtrees(accumulator)[node]);
                else if (branch === this.root) sums.add(row, selection.total(accumulator));
                for (const leaf of branch.leaves) sums.add(row, values[leaf]);
            });
            return sums.values;
        });
    }

    // The part of the whole whose stacks hold one of these functions.
    /** @param {boolean[]} matches */
    shareOf(matches) {
        const {count, parents, functions} = this.selection.tree,
            isBelow = new Uint8Array(count);
        let sum = 0;
        for (let node = 1; node < count; node++) {
            isBelow[node] = isBelow[parents[node]] | Number(matches[functions[node]]);
            sum += isBelow[node] * this.own[node];
        }
        return sum / this.root.weight;
    }

    // Returns a test of whether a branch is one of these functions, or leads to one.
    /** @param {boolean[]} matches */
    leadsTo(matches) {
        const {count, parents, functions} = this.selection.tree;
        const leads = Uint8Array.from(functions, number => Number(matches[number]));
        if (this.isBottomUp) {
            for (let node = 1; node < count; node++) leads[node] |= leads[parents[node]];
        } else {
            for (let node = count - 1; node > 0; node--) {
                if (this.subtrees[node] > 0) leads[parents[node]] |= leads[node];
                else leads[node] = 0;
            }
        }
        return (/** @type {Branch} */ {nodes, leaves}) =>
            nodes.some((node, i) => leads[node] && (!this.isBottomUp || this.own[leaves[i]] > 0));
    }

    // The first branch of the function on the heaviest way that has one.
    /** @param {number} wanted */
    find(wanted) {
        const leads = this.leadsTo(this.selection.profile.functions.map((_, number) => number === wanted));
        /** @type {Branch | undefined} */
        let branch = this.root;
        while (branch && branch.function !== wanted) branch = this.childrenOf(branch).find(leads);
        return branch;
    }
}

// From the root to the branch.
/** @param {Branch} branch */
export function lineageOf(branch) {
    const lineage = [];
    for (let at = /** @type {Branch | null} */ (branch); at; at = at.parent) lineage.push(at);
    return lineage.reverse();
}
