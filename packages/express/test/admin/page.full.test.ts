import { redisStore } from '@weirgate/core/redis';
import { source as axe } from 'axe-core';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import express from 'express';
import { chromium, type Browser } from 'playwright-core';
import { findProgram } from '../../../../test/support/programs';
import { startRedis } from '../../../../test/support/redis';
import { startApp, stopAll } from './app';

jest.setTimeout(90_000);

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: findProgram('chromium') });
});
afterAll(() => browser.close());
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  await stopAll();
});

async function open(url: string, options = {}) {
  const page = await (await browser.newContext(options)).newPage();
  const requests: string[] = [];
  const faults: string[] = [];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  await page.clock.install();
  await page.goto(url);
  await page.waitForSelector('.policy');
  return { page, requests, faults };
}

const authorize = () => true;
const policies = {
  api: { limit: 3, window: '1h', by: 'user' },
  trial: { limit: 1, window: '1h', by: 'user', mode: 'shadow' },
};

test.each(['/ops', '/ops/'])('at %s it shows the figures, and asks only its own server', async (path) => {
  const { url, visit } = await startApp({ authorize, policies });
  await visit({ user: 'ann' }, 5);
  const { page, requests, faults } = await open(url + path);

  const text = async (selector) => (await page.innerText(selector)).replace(/\s+/g, ' ');
  expect(await text('.policy:has(.enforce)')).toMatch(/^api .* 3\/1h .* Allowed 3 Refused 2 Would refuse 0$/);
  expect(await text('.policy:has(.shadow)')).toMatch(/Allowed 1 Refused 0 Would refuse 4$/);
  expect(await text('#refused tbody')).toMatch(/^ ?user ann api 2 /);
  expect(await text('#wouldRefuse tbody')).toMatch(/^ ?user ann trial 4 /);
  expect((await page.locator('.policy:has(.enforce) path.refused').boundingBox())!.height).toBeGreaterThan(
    10,
  );
  expect(requests).toEqual([url + path, `${url}/ops/status`]);
  expect(faults).toEqual([]);

  await visit({ user: 'ann' });
  await page.clock.runFor(5000);
  await page.waitForSelector('#refused td:text-is("3")');
});

test('identities and names are shown as text, whatever they hold', async () => {
  const name = '<i>api</i>';
  const { url, limiter } = await startApp({
    authorize,
    policies: { [name]: { limit: 0, window: '1h', by: 'user' } },
  });
  const ids = [
    '<img src=x onerror=alert(1)>',
    '</script><script>alert(1)</script>',
    `"'&amp; {{7*7}}`,
    'W'.repeat(128),
  ];
  for (const user of [...ids, 'ann\u202e\n']) await limiter.consume(name, { user });
  const { page, faults, requests } = await open(`${url}/ops`, { viewport: { width: 360, height: 700 } });

  expect((await page.locator('bdi').allTextContents()).sort()).toEqual([...ids, 'ann\\u{202e}\\u{a}'].sort());
  expect(await page.textContent('h3')).toBe(name);
  expect(await page.locator('main :is(img, i, script)').count()).toBe(0);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  expect([faults, requests.length]).toEqual([[], 2]);
});

test('the browser enforces the content security policy', async () => {
  const [own, other] = [await startApp({ authorize }), await startApp()];
  const { page } = await open(`${own.url}/ops`);
  await expect(page.evaluate('document.body.innerHTML = "<b>"')).rejects.toThrow('TrustedHTML');
  await expect(page.evaluate(`fetch("${other.url}", { mode: "no-cors" })`)).rejects.toThrow(
    'Failed to fetch',
  );
});

test.each(['light', 'dark'])('is readable in a %s scheme', async (colorScheme) => {
  const { url, visit } = await startApp({ authorize, policies });
  await visit({ user: 'ann' }, 5);
  const { page } = await open(`${url}/ops`, { colorScheme });
  const [red] = String(await page.evaluate('getComputedStyle(document.body).backgroundColor')).match(/\d+/)!;
  expect(Number(red) < 128).toBe(colorScheme === 'dark');
  await page.evaluate(axe);
  expect(await page.evaluate('axe.run().then(({ violations }) => violations.map(({ id }) => id))')).toEqual(
    [],
  );
});

test('says when the store is down, and when the figures are stale', async () => {
  const redis = await startRedis();
  try {
    const { url, stop } = await startApp({ authorize, store: redisStore(redis.url, { timeout: '5s' }) });
    const { page } = await open(`${url}/ops`);
    expect(await page.innerText('#summary')).toContain('Healthy');
    await redis.stop();
    await page.clock.runFor(5000);
    await page.waitForSelector('#alert:has-text("The store is down")');
    expect(await page.innerText('#summary')).toContain('Down');
    await stop();
    await page.clock.runFor(5000);
    await page.waitForSelector('#alert:has-text("Not up to date")');
  } finally {
    await redis.stop();
  }
});

test("a page on another origin cannot use the operator's browser, even where CORS lets it in", async () => {
  const cors = (req, res, next) => {
    res.set({ 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' });
    return req.method === 'OPTIONS' ? res.end() : next();
  };
  const { url, visit } = await startApp({ authorize, before: [cors, express.urlencoded()] });
  const form = `<form method="post" action="${url}/ops/block"><input name="user" value="ann">
    <input name="duration" value="1h"><button>Go</button></form>`;
  const other = createServer((_, res) => res.setHeader('content-type', 'text/html').end(form)).listen(
    0,
    '127.0.0.1',
  );
  await once(other, 'listening');
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}`);
    const init = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: '{"user":"ann","duration":"1h"}',
    };
    expect(
      await page.evaluate(`fetch("${url}/ops/block", ${JSON.stringify(init)}).then((r) => r.status)`),
    ).toBe(403);
    const [response] = await Promise.all([page.waitForResponse(`${url}/ops/block`), page.click('button')]);
    expect(response.status()).toBe(403);
    expect(await visit({ user: 'ann' })).toEqual([200]);
  } finally {
    other.close();
    other.closeAllConnections();
  }
});
