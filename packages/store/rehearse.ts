import type { Database } from './database.js'

/** Runs `work` as a transaction, and undoes all that it wrote: to see what would happen, and change nothing. */
export function rehearse<Result>(db: Database, work: () => Result): Result {
  // A transaction is undone when its work throws.
  const done: { result?: Result } = {}
  try {
    return db.quickTransaction(() => {
      done.result = work()
      throw done
    })
  } catch (thrown) {
    if (thrown !== done) throw thrown
    return done.result as Result
  }
}
