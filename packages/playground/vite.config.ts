import { fileURLToPath } from 'node:url';
import { defineConfig, type Plugin } from 'vite';

const packages = fileURLToPath(new URL('..', import.meta.url));

const CONTENT_POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src data:; img-src data:";

/** Has the browser refuse any network request, and loads a classic script, which also runs from a `file:` address. */
const staticPage: Plugin = {
  name: 'static-page',
  apply: 'build',
  transformIndexHtml: {
    order: 'post',
    handler: (html) => ({
      html: html.replace('type="module"', 'defer').replaceAll(' crossorigin', ''),
      tags: [{ tag: 'meta', attrs: { 'http-equiv': 'Content-Security-Policy', content: CONTENT_POLICY } }],
    }),
  },
};

export default defineConfig({
  base: './',
  plugins: [staticPage],
  // The packages are built as CommonJS. Their sources can be tree-shaken, and reload as they are edited.
  resolve: {
    alias: [
      { find: '#digest', replacement: `${packages}core/src/digest/portable.ts` },
      { find: /^@weirgate\/([^/]+)$/, replacement: `${packages}$1/src/index.ts` },
      { find: /^@weirgate\/([^/]+)\/([^/]+)$/, replacement: `${packages}$1/src/$2/index.ts` },
    ],
  },
  build: {
    assetsInlineLimit: Infinity,
    cssCodeSplit: false,
    modulePreload: false,
    rolldownOptions: { output: { format: 'iife' } },
  },
});
