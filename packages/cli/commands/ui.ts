import { once } from 'node:events'
import { setBackend } from '../../core/crypto/ed25519.js'
import { count } from '../arguments.js'
import { type Command, define } from '../command.js'
import { paint } from '../output.js'
import { stopSignal } from './serve-signals.js'

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer.exe' }

export function register(program: Command): void {
  define(program, 'ui', 'see agents, decisions and requests on a local page', ['ui', 'ui --port 7411 --no-open'])
    .option('--port <n>', 'the port on 127.0.0.1; 0 takes a free one', { parse: count, default: 0 })
    .option('--no-open', 'only print the link')
    .runsInWorkspace(async (workspace, options) => {
      setBackend(undefined)
      const stopping = stopSignal()
      // A handler runs between transactions, so Ctrl-Z never leaves the store locked against the agents.
      process.on('SIGTSTP', () => process.kill(process.pid, 'SIGSTOP'))
      const { startConsole } = await import('../../console/server.js')
      const { callOfQuestion } = await import('../../hosts/question.js')
      const { origin, url, close } = await startConsole(workspace, { port: options.port, callOfQuestion })
      const lines = [
        'The console is at this link. Whoever has it can approve and revoke, so show it to no agent.',
        `\n  ${paint('cyan', url)}\n`,
        'Ctrl-C stops the console, and ends the link.',
      ]
      console.log(options.json ? JSON.stringify({ url }) : lines.join('\n'))
      // Any process can read a browser's command line, so it gets the locked page, which asks for the link.
      if (options.open) await openInBrowser(origin)
      if (!stopping.aborted) await once(stopping, 'abort')
      await close()
    })
}

async function openInBrowser(address: string): Promise<void> {
  const { spawn } = await import('node:child_process')
  spawn(OPENERS[process.platform] ?? 'xdg-open', [address], { stdio: 'ignore', detached: true })
    .on('error', () => console.error('No browser could be started. Open the link yourself.'))
    .unref()
}
