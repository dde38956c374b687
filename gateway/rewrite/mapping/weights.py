"""What each clue is worth, as the logarithm of the odds."""

Clues = dict[str, float]

WEIGHTS: Clues = {
    # A table's name, comment and schema
    "table_same": 2.0,
    "table_meaning": 4.0,
    "table_recall": 2.0,
    "table_precision": 2.0,
    "table_topic": 4.0,
    "table_in_columns": 0.5,
    "table_initials": 3.0,
    "table_narrower": -3.0,
    "table_contradicts": -4.0,
    "schema_recall": 1.0,
    "schema_named": 4.0,
    "on_search_path": 1.0,
    "other_schema": -4.0,
    # Its rows
    "table_empty": -3.0,
    "table_partition": -3.0,
    "filtered_view": -1.5,
    "other_rows": -2.0,
    "inside_slice": 1.0,
    "other_slice": -6.0,
    "split": 1.0,
    "split_unnamed": -2.0,
    "merged": 0.0,
    "table_twice": -6.0,
    "all_joined": -3.0,
    # A column's name and comment
    "same": 1.0,
    "same_and_rare": 2.0,
    "meaning": 3.0,
    "recall": 1.5,
    "precision": 1.5,
    "close": 1.0,
    "best_term": 1.0,
    "worst_term": 0.5,
    "specific": 0.5,
    "initials": 4.0,
    "contradicts": -7.0,
    # Its sort
    "both_identifiers": 1.0,
    "not_an_identifier": -1.5,
    "only_an_identifier": -1.5,
    "both_labels": 1.5,
    "label_not_text": -2.0,
    "both_times": 1.0,
    "one_time": -1.0,
    "count_is_text": -1.0,
    "measured_identifier": -1.5,
    "measured_text": -1.5,
    # How it is obtained
    "joined": -3.0,
    "computed": -1.5,
    "aggregated": 0.0,
    "aggregated_unannounced": -4.0,
    "drops_aggregate": -5.0,
    # The query's literals
    "rare_value_found": 5.0,
    "value_found": 2.5,
    "rare_value_unknown": 1.0,
    "value_unknown": 0.5,
    "value_missing": -2.0,
    "range_splits": 1.5,
    "range_unknown": 0.5,
    "range_misses": -1.5,
    # Joins
    "link_foreign_key": 4.0,
    "link_shared_target": 2.5,
    "link_to_itself": 2.5,
    "link_by_name": 2.0,
    "link_unsupported": -1.0,
    "link_against_keys": -2.0,
    # The table is right, but lacks the column
    "absent": 2.5,
    "absent_specific": 0.3,
    "absent_linked": -1.0,
    # No table is right
    "nothing": 0.0,
    "nothing_per_table": 4.0,
    "nothing_per_column": 4.0,
    "nothing_per_term": 0.5,
    "nothing_per_link": 1.0,
    "nothing_by_size": 0.3,
}


def weigh(clues: Clues) -> float:
    return sum([WEIGHTS[name] * value for name, value in clues.items()])
