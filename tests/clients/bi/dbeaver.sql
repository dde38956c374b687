-- unchanged: naming the connection
SET application_name = 'DBeaver - Main'
-- browsed: the current schema
SELECT current_schema(),session_user
-- browsed: keywords
select string_agg(word, ',') from pg_catalog.pg_get_keywords() where word <> ALL ('{a,abs,absolute}'::text[])
-- browsed: schemas
SELECT n.oid,n.*,d.description FROM pg_catalog.pg_namespace n
LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid=n.oid AND d.objsubid=0 AND d.classoid='pg_namespace'::regclass WHERE nspname !~ 'temp' ORDER BY nspname
-- browsed: settings
select * from pg_catalog.pg_settings where name='standard_conforming_strings'
-- browsed: tables and their sizes
SELECT c.oid,c.relname,pg_catalog.pg_get_expr(c.relpartbound, c.oid),pg_catalog.pg_get_partkeydef(c.oid),pg_catalog.pg_total_relation_size(c.oid)
FROM pg_catalog.pg_class c WHERE c.relnamespace IN ('shop'::regnamespace, 'hr'::regnamespace) AND c.relkind not in ('i','I','c') ORDER BY 1
-- browsed: a denied table's columns
SELECT c.relname,a.*,pg_catalog.pg_get_expr(ad.adbin, ad.adrelid, true) as def_value FROM pg_catalog.pg_attribute a
INNER JOIN pg_catalog.pg_class c ON (a.attrelid=c.oid) LEFT OUTER JOIN pg_catalog.pg_attrdef ad ON (a.attrelid=ad.adrelid AND a.attnum = ad.adnum)
WHERE NOT a.attisdropped AND c.oid='hr.staff'::regclass ORDER BY a.attnum
-- browsed: grants and a view's text
SELECT (aclexplode(relacl)).*, pg_get_viewdef(oid, true) FROM pg_class WHERE oid = 'mart.people'::regclass
-- unchanged: choosing a schema
SET search_path = sales,hr,"$user",public
-- rewritten: the data tab
SELECT o.* FROM sales.orders AS o ORDER BY o.amount DESC
-- rewritten: counting rows
SELECT COUNT(*) FROM staff AS s WHERE s."name" ILIKE '%ë 1%'
-- refused: the data tab, with a column that nothing stands in for
SELECT s.* FROM staff AS s
-- refused: saving an edited cell
UPDATE hr.staff SET "name"='changed' WHERE id=1
