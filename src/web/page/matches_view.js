// The functions of two files in pairs, and the C of one pair side by side.
import {counted, make, notice, span, visible} from './dom.js';
import {cLines, Pane} from './highlight.js';
import {List, matching} from './list.js';
import {link, settle} from './place.js';
import {definitionOf, nameAt, program} from './program.js';
import {ask, askOnce} from './server.js';

export function evidenceText(items = [], mark = '') {
    return items.map(({kind, text, count}) => mark + (text === null       ? counted(count, kind)
                                                      : kind === 'string' ? `"${visible(text)}"`
                                                                          : `${kind} ${visible(text)}`));
}

const nameA = ({a}) => (a ? nameAt(a.address, a.name) : '');
const nameB = ({b}) => (b ? visible(b.name) : '');
const keyOf = ({a, b}) => (a ? a.address : `other-${b.address}`);

function cells(pair) {
    const details = pair.inlined_into ? [ `inlined into ${visible(pair.inlined_into.name)}` ]
                                      : [...evidenceText(pair.removed, '− '), ...evidenceText(pair.added, '+ ') ];
    return [
        span(`badge.${pair.change}`, pair.change === 'none' ? 'same' : pair.change),
        span('column.mono', nameA(pair)),
        span('column.mono', nameB(pair)),
        span('grow.faint', details.join(', ')),
        span('faint', pair.a && pair.b ? `${Math.floor(100 * pair.similarity)}%` : ''),
    ];
}

// The numbers of the lines that a unified diff removes, and of those that it adds, from 0.
function changedLines(hunks) {
    const changed = [ new Set(), new Set() ];
    let at = [ 0, 0 ];
    for (const line of hunks.split('\n')) {
        const header = line.match(/^@@ -(\d+)\S* \+(\d+)/);
        const side = '-+'.indexOf(line[0]);
        if (header)
            at = [ header[1] - 1, header[2] - 1 ];
        else if (side >= 0)
            changed[side].add(at[side]++);
        else
            at = at.map((number) => number + 1);
    }
    return changed;
}

// Both texts, with gaps that keep the lines that they share level.
function align(texts, changed) {
    const sources = texts.map((text) => (text ? cLines(text) : []));
    const sides = [ [], [] ];
    for (const at = [ 0, 0 ]; at[0] < sources[0].length || at[1] < sources[1].length;) {
        const differs = [ 0, 1 ].map((side) => at[side] < sources[side].length &&
                                               (changed[side].has(at[side]) || !texts[1 - side]));
        for (const side of [0, 1]) {
            const isAbsent = (!differs[side] && differs[1 - side]) || at[side] >= sources[side].length;
            const classes = isAbsent ? '.absent' : differs[side] ? [ '.removed', '.added' ][side] : '';
            sides[side].push({
                tokens : isAbsent ? [] : sources[side][at[side]++],
                margin : isAbsent ? '' : String(at[side]),
                classes
            });
        }
    }
    return sides;
}

async function comparisonOf({a, b}) {
    if (a && b) return ask('comparison', a.address);
    return {
        a : a && (await definitionOf(a.address)).c,
        b : b && (await ask('other-function', b.address)).c,
        hunks : ''
    };
}

class MatchesView {
    constructor(pairs) {
        this.pairs = pairs;
        this.list = new List(cells, (pair) => this.open(pair));
        this.titles = make('div.heading');
        this.panes = make('div.panes');
        const filter = make('input', {type : 'search', placeholder : 'Filter', ariaLabel : 'Filter the matches'});
        filter.oninput = () =>
            this.list.show(matching(pairs, filter.value, (pair) => `${nameA(pair)} ${nameB(pair)} ${pair.change}`));
        this.list.takeKeysFrom(filter);
        const count = (...kinds) => pairs.filter((pair) => kinds.includes(pair.change)).length;
        const summary = `${pairs.length - count('none', 'added', 'removed')} changed, ${count('removed')} removed, ` +
                        `${count('added')} added, ${count('none')} the same`;
        this.elements = [
            make('div.heading', null, make('b', null, summary),
                 span('grow.faint', '↑ ↓ choose a pair; j and k go from change to change'), filter),
            make('div.matches', null, this.list.element),
            this.titles,
            this.panes,
        ];
        const move = (key) => () => this.list.press(key) && this.list.press('Enter');
        this.keys =
            {ArrowDown : move('ArrowDown'), ArrowUp : move('ArrowUp'), j : () => this.jump(1), k : () => this.jump(-1)};
    }

    start({address}) {
        this.list.show(this.pairs, Math.max(this.pairs.findIndex((pair) => keyOf(pair) === address), 0));
        this.list.press('Enter');
    }

    async open(pair) {
        this.wanted = pair;
        settle('matches', keyOf(pair));
        const title = (path, name, href) => make('span.side-title', null, make('a.mono.function', href && {href}, name),
                                                 span('faint', ` ${name ? 'in' : 'Not in'} ${visible(path)}`));
        this.titles.replaceChildren(title(program.about.file, nameA(pair), pair.a && link('code', pair.a.address)),
                                    title(program.about.other, nameB(pair)));
        const comparison = await comparisonOf(pair).catch((error) => ({error}));
        if (this.wanted !== pair) return;
        if (comparison.error)
            this.panes.replaceChildren(notice(comparison.error.message));
        else
            this.compare(comparison);
    }

    compare({a, b, hunks}) {
        this.sides = align([ a, b ], changedLines(hunks)).map((lines) => new Pane('div.pane', lines));
        const [left, right] = this.sides.map((pane) => pane.element);
        left.onscroll = () => (right.scrollTop = left.scrollTop);
        right.onscroll = () => (left.scrollTop = right.scrollTop);
        this.panes.replaceChildren(left, right);
        const {lines} = this.sides[0];
        this.changes = lines.flatMap((line, i) => (line.classes && !(i && lines[i - 1].classes) ? [ i ] : []));
        this.change = -1;
        this.jump(1);
    }

    jump(direction) {
        this.change = (this.change + direction + this.changes.length) % this.changes.length;
        for (const pane of this.sides) {
            pane.reveal(this.changes[this.change] || 0);
            pane.buildInSight();
        }
    }
}

export const matchesView = async () => new MatchesView(await askOnce('matches'));
