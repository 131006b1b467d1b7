#!/usr/bin/env node
// Hosts let a call through when its hook fails with any status but 2, so this file does nothing that can fail.

function fail(error: unknown): void {
  const cause = String(error instanceof Error ? error.message : error).split('\n')[0]
  process.stderr.write(
    `capchain: internal_error: ${cause}\nIn a terminal, run: capchain doctor. If that fails too, install capchain again.\n`,
  )
  process.exit(2)
}

process.on('uncaughtException', fail)
process.exitCode = 2

const [command, ...rest] = process.argv.slice(2)
const isHookCall =
  command === 'hook' && !rest.some((word) => ['install', 'uninstall', 'help', '--help', '-h'].includes(word))

if (isHookCall) import('../hosts/hook/process.js').then(({ runHook }) => runHook(rest)).catch(fail)
else import('./program.js').then(({ runProgram }) => runProgram(process.argv.slice(2))).catch(fail)
