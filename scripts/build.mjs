// Compiles the library to dist/lib, then bundles the command from it, since each file that a hook loads costs time.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { build } from 'rolldown'
import { buildConsole } from './build-console.mjs'
import { noting, writeNotices } from './notices.mjs'

const require = createRequire(import.meta.url)

/** These load native code or WebAssembly from beside themselves. `accesses/files/protected-files.ts` must name them too. */
const EXTERNAL = [/^@photostructure\//, /^sodium-native/, /^libpg-query/, /^@guanmingchiu\//, /^pg-native$/]

/** On Node, each of these names leads to the whole package, and a hook seldom encodes. */
const CBOR_HALVES = Object.fromEntries(
  ['decode', 'encode'].map((half) => [
    `cbor-x/${half}`,
    path.join(require.resolve('cbor-x/package.json'), `../${half}.js`),
  ]),
)

/** Its CommonJS build loads its parts in a way that no bundler can follow. */
const JSONC_MODULE = { 'jsonc-parser': require.resolve('jsonc-parser/lib/esm/main.js') }

/** What most commands need, in one file in place of dozens. */
const SHARED = { name: 'shared', test: /dist[\\/]lib[\\/](?:core|store|guard)[\\/]/, minShareCount: 8 }

/** What the shell analysis shares with the search and fetch tools. */
const SEARCH = { name: 'search', test: /accesses[\\/](?:search[\\/](?:ripgrep|wildcard)|url)\.js$/ }

/** `cli/chunk-loader.ts` runs each chunk as it stands, with no copy made to wrap it. */
const AS_FUNCTION = { postBanner: '(function(exports,require,module,__filename,__dirname){', postFooter: '})' }

/** A default import of one of Node's modules would make the bundle copy each of its exports at every start. */
const plainBuiltins = {
  name: 'plain-builtins',
  transform: (code) => code.replace(/^import (\w+) from '(node:[\w/]+)'/gm, "import $1 from 'plain:$2'"),
  resolveId: (id) => (id.startsWith('plain:') ? `\0${id}` : undefined),
  load: (id) =>
    id.startsWith('\0plain:')
      ? `export default /* @__PURE__ */ process.getBuiltinModule('${id.replace('\0plain:', '')}')`
      : undefined,
}

/** Commander needs it only for commands that are programs of their own, and we have none. */
const lateChildProcess = {
  name: 'late-child-process',
  transform: {
    filter: { id: /commander[\\/]lib[\\/]command\.js$/ },
    handler: (code) => code.replace(/require\('node:child_process'\)/, '{ get spawn() { return $&.spawn } }'),
  },
}

function compileLibrary() {
  const manifest = require.resolve('typescript/package.json')
  execFileSync(process.execPath, [path.join(path.dirname(manifest), require(manifest).bin.tsc)], { stdio: 'inherit' })
  const hash = createHash('sha256')
  const files = fs.readdirSync('dist/lib', { recursive: true }).filter((file) => file.endsWith('.js'))
  for (const file of files.sort()) hash.update(fs.readFileSync(path.join('dist/lib', file)))
  fs.writeFileSync(
    'dist/lib/guard/workspace/build-id.js',
    `export const BUILD_ID = '${hash.digest('hex').slice(0, 16)}'\n`,
  )
}

/** Returns the entry file's name. Each dynamic import becomes a chunk, which is loaded only when it is needed. */
async function bundle(
  name,
  entry,
  { fileName = `${name}/[name]-[hash].cjs`, wrapper = AS_FUNCTION, define, groups = [] },
) {
  const { output } = await build({
    input: { [name]: `dist/lib/${entry}` },
    platform: 'node',
    preserveEntrySignatures: 'allow-extension',
    external: EXTERNAL,
    plugins: [noting, plainBuiltins, lateChildProcess],
    resolve: { alias: { ...CBOR_HALVES, ...JSONC_MODULE } },
    transform: { define },
    output: {
      ...wrapper,
      dir: 'dist',
      // CommonJS starts faster than an ES module.
      format: 'cjs',
      dynamicImportInCjs: false,
      externalLiveBindings: false,
      generatedCode: { symbols: false },
      // ASCII, so that the loader need not decode it.
      minify: { compress: true, mangle: true, codegen: { asciiOnly: true } },
      entryFileNames: fileName,
      chunkFileNames: path.join(path.dirname(fileName), '[name]-[hash].cjs'),
      // All that an entry needs at once goes in one file.
      codeSplitting: { groups: [{ name, tags: ['$initial'] }, ...groups] },
    },
  })
  return output.find((chunk) => chunk.isEntry).fileName
}

async function bundleCommand() {
  await bundle('thread', 'hosts/hook/thread.js', { fileName: 'hook/[name].cjs', wrapper: {}, groups: [SEARCH] })
  await bundle('resident', 'hosts/hook/resident/resident.js', { fileName: 'hook/[name].cjs', wrapper: {} })
  fs.copyFileSync('packages/hosts/hook/resident/client.pl', 'dist/hook/client.pl')
  const program = await bundle('program', 'cli/program.js', {
    groups: [SHARED],
    define: { VERSION: JSON.stringify(require('../package.json').version) },
  })
  await bundle('capchain', 'cli/bin.js', {
    fileName: 'capchain.cjs',
    wrapper: {},
    define: { PROGRAM: JSON.stringify(program) },
  })
  fs.chmodSync('dist/capchain.cjs', 0o755)
  fs.rmSync('dist/lib/cli', { recursive: true })
}

fs.rmSync('dist', { recursive: true, force: true })
compileLibrary()
await bundleCommand()
fs.cpSync('packages/sandbox/perl', 'dist/perl', { recursive: true })
await buildConsole()
writeNotices('dist/THIRD-PARTY-LICENSES.txt')
