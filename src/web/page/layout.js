// A worker that lays out one graph with dagre, so that a large one never holds up the page.
/* eslint-env worker */
/* global dagre */
importScripts('dagre.min.js');

onmessage = ({data : {options, sizes, edges}}) => {
    const graph = new dagre.graphlib.Graph({multigraph : true}).setGraph(options);
    sizes.forEach((size, index) => graph.setNode(index, size));
    edges.forEach(({from, to}, index) => graph.setEdge(from, to, {}, index));
    dagre.layout(graph);
    postMessage({
        size : graph.graph(),
        boxes : sizes.map((_, index) => graph.node(index)),
        routes : edges.map(({from, to}, index) => graph.edge(from, to, index).points),
    });
};
