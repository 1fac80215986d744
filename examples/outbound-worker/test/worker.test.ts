import { startDemoProvider } from '../src/demo-provider';
import { sendInvoices } from '../src/worker';

const invoices = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ id: `i${index}`, cents: 100 }));

let provider: Awaited<ReturnType<typeof startDemoProvider>>;
beforeEach(async () => void (provider = await startDemoProvider()));
afterEach(() => provider.stop());

test('more invoices than the provider takes at once all arrive, and none is refused', async () => {
  expect(await sendInvoices(invoices(30), { providerUrl: provider.url })).toEqual([]);
  expect(provider.counts).toEqual({ requests: 30, accepted: 30 });
}, 30_000);

test('an invoice that the provider does not accept is handed back', async () => {
  const unsent = await sendInvoices(invoices(1), { providerUrl: `${provider.url}elsewhere/` });
  expect(unsent).toEqual([{ invoice: { id: 'i0', cents: 100 }, why: 'status 404' }]);
});
