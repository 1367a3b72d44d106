// Edits, as notes. The server has saved one by the time that it answers.
import {askForText} from './dialogs.js';
import {byId, say} from './dom.js';
import {definitionOf, forgetDefinition, functionAt, loadFunctions, noteAbout, program, setNotes} from './program.js';
import {ask, post, postQuietly} from './server.js';

const MOST_SINGLE_RENAMES = 3;
const SETTLING_DELAY = 300; // ms, so that the link does not compete with showing the draft

function adopt(state) {
    byId('undo').disabled = !state.can_undo;
    byId('redo').disabled = !state.can_redo;
    return setNotes(state.notes);
}

let settling = null;

// A change of type first shows only where it applies. What follows from it comes when the server has linked again.
async function settle() {
    byId('draft').hidden = false;
    try {
        for (let state = {is_draft : true}; state.is_draft || settling.isBehind;) {
            await new Promise((resume) => setTimeout(resume, SETTLING_DELAY));
            settling.isBehind = false;
            state = await postQuietly('settle');
            forgetDefinition();
        }
    } finally {
        settling = null;
        byId('draft').hidden = true;
    }
    dispatchEvent(new Event('settled'));
}

function settleSoon({is_draft}) {
    if (!is_draft) return;
    const isUnderWay = settling;
    settling = {isBehind : true};
    if (!isUnderWay) settle();
}

export async function loadNotes() {
    const state = await ask('notes');
    adopt(state);
    settleSoon(state);
}

// A list of 50,000 functions is too long to fetch again for one name.
async function updateNames(notes) {
    const addresses = [...new Set(notes.map((note) => note.address)) ].filter(functionAt);
    if (addresses.length > MOST_SINGLE_RENAMES || notes.some((note) => note.kind === 'function'))
        return loadFunctions();
    return Promise.all(addresses.map(async (address) => (functionAt(address).name = await ask('name', address))));
}

async function send(route, change, outcome) {
    const state = await post(route, change);
    await updateNames(adopt(state));
    settleSoon(state);
    say(`${outcome} ${program.about.notes}`);
    dispatchEvent(new Event('edited'));
}

export const edit = (change) => send('edit', change, 'Saved to');
export const undo = () => send('undo', {}, 'Undone in');
export const redo = () => send('redo', {}, 'Redone in');

function setNote(kind, address, value) {
    const old = noteAbout(kind, address);
    return edit(value ? {add : [ `${kind} ${address} ${value}` ]} : {remove : old ? [ old.text ] : []});
}

const mentions = (declaration, name) => declaration.split(/\W+/).includes(name);

// The one that gives a local variable or a parameter its present name.
const localNote = ({address, name}) =>
    program.notes.find((note) => note.kind === 'local' && note.address === address && mentions(note.value, name));

const withName = (declaration, name, newName) =>
    declaration.replace(new RegExp(`(?<!(struct|union|enum) )\\b${name}\\b`), () => newName);

function setLocal(target, value) {
    const old = localNote(target);
    return edit(value ? {add : [ `local ${target.address} ${target.name} ${value}` ]}
                      : {remove : old ? [ old.text ] : []});
}

function setName(target, name) {
    if (name && !/^[A-Za-z_]\w*$/.test(name))
        throw new Error('A name has letters, digits and _, and starts with no digit.');
    const old = target.kind === 'local' && localNote(target);
    if (target.kind === 'local') return setLocal(target, name && old ? withName(old.value, target.name, name) : name);
    return setNote('name', target.address, name);
}

// A target is { kind: 'local', 'function' or 'data', address, name }; a local has its function's address, and is also
// one of a definition's variables.
export function rename(target) {
    askForText({
        title : `Rename ${target.name}`,
        value : target.name,
        hint : 'Leave it empty to go back to the name that Decant gave.',
        submit : (name) => setName(target, name),
    });
}

// Puts the name where C wants it in a type such as 'char *', 'char [8]' or 'int (*)(void)'.
function declare(type, name) {
    const [, start, end] = type.match(/^([^[)]*)(.*)$/);
    return `${start.trimEnd()}${/[*(]\s*$/.test(start) ? '' : ' '}${name}${end}`;
}

async function prototypeOf({address}) {
    const {prototype} = await (functionAt(address) ? definitionOf(address) : ask('references', address));
    return prototype.replace(/^(static |__attribute__\(\(\S*\)\) )+/, '');
}

function globalDeclaration({name}, declarations) {
    const found =
        declarations.match(new RegExp(`^(?:static |extern | +)([^=;{}\\n]*\\b${name}\\b[^=;{}\\n]*?) ?[=;]`, 'm'));
    return found ? found[1] : `int ${name}`;
}

// An earlier note that names the same thing would overrule a new name in the declaration, so it goes.
function setDeclaration(kind, {address, name}, declaration) {
    const naming = declaration && !mentions(declaration, name) && noteAbout('name', address);
    return naming ? edit({add : [ `${kind} ${address} ${declaration}` ], remove : [ naming.text ]})
                  : setNote(kind, address, declaration);
}

// By way of the prototype, so that the callers learn of it.
async function setParameter(target, old, declaration) {
    const [, start, parameters] = (await prototypeOf(target)).match(/^([^(]*)(.*)$/);
    const changed =
        parameters.replace(new RegExp(`(?<=\\(|, )${old.replace(/[*()[\].]/g, '\\$&')}(?=[,)])`), () => declaration);
    const naming = !mentions(declaration, target.name) && localNote(target);
    return edit({add : [ `prototype ${target.address} ${start}${changed}` ], remove : naming ? [ naming.text ] : []});
}

export async function retype(target, declarations) {
    const {kind, name} = target;
    const value = kind === 'local'      ? declare(target.type, name)
                  : kind === 'function' ? await prototypeOf(target)
                                        : globalDeclaration(target, declarations);
    askForText({
        title : kind === 'function' ? `Prototype of ${name}` : `Type of ${name}`,
        value,
        hint : 'A declaration in C, or nothing to go back to what Decant found. Structs are defined under Notes.',
        submit : (text) => {
            const isBareType =
                text && kind !== 'function' && /^[\w ]*(\*|\b(char|short|int|long|float|double|\w+_t))$/.test(text);
            const declaration = isBareType ? declare(text, name) : text;
            if (target.parameter && text) return setParameter(target, value, declaration);
            if (kind === 'local') return setLocal(target, declaration);
            return setDeclaration(kind === 'function' ? 'prototype' : 'variable', target, declaration);
        },
    });
}

// A line has several addresses, of which one may have a comment already.
export function comment(addresses) {
    const old = addresses.map((address) => noteAbout('comment', address)).find(Boolean);
    const address = old ? old.address : addresses[0];
    askForText({
        title : `Comment at ${address}`,
        value : old ? old.value.replace(/\\n/g, '\n') : '',
        rows : 3,
        hint : 'Enter saves, and Shift+Enter starts a new line. Leave it empty to remove it.',
        submit : (text) => setNote('comment', address, text),
    });
}
