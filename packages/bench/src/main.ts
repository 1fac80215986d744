// `npm run bench` runs the headline suites; `npm run bench -- all`, or a list of names, runs others.
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { findProgram } from './harness/servers';

const HEADLINE = ['redis', 'memory', 'http'];
const SUITES = [
  ...HEADLINE,
  'algorithms',
  'requests',
  'features',
  'start-up',
  'shedding',
  'client',
  'replay',
];

async function main(asked: string[]): Promise<void> {
  const names = asked.length === 0 ? HEADLINE : asked.includes('all') ? SUITES : asked;
  const unknown = names.find((name) => !SUITES.includes(name));
  if (unknown !== undefined)
    throw new Error(`There is no suite "${unknown}". Use all, or any of: ${SUITES.join(', ')}.`);
  const redis = /v=(\S+)/.exec(
    execFileSync(findProgram('redis-server'), ['--version'], { encoding: 'utf8' }),
  )?.[1];
  console.log(
    `${cpus().length} cores of ${cpus()[0].model.trim()}, Node ${process.versions.node}, Redis ${redis}`,
  );
  for (const name of names) {
    const suite = (await import(`./suites/${name}.js`)) as { run: () => Promise<void> };
    await suite.run();
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
