"""Scans and aggregates of one wide table, in the manner of ClickBench."""

import polars as pl

from harness.suite import Suite
from suites import log

url, user, duration = pl.col("url"), pl.col("user_id"), pl.col("duration_ms")


def most_frequent(rows: pl.LazyFrame, *keys: str) -> pl.LazyFrame:
    order = [True, *[False] * len(keys)]
    return rows.group_by(*keys).len().sort("len", *keys, descending=order).head(10)


def top(*keys: str) -> str:
    listed = ", ".join(keys)
    return f"""SELECT {listed}, COUNT(*) AS n FROM {{t}}
        GROUP BY {listed} ORDER BY n DESC, {listed} LIMIT 10"""


def lookups(rows: pl.LazyFrame) -> pl.LazyFrame:
    body = pl.col("body").str
    country = body.json_path_match("$.user.country").alias("country")
    status = body.json_path_match("$.status").cast(pl.Int64)
    return rows.group_by(country).agg(status.sum())


SUITE = Suite(
    "scans",
    "Over 10M rows of Parquet; `json` looks twice into each of 2M documents.",
    log.make_data,
    [
        log.case(
            "count_min_max",
            "SELECT COUNT(*), MIN(user_id), MAX(user_id) FROM {t}",
            lambda rows: rows.select(pl.len(), user.min(), high=user.max()),
        ),
        log.case(
            "filter_sum",
            "SELECT COUNT(*), SUM(duration_ms) FROM {t} WHERE status != 200",
            lambda rows: rows.filter(pl.col("status") != 200).select(
                pl.len(), duration.sum()
            ),
        ),
        log.case(
            "like",
            "SELECT COUNT(*) FROM {t} WHERE url LIKE '%cart/12%'",
            lambda rows: rows.filter(url.str.contains("cart/12", literal=True)).select(
                pl.len()
            ),
        ),
        log.case("many_numbers", top("user_id"), lambda r: most_frequent(r, "user_id")),
        log.case("many_strings", top("url"), lambda r: most_frequent(r, "url")),
        log.case(
            "many_pairs",
            top("user_id", "country"),
            lambda rows: most_frequent(rows, "user_id", "country"),
        ),
        log.case(
            "count_distinct",
            "SELECT COUNT(DISTINCT user_id) FROM {t}",
            lambda rows: rows.select(user.n_unique()),
        ),
        log.case(
            "distinct_by_key",
            "SELECT country, COUNT(DISTINCT user_id) FROM {t} GROUP BY country",
            lambda rows: rows.group_by("country").agg(user.n_unique()),
        ),
        log.case(
            "top_k",
            """SELECT request_id, url, duration_ms FROM {t}
                ORDER BY duration_ms DESC, request_id LIMIT 10""",
            lambda rows: (
                rows.select("request_id", url, duration)
                .sort(duration, "request_id", descending=[True, False])
                .head(10)
            ),
        ),
        log.case(
            "regex",
            """$section = Re2::Capture(@@^https?://[^/]+/([a-z]+)/.*$@@);
                SELECT section, COUNT(*) FROM {t} GROUP BY $section(url)._1 AS section""",
            lambda rows: rows.group_by(
                url.str.extract("^https?://[^/]+/([a-z]+)/.*$")
            ).len(),
            duckdb="""SELECT regexp_extract(url, '^https?://[^/]+/([a-z]+)/.*$', 1)
                AS section, COUNT(*) FROM {t} GROUP BY section""",
            chdb="""SELECT extract(url, '^https?://[^/]+/([a-z]+)/.*$') AS section,
                COUNT(*) FROM {t} GROUP BY section""",
        ),
        log.case(
            "json",
            """SELECT country, SUM(JSON_VALUE(CAST(body AS Json), "$.status" RETURNING Int64))
                FROM {t} GROUP BY JSON_VALUE(CAST(body AS Json), "$.user.country") AS country""",
            lookups,
            duckdb="""SELECT body ->> '$.user.country' AS country,
                SUM((body ->> '$.status')::BIGINT) FROM {t} GROUP BY country""",
            chdb="""SELECT JSONExtractString(body, 'user', 'country') AS country,
                SUM(JSONExtractInt(body, 'status')) FROM {t} GROUP BY country""",
            file="documents.parquet",
        ),
    ],
    data_name=log.NAME,
)
