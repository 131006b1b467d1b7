import { compose } from '../../glob.js'
import { cmd } from './cmd.js'
import { file } from './file.js'
import type { Kind } from './kind.js'
import { plain } from './plain.js'
import { table } from './table.js'
import { url } from './url.js'

const KINDS = new Map<string, Kind>(Object.entries({ file, cmd, url, table }))

export const kindOf = (name: string): Kind => KINDS.get(name) ?? plain

/** A name or a pattern as it is compared. */
export const composeAs = (kind: string, text: string): string => (kindOf(kind).compose ?? compose)(text)

export const isKindName = (name: string): boolean => /^[a-z][a-z0-9_-]{0,63}$/.test(name)
