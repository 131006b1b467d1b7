import type { Function as FunctionNode } from 'unbash'
import type { Place, Selection } from '../../need.js'
import { expandBraces } from '../../search/braces.js'
import { Changes } from './changes.js'
import { Findings } from './findings.js'
import { listingHole } from './holes.js'
import type { Dialect, Flow, State } from './state.js'

const MOST_STEPS = 50_000
const DEEPEST = 64

/** Paths of which a command is given some: what a search selects under each root, or else the roots themselves. */
export interface Listing {
  readonly parts: readonly { readonly root: string; readonly selection?: Selection }[]
  /** The folder that its paths are relative to, unless they are all absolute. */
  readonly cwd: string | undefined
}

/** Where a program's name is looked for, and the first of those files that is there now. */
export interface ProgramFiles {
  readonly files: readonly string[]
  readonly present: string | undefined
}

/** Settings that stay on once any part of a line may have turned them on. */
type Mode = 'exports-all' | 'loose-globs' | 'no-globs' | 'rewired-input' | 'rewired-output'

export class TooComplex extends Error {}

/** All that is gathered while one line is followed. */
export class Analysis {
  readonly place: Place
  /** The shell that the line is handed to. */
  readonly dialect: Dialect
  /** Whether some step so far would go otherwise in zsh than in Bash. */
  dependsOnDialect = false
  readonly found = new Findings()
  readonly changes = new Changes()
  readonly listings: Listing[] = []
  /** The listings whose paths are split at spaces somewhere in the line. */
  readonly split = new Set<Listing | undefined>()
  /** For listings that are printed whole, whether they surely hold a path. */
  readonly filled = new Map<Listing | undefined, () => boolean>()
  readonly modes = new Set<Mode>()
  /** Variables that may not take the value that they are given, such as read-only ones. */
  readonly unreliable = new Set<string>()
  /** Variables that were given a list, and those that arithmetic has set. Zsh keeps such a type. */
  readonly lists = new Set<string>()
  readonly integers = new Set<string>()
  /** The branches that the line may check out. */
  readonly branches = new Set<string>()
  readonly programFiles = new Map<string, ProgramFiles>()
  readonly uncalled = new Map<FunctionNode, State>()
  readonly traps: { readonly script: string; readonly resumes: boolean; states: readonly State[] }[] = []
  /** The states in which an error may have made Bash drop the rest of its line. */
  readonly aborted: State[] = []
  #steps = 0
  #depth = 0

  constructor(place: Place, dialect: Dialect) {
    this.dialect = dialect
    this.place = place
  }

  /** Grows whenever going round a loop again could find something new. */
  get version(): number {
    return this.changes.count + this.modes.size + this.unreliable.size + this.integers.size
  }

  list(parts: Listing['parts'], cwd: string | undefined): string {
    return listingHole(this.listings.push({ parts, cwd }) - 1)
  }

  spend(steps: number): void {
    this.#steps += steps
    if (this.#steps > MOST_STEPS) throw new TooComplex()
  }

  /** Braces can ask for much work in few characters. */
  braces(text: string, lone = false): string[] | undefined {
    const results = expandBraces(text, lone)
    const opens = Math.min(text.split('{').length - 1, 256)
    this.spend(((results?.length ?? 1000) * opens * (opens + 10)) / 2000)
    return results
  }

  nested<T>(work: () => T): T {
    this.spend(1)
    if (++this.#depth > DEEPEST) throw new TooComplex()
    const result = work()
    this.#depth--
    return result
  }

  /** An error in a subshell ends only that. */
  inSubshell<T>(work: () => T): T {
    const { length } = this.aborted
    const result = work()
    this.aborted.length = length
    return result
  }
}

/** The shell while it runs one command. Expansions can assign, so `state` moves on. */
export interface Shell {
  readonly analysis: Analysis
  state: State
}

/** Ask this last, and only where the answer matters: a line that asks is followed once for each shell. */
export function isZsh({ analysis, state }: Shell): boolean {
  analysis.dependsOnDialect = true
  return state.dialect === 'zsh'
}

/** What surrounds a command. */
export interface Frame {
  readonly analysis: Analysis
  readonly input: string
  readonly isPiped: boolean
  /** Gathers what commands print. */
  readonly output: string[]
  /** Gathers the states in which `break`, `continue` or `return` ran. */
  readonly jumps: State[]
  /** In a function, gathers the variables that it declares, which lose their values when it returns. */
  readonly locals?: Set<string>
}

/** Runs a builtin. Without an answer, it may succeed or fail, and leaves the shell as `shell.state` says. */
export type Run = (
  shell: Shell,
  args: readonly string[],
  frame: Frame,
  environment: Map<string, string>,
) => Flow | undefined

export const newFrame = (analysis: Analysis, input: string, isPiped = false): Frame => ({
  analysis,
  input,
  isPiped,
  output: [],
  jumps: [],
})
