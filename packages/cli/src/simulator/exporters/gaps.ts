import { compiledPolicyOf, type Subject } from '../subject';

/** What only Weirgate's own adapters can do, and so neither nginx nor a lone script. `who` names the target. */
export function adapterGaps(subject: Subject, who: string): string[] {
  const { plans, count } = compiledPolicyOf(subject);
  const gaps: string[] = [];
  if (plans.size > 0 && subject.plan === undefined) {
    gaps.push(
      `${who} does not know a client's plan, so all would get the default one. Export each with --plan.`,
    );
  }
  if (count !== 'all') gaps.push(`${who} counts every request, not only ${count}.`);
  return gaps;
}

/** A file's options that an export for another program leaves behind. */
export function leftOut({ app }: Subject): string[] {
  const names = Object.keys(app?.options ?? {}).map((name) => name.replace(/\W/g, ''));
  return names.length > 0 ? [`Only the policy is here, not the file's ${names.join(', ')}.`] : [];
}

/** Heads a file that has gaps, so that they stay with it wherever it is pasted. */
export const gapWarning = (gaps: readonly string[]): string[] =>
  gaps.length > 0
    ? ['APPROXIMATE. This does not limit as the policy does:', ...gaps.map((gap) => `- ${gap}`), '']
    : [];
