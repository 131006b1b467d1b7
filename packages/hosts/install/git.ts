// Keeps a file with this machine's paths out of commits.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { realPathOf } from '../../accesses/files/real-path.js'

const NOTE = "# capchain: it holds this machine's paths"

function git(root: string, ...args: string[]): { ok: boolean; lines: string[]; noRepository: boolean } {
  const env = { ...process.env, LC_ALL: 'C' }
  const { status, stdout, stderr, error } = spawnSync('git', args, { cwd: root, env, encoding: 'utf8' })
  const noRepository = error !== undefined || stderr.includes('not a git repository')
  return { ok: status === 0, lines: error ? [] : stdout.split('\n'), noRepository }
}

/** A tracked file is not ignored. A symlink may lead into another repository, or serve other projects. */
export function staysOnThisMachine(root: string, name: string): boolean {
  const file = path.join(root, name)
  if (realPathOf(file).real !== file) return false
  const { ok, noRepository } = git(root, 'check-ignore', '--quiet', name)
  return ok || noRepository
}

/** Where the rule goes: the clone's own list, or before there is a repository, a .gitignore beside the file. */
function rulesFor(root: string, name: string): (readonly [file: string, rule: string])[] {
  const beside = [path.join(root, path.dirname(name), '.gitignore'), `${NOTE}\n/${path.basename(name)}\n`] as const
  const { ok, lines } = git(root, 'rev-parse', '--git-path', 'info/exclude', '--show-prefix')
  const [list = '', prefix = ''] = lines
  return ok
    ? [[path.resolve(root, list), `${NOTE}\n/${prefix.replace(/[*?[\\]/g, '\\$&')}${name}\n`], beside]
    : [beside]
}

/** Latin-1 gives back any bytes unchanged. */
const contentOf = (file: string): string => (fs.existsSync(file) ? fs.readFileSync(file, 'latin1') : '')
const asContent = (text: string): string => Buffer.from(text).toString('latin1')

export function ignore(root: string, name: string): void {
  const [file, rule] = rulesFor(root, name)[0] as readonly [string, string]
  const content = contentOf(file)
  if (content.includes(asContent(rule))) return
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.appendFileSync(file, content === '' || content.endsWith('\n') ? rule : `\n${rule}`)
}

export function stopIgnoring(root: string, name: string): void {
  for (const [file, rule] of rulesFor(root, name)) {
    const content = contentOf(file)
    const rest = content.replace(asContent(rule), '')
    if (rest === content) continue
    if (rest === '') fs.rmSync(file)
    else fs.writeFileSync(file, rest, 'latin1')
  }
}
