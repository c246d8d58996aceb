//! Typed scalar expressions. They form a graph: a `$name` used twice is one node.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use super::{Fingerprint, Plan, Routine};
use crate::Span;
use crate::columns::Column;
use crate::types::{Member, Type, Value};

/// An expression. The constructors trust their caller to have checked the types.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    op: Op,
    args: Vec<Expr>,
    lambdas: Vec<Lambda>,
    ty: Type,
    id: Fingerprint,
    /// The variables that it reads and does not bind, sorted.
    variables: Arc<[Fingerprint]>,
    effects: Effects,
    height: u32,
    span: OnceLock<Span>,
    value: OnceLock<Column>,
}

#[derive(Clone, Hash)]
pub enum Op {
    Constant(Value),
    /// A column, or a lambda's parameter.
    Variable(Fingerprint),
    /// A tuple or struct of the arguments.
    Record,
    /// A field of the argument's column form.
    Field(usize),
    /// The argument's column, unchanged, under another type of the same form.
    Relabel,
    /// Three-valued, over Bool or Bool? arguments; each sees only the rows still undecided.
    And,
    Or,
    /// Conditions and results in turn, then the result for the rows left.
    Case,
    /// The first argument that is not NULL; all are in the column form of the result.
    Coalesce,
    /// The last argument where no other is NULL, else NULL. It sees only those rows.
    Present,
    Call(Routine),
    /// The engine runs the plan and stores the node's value before evaluating it.
    Subquery(SubqueryKind, Plan),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubqueryKind {
    /// The value in the first row, or NULL.
    Scalar,
    /// A list of the values in all rows.
    List,
}

/// What an expression, or any part of it, does besides giving a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Effects {
    pub can_fail: bool,
    pub costly: bool,
    pub volatile: bool,
    pub has_subquery: bool,
}

/// A column of a plan, or a parameter of a lambda. Each is distinct from all others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variable(Expr);

/// A body that a kernel evaluates over columns of arguments. It may read outer variables too.
#[derive(Clone, Hash)]
pub struct Lambda {
    pub parameters: Vec<Variable>,
    pub body: Expr,
}

impl Variable {
    pub fn new(ty: Type) -> Self {
        Self(Expr::new(
            Op::Variable(Fingerprint::unique()),
            Vec::new(),
            ty,
        ))
    }

    pub fn expr(&self) -> Expr {
        self.0.clone()
    }

    pub fn ty(&self) -> &Type {
        self.0.ty()
    }

    pub fn id(&self) -> Fingerprint {
        self.0.id()
    }
}

impl Expr {
    pub fn constant(ty: Type, value: Value) -> Self {
        Self::new(Op::Constant(value), Vec::new(), ty)
    }

    /// The literal `NULL`.
    pub fn null() -> Self {
        Self::constant(Type::Null, Value::Null)
    }

    pub fn void() -> Self {
        Self::constant(Type::Void, Value::UNIT)
    }

    pub fn bool(value: bool) -> Self {
        Self::constant(Type::Bool, Value::Bool(value))
    }

    pub fn integer(ty: Type, value: impl Into<i128>) -> Self {
        Self::constant(ty, Value::Int(value.into()))
    }

    pub fn string(text: impl Into<Vec<u8>>) -> Self {
        Self::constant(Type::String, Value::Bytes(text.into()))
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        Self::record(
            Type::tuple(items.iter().map(|item| item.ty().clone())),
            items,
        )
    }

    /// A struct of members with distinct names, in any order.
    pub fn structure(members: impl IntoIterator<Item = (Arc<str>, Self)>) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_by(|a, b| a.0.cmp(&b.0));
        let types = members
            .iter()
            .map(|(name, value)| Member::new(name.clone(), value.ty().clone()));
        let ty = Type::Struct(types.collect());
        Self::record(ty, members.into_iter().map(|(_, value)| value).collect())
    }

    /// A value of any type whose column form is these fields.
    pub fn record(ty: Type, fields: Vec<Self>) -> Self {
        let constants = fields.iter().map(|field| field.as_constant().cloned());
        match constants.collect() {
            Some(values) => Self::constant(ty, Value::record(values)),
            None => Self::new(Op::Record, fields, ty),
        }
    }

    /// A field of a tuple or struct that is not Optional.
    pub fn field(&self, index: usize) -> Self {
        let ty = match self.ty().untagged() {
            Type::Struct(members) => &members[index].ty,
            other => other.parts()[index],
        };
        self.form_field(index, ty.clone())
    }

    /// A field of the column form, which has the given type.
    pub fn form_field(&self, index: usize, ty: Type) -> Self {
        match self.op() {
            Op::Record => self.args()[index].relabel(ty),
            Op::Constant(Value::Fields(fields)) => Self::constant(ty, fields[index].clone()),
            _ => Self::new(Op::Field(index), vec![self.clone()], ty),
        }
    }

    /// The same column under another type, which must have the same column form.
    pub fn relabel(&self, ty: Type) -> Self {
        match self.op() {
            _ if *self.ty() == ty => self.clone(),
            Op::Constant(value) => Self::constant(ty, value.clone()),
            Op::Relabel => self.args()[0].relabel(ty),
            _ => Self::new(Op::Relabel, vec![self.clone()], ty),
        }
    }

    /// `Just(self)`.
    pub fn just(&self) -> Self {
        let ty = self.ty().clone().optional();
        if self.ty().is_nullable() {
            Self::record(ty, vec![self.clone()])
        } else {
            self.relabel(ty)
        }
    }

    /// `Just(self)`, unless it is Optional or NULL already.
    pub fn or_null(&self) -> Self {
        match self.ty() {
            Type::Optional(_) | Type::Null => self.clone(),
            _ => self.just(),
        }
    }

    /// Removes one Optional, if any. The result must be evaluated only on rows that are not NULL.
    pub fn assume_present(&self) -> Self {
        match self.ty() {
            Type::Optional(item) if item.is_nullable() => self.form_field(0, (**item).clone()),
            ty => self.relabel(ty.required().clone()),
        }
    }

    /// Applies `body` to values with their Optional removed; the result is NULL where one of
    /// them is. An Optional result of `body` is not wrapped again. This is YQL's AutoMap.
    pub fn lift<E>(
        values: &[Self],
        body: impl FnOnce(&[Self]) -> Result<Self, E>,
    ) -> Result<Self, E> {
        if values.iter().any(|value| *value.ty() == Type::Null) {
            return Ok(Self::null());
        }
        let result = body(&values.iter().map(Self::assume_present).collect::<Vec<_>>())?;
        let optional = values.iter().filter(|value| value.ty().is_optional());
        let mut args: Vec<_> = optional.cloned().collect();
        if args.is_empty() {
            return Ok(result);
        }
        let result = result.or_null();
        let ty = result.ty().clone();
        args.push(result);
        Ok(Self::new(Op::Present, args, ty))
    }

    /// AND of Bool or Bool? operands; true for none.
    pub fn and(operands: Vec<Self>) -> Self {
        Self::logical(Op::And, operands)
    }

    /// OR of Bool or Bool? operands; false for none.
    pub fn or(operands: Vec<Self>) -> Self {
        Self::logical(Op::Or, operands)
    }

    fn logical(op: Op, mut operands: Vec<Self>) -> Self {
        match operands.len() {
            0 => Self::bool(matches!(op, Op::And)),
            1 => operands.remove(0),
            _ if operands.iter().all(|operand| *operand.ty() == Type::Bool) => {
                Self::new(op, operands, Type::Bool)
            }
            _ => Self::new(op, operands, Type::Bool.optional()),
        }
    }

    /// The result of the first true condition. All results have the type of `otherwise`.
    pub fn case(branches: Vec<(Self, Self)>, otherwise: Self) -> Self {
        let ty = otherwise.ty().clone();
        let pairs = branches
            .into_iter()
            .flat_map(|(condition, result)| [condition, result]);
        Self::new(Op::Case, pairs.chain([otherwise]).collect(), ty)
    }

    /// The first value that is not NULL. The last has the result's type `T`, and the others `T?`
    /// or, if `T` is itself Optional, `T`.
    pub fn coalesce(values: Vec<Self>, last: Self) -> Self {
        let ty = last.ty().clone();
        Self::new(Op::Coalesce, values.into_iter().chain([last]).collect(), ty)
    }

    /// A plan with one column, as a value.
    pub fn subquery(kind: SubqueryKind, plan: Plan) -> Self {
        let column = plan.columns()[0].ty().clone();
        let ty = match kind {
            SubqueryKind::Scalar => column.or_null(),
            SubqueryKind::List => Type::list(column),
        };
        Self::new(Op::Subquery(kind, plan), Vec::new(), ty)
    }

    fn new(op: Op, args: Vec<Self>, ty: Type) -> Self {
        Self::assemble(op, args, Vec::new(), ty)
    }

    pub(super) fn assemble(op: Op, args: Vec<Self>, lambdas: Vec<Lambda>, ty: Type) -> Self {
        let mut effects = match &op {
            Op::Call(routine) => routine.effects,
            _ => Effects::default(),
        };
        effects.has_subquery = matches!(op, Op::Subquery(..));
        let mut height = 0;
        for part in args.iter().chain(lambdas.iter().map(|lambda| &lambda.body)) {
            effects.can_fail |= part.can_fail();
            effects.costly |= part.is_costly();
            effects.volatile |= part.is_volatile();
            effects.has_subquery |= part.has_subquery();
            height = height.max(part.height());
        }
        let (id, variables) = match op {
            Op::Variable(id) => (id, [id].into()),
            _ => (
                Fingerprint::of((&op, &args, &lambdas, &ty)),
                free_variables(&args, &lambdas),
            ),
        };
        Self(Arc::new(Node {
            op,
            args,
            lambdas,
            ty,
            id,
            variables,
            effects,
            height: height + 1,
            span: OnceLock::new(),
            value: OnceLock::new(),
        }))
    }

    pub fn op(&self) -> &Op {
        &self.0.op
    }

    pub fn args(&self) -> &[Self] {
        &self.0.args
    }

    pub fn lambdas(&self) -> &[Lambda] {
        &self.0.lambdas
    }

    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub fn id(&self) -> Fingerprint {
        self.0.id
    }

    pub fn height(&self) -> u32 {
        self.0.height
    }

    /// The value of a literal. To compute any closed expression, ask the checker's context.
    pub fn as_constant(&self) -> Option<&Value> {
        match self.op() {
            Op::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_variable(&self) -> Option<Variable> {
        matches!(self.op(), Op::Variable(_)).then(|| Variable(self.clone()))
    }

    /// The ids of the variables that it reads.
    pub fn variables(&self) -> &[Fingerprint] {
        &self.0.variables
    }

    /// Whether it reads no variable. It is then computed once, as a column of one row.
    pub fn is_closed(&self) -> bool {
        self.0.variables.is_empty()
    }

    /// Whether it must see only the rows that the query gives it.
    pub fn can_fail(&self) -> bool {
        self.0.effects.can_fail
    }

    /// Whether sparing it some rows is worth the cost of picking out the others.
    pub fn is_costly(&self) -> bool {
        self.0.effects.costly && !self.is_closed()
    }

    /// Whether evaluating it twice on one row may give two values.
    pub fn is_volatile(&self) -> bool {
        self.0.effects.volatile && !self.is_closed()
    }

    /// Whether another run of the script may give it another value, even if it is closed.
    pub fn has_volatile_part(&self) -> bool {
        self.0.effects.volatile
    }

    pub fn has_subquery(&self) -> bool {
        self.0.effects.has_subquery
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.span.get()
    }

    /// Records where it was written, for errors at run time. The first place recorded stays.
    pub fn locate(&self, span: &Span) {
        self.0.span.get_or_init(|| span.clone());
    }

    /// Where the value of a closed expression is kept once computed.
    pub fn stored_value(&self) -> &OnceLock<Column> {
        &self.0.value
    }
}

fn free_variables(args: &[Expr], lambdas: &[Lambda]) -> Arc<[Fingerprint]> {
    if let ([only], []) = (args, lambdas) {
        return only.0.variables.clone();
    }
    let mut variables: Vec<_> = args.iter().flat_map(Expr::variables).copied().collect();
    variables.extend(lambdas.iter().flat_map(Lambda::captured));
    variables.sort_unstable();
    variables.dedup();
    variables.into()
}

impl Lambda {
    /// The outer variables that the body reads.
    pub fn captured(&self) -> impl Iterator<Item = Fingerprint> + '_ {
        let outer = |id: &Fingerprint| self.parameters.iter().all(|p| p.id() != *id);
        self.body.variables().iter().copied().filter(outer)
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}
