// Compiles the library to dist/lib, then bundles the command from it, since each file that a hook loads costs time.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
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

/** Its build for Node is CommonJS, of which no part can be left out, and reads a variable for each token. */
const YAML_MODULE = { yaml: path.join(require.resolve('yaml/package.json'), '../browser/index.js') }

/** For `import fs from 'node:fs'`, each chunk would make its own copy of the module, with a getter for every export. */
const plainBuiltins = {
  name: 'plain-builtins',
  transform: {
    filter: { id: /dist[\\/]lib[\\/]/ },
    handler: (code) => code.replace(/^import (\w+) from ('node:\w+');$/gm, 'const $1 = /* @__PURE__ */ require($2);'),
  },
}

/** What most commands need, in a few files in place of dozens. Each takes all that its modules import, if no earlier one has. */
const SHARED = Object.entries({
  command: [
    ...['cli/command', 'cli/output', 'cli/arguments', 'cli/describe-chain', 'guard/lazy', 'guard/audit/chain'],
    ...[
      'core/rules/samples',
      'policy/sandbox',
      'hosts/common/payload',
      'hosts/common/finding',
      'hosts/claude-code/level',
    ],
  ],
  agents: [
    'guard/agents/sessions',
    'guard/agents/grants',
    'guard/agents/budgets',
    'guard/decide/pause',
    'policy/roles',
  ],
  rights: ['guard/agents/grant-rights', 'guard/agents/rule-paths', 'guard/agents/claim-entries', 'policy/facts'],
  refresh: ['guard/revocation/refresh', 'guard/decide/verify-token'],
  protected: ['accesses/files/protected-files'],
  decide: ['guard/decide/decide'],
}).map(([name, modules]) => ({
  name,
  test: (id) => modules.some((each) => id === path.resolve(`dist/lib/${each}.js`)),
}))

/** What the shell analysis shares with the search and fetch tools. */
const SEARCH = { name: 'search', test: /accesses[\\/](?:search[\\/](?:ripgrep|wildcard)|url)\.js$/ }

function compileLibrary() {
  const manifest = require.resolve('typescript/package.json')
  execFileSync(process.execPath, [path.join(path.dirname(manifest), require(manifest).bin.tsc)], { stdio: 'inherit' })
  const hash = createHash('sha256')
  const files = fs.readdirSync('dist/lib', { recursive: true }).filter((file) => file.endsWith('.js'))
  for (const file of files.sort()) hash.update(fs.readFileSync(path.join('dist/lib', file)))
  writeConstant('guard/workspace/build-id.js', 'BUILD_ID', hash.digest('hex').slice(0, 16))
}

const writeConstant = (file, name, value) =>
  fs.writeFileSync(path.join('dist/lib', file), `export const ${name} = ${JSON.stringify(value)}\n`)

/** Does once what each command would otherwise do at its start. */
async function prebuildPolicies() {
  const load = (name) => import(pathToFileURL(path.resolve(`dist/lib/policy/${name}.js`)))
  const modules = await Promise.all(['compile', 'default-text', 'edit', 'presets/index'].map(load))
  const { compilePolicy, DEFAULT_FILE, dataOf, PRESET_VERSIONS } = Object.assign({}, ...modules)
  const presets = PRESET_VERSIONS.map((version) =>
    Object.fromEntries([...version].map(([name, text]) => [name, JSON.stringify(dataOf(text))])),
  )
  writeConstant('policy/prebuilt-presets.js', 'PREBUILT_PRESETS', presets)
  writeConstant('policy/prebuilt-default.js', 'PREBUILT_DEFAULT', JSON.stringify(compilePolicy([DEFAULT_FILE])))
}

/** `entries` maps names in `dist` to files in `dist/lib`. Each dynamic import becomes a chunk, loaded when it is needed. */
async function bundle(entries, { groups = [], plugins = [] } = {}) {
  const input = Object.fromEntries(
    Object.entries(entries).map(([name, file]) => [name, path.resolve('dist/lib', file)]),
  )
  const folder = path.dirname(Object.keys(entries)[0])
  // All that the entries need at once goes in one file.
  const initial = { name: 'initial', tags: ['$initial'], test: (id) => !Object.values(input).includes(id) }
  await build({
    input,
    platform: 'node',
    preserveEntrySignatures: 'allow-extension',
    external: EXTERNAL,
    plugins: [noting, plainBuiltins, ...plugins],
    // It mistakes a module that one of the guard's top files passes on for one that is loaded.
    checks: { ineffectiveDynamicImport: false },
    resolve: { alias: { ...CBOR_HALVES, ...JSONC_MODULE, ...YAML_MODULE } },
    // Or the engine reads each CommonJS library twice: once to skip it, and once to run it.
    optimization: { pifeForModuleWrappers: true },
    transform: { define: { VERSION: JSON.stringify(require('../package.json').version) } },
    output: {
      dir: 'dist',
      // CommonJS starts faster than an ES module.
      format: 'cjs',
      dynamicImportInCjs: false,
      externalLiveBindings: false,
      generatedCode: { symbols: false },
      minify: { compress: true, mangle: true, codegen: { asciiOnly: true } },
      entryFileNames: '[name].cjs',
      chunkFileNames: path.posix.join(folder, '[name]-[hash].cjs'),
      codeSplitting: { groups: groups.length > 0 ? [initial, ...groups] : [] },
    },
  })
}

/** The command's first file holds neither of these, so that it can still say what is wrong if they are missing. */
const BUNDLED_APART = { '../hosts/hook/process.js': './hook/one-shot.cjs', './program.js': './program/program.cjs' }
const apart = { name: 'apart', resolveId: (id) => BUNDLED_APART[id] && { id: BUNDLED_APART[id], external: true } }

async function bundleCommand() {
  const deciding = { 'hook/one-shot': 'hosts/hook/process.js', 'hook/thread': 'hosts/hook/resident/thread.js' }
  // As an entry, the most used adapter goes in the hook's first file, though the other commands load it on demand.
  await bundle({ ...deciding, 'hook/claude-code': 'hosts/claude-code/hook.js' }, { groups: [SEARCH] })
  await bundle({ 'hook/watchdog': 'hosts/hook/watchdog.js' })
  await bundle({ 'hook/resident': 'hosts/hook/resident/resident.js' })
  await bundle({ 'program/program': 'cli/program.js' }, { groups: SHARED })
  await bundle({ capchain: 'cli/bin.js' }, { plugins: [apart] })
  for (const name of ['client.pl', 'starter.pl'])
    fs.copyFileSync(`packages/hosts/hook/resident/${name}`, `dist/hook/${name}`)
  fs.chmodSync('dist/capchain.cjs', 0o755)
  fs.rmSync('dist/lib/cli', { recursive: true })
}

fs.rmSync('dist', { recursive: true, force: true })
compileLibrary()
await prebuildPolicies()
await bundleCommand()
fs.cpSync('packages/sandbox/perl', 'dist/perl', { recursive: true })
await buildConsole()
writeNotices('dist/THIRD-PARTY-LICENSES.txt')
