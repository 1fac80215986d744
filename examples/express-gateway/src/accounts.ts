// DEMO ACCOUNTS. Every secret here is public. Replace the three look-ups with your own, on hashed secrets.

export interface Account {
  id: string;
  plan: string;
}

/** Off in production, unless DEMO_ACCOUNTS=on asks for them. */
export const demoAccountsAreOn = () =>
  process.env.DEMO_ACCOUNTS ? process.env.DEMO_ACCOUNTS === 'on' : process.env.NODE_ENV !== 'production';

function findDemo(matches: (plan: string) => boolean): Account | undefined {
  const plan = demoAccountsAreOn() ? ['free', 'pro', 'enterprise'].find(matches) : undefined;
  return plan ? { id: `demo-${plan}`, plan } : undefined;
}

/** The login and its limit share this, so that no other spelling of an account earns more guesses. */
export const accountName = (email: unknown) =>
  typeof email === 'string' ? email.normalize('NFKC').trim().toLowerCase() : undefined;

export const findApiKey = (secret: string) => findDemo((plan) => secret === `demo-key-${plan}`);

export const findUser = (authorization?: string) =>
  findDemo((plan) => authorization === `Bearer demo-token-${plan}`);

export interface Credentials {
  email?: unknown;
  password?: unknown;
}

/** Returns a bearer token, or undefined if the credentials are wrong. */
export function logIn({ email, password }: Credentials = {}): string | undefined {
  const account = findDemo(
    (plan) => accountName(email) === `${plan}@example.com` && password === 'demo-password',
  );
  return account && `demo-token-${account.plan}`;
}
