import { Table } from './table.js'

export const RECEIPT_TABLES = `
  CREATE TABLE receipts (id TEXT PRIMARY KEY, receipt TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE deliveries (
    id TEXT PRIMARY KEY, event TEXT NOT NULL, call TEXT NOT NULL, scope TEXT NOT NULL, manner TEXT NOT NULL);
  CREATE INDEX deliveries_by_event ON deliveries (event);`

/** Far longer than a hook waits before its second attempt. */
const KEPT_SECONDS = 120

const oldestBeside = (id: string): string => String(Number.parseInt(id, 10) - KEPT_SECONDS)

/** What was decided in the last minutes, by the name of the call. A name begins with a time, in seconds. */
export class Receipts<Receipt> extends Table {
  find(id: string): Receipt | undefined {
    const text = this.db.value<string>('SELECT receipt FROM receipts WHERE id = ?', id)
    return text === undefined ? undefined : JSON.parse(text)
  }

  /** Call it in the transaction of the decision. */
  keep(id: string, receipt: Receipt): void {
    this.db.run('DELETE FROM receipts WHERE id < ?', oldestBeside(id))
    this.db.run('INSERT INTO receipts VALUES (?, ?) ON CONFLICT DO NOTHING', id, JSON.stringify(receipt))
  }
}

/** A host's event, as it came to one of the installed hooks. */
export interface Delivery {
  /** The hook's own name for the call. */
  readonly id: string
  /** A hash of the event. */
  readonly event: string
  /** The `id` in the first hook that got it. */
  readonly call: string
  readonly scope: string
  /** The same for hooks that give the same answers. */
  readonly manner: string
}

/** The deliveries of the last minutes. */
export class Deliveries extends Table {
  forgetLongBefore(id: string): void {
    this.db.run('DELETE FROM deliveries WHERE id < ?', oldestBeside(id))
  }

  /** Oldest first. */
  of(event: string): Delivery[] {
    return this.db.all<Delivery>('SELECT * FROM deliveries WHERE event = ? ORDER BY rowid', event)
  }

  add({ id, event, call, scope, manner }: Delivery): void {
    this.db.run('INSERT INTO deliveries VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING', id, event, call, scope, manner)
  }
}
