import type { Platform } from '../apps/types';
import { useApps } from '../harness';
import { addresses } from './addresses';
import { callers } from './callers';
import { costs } from './costs';
import { exemptions } from './exemptions';
import { outcomes } from './outcomes';
import { refusals } from './refusals';
import { responses } from './responses';
import { slots } from './slots';
import { soak } from './soak';
import { stages } from './stages';

const BEHAVIOURS = {
  addresses,
  callers,
  exemptions,
  costs,
  stages,
  responses,
  refusals,
  outcomes,
  slots,
  soak,
};

/** What every adapter must do, on every framework. */
export function describeHttpBehaviour(platform: Platform): void {
  const start = useApps(platform);
  for (const [name, declare] of Object.entries(BEHAVIOURS)) describe(name, () => declare(start));
}
