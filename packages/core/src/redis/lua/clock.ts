/** The server's time. Read once per script: some servers freeze it, and others do not. */
export function readMicros(): number {
  const time = redis.call<string[]>('TIME');
  return tonumber(time[0])! * 1_000_000 + tonumber(time[1])!;
}
