/** More entries than this in one folder read better as the folder. */
const MOST_ENTRIES = 3

interface Folder {
  readonly children: Map<string, Folder>
  /** The path itself was used. */
  used: boolean
}

/**
 * A short list of patterns that covers these paths, which may end in `/**`. A folder stands for its entries only when
 * many were used, and only where `mayWiden` agrees.
 */
export function generalisePaths(paths: Iterable<string>, mayWiden: (folder: string) => boolean): string[] {
  const top: Folder = { children: new Map(), used: false }
  for (const path of paths) {
    let folder = top
    for (const segment of path.split('/')) {
      const child = folder.children.get(segment) ?? { children: new Map(), used: false }
      folder.children.set(segment, child)
      folder = child
    }
    folder.used = true
  }
  return [...top.children].flatMap(([name, child]) => patternsOf(name, child, mayWiden))
}

function patternsOf(path: string, { children, used }: Folder, mayWiden: (folder: string) => boolean): string[] {
  if (children.has('**')) return [`${path}/**`]
  const itself = used ? [path] : []
  const below = [...children].flatMap(([name, child]) => patternsOf(`${path}/${name}`, child, mayWiden))
  if (below.length <= MOST_ENTRIES || !mayWiden(path)) return [...itself, ...below]
  const isFlat = [...children.values()].every((child) => child.children.size === 0)
  return isFlat ? [...itself, `${path}/*`] : [`${path}/**`]
}

/** Commands cut to a program and its subcommand where many differ after that, without those that another covers. */
export function generaliseCommands(commands: Iterable<string>): string[] {
  const groups = new Map<string, string[]>()
  for (const command of commands) {
    const start = command.split(' ', 2).join(' ')
    const group = groups.get(start) ?? []
    groups.set(start, group)
    group.push(command)
  }
  return [...groups].flatMap(([start, whole]) => {
    const [program = ''] = start.split(' ')
    if (program !== start && groups.has(program)) return []
    return whole.length > MOST_ENTRIES || whole.includes(start) ? [start] : whole
  })
}
