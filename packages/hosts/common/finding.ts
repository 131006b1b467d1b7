import { refusalOf } from '../../core/decision.js'

export interface Finding {
  readonly check: string
  /** `fail`: calls are not guarded, or all are refused. `off`: a person switched enforcement off. */
  readonly status: 'ok' | 'warn' | 'off' | 'fail'
  readonly message: string
  readonly suggestion?: string | undefined
}

export type Result = Omit<Finding, 'check'>

export const ok = (message: string): Result => ({ status: 'ok', message })
export const warn = (message: string, suggestion?: string): Result => ({ status: 'warn', message, suggestion })
export const fail = (message: string, suggestion?: string): Result => ({ status: 'fail', message, suggestion })

/** What a check throws is its finding, so that one broken part hides no other. */
export async function examine(check: string, run: () => Result[] | Promise<Result[]>): Promise<Finding[]> {
  try {
    return (await run()).map((result) => ({ check, ...result }))
  } catch (error) {
    const { reason, suggestion } = refusalOf(error)
    return [{ check, ...fail(reason, suggestion) }]
  }
}
