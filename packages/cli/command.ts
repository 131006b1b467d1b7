import type { Command } from 'commander'
import { findWorkspace, type Location, locate, Workspace } from '../guard/doors.js'

export interface GlobalOptions {
  readonly workspace?: string
  readonly json?: boolean
}

/** Adds a command whose help ends in examples. */
export function define(parent: Command, name: string, description: string, examples: readonly string[]): Command {
  const lines = examples.map((example) => `  capchain ${example}`).join('\n')
  return parent.command(name).description(description).addHelpText('after', `\nExamples:\n${lines}`)
}

/** An action that gets its own options with the global ones, and then its arguments. */
export function action<Options>(run: (options: Options & GlobalOptions, ...args: string[]) => void | Promise<void>) {
  return function (this: Command): void | Promise<void> {
    return run(this.optsWithGlobals(), ...this.processedArgs)
  }
}

/** As `action`, with the workspace open while it runs. */
export function inWorkspace<Options>(
  run: (workspace: Workspace, options: Options & GlobalOptions, ...args: string[]) => void | Promise<void>,
) {
  return action<Options>(async (options, ...args) => {
    const workspace = openWorkspace(options)
    try {
      await run(workspace, options, ...args)
    } finally {
      workspace.close()
    }
  })
}

const named = ({ workspace }: GlobalOptions) => ({
  workspace: workspace === undefined ? undefined : (findWorkspace(workspace) ?? workspace),
})

export const openWorkspace = (options: GlobalOptions): Workspace => new Workspace(named(options))
export const locationOf = (options: GlobalOptions): Location => locate(named(options))
