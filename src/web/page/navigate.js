// Following names and addresses, and finding what refers to them.
import {askForItem} from './dialogs.js';
import {counted, say, span, visible} from './dom.js';
import {go, here, viewForFunctions} from './place.js';
import {functionAround, functionAt, nameAt, program} from './program.js';
import {ask} from './server.js';

let quotations = Promise.resolve(); // one at a time, so that the user's next question waits for at most one

export const functionText = (each) => `${each.name} ${each.address}`;
export function functionCells({name, address, size}) {
    const digits = address.slice(2);
    return [
        span('grow.mono', name), span('faint.mono', name.endsWith(`_${digits}`) ? '' : digits),
        span('size.faint', size ? size.toLocaleString('en') : '')
    ];
}

// The line of C that makes a reference: the first that takes effect at its instruction or after it in the block.
function lineOf({c, blocks, lines}, address) {
    const addresses =
        blocks.map((block) => block.instructions.map(([ at ]) => at)).find((list) => list.includes(address)) || [];
    const entry = addresses.slice(addresses.indexOf(address))
                      .map((at) => lines.find((each) => each.addresses.includes(at)))
                      .find(Boolean);
    return entry ? c.split('\n')[entry.line - 1].trim() : '';
}

// Filled in later, and only if its row is still in sight, so that scrolling past thousands asks for none of them.
function quotation(reference, definitions) {
    const element = span('grow.mono', reference.line);
    if (reference.function && reference.line === undefined) {
        quotations = quotations
                         .then(async () => {
                             if (!element.isConnected) return;
                             if (!definitions.has(reference.function))
                                 definitions.set(reference.function, await ask('function', reference.function));
                             element.textContent = reference.line =
                                 lineOf(definitions.get(reference.function), reference.from);
                         })
                         .catch((error) => say(error.message, true));
    }
    return element;
}

function listReferences({address, kind, name, prototype, incoming}) {
    const subject = kind === 'string' ? `"${visible(name)}"` : nameAt(address, name);
    if (!incoming.length) return say(`Nothing refers to ${subject}.`);
    const definitions = new Map();
    const source = (reference) => nameAt(reference.function || reference.from, reference.name);
    return askForItem({
        title : `${counted(incoming.length, 'reference')} to ${subject}`,
        subtitle : !functionAt(address) && prototype,
        items : incoming,
        textOf : (reference) => `${source(reference)} ${reference.kind} ${reference.from}`,
        cells : (reference) => [span('narrow.faint', reference.kind),
                                span(`column.mono.${reference.function ? 'function' : 'data'}`, source(reference)),
                                quotation(reference, definitions),
                                span('faint.mono', reference.from),
    ],
        open : (reference) =>
            (reference.function ? go('code', reference.function, reference.from) : showReferences(reference.from)),
    });
}

// `subject` is an address, a name or a string's text.
// The first answer may take long, and is dropped if the user has gone elsewhere meanwhile.
export async function showReferences(subject) {
    const {address} = here();
    const found = await ask('references', subject);
    if (here().address === address && !document.querySelector('dialog[open]')) listReferences(found);
}

// Code is shown; for anything else, its references are.
export async function follow(address) {
    const known = functionAround(address);
    if (known) return go(viewForFunctions(), known.address, known.address !== address && address);
    const found = await ask('references', address);
    return functionAt(found.address) ? go(viewForFunctions(), found.address, address) : listReferences(found);
}

export function askWhereToGo() {
    askForItem({
        title : 'Go to',
        placeholder : 'A function or an address',
        items : program.functions,
        textOf : functionText,
        cells : functionCells,
        extra : (query) => {
            const isAddress = /^(0x[\da-f]{1,16}|\d[\da-f]{2,15})$/i.test(query);
            const address = isAddress && `0x${BigInt(`0x${query.replace(/^0x/i, '')}`).toString(16)}`;
            return address && !functionAt(address) ? [ {name : `Address ${address}`, address} ] : [];
        },
        open : (each) => follow(each.address),
    });
}
