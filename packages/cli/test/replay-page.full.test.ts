import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import { findProgram } from '../../../test/support/programs';
import { weirgate } from './run-command';
import { perMinute, repeat, replayTools } from './sample-logs';

const { file, configArgs } = replayTools();
const HOSTILE = 'GET /</script><img/src=x/onerror=alert(1)>';
let browser: Browser;

jest.setTimeout(120_000);
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: findProgram('chromium'), args: ['--disable-gpu'] });
});
afterAll(() => browser?.close());

/** Runs in the page: how many of a chart's pixels are the strong blue of a bar. */
function barPixels(canvas) {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((blue, index) => index % 4 === 2 && blue - data[index - 2] > 100).length;
}

test.each([
  [
    'a replay',
    repeat(600, (at) => ({ at, request: HOSTILE })),
    { policies: { api: perMinute(30) } },
    1,
    HOSTILE,
  ],
  ['a survey of a single instant', repeat(3, { user: '<b>ann' }), undefined, 2, 'user <b>ann'],
])(
  'the page of %s draws its charts, asks for nothing and fits a phone',
  async (_, log, config, charts, cell) => {
    const report = file('report.html');
    const args = config ? configArgs(config) : ['--by', 'user'];
    expect((await weirgate(['replay', file('access.log', log), ...args, '--html', report])).code).toBe(0);

    const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
    const events: string[] = [];
    page.on('request', (request) => events.push(request.url()));
    page.on('console', (message) => events.push(message.text()));
    page.on('pageerror', (error) => events.push(error.message));
    await page.goto(pathToFileURL(report).href);

    const canvases = await page.locator('canvas').all();
    expect(canvases).toHaveLength(charts);
    for (const canvas of canvases) expect(await canvas.evaluate(barPixels)).toBeGreaterThan(1000);
    expect(await page.locator('td').allTextContents()).toContain(cell);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
    expect(events).toEqual([pathToFileURL(report).href]);
  },
);
