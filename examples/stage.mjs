// What the examples share: a clock that they can move, and a record of what happened. `capchain demo` prints the same record.
import fs from 'node:fs'
import { fileURLToPath } from 'node:url'
import { CapchainError, formatRule } from 'capchain'

export class Stage {
  scenes = []
  #now = Date.now()

  clock = () => this.#now

  wait(seconds) {
    this.#now += seconds * 1000
  }

  scene(title) {
    this.scenes.push({ title, tokens: [], steps: [] })
  }

  /** Notes who holds a token, and what it says. */
  token({ chain, expires }, folder) {
    this.scenes.at(-1).tokens.push({
      path: [...new Set(chain.links.map((link) => link.agent))],
      rights: chain.leaf.allow.flatMap(formatRule).map((rule) => rule.replace(`${folder}/`, '')),
      seconds: Math.ceil((expires - this.#now) / 1000),
    })
  }

  /** Runs `act`, which gives a decision, a remark on what it did, or a refusal as an error. */
  async step(expected, agent, action, act) {
    const { code, detail } = await act().then(outcomeOf, refusalOf)
    this.scenes.at(-1).steps.push({ agent, action, expected, code, detail })
  }
}

function outcomeOf(result) {
  if (typeof result === 'string') return { code: 'allowed', detail: result }
  return { code: result.code, detail: result.authorized ? '' : result.reason }
}

function refusalOf(error) {
  if (error instanceof CapchainError) return { code: error.code, detail: error.message }
  throw error
}

/** Plays an example if it is the file that Node was started with. */
export async function runAsScript(url, play) {
  const [, script] = process.argv
  if (!script || !fs.existsSync(script) || fs.realpathSync(script) !== fileURLToPath(url)) return
  const stage = new Stage()
  await play(stage)
  for (const { title, tokens, steps } of stage.scenes) {
    console.log(`\n${title}`)
    for (const { path, rights, seconds } of tokens)
      console.log(`  ${path.join(' > ')}: ${rights.join('; ')} (${seconds} s)`)
    for (const { agent, action, expected, code, detail } of steps) {
      console.log(`  ${agent}: ${action} -> ${code} ${detail}`)
      if (code !== expected) process.exitCode = 1
    }
  }
}
