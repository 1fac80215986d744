// A provider on express-rate-limit with its default headers, `X-RateLimit-*`.
import express from 'express';
import { rateLimit } from 'express-rate-limit';

const [port, perSecond] = process.argv.slice(2).map(Number);

express()
  .use(rateLimit({ limit: perSecond, windowMs: 1000 }))
  .get('/items', (_request, response) => response.json([]))
  .listen(port, '127.0.0.1', () => console.log('Listening'));
