//! The one walk and the one rewrite over expressions. Each visits a shared node once.

use hashbrown::HashSet;

use super::{Expr, Fingerprint, FingerprintMap, Lambda, Op, Variable};
use crate::with_stack;

impl Expr {
    /// Calls `enter` on each node, parents first, going below those for which it returns true.
    pub fn walk<'a>(
        roots: impl IntoIterator<Item = &'a Self>,
        mut enter: impl FnMut(&'a Self) -> bool,
    ) {
        // Equal nodes that were built apart are both visited: each has its own stored value.
        let mut seen = HashSet::new();
        let mut pending: Vec<_> = roots.into_iter().collect();
        while let Some(expr) = pending.pop() {
            if seen.insert(std::ptr::from_ref(expr.op())) && enter(expr) {
                pending.extend(expr.args());
                pending.extend(expr.lambdas().iter().map(|lambda| &lambda.body));
            }
        }
    }

    /// The subqueries that must be run before `exprs` can be evaluated.
    pub fn pending_subqueries<'a>(exprs: impl IntoIterator<Item = &'a Self>) -> Vec<&'a Self> {
        let mut found = Vec::new();
        Self::walk(
            exprs.into_iter().filter(|expr| expr.has_subquery()),
            |expr| {
                let pending = expr.has_subquery() && expr.stored_value().get().is_none();
                if pending && matches!(expr.op(), Op::Subquery(..)) {
                    found.push(expr);
                }
                pending
            },
        );
        found
    }

    /// The operands of nested ANDs, in order.
    pub fn conjuncts(&self) -> Vec<Self> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![self], HashSet::new());
        while let Some(expr) = pending.pop() {
            match expr.op() {
                _ if !seen.insert(expr.id()) => {}
                Op::And => pending.extend(expr.args().iter().rev()),
                _ => found.push(expr.clone()),
            }
        }
        found
    }

    /// Whether it reads no variables but these.
    pub fn reads_only(&self, variables: &VariableSet) -> bool {
        self.variables().iter().all(|id| variables.contains(id))
    }

    /// The variable that it is, whatever type it is labelled with.
    pub fn underlying_variable(&self) -> Option<Variable> {
        match self.op() {
            Op::Relabel => self.args()[0].as_variable(),
            _ => self.as_variable(),
        }
    }
}

pub type VariableSet = HashSet<Fingerprint>;

pub fn variable_set<'a>(variables: impl IntoIterator<Item = &'a Variable>) -> VariableSet {
    variables.into_iter().map(Variable::id).collect()
}

/// Replaces given nodes, such as variables, by other expressions of the same type.
#[derive(Default)]
pub struct Substitution {
    results: FingerprintMap<Expr>,
    /// Closed expressions are searched only if one is to be replaced.
    replaces_closed: bool,
}

impl Substitution {
    pub fn new(pairs: impl IntoIterator<Item = (Expr, Expr)>) -> Self {
        let mut substitution = Self::default();
        for (from, to) in pairs {
            substitution.replaces_closed |= from.is_closed();
            substitution.results.insert(from.id(), to);
        }
        substitution
    }

    pub fn apply(&mut self, expr: &Expr) -> Expr {
        if let Some(known) = self.results.get(&expr.id()) {
            return known.clone();
        }
        if expr.is_closed() && !self.replaces_closed {
            return expr.clone();
        }
        let result = with_stack(|| self.rebuild(expr));
        self.results.insert(expr.id(), result.clone());
        result
    }

    pub fn apply_lambda(&mut self, lambda: &Lambda) -> Lambda {
        let (parameters, body) = (lambda.parameters.clone(), self.apply(&lambda.body));
        Lambda { parameters, body }
    }

    fn rebuild(&mut self, expr: &Expr) -> Expr {
        let args: Vec<_> = expr.args().iter().map(|arg| self.apply(arg)).collect();
        let lambdas: Vec<_> = expr
            .lambdas()
            .iter()
            .map(|l| self.apply_lambda(l))
            .collect();
        if args == expr.args() && Fingerprint::of(&lambdas) == Fingerprint::of(expr.lambdas()) {
            return expr.clone();
        }
        let ty = expr.ty().clone();
        let rebuilt = match expr.op() {
            Op::Field(index) => args[0].form_field(*index, ty),
            Op::Relabel => args[0].relabel(ty),
            op => Expr::assemble(op.clone(), args, lambdas, ty),
        };
        if let Some(span) = expr.span() {
            rebuilt.locate(span);
        }
        rebuilt
    }
}
