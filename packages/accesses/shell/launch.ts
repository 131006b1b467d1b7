// Starts a program: finds out what it really is, asks the table what it does, and records the grant that it needs.
import path from 'node:path'
import { programName } from '../../core/rules/kinds/cmd.js'
import type { Shell } from './model/analysis.js'
import { type Call, type Child, type Launch, otherProgram } from './model/call.js'
import { mentionFiles, useFile } from './model/files.js'
import { fillHoles, hasHole, listingIndex, TEXT, WORDS } from './model/holes.js'
import { findProgram, linkTargets, pathOf } from './model/paths.js'
import { entryFor } from './model/table.js'
import { checkCapchainAmong, isCapchain } from './programs/capchain.js'
import { checkOptions } from './programs/harmless-options.js'
import { hasSubcommands, programNamed } from './programs/index.js'
import { denyLaunched } from './programs/launchers.js'
import { denyPublishing } from './programs/publishing.js'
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

/** The names by which a grant may know a program that is given by its path: `cat` for `/bin/cat`, `./mvnw` for its full path. */
function plainerNames(shell: Shell, word: string): string[] {
  const file = pathOf(shell, word)
  if (!word.includes('/') || hasHole(file) || word.split('/').includes('..')) return []
  const name = path.basename(word)
  const isUsual = SYSTEM_PROGRAM.test(word) || findProgram(shell, name).present === word
  const relatives = [shell.state.cwd, shell.analysis.place.cwd]
    .filter((folder) => file.startsWith(`${folder}/`))
    .map((folder) => path.posix.normalize(file.slice(folder.length + 1)))
  const names = [
    ...(isUsual ? [name] : []),
    ...relatives.flatMap((each) => [`./${each}`, ...(each.includes('/') ? [each] : [])]),
  ]
  return [...new Set(names)].filter((each) => each !== word)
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
    word,
    name,
    args,
    aliases: [],
    equivalents: [],
    parsed: [],
    facts: how.facts ?? [],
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
    knows: (other) => SYSTEM_PROGRAM.test(other) && programNamed(programName(other)) !== undefined,
    export: (variable, value) => exportVariable(call, variable, value),
  }
  if (!program) checkCapchainAmong(call)
  if (!program) denyLaunched(call)
  if (!isSystem) checkProgramFile(call, word)
  const printed = analysis.nested(() => (program ?? otherProgram)(call))
  checkOptions(call)
  denyPublishing(call)
  const names = plainerNames(shell, word)
  const spelled = fillHoles(word, '…')
  analysis.found.command([spelled, ...call.args], {
    denyOnly: how.denyOnly || (call.isWrapper && isSystem && word.endsWith(name)),
    aliases: [...call.aliases.map((other) => [spelled, ...other]), ...realNames.map((real) => [real, ...call.args])],
    equivalents: [spelled, ...names]
      .flatMap((each) => [call.args, ...call.equivalents].map((other) => [each, ...other]))
      .slice(1),
    subcommands: program && !hasSubcommands(name) ? 0 : 2,
  })
  return (isSystem && printed) || TEXT
}
