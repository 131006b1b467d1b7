import { isatty } from 'node:tty'
import { notifySoon, removeWebhook, sendTest, sendWaiting, setWebhook } from '../../guard/operator.js'
import { textOrFile } from '../arguments.js'
import { type Command, define } from '../command.js'
import { print } from '../output.js'

const MOST_ADDRESS_BYTES = 8192

export function registerWebhook(requests: Command): void {
  const webhook = define(requests, 'webhook', 'tell Slack, or a program, of each request that waits', [
    'requests webhook set',
    'requests webhook test',
  ])

  define(webhook, 'set', 'read the address from standard input, and print a new signing secret', [
    'requests webhook set',
    'requests webhook set < address.txt',
  ]).runsInWorkspace(async (workspace, options) => {
    const { secret } = setWebhook(workspace, (await readAddress()).trim())
    print(options, { secret }, () => [
      'The webhook is set. Slack needs nothing more. A program checks the signatures with this secret:',
      `\n  ${secret}\n`,
      'To try it: capchain requests webhook test',
    ])
    notifySoon(workspace)
  })

  define(webhook, 'test', 'send a test message', ['requests webhook test']).runsInWorkspace(
    async (workspace, options) => {
      await sendTest(workspace)
      print(options, { delivered: true }, () => ['The test message was delivered.'])
    },
  )

  define(webhook, 'send', 'send the requests that wait, with retries; capchain starts this by itself', [
    'requests webhook send',
  ]).runsInWorkspace(sendWaiting)

  define(webhook, 'remove', 'forget the address and its secret', ['requests webhook remove']).runsInWorkspace(
    ({ location }, options) => {
      removeWebhook(location)
      print(options, { removed: true }, () => ['This project has no webhook now.'])
    },
  )
}

/** It is no argument, since any process can read a command line. */
async function readAddress(): Promise<string> {
  // Asking `process.stdin` would make a pipe non-blocking, and reading it could then fail.
  if (!isatty(0)) return textOrFile('-', MOST_ADDRESS_BYTES)
  const lines = (await import('node:readline')).createInterface({ input: process.stdin, terminal: false })
  process.stderr.write("The webhook's address: ")
  const { value = '' } = await lines[Symbol.asyncIterator]().next()
  lines.close()
  return value
}
