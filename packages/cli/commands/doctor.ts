import { printable } from '../../guard/display.js'
import type { Finding } from '../../hosts/common/finding.js'
import type { Diagnosis } from '../../hosts/doctor/doctor.js'
import { type Command, define, type GlobalOptions, lenientLocationOf } from '../command.js'
import { paint, print } from '../output.js'

const MARKS = {
  ok: ['green', 'ok  '],
  warn: ['yellow', 'warn'],
  off: ['red', 'OFF '],
  fail: ['red', 'FAIL'],
} as const

export function register(program: Command): void {
  define(program, 'doctor', 'check the set-up, and prove that the hook blocks; exits with 2 on a fault', [
    'doctor',
    'doctor --all',
  ])
    .option('--all', 'list every project that is set up, each with its faults')
    .runs(async (options) => {
      if (options.all) return listAll(options)
      const diagnosis = await (await import('../../hosts/doctor/doctor.js')).diagnose(lenientLocationOf(options))
      print(options, diagnosis, () => [
        ...diagnosis.findings.flatMap(linesOf),
        ...Object.entries(diagnosis.switches).flatMap(([host, switches]) => [
          '',
          `What would switch the hook off in ${host}:`,
          ...switches.map((text) => `  - ${text}`),
        ]),
        '',
        verdictOf(diagnosis),
      ])
      if (!diagnosis.ok) process.exitCode = 2
    })
}

async function listAll(options: GlobalOptions): Promise<void> {
  const projects = await (await import('../../hosts/doctor/projects.js')).diagnoseAll(lenientLocationOf(options))
  const ok = projects.every((project) => project.ok)
  const lines = projects.flatMap(({ workspace, installs, enforcing, findings }) => {
    const hooks = installs.map(({ host, scope }) => `${host} (${scope})`).join(', ') || 'no hook'
    const state = enforcing ? paint('green', 'guarded') : paint('red', 'NOT GUARDED')
    const notes = findings.filter(({ status }) => status !== 'ok').flatMap(linesOf)
    return [`${printable(workspace)}: ${state}; ${hooks}`, ...notes.map((line) => `  ${line}`)]
  })
  print(options, { ok, projects }, () => (lines.length > 0 ? lines : ['No project is set up yet.']))
  if (!ok) process.exitCode = 2
}

function linesOf({ check, status, message, suggestion }: Finding): string[] {
  const [colour, mark] = MARKS[status]
  const indent = ' '.repeat(19)
  const [first, ...rest] = [message, ...(suggestion ? [suggestion] : [])]
    .flatMap((text) => text.split('\n'))
    .map(printable)
  return [`${paint(colour, mark)}  ${check.padEnd(11)}  ${first}`, ...rest.map((line) => indent + line)]
}

function verdictOf({ ok, enforcing, findings }: Diagnosis): string {
  if (!ok) return paint('red', 'Mend what is marked FAIL, from the top, and run this again.')
  if (findings.some(({ status }) => status === 'off')) return paint('red', 'capchain is NOT ENFORCING its policy.')
  return enforcing
    ? paint('green', 'capchain is enforcing its policy.')
    : 'The workspace is sound, and no host is guarded.'
}
