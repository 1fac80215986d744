// Stored format 1. One string holds all that a policy knows of one client: a record for each plan in use, and one
// for a penalty. Compiled to Lua too.

export const FORMAT_VERSION = 1;
/** The version, then seven little-endian doubles: the variant, the expiry, and the fields of a `State` or a `Penalty`. */
export const RECORD_LAYOUT = '<Bddddddd';
export const RECORD_BYTES = 57;
export const PENALTY_VARIANT = 0;
