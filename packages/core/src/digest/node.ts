// `#digest` on Node, whose own hash is several times quicker than one in JavaScript.
import { createHash } from 'node:crypto';

export const hexOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex');

export const sha256Hex = (text: string): string => createHash('sha256').update(text).digest('hex');
