import { Table } from './table.js'

export const SETTING_TABLES = `
  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE pins (folder TEXT PRIMARY KEY, target TEXT NOT NULL) WITHOUT ROWID;`

/** Small named values, as JSON. */
export class Settings extends Table {
  get<Value>(name: string): Value | undefined {
    const parse = ({ value }: { value: string }): Value => JSON.parse(value)
    return this.db.recall('SELECT value FROM settings WHERE name = ?', [name], parse)[0]
  }

  /** True if the task of this name was last done an hour or more ago. It then counts as done. */
  isHourlyTurn(task: string, now: number): boolean {
    const isDue = Math.abs(now - (this.get<number>(task) ?? 0)) >= 3600
    if (isDue) this.set(task, now)
    return isDue
  }

  set(name: string, value: NonNullable<unknown>): void {
    this.db.run('INSERT OR REPLACE INTO settings VALUES (?, ?)', name, JSON.stringify(value))
  }
}

export interface Pin {
  readonly folder: string
  readonly target: string
}

/** Where each rule's folder really was when the rule was first used. */
export class Pins extends Table {
  /** The pinned target: `target`, if the folder had none. */
  pin({ folder, target }: Pin): string {
    const earlier = this.db.get<Pin>('SELECT target FROM pins WHERE folder = ?', folder)
    if (!earlier) this.move({ folder, target })
    return earlier?.target ?? target
  }

  move({ folder, target }: Pin): void {
    this.db.run('INSERT OR REPLACE INTO pins VALUES (?, ?)', folder, target)
  }

  all(): Pin[] {
    return this.db.all<Pin>('SELECT folder, target FROM pins')
  }
}
