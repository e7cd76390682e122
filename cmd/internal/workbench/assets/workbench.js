'use strict';

// The server renders everything, so a user's JSON is never parsed here and its numbers stay exact.

const base = new URL(document.baseURI).pathname;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function say(element, text) {
  element.textContent = text;
  element.hidden = !text;
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error('The workbench does not answer. Is graph still running?');
  });
  if (!response.ok) throw Object.assign(new Error((await response.text()).trim()), {status: response.status});
  return response;
}

const get = async (url) => (await request(url)).text();

function post(url, fields) {
  const headers = {'Graph-Csrf': localStorage.getItem('csrf ' + base)};
  return request(url, {method: 'POST', headers, body: new URLSearchParams(fields)});
}

function parse(html) {
  const template = document.createElement('template');
  template.innerHTML = html;
  return template.content;
}

// asSent is the markup that an element came with, before anything was typed, unfolded or loaded in it.
const asSent = new WeakMap();

// swap replaces only those children that differ, and gives the focus back.
function swap(container, html) {
  const focused = container.contains(document.activeElement) && document.activeElement.getAttribute('href');
  const before = [...container.children];
  const after = [...parse(html).children].map((next) => {
    const inParts = 'parts' in next.dataset;
    const shell = inParts ? next.cloneNode() : next;
    asSent.set(shell, shell.outerHTML);
    const same = before.findIndex((old) => asSent.get(old) === asSent.get(shell));
    const [element] = same < 0 ? [shell] : before.splice(same, 1);
    if (inParts) swap(element, next.innerHTML);
    else if (same < 0) [element, ...all('*', element)].filter((part) => part.dataset.load).forEach(load);
    return element;
  });
  before.forEach((old) => old.remove());
  after.forEach((element, i) => container.children[i] === element || container.insertBefore(element, container.children[i] ?? null));
  if (focused && !container.contains(document.activeElement)) one(`[href="${CSS.escape(focused)}"]`, container)?.focus({preventScroll: true});
}

async function load(element) {
  element.ariaBusy = 'true';
  try {
    swap(element, await get(element.dataset.load));
  } catch (error) {
    element.replaceChildren(Object.assign(document.createElement('p'), {className: 'banner bad', textContent: error.message}));
  }
  element.ariaBusy = null;
}

// keepLive asks less often for what takes long, so that an open tab is no load on a long and busy log.
async function keepLive(element) {
  for (let seen = '', cost = 0; ;) {
    await pause(Math.max(Number(element.dataset.every), seen && Math.min(20 * cost, 10000)));
    const selection = getSelection();
    const inUse = !selection.isCollapsed && element.contains(selection.anchorNode);
    if (document.hidden || inUse || ('pausable' in element.dataset && !one('#live').checked)) continue;
    try {
      const began = performance.now();
      const response = await request(element.dataset.live, {headers: {'Graph-Seen': seen}});
      cost = performance.now() - began;
      seen = response.headers.get('Graph-Seen') ?? '';
      if (response.status !== 204) swap(element, await response.text());
      say(one('#offline'), '');
    } catch (error) {
      say(one('#offline'), error.message);
    }
  }
}

// follow shows a run until it ends, or another takes its place.
async function follow(panel) {
  const turn = (panel.turn = Symbol());
  for (let next, shown; (next = one('[data-next]', panel)?.dataset.next);) {
    const prompt = one('.prompt', panel);
    // No button gets the focus, so that a key meant for something else agrees to nothing.
    if (prompt && prompt !== shown && document.activeElement.id !== 'source') (one('textarea, select, input', prompt) ?? prompt).focus();
    shown = prompt;
    try {
      await pause(50);
      const html = await get(next);
      if (panel.turn !== turn) return;
      swap(panel, html);
    } catch (error) {
      say(one('#offline'), error.message);
      if (error.status) return;
      await pause(2000);
    }
  }
}

async function submit(form, submitter) {
  if (form.ariaBusy) return;
  const problem = one('[data-problem]', form) ?? one('#offline');
  form.ariaBusy = 'true';
  try {
    const response = await post(form.dataset.post, new FormData(form, submitter));
    say(problem, '');
    if (form.dataset.into) {
      const panel = document.getElementById(form.dataset.into);
      swap(panel, await response.text());
      follow(panel);
    }
  } catch (error) {
    say(problem, error.message);
  }
  form.ariaBusy = null;
}

const queryOf = (form) => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

async function search(form) {
  const query = queryOf(form);
  history.replaceState(null, '', `${form.action}?${query}`);
  const html = await get(`${form.dataset.search}?${query}`);
  if (String(queryOf(form)) === String(query)) swap(one('#found'), html);
}

async function showMore(button) {
  if (button.ariaBusy) return;
  button.ariaBusy = 'true';
  try {
    const piece = parse(await get(button.dataset.more));
    const next = document.activeElement === button && piece.lastElementChild;
    button.replaceWith(piece);
    if (next) next.focus({preventScroll: true});
  } catch (error) {
    button.textContent = error.message;
    button.ariaBusy = null;
  }
}

async function copy(text) {
  const toast = one('#toast');
  try {
    await navigator.clipboard.writeText(text);
    toast.textContent = text.includes('\n') ? 'Copied' : `Copied ${text}`;
  } catch {
    toast.textContent = 'The browser allows no copying here';
  }
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => toast.replaceChildren(), 2000);
}

function moveAmongRows(step) {
  const rows = all('a.row');
  rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
}

function onKey(event) {
  const {key, target} = event;
  const command = event.ctrlKey || event.metaKey;
  if (event.isComposing || event.altKey) return;
  if (key === 'Enter' && (command || (target.matches('[data-line]') && !event.shiftKey))) {
    const form = target.closest('form') ?? one('#test');
    if (!event.repeat && !target.matches('.prompt')) form?.requestSubmit(target.matches('button[name=choice]') ? target : one('button', form));
  } else if (target.matches('input:not([type=checkbox]), textarea, select')) {
    if (key === 'Escape') target.blur();
    return;
  } else if (command) {
    return;
  } else if (key === 'j' || key === 'k') {
    moveAmongRows(key === 'j' ? 1 : -1);
  } else {
    const bound = all('[data-key]').find((element) => element.dataset.key === key);
    if (!bound) return;
    bound.focus();
    bound.click();
  }
  event.preventDefault();
}

document.addEventListener('keydown', onKey);

document.addEventListener('click', async (event) => {
  const {target} = event;
  const button = target.closest('button');
  // The next prompt takes the place of the last one so fast that a double click would answer both.
  if (event.detail > 1 && button?.closest('.prompt')) event.preventDefault();
  else if (button?.dataset.more) showMore(button);
  else if (button?.dataset.copy) copy(button.dataset.copy);
  else if (button?.matches('[data-sign-out]')) await post('sign-out').finally(() => location.reload());
  else if (!target.closest('a, button') && getSelection().isCollapsed) target.closest('tr')?.querySelector('a.row')?.click();
});

document.addEventListener('toggle', ({target}) => {
  const unloaded = target.open && one(':scope > div > [data-more]:only-child', target);
  if (unloaded) showMore(unloaded);
}, true);

document.addEventListener('submit', (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.dataset.post) submit(form, event.submitter);
  else if (form.dataset.search) one('a.row')?.focus();
  else if ('filters' in form.dataset) location.assign(`${form.action}?${queryOf(form)}`.replace(/\?$/, ''));
});

one('[data-search]')?.addEventListener('input', ({currentTarget: form}) => {
  clearTimeout(form.timer);
  form.timer = setTimeout(() => search(form).catch((error) => say(one('#offline'), error.message)), 120);
});

all('[data-live] > *, #run > *').forEach((element) => asSent.set(element, element.outerHTML));
all('[data-load]').forEach(load);
all('[data-live]').forEach(keepLive);
all('#run').forEach(follow);
