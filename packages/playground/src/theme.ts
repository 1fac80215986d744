import { find } from './dom';

const systemDark = matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;
const resolved = new Map<string, string>();

/** A colour of the style sheet in the present theme, in a form that a canvas takes. */
export function color(name: string): string {
  if (!resolved.has(name)) {
    const probe = root.appendChild(document.createElement('i'));
    probe.style.color = `var(--${name})`;
    resolved.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(name)!;
}

/** Follows the system's theme until the button overrides it. */
export function watchTheme(repaint: () => void): void {
  const button = find('#theme');
  const isDark = () => (root.dataset.theme ? root.dataset.theme === 'dark' : systemDark.matches);
  const apply = () => {
    button.ariaPressed = String(isDark());
    resolved.clear();
    repaint();
  };
  button.addEventListener('click', () => {
    root.dataset.theme = isDark() ? 'light' : 'dark';
    apply();
  });
  systemDark.addEventListener('change', apply);
  apply();
}
