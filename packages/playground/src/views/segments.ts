import { find, stamp } from '../dom';

/** Fills `parent` with radio buttons, which bring the keyboard's arrow keys with them. Returns a way to check one. */
export function createSegments<Name extends string>(
  parent: HTMLElement,
  choices: Readonly<Record<Name, { readonly label: string }>>,
  choose: (name: Name) => void,
): (checked: Name) => void {
  for (const name of Object.keys(choices) as Name[]) {
    const segment = stamp('segment', parent);
    find('span', segment).textContent = choices[name].label;
    const input = Object.assign(find<HTMLInputElement>('input', segment), { name: parent.id, value: name });
    input.addEventListener('change', () => choose(name));
  }
  return (checked) => {
    find<HTMLInputElement>(`[value="${checked}"]`, parent).checked = true;
  };
}
