import { once } from 'node:events'
import http from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { sandboxedProject } from '../../../test/support/sandbox.js'
import { connect } from './proxy.js'

async function serve(name) {
  const server = http.createServer((_, response) => response.end(`${name}\n`))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return server.address().port
}

const RUNS = ['read file:**', 'execute cmd:*']

test('a token that names a loopback port reaches that and no other, by any program and by the proxy', async () => {
  const shop = sandboxedProject()
  const [granted, other] = [await serve('granted'), await serve('other')]
  const agent = await shop.agent('agent', { allow: [...RUNS, `read url:http://127.0.0.1:${granted}`] })
  const ways = (port) => `
    curl -fs http://127.0.0.1:${port}/
    curl -fs --noproxy '' http://127.0.0.1:${port}/
    curl -fs --noproxy '' --proxytunnel http://127.0.0.1:${port}/
    node -e "http.get('http://127.0.0.1:${port}', (r) => r.pipe(process.stdout))" 2>/dev/null`
  expect((await agent.script(ways(granted))).stdout).toBe('granted\n'.repeat(4))
  expect((await agent.script(ways(other))).stdout).toBe('')
  expect((await agent.script(`curl -sS http://127.0.0.1:${other}/`)).stderr).toContain(
    `reach only http://127.0.0.1:${granted}`,
  )
})

test('with no url: rule a program reaches only its own server, from the next call too', async () => {
  const shop = sandboxedProject()
  const port = await serve('outside')
  const agent = await shop.agent('agent', { allow: RUNS })
  expect((await agent.script(`curl -s http://127.0.0.1:${port}/`)).stdout).toBe('')
  await agent.script(`node -e "http.createServer((q, r) => r.end('own')).listen(${port})" >/dev/null 2>&1 &`)
  expect(
    (await agent.script(`curl -s --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:${port}/`)).stdout,
  ).toBe('own')
})

test('a port that starts to listen later is reached under a rule for all of localhost, unless it is denied', async () => {
  const shop = sandboxedProject()
  const denied = await serve('denied')
  const agent = await shop.agent('agent', {
    allow: [...RUNS, 'read url:http://localhost:*'],
    deny: [`read url:http://localhost:${denied}`],
  })
  await agent.run('true')
  const later = await serve('later')
  const { stdout } = await agent.script(
    `curl -s localhost:${later}; curl -s localhost:${denied}; curl -fs --noproxy '' localhost:${denied}`,
  )
  expect(stdout).toBe('later\n')
})

test('a granted name that leads to this machine is refused', async () => {
  const port = await serve('local')
  const origins = [{ pattern: `https://*.example.org:${port}`, except: [`https://private.example.org`] }]
  const toLoopback = async () => [{ address: '127.0.0.1', family: 4 }]
  await expect(connect(origins, 'a.example.org', port, toLoopback)).rejects.toThrow('local address')
  for (const host of ['example.org', 'private.example.org', 'a.example.org.test', 'a.example.org@localhost'])
    await expect(connect(origins, host, port, toLoopback)).rejects.toThrow('No url: rule')
})
