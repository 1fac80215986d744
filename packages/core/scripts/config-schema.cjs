// Turns the valibot schema of configuration files into a JSON Schema for editors.
const { toJsonSchema } = require('@valibot/to-json-schema');

/** Shown on hover, by option name. */
const DESCRIPTIONS = {
  policies: 'Limits by name.',
  edge: 'The flood wall: policies that run first.',
  defaults: 'The policies for every handler.',
  routes: "Costs by route, as in 'GET /search': 5.",
  trustProxy: "Your proxies: CIDRs, 'loopback', 'private', or a hop count.",
  clientIpHeader: 'The header that trusted proxies put the address in. Default: X-Forwarded-For.',
  exempt: 'Paths that are never counted.',
  healthChecks: 'Exempts /health, /healthz and the like. Default: true.',
  allow: 'CIDRs and identities that no limit applies to.',
  deny: 'CIDRs and identities that are refused with 403.',
  headers: "Which rate-limit headers to send. Default: 'ietf'.",
  algorithm: "Default: 'token-bucket'.",
  limit: 'Cost units per window, or slots.',
  window: "A duration with a unit, such as '10s' or '1h', or 'calendar-day' or 'calendar-month'.",
  capacity: "A token bucket's size. Default: limit.",
  by: "Who is counted. In a list, the first one present wins. Default: 'ip'.",
  plans: "Numbers by plan, or 'unlimited'.",
  defaultPlan: 'The plan of a client with no plan or an unknown one.',
  mode: "'shadow' counts but refuses nobody. Default: 'enforce'.",
  warnAt: 'The share of the budget at which the soft warning fires. Default: 0.8.',
  count: "Which outcomes stay charged. Default: 'all'.",
  lockout: 'Each offence locks the client out for 1, 1, 2, 3, 5, 8... times base.',
  onStoreFailure: "Default: 'local', which limits in memory at this instance's share.",
};

/** A lazy schema picks its branch by the value's shape, so one value of each shape finds them all. */
const SHAPES = ['text', 1, false, [], {}, { cost: 1 }];

const NOTHING = { not: {} };
const id = { type: ['string', 'number'] };
const ACCESS_ENTRY = {
  type: ['string', 'object'],
  properties: { ip: { type: 'string' }, user: id, apiKey: id, tenant: id },
  additionalProperties: false,
  minProperties: 1,
  maxProperties: 1,
};

const DURATION = { type: 'string', pattern: '^\\s*(\\d+(\\.\\d+)?\\s*[a-zA-Z]+|calendar-(day|month))\\s*$' };

/** A duration lets a bare number in only to say why it is refused. */
const isDuration = ({ options }) => options.map(({ type }) => type).join() === 'string,number';

const isPossible = (schema) => schema.not === undefined;

function anyOf(branches) {
  const flat = branches.flatMap((branch) => branch.anyOf ?? branch).filter(isPossible);
  const distinct = [...new Map(flat.map((branch) => [JSON.stringify(branch), branch])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? NOTHING);
}

function describe(properties) {
  const possible = Object.entries(properties).filter(([, schema]) => isPossible(schema));
  return Object.fromEntries(
    possible.map(([name, schema]) => [name, { description: DESCRIPTIONS[name], ...schema }]),
  );
}

function overrideSchema({ valibotSchema: schema, jsonSchema }) {
  if (schema.type === 'lazy') {
    const branches = SHAPES.map((shape) => [shape, convert(schema.getter(shape))]);
    // A branch that takes anything is there for just the value that chose it.
    return anyOf(
      branches.map(([shape, branch]) => (Object.keys(branch).length > 0 ? branch : { const: shape })),
    );
  }
  if (schema.type === 'custom') {
    if (schema.check('text')) return ACCESS_ENTRY;
    // A file cannot hold a function.
    return schema.check({}) ? { type: 'object' } : NOTHING;
  }
  if (schema.type === 'union') return isDuration(schema) ? DURATION : anyOf(jsonSchema.anyOf);
  return jsonSchema.properties && { ...jsonSchema, properties: describe(jsonSchema.properties) };
}

/** A pattern cannot carry its flags, and would mean something else without them. */
const overrideAction = ({ valibotAction: { requirement }, jsonSchema }) =>
  requirement?.flags ? { ...jsonSchema, pattern: undefined } : undefined;

/** Checks that JSON Schema cannot express are left to `loadConfig`. */
function convert(schema) {
  const config = { errorMode: 'ignore', overrideSchema, overrideAction };
  const { $schema, definitions, $defs, ...converted } = toJsonSchema(schema, config);
  return converted;
}

function jsonSchemaOf(configSchema) {
  const { properties, ...rest } = convert(configSchema);
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Weirgate configuration',
    ...rest,
    properties: { $schema: { type: 'string' }, ...properties },
  };
}

module.exports = { jsonSchemaOf };
