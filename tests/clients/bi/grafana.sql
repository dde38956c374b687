-- unchanged: a ping, which is only a comment
-- ping
-- browsed: the server's version
SELECT current_setting('server_version_num')::int/100 AS version
-- browsed: looking for TimescaleDB
SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'
-- browsed: tables, bare if they are on the search path
SELECT CASE WHEN quote_ident(table_schema) IN (
  SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
  FROM string_to_array(current_setting('search_path'), ',') s, generate_series(array_lower(s, 1), array_upper(s, 1)) AS i
) THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
FROM information_schema.tables WHERE table_schema NOT IN ('information_schema', 'pg_catalog') ORDER BY 1
-- browsed: a table's columns
SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
WHERE quote_ident(table_name) = (parse_ident('sales.orders'))[array_length(parse_ident('sales.orders'), 1)] ORDER BY 1
-- rewritten: a panel
SELECT floor(extract(epoch from placed_at)/86400)*86400 AS "time", status AS metric, sum(amount) FROM sales.orders
WHERE placed_at BETWEEN '2024-02-01T10:00:00.123Z' AND '2024-03-01T10:00:00.123Z' GROUP BY 1, 2 ORDER BY 1, 2
-- rewritten: the same panel, later
SELECT floor(extract(epoch from placed_at)/86400)*86400 AS "time", status AS metric, sum(amount) FROM sales.orders
WHERE placed_at BETWEEN '2024-02-11T10:00:30.456Z' AND '2024-03-11T10:00:30.456Z' GROUP BY 1, 2 ORDER BY 1, 2
-- rewritten: the same panel, zoomed out
SELECT floor(extract(epoch from placed_at)/604800)*604800 AS "time", status AS metric, sum(amount) FROM sales.orders
WHERE placed_at BETWEEN '2024-01-01T00:00:00Z' AND '2024-06-01T00:00:00Z' GROUP BY 1, 2 ORDER BY 1, 2
-- rewritten: days without rows filled in
SELECT day AS "time", count(o.id) FROM generate_series(date '2023-12-30', date '2024-01-04', '1 day') day
LEFT JOIN sales.orders o ON o.placed_at::date = day AND o.status SIMILAR TO '(paid|open)' GROUP BY 1 ORDER BY 1
-- rewritten: a variable's values
SELECT DISTINCT name AS __text, id AS __value FROM hr.staff WHERE dept IN ('law','ops') ORDER BY 2;
-- refused: a statistic that nothing stands in for
SELECT now() AS "time", avg(salary) FROM hr.staff
