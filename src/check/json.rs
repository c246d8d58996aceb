//! The operands of JSON_VALUE, JSON_QUERY and JSON_EXISTS.

use super::Checker;
use crate::Result;
use crate::functions::documents::{JsonCall, JsonFallback, JsonFunction, json_call};
use crate::plan::Expr;
use crate::syntax::ast;

impl Checker {
    pub(super) fn json(&mut self, call: &ast::JsonCall) -> Result<Expr> {
        let json = self.expr(&call.json)?;
        let passing = call
            .passing
            .iter()
            .map(|(name, value)| Ok((name.text.as_str().into(), self.expr(value)?)));
        let passing = passing.collect::<Result<_>>()?;
        let function = match &call.function {
            ast::JsonFunction::Exists => JsonFunction::Exists,
            ast::JsonFunction::Query { wrapper } => JsonFunction::Query { wrapper: *wrapper },
            ast::JsonFunction::Value { returning } => JsonFunction::Value {
                returning: returning
                    .as_ref()
                    .map(|ty| self.written_type(ty))
                    .transpose()?,
            },
        };
        let [on_empty, on_error] = [&call.on_empty, &call.on_error].map(|written| {
            written
                .as_ref()
                .map(|written| self.fallback(written))
                .transpose()
        });
        let path = call.path.text.as_str().into();
        json_call(
            self,
            JsonCall {
                json,
                path,
                passing,
                function,
                on_empty: on_empty?,
                on_error: on_error?,
            },
        )
    }

    fn fallback(&mut self, written: &ast::JsonFallback) -> Result<JsonFallback> {
        Ok(match written {
            ast::JsonFallback::Error => JsonFallback::Error,
            ast::JsonFallback::Null => JsonFallback::Null,
            ast::JsonFallback::Default(value) => JsonFallback::Default(self.expr(value)?),
            ast::JsonFallback::EmptyArray => JsonFallback::EmptyArray,
            ast::JsonFallback::EmptyObject => JsonFallback::EmptyObject,
        })
    }
}
