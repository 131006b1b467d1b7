// The real Claude Code against a scripted model, with a temporary home and no network but loopback. It needs Linux.
import { execFile } from 'node:child_process'
import { createRequire } from 'node:module'
import path from 'node:path'
import { play, startModel, tool } from './model.js'

export { play, tool }

const platformPackage = `@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/package.json`
export const CLAUDE = path.join(path.dirname(createRequire(import.meta.url).resolve(platformPackage)), 'claude')

/**
 * Root in a new namespace can bring loopback up, and put the folder `etc` in the place of /etc.
 * The program then runs as an ordinary user, as hosts expect.
 */
const isolated = (etc) => [
  ...['-rnm', 'sh', '-c'],
  `ip link set lo up && ${etc ? 'mount --bind "$0" /etc && ' : ''}exec unshare --map-user=1000 --map-group=1000 "$@"`,
  etc ?? 'sh',
]

/** Starts a sub-agent that plays `script`. `block` is its task block; the rest goes to the Agent tool. */
export const spawn = (type, script, { block, ...options } = {}) =>
  tool('Agent', {
    description: script,
    subagent_type: type,
    prompt: `${play(script)}${block ? `\n\n\`\`\`capchain\n${JSON.stringify(block)}\n\`\`\`` : ''}`,
    run_in_background: false,
    ...options,
  })

/** Tells the host of an agent type. */
export const defineAgent = ({ write }, name) =>
  write(`.claude/agents/${name}.md`, `---\nname: ${name}\ndescription: The ${name}\n---\nDo the task.\n`)

/** Runs any program in a project of test/support/project.ts, with the model at `ANTHROPIC_BASE_URL`. */
export async function runWithModel({ base, root, env, etc }, scripts, command) {
  const socket = path.join(base, `${crypto.randomUUID().slice(0, 8)}.sock`)
  const { calls, requests, faults, close } = await startModel(scripts, socket)
  const relay = [process.execPath, path.join(import.meta.dirname, 'relay.mjs'), socket]
  const offline = { ANTHROPIC_API_KEY: 'not-a-key', CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }
  const options = { cwd: root, env: { ...env, ...offline, CLAUDE_CODE_TMPDIR: base }, timeout: 100_000 }
  try {
    const stdout = await new Promise((resolve, reject) => {
      const done = (error, stdout) => (error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout))
      execFile('unshare', [...isolated(etc), ...relay, ...command], options, done).stdin.end()
    })
    if (faults.length > 0) throw faults[0]
    return { calls, requests, stdout }
  } finally {
    close()
  }
}

/** One `claude -p` run whose main agent plays `scripts.main`. By default the host's own prompts stop nothing. */
export async function runClaude(project, scripts, options = {}) {
  const { script = 'main', mode = 'bypassPermissions', args = [], program = [CLAUDE] } = options
  const flags = ['--permission-mode', mode, '--output-format', 'json', ...args]
  const run = await runWithModel(project, scripts, [...program, '-p', play(script), ...flags])
  return { ...run, session: JSON.parse(run.stdout).session_id }
}

/** For each call: `ok`, the code of capchain's refusal, or else the host's own error. */
export const outcomes = (calls) =>
  calls.map(({ isError, text = 'no result' }) =>
    isError === false ? 'ok' : (/capchain: (\w+):/.exec(text)?.[1] ?? text),
  )
