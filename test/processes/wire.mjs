// Calls between the test's child processes, as JSON that the parent relays and records.
const waiting = new Map()

export const ask = (to, method, ...args) =>
  new Promise((resolve, reject) => {
    const id = crypto.randomUUID()
    waiting.set(id, ({ result, error }) =>
      error ? reject(Object.assign(new Error(error.message), error)) : resolve(result),
    )
    process.send({ id, to, method, args })
  })

export function serve(methods) {
  process.on('message', async ({ id, method, args, ...reply }) => {
    if (!method) return waiting.get(id)(reply)
    try {
      process.send({ id, result: await methods[method](...args) })
    } catch ({ code, message }) {
      process.send({ id, error: { code, message } })
    }
  })
  process.send('ready')
}

export const secretsOf = ({ workspace: { keyring, store } }) =>
  [...keyring.all(), ...store.agents.all()].flatMap(({ seed, upperSeed }) => [seed, upperSeed]).filter(Boolean)
