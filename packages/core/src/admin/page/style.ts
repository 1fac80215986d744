export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f7fa; --card: #fff; --text: #17212e; --quiet: #566375; --line: #dfe4ec;
  --allowed: #5b9bd5; --refused: #c9362c; --wouldRefuse: #e5a11c;
  --good: #12683f; --good-wash: #e0f4e9; --warn: #7a5200; --warn-wash: #fdf1d3; --bad: #a8241b; --bad-wash: #fde6e3;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e131a; --card: #171e28; --text: #e6ebf2; --quiet: #9aa7b8; --line: #2a3442;
    --allowed: #3f7cb8; --refused: #f2695e; --wouldRefuse: #e8b341;
    --good: #6fdca4; --good-wash: #12301f; --warn: #f0c665; --warn-wash: #362a0d; --bad: #ff9b92; --bad-wash: #3d1815;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  max-width: 1180px; margin: 0 auto; padding: 28px 20px 48px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
h1, h2, h3, p, dl, dd { margin: 0; }
h1 { font-size: 22px; letter-spacing: -0.02em; }
h1 span { color: var(--quiet); font-weight: 400; }
h2 { margin: 28px 0 10px; font-size: 15px; }
h3 { min-width: 0; font-size: 15px; overflow-wrap: anywhere; }
.row { display: flex; gap: 4px 12px; align-items: baseline; justify-content: space-between; }
header.row { flex-wrap: wrap; margin-bottom: 18px; }
.quiet, dt, th { color: var(--quiet); font-size: 12.5px; font-weight: 400; }
.grid { display: grid; gap: 14px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 440px), 1fr)); }
.grid > * { min-width: 0; }
#summary { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); }
#summary dd:first-of-type { font-size: 26px; font-weight: 650; letter-spacing: -0.02em; }
#clients { align-items: start; row-gap: 0; }
.card { padding: 14px 16px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.policy { display: flex; flex-direction: column; }
.policy > p { flex: 1; margin: 2px 0 10px; }
.badge { padding: 1px 9px; border-radius: 99px; background: var(--line); font-size: 12px; font-weight: 600; white-space: nowrap; }
.badge.enforce { background: var(--good-wash); color: var(--good); }
.badge.shadow { background: var(--warn-wash); color: var(--warn); }
.good { color: var(--good); }
.bad { color: var(--bad); }
#alert { margin-bottom: 14px; padding: 11px 16px; border-radius: 10px; background: var(--bad-wash); color: var(--bad); }
svg { display: block; width: 100%; height: 96px; margin: 2px 0; border-top: 1px dashed var(--line); border-bottom: 1px solid var(--line); }
.allowed { --series: var(--allowed); }
.refused { --series: var(--refused); }
.wouldRefuse { --series: var(--wouldRefuse); }
path { fill: var(--series); }
rect { fill: transparent; }
rect:hover { fill: var(--text); opacity: 0.1; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; margin-top: 8px; }
.legend span::before, dt[class]::before {
  content: ''; display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 2px; background: var(--series);
}
table { width: 100%; border-collapse: collapse; }
th, td { padding: 6px 0 6px 10px; text-align: left; vertical-align: baseline; overflow-wrap: anywhere; }
td { border-top: 1px solid var(--line); }
th { padding-top: 0; }
th:first-child, td:first-child { padding-left: 0; }
th:nth-child(n + 3), td:nth-child(n + 3) { text-align: right; white-space: nowrap; }
th:nth-child(2) { min-width: 64px; }
td:nth-child(3) { font-weight: 600; }
bdi { font: 12.5px ui-monospace, monospace; white-space: pre-wrap; }
td:first-child { overflow: hidden; }
`;
