import { createRequire } from 'node:module'
import path from 'node:path'
import { formatDuration } from '../../core/duration.js'
import { type Command, define } from '../command.js'
import { paint, print, table } from '../output.js'

/** The shapes of examples/stage.mjs. */
interface Scene {
  readonly title: string
  readonly tokens: readonly { readonly path: string[]; readonly rights: string[]; readonly seconds: number }[]
  readonly steps: readonly Readonly<Record<'agent' | 'action' | 'expected' | 'code' | 'detail', string>>[]
}

interface Act {
  readonly title: string
  readonly source: string
  readonly scenes: readonly Scene[]
}

const EXAMPLES = ['delegation.mjs', 'data-team.mjs', 'sandbox.mjs']

export function register(program: Command): void {
  define(program, 'demo', 'see capchain at work, in a temporary folder; needs no set-up', ['demo', 'demo --json']).runs(
    async (options) => {
      const acts: Act[] = []
      for (const example of EXAMPLES) acts.push(await play(example))
      const steps = acts.flatMap(({ scenes }) => scenes.flatMap((scene) => scene.steps))
      const surprises = steps.filter(({ code, expected }) => code !== expected).length
      print(options, { ok: surprises === 0, acts }, () => [
        ...acts.flatMap(linesOfAct),
        surprises === 0
          ? `All ${steps.length} steps went as expected. To guard your own project: capchain init --host claude-code`
          : paint('red', `${surprises} of ${steps.length} steps did not go as expected.`),
      ])
      if (surprises > 0) process.exitCode = 2
    },
  )
}

/** The examples are run as they are shipped, against the public library, so the demo cannot drift from them. */
async function play(example: string): Promise<Act> {
  const require = createRequire(import.meta.url)
  const folder = path.join(path.dirname(require.resolve('capchain/package.json')), 'examples')
  const source = path.join(folder, example)
  const stage: { scenes: Scene[] } = new (require(path.join(folder, 'stage.mjs')).Stage)()
  const loaded: { title: string; play(on: typeof stage): Promise<void> } = require(source)
  await loaded.play(stage)
  return { title: loaded.title, source, scenes: stage.scenes }
}

function linesOfAct({ title, source, scenes }: Act): string[] {
  const heading = [paint('bold', title.toUpperCase()), paint('dim', source), '']
  return [...heading, ...scenes.flatMap((scene) => [paint('cyan', scene.title), ...tree(scene), ...steps(scene), ''])]
}

function tree({ tokens }: Scene): string[] {
  const isTree = tokens[0]?.path.length === 1
  const rows = tokens.map(({ path, rights, seconds }, index) => {
    const hasSibling = tokens[index + 1]?.path.length === path.length
    const branch = path.length > 1 ? `${'   '.repeat(path.length - 2)}${hasSibling ? '├─' : '└─'} ` : ''
    return [
      `  ${isTree ? branch + path.at(-1) : path.join(' → ')}`,
      rights.join('; '),
      `for ${formatDuration(seconds)}`,
    ]
  })
  return table(rows)
}

function steps(scene: Scene): string[] {
  const calls = table(scene.steps.map(({ agent, action }) => [agent, action]))
  return scene.steps.flatMap(({ code, expected, detail }, index) => {
    const isAllowed = code === 'allowed'
    const surprise = code === expected ? '' : paint('yellow', `  (expected ${expected})`)
    const line = `  ${isAllowed ? paint('green', '✓') : paint('red', '✗')} ${calls[index]}${surprise}`
    return detail === '' ? [line] : [line, `      ${isAllowed ? '' : paint('red', `${code}: `)}${paint('dim', detail)}`]
  })
}
