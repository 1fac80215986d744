import { parseTextLine, REQUEST_LINE } from './text-format';
import { parseTime } from './time';
import type { LineParser } from './types';

/** Where nginx, Caddy, Traefik, Envoy, pino-http, Fastify, Cloudflare, Google Cloud and ECS put things, best first. */
const USUAL_NAMES = {
  time: `time timestamp ts @timestamp time_iso8601 msec time_local start_time StartUTC EdgeStartTimestamp
    datetime date`,
  ip: `remote_addr ip client_ip clientIp clientip remoteAddress remoteAddr remote_address remote_ip
    req.remoteAddress req.ip request.client_ip request.remote_ip request.remote_addr ClientHost ClientIP
    downstream_remote_address httpRequest.remoteIp client.ip source.ip client`,
  forwarded: `http_x_forwarded_for x_forwarded_for x-forwarded-for xff req.headers.x-forwarded-for
    request.headers.X-Forwarded-For request_X-Forwarded-For`,
  method: `method request_method req.method request.method RequestMethod ClientRequestMethod
    httpRequest.requestMethod http.request.method verb`,
  path: `request_uri path url req.url request.uri request.url request uri RequestPath ClientRequestURI
    httpRequest.requestUrl url.path url.original`,
  status: `status statusCode status_code res.statusCode response_code DownstreamStatus EdgeResponseStatus
    httpRequest.status http.response.status_code`,
  user: 'user user_id userId remote_user user.id req.user.id ClientUsername',
  apiKey: 'api_key_id apiKeyId api_key apiKey',
  tenant: 'tenant tenant_id tenantId',
  plan: 'plan user.plan req.user.plan',
};

export type Field = keyof typeof USUAL_NAMES;
export type FieldNames = Partial<Record<Field, string>>;
export const FIELDS = Object.keys(USUAL_NAMES) as Field[];

type Json = Record<string, unknown>;

/** One place where a field may be: a top-level key, then the keys below it. */
interface Place {
  readonly field: Field;
  readonly key: string;
  readonly below: readonly string[];
}

/** A dotted name is a path into objects, or a key with dots in it. */
function placesOf(field: Field, name: string): Place[] {
  const [key, ...below] = name.split('.');
  return [{ field, key, below }, ...(below.length > 0 ? [{ field, key: name, below: [] }] : [])];
}

/** Servers write a dash or nothing for a missing value, and Caddy writes each header as a list. */
function textOf(value: unknown): string | undefined {
  if (typeof value === 'string') return value === '' || value === '-' ? undefined : value;
  if (typeof value === 'number') return String(value);
  return Array.isArray(value) && typeof value[0] === 'string' ? value.join(',') : undefined;
}

function firstOf<Value>(record: Json, places: Place[], read: (value: unknown) => Value | undefined) {
  for (const { key, below } of places) {
    let value = record[key];
    for (const step of below) value = (value as Json | null | undefined)?.[step];
    const found = read(value);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** pino-http repeats the request on every line that its handler logs. Only the last has the response. */
const isHandlerMessage = ({ req, res, msg }: Json) =>
  res === undefined && msg !== undefined && (req as Json | null | undefined)?.id !== undefined;

/** Reads one JSON object a line. `names` replace the usual names of their fields. */
export function jsonLineParser(names: FieldNames): LineParser {
  const everyPlace = FIELDS.flatMap((field) =>
    (names[field] === undefined ? USUAL_NAMES[field].split(/\s+/) : [names[field]]).flatMap((name) =>
      placesOf(field, name),
    ),
  );
  const unseenKeys = new Set(everyPlace.map(({ key }) => key));
  /** Only the places whose top-level key this log has used, so that a line costs a few look-ups, not a hundred. */
  const placesInUse = () =>
    Object.fromEntries(
      FIELDS.map((field) => [
        field,
        everyPlace.filter((at) => at.field === field && !unseenKeys.has(at.key)),
      ]),
    ) as Record<Field, Place[]>;
  let places = placesInUse();

  const parse: LineParser = (line) => {
    let record: Json;
    try {
      record = JSON.parse(line) as Json;
    } catch {
      return 'not one whole JSON object on a line';
    }
    // Docker's json-file driver wraps each line of a container's output.
    if (typeof record.log === 'string' && record.stream !== undefined) {
      return (record.log.startsWith('{') ? parse : parseTextLine)(record.log.trimEnd());
    }
    if (isHandlerMessage(record)) return "a handler's message, not a request";
    for (const key in record) if (unseenKeys.delete(key)) places = placesInUse();

    const timeMs = firstOf(record, places.time, parseTime);
    if (timeMs === undefined)
      return 'no field holds an ISO 8601, log-style or Unix time; name one with --time-field';
    const addresses = firstOf(record, places.ip, textOf);
    if (addresses === undefined) return 'no field holds the address; name one with --ip-field';
    const lastComma = addresses.lastIndexOf(',');
    const path = firstOf(record, places.path, textOf);
    const request = path === undefined || path[0] === '/' ? null : REQUEST_LINE.exec(path);
    return {
      timeMs,
      peer: addresses.slice(lastComma + 1).trim(),
      forwardedFor: lastComma < 0 ? firstOf(record, places.forwarded, textOf) : addresses.slice(0, lastComma),
      method: request?.[1] ?? firstOf(record, places.method, textOf)?.toUpperCase(),
      target: request?.[2] ?? path,
      malformed:
        request === null &&
        path?.[0] !== '/' &&
        names.path === undefined &&
        typeof record.request === 'string',
      status: firstOf(record, places.status, (value) => Number(value) || undefined) ?? 0,
      user: firstOf(record, places.user, textOf),
      apiKey: firstOf(record, places.apiKey, textOf),
      tenant: firstOf(record, places.tenant, textOf),
      plan: firstOf(record, places.plan, textOf),
    };
  };
  return parse;
}
