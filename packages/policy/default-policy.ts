import { DEFAULT_TEXT } from './default-text.js'

/** The commented policy that `init` writes. */
export function defaultPolicyText(_workspaceRoot: string): string {
  return DEFAULT_TEXT
}
