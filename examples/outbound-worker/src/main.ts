import { randomUUID } from 'node:crypto';
import { startDemoProvider } from './demo-provider';
import { sendInvoices } from './worker';

async function main() {
  const provider = await startDemoProvider();
  const invoices = Array.from({ length: 100 }, (_, index) => ({ id: randomUUID(), cents: 100 + index }));

  console.log(`Sending ${invoices.length} invoices to a provider that allows 20 a second...`);
  const startMs = performance.now();
  const unsent = await sendInvoices(invoices, { providerUrl: provider.url, redisUrl: process.env.REDIS_URL });
  const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
  provider.stop();

  const { requests, accepted } = provider.counts;
  console.log(`It accepted ${accepted} in ${seconds} s and refused ${requests - accepted}.`);
  for (const { invoice, why } of unsent) console.error(`Not sent: ${invoice.id} (${why})`);
  if (unsent.length > 0) process.exitCode = 1;
}

main().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
});
