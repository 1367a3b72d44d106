// A function's C beside its instructions, with one cursor between them.
import {openMenu} from './dialogs.js';
import {counted, make, say, span} from './dom.js';
import {comment, rename, retype} from './edits.js';
import {cLines, instructionTokens, numbered, Pane} from './highlight.js';
import {follow, showReferences} from './navigate.js';
import {go, settle} from './place.js';
import {definitionOf, functionAt} from './program.js';

export function functionHeading(definition, ...more) {
    const known = functionAt(definition.address);
    return make('div.heading', null, make('h1', null, known ? known.name : definition.name),
                span('faint.mono', definition.address),
                known && span('faint', `${counted(known.size, 'byte')}, ${counted(definition.blocks.length, 'block')}`),
                definition.failure && span('warning', 'not decompiled'),
                definition.warnings.length > 0 && span('warning', counted(definition.warnings.length, 'warning')),
                span('grow', ''), ...more);
}

// The map gives the instructions where statements take effect. Each of the others works toward the next such in its
// block, or else finishes the last.
function instructionLines({address, blocks, lines}) {
    const linesAt = new Map();
    for (const {line, addresses} of lines)
        for (const each of addresses) linesAt.set(each, [...linesAt.get(each) || [], line - 1 ]);
    const labels = new Set(blocks.map((block) => block.address));
    return blocks.flatMap(({instructions, address : start}) => {
        let sources = instructions.map(([ at ]) => linesAt.get(at)).filter(Boolean).pop() || [];
        return instructions.slice()
            .reverse()
            .map((instruction) => {
                const [at] = instruction;
                sources = linesAt.get(at) || sources;
                const classes = at === start && at !== address ? '.starts-block' : '';
                return {
                    tokens : instructionTokens(instruction, labels),
                    margin : at.slice(2),
                    classes,
                    address : at,
                    sources
                };
            })
            .reverse();
    });
}

function divider() {
    const element = make('div.divider', {onpointerdown : (event) => element.setPointerCapture(event.pointerId)});
    element.onpointermove = (event) => {
        if (!element.hasPointerCapture(event.pointerId)) return;
        const {left, width} = element.parentNode.getBoundingClientRect();
        document.body.style.setProperty('--share', Math.min(Math.max((event.x - left) / width, 0.02), 0.98));
    };
    return element;
}

const isStop = (token) => token.address || token.label || token.tag ||
                          [ 'local', 'label', 'word', 'register', 'number' ].includes(token.kind);

class CodeView {
    constructor(definition) {
        this.definition = definition;
        this.c = new Pane('div.pane.c', numbered(cLines(definition.c, definition)));
        this.assembly = new Pane('div.pane.assembly', instructionLines(definition));
        for (const {line, addresses} of definition.lines) this.c.lines[line - 1].addresses = addresses;
        this.cursor = {pane : this.c, index : 0, token : null};
        this.chosen = new Map([ [ this.c, new Set() ], [ this.assembly, new Set() ] ]);
        for (const pane of this.chosen.keys()) {
            pane.onBuild = (chunk) => this.paint(pane, chunk);
            pane.element.onmousedown = (event) => this.point(pane, event);
            pane.element.addEventListener('click', ({target}) => target.matches('.label') && this.follow());
            pane.element.addEventListener('dblclick', ({target}) => target.matches('.import, .data, .string, .type') &&
                                                                    this.follow());
            pane.element.oncontextmenu = (event) => this.offerMenu(event);
        }
        this.elements =
            [ functionHeading(definition), make('div.panes', null, this.c.element, divider(), this.assembly.element) ];
        this.keys = {
            ArrowDown : () => this.step(1),
            ArrowUp : () => this.step(-1),
            PageDown : () => this.step(30),
            PageUp : () => this.step(-30),
            Home : () => this.step(-Infinity),
            End : () => this.step(Infinity),
            ArrowRight : () => this.stepToken(1),
            ArrowLeft : () => this.stepToken(-1),
            Tab : () => this.changePane(),
            Enter : () => this.follow(),
            n : () => this.withTarget(rename),
            l : () => this.withTarget(rename),
            y : () => this.withTarget((target) => retype(target, definition.declarations)),
            x : () => this.references(),
            ';' : () => this.comment(),
            'Ctrl+f' : () => this.buildAll(),
        };
    }

    // Goes back to where the user was, or else to the instruction.
    start({instruction}, state) {
        const index = this.assembly.lines.findIndex((line) => line.address === instruction);
        if (state) {
            const pane = state.inC ? this.c : this.assembly;
            const line = Math.min(state.index, pane.lines.length - 1);
            [this.c.element.scrollTop, this.assembly.element.scrollTop] = state.scrolls;
            this.moveTo(pane, line, pane.lines[line].tokens[state.column]);
        } else {
            this.moveTo(index < 0 ? this.c : this.assembly, Math.max(index, 0));
        }
        this.c.buildInSight();
        this.assembly.buildInSight();
    }

    // What has to be kept in the history, for coming back.
    remember() {
        const {pane, index, token} = this.cursor;
        const state = {
            inC : pane === this.c,
            index,
            column : pane.lines[index].tokens.indexOf(token),
            scrolls : [ this.c.element.scrollTop, this.assembly.element.scrollTop ],
        };
        settle('code', this.definition.address, this.addresses()[0], state);
    }

    addresses() {
        const line = this.cursor.pane.lines[this.cursor.index];
        return line.address ? [ line.address ] : line.addresses || [];
    }

    moveTo(pane, index, token) {
        this.cursor = {pane, index, token};
        const inC = pane === this.c;
        const sources = inC ? [ index ] : pane.lines[index].sources;
        const instructions = this.assembly.lines.flatMap(
            (line, i) => (line.sources.some((source) => sources.includes(source)) ? [ i ] : []));
        this.chosen.set(this.c, new Set(sources));
        this.chosen.set(this.assembly, new Set(inC ? instructions : [ index, ...instructions ]));
        pane.reveal(index);
        const [partner] = inC ? instructions : sources;
        if (partner !== undefined) (inC ? this.assembly : this.c).reveal(partner);
        for (const each of this.chosen.keys())
            for (const chunk of each.chunks) this.paint(each, chunk);
        this.remember();
    }

    paint(pane, chunk) {
        const {token, index} = this.cursor;
        const word = token && isStop(token) && token.text;
        for (const row of chunk.children) {
            row.classList.toggle('chosen', this.chosen.get(pane).has(row.index));
            row.classList.toggle('current', pane === this.cursor.pane && row.index === index);
            for (const element of row.children) {
                element.classList.toggle('same', element.token.text === word);
                element.classList.toggle('cursor', element.token === token && Boolean(word));
            }
        }
    }

    point(pane, event) {
        const row = event.target.closest('.line');
        if (row) this.moveTo(pane, row.index, event.target.token);
    }

    step(lines) {
        const {pane, index} = this.cursor;
        this.moveTo(pane, Math.min(Math.max(index + lines, 0), pane.lines.length - 1));
    }

    stepToken(direction) {
        const {pane, index, token} = this.cursor;
        const stops = pane.lines[index].tokens.filter(isStop);
        const at = stops.indexOf(token);
        this.moveTo(pane, index,
                    stops[(at < 0 && direction < 0 ? stops.length - 1 : at + direction + stops.length) % stops.length]);
    }

    changePane() {
        const other = this.cursor.pane === this.c ? this.assembly : this.c;
        const [index = 0] = this.chosen.get(other);
        if (other.lines.length) this.moveTo(other, index);
    }

    follow() {
        const {pane, index} = this.cursor;
        const token =
            this.cursor.token || pane.lines[index].tokens.find((each) => each.address || each.kind === 'label');
        if (!token) return null;
        if (token.tag) return go('declarations', this.definition.address, token.tag);
        if (token.label) return go('code', this.definition.address, token.label);
        if (token.kind !== 'label') return token.address && follow(token.address);
        const isIt = ({tokens}) =>
            tokens.some((each, i) => i < 2 && each.text === token.text && tokens[i + 1].text === ':');
        history.pushState(null, '');
        return this.moveTo(pane, Math.max(pane.lines.findIndex(isIt), 0));
    }

    // Acts on the name under the cursor, or on the function if it is on none.
    withTarget(action) {
        const {address, name} = this.definition;
        const {token} = this.cursor;
        if (!token || !isStop(token)) return action({kind : 'function', address, name});
        if (token.kind === 'local') return action({kind : 'local', address, ...token.variable});
        if (!token.address || token.kind === 'string') return say('Choose a variable, a function or a global.');
        return action({kind : token.kind === 'data' ? 'data' : 'function', address : token.address, name : token.text});
    }

    references() {
        const {token} = this.cursor;
        return showReferences(token && token.address || this.definition.address);
    }

    // A line with no instructions of its own gives way to the next that has some. The heading stands for the function.
    comment() {
        const {pane, index} = this.cursor;
        if (pane === this.assembly) return comment(this.addresses());
        const next = pane.lines.findIndex((line) => line.addresses) <= index &&
                     pane.lines.slice(index).find((line) => line.addresses);
        return comment(next ? next.addresses : [ this.definition.address ]);
    }

    offerMenu(event) {
        if (!event.target.closest('.line') || !getSelection().isCollapsed) return;
        event.preventDefault();
        const entries =
            [ [ 'Follow', 'Enter' ], [ 'References', 'x' ], [ 'Rename', 'n' ], [ 'Retype', 'y' ], [ 'Comment', ';' ] ];
        openMenu(event, entries.map(([ words, key ]) => [words, key, this.keys[key]]));
    }

    // The browser's own search needs every line to exist. Giving false lets it have the key.
    buildAll() {
        for (const pane of this.chosen.keys())
            for (const chunk of pane.chunks) pane.build(chunk.first);
        return false;
    }
}

export const codeView = async ({address}) => new CodeView(await definitionOf(address));

export async function declarationsView({address}) {
    const definition = await definitionOf(address);
    const text = definition.declarations.replace(/^\/\*[^]*?\*\/\s*/, '');
    const pane = new Pane('div.pane', numbered(cLines(text, {uses : definition.uses})));
    const caption = span('faint', 'The types, functions and data that its C needs');
    pane.element.ondblclick = ({target}) =>
        target.token && target.token.tag && go('declarations', address, target.token.tag);
    // In this view the last part of the place is a struct's tag.
    const start = ({instruction : tag}) => {
        const defines = ({tokens}) => tokens.some((each) => each.tag === tag) && tokens.at(-1).text === '{';
        const index = tag ? pane.lines.findIndex(defines) : -1;
        if (index >= 0) {
            pane.element.scrollTop = (index - 1) * pane.lineHeight;
            pane.row(index).classList.add('chosen');
        }
        pane.buildInSight();
    };
    return {elements : [ functionHeading(definition, caption), pane.element ], definition, start};
}
