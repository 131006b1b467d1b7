#!/usr/bin/env node
import path from 'node:path'
import { loadChunk } from './chunk-loader.js'

/** The build fills in the names of its two bundles. */
declare const BUNDLES: Readonly<Record<'hook' | 'program', string>>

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
const load = (bundle: keyof typeof BUNDLES): unknown => loadChunk(path.join(__dirname, BUNDLES[bundle]))

if (args[0] === 'hook' && !args.some((word) => ['install', 'uninstall', 'help', '--help', '-h'].includes(word))) {
  const { runHook } = load('hook') as typeof import('../hosts/hook/process.js')
  runHook(args.slice(1))
} else {
  const { runProgram } = load('program') as typeof import('./program.js')
  runProgram(args).catch(fail)
}
