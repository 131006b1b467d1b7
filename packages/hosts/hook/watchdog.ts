// A thread beside the one-shot hook. No timer fires in a thread that is busy, but the inspector can interrupt one.
import { DEADLINE_MS, OVERDUE } from './deadline.js'

setTimeout(async () => {
  const { Session } = await import('node:inspector')
  const session = new Session()
  session.connectToMainThread()
  session.post('Runtime.evaluate', { expression: `process.emit('${OVERDUE}')` })
  session.disconnect()
}, DEADLINE_MS)
