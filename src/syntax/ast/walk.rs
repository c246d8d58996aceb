//! The expressions directly inside an expression.

use super::{Collection, Expr, ExprKind, JsonFallback, Label};

impl Expr {
    /// In written order. Subqueries and types are not looked into.
    pub fn children(&self) -> Vec<&Self> {
        use ExprKind::*;
        match &self.kind {
            Literal(_) | Identifier(_) | Variable(_) | Qualified { .. } => Vec::new(),
            Type(_) | Exists(_) | Subquery(_) => Vec::new(),
            Tuple(items) | List(items) | Set(items) => items.iter().collect(),
            Logical { operands, .. } => operands.iter().collect(),
            Struct(members) => (members.iter())
                .flat_map(|(name, value)| computed(name).into_iter().chain([value]))
                .collect(),
            Dict(entries) => entries.iter().flat_map(|(k, v)| [k, v]).collect(),
            Lambda(lambda) => {
                let values = lambda.bindings().map(|binding| &*binding.value);
                values.chain([&lambda.result]).collect()
            }
            Member { base, member } => [&**base].into_iter().chain(computed(member)).collect(),
            Index { base, index } => vec![base, index],
            Call(call) => {
                let mut all = vec![&call.callee];
                all.extend(call.arguments.iter().map(|argument| &argument.expr));
                if let Some(window) = &call.over {
                    all.extend(window.partition_by.iter().map(|key| &key.expr));
                    all.extend(window.order_by.iter().map(|key| &key.expr));
                }
                all
            }
            Unary { operand, .. } => vec![operand],
            Binary { left, right, .. } => vec![left, right],
            Cast { value, .. } | Bitcast { value, .. } | IsNull { value, .. } => vec![value],
            Case {
                subject,
                branches,
                otherwise,
            } => (subject.as_deref().into_iter())
                .chain(branches.iter().flat_map(|(when, then)| [when, then]))
                .chain([&**otherwise])
                .collect(),
            Like {
                value,
                pattern,
                escape,
                ..
            } => ([&**value, pattern].into_iter().chain(escape.as_deref())).collect(),
            In {
                value, collection, ..
            } => match collection {
                Collection::Items(items) => [&**value].into_iter().chain(items).collect(),
                Collection::Value(whole) => vec![value, whole],
            },
            Between {
                value, low, high, ..
            } => vec![value, low, high],
            Json(call) => {
                let mut all = vec![&call.json];
                all.extend(call.passing.iter().map(|(_, value)| value));
                for fallback in [&call.on_empty, &call.on_error] {
                    if let Some(JsonFallback::Default(value)) = fallback {
                        all.push(value);
                    }
                }
                all
            }
        }
    }
}

fn computed(label: &Label) -> Option<&Expr> {
    match label {
        Label::Fixed(_) => None,
        Label::Computed(expr) => Some(expr),
    }
}

impl super::Lambda {
    pub fn bindings(&self) -> impl Iterator<Item = &super::Binding> {
        self.statements
            .iter()
            .filter_map(|statement| match &statement.kind {
                super::StatementKind::Bind(binding) => Some(binding),
                _ => None,
            })
    }
}
