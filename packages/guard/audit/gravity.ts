// Ranks accesses for summaries. No decision depends on this.

/** Programs that change nothing but what their command line shows. */
const INSPECTING =
  `ls cat head tail wc grep rg find pwd cd echo printf true false test [ which stat file diff sort uniq cut tr \
tree du df date jq sed basename dirname sleep`.split(' ')
const INSPECTING_GIT = 'status log diff show blame grep ls-files rev-parse'.split(' ')

/** Commands that throw work away, or whose effect leaves the project. */
const DRASTIC = /^(?:sudo|kill|pkill|ssh|git (?:reset|clean|restore|rebase|push)|\S+ publish)(?: |$)/

const COMMAND = 'execute cmd:'

/** The leading words of the command that an access runs, if it runs one. */
export const commandOf = (access: string): string | undefined =>
  access.startsWith(COMMAND) ? access.slice(COMMAND.length) : undefined

export function onlyInspects(command: string): boolean {
  const [program = '', subcommand = ''] = command.split(' ')
  return program === 'git' ? INSPECTING_GIT.includes(subcommand) : INSPECTING.includes(program)
}

/** Higher is graver. `access` is spelled as a rule, or as a plain name. */
export function gravityOf(access: string): number {
  const command = commandOf(access)
  if (command !== undefined) return onlyInspects(command) ? 2 : DRASTIC.test(command) ? 7 : 4
  if (access.startsWith('admin ') || access === 'scope:admin') return 8
  if (access.startsWith('write ')) return access.startsWith('write env:') ? 1 : 6
  if (access.startsWith('read ')) return access.startsWith('read url:') ? 5 : 3
  return access.startsWith('execute agents:') ? 5 : 2
}
