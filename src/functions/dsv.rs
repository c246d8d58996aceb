//! The Dsv module: lines of `key=value` fields.

use bstr::ByteSlice;

use super::dicts::from_pairs;
use super::lists::List;
use super::rows::per_row;
use super::strings::shapes::Items;
use super::structs::part;
use super::{Call, Function, builtins, convert, scalar};
use crate::Result;
use crate::plan::Expr;
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// The `key=value` fields of a line, which tabs separate unless a delimiter is given. A field
    /// without `=` is left out, and of equal keys the first stays.
    "Dsv::Parse" = scalar("text, delimiter?", |call| {
        let (text, delimiter) = (call.value(0)?, call.optional_value(1)?);
        parse(call, text, delimiter)
    });
    example "Dsv::Parse('a=1, flag, b=x=y', ', ')" => r#"{"a": "1", "b": "x=y"}"#;

    /// A struct's `key` and `subkey`, with `Dsv::Parse` of its `value` as `dict`.
    "Dsv::ReadRecord" = scalar("record", read_record);
    example r"Dsv::ReadRecord(<|key: 'k', subkey: 's', value: 'a=1\tb=2'|>).dict" => r#"{"a": "1", "b": "2"}"#;
};

const TAB: &[u8] = b"\t";

fn parse(call: &mut Call<'_>, text: Expr, delimiter: Option<Expr>) -> Result<Expr> {
    let delimiter = convert(
        &delimiter.unwrap_or_else(Expr::null),
        &Type::String.optional(),
    )?;
    Expr::lift(&[text], |text| {
        let item = Type::tuple([Type::String, Type::String]);
        let args = [convert(&text[0], &Type::String)?, delimiter];
        let kernel = call.kernel(args, Type::list(item.clone())).broadcasting();
        let expr = kernel.run_lambdas(|input| {
            per_row!(input, (text: &[u8], delimiter: Option<&[u8]>) -> Items<_> {
                let fields = text.split_str(delimiter.filter(|given| !given.is_empty()).unwrap_or(TAB));
                Items(fields.filter_map(|field| field.split_once_str("=")))
            })
        });
        from_pairs(call, &List { expr, item })
    })
}

fn read_record(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |record| {
        let member = |name| part(&record[0], name);
        Ok(Expr::structure([
            ("key".into(), member("key")?),
            ("subkey".into(), member("subkey")?),
            ("dict".into(), parse(call, member("value")?, None)?),
        ]))
    })
}
