import type { Type } from '@nestjs/common';
import { MetadataScanner, type ModulesContainer } from '@nestjs/core';
import { ConfigError } from '@weirgate/core';
import { declarationsOn, readLevel, type Level } from './declarations.js';

export type NestModule = NonNullable<ReturnType<ModulesContainer['get']>>;

/** `'field'` is a GraphQL resolver below the top level; `'event'` is a microservice message that gets no reply. */
export type HandlerKind = 'route' | 'operation' | 'field' | 'socket' | 'message' | 'event';

/** A method as one class serves it. Subclasses share the function of an inherited method, but not the handler. */
export interface Handler {
  readonly type: Type;
  readonly method: object;
  readonly kind: HandlerKind;
  /** What clients call it, as in `Query.search`. Empty for an HTTP route, whose path is known only later. */
  readonly label: string;
  /** The modules that hold its class. */
  readonly modules: readonly NestModule[];
  readonly classLevel: Level;
  readonly methodLevel: Level;
}

export const metadata = <Value>(key: string, holder: object) =>
  Reflect.getMetadata(key, holder) as Value | undefined;

const EVENT_HANDLER = 2;
const text = (pattern: unknown) => (typeof pattern === 'string' ? pattern : JSON.stringify(pattern));

/** Reads the marks that Nest's decorators leave, so that no transport's package has to be loaded. */
function classify(
  type: Type,
  method: object,
  methodName: string,
): Pick<Handler, 'kind' | 'label'> | undefined {
  if (metadata('path', method) !== undefined && metadata('method', method) !== undefined) {
    return { kind: 'route', label: '' };
  }
  if (metadata('websockets:message_mapping', method)) {
    const { namespace, path } =
      metadata<{ namespace?: string | RegExp; path?: string }>('websockets:gateway_options', type) ?? {};
    const port = metadata<number>('port', type);
    const parts = ['WS', port && `:${port}`, path, namespace, text(metadata('message', method))];
    return { kind: 'socket', label: parts.filter(Boolean).join(' ') };
  }
  const messageType = metadata<number>('microservices:handler_type', method);
  if (messageType !== undefined) {
    const patterns = [metadata('microservices:pattern', method)].flat().map(text).join(',');
    return messageType === EVENT_HANDLER
      ? { kind: 'event', label: `EVENT ${patterns}` }
      : { kind: 'message', label: `RPC ${patterns}` };
  }
  const parent =
    metadata<string>('graphql:resolver_type', method) ?? metadata<string>('graphql:resolver_type', type);
  const label = `${parent}.${metadata<string>('graphql:resolver_name', method) ?? methodName}`;
  if (metadata('graphql:resolve_property', method) || metadata('graphql:resolve_reference', method)) {
    return { kind: 'field', label };
  }
  return ['Query', 'Mutation', 'Subscription'].includes(parent ?? '')
    ? { kind: 'operation', label }
    : undefined;
}

function classesIn(modules: ModulesContainer): Map<Type, NestModule[]> {
  const classes = new Map<Type, NestModule[]>();
  for (const module of modules.values()) {
    for (const wrapper of [...module.controllers.values(), ...module.providers.values()]) {
      // A factory's or a value's class shows only in its instance.
      const type = wrapper.isNotMetatype
        ? (wrapper.instance as object | null)?.constructor
        : wrapper.metatype;
      if (typeof type !== 'function' || !type.prototype) continue;
      classes.set(type as Type, [...(classes.get(type as Type) ?? []), module]);
    }
  }
  return classes;
}

/** Every handler of the app, on every transport. Throws for a decorator that could never take effect. */
export function findHandlers(container: ModulesContainer): Handler[] {
  const scanner = new MetadataScanner();
  const handlers: Handler[] = [];
  for (const [type, modules] of classesIn(container)) {
    const classLevel = readLevel(type, type.name);
    const prototype = type.prototype as Record<string, object>;
    for (const name of scanner.getAllMethodNames(prototype)) {
      const method = prototype[name];
      const found = classify(type, method, name);
      if (found) {
        handlers.push({
          ...found,
          type,
          method,
          modules,
          classLevel,
          methodLevel: readLevel(method, `${type.name}.${name}`),
        });
      } else if (declarationsOn(method).some(({ kind }) => kind === 'limit')) {
        throw new ConfigError(
          [`@RateLimit on ${type.name}.${name}`],
          'this method is no route, resolver or message handler, so nothing would be limited. Inject RateLimiterService instead.',
        );
      }
    }
  }
  return handlers;
}
