import { splitResource } from '../core/rules/rule-text.js'

/** Programs that run whatever they are given. */
const RUNS_ANYTHING =
  /^(?:.*\/)?(?:(?:ba|z|da|fi)?sh|node|deno|bunx?|tsx|python[\d.]*|ruby|perl|php|java|npx|uvx|pipx|sudo|ssh|docker|podman|make|just|git|gh|kubectl|npm|pnpm|yarn|uv|poetry|cargo|go|dotnet|mvnw?|gradlew?)(?: (?:run|exec|dlx|x|api))?(?: -[A-Za-z]| --(?!version$|help$)\S+)*$/

export function runsAnything(rule: string): boolean {
  const [head, name] = splitResource(rule)
  return head.endsWith(' cmd') && RUNS_ANYTHING.test(name) && !/ -[vV]$/.test(name)
}

/** What a rule admits beyond the one call that it was made for, where that is much. */
export function breadthOf(rule: string): string | undefined {
  const [head, name] = splitResource(rule)
  if (head.endsWith(' cmd')) {
    if (runsAnything(rule)) return `${rule} admits any further words, and with them almost any code.`
    return name.includes(' ') ? undefined : `${rule} admits that program with any arguments.`
  }
  if (head.endsWith(' file') && name.endsWith('**')) return `${rule} admits everything under that folder.`
  if (head.endsWith(' url') && /^[^/]*\/\/[^/]*\/?$/.test(name)) return `${rule} admits every page of that site.`
  if (head.endsWith(' env')) return `${rule} admits any value, which can change what a command runs.`
  return head === 'scope' || head === 'capability' ? `${rule} counts for every tool that requires it.` : undefined
}
