//! `Yson::Options`, and the pragmas that stand in for it.

use crate::columns::Column;
use crate::functions::rows::bytes_output;
use crate::functions::{Call, Function, builtins};
use crate::plan::{Expr, Kernel};
use crate::types::Type;
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The last argument of the functions that parse, convert and look up. With `Strict`, a value
    /// of the wrong kind fails the query; with `AutoConvert`, it is made into the kind wanted.
    /// Both are off unless given. Without this argument, `PRAGMA yson.Strict` (which is on) and
    /// `PRAGMA yson.AutoConvert` decide.
    "Yson::Options"(auto_convert: Option<bool>, strict: Option<bool>) -> Options {
        Options { auto_convert: auto_convert == Some(true), strict: strict == Some(true) }
    }
    example "Yson::ConvertToInt64('5.5'y, Yson::Options(true AS AutoConvert))" => "5";
    example "Yson::ConvertToInt64('5.5'y, Yson::Options(false AS Strict))" => "NULL";
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub strict: bool,
    pub auto_convert: bool,
}

bytes_output!(Options, options_type(), options => &options.to_bytes());

fn options_type() -> Type {
    Type::Resource("Yson2.Options".into())
}

impl Options {
    fn to_bytes(self) -> [u8; 2] {
        [self.strict.into(), self.auto_convert.into()]
    }

    /// NULL turns both off.
    fn from_bytes(bytes: Option<&[u8]>) -> Self {
        let is_on = |index: usize| bytes.is_some_and(|bytes| bytes.get(index) == Some(&1));
        Self {
            strict: is_on(0),
            auto_convert: is_on(1),
        }
    }

    /// Fails if it is strict.
    #[inline]
    pub fn refuse(self, error: impl FnOnce() -> Diagnostic) -> Result<()> {
        if !self.strict {
            return Ok(());
        }
        Err(error().hint(
            "`PRAGMA yson.DisableStrict` or `Yson::Options(false AS Strict)` gives NULL instead",
        ))
    }
}

/// Builds a call for the options in an argument, or for each that a row could have there.
pub fn with_options(
    call: &mut Call<'_>,
    index: usize,
    build: impl Fn(Options) -> Result<Expr>,
) -> Result<Expr> {
    if index >= call.args.len() {
        let pragmas = call.cx.pragmas();
        return build(Options {
            strict: pragmas.yson_strict,
            auto_convert: pragmas.yson_auto_convert,
        });
    }
    let given = call.value_as(index, &options_type().optional())?;
    if given.is_closed() && !given.has_subquery() && !given.can_fail() {
        return build(Options::from_bytes(call.constant(&given)?.as_bytes()));
    }
    let branch = |(strict, auto_convert)| {
        let options = Options {
            strict,
            auto_convert,
        };
        let is_chosen = Kernel::new("Yson::Options", [given.clone()], Type::Bool)
            .detail(options)
            .run(move |input| {
                let rows = input.args[0].bytes().iter();
                Column::from_bits(
                    rows.map(|bytes| Options::from_bytes(bytes) == options)
                        .collect(),
                )
            });
        Ok((is_chosen, build(options)?))
    };
    let branches = [(true, true), (true, false), (false, true)]
        .into_iter()
        .map(branch);
    Ok(Expr::case(
        branches.collect::<Result<_>>()?,
        build(Options::default())?,
    ))
}
