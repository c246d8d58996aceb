//! The one evaluator: runs expressions over columns. A constant is a column of one row.

use std::cell::RefCell;

use crate::columns::{Batch, Bitmap, Column};
use crate::config::memory;
use crate::plan::{
    Expr, Fingerprint, FingerprintMap, Input, Lambda, Lambdas, Op, Routine, Variable,
};
use crate::{Diagnostic, Result, interrupt, with_stack};

/// Some rows, and the values known for them. Each expression is computed once per frame.
pub struct Frame<'a> {
    rows: usize,
    known: RefCell<FingerprintMap<Column>>,
    /// The frame that these rows were picked from, whose values they inherit.
    outer: Option<(&'a Frame<'a>, Picked<'a>)>,
}

#[derive(Clone, Copy)]
enum Picked<'a> {
    Mask(&'a Bitmap),
    Rows(&'a [u32]),
}

impl<'a> Frame<'a> {
    pub fn new(variables: &[Variable], batch: &Batch) -> Self {
        let frame = Self::of_rows(batch.rows, None);
        frame.bind(variables, &batch.columns);
        frame
    }

    /// A frame of one row, for closed expressions and lambdas that capture nothing.
    pub fn single() -> Self {
        Self::of_rows(1, None)
    }

    /// The rows that are set in `mask`. Only the columns that are read get filtered.
    pub fn narrowed(&'a self, mask: &'a Bitmap) -> Self {
        Self::of_rows(mask.set_bits(), Some((self, Picked::Mask(mask))))
    }

    fn of_rows(rows: usize, outer: Option<(&'a Frame<'a>, Picked<'a>)>) -> Self {
        let known = RefCell::default();
        Self { rows, known, outer }
    }

    pub fn bind(&self, variables: &[Variable], columns: &[Column]) {
        let ids = variables.iter().map(Variable::id);
        self.known
            .borrow_mut()
            .extend(ids.zip(columns.iter().cloned()));
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether a variable is bound, here or in a frame that these rows were picked from.
    pub fn has(&self, variable: Fingerprint) -> bool {
        self.known.borrow().contains_key(&variable)
            || (self.outer).is_some_and(|(outer, _)| with_stack(|| outer.has(variable)))
    }

    /// The value of `expr` on every row.
    pub fn column(&self, expr: &Expr) -> Result<Column> {
        Ok(self.evaluate(expr)?.expand(self.rows))
    }

    pub fn columns<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Column>> {
        exprs.into_iter().map(|expr| self.column(expr)).collect()
    }

    pub fn batch<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Batch> {
        Ok(Batch {
            rows: self.rows,
            columns: self.columns(exprs)?,
        })
    }

    /// The rows for which all conditions are true.
    pub fn passing(&self, conditions: &[Expr]) -> Result<Bitmap> {
        let mut passing = self.all_rows();
        for condition in conditions {
            passing = &passing
                & &self
                    .on_rows(condition, &passing)?
                    .expand(self.rows)
                    .true_rows();
        }
        Ok(passing)
    }

    /// What a kernel or accumulator uses to evaluate `lambdas` for rows of this frame.
    pub fn lambdas(&'a self, lambdas: &'a [Lambda]) -> impl Lambdas + 'a {
        Closures {
            frame: self,
            lambdas,
        }
    }

    fn all_rows(&self) -> Bitmap {
        Bitmap::new_with_value(true, self.rows)
    }

    /// Gives one row for a closed expression, and otherwise one for each row of the frame.
    fn evaluate(&self, expr: &Expr) -> Result<Column> {
        if self.rows == 0 {
            return Ok(Column::empty(expr.ty()));
        }
        if expr.is_closed() {
            if let Some(value) = expr.stored_value().get() {
                return Ok(value.clone());
            }
            let value = Frame::single().compute(expr)?;
            return Ok(expr.stored_value().get_or_init(|| value).clone());
        }
        if let Some(value) = self.lookup(expr.id()) {
            return Ok(value);
        }
        let value = self.compute(expr)?.expand(self.rows);
        self.known.borrow_mut().insert(expr.id(), value.clone());
        Ok(value)
    }

    fn lookup(&self, id: Fingerprint) -> Option<Column> {
        if let Some(value) = self.known.borrow().get(&id) {
            return Some(value.clone());
        }
        let (outer, picked) = self.outer?;
        let inherited = with_stack(|| outer.lookup(id))?;
        let value = match picked {
            Picked::Mask(mask) => inherited.filter(mask),
            Picked::Rows(&[row]) => inherited.slice(row as usize, 1),
            Picked::Rows(rows) => inherited.take(rows),
        };
        self.known.borrow_mut().insert(id, value.clone());
        Some(value)
    }

    fn compute(&self, expr: &Expr) -> Result<Column> {
        let args = expr.args();
        let computed = with_stack(|| match expr.op() {
            Op::Constant(value) => Ok(Column::from_values(expr.ty(), [value])),
            Op::Record => Ok(Column::from_fields(self.rows, self.columns(args)?)),
            Op::Field(index) => Ok(self.evaluate(&args[0])?.field(*index)),
            Op::Relabel => self.evaluate(&args[0]),
            Op::And => self.connective(args, false),
            Op::Or => self.connective(args, true),
            Op::Case => self.case(args),
            Op::Coalesce => self.coalesce(args),
            Op::Present => self.present(args),
            Op::Call(routine) => self.call(routine, expr),
            Op::Variable(_) => Err(Diagnostic::bug("a column is missing from its input")),
            Op::Subquery(..) => Err(Diagnostic::bug("a subquery was not run before its use")),
        });
        match expr.span() {
            Some(span) => computed.map_err(|error| error.at(span)),
            None => computed,
        }
    }

    fn call(&self, routine: &Routine, expr: &Expr) -> Result<Column> {
        let argument = |arg| match routine.broadcasting {
            true => self.evaluate(arg),
            false => self.column(arg),
        };
        let args = expr
            .args()
            .iter()
            .map(argument)
            .collect::<Result<Vec<_>>>()?;
        let lambdas = &self.lambdas(expr.lambdas());
        let result = (routine.run)(&Input {
            rows: self.rows,
            args: &args,
            lambdas,
        })?;
        debug_assert_eq!(
            result.layout(),
            crate::columns::Layout::of(expr.ty()),
            "{} returned the wrong form",
            routine.name
        );
        // Calls that each double a value would outrun the checks between batches.
        if result.held_bytes() >= memory::HUGE_BYTES {
            memory::check_room(2 * result.used_bytes())?;
        }
        Ok(result)
    }

    /// Evaluates `expr` where only the `wanted` rows matter; the others are arbitrary.
    fn on_rows(&self, expr: &Expr, wanted: &Bitmap) -> Result<Column> {
        let mostly_wanted = wanted.unset_bits() < self.rows / 8;
        if !expr.can_fail() && (!expr.is_costly() || mostly_wanted) && wanted.set_bits() > 0 {
            return self.evaluate(expr);
        }
        self.only_on_rows(expr, wanted)
    }

    /// Like [`on_rows`](Self::on_rows), but no other row is ever computed.
    fn only_on_rows(&self, expr: &Expr, wanted: &Bitmap) -> Result<Column> {
        if wanted.set_bits() == 0 {
            return Ok(Column::nulls(expr.ty(), self.rows));
        }
        if wanted.unset_bits() == 0 || expr.is_closed() {
            return self.evaluate(expr);
        }
        Ok(self.narrowed(wanted).column(expr)?.scatter(wanted))
    }

    /// AND or OR: one operand that equals `decisive` settles a row.
    fn connective(&self, operands: &[Expr], decisive: bool) -> Result<Column> {
        let (mut open, mut all_known) = (self.all_rows(), None);
        for operand in operands {
            let value = self.on_rows(operand, &open)?.expand(self.rows);
            let undecided = if decisive {
                !value.bits()
            } else {
                value.bits().clone()
            };
            open = match value.validity() {
                None => &open & &undecided,
                Some(valid) => {
                    all_known =
                        Some(all_known.map_or_else(|| valid.clone(), |known| &known & valid));
                    &open & &(&undecided | &!valid)
                }
            };
        }
        let validity = all_known.map(|known| &known | &!&open);
        Ok(Column::from_bits(if decisive { !&open } else { open }).with_validity(validity))
    }

    fn case(&self, args: &[Expr]) -> Result<Column> {
        let (mut open, mut result) = (self.all_rows(), Choices::default());
        for branch in args.chunks(2) {
            let (chosen, value) = match branch {
                [condition, value] => (
                    &open
                        & &self
                            .on_rows(condition, &open)?
                            .expand(self.rows)
                            .true_rows(),
                    value,
                ),
                _ => (open.clone(), &branch[0]),
            };
            if chosen.set_bits() > 0 {
                result.put(&chosen, self.on_rows(value, &chosen)?);
                open = &open ^ &chosen;
            }
            if open.set_bits() == 0 {
                break;
            }
        }
        result.finish()
    }

    fn coalesce(&self, args: &[Expr]) -> Result<Column> {
        let (mut open, mut result) = (self.all_rows(), Choices::default());
        for arg in args {
            let value = self.on_rows(arg, &open)?.expand(self.rows);
            let missing = &open & &!&value.valid_rows();
            result.put(&open, value);
            open = missing;
            if open.set_bits() == 0 {
                break;
            }
        }
        result.finish()
    }

    fn present(&self, args: &[Expr]) -> Result<Column> {
        let (body, optionals) = args.split_last().expect("there is always a body");
        let mut present = self.all_rows();
        for optional in optionals {
            if let Some(valid) = self.column(optional)?.validity() {
                present = &present & valid;
            }
        }
        let value = self.only_on_rows(body, &present)?.expand(self.rows);
        Ok(value.masked(Some(&present).filter(|present| present.unset_bits() > 0)))
    }
}

/// A result that is put together from the values of several branches.
#[derive(Default)]
struct Choices(Option<Column>);

impl Choices {
    fn put(&mut self, rows: &Bitmap, value: Column) {
        self.0 = Some(match self.0.take() {
            Some(earlier) => Column::choose(rows, &value, &earlier),
            None => value,
        });
    }

    fn finish(self) -> Result<Column> {
        self.0
            .ok_or_else(|| Diagnostic::bug("no branch was chosen"))
    }
}

struct Closures<'a> {
    frame: &'a Frame<'a>,
    lambdas: &'a [Lambda],
}

impl Lambdas for Closures<'_> {
    fn apply(&self, index: usize, arguments: &[Column], parents: &[u32]) -> Result<Column> {
        // A fold can call this very many times within one batch.
        interrupt::check()?;
        let call = (&self.lambdas[index], arguments, parents);
        let inherited = |expr: &Expr| self.frame.lookup(expr.id());
        super::captures::apply_in_parts(call, inherited, |lambda, arguments, parents| {
            let frame = Frame::of_rows(parents.len(), Some((self.frame, Picked::Rows(parents))));
            frame.bind(&lambda.parameters, arguments);
            frame.column(&lambda.body)
        })
    }
}
