// Whole processes at ten times the usual size, beside the usual size.
import fs from 'node:fs'
import path from 'node:path'
import { IN_STEP, timeProcess } from '../sample.mjs'
import { createWorkspace, openGuard } from '../subjects/workspace.mjs'

const range = (count) => Array.from({ length: count }, (_, index) => index)
const READER = { allow: ['read file:**'] }
const checking = (agent) => ['claims', 'check', '--agent', agent, '--action', 'read', '--resource', 'file:last/a.ts']

/** `prepare(size, { guard, run, call, root })` returns what to time. */
function row(name, usual, prepare) {
  const at = (size) => async () => {
    const workspace = createWorkspace()
    const guard = openGuard(workspace)
    const work = await prepare(size, { ...workspace, guard })
    guard.close()
    return timeProcess(work)
  }
  return {
    name: `Scale: ${name}, ${usual * 10} beside ${usual}`,
    unit: 'ms',
    contenders: { capchain: at(usual * 10), usual: at(usual) },
    goals: [{ peer: 'usual', within: IN_STEP }],
    rounds: 8,
  }
}

const withAgents = (work) => async (size, workspace) => {
  const lead = await workspace.guard.spawn({ agent: 'lead', ...READER })
  for (const index of range(size)) await lead.spawn({ agent: `worker-${index}`, ...READER })
  return () => work(workspace)
}

const withRoles = (work) => (size, workspace) => {
  const folder = path.join(workspace.root, '.capchain/policies')
  fs.mkdirSync(folder)
  for (const index of range(size))
    fs.writeFileSync(`${folder}/${index}.yaml`, `role: r${index}\nallow: ["read file:d${index}/**"]\n`)
  return () => work(workspace)
}

const reading = ({ call }) => call('Read', { file_path: 'src/cart/index.ts' })

export const rows = [
  row('hook, agents', 100, withAgents(reading)),
  row(
    'revoke, agents cut off',
    100,
    withAgents(({ run }) => run(['revoke', '--agent', 'lead'])),
  ),
  row('hook, further roles', 10, withRoles(reading)),
  row(
    'policy check, further roles',
    10,
    withRoles(({ run }) => run(['policy', 'check'])),
  ),
  row('check, depth', 3, async (size, { guard, run }) => {
    let agent = guard
    for (const index of range(size)) agent = await agent.spawn({ agent: `level-${index}`, ...READER })
    return () => run(checking(`level-${size - 1}`))
  }),
  row('check, rules', 40, async (size, { guard, run }) => {
    await guard.spawn({
      agent: 'a',
      allow: [...range(size).map((index) => `read file:d${index}/**`), 'read file:last/**'],
    })
    return () => run(checking('a'))
  }),
  row("check, an agent's tokens", 5, (size, { run }) => {
    const grant = (folder) =>
      run(['claims', 'grant', '--agent', 'a', '--claim', 'scope:read', '--resource', `file:${folder}/**`])
    for (const folder of [...range(size - 1), 'last']) grant(folder)
    return () => run(checking('a'))
  }),
  row('hook, commands in a line', 10, (size, { call }) => {
    const command = range(size)
      .map((index) => `git log -n ${index} -- src/cart/index.ts`)
      .join(' && ')
    return () => call('Bash', { command })
  }),
  row('hook, files searched', 20_000, (size, { root, call }) => {
    for (const folder of range(size / 100).map((index) => path.join(root, 'src', `${index % 50}`, `${index}`))) {
      fs.mkdirSync(folder, { recursive: true })
      for (const index of range(100)) fs.writeFileSync(`${folder}/${index}.ts`, '')
    }
    return () => call('Bash', { command: 'grep -rn total src' })
  }),
]
