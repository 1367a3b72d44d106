// A function's control flow, and the calls around it.
import {functionHeading} from './code_view.js';
import {counted, fill, make, notice, span} from './dom.js';
import {curvedEdges, squareEdges} from './edges.js';
import {Graph} from './graph.js';
import {instructionTokens, tokenElements} from './highlight.js';
import {follow, showReferences} from './navigate.js';
import {go} from './place.js';
import {definitionOf, functionAt, nameAt} from './program.js';
import {ask} from './server.js';

const MOST_BLOCKS = 2000;
const MOST_BLOCK_LINES = 40;
const MOST_NEIGHBOURS = 60;
const MOST_FOR_SECOND_RING = 45;

function viewOf(graph, definition, caption) {
    return {
        elements : [ functionHeading(definition, span('faint', caption), ...graph.buttons), graph.element ],
        keys : graph.keys,
        start : () => graph.start(),
        stop : () => graph.stop(),
    };
}

function blockNode(definition, {address, instructions}, labels) {
    const line = (instruction) => fill(make('div'), tokenElements(instructionTokens(instruction, labels)));
    const hidden = instructions.length - MOST_BLOCK_LINES;
    const lines = hidden <= 1 ? instructions.map(line) : [
        ...instructions.slice(0, MOST_BLOCK_LINES / 2).map(line),
        make('div.faint', null, `… ${hidden} more`),
        ...instructions.slice(-MOST_BLOCK_LINES / 2).map(line),
    ];
    const onclick = ({target}) => target.href || go('code', definition.address, address);
    return make('div.node', {onclick}, make('div.faint', null, address), ...lines);
}

export async function flowView({address, instruction}) {
    const definition = await definitionOf(address);
    const {blocks} = definition;
    if (!blocks.length || blocks.length > MOST_BLOCKS)
        return {
            elements : [ functionHeading(definition), notice(`Only a graph of 1 to ${MOST_BLOCKS} blocks is drawn.`) ]
        };
    const indices = new Map(blocks.map((block, index) => [block.address, index]));
    const edges = blocks.flatMap(({successors, end}, from) => [...new Set(successors)]
                                                                  .map((target, i) => ({
                                                                           from,
                                                                           to : indices.get(target),
                                                                           kind : end !== 'branch' ? ''
                                                                                  : i              ? 'not-taken'
                                                                                                   : 'taken'
                                                                       }))
                                                                  .filter((edge) => edge.to !== undefined));
    const focus = blocks.findIndex((block) => block.instructions.some(([ at ]) => at === instruction));
    const nodes = blocks.map((block) => blockNode(definition, block, indices));
    const graph = new Graph(nodes, edges, Math.max(focus, 0), {nodesep : 30, ranksep : 64, edgesep : 10}, squareEdges);
    return viewOf(graph, definition, 'Green is taken, red is not. Click an edge to follow it.');
}

export async function callsView({address}) {
    const [definition, {callers, callees}] = await Promise.all([ definitionOf(address), ask('calls', address) ]);
    const nodes = [];
    const indices = new Map();
    const edges = new Map();
    const indexOf = (each, classes = '') => {
        if (!indices.has(each.address)) {
            const kind = `div.node.${functionAt(each.address) ? 'function' : 'import'}${classes}`;
            indices.set(each.address, nodes.length);
            nodes.push(
                make(kind, {onclick : () => follow(each.address)}, nameAt(each.address, each.name).slice(0, 60)));
        }
        return indices.get(each.address);
    };
    const join = (inner, outer, upward) => {
        const [from, to] = upward ? [ outer, inner ] : [ inner, outer ];
        edges.set(`${from} ${to}`, {from, to});
    };
    const centre = indexOf(definition);
    const sides = [ [ callers, true ], [ callees, false ] ];
    for (const [ring, upward] of sides) {
        for (const each of ring.slice(0, MOST_NEIGHBOURS)) join(centre, indexOf(each), upward);
        if (ring.length <= MOST_NEIGHBOURS) continue;
        const onclick = () => (upward ? showReferences(address) : go('code', address));
        join(centre, nodes.push(make('div.node.faint', {onclick}, `${ring.length - MOST_NEIGHBOURS} more…`)) - 1,
             upward);
    }
    for (const [ring, upward] of sides) {
        if (nodes.length + ring.reduce((sum, each) => sum + each.further.length, 0) > MOST_FOR_SECOND_RING) continue;
        for (const each of ring)
            for (const next of each.further) join(indexOf(each), indexOf(next, '.further'), upward);
    }
    const graph = new Graph(nodes, [...edges.values() ], centre,
                            {rankdir : 'LR', nodesep : 12, ranksep : 80, edgesep : 6}, curvedEdges);
    return viewOf(graph, definition, `${counted(callers.length, 'caller')}, ${counted(callees.length, 'callee')}`);
}
