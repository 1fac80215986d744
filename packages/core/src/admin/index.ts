// The framework-neutral admin API, for adapters. Apps use `adminRouter` or the Nest module's `admin` option.
import type * as Admin from './admin';

export type { AdminHandler, AdminOptions, AdminReply } from './admin';

let loaded: typeof Admin | undefined;
// eslint-disable-next-line @typescript-eslint/no-require-imports -- every app imports this file, and few call it
const admin = () => (loaded ??= require('./admin.js') as typeof Admin);

export const createAdmin: typeof Admin.createAdmin = (...args) => admin().createAdmin(...args);
export const sendAdminReply: typeof Admin.sendAdminReply = (...args) => admin().sendAdminReply(...args);
