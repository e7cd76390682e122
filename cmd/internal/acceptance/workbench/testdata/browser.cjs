// Plays a story in headless Chromium: node browser.cjs STORY ARGUMENTS…
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const {existsSync} = require('node:fs');
const {chromium} = require('playwright-core');

const sees = (page, selector, hasText) => page.locator(selector, {hasText}).first().waitFor();

async function findAFailedCall(page) {
  await page.selectOption('[name=status]', 'error');
  await page.getByRole('button', {name: 'Filter'}).press('Enter');
  await page.waitForURL(/calls\?status=error$/);
  await sees(page, '.chart', '1 error');
  assert.equal(await page.locator('a.row').count(), 1);
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  await sees(page, '#result .string', 'no/such/folder');
}

async function viewHostileResult(page, call) {
  await page.goto(call);
  await sees(page, '#result .string', '<script>window.ran=1</script>');
  for (const image of await page.locator('#result img').all()) await image.scrollIntoViewIfNeeded();
  await page.waitForFunction(() => [...document.querySelectorAll('#result img')].filter((image) => image.naturalWidth).length === 2);
  const download = page.waitForEvent('download');
  await page.evaluate((svg) => location.assign(svg), `${call}/result/file?ref=2`);
  await download;
  assert.equal(await page.evaluate(() => window.ran), undefined);
}

async function unfoldLargeResult(page) {
  await page.click('a.row:text("user__big")');
  await sees(page, '#result .number', '0.10');
  await page.click('#result .more:text("19,901 more")');
  await sees(page, '#result .more', '19,801 more');
  await page.click('#result .array > div > details:last-of-type > summary');
  await page.click('#result .array > div > details:last-of-type > summary');
  await page.locator('#result .number:text-is("199")').waitFor({state: 'attached'});
  assert.ok(await page.locator('#result *').count() < 5000);
}

async function followALinkOnAnotherSite(page, link) {
  await page.goto('about:blank');
  await page.setContent(`<a href="${link}">link</a>`);
  const first = page.waitForResponse(link);
  await page.click('a');
  assert.equal((await first).status(), 401);
  await sees(page, '#queues', 'Queues');
}

async function draftTestAndSaveATool(page) {
  await page.fill('[name=goal]', 'double a number');
  await page.keyboard.press('Enter');
  await page.fill('[name="in.n"]', '9223372036854775807');
  await page.keyboard.press('Enter');
  await sees(page, '#outcome .number', '9223372036854775807');
  assert.ok(!existsSync('.graph/tools/double.yaml'));

  await page.locator('#source').press('Control+End');
  await page.keyboard.type('x');
  await sees(page, '#problems .bad-text', 'Line');
  await page.keyboard.press('Backspace');
  await sees(page, '#problems', 'No problems');
  assert.equal(await page.inputValue('[name="in.n"]'), '9223372036854775807');
  await page.keyboard.press('Control+s');
  await sees(page, '#message', 'Saved');

  await page.click('#adopt');
  await sees(page, '.editor pre', 'output_schema');
  await page.click('#save');
  await sees(page, '#message', 'Saved');
  await page.click('#adopt');
  await sees(page, '#paste pre', 'twice');
}

async function runAPlan(page) {
  await page.click('nav >> text=Tools and plans');
  await page.click('text=plans/mark.yaml');
  await page.waitForURL(/edit\/plan/);
  await page.keyboard.press('Control+Enter');
  await sees(page, '.prompt', 'Which file?');
  await sees(page, '.steps tr:has(.ok)', 'first');
  await page.keyboard.type('marked');
  await page.keyboard.press('Enter');
  await sees(page, '.prompt', 'Run user__touch?');
  assert.ok(!existsSync('marked'));
  await page.reload();
  await page.click('text=A run waits for you');
  await page.getByRole('button', {name: 'Run it'}).press('Enter');
  await sees(page, '#outcome .string', 'marked');
  assert.ok(existsSync('marked'));
}

const stories = {
  async calls(page, root, token, hostile) {
    await page.goto(root);
    await page.fill('[name=token]', token);
    await page.keyboard.press('Enter');
    await page.waitForURL(/calls$/);
    const base = page.url().replace(/calls$/, '');
    execFileSync('graph', ['tool', 'test', 'user__echo', '--input', 'say=live']);
    await sees(page, '#calls', '"live"');
    await findAFailedCall(page);
    await viewHostileResult(page, base + hostile);
    await page.goto(`${root}~somebody-else/calls`);
    await unfoldLargeResult(page);
    await followALinkOnAnotherSite(page, `${base}workers`);
  },
  async editor(page, link) {
    await page.goto(link);
    await draftTestAndSaveATool(page);
    await runAPlan(page);
  },
};

async function play(story, ...args) {
  const browser = await chromium.launch({executablePath: process.env.CHROMIUM, args: ['--disable-gpu', '--disable-quic']});
  try {
    const page = await browser.newPage();
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(new URL(args[0]).origin) || faults.push(request.url()));
    await stories[story](page, ...args);
    assert.deepEqual(faults, []);
    console.log('played', story);
  } finally {
    await browser.close();
  }
}

play(...process.argv.slice(2));
