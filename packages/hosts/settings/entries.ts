// Our entries among a host's hooks. An event lists handlers, or groups that hold handlers under `hooks`.

import { isDeepStrictEqual } from 'node:util'
import { isObject } from '../../core/values.js'
import type { Entries } from '../common/host.js'
import type { Payload } from '../common/payload.js'
import { appendItem, hasItem, isEmptyAt, type JsonPath, removeItem } from './json-text.js'
import { badSettings, type SettingsFile } from './settings-file.js'

/** Holds this machine's paths for the settings files that get committed. Its folder is ignored by git. */
export const LAUNCHER = '.capchain/local/hook'

/** Ours from any version or place, or the bare command put in by hand. Someone's longer script around it is theirs. */
export const isOurLine = (line: string): boolean =>
  line.includes(LAUNCHER) ||
  /\/launchers\/capchain-\d+'? --/.test(line) ||
  /(?:^|[\s/\\'"])capchain\.cjs['"]? hook(?:\s|$)/.test(line) ||
  /^(?:npx (?:-y |--yes )?)?capchain hook(?: [^;&|]*)?(?:\|\| exit 2)?$/.test(line)

interface Handler {
  readonly event: string
  readonly path: JsonPath
  /** The item in the event's list: the handler, or its group. */
  readonly entry: Payload
  readonly line: string
}

const lineOf = ({ command, bash, exec, args }: Payload): string =>
  [command ?? bash ?? exec, args].flat().join(' ').trimEnd()

export function handlersIn({ hooks }: Payload): Handler[] {
  const objectsIn = (list: unknown): [number, Payload][] =>
    Array.isArray(list) ? [...list.entries()].filter(([, item]) => isObject(item)) : []
  return Object.entries(isObject(hooks) ? hooks : {}).flatMap(([event, list]) =>
    objectsIn(list).flatMap(([index, entry]) => {
      const path = ['hooks', event, index]
      if (entry.hooks === undefined) return [{ event, entry, path, line: lineOf(entry) }]
      return objectsIn(entry.hooks).map(([at, one]) => ({
        event,
        entry,
        path: [...path, 'hooks', at],
        line: lineOf(one),
      }))
    }),
  )
}

export const ourHandlers = (settings: Payload): Handler[] => handlersIn(settings).filter(({ line }) => isOurLine(line))

/** Whether these are our only entries. Order does not matter, as hosts rewrite their files. */
export function holdsExactly({ value }: SettingsFile, entries: Entries): boolean {
  const ours = ourHandlers(value)
  const isThere = ([wanted, item]: [string, Payload]): boolean =>
    ours.some(({ event, entry }) => event === wanted && isDeepStrictEqual(entry, item))
  return ours.length === Object.keys(entries).length && Object.entries(entries).every(isThere)
}

/** The text without our handlers, nor the groups and lists that held nothing else. */
export function withoutOurs(settings: SettingsFile): string {
  let { text } = settings
  for (const { path } of ourHandlers(settings.value).reverse()) {
    text = removeItem(text, path)
    const isInGroup = path.length > 3
    if (isInGroup && isEmptyAt(text, path.slice(0, -1))) text = removeItem(text, path.slice(0, 3))
    for (const holder of [path.slice(0, 2), ['hooks']]) if (isEmptyAt(text, holder)) text = removeItem(text, holder)
  }
  return text
}

/** The text with these as our only entries. `required` are top-level keys that the host insists on. */
export function withOurs(settings: SettingsFile, entries: Entries, required: Payload = {}): string {
  if (holdsExactly(settings, entries)) return settings.text
  let text = withoutOurs(settings)
  for (const [key, value] of Object.entries({ ...required, hooks: {} })) {
    if (!hasItem(text, [key])) text = appendItem(text, [], value, key)
  }
  for (const [event, entry] of Object.entries(entries)) {
    const list = ['hooks', event]
    text = hasItem(text, list) ? appendItem(text, list, entry) : appendItem(text, ['hooks'], [entry], event)
  }
  return text
}

export function assertShape({ file, value: { hooks = {} } }: SettingsFile, entries: Entries): void {
  if (!isObject(hooks)) throw badSettings(`"hooks" in ${file} is not an object`)
  const odd = Object.keys(entries).find((event) => event in hooks && !Array.isArray(hooks[event]))
  if (odd) throw badSettings(`"hooks.${odd}" in ${file} is not a list`)
}
