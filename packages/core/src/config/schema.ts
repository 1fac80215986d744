import { gateEntries, httpDataEntries, RENAMED_HTTP_OPTIONS } from '../http/schema';
import { limiterEntries } from '../limiter/options';
import { policiesSchema } from '../policy/schema';
import { options } from '../policy/validate';

const { mode, instances, ipv6Prefix } = limiterEntries;
const entries = { policies: policiesSchema, ...httpDataEntries, mode, instances, ipv6Prefix };

const IN_CODE = 'This one is set in code, beside the options from the file.';
const IN_A_POLICY = 'It belongs in a named policy, under "policies". Check the indentation.';

/** The options of code that are plain data, by code's own schemas. */
export const configSchema = options(entries, {
  ...RENAMED_HTTP_OPTIONS,
  ...Object.fromEntries([...Object.keys(gateEntries), 'admin'].map((name) => [name, IN_CODE])),
  ...Object.fromEntries(['limit', 'window', 'plans'].map((name) => [name, IN_A_POLICY])),
});
