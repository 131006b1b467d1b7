import fs from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { project } from '../../test/support/project.js'
import { checkStore } from '../hosts/doctor/workspace-checks.js'

test('doctor warns of a store on a network disk, and of no other', () => {
  const { workspace } = project()
  expect(checkStore(workspace)).toMatchObject([{ status: 'ok' }])
  const statfs = vi.spyOn(fs, 'statfsSync').mockReturnValue({ type: 0x6969 })
  onTestFinished(() => statfs.mockRestore())
  expect(checkStore(workspace)).toMatchObject([
    { status: 'warn', message: expect.stringMatching(/network disk \(NFS\)/) },
  ])
})
