"""Draws typed queries, each spelled for yql and for DuckDB.

Text between `«` and `»` holds both spellings, parted by `¦`. These are all the
differences that are allowed for:

- integer division, and division by zero, which is NULL in YQL;
- NULL sorts first, which DuckDB is set to;
- IN and RANK treat NULL as the standard does only under a pragma;
- the names of some functions and joins.
"""

import random
import re

TABLES = ("empty", "one", "few", "some", "many")
PRAGMAS = """
    PRAGMA AnsiInForEmptyOrNullableItemsCollections;
    PRAGMA AnsiRankForNullableKeys;
    PRAGMA PositionalUnionAll;
"""
# `big` holds extreme integers, which are compared but never added.
COLUMNS = {
    "int": ("i", "j", "id"),
    "big": ("x",),
    "real": ("d",),
    "text": ("s", "t"),
    "bool": ("b",),
}
LITERALS = {
    "int": ("0", "1", "2", "3", "(-1)", "(-4)", "7"),
    "big": ("9223372036854775807", "(-9223372036854775807)", "0", "4294967296"),
    "real": ("«0.5¦0.5::DOUBLE»", "«(-2.25)¦(-2.25::DOUBLE)»", "«0.0¦0::DOUBLE»"),
    "text": ("'a'", "''", "'b'", "'ab'", "'a rather long string, number 1'"),
    "bool": ("true", "false"),
}
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=", "IS DISTINCT FROM")
# `{int}` and the like stand for any expression of that type.
FORMS = {
    "int": (
        "({int} + {int})",
        "({int} - {int})",
        "(({int} % 50) * ({int} % 50))",
        "({int} «/ ¦// NULLIF(»{int}«¦, 0)»)",
        "({int} % «¦NULLIF(»{int}«¦, 0)»)",
        "ABS({int})",
        "«CAST(LENGTH(¦(strlen(»{text})« AS Int64¦»)",
        "CAST({bool} AS «Int64¦BIGINT»)",
    ),
    "big": (),
    "real": ("({real} + {real})", "({real} * {int})", "({real} - {int})"),
    "text": (
        "({text} || {text})",
        "CAST({int} AS «String¦VARCHAR»)",
        "«SUBSTRING(¦substring(»{text}, «1¦2», 2)",
    ),
    "bool": (
        "({bool} AND {bool})",
        "({bool} OR {bool})",
        "(NOT {bool})",
        "({int} BETWEEN {int} AND {int})",
        "({int} IN (1, 3, 4))",
        "({int} NOT IN (0, 2))",
        "({text} IN ('a', ''))",
        "({text} LIKE 'a%')",
        "({text} NOT LIKE '%b_')",
        "({int} < {real})",
        "({int} = {big})",
    ),
}
FRAMES = (
    "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
    "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING",
    "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
)
JOINS = ("JOIN", "JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
FILTERING_JOINS = ("«LEFT ¦»SEMI JOIN", "«LEFT ONLY¦ANTI» JOIN")


def spellings(text):
    return tuple(
        re.sub("«([^¦]*)¦([^»]*)»", rf"\{side}", text, flags=re.DOTALL)
        for side in (1, 2)
    )


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def chance(self, share):
        return self.random.random() < share

    def column(self, kind, tables):
        return f"{self.pick(tables)}.{self.pick(COLUMNS[kind])}"

    def value(self, kind, tables, depth=2):
        if depth == 0 or self.chance(0.3):
            if self.chance(0.2):
                return self.pick(LITERALS[kind])
            return self.column(kind, tables)
        own, other = f"{{{kind}}}", f"{{{self.pick(list(COLUMNS))}}}"
        forms = [
            *FORMS[kind],
            f"COALESCE({own}, {own})",
            f"(CASE WHEN {{bool}} THEN {own} ELSE {own} END)",
        ]
        if kind == "bool":
            forms += [f"({other} {self.pick(COMPARISONS)} {other})"] * 8
            forms += [f"({other} IS NULL)", f"({other} IS NOT NULL)"]
        form = self.pick(forms)
        return re.sub(
            r"\{(\w+)\}", lambda found: self.value(found[1], tables, depth - 1), form
        )

    def any_value(self, tables):
        return self.value(self.pick(list(COLUMNS)), tables)

    def table(self, alias, names=TABLES):
        name = '«`{0}`¦"{0}"»'.format(self.pick(names))
        if self.chance(0.25):
            condition = self.value("bool", ["z"])
            return f"(SELECT * FROM {name} AS z WHERE {condition}) AS {alias}"
        return f"{name} AS {alias}"

    def source(self):
        """Gives FROM and WHERE, and the aliases whose columns can be read."""
        count = self.pick((1, 1, 1, 2, 2, 3, 4))
        names = TABLES if count < 3 else TABLES[1:4] + ("few", "some")
        text, visible = self.table("a", names), ["a"]
        for alias in "bce"[: count - 1]:
            kinds = self.random.sample(("int", "int", "text", "big"), self.pick((1, 2)))
            keys = (
                f"{self.column(kind, visible)} = {self.column(kind, [alias])}"
                for kind in kinds
            )
            join = self.pick(JOINS + FILTERING_JOINS)
            text += f" {join} {self.table(alias, names)} ON {' AND '.join(keys)}"
            visible += [alias] * (join in JOINS)
        conditions = [self.condition(visible) for _ in range(self.pick((0, 1, 1, 2)))]
        return text + " WHERE " * bool(conditions) + " AND ".join(conditions), visible

    def condition(self, tables):
        if self.chance(0.85):
            return self.value("bool", tables)
        kind = self.pick(("int", "text"))
        inner = f"FROM {self.table('y')}"
        if self.chance(0.3):
            least = f"(SELECT MIN({self.column(kind, ['y'])}) {inner})"
            return f"{self.column(kind, tables)} > {least}"
        items = f"(SELECT {self.column(kind, ['y'])} {inner})"
        return f"{self.column(kind, tables)} {self.pick(('IN', 'NOT IN'))} {items}"

    def aggregate(self, tables):
        ordered = self.value(self.pick(("int", "big", "real", "text")), tables)
        number = self.value(self.pick(("int", "real")), tables, 1)
        return self.pick(
            (
                "COUNT(*)",
                f"COUNT({self.any_value(tables)})",
                f"COUNT(DISTINCT {self.column(self.pick(('int', 'text')), tables)})",
                f"MIN({ordered})",
                f"MAX({ordered})",
                f"SUM({number})",
                f"AVG({number})",
                f"«COUNT_IF(¦COUNT(*) FILTER (»{self.value('bool', tables)})",
            )
        )

    def projection(self):
        source, tables = self.source()
        values = [self.any_value(tables) for _ in range(self.pick((1, 2, 3)))]
        items = ", ".join(f"{value} AS c{at}" for at, value in enumerate(values))
        text = f"SELECT {'DISTINCT ' * self.chance(0.3)}{items} FROM {source}"
        if self.chance(0.7):
            return text
        keys = (f"c{at} {self.pick(('ASC', 'DESC'))}" for at in range(len(values)))
        limit = f"LIMIT {self.pick((0, 1, 5, 50))} OFFSET {self.pick((0, 0, 3))}"
        return f"SELECT * FROM ({text}) ORDER BY {', '.join(keys)} {limit}"

    def grouping(self):
        source, tables = self.source()
        kinds = self.random.sample(list(COLUMNS), self.pick((0, 1, 1, 2, 3)))
        keys = list(dict.fromkeys(self.column(kind, tables) for kind in kinds))
        values = keys + [self.aggregate(tables) for _ in range(self.pick((1, 2, 3)))]
        items = ", ".join(f"{value} AS c{at}" for at, value in enumerate(values))
        if not keys:
            return f"SELECT {items} FROM {source}"
        form = self.pick(("{}", "{}", "{}", "ROLLUP ({})", "CUBE ({})"))
        having = f" HAVING COUNT(*) > {self.pick((0, 1, 2))}"
        # Over no rows, only DuckDB gives the grand total a row.
        having *= form != "{}" or self.chance(0.2)
        return f"SELECT {items} FROM {source} GROUP BY {form.format(', '.join(keys))}{having}"

    def window(self):
        tables = ["a"]
        partition = f"PARTITION BY {self.column(self.pick(list(COLUMNS)), tables)} "
        partition *= self.chance(0.7)
        key = f"{self.column(self.pick(list(COLUMNS)), tables)} {self.pick(('ASC', 'DESC'))}"
        total = f"{partition}ORDER BY {key}, a.id"
        number = self.value("int", tables, 1)
        call = self.pick(
            (
                f"ROW_NUMBER() OVER ({total})",
                f"RANK() OVER ({partition}ORDER BY {key})",
                f"DENSE_RANK() OVER ({partition}ORDER BY {key})",
                f"LAG({self.column('text', tables)}) OVER ({total})",
                f"LEAD({self.column('int', tables)}, 2) OVER ({total})",
                f"SUM({number}) OVER ({total} {self.pick(FRAMES)})",
                f"MIN({self.column('text', tables)}) OVER ({total} {self.pick(FRAMES)})",
                f"COUNT({number}) OVER ({total} {self.pick(FRAMES)})",
                f"FIRST_VALUE({number}) OVER ({total} {self.pick(FRAMES)})",
                f"AVG({number}) OVER ({partition})",
            )
        )
        text = f"SELECT a.id AS id, a.i AS i, {call} AS w FROM {self.table('a')}"
        return f"SELECT * FROM ({text}) WHERE i > 0" if self.chance(0.2) else text

    def combination(self):
        kinds = self.random.sample(("int", "text", "big", "bool"), 2)

        def operand():
            source, tables = self.source()
            items = (f"{self.column(k, tables)} AS c{at}" for at, k in enumerate(kinds))
            return f"SELECT {', '.join(items)} FROM {source}"

        operator = self.pick(
            ("UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL")
        )
        return f"{operand()} {operator} {operand()}"

    def query(self):
        """Gives yql's text and DuckDB's."""
        kinds = (self.projection, self.grouping) * 2 + (self.window, self.combination)
        return spellings(self.pick(kinds)())
