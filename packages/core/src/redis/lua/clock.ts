/** The server's time. Read once per script: some servers freeze it, and others do not. */
export function readMicros(): number {
  // Both are text, which Lua's arithmetic reads in half the time that `tonumber` takes.
  const time = redis.call<number[]>('TIME');
  return time[0] * 1_000_000 + time[1];
}
