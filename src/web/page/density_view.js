// The peak density of indirect branches: its plot, and a path that reaches it.
import {make, span, visible} from './dom.js';
import {link} from './place.js';
import {functionAround} from './program.js';
import {askOnce} from './server.js';

const section = (title, ...content) => [make('h2', null, title), ...content];
const cell = (kind, content) => make(`td.${kind}`, null, content);

// Only the program's own steps are links; the others are in its libraries.
function placeCells(step, ownFile) {
    const known = step.file === ownFile && functionAround(step.address);
    const name = known ? make('a.function', {href : link('code', known.address, step.address)}, known.name)
                       : visible(`${step.function || 'Code'} in ${step.file.split('/').pop()}`);
    return [ cell('faint', step.address), cell('place', name) ];
}

function pathTable(steps, ownFile) {
    let branches = 0;
    return make('table', null,
                ...steps.map((step) => make(step.indirect ? 'tr.indirect' : 'tr', null,
                                            cell('number', step.indirect ? ++branches : ''),
                                            ...placeCells(step, ownFile), cell('text', step.instruction))));
}

export async function densityView() {
    const report = await askOnce('density');
    const [ownFile] = report.files;
    const {low, high, window} = report.universal_threshold;
    // The plot holds no text from the file.
    const plot = new DOMParser().parseFromString(report.plot, 'image/svg+xml').documentElement;
    const places =
        report.densest.map((place) => make('tr', null, cell('number', place.peak), ...placeCells(place, ownFile)));
    const caveats =
        [...report.assumptions, ...report.left_out.map((name) => `${name} was not found, and is left out.`) ];
    return {
        elements : [
            make('div.heading', null,
                 make('b', null, `At most ${report.peak} indirect branches in ${report.window} instructions`),
                 span('faint', `${report.returns_peak} returns alone; the universal threshold is ${low} to ${high} in ${
                                   window}`)),
            make('div.report', null,
                 make('div', null, ...section('The peak by window', plot),
                      ...section('The densest places', make('table', null, ...places)),
                      ...section('Assumptions',
                                 make('ul', null, ...caveats.map((text) => make('li', null, visible(text)))))),
                 make('div', null, ...section('A path that reaches the peak', pathTable(report.witness, ownFile)))),
        ],
    };
}
