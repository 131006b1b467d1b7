import { describe } from 'vitest'
import { casesFor } from '../../../../test/support/sql.js'

const cases = casesFor('mysql')

describe('text is split as the server splits it', () => {
  cases`
    SELECT CONCAT('DELETE FROM b;', "it's"), ´drop´, a.from FROM a # don't ==> read a
    SELECT 'it\'s; DROP TABLE b', 'Bob\'s', "\"x\"", 'C:\\' FROM a ==> read a
    SELECT 'a\'; DELETE FROM b; -- ' ==> (read b), write b
    SELECT 'a\''; DELETE FROM b; -- ' ==> (read b), write b
    SELECT 1 --1 FROM a ==> read a
    SELECT 1 -- x⏎FROM a ==> read a
    SELECT 1 /* /* */ FROM a -- */ ==> read a
    SELECT /*+ MAX_EXECUTION_TIME(9) */ 0x1F, x'1F', .5, 1e3, 'a' 'b', _utf8mb4'x', @@version, @from FROM 2fa ==> read 2fa
    SELECT * FROM ´a´´b´, shop.Orders, "c", größe, DUAL ==> read a´b, read c, read größe, read shop.Orders
    SELECT 1 /*!50000 FROM a */ ==> ?table
    SELECT 1 /*M! FROM a */ ==> ?table
    SELECT /*+ SET_VAR(sql_mode=0) */ 1 ==> ?table
    SELECT 1e0FROM a ==> ?table
    SELECT 1.FROM a ==> ?table
    SELECT \NFROM a ==> ?table
    SELECT 1 end FROM a ==> ?table
    SELECT top, 1 sort FROM a sample, settings ==> read a, read settings
    SELECT 'open ==> ?table
  `
})

describe('queries', () => {
  cases`
    SELECT SQL_NO_CACHE DISTINCT GROUP_CONCAT(x ORDER BY y SEPARATOR ',') FROM a USE INDEX (i) GROUP BY z WITH ROLLUP LIMIT 1, 2 ==> read a
    SELECT x MOD 2, x DIV 2, !x, x && y, x <=> y, x SOUNDS LIKE y, BINARY x, @n := @n + 1, j->>'$.x' FROM a ==> read a
    SELECT NOW() - INTERVAL '1:2' HOUR_MINUTE, EXTRACT(YEAR_MONTH FROM t), TIMESTAMPDIFF(DAY, t, u) FROM a ==> read a
    SELECT CAST(x AS BINARY), CAST(x AS CHAR CHARACTER SET utf8mb4), CONVERT(x USING utf8mb4), TRIM(BOTH FROM x) FROM a ==> read a
    SELECT REPLACE(x, 'a', 'b'), INSERT(x, 1, 2, 'y'), TRUNCATE(x, 1), JSON_VALUE(j, '$.x' RETURNING SIGNED) FROM a ==> read a
    SELECT * FROM a STRAIGHT_JOIN b, JSON_TABLE((SELECT j FROM c), '$' COLUMNS (x INT PATH '$')) t ==> read a, read b, read c
    TABLE s.a UNION SELECT * FROM b WHERE x IN (TABLE c) ==> read b, read c, read s.a
    WITH a AS (SELECT * FROM a) SELECT * FROM a ==> read a
    WITH RECURSIVE x AS (SELECT * FROM a), a AS (SELECT 1) SELECT * FROM x ==> read a
    WITH RECURSIVE n AS (SELECT 1 UNION SELECT * FROM n), ´m´ AS (TABLE n) SELECT * FROM m ==>
    SET @x = (SELECT 1 FROM a), @y := 2; SELECT 1 INTO @z FROM b ==> read a, read b
    START TRANSACTION READ ONLY; EXPLAIN FORMAT=JSON DELETE FROM a; COMMIT ==> read a
    SHOW CREATE TABLE a; DESC s.b; SHOW FULL COLUMNS FROM c IN s; SHOW INDEX FROM ´d´ ==> read a, read d, read s.b, read s.c
    SHOW FULL TABLES FROM s LIKE 'x'; TABLE INFORMATION_SCHEMA.TABLES ==> read information_schema.tables
    SHOW TABLES WHERE (SELECT 1 FROM a) ==> read a, read information_schema.tables
    SHOW COLUMNS FROM b WHERE (SELECT 1 FROM a) ==> read a, read b
    SELECT * FROM a WHERE MATCH (x, y) AGAINST ((TABLE b) IN BOOLEAN MODE) ==> read a, read b
    SHOW GRANTS FOR CURRENT_USER() ==> read information_schema.grants
    SHOW BINLOG EVENTS ==> read *
    SELECT SLEEP(9) ==> ?table
    SELECT s.lower(1) ==> ?table
  `
})

describe('writes and administration', () => {
  cases`
    INSERT LOW_PRIORITY IGNORE a SET x = (SELECT 1 FROM b) ==> read b, write a
    INSERT INTO a VALUES (1) AS n ON DUPLICATE KEY UPDATE x = VALUES(x) ==> (read a), write a
    REPLACE INTO a SELECT * FROM b ==> read b, write a
    UPDATE IGNORE a SET x = 1 ORDER BY id LIMIT 1 ==> (read a), write a
    UPDATE a x JOIN b ON 1 SET x.y = b.y ==> read a, read b, write a
    UPDATE a JOIN b ON 1 SET y = 1 ==> read a, read b, write a, write b
    UPDATE a, b SET b.y = a.y WHERE 1 ==> read a, read b, write b
    DELETE b FROM a b JOIN b a ==> read a, read b, write a
    DELETE FROM x USING a, b x ==> read a, read b, write b
    WITH a AS (SELECT 1) DELETE FROM a ==> (read a), write a
    EXPLAIN ANALYZE DELETE a FROM a JOIN b ==> read a, read b, write a
    SELECT * FROM a LOCK IN SHARE MODE ==> read a, write a
    (SELECT * FROM a) FOR UPDATE ==> read a, write a
    UPDATE mysql.user SET x = 1 ==> (read mysql.user), admin *, write mysql.user
    CREATE TABLE a (id INT AUTO_INCREMENT PRIMARY KEY, x VARCHAR(9) DEFAULT 'x') ENGINE=InnoDB ==> admin a
    CREATE TABLE a (x TEXT, KEY i (x(9)), FOREIGN KEY (y) REFERENCES b (id)) ==> admin a, admin b
    INSERT INTO a TABLE b ==> read b, write a
    DELETE a.* FROM a JOIN b ==> read a, read b, write a
    CREATE TABLE a LIKE b ==> admin a, read b
    CREATE VIEW v AS SELECT * FROM a ==> admin v, read a
    ALTER TABLE a RENAME TO b; RENAME TABLE c TO d ==> admin a, admin b, admin c, admin d
    DROP TABLE IF EXISTS a; DROP INDEX i ON b; OPTIMIZE TABLE c ==> admin a, admin b, admin c
    TRUNCATE TABLE a ==> (write a), admin a
    SET @x = 1, GLOBAL read_only = 0 ==> admin *
    SET @@sql_mode = '' ==> admin *
    USE s ==> admin *
    SELECT * FROM a INTO OUTFILE '/srv/a' ==> admin *, read a, write /srv/a
    SELECT LOAD_FILE('/srv/a') ==> admin *, read /srv/a
    SELECT LOAD_FILE('/srv/a' '/b') ==> ?file, admin *
    PREPARE p FROM 'SELECT 1' ==> ?table
    HANDLER a OPEN ==> ?table
  `
})

describe("attributes of a column's type", () => {
  cases`
    CREATE TABLE a (id CHAR(36) BINARY NOT NULL, b VARCHAR(9) BINARY, c TEXT BINARY, d CHAR(1) ASCII BINARY) ==> admin a
    CREATE TABLE a (id CHAR(36) CHARACTER SET latin1 BINARY, n INT(5) UNSIGNED ZEROFILL, m INT ZEROFILL) ==> admin a
    ALTER TABLE a ADD id CHAR(36) BINARY REFERENCES b (id), MODIFY x VARCHAR(9) BINARY ==> admin a, admin b
    SELECT CAST(x AS CHAR(3) BINARY), text FROM a ==> read a
  `
})
