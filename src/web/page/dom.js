// Making elements. Strings only ever become text nodes, so nothing from the file can become markup.

export const byId = (id) => document.getElementById(id);

// `kind` is a tag and its classes, as in 'span.faint.mono'. Children that are false or null are left out.
export function make(kind, properties, ...children) {
    const [tag, ...classes] = kind.split('.');
    const element = Object.assign(document.createElement(tag), properties);
    if (classes.length) element.className = classes.join(' ');
    element.append(...children.filter((child) => child || child === 0));
    return element;
}

export const span = (classes, text) => make(`span.${classes}`, null, text);
export const button = (text, onclick, kind = 'button') => make(kind, {onclick}, text);
export const notice = (text) => make('p.notice', null, text);
export const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

// Unlike spreading, this takes any number of children.
export function fill(parent, children) {
    for (const child of children) parent.append(child);
    return parent;
}

// With escapes for the characters that are invisible or would reorder their neighbours.
export function visible(text) {
    return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
                        (character) => ({'\n' : '\\n', '\t' : '\\t', '\r' : '\\r'})[character] ||
                                       `\\u{${character.codePointAt(0).toString(16)}}`);
}

export function say(text, isError) { byId('status').replaceChildren(span(isError ? 'warning' : 'faint', text)); }
