//! Which type the spellings in a column lead to.

use super::kinds::{Kind, Kinds};

fn kind_of(values: &str) -> Kind {
    let mut kinds = Kinds::ALL;
    values.split('|').for_each(|v| kinds.narrow(v.as_bytes()));
    kinds.best()
}

#[test]
fn a_column_takes_the_first_kind_that_loses_nothing() {
    let cases = [
        ("true|FALSE", Kind::Bool),
        ("0|-9223372036854775808|", Kind::Int64),
        ("1|18446744073709551615", Kind::Uint64),
        ("1|2.5|-0|1e-7|.5|NaN|-inf", Kind::Double),
        ("0.30000000000000004|1.000000000000000056e-01", Kind::Double),
        (
            "0.5|9007199254740992|1.7976931348623157e308|5e-324",
            Kind::Double,
        ),
        ("1|1.234", Kind::PointGrouped),
        ("1|1,234", Kind::CommaGrouped),
        ("1,234|0,5", Kind::CommaDouble),
        ("12E3|7|1E5", Kind::Code),
        ("12E3|0.5", Kind::Double),
        ("1|1,234.5", Kind::GroupedDouble),
        ("1.234|1\u{a0}234,5", Kind::GroupedCommaDouble),
        ("192.168.100.200|1,234", Kind::Grouped),
        (
            "2024-02-29|2024/03/01|2024.3.1|1 Mar 2024|March 1, 2024",
            Kind::Date,
        ),
        ("1/2/2024|31/01/1950", Kind::Date32),
        ("1/2/2024|1/31/2024 9:05 PM", Kind::Timestamp),
        ("2024-02-29|1969-12-31", Kind::Date32),
        ("2024-02-29|2024-03-01 10:00", Kind::Timestamp),
        ("1970-01-01T00:00:00+01:00", Kind::Timestamp64),
    ];
    for (values, kind) in cases {
        assert_eq!(kind_of(values), kind, "{values}");
    }
}

#[test]
fn what_would_lose_a_value_stays_text() {
    let cases = [
        "1|007",
        "00.5",
        "+4930123",
        "18446744073709551616",
        "-1|18446744073709551615",
        "0.5|9007199254740993",
        "99999999999999.99",
        "0.12345678901234567890123",
        "1e999",
        "1e-999",
        "-|.",
        "--1",
        "Nan",
        "1.5|2,5",
        "1|true",
        "2023-02-29",
        "13/01/2024|01/13/2024",
        "1/2/24",
        "1,23,456",
        "1.2.3",
        "2024-01-01 24:00:00",
        "2024-01-01T00:00:00.123456789Z",
    ];
    for values in cases {
        assert_eq!(kind_of(values), Kind::Text, "{values}");
    }
}

#[test]
fn every_spelling_of_an_instant_reads_the_same() {
    let spellings = [
        "1970-01-02T00:00:00Z",
        "1970-01-02",
        "1970-01-02 00:00",
        "2 Jan 1970 12:00 AM",
        "01/Jan/1970:17:00:00 -0700",
        "1970-01-02 00:00:00.000000000 UTC",
        "1970-01-02T03:30:00+03:30",
        "1970-01-01 19:00:00 -0500",
        "1970-01-02 01:00:00.0+01",
    ];
    for text in spellings {
        assert_eq!(
            Kinds::ALL.orders.timestamp(text.as_bytes()),
            Some(86_400_000_000),
            "{text}"
        );
    }
}
