import {fill, make} from './dom.js';
import {List, matching} from './list.js';

export function openDialog(kind, ...children) {
    const dialog = make(kind, {onclose : () => dialog.remove()}, ...children);
    dialog.onmousedown = (event) => {
        const box = dialog.getBoundingClientRect();
        if (event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom) dialog.close();
    };
    document.body.append(dialog);
    dialog.showModal();
    return dialog;
}

// Asks for a text. If submit(text) fails, the dialog stays and says why.
export function askForText({title, value = '', hint = '', rows = 1, submit}) {
    const input = make(rows > 1 ? 'textarea.mono' : 'input.mono', {value, rows, spellcheck : false, ariaLabel : title});
    const problem = make('p.warning', {role : 'alert'});
    const dialog = openDialog('dialog', make('h2', null, title), input, problem, make('p.faint', null, hint));
    input.select();
    input.onkeydown = async (event) => {
        if (event.key !== 'Enter' || event.shiftKey || event.isComposing || input.readOnly) return;
        event.preventDefault();
        input.readOnly = true;
        try {
            if (input.value !== value) await submit(input.value.trim());
            dialog.close();
        } catch (error) {
            problem.textContent = error.message.replace(/^line \d+: /, '');
            input.readOnly = false;
        }
    };
}

// Asks for one of the items. extra(query) may give more, which come first.
export function askForItem({title, subtitle, items, textOf, cells, open, placeholder = 'Filter', extra = () => []}) {
    const input = make('input.mono', {placeholder, spellcheck : false, ariaLabel : title});
    const list = new List(cells, (item) => {
        dialog.close();
        open(item);
    });
    const dialog =
        openDialog('dialog', make('h2', null, title), make('p.mono.faint', null, subtitle), input, list.element);
    input.oninput = () => list.show(extra(input.value.trim()).concat(matching(items, input.value, textOf)), 0);
    list.takeKeysFrom(input);
    input.oninput();
}

// Each entry is [words, key, action].
export function openMenu(event, entries) {
    const menu = fill(openDialog('dialog.menu'), entries.map(([ words, key, action ]) => {
        const onclick = () => {
            menu.close();
            action();
        };
        return make('button', {onclick}, words, make('kbd', null, key));
    }));
    menu.style.left = `${Math.min(event.x, innerWidth - menu.offsetWidth)}px`;
    menu.style.top = `${Math.min(event.y, innerHeight - menu.offsetHeight)}px`;
}
