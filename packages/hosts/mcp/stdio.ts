import type { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Connect, Connection, type Passage } from './connection.js'
import { readLines } from './lines.js'
import { type Message, type RpcError, readClientMessage, textOf, tooLarge } from './message.js'
import { errorReply } from './replies.js'

/** A client whose server fails at its start must still get that as the answer to its first request. */
const LINGER_MS = 500
/** How long answers are awaited after the client has closed its side. */
const LAST_ANSWERS_MS = 5000
const POLL_MS = 20

interface Streams {
  readonly input: Readable
  readonly output: Writable
  /** Settles when the guard is told to stop. */
  readonly stopped: Promise<unknown>
}

/** Serves one client until it leaves. Rejects if the server goes first. Either way the server has ended. */
export async function serveStdio(gate: Passage, connect: Connect, streams: Streams): Promise<void> {
  const { input, output, stopped } = streams
  let drained: Promise<unknown> | undefined
  const deliver = (message: Message): Promise<unknown> | undefined => {
    if (output.write(`${textOf(message)}\n`)) return undefined
    drained ??= new Promise((resolve) => output.once('drain', resolve)).then(() => {
      drained = undefined
    })
    return drained
  }
  let ended: (error: RpcError) => void = () => {}
  const failed = new Promise<RpcError>((resolve) => {
    ended = resolve
  })
  const link = new Connection(gate, connect, { deliver, ended })
  link.start()
  let received: Promise<unknown> | undefined
  const onLine = (line: string): void => {
    try {
      received = link.receive(readClientMessage(line))
    } catch (error) {
      deliver(errorReply(null, error))
    }
  }
  readLines(input, onLine, () => deliver(errorReply(null, tooLarge())))
  const left = new Promise((resolve) => input.on('end', resolve).on('error', resolve)).then(async () => {
    await received
    for (let waited = 0; gate.isWaiting && waited < LAST_ANSWERS_MS; waited += POLL_MS) await sleep(POLL_MS)
  })
  const failure = await Promise.race([failed, left, stopped.then(() => {})])
  if (failure) await Promise.race([sleep(LINGER_MS), left, stopped])
  input.destroy()
  await link.close('The guard was stopped')
  if (failure) throw failure
}
