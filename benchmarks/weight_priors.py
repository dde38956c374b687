"""What each clue of the mapping is taken to be worth before any case is seen. Rare clues stay near it."""

_BY_WORTH = {
    -12: "behind",
    -7: "contradicts",
    -6: "behind_tested faint other_slice table_twice",
    -5: "drops_aggregate other_schema",
    -4: "aggregated_unannounced table_contradicts value_missing",
    -3: """absent all_joined column_empty drops_side measured_identifier measured_text only_a_ratio
        split_unnamed table_crowding table_empty table_faint table_outnamed table_partition""",
    -2: """faint_tested label_not_text link_against_keys only_its_key other_rows range_misses table_narrower
        time_wanted""",
    -1.5: "filtered_view unrecognisable",
    -1: """computed count_is_text early grouped_key identifier_wanted joined link_names_differ
        link_unsupported off_search_path only_an_identifier other_case other_sort time_unwanted""",
    -0.5: "one_of_many",
    0: """aggregated identical_amid_renamed merged nothing nothing_by_size nothing_per_column pivoted
        same_words some_renamed_in_each""",
    0.5: "their_worst_term worst_term",
    1: """column_meaning folded identical_and_rare inside_slice last_term link_to_itself no_column_renamed
        nothing_per_link own_label range_unknown same_side schema_topic table_in_columns table_initials
        value_unknown""",
    2: """all_tables_alike all_tables_identical cut initials likeness link_by_name link_shared_target
        names_the_row range_splits rare_value_unknown schema_meaning value_found""",
    3: "split",
    4: """ahead all_columns_identical nothing_by_topic nothing_per_table rare_value_found schema_named
        table_meaning table_topic""",
    5: "link_foreign_key",
}
PRIORS = {name: worth for worth, names in _BY_WORTH.items() for name in names.split()}
# These guard against wrong answers. Cases that take `gross` for a synonym of `net` must not weaken them.
GUARDS = {"contradicts", "table_contradicts", "drops_side", "drops_aggregate", "only_a_ratio"}
