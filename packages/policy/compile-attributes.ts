import { invalidInput } from '../core/errors.js'
import { plain } from '../core/rules/kinds/plain.js'
import { parseResource } from '../core/rules/rule-text.js'
import { statedValues } from './compile-rights.js'
import type { PolicyDocument } from './includes.js'
import type { StatedAttributes } from './policy.js'
import { specificity } from './roles.js'

/** Where two documents state the same attribute, the later one wins. */
export function compileAttributes(documents: readonly PolicyDocument[]): StatedAttributes {
  const stated = documents.map(statedIn)
  const bySpecificity = (a: { pattern: string }, b: { pattern: string }): number =>
    specificity(a.pattern) - specificity(b.pattern)
  return {
    types: stated.flatMap(({ types }) => types).sort(bySpecificity),
    resources: stated.flatMap(({ resources }) => resources).sort(bySpecificity),
    environment: Object.assign({}, ...stated.map(({ environment }) => environment)),
    timezone: stated.findLast(({ timezone }) => timezone)?.timezone,
  }
}

function statedIn(document: PolicyDocument): StatedAttributes {
  const [data, site] = [document.data.attributes ?? {}, document.site.at('attributes')]
  return {
    types: [...(data.types ?? [])].map(([type, values]) => ({
      pattern: plain.patternOf(type),
      values: statedValues(values, site.at('types', type)),
    })),
    resources: [...(data.resources ?? [])].flatMap(([text, values]) => {
      const at = site.at('resources', text)
      return at.attempt(() => ({ ...absoluteResource(text), values: statedValues(values, at, 'resource.') })) ?? []
    }),
    environment: statedValues(data.environment ?? new Map(), site.at('environment'), 'environment.'),
    timezone: site.at('timezone').attempt(() => data.timezone && knownTimezone(data.timezone)) || undefined,
  }
}

function absoluteResource(text: string): { kind: string; pattern: string } {
  const resource = parseResource(text)
  if (resource.kind !== 'file' || resource.pattern.startsWith('/')) return resource
  throw invalidInput(`"${text}" must be an absolute pattern here`, 'For a folder at any depth, write file:/**/NAME/**.')
}

function knownTimezone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone
  } catch {
    throw invalidInput(`"${timeZone}" is not a time zone`, 'Write it like Europe/Paris or America/New_York.')
  }
}
