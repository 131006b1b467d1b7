import type { Location } from '../../guard/doors.js'
import { ok, type Result } from '../common/finding.js'
import { runningResidents } from '../hook/resident/address.js'
import { clientInterpreter } from '../install/launcher.js'

/** For after the trial calls, which start one. Hooks work without it, so this never fails. */
export function checkResident({ stateHome }: Location): Result[] {
  const running = runningResidents(stateHome)
  if (running.length > 0) {
    return running.map(({ pid }) => ok(`A resident process (id ${pid}) answers the hooks. It leaves when idle`))
  }
  const cause = clientInterpreter() ? 'No resident process is running' : "A resident process needs the system's Perl"
  return [ok(`${cause}, so each call starts Node, which is slower`)]
}
