import fs from 'node:fs'
import { onTestFinished, vi } from 'vitest'
import { SETTLING_MS } from '../../packages/accesses/files/folder-stamps.js'

/**
 * Until the test ends, every folder counts as long unchanged, so its time of change is relied on.
 * Call the result before each change. It waits for the disk's clock, so that the change gets a new time.
 */
export function settleDisk({ write }) {
  const probe = write('../clock/probe')
  const { now } = Date
  vi.spyOn(Date, 'now').mockImplementation(() => now() + 2 * SETTLING_MS)
  onTestFinished(() => vi.restoreAllMocks())
  function touched() {
    fs.writeFileSync(probe, 'a')
    return fs.statSync(probe).ctimeMs
  }
  return () => {
    const start = touched()
    while (touched() === start);
  }
}
