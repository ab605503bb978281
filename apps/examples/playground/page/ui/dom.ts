export type Child = Node | string | number | false | undefined | readonly Child[];
export type Attributes = Record<string, string | number | boolean | undefined>;

/** Makes an element. A string becomes a text node, and is never parsed. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return fill(setAttributes(document.createElement(tag), attributes), children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return fill(setAttributes(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), children);
}

/** Replaces what an element holds. */
export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren(...nodesOf(children));
  return parent;
}

const REDRAW_MS = 100;

/** Makes a function that draws in a moment, however often it is called before. */
export function throttled(draw: () => void): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      draw();
    }, REDRAW_MS);
  };
}

function setAttributes<Made extends Element>(element: Made, attributes: Attributes): Made {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  return element;
}

function nodesOf(child: Child): (Node | string)[] {
  if (child === undefined || child === false) return [];
  if (child instanceof Node) return [child];
  return typeof child === 'object' ? child.flatMap(nodesOf) : [String(child)];
}
