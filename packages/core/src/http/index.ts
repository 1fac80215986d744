// The framework-neutral HTTP layer, for adapters and for tools that must read requests as the gate does.
export { compileAccessList, type CompiledAccessList } from './address/access-list';
export { createClientFinder } from './address/client';
export { asError } from './awaitable';
export { checkProxySettings, createGate } from './gate';
export { createInlineGate, type InlineOptions } from './inline';
export { amountFor, sharedAmountFor } from './pricing';
export { compileExemptions, type ExemptionMatcher } from './routing/exemptions';
export { pathOf } from './routing/pattern';
export { compileRoutes, type Route, type RouteTable } from './routing/routes';
export { httpDataEntries, RENAMED_HTTP_OPTIONS } from './schema';
export type * from './types';
