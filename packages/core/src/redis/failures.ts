import { messageOf, WeirgateError } from '../support/errors';

/** Faults that no amount of waiting mends, each with its fix. */
const MISCONFIGURATIONS: readonly (readonly [RegExp, string])[] = [
  [/^(WRONGPASS|NOAUTH)|invalid (username-)?password/, 'Check the user name and password.'],
  [
    /^NOPERM|can't (run|access)|ACL failure/,
    'Give the user +@scripting +@read +@write +time on the keys under the prefix.',
  ],
  [
    /unknown (\w+ )?command|scripting is disabled/i,
    'Weirgate needs Redis 6.2 or later, or Valkey, with Lua scripts allowed.',
  ],
  [/^ERR.*syntax error/, 'Weirgate needs Redis 6.2 or later.'],
  [/^(MOVED|CROSSSLOT)/, 'This server is part of a Cluster: pass an ioredis Cluster to redisStore().'],
  [/DB index is out of range|SELECT is not allowed/, 'Check the database number.'],
  [/^DENIED/, 'The server is in protected mode: give it a password.'],
  [
    /certificate|wrong version number/i,
    "Check the TLS settings: rediss:// for TLS, and the server's certificate authority.",
  ],
  [/^(Protocol error|Unknown RESP type)/, 'Check the host and port: this does not look like Redis.'],
];

/** Gives a coded error for a fault of configuration, and any other as it is. */
export function classify(error: unknown): Error {
  if (error instanceof WeirgateError) return error;
  // A failure to connect to any of a host's addresses has a code and no message.
  const message = messageOf(error) || String((error as { code?: string }).code);
  const fix = MISCONFIGURATIONS.find(([pattern]) => pattern.test(message))?.[1];
  // Never the cause itself: ioredis attaches the failed command to it, and AUTH holds the password.
  if (fix === undefined) return new Error(message);
  return new WeirgateError(
    'WEIRGATE_STORE_MISCONFIGURED',
    `Redis cannot be used: ${message.split(', with args')[0].slice(0, 200)} ${fix}`,
  );
}
