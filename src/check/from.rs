//! One input of FROM: what it reads, its name, and SAMPLE.

use std::rc::Rc;
use std::sync::Arc;

use super::fields::{Origin, Source};
use super::process::rows_of;
use super::query::single;
use super::tables::{Hints, TableRef};
use super::{Checker, expr::text_of};
use crate::functions::aggregates::Inputs;
use crate::functions::windows::{self, Over, WindowColumns};
use crate::functions::{Arguments, Context, Term, World, convert, registry, sampling};
use crate::plan::{Edge, Expr, Operator, Plan, Window, WindowFrame};
use crate::syntax::ast::{self, ExprKind, Label, Sample};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail};

/// What an input names.
pub(super) enum Read {
    Tables(Source),
    /// A query, or the several outputs of one.
    Query(Term),
}

impl Checker {
    pub(super) fn input(&mut self, input: &ast::Input) -> Result<Source> {
        let read = self.read(input)?;
        self.shape(read, input)
    }

    /// Applies all that follows the relation.
    pub(super) fn shape(&mut self, read: Read, input: &ast::Input) -> Result<Source> {
        let is_stored = matches!(read, Read::Tables(_));
        let mut source = match read {
            Read::Tables(source) => source,
            Read::Query(term) => Source::of(&single(&term).map_err(|error| error.at(&input.span))?),
        };
        rename_columns(&mut source, &input.columns)?;
        let own_name = match &input.relation {
            ast::Relation::Table {
                name:
                    ast::TableName {
                        path: Label::Fixed(name),
                        ..
                    },
                ..
            } => Some(name),
            _ => None,
        };
        let name = input
            .alias
            .as_ref()
            .or(own_name)
            .map(|name| Arc::<str>::from(&*name.text));
        name.iter()
            .for_each(|name| source.fields.name_table(name.clone()));
        if let Some(sample) = &input.sample {
            // The rows of a subquery may share a place in a table, as those of FLATTEN do.
            let origin = source.fields.origin.clone().filter(|_| is_stored);
            source = self.sample(source, origin, sample, &input.span)?;
        }
        if let Some(flatten) = &input.flatten {
            source = self
                .flatten(source, flatten)
                .map_err(|error| error.at(&input.span))?;
            name.iter()
                .for_each(|name| source.fields.name_table(name.clone()));
        }
        Ok(source)
    }

    pub(super) fn read(&mut self, input: &ast::Input) -> Result<Read> {
        let hints = self.read_hints(&input.hints)?;
        let read = self
            .unplaced_read(input, &hints)
            .map_err(|error| error.at(&input.span))?;
        match (&read, input.hints.first()) {
            (Read::Query(_), Some(hint)) if hints.changes_columns() => Err(Diagnostic::invalid(
                "SCHEMA and COLUMNS apply to tables, not to subqueries",
            )
            .at(&hint.name.span)),
            _ => Ok(read),
        }
    }

    fn unplaced_read(&mut self, input: &ast::Input, hints: &Hints) -> Result<Read> {
        match &input.relation {
            ast::Relation::Subquery(query) => self.query(query).map(Read::Query),
            ast::Relation::Function {
                cluster,
                name,
                arguments,
            } => self.table_function(cluster.as_ref(), name, arguments, hints, &input.span),
            ast::Relation::Call { callee, arguments } => {
                let (template, arguments) = (self.term(callee)?, self.terms(arguments)?);
                self.instantiate(&template, arguments, &input.span)
                    .map(Read::Query)
            }
            ast::Relation::Table { name, view } => {
                super::tables::check_view(view.as_ref())?;
                let path = match &name.path {
                    Label::Computed(path) if name.cluster.is_none() && !name.temporary => {
                        match self.term(path)? {
                            Term::Value(path) if path.ty().required().is_text() => {
                                text_of(&self.constant(&path)?)?
                            }
                            Term::Function(_) if let ExprKind::Variable(name) = &path.kind => {
                                bail!("`${name}` is a function: call it, as in `${name}()`")
                            }
                            other => return table_of(other).map(Read::Query),
                        }
                    }
                    Label::Fixed(path)
                        if let (None, false, Some(named)) = (
                            &name.cluster,
                            name.temporary,
                            self.place.scope.queries.get(&path.text),
                        ) =>
                    {
                        return Ok(Read::Query(named.clone().into()));
                    }
                    path => self.label(path)?,
                };
                if let Some(table) = self.system_table(name.cluster.as_ref(), &path)? {
                    self.note_local_only("the `system` tables", &name.span);
                    return Ok(Read::Tables(table));
                }
                let table = TableRef::new(
                    &self.directory(name.cluster.as_ref())?,
                    &path,
                    name.temporary,
                )?;
                if let super::Target::Stored(path) = &table.target {
                    self.note_file_name(path, &name.span);
                }
                let table = self.supply(&path, table)?;
                self.scan(&[table], hints).map(Read::Tables)
            }
        }
    }

    /// Calls a subquery template, or a lambda that stands in for one.
    pub(super) fn instantiate(
        &mut self,
        template: &Term,
        mut arguments: Vec<Term>,
        span: &Span,
    ) -> Result<Term> {
        if !matches!(template, Term::Function(_)) {
            bail!(
                "expected a subquery template, found {}",
                template.describe()
            );
        }
        arguments.insert(0, Term::Other(Rc::new(World)));
        table_of(template.apply(self, arguments, span)?)
    }

    fn sample(
        &mut self,
        mut source: Source,
        origin: Option<Origin>,
        sample: &Sample,
        span: &Span,
    ) -> Result<Source> {
        let (share, whole, seed) = match sample {
            Sample::Fraction(fraction) => (fraction, 1.0, None),
            Sample::Percent { percent, seed, .. } => (percent, 100.0, seed.as_ref()),
        };
        let fraction = match self.known(share, &Type::Double.optional())? {
            Value::Float(share) if (0.0..=whole).contains(&share) => share / whole,
            _ => {
                return Err(Diagnostic::invalid(format!(
                    "the size of a sample must be from 0 to {whole}"
                ))
                .at(&share.span));
            }
        };
        let seed = seed
            .map(|seed| self.known(seed, &Type::Int64))
            .transpose()?
            .and_then(|seed| seed.as_int());
        let (plan, path, number) = match (origin, seed) {
            (Some(origin), _) => {
                let is_alone = matches!(source.plan.operator(), crate::plan::Operator::Scan(scan) if scan.tables.len() == 1);
                let path = if is_alone {
                    Expr::string("")
                } else {
                    origin.path
                };
                (source.plan, path, origin.record_index)
            }
            (None, None) => {
                let (plan, any) = source.plan.with_columns([Expr::void()]);
                (plan, any[0].expr(), any[0].expr())
            }
            (None, Some(_)) => {
                let (plan, number) = self.numbered(source.plan, span)?;
                (plan, Expr::string(""), number)
            }
        };
        source.plan = plan.filter(vec![match seed {
            Some(seed) => sampling::by_seed(&path, &number, fraction, seed as u64),
            None => sampling::at_random(&number, fraction),
        }]);
        Ok(source)
    }

    /// Adds each row's number.
    fn numbered(&mut self, plan: Plan, span: &Span) -> Result<(Plan, Expr)> {
        let builtin =
            registry::find("ROW_NUMBER").ok_or_else(|| Diagnostic::bug("ROW_NUMBER is missing"))?;
        let (frame, mut functions) = (
            WindowFrame {
                start: Edge::Unbounded,
                end: Edge::Unbounded,
            },
            WindowColumns::new(),
        );
        let over = Over {
            order: &[],
            frame,
            session: None,
            nulls: None,
            functions: &mut functions,
        };
        let arguments = Arguments {
            positional: Vec::new(),
            named: Vec::new(),
            span: span.clone(),
        };
        let number = convert(
            &windows::bind(self, builtin, arguments, Inputs::All, over)?,
            &Type::Uint64,
        )?;
        Ok((
            plan.then(Operator::Window(Window {
                partition: Vec::new(),
                order: Vec::new(),
                functions: functions.into_values().collect(),
            })),
            number,
        ))
    }
}

/// A query as it is, or a list of rows as a query.
pub(super) fn table_of(term: Term) -> Result<Term> {
    match term {
        Term::Value(list) => match list.ty().required() {
            Type::List(_) | Type::Stream(_) | Type::EmptyList => {
                rows_of(Plan::single(), list, None)
            }
            other => {
                let message = format!(
                    "expected a query, a list of rows or a table's path, found a value of type {other}"
                );
                Err(Diagnostic::invalid(message).hint("an argument that is a SELECT of one column stands for its value; `PROCESS $query` passes the rows"))
            }
        },
        other => Ok(other),
    }
}

/// `AS t(a, b)`.
pub(super) fn rename_columns(source: &mut Source, names: &[crate::syntax::Name]) -> Result<()> {
    let fields = source.fields.edit();
    if let Some(surplus) = names.get(fields.len()) {
        return Err(Diagnostic::invalid(format!(
            "there are only {} columns to name",
            fields.len()
        ))
        .at(&surplus.span));
    }
    fields
        .iter_mut()
        .zip(names)
        .for_each(|(field, name)| field.name = name.text.as_str().into());
    match names
        .iter()
        .find(|name| source.fields.places(None, &name.text).len() > 1)
    {
        Some(name) => {
            Err(Diagnostic::invalid(format!("there are two columns named `{name}`")).at(&name.span))
        }
        None => Ok(()),
    }
}
