import { acceptProject, type Extent } from '../../guard/operator.js'
import { type Command, define, lenientLocationOf } from '../command.js'
import { printPlain } from '../output.js'

export function register(program: Command): void {
  define(program, 'accept', "trust a cloned project's policy and keys, as they stand now", ['accept', 'accept --undo'])
    .option('--always', 'and whatever they are changed to', { conflicts: 'undo' })
    .option('--undo', 'hold the project to your own policy again')
    .runs((options) => {
      const location = lenientLocationOf(options)
      const extent: Extent = options.undo ? 'nothing' : options.always ? 'always' : 'current'
      const { files, keys } = acceptProject(location, extent)
      const lines = {
        nothing: [`The policy of ${location.root} can now only narrow yours, and its keys are not trusted`],
        always: [`Accepted ${location.root}, whatever its policy and keys are changed to`],
        current: [
          `Accepted ${files.join(', ')} in ${location.root}, until the next change`,
          ...keys.map(({ purpose, key }) => `Trusted the ${purpose} key ${key}`),
        ],
      }[extent]
      printPlain(options, { workspace: location.root, accepted: extent, files, keys }, () => lines)
    })
}
