import { IN_STEP, timeCalls } from '../sample.mjs'

export const range = (count) => Array.from({ length: count }, (_, index) => index)

let names = 0
export const fresh = () => `fresh-${++names}`

/** `build(size)` makes what the entries work on. An entry is `work(subject)`, or `[prepare(subject), work(subject, prepared)]`. */
export function rowsOf(what, usual, build, entries, timing) {
  const at = (size, entry) => async () => {
    const subject = await build(size)
    const [prepare, work] = Array.isArray(entry) ? entry : [() => {}, entry]
    const batch = async () => {
      const inputs = []
      while (inputs.length < 5) inputs.push(await prepare(subject))
      return inputs
    }
    return timeCalls(batch, (input) => work(subject, input), { warmUpCalls: 30, ...timing })
  }
  return Object.entries(entries).map(([name, entry]) => ({
    name: `SDK: ${name}, ${usual * 10} ${what} beside ${usual}`,
    unit: 'µs',
    contenders: { capchain: at(usual * 10, entry), usual: at(usual, entry) },
    goals: [{ peer: 'usual', within: IN_STEP }],
    rounds: 8,
  }))
}
