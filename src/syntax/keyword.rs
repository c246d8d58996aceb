//! The words that the parser gives a meaning, and how far each may still serve as a name.

/// Where a keyword can be a name without backticks. After AS and after a dot, all of them can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reservation {
    /// Nowhere else.
    Reserved,
    /// As a column. It may carry on a query, so it is an alias without AS only before `,` or FROM.
    Connective,
    /// Anywhere.
    Free,
}

macro_rules! keywords {
    ($($reservation:ident { $($name:ident $text:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword {
            $($($name,)*)*
        }

        impl Keyword {
            pub const ALL: &[Keyword] = &[$($(Self::$name,)*)*];

            /// The keyword in capitals.
            pub fn text(self) -> &'static str {
                match self {
                    $($(Self::$name => $text,)*)*
                }
            }

            pub(super) fn reservation(self) -> Reservation {
                match self {
                    $($(Self::$name)|* => Reservation::$reservation,)*
                }
            }

            fn from_capitals(word: &str) -> Option<Self> {
                match word {
                    $($($text => Some(Self::$name),)*)*
                    _ => None,
                }
            }
        }
    };
}

keywords! {
    Reserved {
        As "AS", Assume "ASSUME", Between "BETWEEN", Bitcast "BITCAST", Case "CASE", Cast "CAST",
        Distinct "DISTINCT", EmptyAction "EMPTY_ACTION", Except "EXCEPT", Exists "EXISTS",
        False "FALSE", From "FROM", Having "HAVING", Intersect "INTERSECT",
        JsonExists "JSON_EXISTS", JsonQuery "JSON_QUERY", JsonValue "JSON_VALUE", Limit "LIMIT",
        Not "NOT", Null "NULL", Process "PROCESS", Reduce "REDUCE", Return "RETURN",
        Select "SELECT", True "TRUE", Unbounded "UNBOUNDED", Union "UNION", When "WHEN",
        Where "WHERE", Window "WINDOW", Without "WITHOUT",
    }
    Connective {
        And "AND", Collate "COLLATE", Cross "CROSS", Do "DO", Else "ELSE", End "END",
        Escape "ESCAPE", Exclusion "EXCLUSION", Flatten "FLATTEN", Full "FULL", Glob "GLOB",
        Group "GROUP", Ilike "ILIKE", In "IN", Inner "INNER", Into "INTO", Is "IS",
        IsNull "ISNULL", Join "JOIN", Left "LEFT", Like "LIKE", Match "MATCH",
        MatchRecognize "MATCH_RECOGNIZE", Natural "NATURAL", NotNull "NOTNULL", On "ON", Or "OR",
        Order "ORDER", Outer "OUTER", Over "OVER", Presort "PRESORT", Regexp "REGEXP",
        Right "RIGHT", Rlike "RLIKE", Sample "SAMPLE", TableSample "TABLESAMPLE", Then "THEN",
        Using "USING", View "VIEW", With "WITH", Xor "XOR",
    }
    Free {
        Action "ACTION", All "ALL", Alter "ALTER", Analyze "ANALYZE", Any "ANY", Array "ARRAY",
        Asc "ASC", Asymmetric "ASYMMETRIC", AutoMap "AUTOMAP", Backup "BACKUP", Batch "BATCH",
        Begin "BEGIN", Bernoulli "BERNOULLI", By "BY", Callable "CALLABLE", Columns "COLUMNS",
        Combine "COMBINE", Commit "COMMIT", Compact "COMPACT", Conditional "CONDITIONAL",
        Create "CREATE",
        Cube "CUBE", Current "CURRENT", Decimal "DECIMAL", Declare "DECLARE", Default "DEFAULT",
        Define "DEFINE", Delete "DELETE", Desc "DESC", Dict "DICT", Discard "DISCARD",
        Engine "ENGINE", Executable "EXECUTABLE", ExecutablePool "EXECUTABLEPOOL",
        Settings "SETTINGS",
        Drop "DROP", Empty "EMPTY", Enum "ENUM", Error "ERROR", Evaluate "EVALUATE",
        Exclude "EXCLUDE", Explain "EXPLAIN", Export "EXPORT", Family "FAMILY", Filter "FILTER",
        Flags "FLAGS", Flow "FLOW", Following "FOLLOWING", For "FOR", Format "FORMAT",
        Function "FUNCTION", Grant "GRANT",
        Grouping "GROUPING", Groups "GROUPS", Hop "HOP", If "IF", Ignore "IGNORE",
        Import "IMPORT", Index "INDEX", Insert "INSERT", Key "KEY", List "LIST",
        Materialize "MATERIALIZE", No "NO",
        Nulls "NULLS", Object "OBJECT", Offset "OFFSET", Only "ONLY", Optional "OPTIONAL",
        Others "OTHERS", Parallel "PARALLEL", Partition "PARTITION", Passing "PASSING",
        Plan "PLAN", Pragma "PRAGMA", Preceding "PRECEDING", Primary "PRIMARY", Query "QUERY",
        Range "RANGE", Recursive "RECURSIVE", Repeatable "REPEATABLE", Replace "REPLACE",
        Resource "RESOURCE",
        Respect "RESPECT", Restore "RESTORE", Result "RESULT", Returning "RETURNING",
        Revoke "REVOKE", Rollback "ROLLBACK", Rollup "ROLLUP", Row "ROW", Rows "ROWS",
        Schema "SCHEMA", Semi "SEMI", Set "SET", Sets "SETS", Show "SHOW", Stream "STREAM",
        Struct "STRUCT", Subquery "SUBQUERY", Summarize "SUMMARIZE", Symbols "SYMBOLS", Symmetric "SYMMETRIC",
        System "SYSTEM", Table "TABLE", Tagged "TAGGED", Truncate "TRUNCATE", Tuple "TUPLE",
        Unconditional "UNCONDITIONAL", Unknown "UNKNOWN", Update "UPDATE", Upsert "UPSERT",
        Use "USE", Values "VALUES", Variant "VARIANT", Wrapper "WRAPPER",
    }
}

impl Keyword {
    /// The keyword spelt `word`, in any case.
    pub fn find(word: &str) -> Option<Self> {
        let mut buffer = [0; 16];
        let capitals = buffer.get_mut(..word.len())?;
        capitals.copy_from_slice(word.as_bytes());
        capitals.make_ascii_uppercase();
        Self::from_capitals(str::from_utf8(capitals).ok()?)
    }

    /// Whether a column of this name needs backticks.
    pub fn is_reserved(self) -> bool {
        self.reservation() == Reservation::Reserved
    }
}
