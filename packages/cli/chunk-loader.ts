import { hash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { Script } from 'node:vm'
import { stateHomeFor, userHome } from '../guard/workspace/state-home.js'

// Compiling is most of a short process's work, so V8's compiled code is kept. That is executable,
// so it lives with the keys, where no agent may write.

/** V8 keeps only the functions that have run, so a chunk's code is saved again after each of its first few runs. */
const SAVES = 4
/** Below this many characters, compiling is quicker than reading the cache. */
const SMALLEST_CACHED = 2000
const TRAILER_LENGTH = 65
const UNUSED_MS = 30 * 86_400_000

const cacheFolder = (): string => path.join(stateHomeFor(userHome()), 'compiled')
const modules = new Map<string, { exports: unknown }>()

/** As `require`, for the bundled command's own files, each of which the build has made one function. */
export function loadChunk(file: string): unknown {
  const known = modules.get(file)
  if (known) return known.exports
  const module = { exports: {} }
  modules.set(file, module)
  const source = fs.readFileSync(file, 'utf8')
  // A chunk's name holds the hash of its content.
  const cacheFile = path.join(cacheFolder(), `${path.basename(file, '.cjs')}-${process.version}-${process.arch}`)
  const mayCache = source.length > SMALLEST_CACHED && path.isAbsolute(cacheFile)
  const cached = mayCache ? readCache(cacheFile) : undefined
  const script = new Script(source, { filename: file, cachedData: cached?.code })
  const saves = script.cachedDataRejected ? 0 : (cached?.saves ?? 0)
  if (mayCache && saves < SAVES) saveAtExit(cacheFile, script, saves + 1)
  const folder = path.dirname(file)
  const requireNear = (id: string): unknown =>
    id.startsWith('./') ? loadChunk(path.join(folder, id)) : (process.getBuiltinModule(id) ?? require(id))
  script.runInThisContext()(module.exports, requireNear, module, file, folder)
  return module.exports
}

/** V8 would crash on damaged code, so it is checked first. */
function readCache(file: string): { saves: number; code: Buffer } | undefined {
  try {
    const bytes = fs.readFileSync(file)
    const end = bytes.length - TRAILER_LENGTH
    const [code, saves] = [bytes.subarray(0, end), Number(bytes.toString('utf8', end, end + 1))]
    return bytes.toString('utf8', end) === trailerOf(code, saves) ? { saves, code } : undefined
  } catch {
    return undefined
  }
}

/** After the code, which V8 would have to copy if it did not start the buffer. */
const trailerOf = (code: Buffer, saves: number): string => `${saves}${hash('sha256', code)}`

const unsaved: (() => void)[] = []

function saveAtExit(file: string, script: Script, saves: number): void {
  if (unsaved.length === 0) process.once('exit', saveAll)
  unsaved.push(() => {
    const code = script.createCachedData()
    fs.writeFileSync(`${file}.${process.pid}`, Buffer.concat([code, Buffer.from(trailerOf(code, saves))]), {
      mode: 0o600,
    })
    fs.renameSync(`${file}.${process.pid}`, file)
  })
}

function saveAll(): void {
  try {
    const folder = cacheFolder()
    // Not recursive: a command that needs no state must not make any.
    if (!fs.existsSync(folder)) fs.mkdirSync(folder, { mode: 0o700 })
    for (const save of unsaved) save()
    for (const file of fs.readdirSync(folder).map((name) => path.join(folder, name))) {
      if (Date.now() - fs.statSync(file).mtimeMs > UNUSED_MS) fs.rmSync(file)
    }
  } catch {
    // Without the cache the next run is only slower.
  }
}
