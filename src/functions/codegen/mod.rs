//! Code generation: a script builds a tree of YQL's low-level calls as a value, and then runs it.

mod code;
mod evaluate;
mod low_level;
mod repr;

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Call, Function, Term, builtins, scalar, term};
use crate::plan::Expr;
use crate::types::{Type, Value};
use crate::{Result, bail};
use code::{Code, Kind, code_type, node};
pub use low_level::function as low_level_call;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Code for an atom: text without a type, such as the name of a member.
    "AtomCode" = scalar("text", |call| node(Kind::Atom, call.value_as(0, &Type::String)?, vec![]));
    example "EvaluateCode(FuncCode('Int32', AtomCode('7')))" => "7";

    /// Code for a tuple. Each argument is code, or a list of code.
    "ListCode" = scalar("items...", |call| node(Kind::List, Expr::string(""), call.values(0)?));
    example "EvaluateCode(ListCode(ReprCode(1), [ReprCode(2), ReprCode(3)]))" => "(1, 2, 3)";

    /// Code that calls a low-level function. Each further argument is code, or a list of code.
    "FuncCode" = scalar("name, arguments...", |call| {
        node(Kind::Call, call.value_as(0, &Type::String)?, call.values(1)?)
    });
    example "EvaluateCode(FuncCode('+', ReprCode(1), ReprCode(2)))" => "3";

    /// Code for a lambda, whose body is what the given lambda returns for the code of its
    /// arguments. If their number comes first, that lambda gets them as one list.
    "LambdaCode" = scalar("count_or_lambda, lambda?", lambda_code);
    example "EvaluateCode(LambdaCode(($x) -> (FuncCode('*', $x, $x))))(3)" => "9";
    example "EvaluateCode(LambdaCode(2, ($all) -> (FuncCode('-', $all))))(5, 3)" => "2";

    /// Code for the world, which subquery templates take as their first argument.
    "WorldCode" = scalar("", |_| node(Kind::World, Expr::string(""), vec![]));
    example "FIND(FormatCode(WorldCode()), '(return world)')" => "2";

    /// Code for the value that an expression has.
    "ReprCode" = scalar("value", |call| {
        let value = call.value(0)?;
        repr::repr(call, &value)
    });
    example "EvaluateCode(ReprCode(<|a: [1, NULL]|>))" => "<|a: [1, NULL]|>";

    /// Code for a lambda, a subquery template, a type or an expression of the script.
    "QuoteCode" = scalar("expression", quote_code);
    example "EvaluateCode(FuncCode('Apply', QuoteCode(($x) -> ($x + 1)), ReprCode(2)))" => "3";

    /// What code stands for. The code is computed before the query runs.
    "EvaluateCode" = term("code", |call| {
        let code = call.value_as(0, &code_type())?;
        let code = Code::decode(call.constant(&code)?.as_bytes().unwrap_or_default())?;
        evaluate::evaluate(call.cx, &code, &call.span)
    });
    example "EvaluateCode(FuncCode('Member', ReprCode(<|a: 1|>), AtomCode('a')))" => "1";

    /// Code as the text of an s-expression.
    "FormatCode"(code: code::Encoded<'_>) -> Result<Vec<u8>> { Code::decode(code.0)?.format() }
    example r#"FormatCode(AtomCode('a')) == "(\n(return '\"a\")\n)\n""# => "true";
};

const MAX_PARAMETERS: i128 = 1 << 16;

fn lambda_code(call: &mut Call<'_>) -> Result<Expr> {
    let takes_list = call.args.len() == 2;
    let count = match takes_list {
        true => call.integer(0)?,
        false => *call.function_argument(0)?.arity().end() as i128,
    };
    if !(0..=MAX_PARAMETERS).contains(&count) {
        bail!("a lambda takes from 0 to {MAX_PARAMETERS} arguments");
    }
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let name = |_| NEXT.fetch_add(1, Ordering::Relaxed).to_string();
    let parameter = |name: String| code::leaf(Kind::Parameter, name.as_bytes());
    let parameters: Vec<_> = (0..count).map(name).map(parameter).collect();
    let list = Expr::constant(Type::list(code_type()), Value::List(parameters.clone()));
    let body = if takes_list {
        call.apply(1, std::slice::from_ref(&list))?
    } else {
        let each = parameters.into_iter();
        let each: Vec<_> = each.map(|one| Expr::constant(code_type(), one)).collect();
        call.apply(0, &each)?
    };
    let body = super::convert(&body, &code_type()).map_err(|e| e.context("the lambda's result"))?;
    node(Kind::Lambda, Expr::string(""), vec![list, body])
}

fn quote_code(call: &mut Call<'_>) -> Result<Expr> {
    match call.term(0)? {
        Term::Value(value) => repr::repr(call, &value),
        Term::Type(ty) => repr::type_code(&ty),
        other => Ok(Expr::constant(code_type(), evaluate::quote(other))),
    }
}
