// The ways in which a task's result is drawn.
import type { Label } from '@tensorloom/models';
import { type Child, h } from '../ui/dom.js';

export function percent(score: number): string {
  return `${(100 * score).toFixed(1)}%`;
}

export function plainText(text: string): Child {
  return h('p', { class: 'text', 'data-empty': 'The model gave no text.' }, text !== '' && text);
}

export function pictures(files: File[]): Child {
  const images = files.map((file) => {
    const image = h('img', { src: URL.createObjectURL(file), alt: file.name, title: file.name });
    image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
    return image;
  });
  return h('div', { class: 'pictures' }, images);
}

/** A bar is full at a score of 1. */
export function scoreBars(labels: Label[], format = percent): Child {
  const items = labels.map(({ label, score }) => {
    const bar = h('span', { class: 'bar' });
    bar.style.width = `${100 * Math.min(Math.max(score, 0), 1)}%`;
    return h('li', {}, h('bdi', {}, label), bar, h('span', {}, format(score)));
  });
  return h('ul', { class: 'scores' }, items);
}

/** A text with some of its parts marked. They come in order, and do not overlap. */
export function markedText(text: string, marks: { start: number; end: number; label: string }[]): Child {
  const parts = marks.map(({ start, end, label }, index) => [
    text.slice(marks[index - 1]?.end ?? 0, start),
    h('mark', {}, text.slice(start, end), h('small', {}, label)),
  ]);
  return [
    h('p', { class: 'text' }, parts, text.slice(marks.at(-1)?.end ?? 0)),
    marks.length === 0 && h('p', { class: 'hint' }, 'The model found nothing to mark.'),
  ];
}

/** Ranks the other vectors by their cosine with the first. */
export function similarities([first, ...others]: number[][], [subject, ...names]: string[]): Child {
  if (others.length === 0) throw new Error('Give two or more, so that there is something to compare.');
  const dot = (a: number[], b: number[]) => a.reduce((total, value, index) => total + value * b[index], 0);
  const labels = others.map((vector, index) => ({
    label: names[index],
    score: dot(first, vector) / Math.sqrt(dot(first, first) * dot(vector, vector)),
  }));
  labels.sort((a, b) => b.score - a.score);
  return [
    h('p', { class: 'hint' }, 'Cosine similarity to “', h('bdi', {}, subject), `”, in ${first.length} dimensions`),
    scoreBars(labels, (score) => score.toFixed(3)),
  ];
}
