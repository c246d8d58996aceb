//! The settings that PRAGMA changes.

/// The pragmas in force at one point of a script.
#[derive(Clone, Debug, Hash)]
pub struct Pragmas {
    /// `AnsiInForEmptyOrNullableItemsCollections`.
    pub ansi_in: bool,
    pub ansi_rank_for_nullable_keys: bool,
    pub ansi_current_row: bool,
    /// Whether `/` on integers is integer division.
    pub classic_division: bool,
    /// Whether integer overflow in `+`, `-` and `*` gives NULL.
    pub checked_ops: bool,
    pub simple_columns: bool,
    pub coalesce_join_keys_on_qualified_all: bool,
    pub ordered_columns: bool,
    pub positional_union_all: bool,
    pub unicode_literals: bool,
    pub yson_strict: bool,
    pub yson_auto_convert: bool,
    pub json_query_returns_json_document: bool,
    pub use_table_prefix_for_each: bool,
    pub strict_join_key_types: bool,
    pub warn_unnamed_columns: bool,
    pub warn_untyped_string_literals: bool,
    pub auto_commit: bool,
    /// Whether WHERE is blind to the names that GROUP BY gives.
    pub group_by_expr_after_where: bool,
}

impl Default for Pragmas {
    fn default() -> Self {
        Self {
            ansi_in: false,
            ansi_rank_for_nullable_keys: false,
            ansi_current_row: false,
            classic_division: true,
            checked_ops: false,
            simple_columns: true,
            coalesce_join_keys_on_qualified_all: false,
            ordered_columns: true,
            positional_union_all: false,
            unicode_literals: false,
            yson_strict: true,
            yson_auto_convert: false,
            json_query_returns_json_document: false,
            use_table_prefix_for_each: false,
            strict_join_key_types: false,
            warn_unnamed_columns: false,
            warn_untyped_string_literals: false,
            auto_commit: false,
            group_by_expr_after_where: false,
        }
    }
}
