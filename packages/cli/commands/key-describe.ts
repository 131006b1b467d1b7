import type { PublicKey } from '../../core/crypto/keys.js'
import { formatTime } from '../../core/duration.js'
import type { ListedKey, Rotated } from '../../guard/operator.js'
import { table } from '../output.js'

export function describeKeys(keys: readonly ListedKey[]): string[] {
  const rowOf = ({ purpose, key, state, until, own }: ListedKey): string[] => [
    purpose,
    key,
    until && state !== 'revoked' ? `${state} ${state === 'ended' ? 'at' : 'until'} ${formatTime(until)}` : state,
    own ? 'this machine' : 'elsewhere',
  ]
  return table([['PURPOSE', 'KEY', 'STATE', 'PRIVATE HALF'], ...keys.map(rowOf)])
}

/** A key may start with a hyphen. */
const asArgument = (key: PublicKey): string => (key.startsWith('-') ? `-- ${key}` : key)

/** What a machine that trusted the old keys must run. */
export function commandsElsewhere({ purpose, key, retired }: Rotated): string[] {
  const revoked = retired.filter(({ until }) => until === 0)
  return [
    ...revoked.map((old) => `capchain revoke --key=${old.key}`),
    `capchain key trust --purpose ${purpose} ${asArgument(key)}`,
    ...untrusting(revoked),
  ]
}

/** An audit key stays listed, or its checkpoints could not be told from a stranger's. */
const untrusting = (keys: Rotated['retired']): string[] =>
  keys.filter(({ purpose }) => purpose !== 'audit').map(({ key }) => `capchain key untrust ${asArgument(key)}`)

export function describeRotation(rotated: Rotated, delivery: readonly string[]): string[] {
  const { purpose, key, retired, trustFileChanged } = rotated
  const isCompromised = retired.some(({ until }) => until === 0)
  // A bare public key says nothing of the old one's end.
  const later = untrusting(retired.filter(({ until }) => until !== 0)).map((command) => `  ${command}`)
  return [
    `The ${purpose} key is now ${key}`,
    ...retired.map(({ key, until }) => (until ? `${key} verifies until ${formatTime(until)}` : `${key} is revoked`)),
    ...delivery,
    ...(isCompromised && purpose === 'root'
      ? ["This workspace's agents go on with new tokens. Exported tokens are dead."]
      : []),
    ...(trustFileChanged ? ['Wrote .capchain/trust.json (commit it)'] : []),
    '',
    'On each other machine that trusts this one, run:',
    ...commandsElsewhere(rotated).map((command) => `  ${command}`),
    ...(later.length > 0 ? ['and there, once the overlap is over:', ...later] : []),
    ...(isCompromised ? ['', 'If the whole state folder leaked, so did every other key: capchain init --reset'] : []),
  ]
}
