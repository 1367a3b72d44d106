// The lists of functions, strings and imports.
import {button, byId, counted, span, visible} from './dom.js';
import {List, matching} from './list.js';
import {follow, functionCells, functionText, showReferences} from './navigate.js';
import {here} from './place.js';
import {program} from './program.js';
import {askOnce} from './server.js';

const users = (count) => span('faint', count ? String(count) : '');

const KINDS = [
    {
        title : 'Functions',
        noun : 'function',
        load : () => program.functions,
        textOf : functionText,
        cells : functionCells,
        open : (each) => follow(each.address),
    },
    {
        title : 'Strings',
        noun : 'string',
        load : () => askOnce('strings'),
        textOf : ([ address, text ]) => `${text} ${address}`,
        cells : ([, text,
                  count ]) => [span(`grow.mono${count ? '.string' : ''}`, visible(text.slice(0, 200))), users(count)],
        open : ([ address ]) => showReferences(address),
    },
    {
        title : 'Imports',
        noun : 'import',
        load : () => askOnce('imports'),
        textOf : ([ name, library ]) => `${name} ${library || ''}`,
        cells : ([ name, , count ]) => [span('grow.mono.import', visible(name)), users(count)],
        open : ([ name ]) => showReferences(name),
    },
];

let kind = KINDS[0];
const list = new List(null, (item) => {
    byId('filter').blur();
    kind.open(item);
});

export function markInSidebar() {
    const {address} = here();
    list.select(list.items.findIndex((item) => item.address && item.address === address));
}

export async function fillSidebar() {
    const wanted = kind;
    const all = await kind.load();
    if (kind !== wanted) return;
    const items = matching(all, byId('filter').value, kind.textOf);
    list.cells = kind.cells;
    list.show(items);
    byId('count').textContent =
        (items === all ? '' : `${items.length.toLocaleString('en')} of `) + counted(all.length, kind.noun);
    if (items === all) markInSidebar();
}

function choose(index) {
    kind = KINDS[index];
    [...byId('lists').children].forEach((tab, i) => (tab.ariaCurrent = String(i === index)));
    list.show([]);
    return fillSidebar();
}

export function focusSidebar(index = KINDS.indexOf(kind)) {
    if (KINDS[index] !== kind) byId('filter').value = '';
    byId('filter').focus();
    byId('filter').select();
    return choose(index);
}

export function startSidebar() {
    byId('lists').append(...KINDS.map((each, index) => button(each.title, () => focusSidebar(index))));
    byId('sidebar').append(list.element);
    byId('filter').oninput = () => {
        list.element.scrollTop = 0;
        fillSidebar();
    };
    list.takeKeysFrom(byId('filter'));
    return choose(0);
}
