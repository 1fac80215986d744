import {
  ConfigurableModuleBuilder,
  Inject,
  Module,
  Optional,
  type ConfigurableModuleAsyncOptions,
  type DynamicModule,
  type NestModule,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { ENFORCER } from './enhancers/enforcer.js';
import { RATE_LIMIT_OPTIONS, type RateLimitModuleOptions } from './options.js';
import { createRuntime, RUNTIME, type Runtime } from './runtime.js';
import { RateLimiterService } from './service.js';

export type RateLimitModuleAsyncOptions = ConfigurableModuleAsyncOptions<
  RateLimitModuleOptions,
  'createRateLimitOptions'
>;

const { ConfigurableModuleClass: OptionsModule } = new ConfigurableModuleBuilder<RateLimitModuleOptions>({
  optionsInjectionToken: RATE_LIMIT_OPTIONS,
})
  .setFactoryMethodName('createRateLimitOptions')
  .build();

function withOptions({ imports, providers = [] }: Partial<DynamicModule>): DynamicModule {
  return {
    module: RateLimitModule,
    global: true,
    imports: imports ?? [],
    providers: [
      ...providers,
      {
        provide: RUNTIME,
        useFactory: createRuntime,
        inject: [RATE_LIMIT_OPTIONS, ModulesContainer, ApplicationConfig, HttpAdapterHost],
      },
      { provide: ENFORCER, useFactory: ({ enforcer }: Runtime) => enforcer, inject: [RUNTIME] },
      {
        provide: RateLimiterService,
        useFactory: ({ gate }: Runtime) => new RateLimiterService(gate.limiter),
        inject: [RUNTIME],
      },
    ],
    exports: [RateLimiterService, ENFORCER],
  };
}

/** Importing `forRoot()` or `forRootAsync()` once is all the set-up. The module is global. */
@Module({})
export class RateLimitModule implements NestModule, OnModuleInit, OnApplicationShutdown {
  /** A feature module that imports the bare class gets an instance without a runtime, which does nothing. */
  constructor(@Optional() @Inject(RUNTIME) private readonly runtime?: Runtime) {}

  static forRoot(options: RateLimitModuleOptions = {}): DynamicModule {
    return withOptions({ providers: [{ provide: RATE_LIMIT_OPTIONS, useValue: options }] });
  }

  static forRootAsync(options: RateLimitModuleAsyncOptions = {}): DynamicModule {
    const hasSource = options.useFactory ?? options.useClass ?? options.useExisting;
    return hasSource ? withOptions(OptionsModule.registerAsync(options)) : RateLimitModule.forRoot();
  }

  async configure(): Promise<void> {
    await this.runtime?.configure();
  }

  async onModuleInit(): Promise<void> {
    await this.runtime?.start();
  }

  /** The last hook: requests in flight have ended by now, and other modules' earlier hooks could still use the limiter. */
  async onApplicationShutdown(): Promise<void> {
    await this.runtime?.stop();
  }
}
