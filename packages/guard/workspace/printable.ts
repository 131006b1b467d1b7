// Built on first use, as these classes are slow to parse and most runs of the hook print nothing.
const HIDDEN = String.raw`[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`
/** Emoji and scripts such as Persian need these after a character of their own. */
const JOINER = String.raw`(?<=[\p{L}\p{M}\p{So}\p{Sk}])(?<![\0-\u024f]|\p{Default_Ignorable_Code_Point}(?<!\p{So}\ufe0f))[\u200c\u200d\ufe0f]`
let unsafe: RegExp | undefined

/**
 * Agents choose names, paths and reasons. None of that may move a terminal's cursor, reorder a line or start one,
 * nor pass for another name by holding what cannot be seen.
 */
export function printable(text: string): string {
  if (!/[^ -~]/.test(text)) return text
  unsafe ??= new RegExp(`(?!${JOINER})${HIDDEN}`, 'gu')
  return text.replace(unsafe, (character) => character.replace(/./gs, escaped))
}

const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
