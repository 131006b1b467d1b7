// Starts a program: finds out what it really is, asks the table what it does, and records the grant that it needs.
import path from 'node:path'
import { programName } from '../../core/rules/kinds/cmd.js'
import type { Shell } from './model/analysis.js'
import { type Call, type Child, type Launch, otherProgram } from './model/call.js'
import { mentionFiles, useFile } from './model/files.js'
import { fillHoles, hasHole, listingIndex, TEXT, WORDS } from './model/holes.js'
import { linkTargets, pathOf } from './model/paths.js'
import { entryFor } from './model/table.js'
import { checkCapchainAmong, isCapchain } from './programs/capchain.js'
import { hasSubcommands, programNamed } from './programs/index.js'
import { packageCommandsOf } from './programs/runners.js'
import { runInChild } from './script.js'
import { exportVariable } from './variables.js'

/** The shell to which a program hands its scripts. */
const DIALECTS: Record<string, Child['dialect']> = {
  bash: 'bash',
  zsh: 'zsh',
  'tmux flock script su runuser sudo': 'login',
}
const SYSTEM_PROGRAM = /^(?:(?:\/usr)?\/bin\/)?[^/\\]+$/

/** A program given by its path may be anything, whatever its name. It may even be a script that this line wrote. */
function checkProgramFile(call: Call, file: string): void {
  useFile(call, 'mention', file)
  if (!path.isAbsolute(file)) mentionFiles(call, call.args, 'mention')
  for (const script of call.analysis.changes.scriptsIn(pathOf(call, file))) {
    if (!/^#!(?!.*sh\b)/.test(script))
      call.script(script, { file, args: call.args, dialect: /^#!.*zsh/.test(script) ? 'zsh' : 'bash' })
  }
}

export function launch(shell: Shell, words: readonly string[], how: Launch): string {
  const { analysis } = shell
  const [word = '', ...args] = words
  analysis.spend(words.reduce((sum, each) => sum + each.length + 10, 0) / 200)
  const typedName = programName(word)
  // In zsh, `=git` is the path of git.
  if (hasHole(typedName) || word.includes(WORDS) || listingIndex(word) !== undefined || word.startsWith('=')) {
    analysis.found.unknownCode('which program is run', "Write the program's name out.")
    return TEXT
  }
  const isSystem = SYSTEM_PROGRAM.test(word)
  const targets = isSystem && programNamed(typedName) ? [] : linkTargets(shell, word)
  const realNames = [...targets.map(programName), ...[word, ...targets].flatMap(packageCommandsOf)].filter(
    (name) => name !== typedName,
  )
  const name = [word, ...targets].some(isCapchain)
    ? 'capchain'
    : ([typedName, ...realNames].find(programNamed) ?? typedName)
  const program = programNamed(name)
  const environment = how.environment ?? new Map<string, string>()
  const call: Call = {
    ...shell,
    name,
    args,
    aliases: [],
    input: how.input ?? TEXT,
    isPiped: how.isPiped ?? false,
    isWrapper: false,
    run: (inner, changes = {}) =>
      launch(call, inner, {
        input: call.input,
        isPiped: call.isPiped && !changes.input,
        ...changes,
        environment: new Map([...environment, ...(changes.environment ?? [])]),
      }),
    script: (text, child) =>
      runInChild(call, text, { environment, dialect: entryFor(DIALECTS, name) ?? 'posix', ...child }),
    export: (variable, value) => exportVariable(call, variable, value),
  }
  if (!program) checkCapchainAmong(call)
  if (!isSystem) checkProgramFile(call, word)
  const printed = analysis.nested(() => (program ?? otherProgram)(call))
  const spelled = fillHoles(word, '…')
  analysis.found.command([spelled, ...call.args], {
    denyOnly: how.denyOnly || (call.isWrapper && isSystem && word.endsWith(name)),
    aliases: [...call.aliases.map((other) => [spelled, ...other]), ...realNames.map((real) => [real, ...call.args])],
    subcommands: program && !hasSubcommands(name) ? 0 : 2,
  })
  return (isSystem && printed) || TEXT
}
