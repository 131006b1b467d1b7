// The address holds the view, its filters and its selection, so that a reload and Back both restore them.
import { useEffect, useState } from 'preact/hooks'
import { takeSecret } from './secret.js'

export const VIEWS = ['Hierarchy', 'Decisions', 'Requests', 'Report', 'Inspector'] as const
export type View = (typeof VIEWS)[number]

const listeners = new Set<() => void>()
/** Where each view was left. */
const latest = new Map<View, string>()

export const currentView = (): View =>
  VIEWS.find((view) => location.hash.split('?')[0] === addressOf(view, {})) ?? 'Hierarchy'

const currentParameters = (): URLSearchParams => new URLSearchParams(/\?.*/s.exec(location.hash)?.[0])

export function addressOf(view: View, parameters: Readonly<Record<string, string | undefined>>): string {
  const stated = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]))
  return `#${view.toLowerCase()}${stated.length > 0 ? `?${new URLSearchParams(stated)}` : ''}`
}

export const latestAddressOf = (view: View): string => latest.get(view) ?? addressOf(view, {})

function onChange(): void {
  // The secret must not stay in the address bar.
  if (location.hash.startsWith('#secret=')) {
    takeSecret(location.hash)
    history.replaceState(null, '', '/')
  }
  latest.set(currentView(), addressOf(currentView(), Object.fromEntries(currentParameters())))
  for (const listener of listeners) listener()
}

export function followAddress(): void {
  addEventListener('hashchange', onChange)
  onChange()
}

/** Draws the caller again whenever the address changes. */
export function useAddress(): void {
  const [, setChanges] = useState(0)
  useEffect(() => {
    const listener = (): void => setChanges((count) => count + 1)
    listeners.add(listener)
    return () => void listeners.delete(listener)
  }, [])
}

/** One value in the address. Setting it adds no step to the history. */
export function parameter(name: string): [value: string, set: (value: string | undefined) => void] {
  function set(value: string | undefined): void {
    const parameters = { ...Object.fromEntries(currentParameters()), [name]: value }
    history.replaceState(null, '', addressOf(currentView(), parameters))
    onChange()
  }
  return [currentParameters().get(name) ?? '', set]
}
