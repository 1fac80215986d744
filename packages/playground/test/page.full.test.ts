import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { TARGETS, VARIANT_NAMES } from '@weirgate/cli/simulator';
import { source as axeSource } from 'axe-core';
import express from 'express';
import { chromium, type Browser, type Page } from 'playwright-core';
import { freePort } from '../../../test/support/ports';
import { startServer } from '../../../test/support/processes';
import { findProgram } from '../../../test/support/programs';
import { run, subjectOf } from '../src/run';
import { DEFAULTS, fromFragment } from '../src/settings';

const cwd = resolve(__dirname, '..');
const built = mkdtempSync(join(tmpdir(), 'weirgate-playground-'));
let browser: Browser;
let server;
let home: string;
let page: Page;
let requested: string[];
let faults: string[];

jest.setTimeout(120_000);

beforeAll(async () => {
  const env = { ...process.env, NODE_ENV: 'production' };
  execFileSync('npm', ['exec', '--no', '--', 'vite', 'build', '--outDir', built], {
    cwd,
    env,
    stdio: 'pipe',
  });
  server = express().use('/some/sub/path', express.static(built)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  home = `http://127.0.0.1:${server.address().port}/some/sub/path/`;
  browser = await chromium.launch({ executablePath: findProgram('chromium'), args: ['--disable-gpu'] });
});

afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  expect(faults).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  server?.close();
  rmSync(built, { recursive: true });
});

beforeEach(() => void ([requested, faults] = [[], []]));

async function open(address: string, options = {}) {
  page = await browser.newPage({
    viewport: { width: 1320, height: 900 },
    permissions: ['clipboard-read', 'clipboard-write'],
    ...options,
  });
  page.on('request', (request) => requested.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  await page.goto(address);
  await page.locator('#timeline [data-figure=served] b').waitFor();
}

const figures = async (name: string, within = '#timeline') =>
  (await page.locator(`${within} [data-figure=${name}] b`).allTextContents()).map((text) =>
    Number(text.replace(',', '')),
  );
const title = () => page.locator('#timeline-title').textContent();
const choose = (name: string) => page.getByRole('radio', { name, exact: true }).check();

async function copied(button: string) {
  await page.locator(button).click();
  await page.locator(button, { hasText: 'Copied' }).waitFor();
  return page.evaluate('navigator.clipboard.readText()') as Promise<string>;
}

/** Whether the timeline holds a pixel of that outcome's colour in the legend. */
const painted = (label: string) =>
  page.evaluate(`(() => {
    const key = [...document.querySelectorAll('#legend li')].find((item) => item.textContent === '${label}');
    const [r, g, b] = getComputedStyle(key, '::before').backgroundColor.match(/\\d+/g).map(Number);
    const canvas = document.querySelector('#arrivals');
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).includes(((255 << 24) | (b << 16) | (g << 8) | r) >>> 0);
  })()`);

test('loads its own three files from a sub-path, and nothing more however it is used', async () => {
  await open(home);
  for (const radio of await page.getByRole('radio').all()) await radio.check();
  expect(requested.map((url) => url.replace(home, '').replace(/-.*\./, '.')).sort()).toEqual([
    '',
    'assets/index.js',
    'assets/style.css',
  ]);
});

test('runs straight from disk', async () => {
  await open(pathToFileURL(join(built, 'index.html')).href);
  expect(await figures('served')).toEqual([run(DEFAULTS, DEFAULTS.algorithm).summary.served]);
});

test('runs under the development server', async () => {
  const port = await freePort();
  const args = ['run', 'dev', '--', '--host', '127.0.0.1', '--port', String(port), '--strictPort'];
  const vite = await startServer('npm', args, { cwd, ready: /ready in/ });
  try {
    await open(`http://127.0.0.1:${port}/`);
    expect(await title()).toBe('Token bucket, 60 per 10 s');
    await page.close();
  } finally {
    await vite.stop();
  }
});

test('shows the boundary burst, with the same figures as in Node', async () => {
  await open(home);
  await choose('Fixed window');
  await choose('Boundary burst');
  expect(await figures('mostInWindow')).toEqual([120]);
  await page.getByRole('button', { name: 'Sliding log' }).click();
  expect(await figures('mostInWindow')).toEqual([60]);
  const settings = fromFragment('pattern=boundary');
  expect(await figures('served', '#variants')).toEqual(
    VARIANT_NAMES.map((name) => run(settings, name).summary.served),
  );
});

test('paints only the outcomes that happened', async () => {
  await open(home);
  const outcomes = () => Promise.all(['Refused', 'Queued', 'Locked out'].map(painted));
  expect(await outcomes()).toEqual([true, false, false]);
  await choose('Leaky bucket');
  expect(await outcomes()).toEqual([true, true, false]);
  await choose('Escalating lockout');
  expect(await outcomes()).toEqual([false, false, true]);
});

test('plays the minute, and stops on the whole of it', async () => {
  await open(home);
  const [whole] = await figures('served');
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(3_600_000);
  await page.locator('#play').dispatchEvent('click');
  await page.clock.fastForward(5000);
  const [half] = await figures('served');
  expect(half).toBeGreaterThan(whole / 3);
  expect(half).toBeLessThan(whole);
  await page.clock.fastForward(6000);
  expect([await figures('served'), await page.locator('#play').textContent()]).toEqual([
    [whole],
    'Play the minute',
  ]);
});

test('works by keyboard alone', async () => {
  await open(home);
  const press = async (keys: string) => {
    for (const key of keys.split(' ')) await page.keyboard.press(key);
  };
  await press('Tab Tab Tab ArrowRight Tab ArrowRight');
  expect(await page.getByRole('radio', { name: 'Burst', exact: true }).isChecked()).toBe(true);
  await press('Tab Tab ArrowRight Tab End');
  expect(await title()).toBe('Leaky bucket, 61 per 30 s');
  await press('Tab Tab Tab Tab Tab Tab Tab Tab Tab Enter');
  expect(await title()).toBe('Fixed window, 61 per 30 s');
  await press('Tab Tab Tab Tab ArrowRight');
  expect(await page.locator('#code').textContent()).toContain("from 'weirgate/nestjs'");
});

test.each(Object.values(TARGETS))(
  'copies the $label set-up for what is on screen',
  async ({ label, write }) => {
    await open(home);
    await page.getByRole('slider', { name: 'Capacity' }).fill('25');
    await choose(label);
    expect(await copied('#copy')).toBe(write(subjectOf({ ...DEFAULTS, capacity: 25 }, 'token-bucket')).text);
  },
);

test('says when nginx cannot do what is on screen', async () => {
  await open(`${home}#target=nginx`);
  expect(await page.getByRole('note').isVisible()).toBe(false);
  await choose('Sliding log');
  expect(await page.getByRole('note').textContent()).toContain('no sliding log');
});

test('a link, and the address bar, bring back the same screen', async () => {
  await open(home);
  await choose('Escalating lockout');
  await page.getByRole('slider', { name: 'Rate' }).fill('30.5');
  await page.getByRole('button', { name: 'Shuffle traffic' }).click();
  const screen = await page.locator('main').innerText();
  const link = await copied('#share');
  await page.waitForURL(link);
  await open(link);
  expect(await page.locator('main').innerText()).toBe(screen);
});

test('junk in the address is harmless, on arrival and later', async () => {
  await open(`${home}?limit=%#algorithm=<img src=x>&limit=<b>&window=1e999&rate=-1&target=__proto__&%E0%A4`);
  expect(await title()).toBe('Token bucket, 60 per 10 s');
  await page.goto(page.url().replace(/#.*/, '#limit=99999&window=0.001&rate=1e9&pattern=herd'));
  await page.getByRole('heading', { name: 'Token bucket, 300 per 1 s' }).waitFor();
});

test('follows the system theme until the button overrides it, charts included', async () => {
  await open(home, { colorScheme: 'dark' });
  const ink = () => page.evaluate('getComputedStyle(document.body).color');
  const dark = await ink();
  await page.getByRole('button', { name: 'Dark theme', pressed: true }).click();
  expect(await ink()).not.toBe(dark);
  expect(await painted('Served')).toBe(true);
});

test.each([
  [320, 'light'],
  [375, 'dark'],
  [768, 'dark'],
  [1320, 'light'],
])('at %i pixels in %s, nothing overflows and axe finds no fault', async (width, colorScheme) => {
  await open(`${home}#algorithm=lockout&target=nginx&limit=300&window=1&rate=100`, {
    viewport: { width, height: 800 },
    colorScheme,
  });
  const overflowing = `[...document.querySelectorAll('html, .card, .figures')].filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className)`;
  expect(await page.evaluate(overflowing)).toEqual([]);
  await page.evaluate(axeSource);
  expect(
    await page.evaluate(
      'axe.run().then(({ violations }) => violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`))',
    ),
  ).toEqual([]);
});
