import { createHash } from 'node:crypto';
import { SCRIPT } from './script';
import { STYLE } from './style';

/** The same for every request: it holds no data, so nothing in it needs escaping. */
export const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Weirgate status</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>
<header class="row"><h1>Weirgate <span>status</span></h1><p id="updated" class="quiet">Loading</p></header>
<main>
<noscript>This page needs JavaScript. The same figures are at /status, as JSON.</noscript>
<p id="alert" role="alert" hidden></p>
<div id="summary" class="grid"></div>
<div id="clients" class="grid">
<section><h2>Most refused</h2><div id="refused" class="card"></div></section>
<section><h2>Would be refused by a shadow policy</h2><div id="wouldRefuse" class="card"></div></section>
</div>
<section><h2>Policies</h2><div id="policies" class="grid"></div></section>
</main>
<script>${SCRIPT}</script>
</body>
</html>
`;

const hashOf = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** Only the page's own script and style run, and it can talk only to its own origin. */
export const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  `script-src ${hashOf(SCRIPT)}`,
  `style-src ${hashOf(STYLE)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');
