// The timeline's rows: threads under their processes, as the reader has sorted, searched and collapsed them.
import {remember} from '../profile.js';

/**
 * @typedef {object} LaneRow
 * @property {'thread' | 'process' | 'single'} kind a process with one thread is a single row
 * @property {number[]} lanes
 * @property {string} name
 * @property {string} id the thread's or the process's
 * @property {string} title all that is known of it
 */

/** @type {[string, string][]} */
export const LANE_SORTS = [
    ['', 'By start'],
    ['value', 'By value'],
    ['name', 'By name'],
];

/** @param {Lane} lane */
function threadName({threads, name, program, number}) {
    if (threads > 1) return `${threads} other threads, merged`;
    return name && name !== program.slice(0, 15) ? name : number === 1 ? 'Main thread' : `Thread ${number}`;
}

/** @param {Model} model @param {Lane} lane */
export function laneName(model, lane) {
    const isNamed = lane.threads === 1 && lane.program && model.lanes.some(({process}) => process !== lane.process);
    return isNamed ? `${lane.program} ${lane.pid}: ${threadName(lane)}` : threadName(lane);
}

// The lanes of each process. Merged threads are in none but their own.
/** @param {Model} model */
export function processesOf(model) {
    /** @type {Map<number, number[]>} */
    const processes = new Map();
    model.lanes.forEach(({threads, process}, lane) =>
        remember(processes, threads > 1 ? -1 : process, () => /** @type {number[]} */ ([])).push(lane),
    );
    return [...processes.values()];
}

// Long command lines lose their folders, and the words that most runs of the program share, as a compiler's options.
/** @param {Lane[]} firsts a lane of each process */
function briefCommands(firsts) {
    const SHORT = 36;
    const wordsOf = (/** @type {Lane} */ {command}) => command.split(' ').slice(1);
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const lane of firsts)
        for (const word of new Set(['', ...wordsOf(lane)]))
            counts.set(`${lane.program} ${word}`, (counts.get(`${lane.program} ${word}`) ?? 0) + 1);
    return firsts.map(lane => {
        const countOf = (/** @type {string} */ word) => counts.get(`${lane.program} ${word}`) ?? 0;
        const words = wordsOf(lane),
            rare = words.filter(word => 2 * countOf(word) <= countOf(''));
        const isCut = words.join(' ').length > SHORT && rare.length > 0 && rare.length < words.length;
        const shown = (isCut ? ['…', ...new Set(rare)] : words).map(word =>
            words.join(' ').length > SHORT ? word.replace(/^[^-].*\/(?=.)/, '') : word,
        );
        return [lane.program || `Process ${lane.process}`, ...shown].join(' ');
    });
}

/**
 * @param {Scene} scene
 * @param {(lanes: number[]) => number} valueOf
 * @returns {LaneRow[]}
 */
export function laneRows({profile: {model, compares}, view}, valueOf) {
    const processes = processesOf(model),
        commands = briefCommands(processes.map(([first]) => model.lanes[first]));
    const wanted = view.laneSearch.trim().toLowerCase();
    const matches = (/** @type {LaneRow} */ {title}) => title.toLowerCase().includes(wanted);
    /** @param {LaneRow} a @param {LaneRow} b */
    const order = (a, b) =>
        view.laneSort === 'value'
            ? (valueOf(b.lanes) || 0) - (valueOf(a.lanes) || 0)
            : Number(view.laneSort === 'name') && a.name.localeCompare(b.name, 'en', {numeric: true});
    /** @param {number} number @returns {LaneRow} */
    const threadRow = number => {
        const lane = model.lanes[number],
            name = threadName(lane);
        if (lane.threads > 1) return {kind: 'single', lanes: [number], name, id: '', title: name};
        const id = compares ? (name === lane.name ? `#${lane.number}` : '') : lane.tid > 0 ? String(lane.tid) : '';
        return {kind: 'thread', lanes: [number], name, id, title: `${name} ${id}\n${lane.command || lane.program}`};
    };
    const families = processes.map((lanes, i) => {
        const {pid, command, program, threads} = model.lanes[lanes[0]],
            members = lanes.map(threadRow);
        const id = !compares && pid > 0 ? String(pid) : '';
        /** @type {LaneRow} */
        const own = {
            kind: lanes.length > 1 ? 'process' : 'single',
            lanes,
            name: commands[i],
            id,
            title: lanes.length > 1 ? `Process ${id}\n${command || program}` : members[0].title,
        };
        return {head: threads > 1 ? members[0] : own, members: members.filter(matches).sort(order)};
    });
    if (families.length === 1) return families[0].members;
    return families
        .filter(({members}) => members.length > 0)
        .sort((a, b) => order(a.head, b.head))
        .flatMap(({head, members}) =>
            head.kind === 'single' || view.collapsed.includes(head.lanes[0]) ? [head] : [head, ...members],
        );
}
