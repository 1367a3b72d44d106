// A list of any length, of which only the rows in sight exist.
import {make} from './dom.js';

const ROW_HEIGHT = 24;
const SPARE_ROWS = 8;

export class List {
    // cells(item) gives a row's children, and open(item) acts on one.
    constructor(cells, open) {
        Object.assign(this, {cells, open, items : [], index : -1});
        this.rows = make('div');
        this.element = make('div.list', {role : 'listbox', onscroll : () => this.draw()}, this.rows);
        new ResizeObserver(() => this.draw()).observe(this.element);
    }

    show(items, index = -1) {
        this.items = items;
        this.rows.style.height = `${items.length * ROW_HEIGHT}px`;
        this.select(index);
    }

    select(index) {
        this.index = index;
        const {scrollTop, clientHeight} = this.element;
        const top = index * ROW_HEIGHT;
        if (index >= 0 && (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight))
            this.element.scrollTop = top - clientHeight / 2;
        this.draw();
    }

    draw() {
        const {scrollTop, clientHeight} = this.element;
        const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
        const end = first + Math.ceil(clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
        this.rows.replaceChildren(...this.items.slice(first, end).map((item, i) => this.row(item, first + i)));
    }

    row(item, index) {
        const onclick = () => {
            this.select(index);
            this.open(item);
        };
        const properties = {role : 'option', ariaSelected : String(index === this.index), onclick};
        const row = make('div.row', properties, ...this.cells(item));
        row.style.top = `${index * ROW_HEIGHT}px`;
        return row;
    }

    // Gives whether the key was one of a list's.
    press(key) {
        const step = {ArrowDown : 1, ArrowUp : -1, PageDown : 15, PageUp : -15}[key];
        if (!this.items.length) return false;
        if (step) this.select(Math.min(Math.max(this.index + step, 0), this.items.length - 1));
        if (key === 'Enter') this.open(this.items[Math.max(this.index, 0)]);
        return Boolean(step) || key === 'Enter';
    }

    takeKeysFrom(element) {
        element.addEventListener('keydown', (event) => this.press(event.key) && event.preventDefault());
    }
}

// The items whose text holds every word of the query. Those that are the query, or start with it, come first.
export function matching(items, query, textOf) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return items;
    const ranks = [ [], [], [] ];
    for (const item of items) {
        const text = textOf(item).toLowerCase();
        if (words.every((word) => text.includes(word)))
            ranks[text.startsWith(`${words[0]} `) ? 0 : text.startsWith(words[0]) ? 1 : 2].push(item);
    }
    return ranks.flat();
}
