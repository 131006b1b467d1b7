import fs from 'node:fs'
import { attempt } from '../core/errors.js'

/** By the type numbers in Linux's `magic.h`. */
const NETWORK_FILE_SYSTEMS = new Map([
  [0x6969, 'NFS'],
  [0x517b, 'SMB'],
  [0xff534d42, 'SMB'],
  [0xfe534d42, 'SMB'],
  [0x01021997, '9P'],
  [0x5346414f, 'AFS'],
  [0x6b414653, 'AFS'],
  [0x00c36400, 'Ceph'],
  [0x73757245, 'Coda'],
  [0x65735546, 'FUSE, such as sshfs'],
])

/** The kind of network disk that a file seems to be on. SQLite's log needs shared memory, which those cannot give. */
export function networkDiskOf(file: string): string | undefined {
  if (process.platform === 'win32') return file.startsWith('\\\\') ? 'a Windows share' : undefined
  return process.platform === 'linux' ? attempt(() => NETWORK_FILE_SYSTEMS.get(fs.statfsSync(file).type)) : undefined
}
