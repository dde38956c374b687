-- browsed: Npgsql loads the types in one message
SELECT version();
SELECT ns.nspname, t.oid, t.typname, t.typtype, t.elemtypoid FROM (
  SELECT typ.oid, typnamespace, typname, relkind,
    CASE WHEN proc.proname = 'array_recv' THEN 'a' ELSE typ.typtype END AS typtype,
    CASE WHEN proc.proname = 'array_recv' THEN typ.typelem WHEN typ.typtype = 'r' THEN rngsubtype WHEN typ.typtype = 'd' THEN typ.typbasetype END AS elemtypoid
  FROM pg_type AS typ LEFT JOIN pg_class AS cls ON cls.oid = typ.typrelid
  LEFT JOIN pg_proc AS proc ON proc.oid = typ.typreceive LEFT JOIN pg_range ON pg_range.rngtypid = typ.oid
) AS t JOIN pg_namespace AS ns ON ns.oid = typnamespace
WHERE typtype IN ('b', 'r', 'e', 'd') OR relkind = 'c' -- a comment that doesn't end the statement;
ORDER BY 2;
/*** enums ***/ SELECT pg_type.oid, enumlabel FROM pg_enum JOIN pg_type ON pg_type.oid = enumtypid ORDER BY oid, enumsortorder;
-- browsed: the character set
select character_set_name from INFORMATION_SCHEMA.character_sets
-- browsed: the navigator's tables
select TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE from INFORMATION_SCHEMA.tables where TABLE_SCHEMA not in ('information_schema', 'pg_catalog') order by TABLE_SCHEMA, TABLE_NAME
-- browsed: relationships
select fkcol.TABLE_NAME, fkcol.COLUMN_NAME, fkcon.CONSTRAINT_SCHEMA || '_' || fkcon.CONSTRAINT_NAME as FK_NAME
from (select distinct constraint_schema, constraint_name from INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS) fkcon
inner join INFORMATION_SCHEMA.KEY_COLUMN_USAGE fkcol on fkcon.CONSTRAINT_SCHEMA = fkcol.CONSTRAINT_SCHEMA and fkcon.CONSTRAINT_NAME = fkcol.CONSTRAINT_NAME order by FK_NAME
-- rewritten: a preview
select "$Ordered"."id", "$Ordered"."placed_at", "$Ordered"."size", "$Ordered"."amount" from (
  select "$Table"."id" as "id", "$Table"."placed_at" as "placed_at", "$Table"."size" as "size", "$Table"."amount" as "amount" from "sales"."orders" "$Table"
) "$Ordered" order by "$Ordered"."id" limit 4096
-- unchanged: the pool resets the connection
DISCARD ALL
-- rewritten: a visual in DirectQuery
select "_"."name", "_"."a0" from (
  select "rows"."name" as "name", sum(cast("rows"."amount" as decimal)) as "a0" from (
    select "_"."amount", "_"."name" from (
      select "$Outer"."amount", "$Outer"."status", "$Inner"."name" from (
        select "_"."product_id", "_"."amount", "_"."status" from "sales"."orders" "_" where "_"."placed_at" >= timestamp '2024-02-01 00:00:00'
      ) "$Outer" left outer join "shop"."products" "$Inner" on ("$Outer"."product_id" = "$Inner"."id")
    ) "_" where ("_"."status" = 'paid' and "_"."status" is not null)
  ) "rows" group by "name"
) "_" where not "_"."a0" is null order by "_"."a0" desc limit 1000001
-- rewritten: a distinct count
select count(distinct("rows"."dept")) + max(case when "rows"."dept" is null then 1 else 0 end) as "a0" from (select "dept" from "hr"."staff" "$Table") "rows"
-- refused: an import with a column that nothing stands in for
select "$Table"."id" as "id", "$Table"."salary" as "salary" from "hr"."staff" "$Table" limit 4096
