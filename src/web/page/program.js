// What the page knows of the program. Addresses are strings such as '0x1040', since a Number cannot hold them all.
import {visible} from './dom.js';
import {ask} from './server.js';

export const program = {
    about : null,   // the paths of its file, the other file, the library and the notes
    functions : [], // by address
    notes : [],
};

let byAddress = new Map();
let givenNames = new Map();
let latest = null;

export const functionAt = (address) => byAddress.get(address);
export const noteAbout = (kind, address) =>
    program.notes.find((note) => note.kind === kind && note.address === address);

// The present name of something that an answer from before the latest edits calls `otherwise`.
export function nameAt(address, otherwise) {
    const known = byAddress.get(address);
    return known ? known.name : givenNames.get(address) || visible(otherwise || address);
}

export function functionAround(address) {
    const wanted = BigInt(address);
    let low = 0;
    for (let high = program.functions.length; low < high;) {
        const middle = (low + high) >>> 1;
        if (BigInt(program.functions[middle].address) <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    const before = program.functions[low - 1];
    return before && wanted - BigInt(before.address) < Math.max(before.size, 1) ? before : null;
}

export async function loadFunctions() {
    program.functions =
        (await ask('functions')).map(([ address, size, name ]) => ({address, size, name : visible(name)}));
    byAddress = new Map(program.functions.map((each) => [each.address, each]));
}

// Gives the addresses whose names may have changed.
export function setNotes(notes) {
    const naming = (list) => list.filter((note) => ['name', 'prototype', 'function'].includes(note.kind));
    const lacking = (list, other) => {
        const texts = new Set(other.map((note) => note.text));
        return list.filter((note) => !texts.has(note.text));
    };
    const before = naming(program.notes);
    const after = naming(notes);
    program.notes = notes;
    givenNames = new Map(notes.filter((note) => note.kind === 'name').map((note) => [note.address, note.value]));
    latest = null;
    return [...lacking(before, after), ...lacking(after, before) ];
}

export function forgetDefinition() { latest = null; }

// A function's C and instructions. The latest is kept, for its other views.
export async function definitionOf(address) {
    if (latest && latest.address === address) return latest;
    const notes = program.notes;
    const definition = await ask('function', address);
    if (notes === program.notes) latest = definition;
    return definition;
}
