import { button } from './controls.js';
import { type Attributes, type Child, h } from './dom.js';

export interface Folder {
  name: string;
  /** By their paths in it. */
  files: Map<string, File>;
}

/** Takes every file that is dropped on the page. The browser would open it, and so drop all that is loaded and trained. */
export function listenForDrops(onDrop: (drop: DataTransfer) => void): void {
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      document.body.classList.toggle('dragging', type === 'dragover');
      if (type === 'drop') onDrop(event.dataTransfer);
    });
  }
}

/** Says what may be dropped, and lights up while a file is dragged over the page. */
export function dropZone(...children: Child[]): HTMLElement {
  return h('div', { class: 'drop' }, children);
}

/** For those who would rather choose files than drop them. */
export function fileButton(label: string, attributes: Attributes, onFiles: (files: File[]) => void): Child {
  const input = h('input', { type: 'file', hidden: true, ...attributes });
  input.onchange = () => {
    if (input.files?.length) onFiles([...input.files]);
    // Otherwise choosing the same file again, once it is mended, would go unheard.
    input.value = '';
  };
  return [button(label, () => input.click()), input];
}

/** The files of a folder that was chosen, or files that came without one. */
export function folderOf(files: File[]): Folder {
  const pathOf = (file: File) => file.webkitRelativePath.replace(/^[^/]*\//, '') || file.name;
  const name = files[0].webkitRelativePath.split('/')[0] || 'Dropped files';
  return { name, files: new Map(files.map((file) => [pathOf(file), file])) };
}

export async function droppedFolder({ items, files }: DataTransfer): Promise<Folder> {
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (files.length === 0) throw new Error('Drop one folder, or the files that are in it.');
  if (!entries.some(isFolder)) return folderOf([...files]);
  const [first] = entries;
  const isLone = entries.length === 1 && isFolder(first);
  const [name, inside] = isLone ? [first.name, await entriesOf(first)] : ['Dropped files', entries];

  // A model has settings in folders such as 1_Pooling, and none deeper.
  const found = new Map<string, File>();
  for (const entry of inside) {
    for (const each of isFolder(entry) ? await entriesOf(entry) : [entry]) {
      if (!isFolder(each)) found.set(each === entry ? each.name : `${entry.name}/${each.name}`, await fileOf(each));
    }
  }
  return { name, files: found };
}

function isFolder(entry: FileSystemEntry): entry is FileSystemDirectoryEntry {
  return entry.isDirectory;
}

function fileOf(entry: FileSystemEntry): Promise<File> {
  return new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
}

async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const all: FileSystemEntry[] = [];
  // Entries come a hundred at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return all;
    all.push(...entries);
  }
}
