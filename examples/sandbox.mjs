// The kernel holds a program to its agent's token. It needs bubblewrap on Linux. Run: node examples/sandbox.mjs
import fs from 'node:fs'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { Guard } from 'capchain/guard'
import { runAsScript } from './stage.mjs'

export const title = 'A sandbox for each task'

const FILES = {
  '.env': 'API_KEY=not-a-real-key\n',
  'src/cart/total.ts': '',
  'src/auth/login.ts': '',
  'edit-cart.sh': 'echo "// edited" >> src/cart/total.ts',
  'edit-auth.sh': 'echo "// edited" >> src/auth/login.ts',
  'print-env.sh': 'cat .env',
}

export async function play(stage) {
  const guard = Guard.temporary({ policy: { main: 'lead', roles: { lead: {} }, deny: ['read,write file:/**/.env'] } })
  try {
    for (const [name, content] of Object.entries(FILES)) {
      fs.mkdirSync(path.dirname(path.join(guard.folder, name)), { recursive: true })
      fs.writeFileSync(path.join(guard.folder, name), content)
    }
    const coder = await guard.spawn({
      agent: 'coder',
      allow: ['read file:**', 'write file:src/cart/**', 'execute cmd:*'],
    })

    /** Each line is allowed, as no hook can see what a script will do. */
    async function run(script) {
      const { decision, child, status } = await coder.exec(['sh', script], { stdio: ['ignore', 'ignore', 'pipe'] })
      if (!child) return decision
      const [failure] = (await text(child.stderr)).split('\n')
      return (await status) === 0 ? decision : { code: 'stopped by the kernel', reason: failure }
    }

    const trial = await run('edit-cart.sh')
    if (trial.code === 'no_sandbox')
      return stage.scene(`Not shown on this machine. ${trial.reason}. ${trial.suggestion}`)
    stage.scene('A coder may run any program, and the kernel holds that program to the same token')
    stage.token(await coder.holder(), guard.folder)
    await stage.step('allowed', 'coder', 'a script edits src/cart/total.ts', async () => trial)
    await stage.step('stopped by the kernel', 'coder', 'a script edits src/auth/login.ts', () => run('edit-auth.sh'))
    await stage.step('stopped by the kernel', 'coder', 'a script prints .env', () => run('print-env.sh'))
  } finally {
    guard.close()
  }
}

runAsScript(import.meta.url, play)
