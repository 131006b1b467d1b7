// A throw-away guard with a manager and a worker, and a clock that tests move.
import fs from 'node:fs'
import path from 'node:path'
import { onTestFinished } from 'vitest'
import { Guard } from '../../packages/guard/index.js'

export function temporaryGuard(policy, options = {}) {
  let now = Date.now()
  const clock = () => now
  const guard = Guard.temporary({ policy: { main: 'lead', roles: { lead: {} }, ...policy }, clock, ...options })
  onTestFinished(() => guard.close())
  const file = (name) => path.join(guard.folder, name)
  function write(name, text = 'sample\n') {
    fs.mkdirSync(path.dirname(file(name)), { recursive: true })
    fs.writeFileSync(file(name), text)
  }
  const advance = (seconds) => {
    now += seconds * 1000
  }
  return { guard, clock, advance, file, write }
}

export async function team(policy, { manager: managerTerms, worker: workerTerms } = {}) {
  const made = temporaryGuard(policy)
  const manager = await made.guard.spawn({ agent: 'manager', ...managerTerms })
  const worker = await manager.spawn({ agent: 'worker', ...workerTerms })
  /** The code that the lease's own token gets for one access. */
  async function uses(lease, scope, resource) {
    const need = resource.startsWith('file:')
      ? { need: 'path', scope, path: made.file(resource.slice('file:'.length)) }
      : { need: 'resource', scope, resource }
    return (await made.guard.check({ caller: { proof: lease.holder.credential }, needs: [need] })).code
  }
  return { ...made, manager, worker, uses }
}

/** `allowed`, or the code of the error or the refusal. */
export const outcome = (promise) =>
  promise.then(
    (result) => result?.code ?? 'allowed',
    (error) => error.code ?? Promise.reject(error),
  )
