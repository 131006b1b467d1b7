// Builds the package when it is installed from a checkout or from git.
//
// For `npm install --global GIT_URL`, npm prepares a temporary clone by running `npm install` in it, and that inner
// command inherits --global. So it installs none of the build tools, and it puts a link to the clone in place of the
// folder that the outer command is unpacking the dependencies into. Both are made good here.
import { execSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'

const { npm_config_global, npm_config_location, npm_config_global_prefix, _PACOTE_NO_PREPARE_ } = process.env
const { name, dependencies, optionalDependencies } = JSON.parse(fs.readFileSync('package.json', 'utf8'))
const here = fs.realpathSync('.')
const isGlobal = npm_config_global === 'true' || npm_config_location === 'global'
const build = () => import('./build.mjs')

function npm(command, folder) {
  const env = { ...process.env, npm_config_global: 'false', npm_config_location: 'project' }
  execSync(`npm ${command} --prefix . --ignore-scripts --no-audit`, { cwd: folder, env, stdio: 'inherit' })
}

async function buildForGlobalInstall() {
  const modules = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules'
  const target = path.join(npm_config_global_prefix, modules, name)
  const isLinked = fs.existsSync(target) && fs.realpathSync(target) === here
  // The outer command may still be unpacking, and must not do so into the clone.
  if (isLinked) fs.unlinkSync(target)
  npm('ci --include=dev', here)
  await build()
  if (!isLinked) return
  const staged = fs.mkdtempSync(`${target}-`)
  fs.writeFileSync(path.join(staged, 'package.json'), JSON.stringify({ dependencies, optionalDependencies }))
  npm('install --no-package-lock', staged)
  fs.rmSync(path.join(target, 'node_modules'), { recursive: true, force: true, maxRetries: 5 })
  fs.mkdirSync(target, { recursive: true })
  fs.renameSync(path.join(staged, 'node_modules'), path.join(target, 'node_modules'))
  fs.rmSync(staged, { recursive: true })
}

if (!isGlobal || !path.basename(here).startsWith('git-clone')) await build()
// npm runs this script inside the inner command, and once more after it. It packs only then.
else if (_PACOTE_NO_PREPARE_ === undefined) await buildForGlobalInstall()
