import { PATTERNS, VARIANTS, type VariantName } from '@weirgate/cli/simulator';
import { find, stamp, textElement } from '../dom';
import { DEFAULTS, RANGES, type Change, type NumberName, type Settings } from '../settings';
import { createSegments } from './segments';

interface Slider {
  readonly name: NumberName;
  readonly label: string;
  readonly unit: string;
  /** The variants that read it, if not all do. It stays live for the others' sake, as they are compared below. */
  readonly only?: { readonly variants: readonly VariantName[]; readonly hint?: string };
}

const POLICY_SLIDERS: readonly Slider[] = [
  { name: 'limit', label: 'Limit', unit: 'per window' },
  { name: 'window', label: 'Window', unit: 's' },
  {
    name: 'capacity',
    label: 'Capacity',
    unit: '',
    only: { variants: ['token-bucket', 'lockout'], hint: 'token bucket' },
  },
  {
    name: 'maxWait',
    label: 'Longest wait',
    unit: 's',
    only: { variants: ['leaky-bucket'], hint: 'leaky bucket' },
  },
  { name: 'lockout', label: 'First lockout', unit: 's', only: { variants: ['lockout'] } },
];
const RATE_SLIDER: Slider = { name: 'rate', label: 'Rate', unit: 'per second' };

function createSlider(parent: HTMLElement, { name, label, unit, only }: Slider, change: Change) {
  const slider = stamp('slider', parent);
  const range = RANGES[name];
  const input = find<HTMLInputElement>('input', slider);
  Object.assign(input, range, { id: `slider-${name}` });
  const caption = Object.assign(find('label', slider), { htmlFor: input.id, textContent: label });
  if (only?.hint) caption.append(' ', textElement('small', only.hint));
  input.addEventListener('input', () => change({ [name]: input.valueAsNumber }));

  return (settings: Settings) => {
    const value = settings[name];
    input.valueAsNumber = value;
    input.ariaValueText = `${value} ${unit}`.trim();
    input.style.setProperty('--filled', String((value - range.min) / (range.max - range.min)));
    find('.value', slider).replaceChildren(String(value), textElement('small', ` ${unit}`.trimEnd()));
    slider.classList.toggle('unused', only?.variants.includes(settings.algorithm) === false);
  };
}

export function createControls(change: Change): (settings: Settings) => void {
  const checkAlgorithm = createSegments(find('#algorithms'), VARIANTS, (algorithm) => change({ algorithm }));
  const checkPattern = createSegments(find('#patterns'), PATTERNS, (pattern) => change({ pattern }));
  const sliders = [
    ...POLICY_SLIDERS.map((slider) => createSlider(find('#policy-sliders'), slider, change)),
    createSlider(find('#traffic-sliders'), RATE_SLIDER, change),
  ];
  find('#shuffle').addEventListener('click', () =>
    change({ seed: Math.floor(Math.random() * RANGES.seed.max) }),
  );
  find('#reset').addEventListener('click', () => change(DEFAULTS));

  return (settings) => {
    checkAlgorithm(settings.algorithm);
    checkPattern(settings.pattern);
    for (const show of sliders) show(settings);
  };
}
