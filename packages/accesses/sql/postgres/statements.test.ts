import { describe } from 'vitest'
import { casesFor } from '../../../../test/support/sql.js'

const cases = casesFor('postgres')

describe('queries', () => {
  cases`
    SELECT 1; ; -- nothing else ==>
    SELECT $x$it's; drop$x$, E'\'; DELETE FROM b; --', m->>'k', t::date /* a /* b */ DROP */ FROM a ==> read a
    SELECT '\'; DELETE FROM b; --' ==> (read b), write b
    (SELECT id FROM a) UNION (TABLE b) EXCEPT VALUES ((SELECT 1 FROM c)) ==> read a, read b, read c
    SELECT * FROM A, Public."B", db.s.c, U&"\0064", "e.f", "*" ==> read %2A, read a, read d, read e%2Ef, read public.B, read s.c
    SELECT * FROM a JOIN LATERAL (SELECT 1 FROM b) x ON EXISTS (TABLE c) ORDER BY (TABLE d) ==> read a, read b, read c, read d
    SELECT DISTINCT ON (x) percentile_disc(0.9) WITHIN GROUP (ORDER BY x), count(*) FILTER (WHERE p) FROM a ==> read a
    SELECT now() AT TIME ZONE 'UTC', extract(year FROM t), trim(x), x SIMILAR TO 'a', x LIKE 'a' ESCAPE '\' FROM a ==> read a
    SELECT * FROM generate_series(1, 3), a TABLESAMPLE SYSTEM (1), jsonb_each(a.j) WHERE a.lo_value = $1 ==> read a
    SELECT pg_size_pretty(pg_total_relation_size(oid)) FROM pg_class ==> (read public.pg_class), read pg_catalog.pg_class
    SELECT * FROM pg_catalog.pg_stats ==> read *, read pg_catalog.pg_stats
    SHOW server_version ==> read pg_catalog.pg_settings
    BEGIN READ ONLY; DECLARE c CURSOR FOR TABLE a; FETCH 5 c; CLOSE c; COMMIT ==> read a
    SELEC 1 ==> ?table
  `
})

describe('common table expressions hide a table only where the server says so', () => {
  cases`
    WITH a AS (SELECT 1), b AS (TABLE a) SELECT * FROM a, b ==>
    WITH a AS (TABLE a) TABLE a ==> read a
    WITH x AS (TABLE a), a AS (SELECT 1) TABLE x ==> read a
    WITH RECURSIVE x AS (TABLE a), a AS (SELECT 1 UNION TABLE a) TABLE x ==>
    WITH a AS (SELECT 1) TABLE public.a ==> read public.a
    WITH "A" AS (SELECT 1) TABLE A ==> read a
    (WITH a AS (SELECT 1) TABLE a) UNION TABLE a ==> read a
    WITH a AS (SELECT 1) DELETE FROM a ==> (read a), write a
    WITH a AS (SELECT 1) SELECT 1 INTO a ==> admin a
  `
})

describe('writes', () => {
  cases`
    INSERT INTO a VALUES (1) ON CONFLICT DO NOTHING ==> write a
    INSERT INTO a TABLE b RETURNING * ==> read a, read b, write a
    INSERT INTO a VALUES (1) ON CONFLICT (id) DO UPDATE SET x = (TABLE b) ==> (read a), read b, write a
    WITH m AS (UPDATE a SET x = 1 FROM b RETURNING id) TABLE m ==> read a, read b, write a
    MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE ==> (read a), read b, write a
    SELECT * FROM a, (TABLE b) x WHERE id IN (TABLE c) FOR SHARE ==> read a, read b, read c, write a, write b
    SELECT * FROM a x JOIN b ON true FOR UPDATE OF x ==> read a, read b, write a
    (TABLE a FOR UPDATE) LIMIT 1 ==> read a, write a
    EXPLAIN DELETE FROM a ==> read a
    EXPLAIN (ANALYZE off) DELETE FROM a ==> read a
    EXPLAIN (ANALYZE off, ANALYSE 1) DELETE FROM a ==> (read a), write a
    EXPLAIN ANALYZE CREATE TABLE b AS TABLE a ==> admin b, read a
    UPDATE pg_settings SET setting = 'x' ==> (read pg_catalog.pg_settings), admin *, write pg_catalog.pg_settings
    LOCK a ==> write a
    SET TRANSACTION READ WRITE ==> write *
    BEGIN READ WRITE; INSERT INTO a VALUES (1); COMMIT ==> write a
    COPY a FROM STDIN ==> write a
    COPY a TO STDOUT ==> read a
    COPY (DELETE FROM a RETURNING *) TO STDOUT ==> read a, write a
  `
})

describe('administration', () => {
  cases`
    SELECT * INTO b FROM a UNION TABLE c ==> admin b, read a, read c
    CREATE TABLE a (LIKE b, id serial, at timestamptz DEFAULT now()) INHERITS (c) ==> admin a, admin c, read b
    CREATE VIEW v AS TABLE a ==> admin v, read a
    CREATE INDEX ON a (lower(x)) ==> admin a
    ALTER TABLE s.a RENAME TO b ==> admin s.a, admin s.b
    ALTER TABLE a SET SCHEMA s ==> admin a, admin s.a
    ALTER SCHEMA s RENAME TO t ==> admin *
    DROP TABLE a, s.b ==> admin a, admin s.b
    DROP TABLE a CASCADE ==> admin *, admin a
    TRUNCATE a ==> (write a), admin a
    COMMENT ON COLUMN a.x IS 'y' ==> admin a
    VACUUM a ==> admin a
    VACUUM ==> admin *
    SET search_path = s ==> admin *
    GRANT ALL ON SCHEMA s TO PUBLIC ==> admin *
    COMMIT PREPARED 'x' ==> admin *
    COPY a TO '/srv/a.csv' ==> admin *, read a, write /srv/a.csv
    COPY a FROM PROGRAM 'true' ==> ?cmd, admin *, write a
    DO $$ BEGIN END $$ ==> ?table
    CALL p() ==> ?table
    EXECUTE p ==> ?table
  `
})

describe('functions', () => {
  cases`
    SELECT setval('S."Ids"', 1), pg_catalog.nextval('n'::regclass) ==> write n, write s.Ids
    SELECT nextval('abc'::char(1)::text) ==> write *
    SELECT table_to_xml('a', true, true, '') ==> read a
    SELECT query_to_xml('TABLE a', true, true, '') ==> ?table
    SELECT * FROM dblink('', 'TABLE a') AS t(x int) ==> ?table
    SELECT pg_read_file('/srv/a') ==> admin *, read /srv/a
    SELECT ('/srv/a'::text).pg_read_file ==> ?file, admin *
    SELECT p.pg_terminate_backend FROM unnest(ARRAY[1]) p ==> admin *
    SELECT set_config('role', 'x', false) ==> admin *
    SELECT purge_old_rows() ==> ?table
    SELECT mine.lower('x') ==> ?table
  `
})
