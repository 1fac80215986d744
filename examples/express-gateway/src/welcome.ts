import { demoAccountsAreOn } from './accounts';

export function printWelcome(port: number): void {
  const url = `http://127.0.0.1:${port}`;
  console.log(`Listening on port ${port}, counting in ${process.env.REDIS_URL ? 'Redis' : 'memory'}.`);
  if (!demoAccountsAreOn()) return;
  console.log(`
The DEMO ACCOUNTS are on, and their secrets are public. NODE_ENV=production turns them off.

The free plan's bucket holds 20 and a search costs 5, so this shows 200 four times and then 429:
  for i in 1 2 3 4 5; do curl -s -o /dev/null -w '%{http_code}\\n' ${url}/search; done
The refusal says which limit was hit and when to come back:
  curl -si -w '\\n' ${url}/search
A pro key has a bucket of its own:
  curl -si -w '\\n' -H 'x-api-key: demo-key-pro' ${url}/search

Stop with Ctrl-C.`);
}
