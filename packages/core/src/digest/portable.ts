// `#digest` everywhere but on Node. A browser's own hash is asynchronous, and a decision in memory is not.
import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';

export const hexOf = (bytes: Uint8Array): string => bytesToHex(bytes);

export const sha256Hex = (text: string): string => bytesToHex(sha256(text));
