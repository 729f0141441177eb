// What analyze writes into the page's last block. Other blocks are named by their numbers.

interface Model {
    metrics: Metric[];
    picker: {depth: number, title: string, metric: number | null}[];
    columns: {metric: number, flavor: number}[]; // those of -metrics
    firstMetric: number;
    states: Series[];
    io: Series[];

    groups: {label: string, parts: number[]}[]; // one, unless it is a comparison; a group is the mean of its parts
    formulas: Formulas[]; // by part
    findings: Finding[]; // the rows of -summary
    summaryCaptions: string[];
    heap: number[][]; // by part and slice; empty without a heap trace

    lanes: Lane[];
    start: number; // the packets lie between these; all times are in seconds
    end: number;
    origin: number; // of the first slice
    period: number; // of a slice
    sliceCount: number;
    timeline: LayerShape;
    stateSpans: SpanShape;
    wakeupSpans?: SpanShape & {causes: WakeCause[]};
    regionSpans?: SpanShape;
    pathSpans?: SpanShape;
    layers: LayerShape[]; // the first is of the whole run; later ones tell more apart, and may keep fewer nodes
    nodeCount: number; // before any were merged

    objects: string[];
    files: string[];
    functions: number; // a block of [name, qualifier, object]
    functionValues: number;
    tree: number;
    sources: number;

    experiments: {path: string, facts: {key: string, title: string, value: string}[]}[];
    isFiltered: boolean; // by -filters or a selection, which the captions name
    captions: string[];
    warnings: string[];
}

interface Metric {
    name: string;
    title: string;
    help: string;
    unit: string;
    addsUp: boolean;
    isBuiltIn: boolean;
    hasStacks: boolean;
    definition: string[];
    origin: string;
}

interface Series {
    name: string;
    title: string;
    metric: number;
}

// See metrics/query/exported_formulas.h.
interface Formulas {
    isMaximum: boolean[]; // by accumulator
    steps: {mnemonic: string, number: number | null, operands: number[]}[];
    results: (number | null)[]; // by metric and flavor; in a comparison, then the same for their variances
}

interface Finding {
    section: string;
    metric?: string;
    name?: string;
    values: (number | null)[]; // by group
    unit?: string;
    function?: string;
    detail?: string;
}

interface Lane {
    threads: number; // more than 1 in a lane that holds all the rest
    name: string;
    program: string;
    command: string;
    process: number;
    number: number;
    pid: number;
    tid: number;
}

// See layer.h.
interface LayerShape {
    block: number;
    hasLanes: boolean;
    step: number;
    kept: number;
}

// See spans.h.
interface SpanShape {
    block: number;
    isWhole: boolean;
    longestLost: number;
    kinds: string[];
}

interface WakeCause {
    cause: 'thread' | 'timeout' | 'outside' | 'unknown';
    lane: number | null;
    stack: StackFrame[];
}

interface StackFrame {
    name: string;
    object: number;
}

interface Sources {
    functions: Record<number, {file: string, lines: [number, string][]}[] | undefined>;
    notes: string[];
}

// Browsers have it; this version of TypeScript does not know.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
    constructor(format: string);
}

// The types that many modules share.
type Scene = import('./view.js').Scene;
type View = import('./view.js').View;
type Profile = import('./profile.js').Profile;
type Layer = import('./layers.js').Layer;
type Rows = import('./rows.js').Rows;
type Branch = import('./branches.js').Branch;
type Palette = import('./colours.js').Palette;
type Colour = import('./colours.js').Colour;
type Child = import('./dom.js').Child;
type Spans = import('./timeline/spans.js').Spans;
type Frame = import('./timeline/chart.js').Frame;
type Curve = import('./timeline/chart.js').Curve;
type Track = import('./timeline/chart.js').Track;
