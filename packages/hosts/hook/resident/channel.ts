// The resident's end of one connection. client.pl is the other.
//
//   client    the password
//   resident  the proof
//   client    four bytes of length, and then, split by NUL: the call's name, the working folder, the number of options,
//             the options, and each variable's name and value
//   client    the host's event, as it arrives
//   resident  the exit status, standard output and standard error, each ended by NUL
import { timingSafeEqual } from 'node:crypto'
import type { Socket } from 'node:net'
import type { Reply } from '../../common/reply.js'
import { type Address, SECRET_LENGTH } from './address.js'
import type { Invocation } from './hook-thread.js'

/** Above what any system lets a process have in its arguments and variables. */
const MOST_HEADER_BYTES = 8 * 1024 * 1024

/** Rejects unless the other end knows the password. It is told nothing before that. */
export async function greet(socket: Socket, { password, proof }: Address): Promise<void> {
  if (!timingSafeEqual(await readBytes(socket, SECRET_LENGTH), Buffer.from(password))) throw new Error('Not a client')
  socket.write(proof)
}

export async function readHeader(socket: Socket): Promise<Omit<Invocation, 'input'>> {
  const length = (await readBytes(socket, 4)).readUInt32BE()
  if (length === 0 || length > MOST_HEADER_BYTES) throw new Error('Not a header')
  const [call = '', cwd = '/', count, ...words] = (await readBytes(socket, length)).toString().split('\0')
  const args = words.splice(0, Number(count))
  const variables = words.flatMap((name, index) => (index % 2 === 0 ? [[name, words[index + 1]] as const] : []))
  return { attempt: { call, isRetry: false }, cwd, args, env: Object.fromEntries(variables) }
}

export const encodeReply = ({ status, stdout = '', stderr = '' }: Reply): string => `${status}\0${stdout}\0${stderr}\0`

function readBytes(socket: Socket, length: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const stop = (): unknown => socket.off('readable', read).off('end', fail).off('close', fail)
    function fail(): void {
      stop()
      reject(new Error('The connection ended'))
    }
    function read(): void {
      const bytes: Buffer | null = socket.read(length)
      if (bytes === null) return
      stop()
      if (bytes.length < length) fail()
      else resolve(bytes)
    }
    socket.on('readable', read).on('end', fail).on('close', fail)
    read()
  })
}
