// C and instructions as lines of tokens. A token is { text, kind }, and has an address if it leads somewhere.
import {fill, make} from './dom.js';
import {link} from './place.js';
import {functionAt} from './program.js';

const CHUNK_LINES = 64;
const KEYWORDS = new Set(('break case continue default do else extern for goto if inline return sizeof static switch ' +
                          'typedef while _Alignas _Noreturn __asm__ __attribute__')
                             .split(' '));
const TYPES =
    /^(bool|char|const|double|enum|float|int|long|short|signed|struct|union|unsigned|void|volatile|FILE|\w+_t)$/;
const C_TOKEN =
    /(\/\*[^]*?\*\/|\/\/.*|^#\w+)|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|(\d[\w.]*)|([A-Za-z_]\w*)|\s+|[^]/gm;
const OPERAND_TOKEN = /(\d\w*)|(\w+ ptr)|(\w+)|\W+/g;

function wordKind(word, previous) {
    if (KEYWORDS.has(word)) return 'keyword';
    if (TYPES.test(word) || /^(struct|union|enum)$/.test(previous)) return 'type';
    if (previous === 'goto') return 'label';
    return /^([A-Z][A-Z\d_]+|true|false)$/.test(word) ? 'number' : 'word';
}

// A variable that shares a struct with its neighbours is used as 'data.count', and goes by its last word.
function meanings({address, name, uses = [], variables = []}) {
    const known = new Map([ [ name, {kind : 'function', address} ] ]);
    for (const use of uses) {
        const kind = use.kind === 'function' && !functionAt(use.address) ? 'import' : use.kind;
        known.set(kind === 'data' ? use.name.replace(/^[^.]*\./, '.') : use.name, {kind, address : use.address});
    }
    for (const variable of variables) known.set(variable.name, {kind : 'local', variable});
    return known;
}

export function cLines(text, definition = {}) {
    const known = meanings(definition);
    const lines = [ [] ];
    let previous = '';
    for (const match of text.trimEnd().matchAll(C_TOKEN)) {
        const [all, remark, quoted, number, word] = match;
        const isMember = word && /(\.|->)$/.test(text.slice(Math.max(match.index - 2, 0), match.index));
        const kind = remark   ? (/^\/\* (warning at|uncertain|FAILED)/.test(all) ? 'warning' : 'comment')
                     : quoted ? 'string'
                     : number ? 'number'
                     : word   ? wordKind(word, previous)
                              : null;
        const isTag = word && /^(struct|union)$/.test(previous);
        const meaning = isTag ? {tag : word} : kind !== 'type' && known.get(isMember ? `.${all}` : all);
        if (all.trim()) previous = all;
        all.split('\n').forEach((piece, i) => {
            if (i) lines.push([]);
            if (piece) lines[lines.length - 1].push({text : piece, kind, ...meaning});
        });
    }
    return lines;
}

// `labels` holds the addresses of the function's blocks.
export function instructionTokens([, , text, remark, subject ], labels, width = 7) {
    const [, mnemonic, operands] = text.match(/^((?:(?:rep\w*|lock|notrack|bnd) )*\S+) ?(.*)$/);
    const isTransfer = /^(notrack |bnd )?(j|call|ret|loop)/.test(mnemonic);
    const tokens = [
        {text : mnemonic, kind : isTransfer ? 'keyword' : 'word'},
        {text : ' '.repeat(Math.max(width - mnemonic.length, 1))}
    ];
    const kind = remark.includes('"') ? 'string' : functionAt(subject) ? 'function' : isTransfer ? 'import' : 'data';
    if (subject && /^0x\w+$/.test(operands) && isTransfer)
        return [...tokens, {text : remark, kind, address : subject} ];
    for (const [all, number, size, register] of operands.matchAll(OPERAND_TOKEN)) {
        if (isTransfer && labels.has(all))
            tokens.push({text : all, kind : 'label', label : all});
        else
            tokens.push({text : all, kind : number ? 'number' : size ? 'faint' : register ? 'register' : null});
    }
    if (subject) tokens.push({text : '  ; ', kind : 'faint'}, {text : remark, kind, address : subject});
    return tokens;
}

// Each element keeps its token. Only functions are links, since the rest have no page of their own.
export function tokenElements(tokens) {
    return tokens.map((token) => {
        if (!token.kind) return token.text;
        const isLink = token.kind === 'function';
        const element = document.createElement(isLink ? 'a' : 'span');
        if (isLink) Object.assign(element, {href : link('code', token.address), tabIndex : -1});
        return Object.assign(element, {className : token.kind, textContent : token.text, token});
    });
}

// A scrolling pane of lines, each { tokens, margin, classes }. They get elements a chunk at a time, when they come near
// or are asked for, so a function of any size opens at once.
export class Pane {
    constructor(kind, lines) {
        Object.assign(this, {lines, chunks : [], onBuild : () => {}});
        this.element = make(kind);
        const lengthOf = (line) => line.tokens.reduce((sum, token) => sum + token.text.length, line.margin.length);
        const width = lines.reduce((most, line) => Math.max(most, lengthOf(line)), 0);
        const observer = new IntersectionObserver((entries) => {
            for (const entry of entries)
                if (entry.isIntersecting) this.build(entry.target.first);
        }, {root : this.element, rootMargin : '100%'});
        for (let first = 0; first < lines.length; first += CHUNK_LINES) {
            const chunk = make('div.chunk', {first});
            chunk.style.height = `calc(${Math.min(CHUNK_LINES, lines.length - first)} * var(--line))`;
            chunk.style.width = `${width + 9}ch`;
            this.chunks.push(chunk);
            observer.observe(chunk);
        }
        fill(this.element, this.chunks);
    }

    build(index) {
        const chunk = this.chunks[Math.floor(index / CHUNK_LINES)];
        if (!chunk || chunk.firstChild) return chunk;
        chunk.append(...this.lines.slice(chunk.first, chunk.first + CHUNK_LINES).map((line, i) => {
            const row = make(`div.line${line.classes || ''}`, {index : chunk.first + i});
            row.dataset.margin = line.margin;
            return fill(row, tokenElements(line.tokens));
        }));
        this.onBuild(chunk);
        return chunk;
    }

    row(index) { return this.build(index).children[index % CHUNK_LINES]; }

    get lineHeight() { return parseFloat(getComputedStyle(this.element).lineHeight); }

    reveal(index) {
        const {scrollTop, clientHeight} = this.element;
        const top = index * this.lineHeight;
        if (top < scrollTop || top > scrollTop + clientHeight - 2 * this.lineHeight)
            this.element.scrollTop = top - clientHeight / 3;
    }

    // Without waiting for the observer, which would leave it empty for a frame.
    buildInSight() {
        const {scrollTop, clientHeight} = this.element;
        for (let y = scrollTop; y < scrollTop + clientHeight + CHUNK_LINES * this.lineHeight;
             y += CHUNK_LINES * this.lineHeight)
            this.build(Math.floor(y / this.lineHeight));
    }
}

export const numbered = (lines) => lines.map((tokens, i) => ({tokens, margin : String(i + 1)}));
