"""What each clue is worth, as the logarithm of the odds."""

Clues = dict[str, float]

WEIGHTS: Clues = {
    # A table's name, comment and schema
    "all_tables_identical": 1.0,
    "schema_topic": 1.4,
    "schema_meaning": 1.9,
    "table_meaning": 5.2,
    "table_recall": 1.3,
    "table_precision": 1.1,
    "table_topic": 5.1,
    "table_in_columns": 1.6,
    "table_initials": 1.5,
    "table_narrower": -3.0,
    "table_contradicts": -4.0,
    "schema_named": 4.0,
    "on_search_path": 1.0,
    "other_schema": -4.2,
    # Its rows
    "table_empty": -3.4,
    "table_partition": -3.0,
    "filtered_view": -1.5,
    "other_rows": -2.0,
    "inside_slice": 1.0,
    "other_slice": -6.0,
    "split": 0.8,
    "split_unnamed": -2.2,
    "merged": 0.0,
    "table_twice": -6.0,
    "all_joined": -3.0,
    # A column's name and comment
    "identical_and_rare": 0.6,
    "all_columns_identical": 3.2,
    "names_the_row": 2.1,
    "drops_side": -2.5,
    "likeness": 2.1,
    "last_term": 0.9,
    "vague": 0.8,
    "behind": -12.9,
    "faint": -5.7,
    "faint_tested": -1.4,
    "behind_tested": -4.9,
    "ahead": 5.5,
    "one_of_many": -0.2,
    "early": -1.5,
    "worst_term": -0.2,
    "initials": 1.4,
    "contradicts": -7.0,
    # Its sort
    "only_an_identifier": -1.7,
    "both_labels": 0.4,
    "only_a_ratio": -3.0,
    "label_not_text": -2.4,
    "one_time": -0.9,
    "count_is_text": -0.8,
    "measured_identifier": -2.8,
    "measured_text": -3.1,
    # How it is obtained
    "joined": -3.0,
    "computed": -1.5,
    "aggregated": -0.1,
    "aggregated_unannounced": -4.0,
    "drops_aggregate": -5.0,
    # The query's literals
    "rare_value_found": 3.6,
    "value_found": 2.1,
    "rare_value_unknown": 2.1,
    "value_unknown": 0.8,
    "value_missing": -3.5,
    "column_empty": -3.3,
    "range_splits": 2.8,
    "range_unknown": 1.0,
    "range_misses": -2.0,
    # Joins
    "link_foreign_key": 4.9,
    "link_shared_target": 1.9,
    "link_to_itself": 1.3,
    "link_by_name": 1.9,
    "link_unsupported": -1.1,
    "link_against_keys": -2.1,
    # The table is right, but lacks the column
    "absent": -0.4,
    "absent_specific": -1.2,
    # No table is right
    "nothing": 0.7,
    "nothing_per_table": 5.9,
    "nothing_per_column": 3.1,
    "nothing_per_term": -1.0,
    "nothing_per_link": 2.2,
}


def weigh(clues: Clues) -> float:
    return sum([WEIGHTS[name] * value for name, value in clues.items()])
