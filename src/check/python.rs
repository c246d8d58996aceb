//! `Python3::name(Callable<...>, source)`, and the forms that take the type from the source.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use super::Checker;
use super::expr::text_of;
use super::lambda::positional;
use crate::external::PythonFunction;
use crate::functions::{self, Arguments, Callable, Context, Term};
use crate::plan::{Fingerprint, Kernel};
use crate::types::{Signature, Type};
use crate::{Diagnostic, Result, bail};

/// The name of a function, which makes it once it is given the source.
pub(super) struct Declaration(pub String);

/// It gets its arguments in the types of the signature.
struct Function {
    function: PythonFunction,
    signature: Arc<Signature>,
    id: Fingerprint,
}

/// Whether a module is one of YQL's names for Python 3.
pub(super) fn is_python(module: &str) -> bool {
    let module = module.to_ascii_lowercase();
    let version = ["python", "arcpython", "custompython", "systempython"]
        .iter()
        .find_map(|name| module.strip_prefix(name));
    version.is_some_and(|version| version.is_empty() || version.starts_with('3'))
}

impl Callable for Declaration {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let (checker, mut terms) = (Checker::of(cx), positional(arguments)?);
        let mut text = |term| {
            let value = checker.value(term)?;
            checker.constant(&value).and_then(|value| text_of(&value))
        };
        let (Some(source), ..2) = (terms.pop(), terms.len()) else {
            bail!(
                "a Python function takes its Callable<...> type, which may be left out, and its source"
            );
        };
        let source = text(source)?;
        let ty = match terms.pop() {
            Some(Term::Type(ty)) => ty,
            Some(written) => callable_type(&text(written)?)?,
            None => {
                checker.engine.clear_external_code()?;
                callable_type(
                    &checker
                        .catalog
                        .python
                        .function(&self.0, &source, None)
                        .signature()?,
                )?
            }
        };
        let Type::Callable(signature) = &ty else {
            return Err(functions::expected("a Callable<...> type", &ty));
        };
        let is_foreign = |ty: &Type| {
            matches!(ty, Type::Callable(_))
                || matches!(ty, Type::Resource(tag) if !tag.contains("Python"))
        };
        if ty
            .parts()
            .iter()
            .any(|part| part.contains(&mut |ty| is_foreign(ty)))
        {
            return Err(Diagnostic::unsupported(
                "a Python function that takes or gives a function, or a resource other than Resource<'Python3'>,",
            ));
        }
        let function = checker
            .catalog
            .python
            .function(&self.0, &source, Some(signature));
        let id = Fingerprint::of((&self.0, source, signature));
        Ok(functions::signed(
            signature.clone(),
            Rc::new(Function {
                function,
                signature: signature.clone(),
                id,
            }),
        ))
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=2
    }
}

fn callable_type(text: &str) -> Result<Type> {
    match text.trim_start().starts_with('(') {
        true => functions::parse_type(&format!("Callable<{text}>")),
        false => functions::parse_type(text),
    }
}

impl Callable for Function {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let values = positional(arguments)?
            .into_iter()
            .map(|term| cx.value(term))
            .collect::<Result<Vec<_>>>()?;
        let (function, signature, engine) = (
            self.function.clone(),
            self.signature.clone(),
            Checker::of(cx).engine.clone(),
        );
        let kernel = Kernel::new("Python", values, signature.result.clone())
            .detail(self.id)
            .volatile();
        Ok(Term::Value(kernel.try_run(move |input| {
            engine.clear_external_code()?;
            function.call(input.args, input.rows, &signature)
        })))
    }

    fn arity(&self) -> RangeInclusive<usize> {
        self.signature.parameters.len()..=self.signature.parameters.len()
    }
}
