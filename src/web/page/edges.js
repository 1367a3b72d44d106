// The edges of a graph that has been laid out, as SVG.
import {fill} from './dom.js';

const TRACK_SPACING = 6;
const TRACKS = 7;
const CORNER = 6;

function svg(tag, attributes) {
    const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
}

// A line through the points, with each corner rounded by at most `radius`, and an arrowhead.
function drawn(points, edge, radius) {
    const toward = (from, to) => {
        const share = Math.min(radius / (Math.hypot(to.x - from.x, to.y - from.y) || 1), 0.5);
        return `${from.x + share * (to.x - from.x)} ${from.y + share * (to.y - from.y)}`;
    };
    const [before, last] = points.slice(-2);
    const corners =
        points.slice(1, -1).map((at, i) => `L${toward(at, points[i])}Q${at.x} ${at.y} ${toward(at, points[i + 2])}`);
    const angle = Math.atan2(last.y - before.y, last.x - before.x);
    const barb = (turn) => `${last.x - 9 * Math.cos(angle + turn)} ${last.y - 9 * Math.sin(angle + turn)}`;
    const d = `M${points[0].x} ${points[0].y}${corners.join('')}L${last.x} ${last.y}`;
    return fill(Object.assign(svg('g', {class : `edge ${edge.kind || ''}`}), {edge}), [
        svg('path', {d}),
        svg('path', {class : 'reach', d}),
        svg('path', {class : 'arrow', d : `M${last.x} ${last.y}L${barb(0.4)}L${barb(-0.4)}Z`}),
    ]);
}

// Moves the ends of the routes to the top or the bottom of their boxes, spread in the order of where they lead.
function spreadEnds(boxes, edges, routes) {
    const sides = boxes.flatMap(() => [[], []]);
    edges.forEach(({from, to}, i) => {
        const route = routes[i];
        const ends = from === to ? [] : [ [ from, route[0], route[1] ], [ to, ...route.slice(-2).reverse() ] ];
        for (const [box, end, next] of ends) sides[2 * box + Number(next.y > boxes[box].y)].push({end, x : next.x});
    });
    sides.forEach((ends, side) => {
        const {x, y, width, height} = boxes[side >> 1];
        const step = Math.min(width / (ends.length + 1), 3 * TRACK_SPACING);
        ends.sort((a, b) => a.x - b.x).forEach(({end}, i) => Object.assign(end, {
            x : x + step * (i - (ends.length - 1) / 2),
            y : y + (side % 2 ? height : -height) / 2
        }));
    });
}

// Every second point of a route lies in the gap between two rows of boxes. The edge goes sideways only there, and those
// that share a gap take its tracks in turn.
function squared(route, usedTracks) {
    const points = [ route[0] ];
    for (let i = 1; i < route.length - 1; i += 2) {
        const [from, to] = [ points[points.length - 1].x, route[i + 1].x ];
        if (Math.abs(from - to) < 1) continue;
        const turn = usedTracks.get(route[i].y) || 0;
        usedTracks.set(route[i].y, turn + 1);
        const y = route[i].y + TRACK_SPACING * ((turn + 2) % TRACKS - (TRACKS - 1) / 2);
        points.push({x : from, y}, {x : to, y});
    }
    return [...points, route[route.length - 1] ];
}

export const curvedEdges = (boxes, edges, routes) =>
    fill(svg('svg', {}), edges.map((edge, i) => drawn(routes[i], edge, Infinity)));

// For a graph that runs downward.
export function squareEdges(boxes, edges, routes) {
    const usedTracks = new Map();
    spreadEnds(boxes, edges, routes);
    return fill(svg('svg', {}), edges.map((edge, i) => drawn(edge.from === edge.to ? loop(boxes[edge.from])
                                                                                   : squared(routes[i], usedTracks),
                                                             edge, CORNER)));
}

function loop({x, y, width, height}) {
    const [inside, outside, gap] = [ x + width / 2 - 12, x + width / 2 + 12, height / 2 + 14 ];
    const corners = [
        [ inside, height / 2 ], [ inside, gap ], [ outside, gap ], [ outside, -gap ], [ inside, -gap ],
        [ inside, -height / 2 ]
    ];
    return corners.map(([ across, down ]) => ({x : across, y : y + down}));
}
