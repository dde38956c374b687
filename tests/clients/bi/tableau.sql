-- unchanged: what the driver sends at connection
SET DateStyle = 'ISO';SET extra_float_digits = 2;show transaction_isolation
-- browsed: the type of large objects
select oid, typbasetype from pg_type where typname = 'lo'
-- unchanged: probing SELECT INTO
BEGIN;SELECT * INTO TEMPORARY TABLE "#Tableau_1_1_Connect_CheckSelectIntoCap" FROM (SELECT 1 AS COL) AS CHECKTEMP LIMIT 1;DROP TABLE "#Tableau_1_1_Connect_CheckSelectIntoCap";COMMIT
-- unchanged: a temporary table for a filter
CREATE LOCAL TEMPORARY TABLE "#Tableau_1_2_Filter" ("X_status" VARCHAR(10)) ON COMMIT PRESERVE ROWS;INSERT INTO "#Tableau_1_2_Filter" ("X_status") VALUES ('paid');CREATE INDEX "_tidx_#Tableau_1_2_Filter" ON "#Tableau_1_2_Filter" ("X_status")
-- rewritten: a sheet, through a cursor
BEGIN;declare "SQL_CUR1" cursor with hold for SELECT CAST("orders"."status" AS TEXT) AS "status", SUM("orders"."amount") AS "sum:amount:ok", CAST(TRUNC(EXTRACT(MONTH FROM "orders"."placed_at")) AS INTEGER) AS "mn:placed_at:ok"
FROM "sales"."orders" "orders" GROUP BY 1, 3 ORDER BY 1, 3;fetch 4 in "SQL_CUR1"
-- unchanged: the rest of it
fetch 2048 in "SQL_CUR1"
-- rewritten: a grand total, under the driver's savepoint
SAVEPOINT "_EXEC_SVP_1";close "SQL_CUR1";RELEASE "_EXEC_SVP_1";SAVEPOINT "_EXEC_SVP_1";declare "SQL_CUR1" cursor with hold for SELECT SUM(1) AS "cnt:orders:ok", COUNT(DISTINCT "orders"."product_id") AS "ctd:product_id:ok"
FROM "sales"."orders" "orders" HAVING (COUNT(1) > 0);fetch 2048 in "SQL_CUR1"
-- refused: a measure that nothing stands in for
RELEASE "_EXEC_SVP_1";SAVEPOINT "_EXEC_SVP_1";declare "SQL_CUR2" cursor with hold for SELECT AVG(CAST("staff"."salary" AS DOUBLE PRECISION)) AS "avg:salary:ok" FROM "hr"."staff" "staff" HAVING (COUNT(1) > 0);fetch 2048 in "SQL_CUR2"
-- unchanged: the driver recovers
ROLLBACK to "_EXEC_SVP_1";RELEASE "_EXEC_SVP_1";commit
-- rewritten: a filter through the temporary table
SELECT CAST((DATE_TRUNC('day', CAST("orders"."placed_at" AS DATE)) + (-EXTRACT(DOW FROM "orders"."placed_at") * INTERVAL '1 DAY')) AS DATE) AS "twk:placed_at:ok", MAX("orders"."amount") AS "max:amount:ok"
FROM "sales"."orders" "orders" INNER JOIN "#Tableau_1_2_Filter" "Filter_1" ON ("orders"."status" = "Filter_1"."X_status") GROUP BY 1 ORDER BY 1
-- rewritten: a level-of-detail expression over custom SQL
SELECT "t0"."dept" AS "dept", MIN("t0"."__measure__0") AS "usr:Headcount:ok"
FROM (select id, dept from hr.staff) "Custom SQL Query"
INNER JOIN (SELECT "Custom SQL Query"."dept" AS "dept", COUNT("Custom SQL Query"."id") AS "__measure__0" FROM (select id, dept from hr.staff) "Custom SQL Query" GROUP BY 1) "t0"
ON ("Custom SQL Query"."dept" IS NOT DISTINCT FROM "t0"."dept") GROUP BY 1 ORDER BY 1 ASC NULLS FIRST
-- rewritten: reading a table's columns
SELECT * FROM "sales"."orders" "orders" WHERE (0 = 1)
