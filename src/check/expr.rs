//! Checks expressions. The rules of each operator are in [`operators`].

use std::sync::Arc;

use super::{Checker, Relation, literal};
use crate::functions::operators::{self, binary, logical, not};
use crate::functions::{self, Bundle, Context, Term, TypeNames, documents, part, variants};
use crate::plan::Expr;
use crate::syntax::ast::{
    self, BinaryOp, Collection, ExprKind, Label, Literal, LogicalOp, UnaryOp,
};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail, interrupt, with_stack};

const SCALAR_SUBQUERY_AFTER_IN: u32 = 4501;

/// Limits on what `$names` and lambdas can build from a short script.
const MAX_HEIGHT: u32 = 4096;
const MAX_STEPS: usize = 2_000_000;
const MAX_TYPE_PARTS: usize = 1 << 16;
const MAX_TYPE_DEPTH: usize = 256;

impl Checker {
    pub fn term(&mut self, expr: &ast::Expr) -> Result<Term> {
        let checked = self
            .count_step()
            .and_then(|()| with_stack(|| self.unplaced_term(expr)));
        checked
            .and_then(|term| within_limits(term, &expr.span))
            .map_err(|error| error.at(&expr.span))
    }

    /// An expression that must be a value.
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        match (self.term(expr)?, &expr.kind) {
            (Term::Type(_), ExprKind::Identifier(name)) => Err(self.unknown_column(name)),
            (term, _) => self.value(term).map_err(|error| error.at(&expr.span)),
        }
    }

    pub(super) fn exprs<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a ast::Expr>,
    ) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn terms<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a ast::Expr>,
    ) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        operators::condition(&self.expr(expr)?).map_err(|error| error.at(&expr.span))
    }

    /// Computes an expression now, as a value of this type.
    pub fn known(&mut self, expr: &ast::Expr, ty: &Type) -> Result<Value> {
        let value = self.expr(expr)?;
        let known = functions::convert(&value, ty).and_then(|value| self.constant(&value));
        known.map_err(|error| error.at(&expr.span))
    }

    /// Computes text that names something, such as a table or a member.
    pub(super) fn text(&mut self, expr: &ast::Expr) -> Result<String> {
        text_of(&self.known(expr, &Type::String.optional())?).map_err(|error| error.at(&expr.span))
    }

    pub fn label(&mut self, label: &Label) -> Result<String> {
        match label {
            Label::Fixed(name) => Ok(name.text.clone()),
            Label::Computed(expr) => self.computed_text(expr),
        }
    }

    pub fn written_type(&mut self, ty: &ast::TypeExpr) -> Result<Type> {
        functions::resolve_type(ty, self)
    }

    fn count_step(&mut self) -> Result<()> {
        self.attempt.steps += usize::from(self.attempt.depth > 0);
        if self.attempt.steps > MAX_STEPS {
            bail!(
                "the statement has more than {MAX_STEPS} expressions once its calls are expanded"
            );
        }
        interrupt::check()
    }

    fn unplaced_term(&mut self, expr: &ast::Expr) -> Result<Term> {
        let span = &expr.span;
        Ok(Term::Value(match &expr.kind {
            ExprKind::Literal(literal) => return self.literal(literal, span),
            ExprKind::Identifier(name) => return self.identifier(name),
            ExprKind::Variable(name) => return self.named(name),
            ExprKind::Qualified { module, name } => return self.qualified(module, name),
            ExprKind::Type(ty) => return self.written_type(ty).map(Term::Type),
            ExprKind::Tuple(items) => return self.container("AsTuple", items, span),
            ExprKind::List(items) => return self.container("AsList", items, span),
            ExprKind::Struct(members) => return self.structure(members, span),
            ExprKind::Lambda(lambda) => return Ok(self.closure(lambda)),
            ExprKind::Member { base, member } => return self.member(base, member),
            ExprKind::Index { base, index } => return self.index(base, index),
            ExprKind::Call(call) => return self.call(call, span),
            ExprKind::Subquery(query) => return self.query(query),
            ExprKind::Case {
                subject,
                branches,
                otherwise,
            } => return self.case(subject.as_deref(), branches, otherwise),
            ExprKind::Set(items) => operators::set(&self.exprs(items)?)?,
            ExprKind::Dict(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, payload)| Ok((self.expr(key)?, self.expr(payload)?)));
                operators::dict(&entries.collect::<Result<Vec<_>>>()?)?
            }
            ExprKind::Unary { op, operand } => self.unary(*op, operand)?,
            ExprKind::Binary { op, left, right } => {
                binary(*op, &self.expr(left)?, &self.expr(right)?, self.pragmas())?
            }
            ExprKind::Logical { op, operands } => {
                let operands = operands.iter().map(|operand| self.condition(operand));
                logical(*op, &operands.collect::<Result<Vec<_>>>()?)?
            }
            ExprKind::Cast { value, target } => {
                functions::cast(&self.expr(value)?, &self.written_type(target)?)?
            }
            ExprKind::Bitcast { value, target } => {
                functions::bitcast(&self.expr(value)?, &self.written_type(target)?)?
            }
            ExprKind::Like {
                op,
                negated,
                value,
                pattern,
                escape,
            } => {
                let (value, pattern, escape) = (
                    self.expr(value)?,
                    self.expr(pattern)?,
                    self.exprs(escape.as_deref())?,
                );
                negate_if(
                    *negated,
                    operators::like(self, *op, &value, &pattern, escape.first())?,
                )?
            }
            ExprKind::In {
                negated,
                value,
                collection,
            } => {
                let value = self.expr(value)?;
                negate_if(*negated, self.membership(&value, collection)?)?
            }
            ExprKind::Between {
                negated,
                symmetric,
                value,
                low,
                high,
            } => {
                let (value, low, high) = (self.expr(value)?, self.expr(low)?, self.expr(high)?);
                let mut ranges = vec![self.between(&value, &low, &high)?];
                if *symmetric {
                    ranges.push(self.between(&value, &high, &low)?);
                }
                negate_if(*negated, Expr::or(ranges))?
            }
            ExprKind::IsNull { negated, value } => {
                negate_if(*negated, operators::is_null(&self.expr(value)?)?)?
            }
            ExprKind::Exists(query) => self.relation(query)?.exists()?,
            ExprKind::Json(call) => self.json(call)?,
        }))
    }

    fn container(&mut self, function: &str, items: &[ast::Expr], span: &Span) -> Result<Term> {
        let items = self.terms(items)?;
        self.builtin(function, items, span)
    }

    fn structure(&mut self, members: &[(Label, ast::Expr)], span: &Span) -> Result<Term> {
        let named = members
            .iter()
            .map(|(name, value)| Ok((Arc::from(self.label(name)?), self.term(value)?)));
        let named = named.collect::<Result<_>>()?;
        self.call_builtin(
            "AsStruct",
            functions::Arguments {
                positional: Vec::new(),
                named,
                span: span.clone(),
            },
        )
    }

    fn unary(&mut self, op: UnaryOp, operand: &ast::Expr) -> Result<Expr> {
        if let (UnaryOp::Minus, ExprKind::Literal(Literal::Integer { magnitude, suffix })) =
            (op, &operand.kind)
            && literal::is_signed(*suffix)
        {
            return literal::integer(-i128::from(*magnitude), *suffix);
        }
        let operand = self.expr(operand)?;
        let is_checked = op == UnaryOp::Minus && self.pragmas().checked_ops;
        let checked = is_checked
            .then(|| operators::checked_negate(&operand))
            .flatten();
        checked.map_or_else(|| operators::unary(op, &operand), Ok)
    }

    fn between(&self, value: &Expr, low: &Expr, high: &Expr) -> Result<Expr> {
        let above = binary(BinaryOp::GreaterOrEqual, value, low, self.pragmas())?;
        logical(
            LogicalOp::And,
            &[
                above,
                binary(BinaryOp::LessOrEqual, value, high, self.pragmas())?,
            ],
        )
    }

    fn case(
        &mut self,
        subject: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: &ast::Expr,
    ) -> Result<Term> {
        let subject = self.exprs(subject)?;
        let mut checked = Vec::new();
        for (when, then) in branches {
            let condition = match subject.first() {
                Some(subject) => {
                    binary(BinaryOp::Equal, subject, &self.expr(when)?, self.pragmas())
                }
                None => self.condition(when),
            };
            checked.push((
                condition.map_err(|error| error.at(&when.span))?,
                self.term(then)?,
            ));
        }
        let otherwise = self.term(otherwise)?;
        self.choose(checked, otherwise)
    }

    fn membership(&mut self, value: &Expr, collection: &Collection) -> Result<Expr> {
        // Where the first reading is a type error, the second is what the writer meant.
        let (first, second) = match collection {
            Collection::Items(items) => {
                if let [only] = &items[..]
                    && matches!(only.kind, ExprKind::Variable(_))
                    && self.term(only)?.downcast::<Relation>().is_some()
                {
                    let warning = Diagnostic::warning(
                        "in parentheses the subquery stands for one value, not for all its rows",
                    );
                    self.warn(
                        SCALAR_SUBQUERY_AFTER_IN,
                        warning
                            .hint(format!("write IN {}", only.span.text()))
                            .at(&only.span),
                    )?;
                }
                let items = self.exprs(items)?;
                let only = Some(&items)
                    .filter(|items| items.len() == 1)
                    .map(|items| items[0].clone());
                (Expr::tuple(items), only)
            }
            Collection::Value(collection) => match self.term(collection)? {
                ref term if let Some(rows) = term.downcast::<Relation>() => {
                    (rows.items(), self.value(term.clone()).ok())
                }
                term => (
                    self.value(term)
                        .map_err(|error| error.at(&collection.span))?,
                    None,
                ),
            },
        };
        let contains = |collection: &Expr| operators::contains(value, collection, self.pragmas());
        contains(&first).or_else(|error| {
            second
                .and_then(|second| contains(&second).ok())
                .ok_or(error)
        })
    }

    fn member(&mut self, base: &ast::Expr, member: &Label) -> Result<Term> {
        let name = self.label(member)?;
        let placed = |error: Diagnostic| error.at(member.span());
        if let ExprKind::Identifier(table) = &base.kind
            && self.stored_argument(&table.text)?.is_none()
            && let Some(column) = self.qualified_column(table, &name, member.span())?
        {
            return Ok(column.into());
        }
        let base = match (self.term(base)?, &base.kind) {
            (Term::Bundle(bundle), _) => return bundle_part(&bundle, &name).map_err(placed),
            (Term::Type(_), ExprKind::Identifier(name)) => return Err(self.unknown_column(name)),
            (term, _) => self.value(term)?,
        };
        self.part_of(&base, &name).map(Term::Value).map_err(placed)
    }

    fn part_of(&mut self, base: &Expr, name: &str) -> Result<Expr> {
        match base.ty().required() {
            Type::Variant(_) => variants::alternative(base, name),
            Type::Struct(_) | Type::Tuple(_) | Type::Null => part(base, name),
            Type::Dict(..) | Type::EmptyDict => operators::index(base, &Expr::string(name)),
            other => documents::member(base, &Expr::string(name))
                .unwrap_or_else(|| bail!("a value of type {other} has no members")),
        }
    }

    fn index(&mut self, base: &ast::Expr, index: &ast::Expr) -> Result<Term> {
        match self.term(base)? {
            Term::Bundle(bundle) => bundle_part(&bundle, &self.computed_text(index)?),
            base => {
                let (base, key) = (self.value(base)?, self.expr(index)?);
                documents::member(&base, &key)
                    .unwrap_or_else(|| operators::index(&base, &key))
                    .map(Term::Value)
            }
        }
    }
}

impl TypeNames for Checker {
    fn computed_type(&mut self, expr: &ast::Expr) -> Result<Type> {
        match self.term(expr)? {
            Term::Type(ty) => Ok(ty),
            Term::Value(value) if *value.ty() == Type::Null => Ok(Type::Null),
            other => Err(Diagnostic::invalid(format!(
                "expected a type, found {}",
                other.describe()
            ))
            .at(&expr.span)),
        }
    }

    fn computed_text(&mut self, expr: &ast::Expr) -> Result<String> {
        let value = self.expr(expr)?;
        let ty = value.ty().required();
        let text = match self.constant(&value) {
            Ok(Value::Int(number)) if ty.is_integer() => Ok(number.to_string()),
            Ok(_) if !ty.is_text() && !ty.is_integer() => {
                Err(functions::expected("a string", value.ty()))
            }
            known => known.and_then(|text| text_of(&text)),
        };
        text.map_err(|error| error.at(&expr.span))
    }
}

pub(super) fn text_of(value: &Value) -> Result<String> {
    match (value, value.as_str()) {
        (_, Some(text)) => Ok(text.into()),
        (Value::Null, _) => bail!("a name cannot be NULL"),
        _ => bail!("a name must be UTF-8 text"),
    }
}

fn negate_if(negated: bool, condition: Expr) -> Result<Expr> {
    if negated {
        not(&condition)
    } else {
        Ok(condition)
    }
}

fn bundle_part(bundle: &Bundle, label: &str) -> Result<Term> {
    let found = match bundle {
        Bundle::List(items) | Bundle::Tuple(items) => {
            label.parse().ok().and_then(|index: usize| items.get(index))
        }
        Bundle::Struct(members) => members
            .iter()
            .find(|(name, _)| **name == *label)
            .map(|(_, term)| term),
    };
    found
        .cloned()
        .ok_or_else(|| Diagnostic::invalid(format!("there is no member `{label}`")))
}

fn within_limits(term: Term, span: &Span) -> Result<Term> {
    let ty = match &term {
        Term::Type(ty) => ty,
        Term::Value(value) if value.height() > MAX_HEIGHT => {
            bail!(
                "the expression is nested more than {MAX_HEIGHT} levels deep once its names and calls are expanded"
            )
        }
        Term::Value(value) => {
            value.locate(span);
            value.ty()
        }
        _ => return Ok(term),
    };
    if !is_modest(ty, MAX_TYPE_DEPTH, &mut { MAX_TYPE_PARTS }) {
        bail!(
            "a type can have at most {MAX_TYPE_PARTS} parts, nested {MAX_TYPE_DEPTH} levels deep"
        );
    }
    Ok(term)
}

fn is_modest(ty: &Type, depth: usize, parts_left: &mut usize) -> bool {
    *parts_left = parts_left.saturating_sub(1);
    depth > 0
        && *parts_left > 0
        && ty
            .parts()
            .iter()
            .all(|part| is_modest(part, depth - 1, parts_left))
}
