// Where the user is: '#VIEW/FUNCTION/INSTRUCTION' in the page's address, so the browser keeps the history.

export function here() {
    const [view, address, instruction] = location.hash.slice(1).split('/');
    return {view, address, instruction};
}

export const link = (view, address, instruction) => `#${[view, address, instruction].filter(Boolean).join('/')}`;

export function go(view, address, instruction) { location.hash = link(view, address, instruction); }

// Moves without a step in the history, and without showing the view again. `state` comes back with that step.
export function settle(view, address, instruction, state) {
    history.replaceState(state, '', link(view, address, instruction));
}

// Leaving for another function keeps the view, if that is one of a function.
export const viewForFunctions = () =>
    ([ 'flow', 'calls', 'declarations' ].includes(here().view) ? here().view : 'code');
