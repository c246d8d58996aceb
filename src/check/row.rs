//! What a column's name means in each clause of a query.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;

use super::fields::Fields;
use super::scope::Named;
use super::select::Output;
use super::{Checker, Place};
use crate::functions::{Context, RowPart, Term, registry};
use crate::plan::Expr;
use crate::syntax::Name;
use crate::syntax::ast::{self, ExprKind};
use crate::types::Type;
use crate::{Diagnostic, Result, Span, bail};

const EMPTY_TABLE_PATH: u32 = 1101;

pub(super) struct Row {
    pub fields: Rc<Fields>,
    pub stage: Stage,
    /// Names that come before the columns, as those of the SELECT list do in ORDER BY.
    pub aliases: HashMap<Arc<str>, Expr>,
    /// What `TableRows()` gives.
    pub all_rows: Option<Expr>,
    reads: Cell<u64>,
    /// The `$names` that read this row, by address.
    named: RefCell<HashMap<*const Named, (Rc<Named>, Term)>>,
}

#[derive(Clone)]
pub(super) enum Stage {
    /// Before grouping. It holds the clause, as errors call it.
    Input(&'static str),
    /// Aggregates are allowed, but window functions are not.
    Groups(Rc<Output>, &'static str),
    Windows(Rc<Output>),
}

impl Row {
    pub fn new(fields: &Rc<Fields>, stage: Stage) -> Self {
        let (reads, named) = Default::default();
        Self {
            fields: fields.clone(),
            stage,
            aliases: HashMap::new(),
            all_rows: None,
            reads,
            named,
        }
    }

    /// Grows whenever an expression depends on this row.
    pub fn reads(&self) -> u64 {
        self.reads.get()
    }

    pub fn output(&self) -> Option<&Rc<Output>> {
        match &self.stage {
            Stage::Input(_) => None,
            Stage::Groups(output, _) | Stage::Windows(output) => Some(output),
        }
    }

    pub fn recall(&self, named: &Rc<Named>) -> Option<Term> {
        let term = self.named.borrow().get(&Rc::as_ptr(named))?.1.clone();
        self.reads.update(|reads| reads + 1);
        Some(term)
    }

    pub fn remember(&self, named: &Rc<Named>, term: &Term) {
        self.named
            .borrow_mut()
            .insert(Rc::as_ptr(named), (named.clone(), term.clone()));
    }

    /// A column's value as this clause sees it.
    pub fn read(&self, value: Expr, name: &str, span: &Span) -> Expr {
        self.reads.update(|reads| reads + 1);
        match self.output() {
            Some(output) => output.groups.column(value, name, span),
            None => value,
        }
    }

    fn find(&self, table: Option<&str>, name: &str, span: &Span) -> Result<Option<Expr>> {
        let alias = || {
            self.aliases
                .get(name)
                .cloned()
                .or_else(|| self.output()?.windows.alias(name))
        };
        // With one input its name makes no difference: `ORDER BY t.x` also means the alias `x`.
        if let Some(value) = (table.is_none() || !self.fields.is_join)
            .then(alias)
            .flatten()
        {
            self.reads.update(|reads| reads + 1);
            return Ok(Some(value));
        }
        Ok(self
            .fields
            .find(table, name)?
            .map(|value| self.read(value, name, span)))
    }
}

impl Checker {
    pub(super) fn on_row<T>(
        &mut self,
        row: Row,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let place = Place {
            row: Some(Rc::new(row)),
            is_named: false,
            ..self.place.clone()
        };
        self.at(place, work)
    }

    /// Checks a clause that comes before grouping.
    pub(super) fn on_input<T>(
        &mut self,
        fields: &Rc<Fields>,
        clause: &'static str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.on_row(Row::new(fields, Stage::Input(clause)), work)
    }

    /// The row, for something that depends on it.
    pub(super) fn current_row(&self) -> Option<Rc<Row>> {
        self.place
            .row
            .clone()
            .inspect(|row| row.reads.update(|reads| reads + 1))
    }

    /// Checks a key of GROUP BY or ORDER BY, which must depend on the row.
    pub(super) fn key(&mut self, key: &ast::Expr, clause: &str) -> Result<Expr> {
        let reads = |checker: &Self| checker.place.row.as_ref().map(|row| row.reads());
        let (before, value) = (reads(self), self.expr(key)?);
        if before == reads(self) && value.is_closed() {
            let hint = match value.ty() {
                Type::String => "a name is quoted with backticks, as in `name`",
                _ => "name the column: a number does not stand for its position",
            };
            return Err(Diagnostic::invalid(format!("cannot {clause} a constant"))
                .hint(hint)
                .at(&key.span));
        }
        Ok(value)
    }

    pub(super) fn identifier(&mut self, name: &Name) -> Result<Term> {
        if let Some(argument) = self.stored_argument(&name.text)? {
            return Ok(argument);
        }
        if let Some(value) = self.column(None, &name.text, &name.span)? {
            return Ok(value.into());
        }
        let ty = Type::named(&name.text).filter(|_| !name.is_quoted());
        ty.map(Term::Type).ok_or_else(|| self.unknown_column(name))
    }

    /// `table.name`, unless `table` is not an input's name but a column's.
    pub(super) fn qualified_column(
        &mut self,
        table: &Name,
        name: &str,
        span: &Span,
    ) -> Result<Option<Expr>> {
        let Some(row) = self
            .place
            .row
            .clone()
            .filter(|row| row.fields.has_table(&table.text))
        else {
            return Ok(None);
        };
        match self.column(Some(&table.text), name, &table.span.to(span))? {
            None if row.fields.places(None, &table.text).is_empty() => {
                Err(row.fields.unknown(Some(&table.text), name).at(span))
            }
            found => Ok(found),
        }
    }

    pub(super) fn column(
        &mut self,
        table: Option<&str>,
        name: &str,
        span: &Span,
    ) -> Result<Option<Expr>> {
        let Some(row) = &self.place.row else {
            return Ok(None);
        };
        self.engine.guesses.used_column(&name.into());
        row.find(table, name, span).map_err(|error| error.at(span))
    }

    pub(super) fn unknown_column(&self, name: &Name) -> Diagnostic {
        let text = &name.text;
        let is_outer =
            |row: &Rc<Row>| row.fields.has_table(text) || !row.fields.places(None, text).is_empty();
        let error = match &self.place.row {
            _ if self.place.outer_row.as_ref().is_some_and(is_outer) => {
                let message = format!("a subquery cannot read `{text}` of the query around it");
                Diagnostic::invalid(message).hint("join the two instead")
            }
            Some(row) if row.fields.has_table(text) => {
                Diagnostic::invalid(format!("`{text}` is a table, not a column"))
                    .hint("TableRow() gives a whole row")
            }
            Some(row) => row
                .fields
                .unknown(None, text)
                .suggest(text, row.aliases.keys().chain(&row.fields.tables)),
            None => Diagnostic::invalid(format!("unknown column `{text}`"))
                .hint("no table's row is in scope here"),
        };
        let variable = Name {
            text: text.clone(),
            span: name.span.clone(),
        };
        match self.place.scope.find(&variable) {
            Ok(_) => error.hint(format!("did you mean `${text}`?")),
            Err(_) if registry::find(text).is_some() && error.hints().is_empty() => {
                error.hint(format!("a function is called as {text}(...)"))
            }
            Err(_) => error,
        }
        .at(&name.span)
    }

    pub(super) fn row_part(&mut self, part: RowPart) -> Result<Expr> {
        let Some(row) = self.current_row() else {
            bail!("no table's row is in scope here")
        };
        if matches!(part, RowPart::Row | RowPart::JoinedRow) {
            self.engine.guesses.used_all_columns();
        }
        let fields = &row.fields;
        match (part, &fields.origin) {
            (RowPart::Row, _) if let Some(whole) = &fields.whole_row => Ok(whole.clone()),
            (RowPart::Row, _)
                if let Some(keys) = row.output().and_then(|output| output.groups.outputs()) =>
            {
                Ok(Expr::structure(
                    keys.map(|(key, value)| (key.name.clone(), value)),
                ))
            }
            (RowPart::Row | RowPart::JoinedRow, _)
                if !fields.is_join || (part == RowPart::Row && self.pragmas().simple_columns) =>
            {
                Fields::merge_by_name(fields.list()).map(Expr::structure)
            }
            (RowPart::Row | RowPart::JoinedRow, _) => Ok(Expr::structure(
                fields
                    .list()
                    .iter()
                    .map(|field| (field.full_name(), field.value.clone())),
            )),
            (RowPart::TablePath, Some(origin)) => Ok(origin.path.clone()),
            (RowPart::RecordIndex, Some(origin)) => Ok(origin.record_index.clone()),
            (_, None) => {
                let warning = Diagnostic::warning(
                    "TablePath() is empty and TableRecordIndex() is 0 for the rows of a join, a temporary table or a subquery without `*`",
                );
                self.warn(
                    EMPTY_TABLE_PATH,
                    warning.hint("select them where the table is read"),
                )?;
                Ok(if part == RowPart::TablePath {
                    Expr::string("")
                } else {
                    Expr::integer(Type::Uint64, 0)
                })
            }
        }
    }

    pub(super) fn table_rows(&self) -> Result<Expr> {
        let rows = self.current_row().and_then(|row| row.all_rows.clone());
        rows.ok_or_else(|| {
            Diagnostic::invalid(
                "TableRows() can only be a whole argument of the function after USING",
            )
        })
    }
}

/// The parts of `column` or `table.column`.
pub(super) fn written_column(expr: &ast::Expr) -> Option<(Option<&Name>, &Name)> {
    match &expr.kind {
        ExprKind::Identifier(name) => Some((None, name)),
        ExprKind::Member {
            base,
            member: ast::Label::Fixed(name),
        } if let ExprKind::Identifier(table) = &base.kind => Some((Some(table), name)),
        _ => None,
    }
}
