import { createPacedFetch, WaitError } from 'weirgate/client';
import { redisStore } from 'weirgate/redis';

export interface Invoice {
  id: string;
  cents: number;
}

export interface WorkerSettings {
  providerUrl: string;
  /** Workers that share a Redis share the provider's limit and its cooldowns. */
  redisUrl?: string;
}

/** Sends every invoice as fast as the provider allows, and returns those that are left for another time. */
export async function sendInvoices(invoices: Invoice[], { providerUrl, redisUrl }: WorkerSettings) {
  const billing = createPacedFetch({
    name: 'billing',
    limit: 20, // The provider's own numbers.
    window: '1s',
    concurrency: 10,
    store: redisUrl ? redisStore(redisUrl) : undefined,
  });

  const unsent: { invoice: Invoice; why: string; retryAfterMs?: number }[] = [];
  async function send(invoice: Invoice) {
    try {
      const response = await billing(new URL('invoices', providerUrl), {
        method: 'POST',
        // Without this key, a POST is not sent again after a 503.
        headers: { 'content-type': 'application/json', 'idempotency-key': invoice.id },
        body: JSON.stringify(invoice),
      });
      await response.body?.cancel();
      if (!response.ok) unsent.push({ invoice, why: `status ${response.status}` });
    } catch (error) {
      const retryAfterMs = error instanceof WaitError ? error.retryAfterMs : undefined;
      unsent.push({ invoice, why: String(error), retryAfterMs });
    }
  }

  // They all queue at once and go out in order.
  await Promise.all(invoices.map(send));
  await billing.close();
  return unsent;
}
