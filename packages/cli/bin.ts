#!/usr/bin/env node
import fs from 'node:fs'
import nodeModule from 'node:module'
import path from 'node:path'
import { attempt } from '../core/errors.js'
import { stateHomeFor, userHome } from '../guard/doors.js'

/** Hosts let a call through when its hook fails with any status but 2. */
function fail(error: unknown): void {
  const cause = String(error instanceof Error ? error.message : error).split('\n')[0]
  const mend = 'In a terminal, run: capchain doctor. If that fails too, install capchain again.'
  process.stderr.write(`capchain: internal_error: ${cause}\n${mend}\n`)
  process.exit(2)
}

/** From Node 22. Compiled code is executable, so it lives with the keys, where no agent may write. */
function keepCompiledCode(): void {
  const { enableCompileCache } = nodeModule as { enableCompileCache?: (folder: string) => unknown }
  const stateHome = stateHomeFor(userHome())
  if (!enableCompileCache || !path.isAbsolute(stateHome)) return
  const folder = path.join(stateHome, 'compiled')
  // Node would make it open to all, and would make a CAPCHAIN_HOME that is not there yet.
  attempt(() => fs.mkdirSync(folder, { mode: 0o700 }))
  if (fs.existsSync(folder)) enableCompileCache(folder)
}

async function main(args: readonly string[]): Promise<void> {
  keepCompiledCode()
  const isEvent = args[0] === 'hook' && !args.some((word) => /^(?:install|uninstall|mend|help|--help|-h)$/.test(word))
  if (isEvent) await (await import('../hosts/hook/process.js')).runHook(args.slice(1))
  else await (await import('./program.js')).runProgram(args)
}

process.on('uncaughtException', fail)
process.exitCode = 2
main(process.argv.slice(2)).catch(fail)
