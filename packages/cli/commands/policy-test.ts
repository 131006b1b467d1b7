import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { toSeconds } from '../../core/duration.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import { decide, type Location, locate, Workspace } from '../../guard/doors.js'
import { createState, grant } from '../../guard/operator.js'
import { callOfQuestion } from '../../hosts/question.js'
import { type Expectation, parseSuites, type Suite, TESTS_FILE } from '../../policy/expectations.js'
import type { Location as Line } from '../../policy/source.js'
import { readText } from '../../store/files.js'
import { type GlobalOptions, locationOf } from '../command.js'
import { counted, paint, print } from '../output.js'

interface Result extends Line {
  readonly agent: string
  readonly call: string
  readonly expected: string
  readonly code: string
  readonly reason: string
  readonly passed: boolean
}

/** A test that expects a refusal must not pass because the test itself is broken. */
const FAULTS = ['internal_error', 'invalid_input', 'invalid_policy', 'malformed']

export async function test(options: GlobalOptions, names: readonly string[]): Promise<void> {
  const location = locationOf(options)
  const files = names.length > 0 ? names : [path.relative('', path.join(location.root, TESTS_FILE))]
  const results: Result[] = []
  for (const suite of files.flatMap(suitesIn)) results.push(...(await inScratchWorkspace(location, suite)))
  const failed = results.filter((result) => !result.passed)
  const passed = results.length - failed.length
  print(options, { ok: failed.length === 0, passed, failed: failed.length, results }, () => [
    ...failed.flatMap(({ file, line, agent, call, expected, code, reason }) => [
      `${printable(file)}:${line}: ${paint('red', 'failed')}: ${printable(`${agent}: ${call}`)}`,
      printable(`  expected ${expected}, got ${code}: ${reason}`),
    ]),
    `${passed} of ${counted(results.length, 'decision')} as expected`,
  ])
  if (failed.length > 0) process.exitCode = 2
}

function suitesIn(name: string): Suite[] {
  if (fs.statSync(name, { throwIfNoEntry: false })?.isFile()) return parseSuites({ name, text: readText(name) })
  throw invalidInput(`There is no file ${name}`, 'Write one like: tests: [{ role: coder, deny: [read file:.env] }]')
}

/** Keys and a store of its own, so that no real agent, budget or audit entry is touched, and no file of the project. */
async function inScratchWorkspace({ root, home }: Location, suite: Suite): Promise<Result[]> {
  const stateHome = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-test-'))
  const time = suite.at === undefined ? Date.now() : Date.parse(suite.at)
  const options = { workspace: root, home, stateHome, clock: () => time }
  let workspace: Workspace | undefined
  try {
    createState(locate(options), toSeconds(time))
    workspace = new Workspace(options)
    return await run(workspace, suite)
  } finally {
    workspace?.close()
    fs.rmSync(stateHome, { recursive: true, force: true })
  }
}

async function run(workspace: Workspace, suite: Suite): Promise<Result[]> {
  const { main } = await workspace.policy()
  const { type, task, role = type === undefined ? main : undefined, agent = 'agent-1' } = suite
  const attributes = Object.fromEntries(suite.attributes ?? [])
  await placed(suite, async () => {
    let from: string | undefined
    for (const [depth, superior] of (suite.under ?? []).entries()) {
      await grant(workspace, { agent: `${superior}-${depth}`, role: superior, from, isNew: true })
      from = `${superior}-${depth}`
    }
    await grant(workspace, { agent, role, type, task, attributes, from, isNew: true })
  })
  const results: Result[] = []
  for (const expectation of suite.expectations) {
    const { file, line, call, allowed } = expectation
    const question = { agent, context: Object.fromEntries(suite.context ?? []), ...questionOf(call) }
    const { authorized, code, reason } = await decide(
      workspace,
      await placed(expectation, () => callOfQuestion(workspace, question)),
    )
    const wanted = typeof call === 'string' ? undefined : call.code
    results.push({
      file,
      line,
      agent: suite.name ?? role ?? (type as string),
      call: typeof call === 'string' ? call : (call.run ?? (call.tool as string)),
      expected: wanted ?? (allowed ? 'allowed' : 'a refusal'),
      code,
      reason,
      passed: authorized === allowed && (wanted === undefined ? !FAULTS.includes(code) : code === wanted),
    })
  }
  return results
}

function questionOf(call: Expectation['call']): object {
  if (typeof call !== 'string') {
    return call.run === undefined
      ? { tool: call.tool, input: call.input }
      : { tool: 'Bash', input: { command: call.run } }
  }
  const [, action, resource] = /^(\S+)\s+(.+)$/s.exec(call.trim()) ?? []
  return { action, resource }
}

/** Adds the file and line to a refusal. */
async function placed<T>({ file, line }: Line, work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    throw error instanceof CapchainError
      ? new CapchainError(error.code, `${file}:${line}: ${error.message}`, error.suggestion)
      : error
  }
}
