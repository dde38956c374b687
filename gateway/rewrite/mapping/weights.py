"""What each clue is worth, as the logarithm of the odds."""

Clues = dict[str, float]

WEIGHTS: Clues = {
    # A table's name, comment and schema
    "all_tables_identical": 0.8,
    "schema_topic": 1.0,
    "schema_meaning": 2.0,
    "table_meaning": 5.2,
    "table_recall": 1.3,
    "table_precision": 0.9,
    "table_topic": 5.0,
    "table_in_columns": 1.2,
    "table_initials": 1.5,
    "table_narrower": -3.0,
    "table_contradicts": -4.0,
    "schema_named": 4.0,
    "off_search_path": -1.0,
    "table_faint": 0.0,
    "other_schema": -4.2,
    # Its rows
    "table_empty": -3.6,
    "table_partition": -3.0,
    "filtered_view": -1.5,
    "other_rows": -2.0,
    "inside_slice": 1.0,
    "other_slice": -6.0,
    "split": 0.7,
    "split_unnamed": -2.2,
    "merged": 0.0,
    "cut": 3.0,
    "table_twice": -6.0,
    "all_joined": -3.0,
    # A column's name and comment
    "identical_and_rare": 0.5,
    "all_columns_identical": 3.1,
    "names_the_row": 2.1,
    "drops_side": -2.5,
    "likeness": 1.7,
    "last_term": 0.9,
    "behind": -12.9,
    "faint": -5.6,
    "faint_tested": -1.5,
    "behind_tested": -4.9,
    "ahead": 5.3,
    "one_of_many": -0.3,
    "early": -1.4,
    "worst_term": 0.0,
    "initials": 1.4,
    "contradicts": -7.0,
    # Its sort
    "only_an_identifier": -1.3,
    "both_labels": 0.4,
    "only_a_ratio": -3.0,
    "label_not_text": -2.5,
    "one_time": -0.6,
    "count_is_text": -0.8,
    "measured_identifier": -2.6,
    "measured_text": -3.1,
    # How it is obtained
    "joined": -2.0,
    "computed": -1.5,
    "pivoted": 0.0,
    "aggregated": 0.3,
    "aggregated_unannounced": -4.0,
    "drops_aggregate": -5.0,
    # The query's literals
    "rare_value_found": 3.5,
    "value_found": 2.2,
    "rare_value_unknown": 2.0,
    "value_unknown": 1.1,
    "value_missing": -3.5,
    "other_case": -1.0,
    "column_empty": -3.2,
    "range_splits": 2.8,
    "range_unknown": 1.1,
    "range_misses": -2.2,
    # Joins
    "link_foreign_key": 4.7,
    "link_shared_target": 1.8,
    "link_to_itself": 1.3,
    "link_by_name": 1.8,
    "link_unsupported": -1.2,
    "link_against_keys": -2.1,
    # The table is right, but lacks the column
    "absent": -2.2,
    # No table is right
    "nothing": 0.2,
    "nothing_per_table": 5.9,
    "nothing_per_column": 3.2,
    "nothing_per_term": -1.4,
    "nothing_per_link": 2.7,
}


def weigh(clues: Clues) -> float:
    return sum([WEIGHTS[name] * value for name, value in clues.items()])
