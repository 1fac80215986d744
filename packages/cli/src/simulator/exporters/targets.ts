import type { Subject } from '../subject';
import { expressSetup, nestSetup } from './frameworks';
import { nginxSetup } from './nginx';
import { redisSetup } from './redis';
import type { Setup } from './text';

interface Target {
  readonly label: string;
  readonly language: string;
  readonly write: (subject: Subject) => Setup;
}

export const TARGETS = {
  express: { label: 'Express', language: 'typescript', write: expressSetup },
  nestjs: { label: 'NestJS', language: 'typescript', write: nestSetup },
  nginx: { label: 'nginx', language: 'nginx', write: nginxSetup },
  redis: { label: 'Redis', language: 'lua', write: redisSetup },
} as const satisfies Record<string, Target>;

export type TargetName = keyof typeof TARGETS;
export const TARGET_NAMES = Object.keys(TARGETS) as TargetName[];
