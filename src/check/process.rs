//! PROCESS and REDUCE: a function turns rows, or groups of them, into the rows of one or more
//! outputs.

use std::rc::Rc;
use std::sync::Arc;

use super::call::call_of;
use super::combine::concatenated;
use super::fields::{Fields, Source};
use super::flatten::items_of;
use super::from::Read;
use super::query::{Order, sortable, sorted};
use super::relation::{as_rows, list_of, outputs};
use super::row::{Row, Stage};
use super::{Checker, Relation};
use crate::columns::Direction;
use crate::functions::variants::{alternative, variant};
use crate::functions::{Aggregates, Bundle, Context, GroupSize, Term};
use crate::plan::{Expr, Plan};
use crate::syntax::ast::{self, ExprKind, FlattenMode};
use crate::types::Type;
use crate::{Diagnostic, Result, Span, bail};

impl Checker {
    pub(super) fn process(&mut self, process: &ast::Process, span: &Span) -> Result<Term> {
        let Some(using) = &process.using else {
            let [input] = &process.inputs[..] else {
                bail!("PROCESS of several inputs needs USING")
            };
            let is_bare =
                input.sample.is_none() && input.flatten.is_none() && input.columns.is_empty();
            return Ok(as_rows(match self.read(input)? {
                Read::Query(term) if is_bare && outputs(&term).is_some() => term,
                read => self.shape(read, input)?.into_relation().into(),
            }));
        };
        let (mut plan, fields) = self.rows_to_process(&process.inputs, &[], using)?;
        let mut row = Row::new(&fields, Stage::Input("USING"));
        if takes_all_rows(using) {
            row = Row::new(&Rc::default(), Stage::Input("USING"));
            row.all_rows = Some(stream(&list_of(&plan, self.whole_row(&fields)?)));
            plan = Plan::single();
        }
        let result = self.on_row(row, |checker| checker.expr(&using.call))?;
        self.results(plan, result, using)
            .map_err(|error| error.at(span))
    }

    pub(super) fn reduce(&mut self, reduce: &ast::Reduce, span: &Span) -> Result<Term> {
        let (plan, fields) = self.rows_to_process(&reduce.inputs, &reduce.keys, &reduce.using)?;
        let ExprKind::Call(call) = &reduce.using.call.kind else {
            bail!("USING needs a call")
        };
        let [argument] = &call.arguments[..] else {
            return Err(Diagnostic::invalid(
                "the function of REDUCE is given one expression: the item of each row",
            )
            .at(&reduce.using.call.span));
        };
        let function = self.term(&call.callee)?;
        let (keys, presort) = self.on_input(&fields, "REDUCE", |checker| {
            let keys = reduce
                .keys
                .iter()
                .map(|key| Ok((checker.reduce_key(key)?, &key.name.span)));
            Ok((
                keys.collect::<Result<Vec<_>>>()?,
                checker.order(&reduce.presort)?,
            ))
        })?;

        let (plan, arguments) = if takes_all_rows(&reduce.using) {
            if !reduce.all {
                bail!("TableRows() in REDUCE needs USING ALL");
            }
            let by_key = keys
                .iter()
                .map(|(key, span)| Ok((sortable(key, span)?, Direction::Ascending)));
            let order = [by_key.collect::<Result<Order>>()?, presort].concat();
            (
                Plan::single(),
                vec![stream(&list_of(
                    &sorted(plan, &order, None),
                    self.whole_row(&fields)?,
                ))],
            )
        } else {
            let item = self.on_input(&fields, "USING", |checker| checker.expr(&argument.expr))?;
            let mut aggregates = Aggregates::new(GroupSize::NeverEmpty);
            // The list leaves out NULLs, so an item that can be one is wrapped first.
            let items =
                stream(&self.aggregate_of("AGGREGATE_LIST", item.just(), &mut aggregates, span)?);
            let (plan, key) = self.group(sorted(plan, &presort, None), &keys, aggregates)?;
            let key = one_key(key);
            match reduce.all {
                true => (
                    Plan::single(),
                    vec![stream(&list_of(&plan, Expr::tuple(vec![key, items])))],
                ),
                false => (plan, vec![key, items]),
            }
        };
        let call = &reduce.using.call.span;
        let result = function.apply(self, arguments.into_iter().map(Term::Value).collect(), call);
        let result = result
            .and_then(|result| self.value(result))
            .map_err(|error| error.at(call))?;
        self.results(plan, result, &reduce.using)
    }

    fn reduce_key(&mut self, ast::ColumnName { table, name }: &ast::ColumnName) -> Result<Expr> {
        let found = self.column(
            table.as_ref().map(|table| &*table.text),
            &name.text,
            &name.span,
        )?;
        found.ok_or_else(|| self.unknown_column(name))
    }

    fn whole_row(&mut self, fields: &Rc<Fields>) -> Result<Expr> {
        self.on_input(fields, "USING", |checker| {
            checker.row(crate::functions::RowPart::Row)
        })
    }

    /// The rows of the inputs that pass WHERE.
    fn rows_to_process(
        &mut self,
        inputs: &[ast::Input],
        keys: &[ast::ColumnName],
        using: &ast::Using,
    ) -> Result<(Plan, Rc<Fields>)> {
        let mut sources = inputs
            .iter()
            .map(|input| self.input(input))
            .collect::<Result<Vec<_>>>()?;
        let Source { plan, fields } = if sources.len() == 1 {
            sources.remove(0)
        } else {
            interleaved(sources, keys)?
        };
        let fields = Rc::new(fields);
        let filter = self.on_input(&fields, "WHERE", |checker| {
            checker.conditions(&using.filter)
        })?;
        Ok((plan.filter(filter), fields))
    }

    fn results(&mut self, plan: Plan, result: Expr, using: &ast::Using) -> Result<Term> {
        let alias = using.alias.as_ref().map(|alias| Arc::from(&*alias.text));
        let term = rows_of(plan, result, alias).map_err(|error| error.at(&using.call.span))?;
        if using.having.is_none() {
            return Ok(term);
        }
        let Source { plan, fields } = Source::of(&super::query::single(&term)?);
        let having = self.on_input(&Rc::new(fields.clone()), "HAVING", |checker| {
            checker.conditions(&using.having)
        })?;
        Ok(as_rows(
            Source {
                plan: plan.filter(having),
                fields,
            }
            .into_relation()
            .into(),
        ))
    }
}

/// The only key, or a tuple of several.
pub(super) fn one_key(keys: Vec<Expr>) -> Expr {
    <[_; 1]>::try_from(keys).map_or_else(Expr::tuple, |[only]| only)
}

fn takes_all_rows(using: &ast::Using) -> bool {
    matches!(&using.call.kind, ExprKind::Call(call) if call.arguments.iter().any(|argument| call_of(&argument.expr, "tablerows").is_some()))
}

fn stream(list: &Expr) -> Expr {
    match list.ty() {
        Type::List(item) => list.relabel(Type::Stream(item.clone())),
        _ => list.clone(),
    }
}

/// Several inputs as one, whose row is a variant. The columns that all have stay visible.
fn interleaved(sources: Vec<Source>, keys: &[ast::ColumnName]) -> Result<Source> {
    let rows: Vec<_> = sources
        .iter()
        .map(|source| Fields::merge_by_name(source.fields.list()).map(Expr::structure))
        .collect::<Result<_>>()?;
    let type_of = |row: &Expr, name: &str| row.ty().member(name).map(|(_, ty)| ty.clone());
    let is_shared = |name: &str| {
        rows.iter()
            .all(|row| type_of(row, name).is_some_and(|ty| Some(ty) == type_of(&rows[0], name)))
    };
    if let Some(key) = keys.iter().find(|key| !is_shared(&key.name.text)) {
        return Err(Diagnostic::invalid(format!(
            "every input needs the key `{}`, with one type",
            key.name
        ))
        .at(&key.name.span));
    }
    let shared: Vec<_> = sources[0]
        .fields
        .list()
        .iter()
        .map(|field| field.name.clone())
        .filter(|name| is_shared(name))
        .collect();
    let ty = Type::Variant(Type::tuple(rows.iter().map(|row| row.ty().clone())).into());
    let mut plans = Vec::new();
    for (index, (source, row)) in sources.into_iter().zip(&rows).enumerate() {
        let values = shared.iter().map(|name| crate::functions::part(row, name));
        plans.push(
            source.plan.select(
                values
                    .chain([variant(row, &index.to_string(), ty.clone())])
                    .collect::<Result<Vec<_>>>()?,
            ),
        );
    }
    let plan = concatenated(plans);
    let mut source = Source::new(
        plan.clone(),
        shared
            .into_iter()
            .zip(plan.columns().iter().map(|column| column.expr())),
    );
    source.fields.whole_row = plan.columns().last().map(|row| row.expr());
    Ok(source)
}

/// The tables that a function's result stands for: a struct is a row, an Optional or a list is
/// none or many, and a variant goes to one of several outputs. With a name, any value is a column.
pub(super) fn rows_of(mut plan: Plan, mut result: Expr, name: Option<Arc<str>>) -> Result<Term> {
    while let Type::Optional(_) | Type::List(_) | Type::Stream(_) | Type::EmptyList = result.ty() {
        (plan, result) = items_of(plan, &result, FlattenMode::Auto)?;
    }
    let table = |plan, row: &Expr| Ok(as_rows(Relation::of_structs(plan, row)?.into()));
    match (name, result.ty()) {
        (Some(name), _) => Ok(as_rows(Relation::select(plan, [(name, result)]).into())),
        (None, Type::Null) => table(plan, &Expr::structure([])),
        (None, Type::Variant(underlying)) if let Type::Tuple(rows) = &**underlying => {
            let (plan, result) = plan.with_columns([result.clone()]);
            let output = |index: usize| {
                let (plan, row) = items_of(
                    plan.clone(),
                    &alternative(&result[0].expr(), &index.to_string())?,
                    FlattenMode::Optional,
                )?;
                table(plan, &row)
            };
            Ok(Term::Bundle(Rc::new(Bundle::Tuple(
                (0..rows.len()).map(output).collect::<Result<_>>()?,
            ))))
        }
        (None, _) => table(plan, &result),
    }
}
