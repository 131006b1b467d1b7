#!/usr/bin/env node
import path from 'node:path'
import { runHook } from '../hosts/hook/process.js'
import { loadChunk } from './chunk-loader.js'

/** The build fills in the name of its bundle. */
declare const PROGRAM: string

/** Hosts let a call through when its hook fails with any status but 2. */
function fail(error: unknown): void {
  const cause = String(error instanceof Error ? error.message : error).split('\n')[0]
  const mend = 'In a terminal, run: capchain doctor. If that fails too, install capchain again.'
  process.stderr.write(`capchain: internal_error: ${cause}\n${mend}\n`)
  process.exit(2)
}

process.on('uncaughtException', fail)
process.exitCode = 2

const args = process.argv.slice(2)

if (
  args[0] === 'hook' &&
  !args.some((word) => ['install', 'uninstall', 'mend', 'help', '--help', '-h'].includes(word))
) {
  runHook(args.slice(1)).catch(fail)
} else {
  const { runProgram } = loadChunk(path.join(__dirname, PROGRAM)) as typeof import('./program.js')
  runProgram(args).catch(fail)
}
