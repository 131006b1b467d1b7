import { useLayoutEffect } from 'preact/hooks'

export const isTyping = ({ target }: KeyboardEvent): boolean => (target as Element).matches('input, textarea, select')

/** Hears keys wherever the focus is, so that they work after any action. */
export function useKeys(onKey: (event: KeyboardEvent) => void): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey || event.altKey)) onKey(event)
    }
    addEventListener('keydown', listener)
    return () => removeEventListener('keydown', listener)
  })
}

/** When the element with the focus leaves the page, as a button does once its work is done, the list takes it. */
export function keepFocus(): void {
  let focused: Element | undefined
  addEventListener('focusin', ({ target }) => {
    focused = target as Element
  })
  new MutationObserver(() => {
    if (focused?.isConnected !== false || document.activeElement !== document.body) return
    const next = document.querySelector<HTMLElement>('.list') ?? document.querySelector('main')
    next?.focus({ preventScroll: true })
  }).observe(document.body, { childList: true, subtree: true })
}
