// Agents whose commands really run, in a throw-away project.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { Guard } from '../../packages/guard/index.js'
import { DEFAULT_TEXT } from '../../packages/policy/default-text.js'
import { project } from './project.js'

export const SECRET = 'sk-test-4f9a8b7c6d5e'

/** What a task block's `only: [write file:FOLDER/**]` comes to. */
export const heldTo = (folder) => [{ rule: 'write file:/**', except: [`file:${folder}/**`] }]

/** `policy` replaces the default one, and `more` is added to it. */
export function sandboxedProject({ policy, more = '', name } = {}) {
  const shop = project({ policy: policy ?? DEFAULT_TEXT + more, name })
  shop.write('.env', `API_KEY=${SECRET}\nDEBUG=true\nHOST=localhost\n`)
  const guard = new Guard({ workspace: shop.root, home: shop.home, stateHome: shop.stateHome })
  onTestFinished(() => guard.close())
  const identity = { GIT_AUTHOR_NAME: 'T', GIT_AUTHOR_EMAIL: 't@example.org' }
  const env = { ...shop.env, ...identity, GIT_COMMITTER_NAME: 'T', GIT_COMMITTER_EMAIL: 't@example.org' }
  let scripts = 0

  /** `run` takes a shell line. `script` hides the same in a file, so that only the kernel can hold it. */
  async function agent(id, terms = { role: 'coder' }, defaults = {}) {
    const { from, ...own } = terms
    const handle = await (from ? guard.agent(from) : guard).spawn({ agent: id, ...own })
    const start = (words, options = {}) =>
      handle.exec(words, {
        stdio: ['ignore', 'pipe', 'pipe'],
        ...defaults,
        ...options,
        env: { ...env, ...defaults.env, ...options.env },
      })
    async function exec(words, options) {
      const { decision, child, status } = await start(words, options)
      const [stdout, stderr] = child
        ? await Promise.all([text(child.stdout), text(child.stderr)])
        : ['', decision.reason]
      return { code: decision.code, status: await status, stdout, stderr }
    }
    const run = (line, options) => exec(['bash', '-c', line], options)
    function script(source, options) {
      const file = shop.write(`node_modules/script-${++scripts}.sh`, source)
      return exec(['bash', file], options)
    }
    return { handle, start, exec, run, script }
  }

  const git = (...args) => execFileSync('git', args, { cwd: shop.root, env, encoding: 'utf8', stdio: 'pipe' })
  const read = (file) => fs.readFileSync(path.resolve(shop.root, file), 'utf8')
  const has = (file) => fs.existsSync(path.resolve(shop.root, file))
  return { ...shop, guard, agent, git, read, has }
}
