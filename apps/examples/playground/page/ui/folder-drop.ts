import { button } from './controls.js';
import { h } from './dom.js';

export interface Folder {
  name: string;
  /** Its own files, without those of the folders inside it. */
  files: Map<string, File>;
}

/** A place to drop a folder or its files, with a button for those who would rather choose one. */
export function folderDrop(onFolder: (folder: Folder) => void, onError: (error: unknown) => void): HTMLElement {
  const input = h('input', { type: 'file', webkitdirectory: true, hidden: true });
  const zone = h(
    'div',
    { class: 'drop' },
    'Drop a model’s folder here, or',
    button('Choose a folder', () => input.click()),
    input,
  );

  input.onchange = () => {
    const all = [...(input.files ?? [])];
    const own = all.filter((file) => file.webkitRelativePath.split('/').length === 2);
    if (all.length > 0) onFolder(folderOf(all[0].webkitRelativePath.split('/')[0], own));
    // Otherwise choosing the same folder again, once it is mended, would go unheard.
    input.value = '';
  };
  zone.ondragover = () => zone.classList.add('over');
  zone.ondragleave = () => zone.classList.remove('over');
  zone.ondrop = ({ dataTransfer }) => {
    zone.classList.remove('over');
    if (dataTransfer) readDrop(dataTransfer).then(onFolder, onError);
  };
  return zone;
}

function folderOf(name: string, files: File[]): Folder {
  return { name, files: new Map(files.map((file) => [file.name, file])) };
}

async function readDrop({ items, files }: DataTransfer): Promise<Folder> {
  const folders = [...items].map((item) => item.webkitGetAsEntry()).filter((entry) => entry?.isDirectory);
  if (files.length === 0 || folders.length > 1) throw new Error('Drop one folder, or the files that are in it.');
  const [folder] = folders as FileSystemDirectoryEntry[];
  return folder ? folderOf(folder.name, await filesIn(folder)) : folderOf('Dropped files', [...files]);
}

async function filesIn(folder: FileSystemDirectoryEntry): Promise<File[]> {
  const reader = folder.createReader();
  const files: File[] = [];
  // Entries come a hundred at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return files;
    for (const entry of entries.filter(({ isFile }) => isFile) as FileSystemFileEntry[]) {
      files.push(await new Promise((resolve, reject) => entry.file(resolve, reject)));
    }
  }
}
