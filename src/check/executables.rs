//! Calls of executable functions and dictionaries.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use super::Checker;
use super::expr::text_of;
use super::lambda::positional;
use crate::columns::{Batch, Column};
use crate::external::{Dictionary, ExecutableFunction};
use crate::formats::clickhouse::{Style, WireColumn, WireType, spell};
use crate::formats::display;
use crate::formats::view::View;
use crate::functions::{Arguments, Callable, Context, Term, cast, convert, operators};
use crate::plan::{Expr, Fingerprint, Kernel};
use crate::syntax::ast::BinaryOp;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

pub(super) const DICTIONARY_FUNCTIONS: [&str; 4] =
    ["dictGet", "dictGetOrDefault", "dictGetOrNull", "dictHas"];

pub(super) struct Executable {
    pub id: Fingerprint,
    pub function: Arc<ExecutableFunction>,
}

impl Callable for Executable {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let (checker, function, terms) = (
            Checker::of(cx),
            self.function.clone(),
            positional(arguments)?,
        );
        let values = terms
            .into_iter()
            .map(|term| checker.value(term))
            .collect::<Result<Vec<_>>>()?;
        let named = |error: Diagnostic| error.context(&self.function.script.title);
        if !self.arity().contains(&values.len()) {
            let kind = if function.parameters.is_empty() {
                "arguments"
            } else {
                "parameters first, as in f(parameters)(arguments)"
            };
            return Err(named(Diagnostic::invalid(format!(
                "it takes {} {kind}, but is given {}",
                self.arity().end(),
                values.len()
            ))));
        }
        if !function.parameters.is_empty() {
            let each = values.iter().zip(&function.parameters);
            let literals = each
                .map(|(value, (name, ty))| checker.literal_for(value, name, ty))
                .collect::<Result<Vec<_>>>()
                .map_err(named)?;
            let (id, function) = (
                Fingerprint::of((self.id, &literals)),
                function.with_parameters(&literals).into(),
            );
            return Ok(Term::Function(Rc::new(Self { id, function })));
        }
        let each = values.iter().zip(&function.arguments);
        let values = each
            .map(|(value, column)| checker.exactly(value, column, &function.script.title))
            .collect::<Result<Vec<_>>>()?;
        let (types, engine): (Vec<_>, _) = (
            values.iter().map(|value| value.ty().clone()).collect(),
            checker.engine.clone(),
        );
        let kernel =
            Kernel::new("Executable", values, function.result.ty.to_type()).detail(self.id);
        Ok(Term::Value(
            (if function.is_deterministic {
                kernel
            } else {
                kernel.volatile()
            })
            .try_run(move |input| {
                engine.clear_external_code()?;
                function.call(
                    &Vec::from_iter(input.args.iter().cloned().zip(types.iter().cloned())),
                    input.rows,
                )
            }),
        ))
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let count = Some(self.function.parameters.len())
            .filter(|&count| count > 0)
            .unwrap_or(self.function.arguments.len());
        count..=count
    }
}

impl Checker {
    /// The value in a script's type. One that the type cannot hold fails the query.
    fn exactly(
        &mut self,
        value: &Expr,
        WireColumn { name, ty }: &WireColumn,
        title: &str,
    ) -> Result<Expr> {
        let lenient = ty.to_lenient_type();
        let converted = match (value.ty().required(), lenient.required()) {
            (from, to) if from.is_number() && to.is_integer() => {
                let whole = cast(value, &lenient)?;
                let is_same = operators::binary(BinaryOp::Equal, &whole, value, self.pragmas())?;
                Ok(Expr::case(
                    vec![(is_same, whole)],
                    Expr::constant(lenient.clone(), Value::Null),
                ))
            }
            _ => convert(value, &lenient).or_else(|_| cast(value, &lenient)),
        };
        let converted =
            converted.map_err(|error| error.context(format_args!("{title}, `{name}`")))?;
        let (from, ty, subject) = (value.ty().clone(), ty.clone(), format!("{title}: `{name}`"));
        let kernel = Kernel::new("Exactly", [value.clone(), converted], lenient)
            .detail((&ty, &subject))
            .cheap();
        Ok(kernel.try_run(move |input| {
            let [given, converted] = [&input.args[0], &input.args[1]];
            let is_fault =
                |&row: &usize| given.is_valid(row) || !matches!(ty, WireType::Nullable(_));
            match converted
                .validity()
                .and_then(|valid| (!valid).true_idx_iter().find(is_fault))
            {
                Some(row) if given.is_valid(row) => bail!(
                    "{subject} is {}, which is not a value of {ty}",
                    display::line(&View::new(&given.slice(row, 1), &from), 0)
                ),
                Some(_) => Err(Diagnostic::invalid(format!(
                    "{subject} is NULL, but its type is {ty}"
                ))
                .hint(format!("Nullable({ty}) takes NULL"))),
                None => Ok(converted.clone()),
            }
        }))
    }

    fn literal_for(&mut self, value: &Expr, name: &str, ty: &WireType) -> Result<String> {
        let value = self.exactly(
            value,
            &WireColumn {
                name: name.into(),
                ty: ty.clone(),
            },
            "a parameter",
        )?;
        let (column, mut text) = (
            Column::from_values(value.ty(), [&self.constant(&value)?]),
            Vec::new(),
        );
        let spelled = spell(
            ty,
            &View::new(&column, value.ty()),
            0,
            Style::Quoted,
            &mut text,
        )
        .and_then(|()| String::from_utf8(text).ok());
        spelled.ok_or_else(|| Diagnostic::invalid(format!("{name} cannot take this value")))
    }

    /// `function` is one of [`DICTIONARY_FUNCTIONS`].
    pub(super) fn dictionary_call(&mut self, function: &str, arguments: Arguments) -> Result<Term> {
        let values = positional(arguments)?
            .into_iter()
            .map(|term| self.value(term))
            .collect::<Result<Vec<_>>>()?;
        let (name, attributes, key, default) = match (function, &values[..]) {
            ("dictHas", [name, key]) => (name, None, key, None),
            ("dictGet" | "dictGetOrNull", [name, attributes, key]) => {
                (name, Some(attributes), key, None)
            }
            ("dictGetOrDefault", [name, attributes, key, default]) => {
                (name, Some(attributes), key, Some(default))
            }
            ("dictHas", _) => bail!("dictHas takes a dictionary and a key"),
            ("dictGetOrDefault", _) => {
                bail!("{function} takes a dictionary, an attribute, a key and a default")
            }
            _ => bail!("{function} takes a dictionary, an attribute and a key"),
        };
        let name = text_of(&self.constant(name)?)?;
        let (id, dictionary) = self.catalog.dictionary(&name)?;
        let keys = match key.ty() {
            Type::Tuple(parts) => (0..parts.len()).map(|at| key.field(at)).collect(),
            _ => vec![key.clone()],
        };
        if keys.len() != dictionary.key_count {
            bail!(
                "the key of `{name}` has {} parts, but this one has {}",
                dictionary.key_count,
                keys.len()
            );
        }
        let attributes = attributes.map(|names| self.constant(names)).transpose()?;
        let result = Expr::lift(&keys, |keys| {
            let entry = self.entry(id, &dictionary, keys)?;
            let found = |value: Expr| {
                Expr::lift(std::slice::from_ref(&entry), |_| Ok::<_, Diagnostic>(value))
            };
            let has_entry = Expr::coalesce(vec![found(Expr::bool(true))?], Expr::bool(false));
            let Some(attributes) = &attributes else {
                return Ok(has_entry);
            };
            let attribute = |name: &Value| {
                let (name, all) = (text_of(name)?, &dictionary.columns[dictionary.key_count..]);
                let unknown = || {
                    Diagnostic::invalid(format!(
                        "{} has no attribute `{name}`",
                        dictionary.script.title
                    ))
                    .suggest(&name, all.iter().map(|own| &own.name))
                };
                let at = all
                    .iter()
                    .position(|own| own.name == name)
                    .ok_or_else(unknown)?;
                Ok((
                    entry.assume_present().field(at),
                    Expr::constant(all[at].ty.to_type(), dictionary.defaults[at].clone()),
                ))
            };
            let (value, usual) = match attributes {
                Value::Fields(names) => names
                    .iter()
                    .map(attribute)
                    .collect::<Result<(Vec<_>, Vec<_>)>>()
                    .map(|(values, usual)| (Expr::tuple(values), Expr::tuple(usual)))?,
                name => attribute(name)?,
            };
            let otherwise = match default {
                None if function == "dictGetOrNull" => return found(value),
                None => usual,
                Some(default) => convert(default, value.ty())
                    .or_else(|_| convert(default, &value.ty().clone().or_null()))?,
            };
            let value = found(value)?;
            Ok(Expr::case(
                vec![(has_entry, value.relabel(otherwise.ty().clone()))],
                otherwise,
            ))
        });
        result.map(Term::Value)
    }

    fn entry(
        &mut self,
        id: Fingerprint,
        dictionary: &Arc<Dictionary>,
        keys: &[Expr],
    ) -> Result<Expr> {
        let key = |(value, column): (&Expr, &WireColumn)| {
            let exact = self.exactly(value, column, &dictionary.script.title)?;
            Ok(exact.relabel(column.ty.to_type()))
        };
        let keys = keys
            .iter()
            .zip(&dictionary.columns)
            .map(key)
            .collect::<Result<Vec<_>>>()?;
        let (dictionary, engine) = (dictionary.clone(), self.engine.clone());
        Ok(Kernel::new("dictGet", keys, dictionary.entry_type())
            .detail(id)
            .volatile()
            .try_run(move |input| {
                engine.clear_external_code()?;
                dictionary.find(&Batch {
                    rows: input.rows,
                    columns: input.args.to_vec(),
                })
            }))
    }
}
