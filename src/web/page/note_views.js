// The user's notes, and the names that are suggested for them.
import {askForText} from './dialogs.js';
import {button, counted, make, notice, span, visible} from './dom.js';
import {edit} from './edits.js';
import {List} from './list.js';
import {evidenceText} from './matches_view.js';
import {follow} from './navigate.js';
import {nameAt, noteAbout, program} from './program.js';
import {askOnce} from './server.js';

const NOTE_HINT = 'Such as "struct point { int x, y; };" or "noreturn 0x1040". Shift+Enter starts a new line.';

function rowButton(text, action) {
    return button(text, (event) => {
        event.stopPropagation();
        action();
    });
}

function listView(heading, list, items, whenEmpty) {
    return {
        elements : [ heading, items.length ? list.element : notice(whenEmpty) ],
        keys : Object.fromEntries([ 'ArrowDown', 'ArrowUp', 'Enter' ].map((key) => [key, () => list.press(key)])),
        start : (place, state) => {
            list.show(items);
            if (state) list.element.scrollTop = state.scroll;
        },
        remember : () => history.replaceState({scroll : list.element.scrollTop}, ''),
    };
}

function write(old) {
    askForText({
        title : old ? 'Change the note' : 'Add a note or a type',
        value : old ? old.text : '',
        rows : 8,
        hint : NOTE_HINT,
        submit : (text) => edit({add : text ? [ text ] : [], remove : old ? [ old.text ] : []}),
    });
}

export function notesView() {
    const isType = (note) => note.kind === 'definition';
    const list = new List((note) => [span('badge', isType(note) ? 'type' : note.kind),
                                     span('column.mono.function', isType(note) ? '' : nameAt(note.address)),
                                     span('grow.mono', visible(note.value.replace(/\s+/g, ' '))),
                                     rowButton('Change', () => write(note)),
                                     rowButton('Remove', () => edit({remove : [ note.text ]})),
    ],
                          (note) => (isType(note) ? write(note) : follow(note.address)));
    const heading = make('div.heading', null, make('b', null, counted(program.notes.length, 'note')),
                         span('grow.faint', visible(program.about.notes)),
                         button('Add a note or a type', () => write(), 'button.main'));
    return listView(heading, list, program.notes, 'In the code, n renames, y retypes and ; comments.');
}

export async function namesView() {
    const found = new Map((await askOnce('suggestions')).map((each) => [each.address, each]));
    const suggestions = [...found.values() ];
    const named = new Set(program.notes.filter((note) => note.kind === 'name').map((note) => note.address));
    const open = suggestions.filter((each) => !named.has(each.address));
    // A symbol such as 'deflate.part.0' is no identifier.
    const identifier = (name) => name.replace(/\W/g, '_').replace(/^(?=\d)/, '_');
    const accept = (chosen) => edit({add : chosen.map(({address, name}) => `name ${address} ${identifier(name)}`)});
    const list =
        new List((each) => [span('narrow.faint.mono', each.address),
                            span('column.mono.function', visible(each.name)),
                            span('faint', `${Math.floor(100 * each.confidence)}%`.padStart(4)),
                            span('grow.faint', [ visible(each.file), ...evidenceText(each.evidence) ].join(', ')),
                            named.has(each.address) ? span('faint', `named ${noteAbout('name', each.address).value}`)
                                                    : rowButton('Accept', () => accept([ each ])),
    ],
                 (each) => follow(each.address));
    const heading =
        make('div.heading', null, make('b', null, counted(suggestions.length, 'suggested name')), span('grow', ''),
             open.length > 0 && button(`Accept all ${open.length}`, () => accept(open), 'button.main'));
    return listView(heading, list, suggestions, 'No function without a name has a confident match.');
}
