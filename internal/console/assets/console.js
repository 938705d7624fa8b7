// Pages are plain links and forms. This script sends them to the secret path, and adds what these attributes ask for:
//
//   main[data-stream]    Follow the page's event stream.
//   [data-live][id]      Replace this element's content with the server's, after an event or a change of filter.
//   [data-keep]          Leave this element alone when its surroundings are replaced.
//   form.filters         Apply the form as it is edited, and put it in the address.
//   form[data-inplace]   Post the form without leaving the page, and show the answer's main, or the element that the
//                        attribute names. A button with data-leave posts as usual.
//   [data-focus]         Give this element the focus when it arrives, or with data-focus-within its first control.
//   input[data-text]     Become a textarea if several lines are pasted.
//   [data-press=ID]      Press that button when this control changes.
//   [data-dialog=ID]     Open that dialog. [data-close] closes the one that it is in.
//   [data-copy]          Copy the text of the pre or code beside the button.
//   [data-narrow=ID]     Hide the items of that list that lack this input's text.
'use strict';

const root = document.documentElement;
const byID = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, 'text/html');
if (localStorage.theme) root.dataset.theme = localStorage.theme;

// The server takes the session's cookie only under a secret path, and a browser sends it to no other. That path is
// kept in localStorage, which other ports cannot read. It stays out of links and the address bar, which users share.
const secretPath = /^\/-\/\w+(?=\/)/;
const withSecret = (path) => localStorage.secretPath + path.replace(secretPath, '');
const here = () => location.pathname.replace(secretPath, '') + location.search + location.hash;
const hideSecret = () => history.replaceState(null, '', location.origin + here());
const askedUnder = location.pathname.match(secretPath)?.[0];

if (askedUnder && !('locked' in root.dataset)) localStorage.secretPath = askedUnder;
if (secretPath.test(`${localStorage.secretPath}/`) && localStorage.secretPath !== askedUnder) {
  root.hidden = true;
  root.dataset.loading = '';
  location.replace(withSecret(here()));
} else {
  hideSecret();
}

// follow saves a link the detour through the locked page. So does the history's entry, which keeps its scroll position.
function follow(event) {
  const path = event.target.closest('a[href^="/"]')?.getAttribute('href');
  if (!path || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (path.split('#')[0] !== here().split('#')[0]) history.replaceState(null, '', withSecret(here()));
  location.assign(withSecret(path));
}

document.addEventListener('click', follow);

// morph makes an element like another, and keeps the nodes that stay, with their focus and their scroll position.
// What the user has opened or typed stays too, unless the new element is the answer to that very form.
function morph(old, next, answered) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.hasAttribute('data-keep') || (!answered && old.isEqualNode(next))) return;
  for (const { name } of [...old.attributes]) {
    if (name !== 'open' && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if ((name !== 'open' || answered) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const { value, checked } = next;
  const key = (node) => node.getAttribute?.('id') ?? '';
  const wanted = new Set([...next.children].map(key));
  const keyed = new Map();
  for (const child of [...old.children].filter(key)) {
    if (wanted.has(key(child))) keyed.set(key(child), child);
    else child.remove();
  }
  let at = old.firstChild;
  for (const child of [...next.childNodes]) {
    let match = key(child) ? keyed.get(key(child)) : at && !key(at) ? at : null;
    // Step over stale text, since moving an element would take its focus.
    while (match && at !== match && at?.nodeType === Node.TEXT_NODE) {
      at = at.nextSibling;
      at.previousSibling.remove();
    }
    keyed.delete(key(child));
    if (match?.nodeName !== child.nodeName) match = null;
    if (match && match === at) at = at.nextSibling;
    else old.insertBefore(match ?? child, at);
    if (match) morph(match, child, answered);
  }
  while (at) {
    const stale = at;
    at = at.nextSibling;
    stale.remove();
  }
  if (answered && old.matches('input, select, textarea')) {
    if (old.value !== value) old.value = value;
    if (checked !== undefined) old.checked = checked;
  }
}

function updateRegions(page) {
  for (const next of page.querySelectorAll('[data-live][id]')) {
    if (byID(next.id)) morph(byID(next.id), next, false);
  }
}

function showOffline(reason) {
  if (!byID('offline')) return;
  byID('offline').hidden = !reason;
  byID('offline-reason').textContent = reason;
}

const unreachable = 'The console does not answer. If it has restarted, open its new link.';
let stream, retry;

function disconnect() {
  stream?.close();
  clearTimeout(retry);
  delete root.dataset.connected;
}

// A browser allows six connections to a server, so only a tab that can be seen has a stream.
function connect() {
  disconnect();
  if (document.hidden || !document.querySelector('main[data-stream]')) return;
  stream = new EventSource(withSecret(here()));
  stream.addEventListener('content', (event) => {
    updateRegions(parse(JSON.parse(event.data)));
    showOffline('');
    root.dataset.connected = '';
  });
  stream.addEventListener('problem', (event) => showOffline(JSON.parse(event.data)));
  stream.addEventListener('reload', () => {
    disconnect();
    location.reload();
  });
  stream.addEventListener('error', () => {
    disconnect();
    // Leaving the page ends the stream too, and needs no banner.
    retry = setTimeout(() => {
      showOffline(unreachable);
      connect();
    }, 1500);
  });
}

let loading;

// load fetches a page and hands it to use. A later load cancels an earlier one.
async function load(path, options, use) {
  loading?.abort();
  const mine = (loading = new AbortController());
  root.dataset.loading = '';
  try {
    const response = await fetch(withSecret(path), { ...options, signal: mine.signal });
    const page = parse(await response.text());
    showOffline('');
    use(page, response);
  } catch (error) {
    if (error.name === 'TypeError') showOffline(unreachable);
    else if (error.name !== 'AbortError') throw error;
  } finally {
    if (loading === mine) delete root.dataset.loading;
  }
}

function applyFilters(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ''));
  const url = location.pathname + (query.size ? '?' + query : '');
  disconnect();
  history.replaceState(null, '', url);
  load(url, {}, (page, response) => (response.ok ? updateRegions(page) : location.reload())).then(connect);
}

// focusArrival moves the focus to a new row, or else to the first mistake, or else to what asks for it.
function focusArrival(region, submitter) {
  if (submitter?.hidden && submitter.id) return; // The user is still choosing.
  ['[data-focus-within] :is(input:not([type=hidden]), select, textarea)', '[aria-invalid]', '[data-focus]']
    .map((selector) => region.querySelector(selector)).find(Boolean)?.focus();
}

function postInPlace(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  load(form.getAttribute('action'), { method: 'POST', body }, (page) => {
    if (!page.getElementById('main')) return location.reload();
    const target = form.dataset.inplace || 'main';
    const id = page.getElementById(target) ? target : 'main';
    // A region that is replaced by an answer is otherwise kept.
    const kept = [byID(id), page.getElementById(id)].filter((e) => e.hasAttribute('data-keep'));
    kept.forEach((e) => e.removeAttribute('data-keep'));
    morph(byID(id), page.getElementById(id), true);
    kept.forEach((e) => e.setAttribute('data-keep', ''));
    focusArrival(byID(id), submitter);
  });
}

async function copy(button) {
  const source = button.parentElement.querySelector('pre, code');
  const label = button.querySelector('span');
  try {
    await navigator.clipboard.writeText(source.textContent);
    label.textContent = 'Copied';
  } catch {
    getSelection().selectAllChildren(source);
    label.textContent = 'Selected';
  }
  byID('announcer').textContent = label.textContent;
  setTimeout(() => (label.textContent = 'Copy'), 1500);
}

let typing;

document.addEventListener('input', ({ target }) => {
  if (target.form?.matches('[data-inplace]')) target.form.dataset.edited = '';
  if (target.form?.matches('.filters')) {
    clearTimeout(typing);
    typing = setTimeout(() => applyFilters(target.form), target.type === 'search' ? 150 : 0);
  }
  for (const item of byID(target.dataset.narrow)?.children ?? []) {
    item.hidden = !item.textContent.includes(target.value.trim());
  }
});

document.addEventListener('change', ({ target }) => byID(target.dataset.press)?.click());

// An input would drop the line breaks of what is pasted, such as a certificate.
document.addEventListener('paste', ({ target, clipboardData }) => {
  if (!target.matches?.('input[data-text]') || !clipboardData.getData('text').trim().includes('\n')) return;
  const area = document.createElement('textarea');
  for (const { name, value } of target.attributes) area.setAttribute(name, value);
  Object.assign(area, { value: target.value, rows: 6 });
  area.setSelectionRange(target.selectionStart, target.selectionEnd);
  target.replaceWith(area);
  area.focus();
});

document.addEventListener('submit', (event) => {
  const form = event.target;
  if (form.matches('.filters')) {
    event.preventDefault();
    applyFilters(form);
  } else if (form.method === 'post' && 'posting' in root.dataset) {
    event.preventDefault(); // A second click must not do it twice.
  } else if (form.matches('[data-inplace]') && !event.submitter?.matches('[data-leave]')) {
    event.preventDefault();
    postInPlace(form, event.submitter);
  } else {
    form.setAttribute('action', withSecret(form.getAttribute('action')));
    if (form.method === 'post') root.dataset.posting = root.dataset.loading = '';
  }
});

document.addEventListener('click', ({ target }) => {
  for (const menu of document.querySelectorAll('details.menu[open]')) {
    if (!menu.contains(target)) menu.open = false;
  }
  const button = target.closest('button');
  // What opens at the end of a list that scrolls would otherwise be out of sight.
  const opened = target.closest('.effects summary')?.parentElement;
  if (opened) requestAnimationFrame(() => opened.scrollIntoView({ block: 'nearest' }));
  if (button?.matches('[data-copy]')) copy(button);
  if (button?.matches('[data-close]')) button.closest('dialog').close();
  if (button?.matches('[data-dialog]')) byID(button.dataset.dialog).showModal();
  if (button?.matches('[data-theme-switch]')) {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    root.dataset.theme = (root.dataset.theme ?? system) === 'dark' ? 'light' : 'dark';
    localStorage.theme = root.dataset.theme === system ? '' : root.dataset.theme;
  }
});

document.addEventListener('toggle', ({ target }) => {
  if (target.matches('details.menu[open]')) target.querySelector('input')?.focus();
}, true);

document.addEventListener('keydown', (event) => {
  const menu = document.querySelector('details.menu[open]');
  if (event.key === 'Escape' && menu) {
    menu.open = false;
    menu.querySelector('summary').focus();
  } else if (event.key === '/' && byID('search') && !event.target.matches('input, textarea, select')) {
    event.preventDefault();
    byID('search').focus();
  }
});

document.addEventListener('visibilitychange', connect);
addEventListener('pagehide', disconnect);
addEventListener('beforeunload', () => (root.dataset.loading = ''));
addEventListener('pageshow', () => {
  if (root.hidden) return;
  hideSecret();
  delete root.dataset.loading;
  delete root.dataset.posting;
  connect();
  focusArrival(document);
});
