import { describe } from 'vitest'
import { casesFor } from '../../../../test/support/sql.js'

const cases = casesFor('sqlite')

describe('queries', () => {
  cases`
    SELECT "update", replace(x, 'a', 'b'), 1_000 FROM a -- don't drop ==> read a
    SELECT * FROM [A], ´b´, 'c', MAIN."d", aux.e ==> read a, read aux.e, read b, read c, read d
    SELECT '\'; DELETE FROM a /* /* */; --' ==> (read a), write a
    SELECT $x('), (SELECT 1 FROM a) --') ==> read a
    SELECT 1 WHERE 1 IN a AND x GLOB 'y' AND x ISNULL ==> read a
    SELECT * FROM a, json_each(a.j), docs('word') ==> read a, read docs
    SELECT * FROM sqlite_schema ==> read sqlite_master
    SELECT * FROM sqlite_dbpage ==> read *, read sqlite_dbpage
    WITH x AS (SELECT * FROM A), a AS (SELECT 1) SELECT * FROM x ==>
    WITH a AS (SELECT * FROM main.a) SELECT * FROM a ==> read a
    SELECT (WITH a AS (SELECT 1) SELECT * FROM a) FROM a ==> read a
    BEGIN; EXPLAIN QUERY PLAN DELETE FROM a; COMMIT ==> read a
    SELECT FROM ==> ?table
    SELECT mine(1) ==> ?table
  `
})

describe('pragmas', () => {
  cases`
    PRAGMA main.TABLE_INFO("A") ==> read a
    PRAGMA table_info = a ==> read a
    SELECT * FROM pragma_table_info('a') ==> (read pragma_table_info), read a
    PRAGMA user_version; PRAGMA table_list ==> read sqlite_master
    PRAGMA user_version = 7 ==> admin *
    PRAGMA user_version(7) ==> admin *
    EXPLAIN PRAGMA query_only = off ==> admin *
    PRAGMA wal_checkpoint ==> admin *
    SELECT * FROM pragma_optimize ==> admin *, read pragma_optimize
  `
})

describe('writes and administration', () => {
  cases`
    REPLACE INTO a VALUES (1) ==> write a
    BEGIN IMMEDIATE; INSERT INTO a SELECT * FROM b RETURNING *; END ==> read a, read b, write a
    BEGIN EXCLUSIVE ==> write *
    WITH a AS (SELECT 1) UPDATE a SET x = 1 FROM b ==> (read a), read b, write a
    CREATE TABLE a AS SELECT * FROM b ==> admin a, read b
    CREATE INDEX aux.i ON a (x) ==> admin aux.a
    CREATE TRIGGER t AFTER INSERT ON a BEGIN DELETE FROM b; END ==> (read b), admin *, write b
    CREATE VIRTUAL TABLE v USING fts5(x, content=a) ==> admin *, read *
    ALTER TABLE a RENAME TO b ==> admin a, admin b
    DELETE FROM sqlite_sequence ==> (read sqlite_sequence), admin *, write sqlite_sequence
    ATTACH '/srv/b.db' AS b ==> admin *, read /srv/b.db, write /srv/b.db
    ATTACH 'file:b.db' AS b ==> ?file, admin *
    VACUUM INTO '/srv/b.db' ==> admin *, read *, write /srv/b.db
    SELECT load_extension('x') ==> ?cmd, admin *
    SELECT writefile('/srv/a', 'x') ==> admin *, write /srv/a
  `
})
