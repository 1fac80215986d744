import { parseAddress } from '@weirgate/core/internal';
import { parseTime } from './time';
import type { LogEntry, Problem } from './types';

/** A method and a target that a server would route. */
export const REQUEST_LINE = /^([A-Z][A-Z_-]{1,19}) +((?:[/*]|[hH][tT]{2}[pP][sS]?:)\S*)/;

const QUOTED = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
/** The request ends at the first unescaped quote that a status follows; old servers left quotes in it raw. */
const REQUEST_AND_STATUS = /([^"\\]*(?:(?:\\.|")[^"\\]*)*?)" (\d{3}|-)(?: |$)/y;
/** After the status: the size, the referrer, the user agent, then nginx's usual `"$http_x_forwarded_for"`. */
const FORWARDED_FOR = new RegExp(String.raw`\S+ ${QUOTED} ${QUOTED} "([^"]*)"`, 'y');
/** Nearly every line, in one pass. The first word may be a virtual host, which starts with a letter or has a port. */
const PLAIN_LINE =
  /^(?:(?:[a-z][\w.-]*|[\w.-]+:\d+) )?([\w.:]+) - (\S+) \[([^[\]]+)\] "([A-Z]{3,7}) (\/[^\s"\\]*) HTTP\/[\d.]+" (\d{3}) /;
const HAS_ADDRESS = /\d\.\d+\.\d+\.\d|:[\da-f]*:/i;

interface Head {
  peer: string;
  forwardedFor: string | undefined;
  user: string | undefined;
}

/** What stands before the time: the address, the ident and the user, perhaps after a virtual host or a list of hops. */
function readHead(line: string, end: number): Head {
  const words = line.slice(0, end).trim().replaceAll(', ', ',').split(/ +/);
  // The user's name is the client's own text, so nothing after the ident's dash is taken for the address.
  const ident = words.indexOf('-', 1);
  const at = ident > 0 && words.length - ident > 1 ? ident - 1 : Math.max(0, words.length - 3);
  const hops = words[at].split(',');
  const before = words[at - 1] ?? '';
  // A virtual host may be an address too, but it comes with a port.
  if (before.includes(',') || (!/[.\]]\d*:\d+$/.test(before) && parseAddress(before))) hops.unshift(before);
  const user = words.slice(Math.max(at + 2, words.lastIndexOf('-') + 1)).join(' ');
  return { peer: hops.pop()!, user, forwardedFor: hops.join(',') || undefined };
}

function trailingForwardedFor(line: string, afterStatus: number): string | undefined {
  // Most lines have no third quoted field, which is quicker to see than to match.
  const second = line.indexOf('" "', afterStatus);
  if (second < 0 || !line.includes('" "', second + 3)) return undefined;
  FORWARDED_FOR.lastIndex = afterStatus;
  const field = FORWARDED_FOR.exec(line)?.[1];
  return field !== undefined && HAS_ADDRESS.test(field) ? field : undefined;
}

function entryOf(
  head: Head,
  time: string,
  method: string | undefined,
  target: string | undefined,
  status: string,
): LogEntry | Problem {
  const timeMs = parseTime(time);
  if (timeMs === undefined) return 'the time is not like [10/Oct/2026:13:55:36 +0000]';
  const { peer, forwardedFor, user } = head;
  return {
    timeMs,
    peer,
    forwardedFor,
    method,
    target,
    malformed: target === undefined,
    status: +status || 0,
    user: user === '-' || user === '""' || user === '' ? undefined : user,
    apiKey: undefined,
    tenant: undefined,
    plan: undefined,
  };
}

/** The common and combined formats of nginx and Apache. Further fields at the end are ignored. */
export function parseTextLine(line: string): LogEntry | Problem {
  const plain = PLAIN_LINE.exec(line);
  if (plain) {
    const head = {
      peer: plain[1],
      user: plain[2],
      forwardedFor: trailingForwardedFor(line, plain[0].length),
    };
    return entryOf(head, plain[3], plain[4], plain[5], plain[6]);
  }
  const timeEnd = line.indexOf('] "');
  const timeStart = timeEnd < 0 ? -1 : line.lastIndexOf(' [', timeEnd);
  if (timeStart < 0) return 'not in the common, combined or JSON format';
  REQUEST_AND_STATUS.lastIndex = timeEnd + 3;
  const rest = REQUEST_AND_STATUS.exec(line);
  if (!rest) return 'no status follows the request';
  const head = readHead(line, timeStart);
  head.forwardedFor ??= trailingForwardedFor(line, REQUEST_AND_STATUS.lastIndex);
  const request = REQUEST_LINE.exec(rest[1]);
  return entryOf(head, line.slice(timeStart + 2, timeEnd), request?.[1], request?.[2], rest[2]);
}
