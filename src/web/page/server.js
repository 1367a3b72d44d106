// Questions to the server, with its progress shown while one takes long.
import {say} from './dom.js';

const PROGRESS_INTERVAL = 300;

async function request(path, options) {
    const response = await fetch(`api/${path}`, options).catch(() => {
        throw new Error('The workbench has stopped. Your edits are saved; run `decant serve` again.');
    });
    if (response.headers.get('Content-Type') !== 'application/json') throw new Error(await response.text());
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
}

async function withProgress(pending) {
    let waiting = true;
    let hasSpoken = false;
    const timer = setInterval(async () => {
        const [work] = await request('progress').catch(() => []);
        if (!waiting) return;
        hasSpoken = true;
        say(work ? `Analysing: ${work.phase}, ${Math.floor(100 * work.done / work.total)}%` : 'Analysing…');
    }, PROGRESS_INTERVAL);
    try {
        return await pending;
    } finally {
        waiting = false;
        clearInterval(timer);
        if (hasSpoken) say('');
    }
}

export const ask = (route, subject) =>
    withProgress(request(subject ? `${route}?of=${encodeURIComponent(subject)}` : route));
// So that the server has the answers at hand by the time that they are wanted.
export const prepare = (route, subject) => request(`${route}?of=${encodeURIComponent(subject)}`).catch(() => {});
export const postQuietly = (route, body = {}) => request(route, {method : 'POST', body : JSON.stringify(body)});
export const post = (route, body) => withProgress(postQuietly(route, body));

const kept = new Map();

// For an answer that edits do not change.
export async function askOnce(route) {
    if (!kept.has(route)) kept.set(route, await ask(route));
    return kept.get(route);
}
