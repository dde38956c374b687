-- unchanged: setting up a pooled connection
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED
-- unchanged: the report time zone
SET SESSION TIMEZONE TO 'Asia/Tokyo'
-- browsed: which tables may be read
select t.schemaname, t.objectname, pg_catalog.has_any_column_privilege(current_user, format('%I.%I', t.schemaname, t.objectname), 'select') as select
from (select schemaname, tablename as objectname from pg_catalog.pg_tables union select schemaname, viewname from pg_catalog.pg_views union select schemaname, matviewname from pg_catalog.pg_matviews) t
where t.schemaname !~ '^pg_' and pg_catalog.has_schema_privilege(current_user, t.schemaname, 'usage') order by 1, 2
-- browsed: columns with their comments
SELECT "c"."table_name", "c"."column_name", "c"."udt_name", COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST("c"."table_schema" AS TEXT), CAST("c"."table_name" AS TEXT)) AS REGCLASS) AS OID), "c"."ordinal_position")
FROM "information_schema"."columns" AS "c" WHERE "c"."table_schema" IN ('shop', 'hr') ORDER BY 1, 2
-- browsed: tables with statistics
SELECT "stat"."relname" FROM "pg_stat_user_tables" AS "stat" WHERE "stat"."schemaname" = 'hr'
-- rewritten: the probe of older versions
SELECT TRUE AS "_" FROM "hr"."staff" WHERE 1 <> 1 LIMIT 0
-- rewritten: a sample for fingerprints
SELECT "source"."id" AS "id", "source"."placed_at" AS "placed_at", "source"."substring12" AS "substring12"
FROM (SELECT "sales"."orders"."id" AS "id", "sales"."orders"."placed_at" AS "placed_at", "sales"."orders"."amount" AS "amount", SUBSTRING("sales"."orders"."status", 1, 1234) AS "substring12" FROM "sales"."orders") AS "source" ORDER BY 1 LIMIT 10000
-- refused: a sample with a column that nothing stands in for
SELECT "hr"."staff"."id" AS "id", "hr"."staff"."salary" AS "salary" FROM "hr"."staff" LIMIT 10000
-- rewritten: a question
/* Metabase:: userID: 1 queryType: MBQL queryHash: 5f2c */
SELECT DATE_TRUNC('month', "sales"."orders"."placed_at") AS "placed_at", "products__via__product_id"."name" AS "products__via__product_id__name", SUM("sales"."orders"."amount") AS "sum"
FROM "sales"."orders" LEFT JOIN "shop"."products" AS "products__via__product_id" ON "sales"."orders"."product_id" = "products__via__product_id"."id"
WHERE ("sales"."orders"."size" = CAST('large' AS "shop"."size")) AND ("sales"."orders"."placed_at" < DATE_TRUNC('month', NOW()))
GROUP BY DATE_TRUNC('month', "sales"."orders"."placed_at"), "products__via__product_id"."name"
ORDER BY DATE_TRUNC('month', "sales"."orders"."placed_at") ASC, "products__via__product_id"."name" ASC
-- rewritten: a filter's values
-- Metabase:: userID: 2 queryType: MBQL queryHash: 91ab
SELECT "hr"."staff"."dept" AS "dept" FROM "hr"."staff" GROUP BY "hr"."staff"."dept" ORDER BY "hr"."staff"."dept" ASC LIMIT 1000
-- rewritten: a question on a model that lists a column which the question does not use
SELECT "source"."dept" AS "dept", COUNT(*) AS "count"
FROM (SELECT "hr"."staff"."id" AS "id", "hr"."staff"."dept" AS "dept", "hr"."staff"."salary" AS "salary" FROM "hr"."staff") AS "source" GROUP BY "source"."dept" ORDER BY "source"."dept" ASC
-- rewritten: a running total
SELECT "source"."day" AS "day", SUM(COUNT(*)) OVER (ORDER BY "source"."day" ASC ROWS UNBOUNDED PRECEDING) AS "count"
FROM (SELECT CAST("sales"."orders"."placed_at" AS date) AS "day" FROM "sales"."orders") AS "source" GROUP BY "source"."day" ORDER BY "source"."day" ASC
