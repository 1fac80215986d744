import fc from 'fast-check';
import { weirgate } from './run-command';
import { repeat, replayTools } from './sample-logs';

const { file, replay } = replayTools();

test('reports peaks and suggests a limit that spares the crowd but not the scraper', async () => {
  const crowd = Array.from({ length: 199 }, (_, client) =>
    repeat(client < 150 ? 4 : 10, (index) => ({ ip: `203.0.113.${client}`, at: client + 5 * index })),
  );
  const scraper = repeat(900, (index) => ({ ip: '192.0.2.1', at: Math.floor(index / 5) }));
  const log = crowd.join('') + scraper + repeat(500, { ip: '10.0.0.1', request: 'GET /healthz' });
  const survey = await replay(log);
  expect(survey).toMatchObject({
    keys: 200,
    exempt: 500,
    peaks: { p50: 4, p99: 10, max: 300 },
    suggestion: { limit: 15, window: '1m' },
    clientsAtRisk: 1,
  });
  expect(survey.clients[0]).toMatchObject({ client: '192.0.2.1', requests: 900, peak: 300, burst: 5 });

  const printed = (await weirgate(['replay', file('access.log', log)])).stdout;
  const config = file('suggested.yaml', /^ *policies:\n(?: {6}.*\n)+/m.exec(printed)![0]);
  const tried = await replay(log, undefined, '--config', config);
  expect(tried.clients).toMatchObject([{ client: '192.0.2.1' }]);
});

test('even without headroom, the suggestion refuses nobody whom it said it would spare', async () => {
  const hit = fc.record({
    at: fc.nat(200),
    ip: fc.constantFrom('192.0.2.1', '192.0.2.2'),
    count: fc.integer({ min: 1, max: 9 }),
  });
  const property = fc.asyncProperty(fc.array(hit, { minLength: 1, size: 'medium' }), async (hits) => {
    const log = hits.map(({ count, ...rest }) => repeat(count, rest)).join('');
    const { suggestion, clientsAtRisk } = await replay(log, undefined, '--headroom', '1');
    expect(clientsAtRisk).toBe(0);
    expect(await replay(log, { policies: { api: suggestion } })).toMatchObject({ refused: 0 });
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('counts by user and over another window when asked', async () => {
  const log = repeat(30, (at) => ({ at, user: 'ann', ip: `203.0.113.${at}` }));
  expect(await replay(log, undefined, '--by', 'user', '--window', '10s')).toMatchObject({
    clients: [{ client: 'user ann', peak: 10 }],
    suggestion: { window: '10s', by: 'user' },
  });
});
