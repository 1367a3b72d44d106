// A drawn graph that can be moved and zoomed.
import {button, fill, make, notice} from './dom.js';

const MARGIN = 24;
const SMALLEST_READABLE_SCALE = 0.8;
const LARGE = 150; // nodes; dagre's best ranking takes too long beyond

export class Graph {
    // `nodes` are elements, of which `focus` is brought into sight. Each edge is { from, to, kind }, by index.
    // `options` are dagre's, and drawEdges is one of edges.js.
    constructor(nodes, edges, focus, options, drawEdges) {
        Object.assign(this, {nodes, edges, focus, options, drawEdges, x : 0, y : 0, scale : 1});
        nodes[focus].classList.add('focus');
        this.sheet = fill(make('div.sheet'), nodes);
        this.sheet.style.visibility = 'hidden';
        this.waiting = notice('Laying out…');
        this.element = make('div.graph', null, this.waiting, this.sheet);
        this.keys = {
            '+' : () => this.zoom(1.25),
            '=' : () => this.zoom(1.25),
            '-' : () => this.zoom(0.8),
            0 : () => this.fit(0),
            ArrowLeft : () => this.move(80, 0),
            ArrowRight : () => this.move(-80, 0),
            ArrowUp : () => this.move(0, 80),
            ArrowDown : () => this.move(0, -80),
        };
        this.buttons = [ [ '−', '-' ], [ '+', '+' ], [ 'Fit', 0 ] ].map(
            ([ text, key ]) => button(text, this.keys[key], 'button.tool'));
        this.listen();
    }

    start() {
        const sizes = this.nodes.map((node) => ({width : node.offsetWidth, height : node.offsetHeight}));
        const ranker = sizes.length > LARGE ? 'tight-tree' : 'network-simplex';
        this.worker = new Worker('layout.js');
        this.worker.onmessage = ({data}) => this.draw(data);
        this.worker.onerror = () => (this.waiting.textContent = 'This graph is too large to lay out.');
        this.worker.postMessage({options : {ranker, ...this.options}, sizes, edges : this.edges});
    }

    stop() { this.worker.terminate(); }

    draw({size, boxes, routes}) {
        Object.assign(this, {size, boxes});
        boxes.forEach(({x, y, width, height}, i) => Object.assign(
                          this.nodes[i].style, {left : `${x - width / 2}px`, top : `${y - height / 2}px`}));
        this.sheet.prepend(this.drawEdges(boxes, this.edges, routes));
        this.waiting.remove();
        this.sheet.style.visibility = '';
        this.fit(SMALLEST_READABLE_SCALE);
    }

    // All of it, or as much around the focus as can be seen at that scale.
    fit(smallestScale) {
        if (!this.size) return;
        const {clientWidth, clientHeight} = this.element;
        const whole =
            Math.min((clientWidth - 2 * MARGIN) / this.size.width, (clientHeight - 2 * MARGIN) / this.size.height, 1);
        this.scale = Math.max(whole, smallestScale);
        const offset = (room, length, centre) =>
            (length * this.scale <= room - MARGIN
                 ? (room - length * this.scale) / 2
                 : Math.min(Math.max(room / 2 - centre * this.scale, room - MARGIN - length * this.scale), MARGIN));
        this.x = offset(clientWidth, this.size.width, this.boxes[this.focus].x);
        this.y = offset(clientHeight, this.size.height, this.boxes[this.focus].y);
        this.move(0, 0);
    }

    // Goes to whichever end is farther away.
    travel({from, to}) {
        const [first, second] =
            [ from, to ].map((index) => ({
                                 index,
                                 dx : this.element.clientWidth / 2 - this.x - this.scale * this.boxes[index].x,
                                 dy : this.element.clientHeight / 2 - this.y - this.scale * this.boxes[index].y,
                             }));
        const far = Math.hypot(first.dx, first.dy) > Math.hypot(second.dx, second.dy) ? first : second;
        this.nodes[this.focus].classList.remove('focus');
        this.focus = far.index;
        this.nodes[this.focus].classList.add('focus');
        this.move(far.dx, far.dy);
    }

    move(dx, dy) {
        this.x += dx;
        this.y += dy;
        this.sheet.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    }

    zoom(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
        const change = Math.min(Math.max(this.scale * factor, 0.02), 2.5) / this.scale;
        this.scale *= change;
        this.move((x - this.x) * (1 - change), (y - this.y) * (1 - change));
    }

    listen() {
        const {element} = this;
        let travelled = 0;
        element.onpointerdown = () => (travelled = 0);
        element.onpointermove = (event) => {
            if (!event.buttons) return;
            travelled += Math.hypot(event.movementX, event.movementY);
            if (travelled > 4) element.setPointerCapture(event.pointerId); // which also keeps the click from a node
            this.move(event.movementX, event.movementY);
        };
        element.onclick = ({target}) => target.closest('.edge') && this.travel(target.closest('.edge').edge);
        element.ondragstart = () => false;
        element.onwheel = (event) => {
            const {left, top} = element.getBoundingClientRect();
            event.preventDefault();
            if (event.ctrlKey || event.metaKey)
                this.zoom(Math.exp(-event.deltaY / 400), event.x - left, event.y - top);
            else
                this.move(-event.deltaX, -event.deltaY);
        };
    }
}
