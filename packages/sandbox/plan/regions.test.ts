import { expect, test } from 'vitest'
import { isUnder } from './project.js'
import { regionsOf } from './regions.js'

const folder = (path) => ({ path, isFolder: true })
const never = () => false
const SYSTEM = ['/usr', '/usr/bin', '/home/ann/.ssh/bin', '/run/tools']

/** `/home/ann/.ssh` is denied, and `/run` is hidden but for its `tools`. */
function planned(readable) {
  const asked = []
  const isDenied = isUnder(['file:/home/ann/.ssh'])
  const rights = {
    grants(scope, resource) {
      asked.push(resource)
      return scope === 'read' && !isDenied(resource) && isUnder([readable])(resource.slice('file:'.length))
    },
    forbids: (_, resource) => isDenied(resource),
  }
  const adjust = {
    ...{ addsWrite: never, isOpen: never, isExempt: never, isReadOnly: never, isScratch: never },
    addsRead: isUnder(SYSTEM),
    isHidden: (file) => isUnder(['/run'])(file) && !isUnder(['/run/tools'])(file),
  }
  const regions = regionsOf([readable, '/home/ann/.ssh', '/run'].map(folder), rights, adjust, SYSTEM.map(folder))
  return { asked, regions: regions.map(({ path, permission }) => `${permission} ${path}`) }
}

test('system folders are shown to a narrow token, unless a deny names them', () => {
  expect(planned('/shop').regions).toEqual(['none /', 'read /run/tools', 'read /shop', 'read /usr'])
})

test('nothing is asked about a system folder that is readable already', () => {
  const { asked, regions } = planned('/')
  expect(regions).toEqual(['read /', 'none /home/ann/.ssh', 'none /run', 'read /run/tools'])
  expect(asked.filter(isUnder(['file:/usr']))).toEqual([])
})
