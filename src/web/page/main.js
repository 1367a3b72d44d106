// Shows the view that the page's address names, and hands out the keys.
import {codeView, declarationsView} from './code_view.js';
import {densityView} from './density_view.js';
import {openDialog} from './dialogs.js';
import {byId, make, notice, say, visible} from './dom.js';
import {loadNotes, redo, rename, retype, undo} from './edits.js';
import {callsView, flowView} from './graph_views.js';
import {matchesView} from './matches_view.js';
import {askWhereToGo, showReferences} from './navigate.js';
import {namesView, notesView} from './note_views.js';
import {go, here, settle} from './place.js';
import {definitionOf, functionAt, loadFunctions, program} from './program.js';
import {ask, prepare} from './server.js';
import {fillSidebar, focusSidebar, markInSidebar, startSidebar} from './sidebar.js';

// open(place) gives { elements }, and any of definition, keys, start(place, state), remember() and stop().
const VIEWS = [
    {name : 'code', title : 'Code', open : codeView, isOfFunction : true},
    {name : 'flow', title : 'Flow', open : flowView, isOfFunction : true},
    {name : 'calls', title : 'Calls', open : callsView, isOfFunction : true},
    {name : 'declarations', title : 'Declarations', open : declarationsView, isOfFunction : true},
    {name : 'matches', title : 'Matches', open : matchesView, needs : (about) => about.other},
    {name : 'names', title : 'Names', open : namesView, needs : (about) => about.other || about.library},
    {name : 'notes', title : 'Notes', open : notesView},
    {name : 'density', title : 'Density', open : densityView},
];

const HELP = [
    [ 'g', 'Go to a function or an address' ],
    [ '/', 'Filter the list' ],
    [ 's i f', 'List the strings, the imports or the functions' ],
    [ 'Enter', 'Follow the name under the cursor, as a click on a function does' ],
    [ 'Esc', 'Back' ],
    [ 'Ctrl+Enter', 'Forward' ],
    [ 'x', 'References to the name under the cursor, or to the function' ],
    [ 'n l', 'Rename' ],
    [ 'y', 'Change a type or a prototype' ],
    [ ';', 'Comment' ],
    [ 'Ctrl+Z Ctrl+Shift+Z', 'Undo and redo' ],
    [ '↑ ↓ ← →', 'Move by line and by name' ],
    [ 'Tab', 'Between the C and the instructions' ],
    [ 'Space', 'Between the code and its flow graph' ],
    [ 'c', 'The calls around the function' ],
    [ '+ - 0', 'Zoom a graph, or fit it' ],
    [ 't', 'Light or dark' ],
];

let current = {};
let turn = 0;
let lastFunction = null;

const offeredViews = () => VIEWS.filter((view) => !view.needs || view.needs(program.about));

function switchTo({name, isOfFunction}) {
    const {view, address, instruction} = here();
    if (isOfFunction)
        go(name, lastFunction.address, address === lastFunction.address && view !== 'declarations' && instruction);
    else
        go(name);
}

async function show() {
    const mine = ++turn;
    const kind = offeredViews().find((view) => view.name === here().view) || VIEWS[0];
    if (kind.isOfFunction && !here().address && lastFunction) settle(kind.name, lastFunction.address);
    const place = here();
    lastFunction = functionAt(place.address) || lastFunction;
    for (const tab of byId('views').children) tab.ariaCurrent = String(tab.textContent === kind.title);
    document.title =
        `${kind.isOfFunction && lastFunction ? lastFunction.name : kind.title} · ${byId('file').textContent} · Decant`;
    markInSidebar();
    if (current.stop) current.stop();
    current = {};
    const slow = setTimeout(() => mine === turn && byId('view').replaceChildren(notice('Analysing…')), 400);
    const view = await (async () => kind.open(place))().catch((error) => ({elements : [ notice(error.message) ]}));
    clearTimeout(slow);
    if (mine !== turn) return;
    current = view;
    byId('view').replaceChildren(...view.elements);
    if (view.start) view.start(place, history.state);
    dispatchEvent(new Event('shown'));
}

// Only the views of C can have changed, and they keep their place.
async function showSettled() {
    const shown = current;
    if (!shown.definition) return;
    const {c, declarations} = await definitionOf(shown.definition.address);
    if (shown !== current || (c === shown.definition.c && declarations === shown.definition.declarations)) return;
    if (current.remember) current.remember();
    await show();
}

function setTheme(theme) {
    document.documentElement.dataset.theme = theme;
    document.cookie =
        `decant-theme=${theme}; path=/; max-age=31536000; samesite=strict`; // unlike storage, it outlasts the port
}

function toggleTheme() {
    const theme = document.documentElement.dataset.theme ||
                  (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
    setTheme(theme === 'dark' ? 'light' : 'dark');
}

function showHelp() {
    const rows = HELP.flatMap(
        ([
            keys, words
        ]) => [make('div', null, ...keys.split(' ').map((key) => make('kbd', null, key))), make('div', null, words)]);
    openDialog('dialog', make('h2', null, 'Keys'), make('div.keys', null, ...rows));
}

const wholeFunction = () => ({kind : 'function', ...lastFunction});

const KEYS = {
    g : askWhereToGo,
    '/' : () => focusSidebar(),
    f : () => focusSidebar(0),
    s : () => focusSidebar(1),
    i : () => focusSidebar(2),
    Escape : () => (window.navigation && !window.navigation.canGoBack ? null : history.back()),
    'Ctrl+Enter' : () => history.forward(),
    x : () => showReferences(lastFunction.address),
    n : () => rename(wholeFunction()),
    y : () => retype(wholeFunction()),
    ' ' : () => switchTo(VIEWS[here().view === 'code' ? 1 : 0]),
    c : () => switchTo(VIEWS[2]),
    'Ctrl+z' : undo,
    'Ctrl+Z' : redo,
    'Ctrl+y' : redo,
    t : toggleTheme,
    '?' : showHelp,
};

function onKey(event) {
    const {target} = event;
    if (event.defaultPrevented || event.altKey || target.closest('dialog') || document.querySelector('dialog[open]'))
        return;
    if (target.matches('input')) {
        if (event.key === 'Escape') target.blur();
        return;
    }
    const isForControl = [ 'Enter', ' ', 'Tab' ].includes(event.key) && target.matches('button, a');
    if (isForControl || (event.key === 'Tab' && event.shiftKey)) return;
    const key = (event.ctrlKey || event.metaKey ? 'Ctrl+' : '') + event.key;
    const action = (current.keys || {})[key] || KEYS[key];
    if (action && action() !== false) event.preventDefault();
}

function listen() {
    const buttons =
        {back : 'Escape', forward : 'Ctrl+Enter', go : 'g', undo : 'Ctrl+z', redo : 'Ctrl+y', theme : 't', help : '?'};
    for (const [id, key] of Object.entries(buttons)) byId(id).onclick = KEYS[key];
    // A button that kept the focus after a click would take the keys that are meant for the code.
    addEventListener('click', (event) => event.detail && event.target.matches('button, a') && event.target.blur());
    addEventListener('keydown', onKey);
    addEventListener('popstate', show);
    addEventListener('settled', showSettled);
    addEventListener('edited', () => {
        if (current.remember) current.remember();
        fillSidebar();
        show();
    });
}

async function start() {
    addEventListener('unhandledrejection', (event) => say(event.reason.message, true));
    const [, theme] = document.cookie.match(/\bdecant-theme=(light|dark)/) || [];
    if (theme) setTheme(theme);
    byId('view').append(notice('Analysing…'));
    program.about = await ask('program');
    byId('file').textContent = visible(program.about.file.split('/').pop());
    await Promise.all([ loadFunctions(), loadNotes() ]);
    byId('views').append(...offeredViews().map((view) => make('button', {onclick : () => switchTo(view)}, view.title)));
    lastFunction = program.functions.find((each) => /^w?(Win)?main$/i.test(each.name)) || program.functions[0];
    if (!location.hash && program.about.other) settle('matches');
    listen();
    await startSidebar();
    await show();
    await prepare('strings', '');
    if (lastFunction) await prepare('references', lastFunction.address);
    document.body.dataset.prepared = true;
}

start();
