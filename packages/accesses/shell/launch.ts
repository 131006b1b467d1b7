// Starts a program: finds out what it really is, asks the table what it does, and records the grant that it needs.
import path from 'node:path'
import { exists, isLink, realPath } from '../search/disk.js'
import type { Shell } from './analysis.js'
import { type Call, type Launch, otherProgram } from './call.js'
import { mentionFiles, pathOf, useFile } from './files.js'
import { fillHoles, hasHole, listingIndex, TEXT, WORDS } from './holes.js'
import { checkCapchainAmong, isCapchain } from './programs/capchain.js'
import { hasSubcommands, programNamed } from './programs/index.js'
import { runInChild } from './script.js'

const SYSTEM_PROGRAM = /^(?:(?:\/usr)?\/bin\/)?[^/\\]+$/

const nameOf = (file: string): string => file.replace(/^.*[/\\]|\.(?:exe|cmd)$/gis, '').toLowerCase()

/** The files that a program's name leads to, if it is a link. */
export function linkTargets(shell: Shell, word: string): string[] {
  const folders = (shell.state.variables.get('PATH')?.[0] ?? process.env.PATH ?? '').split(path.delimiter)
  const candidates = word.includes('/') ? [word] : folders.map((folder) => path.join(folder, word))
  const files = candidates.map((each) => pathOf(shell, each)).filter((file) => !hasHole(file))
  const present = files.find(exists)
  const made = files.flatMap((file) => shell.analysis.changes.throughLinks(file))
  return [...(present && isLink(present) ? [present] : []), ...made].map((file) => realPath(file) ?? file)
}

export function launch(shell: Shell, words: readonly string[], how: Launch): string {
  const { analysis } = shell
  const [word = '', ...args] = words
  // In zsh, `=git` is the path of git.
  if (hasHole(nameOf(word)) || word.includes(WORDS) || listingIndex(word) !== undefined || word.startsWith('=')) {
    analysis.found.unknownCode('which program is run', "Write the program's name out.")
    return TEXT
  }
  const isSystem = SYSTEM_PROGRAM.test(word)
  const targets = isSystem && programNamed(nameOf(word)) ? [] : linkTargets(shell, word)
  const realNames = targets.map(nameOf).filter((name) => name !== nameOf(word))
  const name = [word, ...targets].some(isCapchain)
    ? 'capchain'
    : ([nameOf(word), ...realNames].find(programNamed) ?? nameOf(word))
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
    script: (text, scriptArgs, input) =>
      runInChild(call, text, { args: scriptArgs, input, environment, isBash: name === 'bash' || name === 'zsh' }),
  }
  if (!isSystem) useFile(shell, 'mention', word)
  if (!program) checkCapchainAmong(call)
  // A file in the project may be anything, whatever its name.
  else if (!isSystem && !path.isAbsolute(word) && name !== 'capchain') mentionFiles(call, args, 'mention')
  for (const script of isSystem ? [] : analysis.changes.scriptsIn(pathOf(shell, word))) {
    if (!/^#!(?!.*sh\b)/.test(script)) runInChild(call, script, { args, environment, isBash: true })
  }
  const printed = analysis.nested(() => (program ?? otherProgram)(call))
  const spelled = fillHoles(word, '…')
  analysis.found.command([spelled, ...call.args], {
    denyOnly: how.denyOnly || (call.isWrapper && isSystem && word.endsWith(name)),
    aliases: [...call.aliases.map((other) => [spelled, ...other]), ...realNames.map((real) => [real, ...call.args])],
    subcommands: program && !hasSubcommands(name) ? 0 : 2,
  })
  return (isSystem && printed) || TEXT
}
