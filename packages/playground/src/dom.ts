/** The element that the page is known to hold. */
export const find = <Found extends HTMLElement = HTMLElement>(
  selector: string,
  within: ParentNode = document,
) => within.querySelector<Found>(selector)!;

/** Adds a copy of a `<template>` to `parent` and returns it. */
export function stamp(templateId: string, parent: HTMLElement): HTMLElement {
  const { content } = find<HTMLTemplateElement>(`template#${templateId}`);
  return parent.appendChild(document.importNode(content.firstElementChild as HTMLElement, true));
}

export const textElement = (tag: string, textContent: string): HTMLElement =>
  Object.assign(document.createElement(tag), { textContent });

/** Tells a screen reader. */
export function announce(message: string): void {
  find('#status').textContent = message;
}

const FEEDBACK_MS = 1600;

export function copyOnClick(button: HTMLElement, text: () => string): void {
  const label = button.textContent;
  let timer: number | undefined;
  const report = (outcome: string) => {
    button.textContent = outcome;
    announce(outcome);
    clearTimeout(timer);
    timer = window.setTimeout(() => (button.textContent = label), FEEDBACK_MS);
  };
  // Async, so that a page served without HTTPS, which has no clipboard, rejects like one that is denied it.
  const copy = async () => navigator.clipboard.writeText(text());
  button.addEventListener('click', () => {
    copy().then(
      () => report('Copied'),
      () => report('Select and copy by hand'),
    );
  });
}
