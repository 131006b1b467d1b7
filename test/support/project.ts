// A throw-away project with its own home folder, driven in this process or through the built command.
import { execFile } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { onTestFinished } from 'vitest'
import { initWorkspace } from '../../packages/guard/lifecycle/init.js'
import { answerHook } from '../../packages/hosts/hook/answer.js'

export const BIN = path.resolve(import.meta.dirname, '../../dist/capchain.cjs')

/** `allowed`, `ask`, or the code of a hook's refusal. */
export function codeOf({ status, stdout = '', stderr = '' }) {
  if (status === 2) return /^capchain: (\w+):/.exec(stderr)?.[1]
  return stdout === '' ? 'allowed' : JSON.parse(stdout).hookSpecificOutput.permissionDecision
}

/** Folders only, with nothing set up. They are removed when the test ends. */
export function emptyProject(name = 'shop') {
  const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-')))
  const [root, home, stateHome] = [name, 'home', 'state'].map((folder) => path.join(base, folder))
  for (const folder of [root, home]) fs.mkdirSync(folder)
  onTestFinished(() => fs.rmSync(base, { recursive: true, force: true, maxRetries: 3 }))
  const env = { PATH: process.env.PATH, HOME: home, CAPCHAIN_HOME: stateHome }

  function write(file, text = 'sample\n') {
    const target = path.resolve(root, file)
    fs.mkdirSync(path.dirname(target), { recursive: true })
    fs.writeFileSync(target, text)
    return target
  }

  function link(file, target) {
    fs.mkdirSync(path.dirname(path.resolve(root, file)), { recursive: true })
    fs.symlinkSync(target, path.resolve(root, file))
  }

  /** Runs the built command. */
  const run = (args, { input = '', cwd = root, bin = BIN, extraEnv = {} } = {}) =>
    new Promise((resolve) => {
      const options = { cwd, env: { ...env, ...extraEnv }, maxBuffer: 2 ** 28 }
      const child = execFile(process.execPath, [bin, ...args], options, (error, stdout, stderr) =>
        resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      )
      child.stdin.on('error', () => {}).end(input)
    })

  const json = async (args, options) => JSON.parse((await run([...args, '--json'], options)).stdout)
  return { base, root, home, stateHome, env, write, link, run, json }
}

/** A project that is set up. `policy` is an object or YAML; without one it has the default policy. */
export function project({ policy, name } = {}) {
  const folders = emptyProject(name)
  const { root, home, stateHome, write } = folders
  const asText = (value) => (typeof value === 'object' ? JSON.stringify({ version: 1, ...value }) : value)
  let offset = 0
  const location = { workspace: root, home, stateHome, clock: () => Date.now() + offset }
  const options = { ...location, env: process.env }
  const { workspace } = initWorkspace({ ...options, policy: asText(policy) })
  onTestFinished(() => workspace.close())
  let calls = 0

  const payload = (event) => ({
    hook_event_name: 'PreToolUse',
    session_id: 's1',
    transcript_path: path.join(home, `.claude/projects/shop/${event.session_id ?? 's1'}.jsonl`),
    cwd: root,
    tool_use_id: `toolu_${++calls}`,
    ...event,
  })

  /** Sends one event to the hook, in this process. */
  async function hook(event, { autoDeny = true } = {}) {
    const reply = await answerHook(JSON.stringify(payload(event)), { ...options, autoDeny })
    return { ...reply, code: codeOf(reply) }
  }

  /** The code that a tool call gets. `who` is `{}` for the main agent, or what `spawn` returned. */
  const call = async (who, tool_name, tool_input) => (await hook({ ...who, tool_name, tool_input })).code

  /** The parent's half of a spawn. Returns the call's id. */
  async function requestSpawn(parent, type, block) {
    const id = `toolu_spawn${++calls}`
    const prompt = `Do the task.${block ? `\n\n\`\`\`capchain\n${JSON.stringify(block)}\n\`\`\`` : ''}`
    const reply = await hook({
      ...parent,
      tool_name: 'Agent',
      tool_use_id: id,
      tool_input: { subagent_type: type, prompt },
    })
    if (reply.code !== 'allowed') throw new Error(reply.stderr)
    return id
  }

  /** The child's half: the host announces it, and writes `sideFile` if one is given. */
  async function start(agent_id, agent_type, sideFile, session_id = 's1') {
    await hook({ hook_event_name: 'SubagentStart', session_id, agent_id, agent_type })
    const file = path.join(home, `.claude/projects/shop/${session_id}/subagents/agent-${agent_id}.meta.json`)
    if (sideFile) write(file, JSON.stringify(sideFile))
    return { session_id, agent_id, agent_type }
  }

  async function spawn(parent, id, type, block) {
    const toolUseId = await requestSpawn(parent, type, block)
    return start(id, type, { toolUseId, parentAgentId: parent.agent_id }, parent.session_id)
  }

  return {
    ...folders,
    ...{ workspace, location, options, payload, hook, call, requestSpawn, start, spawn },
    reads: (who, file_path) => call(who, 'Read', { file_path }),
    writes: (who, file_path) => call(who, 'Write', { file_path, content: 'x' }),
    setPolicy: (value) => write('.capchain/policy.yaml', asText(value)),
    /** Moves the clock of everything in this process. */
    advance: (seconds) => {
      offset += seconds * 1000
    },
  }
}
