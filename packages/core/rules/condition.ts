import { globFromText, nameMatcher } from '../glob.js'

export type Value = string | number | boolean
export type Attributes = Readonly<Record<string, unknown>>

export type Condition =
  | readonly [name: string, operator: '==' | '!=', value: Value]
  | readonly [name: string, operator: '<' | '<=' | '>' | '>=', value: string | number]
  | readonly [name: string, operator: 'in', values: readonly Value[]]
  | readonly [name: string, operator: 'glob', pattern: string]

const isValue = (value: unknown): value is Value =>
  typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)

export function isCondition(item: unknown): item is Condition {
  if (!Array.isArray(item) || item.length !== 3) return false
  const [name, operator, value] = item as unknown[]
  if (typeof name !== 'string' || name === '') return false
  if (operator === 'in') return Array.isArray(value) && value.length > 0 && value.every(isValue)
  if (operator === 'glob') return typeof value === 'string'
  if (operator === '==' || operator === '!=') return isValue(value)
  return ['<', '<=', '>', '>='].includes(operator as string) && isValue(value) && typeof value !== 'boolean'
}

/** `undefined` when the attribute is missing or of another type: that passes no allow and lifts no deny. */
export function testCondition(condition: Condition, attributes: Attributes | undefined): boolean | undefined {
  const [name, operator, wanted] = condition
  const actual = attributes && Object.hasOwn(attributes, name) ? attributes[name] : undefined
  const comparable = (value: Value): boolean => typeof value === typeof actual && !Number.isNaN(actual)
  if (operator === 'in') return wanted.some(comparable) ? wanted.includes(actual as Value) : undefined
  if (!comparable(wanted)) return undefined
  const value = actual as Value
  switch (operator) {
    case '==':
      return value === wanted
    case '!=':
      return value !== wanted
    case '<':
      return value < wanted
    case '<=':
      return value <= wanted
    case '>':
      return value > wanted
    case '>=':
      return value >= wanted
    case 'glob':
      return nameMatcher(globFromText(wanted))(value as string)
  }
}

/** Names that the checking side states. A tool's arguments can never stand in for them. */
export const isFactName = (name: string): boolean => name.startsWith('resource.') || name.startsWith('environment.')

export const formatCondition = ([name, operator, value]: Condition): string =>
  `${name} ${operator} ${JSON.stringify(value)}`
