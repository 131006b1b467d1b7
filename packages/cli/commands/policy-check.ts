import { printable } from '../../guard/display.js'
import type { Location } from '../../guard/doors.js'
import { absoluteRules, policyFoldersOf } from '../../guard/operator.js'
import { checkPolicy, examinePolicy } from '../../policy/check.js'
import { readPolicyFiles } from '../../policy/files.js'
import type { PolicyFile } from '../../policy/policy.js'
import type { Problem } from '../../policy/source.js'
import { type GlobalOptions, locationOf } from '../command.js'
import { counted, paint, print } from '../output.js'

export const problemsIn = (files: readonly PolicyFile[], location: Location): Problem[] =>
  checkPolicy(files, (rules) => absoluteRules(rules, location))

export function problemLines({ file, line, severity, message, suggestion }: Problem): string[] {
  const label = severity === 'warning' ? paint('yellow', 'warning') : paint('red', 'error')
  const head = `${printable(file)}:${line}: ${label}: ${printable(message)}`
  return suggestion === undefined ? [head] : [head, `  ${printable(suggestion)}`]
}

export function check(options: GlobalOptions): void {
  const location = locationOf(options)
  const layers = Object.values(policyFoldersOf(location)).map((folder) =>
    examinePolicy(readPolicyFiles(location.root, [], folder), (rules) => absoluteRules(rules, location)),
  )
  const files = layers.flatMap(({ names }) => names)
  const problems = layers.flatMap((layer) => layer.problems)
  const errors = problems.filter(({ severity }) => severity !== 'warning').length
  const loads = problems.every(({ severity }) => severity !== 'fatal')
  print(options, { ok: errors === 0, loads, files, problems }, () => [
    ...problems.flatMap(problemLines),
    `${counted(errors, 'error')} and ${counted(problems.length - errors, 'warning')} in ${counted(files.length, 'file')}`,
    ...(loads ? [] : ['The policy does not load, so every call is refused.']),
  ])
  if (errors > 0) process.exitCode = 2
}
