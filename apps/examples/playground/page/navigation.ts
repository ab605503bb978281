import { type Child, h } from './ui/dom.js';
import { listenForDrops } from './ui/file-drop.js';

export interface View {
  /** Its link's text, and in lower case its address. */
  name: string;
  heading: string;
  lead: string;
  content: Child[];
  onShow?(): void;
  /** Gets the files that are dropped anywhere on the page while it is shown. */
  onDrop?(drop: DataTransfer): void;
}

/** Shows the view that the address names, or else the first. The others keep their state. */
export function navigation(views: View[]): { links: HTMLElement; sections: HTMLElement[] } {
  const pages = views.map((view) => {
    const { name, heading, lead, content } = view;
    const hash = `#/${name.toLowerCase()}`;
    const section = h(
      'section',
      { 'aria-label': name },
      h('h2', {}, heading),
      h('p', { class: 'lead' }, lead),
      content,
    );
    return { view, hash, section, link: h('a', { href: hash }, name) };
  });

  const currentPage = () => pages.find(({ hash }) => hash === location.hash) ?? pages[0];
  const show = () => {
    const current = currentPage();
    for (const page of pages) {
      page.section.hidden = page !== current;
      page.link.ariaCurrent = page === current ? 'page' : null;
    }
    document.title = `${current.view.name} · Tensorloom playground`;
    current.view.onShow?.();
  };
  addEventListener('hashchange', show);
  listenForDrops((drop) => currentPage().view.onDrop?.(drop));
  show();
  return {
    links: h(
      'nav',
      { 'aria-label': 'Views' },
      pages.map(({ link }) => link),
    ),
    sections: pages.map(({ section }) => section),
  };
}
