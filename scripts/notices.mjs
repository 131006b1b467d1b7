// The bundles hold other people's code, so their licences must travel with them.
import fs from 'node:fs'
import path from 'node:path'

const bundled = new Set()

/** A bundler plugin that notes each package that ends up in a bundle. */
export const noting = {
  name: 'notices',
  renderChunk(_, { moduleIds }) {
    const folders = moduleIds.map((id) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id.replaceAll('\\', '/'))?.[0])
    for (const folder of folders) if (folder) bundled.add(folder)
  },
}

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'))
  const files = fs.readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice)/i.test(file))
  return [
    `${name} ${version} (${license})`,
    ...files.map((file) => fs.readFileSync(path.join(folder, file), 'utf8')),
  ].join('\n\n')
}

export function writeNotices(file) {
  fs.writeFileSync(
    file,
    [...bundled]
      .sort()
      .map(noticeOf)
      .join(`\n${'-'.repeat(80)}\n\n`),
  )
}
