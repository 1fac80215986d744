// The framework-neutral HTTP layer, for adapters and for tools that must read requests as the gate does.
export { compileAccessList, type CompiledAccessList } from './address/access-list';
export { createClientFinder } from './address/client';
export { createGate } from './gate';
export { createInlineGate, type InlineOptions } from './inline';
export { middlewareFor, type Next } from './middleware';
export { sharedAmountFor } from './pricing';
export { compileExemptions, type ExemptionMatcher } from './routing/exemptions';
export { pathOf } from './routing/pattern';
export { compileRoutes, type Route, type RouteTable } from './routing/routes';
export { httpDataEntries } from './schema';
export type * from './types';
