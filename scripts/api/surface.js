// Reads the public API from the built packages' declaration files, which is all that a user's compiler sees.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
// TypeScript 7 has no stable API for programs.
import ts from '@typescript/typescript6';
import { root } from '../programs.js';
import { readManifest } from '../workspace.js';

/**
 * @typedef {object} Item Something that is declared once, however many entry points export it.
 * @property {string} name
 * @property {'function' | 'class' | 'constant' | 'type'} kind
 * @property {string} comment
 * @property {string} code Its declarations, with the comments of their members.
 * @property {Item[]} uses What those refer to in our packages.
 *
 * @typedef {{ name: string, item: Item, isTypeOnly: boolean }} Export
 * @typedef {{ specifier: string, exports: Export[] }} EntryPoint
 */

/**
 * Every entry point of every package, each after those that it depends on.
 * @returns {EntryPoint[]}
 */
export function readEntryPoints() {
  const options = { module: ts.ModuleKind.NodeNext, types: [], noLib: true };
  const entries = specifiers().map((specifier) => {
    const from = join(root, 'index.js');
    const found = ts.resolveModuleName(specifier, from, options, ts.sys, undefined, undefined, ts.ModuleKind.ESNext);
    if (!found.resolvedModule) throw new Error(`${specifier} has no types. Is it built, and in the root package.json?`);
    return { specifier, file: found.resolvedModule.resolvedFileName };
  });
  const program = ts.createProgram({ rootNames: entries.map(({ file }) => file), options });
  const checker = program.getTypeChecker();
  const itemOf = itemReader(checker);
  return entries.map(({ specifier, file }) => {
    const source = /** @type {ts.SourceFile} */ (program.getSourceFile(file));
    const module = /** @type {ts.Symbol} */ (checker.getSymbolAtLocation(source));
    const values = checker.getTypeOfSymbol(module);
    const exports = checker.getExportsOfModule(module).map((symbol) => {
      const { name } = symbol;
      const item = itemOf(symbol);
      if (!item) throw new Error(`${specifier} exports ${name}, which is not declared in one of our packages.`);
      return { name, item, isTypeOnly: item.kind !== 'type' && !checker.getPropertyOfType(values, name) };
    });
    return { specifier, exports };
  });
}

/** Main entry points come first, so that a name which several export is listed where most people meet it. */
function specifiers() {
  const manifests = readdirSync(join(root, 'packages'))
    .sort((a, b) => Number(b === 'core') - Number(a === 'core') || (a < b ? -1 : 1))
    .map((folder) => readManifest(join(root, 'packages', folder)));
  // An entry point without types is for the package's own use.
  const further = manifests.flatMap(({ name, exports }) =>
    Object.keys(exports).flatMap((path) => (path === '.' || !exports[path].types ? [] : name + path.slice(1))),
  );
  return /** @type {string[]} */ ([...manifests.map(({ name }) => name), ...further]);
}

/** @param {ts.TypeChecker} checker */
function itemReader(checker) {
  /** @type {Map<ts.Symbol, Item>} */
  const items = new Map();

  /** @type {(symbol: ts.Symbol) => Item | undefined} */
  const itemOf = (given) => {
    const symbol = declarationOf(given, checker);
    const statements = (symbol.declarations ?? [])
      .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
      .filter(
        (node) => node.parent && ts.isSourceFile(node.parent) && !node.parent.fileName.includes('/node_modules/'),
      );
    if (statements.length === 0 || items.has(symbol)) return items.get(symbol);

    /** @type {Item} */
    const item = {
      name: symbol.name,
      kind: kindOf(symbol),
      comment: [...new Set(statements.flatMap(commentOf))].join('\n\n'),
      code: statements.map(codeOf).join('\n'),
      uses: [],
    };
    items.set(symbol, item);
    /** @param {ts.Node} node */
    const visit = (node) => {
      const named = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined;
      const used = named && itemOf(named);
      if (used && used !== item && !item.uses.includes(used)) item.uses.push(used);
      ts.forEachChild(node, visit);
    };
    statements.forEach(visit);
    return item;
  };
  return itemOf;
}

/**
 * A constant that has the very type of a function, as a wrapped op does, is shown as that function.
 * @type {(given: ts.Symbol, checker: ts.TypeChecker) => ts.Symbol}
 */
function declarationOf(given, checker) {
  const symbol = given.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(given) : given;
  const wrapped = symbol.flags & ts.SymbolFlags.BlockScopedVariable && checker.getTypeOfSymbol(symbol).symbol;
  return wrapped && wrapped.flags & ts.SymbolFlags.Function ? wrapped : symbol;
}

/** @type {(symbol: ts.Symbol) => Item['kind']} */
function kindOf({ flags }) {
  if (flags & ts.SymbolFlags.Function) return 'function';
  if (flags & ts.SymbolFlags.Class) return 'class';
  return flags & ts.SymbolFlags.Value ? 'constant' : 'type';
}

/**
 * The text before the first tag. An `@example` is a fragment for an editor to show; the manual has whole ones.
 * @param {ts.Node} node
 */
function commentOf(node) {
  const comment = ts.getJSDocCommentsAndTags(node).findLast(ts.isJSDoc)?.comment;
  const text = ts.getTextOfJSDocComment(comment)?.replaceAll('\r', '');
  return text ? [text.replace(/\{@link (.+?) ?\}/g, '`$1`')] : [];
}

/** @param {ts.Node} node */
function codeOf(node) {
  return node
    .getText()
    .replaceAll('\r', '')
    .replace(/^(export )?(declare )?/, '')
    .replace(/^ *(#private|private (?!constructor).*);\n/gm, '')
    .replace(/import\(["'][^"']+["']\)\./g, '')
    .replace(/^( {4})+/gm, (indent) => indent.slice(indent.length / 2))
    .replace(/\[((?:'\w+', ){20,}'\w+')\]/g, (_, names) => `[\n${`${names}, `.replace(/(.{1,110}) /g, '  $1\n')}]`);
}
