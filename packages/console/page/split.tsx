import type { ComponentChildren } from 'preact'
import { useKeys } from './keys.js'
import { Icon } from './parts.js'

interface Props {
  /** The list, with its toolbars. */
  readonly children: ComponentChildren
  readonly label: string
  /** What is selected. Without it, a narrow window gives all its room to the list. */
  readonly detail: ComponentChildren
  readonly placeholder: ComponentChildren
  readonly onClose: () => void
  readonly isWide?: boolean
}

/** A list beside the detail of its selected row, or above it in a narrow window. */
export function Split({ children, label, detail, placeholder, onClose, isWide }: Props) {
  useKeys(({ key, target }) => {
    // In a filter, the key clears the text.
    if (key === 'Escape' && !(target as Element).matches('input[type=search]:not(:placeholder-shown)')) onClose()
  })
  return (
    <div class={`split ${isWide ? 'wide-detail' : ''} ${detail ? 'open' : 'closed'}`}>
      <div class="pane">{children}</div>
      <aside class="detail" aria-label={label}>
        {detail && (
          <button type="button" class="close" aria-label="Close" title="Key: Esc" onClick={onClose}>
            <Icon name="no" />
          </button>
        )}
        {detail || placeholder}
      </aside>
    </div>
  )
}
