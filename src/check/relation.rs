//! A checked query: its plan, and the names of its columns.

use std::rc::Rc;
use std::sync::Arc;

use super::fields::Origin;
use crate::functions::{Bundle, Opaque, Term, expected, operators, unify};
use crate::plan::{Expr, Operator, Plan, SubqueryKind, Variable};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, bail};

#[derive(Clone)]
pub struct Relation {
    pub plan: Plan,
    /// One for each column of the plan, all different.
    pub names: Vec<Arc<str>>,
    /// The columns that the rows are known to ascend by.
    pub sorted_by: Vec<String>,
    /// The rows of VALUES as written, whose literals can adapt to the table that they go into.
    pub(super) written_rows: Option<Rc<[Vec<Expr>]>>,
    /// The same rows with their [`Origin`], which `*` passes on unseen.
    with_origin: Option<Rc<Self>>,
    form: Form,
}

/// What a query stands for where a value is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The only column of the first row, as for a SELECT.
    Scalar,
    /// A list of structs, as for PROCESS.
    Rows,
}

impl Opaque for Relation {
    fn describe(&self) -> &'static str {
        "a query"
    }
}

impl From<Relation> for Term {
    fn from(relation: Relation) -> Self {
        Self::Other(Rc::new(relation))
    }
}

impl Relation {
    pub fn new(plan: Plan, names: Vec<Arc<str>>) -> Self {
        Self {
            plan,
            names,
            sorted_by: Vec::new(),
            written_rows: None,
            with_origin: None,
            form: Form::Scalar,
        }
    }

    /// Named values, computed for each row of a plan.
    pub(super) fn select(plan: Plan, columns: impl IntoIterator<Item = (Arc<str>, Expr)>) -> Self {
        let (names, values): (_, Vec<_>) = columns.into_iter().unzip();
        Self::new(plan.select(values), names)
    }

    /// Rows of equal length. Each column takes the common type of its values.
    pub(super) fn of_values(rows: Vec<Vec<Expr>>, names: Vec<Arc<str>>) -> Result<Self> {
        let column = |index: usize| {
            let values: Vec<_> = rows.iter().map(|row| row[index].clone()).collect();
            unify(&values).map_err(|error| error.context(format_args!("column {}", index + 1)))
        };
        let columns = (0..names.len()).map(column).collect::<Result<Vec<_>>>()?;
        let tuple =
            |row: usize| Expr::tuple(columns.iter().map(|column| column[row].clone()).collect());
        let tuples: Vec<_> = (0..rows.len()).map(tuple).collect();
        let (plan, row) = Plan::single().flatten(operators::list(&tuples)?, tuples[0].ty().clone());
        let plan = plan.select((0..names.len()).map(|index| row.expr().field(index)));
        Ok(Self {
            written_rows: Some(rows.into()),
            ..Self::new(plan, names)
        })
    }

    /// The members of a struct, computed for each row of a plan.
    pub(super) fn of_structs(plan: Plan, row: &Expr) -> Result<Self> {
        let Type::Struct(members) = row.ty() else {
            return Err(expected("rows that are structs", row.ty()));
        };
        let columns = members
            .iter()
            .enumerate()
            .map(|(index, member)| (member.name.clone(), row.field(index)));
        Ok(Self::select(plan, columns))
    }

    /// Hides the columns of an [`Origin`] from all but a FROM clause.
    pub(super) fn hiding_origin(self) -> Self {
        let is_shown = |name: &str| !Origin::NAMES.contains(&name);
        let named = self
            .names
            .iter()
            .cloned()
            .zip(self.plan.columns().iter().cloned());
        let (names, columns): (_, Vec<_>) = named.filter(|(name, _)| is_shown(name)).unzip();
        let mut shown = Self::new(self.plan.clone().keep(&columns), names);
        shown.sorted_by.extend(
            self.sorted_by
                .iter()
                .take_while(|name| is_shown(name))
                .cloned(),
        );
        shown.with_origin = Some(self.into());
        shown
    }

    pub(super) fn with_origin(&self) -> Option<&Self> {
        self.with_origin.as_deref()
    }

    pub fn columns(&self) -> Vec<Member> {
        let named = self.names.iter().zip(self.plan.columns());
        named
            .map(|(name, column)| Member::new(name.clone(), column.ty().clone()))
            .collect()
    }

    pub(super) fn named_values(&self) -> impl Iterator<Item = (Arc<str>, Expr)> {
        self.names
            .iter()
            .cloned()
            .zip(self.plan.columns().iter().map(Variable::expr))
    }

    /// A column, as the literal that it is if it is one, so that it can adapt to another type.
    pub(super) fn adaptable(&self, index: usize) -> Expr {
        let column = &self.plan.columns()[index];
        let literal = |plan: &Plan| match plan.operator() {
            Operator::Project(columns) => {
                let (own, value) = columns.get(index)?;
                (own == column && value.as_constant().is_some()).then(|| value.clone())
            }
            _ => None,
        };
        literal(&self.with_origin().unwrap_or(self).plan).unwrap_or_else(|| column.expr())
    }

    /// A row, as a struct.
    pub(super) fn row(&self) -> Expr {
        Expr::structure(self.named_values())
    }

    /// What IN searches: a list of the only column, or of tuples of several.
    pub(super) fn items(&self) -> Expr {
        let item = match self.plan.columns() {
            [only] => only.expr(),
            several => Expr::tuple(several.iter().map(Variable::expr).collect()),
        };
        list_of(&self.plan, item)
    }

    pub(super) fn exists(&self) -> Result<Expr> {
        operators::not(&operators::is_null(&first_of(
            &self.plan,
            Expr::bool(true),
        ))?)
    }
}

/// The list of what `item` is on each row of a plan.
pub(super) fn list_of(plan: &Plan, item: Expr) -> Expr {
    Expr::subquery(SubqueryKind::List, one_column(plan.clone(), item))
}

fn first_of(plan: &Plan, value: Expr) -> Expr {
    let first = plan.clone().then(Operator::Limit {
        offset: 0,
        count: 1,
    });
    Expr::subquery(SubqueryKind::Scalar, one_column(first, value))
}

/// Adds no new variable where it can, so that a `$name` that is used twice is one subquery.
fn one_column(plan: Plan, value: Expr) -> Plan {
    match value.as_variable() {
        Some(column) => plan.keep(&[column]),
        None => plan.select([value]),
    }
}

/// The queries that a term is: one, or the several outputs of a PROCESS or REDUCE.
pub(super) fn outputs(term: &Term) -> Option<Vec<Relation>> {
    match term {
        Term::Bundle(bundle) if let Bundle::Tuple(items) = &**bundle => {
            items.iter().map(|item| item.downcast().cloned()).collect()
        }
        _ => term.downcast().cloned().map(|only| vec![only]),
    }
}

/// Makes a query stand for the list of its rows.
pub(super) fn as_rows(term: Term) -> Term {
    match term.downcast::<Relation>() {
        Some(relation) => Relation {
            form: Form::Rows,
            ..relation.clone()
        }
        .into(),
        None => term,
    }
}

/// The rows of a query that stands for them.
pub(super) fn listed_rows(term: &Term) -> Option<&Relation> {
    term.downcast::<Relation>()
        .filter(|relation| relation.form == Form::Rows)
}

/// What a parameter or an unpacked name gets: a SELECT of one column is its value.
pub(super) fn as_argument(term: Term) -> Term {
    match term.downcast::<Relation>() {
        Some(rows) if let (Form::Scalar, [only]) = (rows.form, rows.plan.columns()) => {
            first_of(&rows.plan, only.expr()).into()
        }
        _ => term,
    }
}

pub(super) fn as_value(term: &Term) -> Result<Expr> {
    let value = |relation: &Relation| match (relation.form, relation.plan.columns()) {
        (Form::Rows, _) => Ok(list_of(&relation.plan, relation.row())),
        (Form::Scalar, [only]) => Ok(first_of(&relation.plan, only.expr())),
        (Form::Scalar, columns) => {
            let message = format!(
                "a subquery that stands for a value must have one column, not {}",
                columns.len()
            );
            Err(Diagnostic::invalid(message).hint("AsStruct or AsTuple makes one of several"))
        }
    };
    match (term, outputs(term)) {
        (Term::Other(_), Some(only)) => value(&only[0]),
        (_, Some(several)) => Ok(Expr::tuple(
            several.iter().map(value).collect::<Result<_>>()?,
        )),
        (_, None) => bail!("expected a value, found {}", term.describe()),
    }
}
