'use strict';

// The editor is a plain textarea, laid over a copy of its text that has the colours and the line numbers.

const source = one('#source');
const lineParts = /^(\s*(?:- +)*)([\w.$-]+(?=:(?: |$)))?(.*)$/s;
const valueParts = /(\{\{.*?\}\}|(?:^|(?<=\s))#.*$)/;
let savedText = source?.defaultValue;

const span = (className, textContent) => Object.assign(document.createElement('span'), {className, textContent});

function paintLine(text) {
  const [, indent, key = '', value] = lineParts.exec(text);
  const line = Object.assign(document.createElement('div'), {text});
  const parts = value.split(valueParts).map((part, i) => (i % 2 ? span(part[0] === '#' ? 'faint' : 'tag', part) : part));
  line.append(indent, span('name', key), ...parts);
  return line;
}

// paint redraws only the lines between the unchanged start and the unchanged end.
function paint() {
  const copy = one('.editor pre');
  const [old, lines] = [[...copy.children], source.value.split('\n')];
  let [start, end] = [0, 0];
  const shared = Math.min(old.length, lines.length);
  while (start < shared && old[start].text === lines[start]) start++;
  while (end < shared - start && old.at(-1 - end).text === lines.at(-1 - end)) end++;
  old.slice(start, old.length - end).forEach((line) => line.remove());
  for (const text of lines.slice(start, lines.length - end)) copy.insertBefore(paintLine(text), old[old.length - end] ?? null);
  one('#test').elements.text.value = source.value;
  one('#unsaved').hidden = source.value === savedText;
}

function markProblems() {
  all('.editor .marked').forEach((line) => line.classList.remove('marked'));
  for (const button of all('#problems .bad-text [data-go-to]')) one('.editor pre').children[button.dataset.goTo - 1]?.classList.add('marked');
}

const act = async (action, fields) => (await post(`${source.dataset.url}/${action}`, {text: source.value, ...fields})).json();

function showForm(html) {
  const holder = one('#test-fields');
  if (holder.html === html) return;
  const typed = new Map(all('[name]', holder).map((control) => [control.name, control]));
  holder.replaceChildren(parse((holder.html = html)));
  for (const control of all('[name]', holder)) {
    const old = typed.get(control.name);
    if (old?.outerHTML === control.outerHTML) control.replaceWith(old);
    if (old?.name === 'json' && old.value) one('details', holder).open = true;
    if (old === holder.focused) old?.focus();
  }
}

async function check() {
  const text = source.value;
  const review = await act('check');
  if (text !== source.value) return;
  one('#problems').replaceChildren(parse(review.problems));
  markProblems();
  one('#test-fields').focused = document.activeElement;
  if (review.form) showForm(review.form);
}

function tell(text, failed) {
  say(one('#message'), text);
  one('#message').classList.toggle('bad', Boolean(failed));
}

// type goes through the browser's own editing, so that it can be undone.
function type(text, from = source.selectionStart, to = source.selectionEnd) {
  source.focus();
  source.setSelectionRange(from, to);
  document.execCommand('insertText', false, text);
}

async function perform(button, action, fields) {
  if (button.ariaBusy) return;
  button.ariaBusy = 'true';
  const text = source.value;
  try {
    const done = await act(action, fields);
    if (done.text) type(done.text, 0, source.value.length);
    one('#paste').hidden = !done.paste;
    one('#paste pre').textContent = one('#paste button').dataset.copy = done.paste ?? '';
    if (done.file) {
      Object.assign(source.dataset, {file: done.file, version: done.version});
      Object.assign(one('#file-name'), {textContent: done.file, className: 'code'});
      history.replaceState(null, '', done.url);
      one('#describe')?.remove();
      savedText = text;
      paint();
    }
    tell(done.message);
  } catch (error) {
    tell(error.message, true);
  }
  button.ariaBusy = null;
}

const save = () => perform(one('#save'), 'save', {file: source.dataset.file, version: source.dataset.version});

function onEditorKey(event) {
  const {value, selectionStart, selectionEnd} = source;
  const lineStart = value.slice(0, selectionStart).lastIndexOf('\n') + 1;
  const command = event.ctrlKey || event.metaKey;
  if (event.key === 'Enter' && !command && !event.isComposing) {
    const line = value.slice(lineStart, selectionStart);
    type('\n' + ' '.repeat(/^ *(- +)?/.exec(line)[0].length + (line.endsWith(':') ? 2 : 0)));
  } else if (command && (event.key === ']' || event.key === '[')) {
    const lineEnd = (value + '\n').indexOf('\n', selectionEnd);
    const lines = value.slice(lineStart, lineEnd);
    const moved = event.key === ']' ? lines.replace(/^/gm, '  ') : lines.replace(/^ {1,2}/gm, '');
    type(moved, lineStart, lineEnd);
    if (selectionStart !== selectionEnd) source.setSelectionRange(lineStart, lineStart + moved.length);
  } else {
    return;
  }
  event.preventDefault();
}

function goToLine(number) {
  const offset = source.value.split('\n', number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  source.focus({preventScroll: true});
  source.setSelectionRange(offset, offset);
  one('.editor pre').children[number - 1]?.scrollIntoView({block: 'center'});
}

if (source) {
  paint();
  markProblems();
  source.addEventListener('keydown', onEditorKey);
  source.addEventListener('input', () => {
    paint();
    clearTimeout(source.timer);
    source.timer = setTimeout(() => check().catch((error) => tell(error.message, true)), 200);
  });
  one('#save').addEventListener('click', save);
  one('#adopt').addEventListener('click', ({target}) => perform(target, 'adopt'));
  one('#problems').addEventListener('click', ({target}) => target.dataset.goTo && goToLine(Number(target.dataset.goTo)));
  one('#describe')?.addEventListener('submit', ({target: form}) => {
    tell('A model is writing the draft…');
    perform(one('button', form), 'draft', {goal: form.elements.goal.value});
  });
  document.addEventListener('keydown', (event) => {
    if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });
  addEventListener('beforeunload', (event) => source.value === savedText || event.preventDefault());
}
