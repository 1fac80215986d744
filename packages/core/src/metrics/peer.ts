import { WeirgateError } from '../support/errors';

/** Loads an optional peer on first use, so that an app needs only the metrics library that it chose. */
export function loadPeer<Module>(name: string, load: () => Module): Module {
  try {
    return load();
  } catch (cause) {
    throw new WeirgateError(
      'WEIRGATE_MISSING_PEER',
      `${name} could not be loaded. Run: npm install ${name}`,
      { cause },
    );
  }
}
