// The framework-neutral admin API, for adapters. Apps use `adminRouter` or the Nest module's `admin` option.
export { createAdmin, sendAdminReply, type AdminHandler, type AdminOptions, type AdminReply } from './admin';
