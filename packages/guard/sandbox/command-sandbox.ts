// Decides whether one command is confined, and makes what the launcher needs to run it.

import path from 'node:path'
import { isInside, realPathOf } from '../../accesses/files/real-path.js'
import { copiesOf } from '../../accesses/files/worktrees.js'
import type { Need } from '../../accesses/need.js'
import { CapchainError } from '../../core/errors.js'
import { UNNAMED } from '../../core/glob.js'
import { oncePer } from '../../core/once-per.js'
import { quote } from '../../core/quote.js'
import type { Rule } from '../../core/rules/rule.js'
import { DEFAULT_SANDBOX, SANDBOX_LEVELS, type SandboxLevel } from '../../policy/sandbox.js'
import { FileIndex } from '../../sandbox/disk/file-index.js'
import { deniedEnvFiles, ENV_FILE_NAMES, secretValuesOf } from '../../sandbox/disk/secret-values.js'
import { hasInlineCode, type Line, lineOf, NO_LINE, traitsOf } from '../../sandbox/plan/line.js'
import type { Plan, Rights } from '../../sandbox/plan/plan.js'
import { AgentFolders, makeRunFolder } from '../../sandbox/run/agent-folders.js'
import type { ConfiningLevel } from '../../sandbox/run/confine.js'
import type { Confined, Launch } from '../../sandbox/run/ticket.js'
import { chargesOf } from '../agents/budgets.js'
import { authorize } from '../authorize/authorize.js'
import { enforce } from '../authorize/outcome.js'
import type { ActiveToken } from '../authorize/principal.js'
import { isDenial, isPermit } from '../authorize/result.js'
import type { CallState } from '../decide/call-state.js'
import { belowMinimum, type Choice, type Confinement } from '../decide/confinement.js'
import type { CallEvaluation } from '../decide/evaluate.js'
import { builtFile } from '../workspace/built.js'
import type { Workspace } from '../workspace/workspace.js'
import { isApproved, spendApproval } from './approvals.js'
import { confinedNeeds } from './confined-needs.js'
import { rightsOf } from './rights.js'

export interface CommandOptions {
  /** The line as the agent wrote it. */
  readonly command: string
  /** The level that the person chose. */
  readonly level: SandboxLevel
  /** Why the door could not start a confined command just now. */
  readonly fault?: CapchainError | undefined
  /** What the door needs readable in the sandbox. */
  readonly hostPaths?: readonly string[] | undefined
  /** Confines the main agent too. */
  readonly confinesAll?: boolean | undefined
}

/** A workspace that stays open keeps its index in memory. */
const indexOf = oncePer(({ location }: Workspace) => new FileIndex(path.join(location.state, 'sandbox/index')))

function envFilesOf(workspace: Workspace): string[] {
  const { root } = workspace.location
  const trees = [root, ...copiesOf(root).filter((copy) => !isInside(copy, root))]
  return trees.flatMap((tree) => indexOf(workspace).find(tree, ENV_FILE_NAMES).matches)
}

/** The rights of the tokens that this call pays for. A second attempt is evaluated without budgets, so they are put back. */
function paidRights(workspace: Workspace, evaluation: CallEvaluation): Rights {
  const { principal, results } = evaluation
  const charged = (token: ActiveToken): ActiveToken => ({ ...token, charges: chargesOf(workspace, token.rights.chain) })
  const tokens = principal.tokens.map(charged)
  const used = [...new Set(results.filter(isPermit).map(({ token }) => token))].map(charged)
  return rightsOf({ ...evaluation, principal: { ...principal, tokens } }, used.length > 0 ? used : tokens.slice(0, 1))
}

/** A plan takes the answer for that name to hold for every other in its folder. */
function assertNoneSpellsUnnamed(rules: readonly Rule[]): void {
  if (rules.some(({ patterns, except = [] }) => [...patterns, ...except].some((each) => each.includes(UNNAMED))))
    throw new CapchainError('no_sandbox', 'A rule of this agent holds the character U+E000', 'Revoke that rule.')
}

export async function planFor(
  workspace: Workspace,
  state: CallState,
  {
    rights = rightsOf(state),
    line = NO_LINE,
    hostPaths = [],
  }: { rights?: Rights; line?: Line; hostPaths?: readonly string[] | undefined },
): Promise<Plan> {
  assertNoneSpellsUnnamed([...rights.allow, ...rights.deny])
  const { location } = workspace
  const { policy, place, principal } = state
  const { scratch } = new AgentFolders(location, principal.agent?.id ?? '')
  const { currentPlan } = await import('../../sandbox/plan/plan-cache.js')
  const folders = { ...location, policyFiles: policy.source?.files }
  const sandbox = policy.sandbox ?? DEFAULT_SANDBOX
  const own = { rights, line: traitsOf(line, sandbox), hostPaths, scratch, folders, index: indexOf(workspace) }
  return currentPlan({ ...own, policy: sandbox, cwd: place.cwd, env: place.env })
}

export class CommandSandbox implements Confinement {
  readonly #workspace: Workspace
  readonly #options: CommandOptions
  #line = NO_LINE
  /** The agent whose approval lets this run outside. */
  #approved: string | undefined
  #launch: Launch | undefined
  #plan: Plan | undefined

  constructor(workspace: Workspace, options: CommandOptions) {
    this.#workspace = workspace
    this.#options = options
  }

  /** Its plan gives something that only this very line may have. */
  get isTiedToLine(): boolean {
    return this.#plan?.showsCredentials === true
  }

  choose(needs: readonly Need[], state: CallState): Choice {
    const { command, level, fault, confinesAll } = this.#options
    const { principal, enforcement, resolver, policy } = state
    const { minimum, confineMain } = policy.sandbox ?? DEFAULT_SANDBOX
    const bare: Choice = { needs, sandbox: 'none' }
    this.#line = lineOf(needs)
    this.#approved = undefined
    // A sandbox would enforce what a pause lets through. A caller that holds nothing is refused for that.
    if (enforcement.waiver || !principal.agent || principal.tokens.length === 0) return bare
    if (minimum === 'none' && isApproved(this.#workspace, principal.agent.id, command)) {
      this.#approved = principal.agent.id
      return bare
    }
    const confined = (): Choice => ({
      needs: level === 'full' ? confinedNeeds(needs, this.#workspace.location.root, resolver) : needs,
      sandbox: level,
    })

    if (principal.isMain && !confineMain && !confinesAll) {
      if (fault || level === 'none') return bare
      const passes = (some: readonly Need[]): boolean =>
        !authorize(
          principal,
          some.flatMap((need) => resolver.resolve(need)),
        ).some(isDenial)
      const choice = confined()
      const isDoubtful = (): boolean => needs.some((need) => !choice.needs.includes(need) && !passes([need]))
      return (hasInlineCode(this.#line) || isDoubtful()) && passes(choice.needs) ? choice : bare
    }
    if (SANDBOX_LEVELS.indexOf(level) < SANDBOX_LEVELS.indexOf(minimum)) throw belowMinimum(minimum, level)
    if (fault) throw fault
    return confined()
  }

  async prepare(evaluation: CallEvaluation): Promise<void> {
    const { sandbox = 'none', results, enforcement } = evaluation
    const { authorized, ask } = enforce(results.filter(isDenial), enforcement)
    if (!authorized && !ask) return
    const rights = paidRights(this.#workspace, evaluation)
    const confined = sandbox === 'none' ? undefined : await this.#confine(sandbox, evaluation, rights)
    const denied = (confined && this.#plan?.deniedEnvFiles) ?? deniedEnvFiles(envFilesOf(this.#workspace), rights)
    this.#launch = { confined, secrets: secretValuesOf(denied) }
  }

  /** Call it in the decision's transaction, so that a revocation either refuses the call or ends its command. */
  commit(): Launch {
    const launch = this.#launch
    const isTaken =
      this.#approved !== undefined && !spendApproval(this.#workspace, this.#approved, this.#options.command)
    if (!launch || isTaken) throw new CapchainError('no_sandbox', 'Another call has used the approval for this command')
    if (launch.confined) makeRunFolder(launch.confined.runFolder)
    return launch
  }

  async #confine(level: ConfiningLevel, evaluation: CallEvaluation, rights: Rights): Promise<Confined> {
    const { location } = this.#workspace
    const { env, cwd } = evaluation.place
    const agent = evaluation.principal.agent?.id ?? ''
    const folders = new AgentFolders(location, agent)
    folders.makeScratch(env.CARGO_HOME ?? path.join(location.home, '.cargo'))
    const plan = await planFor(this.#workspace, evaluation, {
      rights,
      line: this.#line,
      hostPaths: this.#options.hostPaths,
    })
    this.#plan = plan
    const [{ confine }, { notesFor }] = [
      await import('../../sandbox/run/confine.js'),
      await import('../../sandbox/run/notes.js'),
    ]
    const approval = `capchain sandbox approve --agent ${quote(agent)} 'THE COMMAND'`
    return confine(level, plan, {
      env,
      cwd: realPathOf(cwd).real,
      built: path.dirname(builtFile('capchain.cjs')),
      scratch: folders.scratch,
      runFolder: folders.runFolder(plan.network),
      notes: notesFor(plan, { root: location.root, approval, isPartial: level === 'partial' }),
    })
  }
}
