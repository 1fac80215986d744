import { contest, startContender } from '../harness/contest';
import { comparison, pick, printHead, printRow, short } from '../harness/report';
import { entriesFor, EXPRESS_RATE_LIMIT, FLEXIBLE, THROTTLER } from './peers';

const PEERS = [FLEXIBLE, EXPRESS_RATE_LIMIT, THROTTLER];

async function speed(): Promise<void> {
  const peers = [FLEXIBLE, EXPRESS_RATE_LIMIT];
  const row = comparison('In memory, in nanoseconds a call; the lead is over rate-limiter-flexible', peers);
  for (const [name, work] of [
    ['10,000 keys', { keys: 10_000 }],
    // A bucket's key lapses once it has refilled: here after 86 s, and in the next two rows at once.
    ['1,000,000 keys', { keys: 1_000_000, limit: 1000 }],
    ['10,000 keys that lapse between calls', { keys: 10_000, limit: 1e9 }],
    ['1,000,000 keys that lapse between calls', { keys: 1_000_000, limit: 1e9 }],
    ['1,000,000 keys that all lapse between turns', { keys: 1_000_000 }],
    ['10,000 UUID keys', { keys: 10_000, keyShape: 'uuid' }],
    ['10,000 keys, three limits', { keys: 10_000, limits: 3 }],
    ['10,000 keys, refused', { keys: 10_000, limit: 1, expect: 'refused' }],
  ] as const) {
    const results = await contest(
      'decisions',
      entriesFor(peers, { inFlight: 1, expect: 'allowed', ...work }),
    );
    row(name, pick(results, 'nanoseconds'), 'less', [FLEXIBLE]);
  }
}

async function size(): Promise<void> {
  const row = comparison('Bytes a key', PEERS);
  for (const keys of [100_000, 1_000_000]) {
    const whole: Record<string, number[]> = {};
    const beside: Record<string, number[]> = {};
    // At ten a day, no key lapses while the store fills.
    for (const [name, settings] of Object.entries(entriesFor(PEERS, { keys, limit: 10 }))) {
      const contender = await startContender('footprint', settings);
      const { bytesPerKey, stringBytes } = await contender.ask('fill');
      contender.stop();
      whole[name] = [bytesPerKey];
      beside[name] = [bytesPerKey - stringBytes];
    }
    row(`${short(keys)} keys, all told`, whole, 'less');
    row(`${short(keys)} keys, beside the key's own string`, beside, 'less');
  }
}

async function flood(): Promise<void> {
  printHead(
    'A flood of distinct keys',
    'Keys so far',
    'Memory in MB',
    'Longest pause in ms',
    'Longest collection in ms',
  );
  const contender = await startContender('footprint', { library: 'weirgate', limit: 10, keys: 2_000_000 });
  for (let millions = 2; millions <= 10; millions += 2) {
    const { megabytes, longestPauseMs, longestCollectionMs } = await contender.ask('flood');
    printRow(`${millions} million`, short(megabytes), short(longestPauseMs), short(longestCollectionMs));
  }
  contender.stop();
}

export async function run(): Promise<void> {
  await speed();
  await size();
  await flood();
}
