//! Turns a function's example into a query over a table. `benches/functions.rs` uses it too.

use std::ops::Range;

use yql::functions::{Body, Example, Function};
use yql::syntax::ast::{self, ExprKind, QueryBody, SelectItem, StatementKind};
use yql::syntax::{Keyword, Source, Symbol, TokenKind, parse_script, tokenize};

/// What an example reads.
pub enum Input {
    /// Only what it spells out as the arguments of its function.
    Arguments(Template),
    /// The columns `n` and `s`, of a table that the example leaves unnamed.
    Groups,
    Windows,
    /// Its own FROM.
    Table,
}

/// An expression, and where in it the arguments of the function are.
pub struct Template {
    text: &'static str,
    arguments: Vec<Range<usize>>,
}

impl Input {
    pub fn of(function: &Function, example: &Example) -> Self {
        let tokens = tokenize(example.query);
        match function.body {
            _ if tokens
                .iter()
                .any(|token| token.kind == Keyword::From.into()) =>
            {
                Self::Table
            }
            Body::Aggregate(..) => Self::Groups,
            Body::Window(..) => Self::Windows,
            _ => Self::Arguments(Template::new(function, example.query)),
        }
    }
}

impl Template {
    fn new(function: &Function, text: &'static str) -> Self {
        let mut arguments = Vec::new();
        if let Some(call) = first_call(function, text) {
            const SELECT: &str = "SELECT ";
            let script = Source::new("call", format!("{SELECT}{}", &text[call.clone()]));
            let statement = parse_script(script).unwrap().remove(0);
            let place = |offset| offset - SELECT.len() + call.start;
            let mut expr = only_item(&statement);
            // `Re2::Grep(pattern)(text)` has two lists of arguments.
            while let ExprKind::Call(call) = &expr.kind {
                let spans = call.arguments.iter().map(|each| each.expr.span.range());
                arguments.extend(spans.map(|span| place(span.start)..place(span.end)));
                expr = &call.callee;
            }
        }
        arguments.sort_by_key(|argument| argument.start);
        Self { text, arguments }
    }

    /// The arguments that `accepts` lets be columns. The others are types, lambdas, or values
    /// that must be known before the query runs.
    pub fn columns(&self, mut accepts: impl FnMut(&[usize]) -> bool) -> Vec<usize> {
        let mut columns: Vec<_> = (0..self.arguments.len()).collect();
        if accepts(&columns) {
            return columns;
        }
        columns.clear();
        for argument in 0..self.arguments.len() {
            columns.push(argument);
            if !accepts(&columns) {
                columns.pop();
            }
        }
        columns
    }

    pub fn argument(&self, index: usize) -> &str {
        &self.text[self.arguments[index].clone()]
    }

    /// The expression with other text for some arguments, which are in ascending order.
    pub fn replacing(&self, indices: &[usize], by: impl Fn(usize) -> String) -> String {
        let mut text = self.text.to_string();
        for &index in indices.iter().rev() {
            text.replace_range(self.arguments[index].clone(), &by(index));
        }
        text
    }

    /// The expression with these arguments read from a [`row`](Self::row).
    pub fn over_columns(&self, columns: &[usize]) -> String {
        self.replacing(columns, |index| format!("a{index}"))
    }

    /// A struct with a member for each of these arguments.
    pub fn row(columns: &[usize], value: impl Fn(usize) -> String) -> String {
        let member = |&index: &usize| format!("a{index}: {}, ", value(index));
        format!(
            "<|{}id: 0|>",
            columns.iter().map(member).collect::<String>()
        )
    }
}

/// From the function's name to the last of the parentheses that follow it.
fn first_call(function: &Function, text: &str) -> Option<Range<usize>> {
    let tokens = tokenize(text);
    let is = |index: usize, symbol: Symbol| {
        let kind = tokens.get(index).map(|token| token.kind);
        kind == Some(TokenKind::Symbol(symbol))
    };
    let name_before = |index: usize| {
        let first = match index >= 3 && is(index - 2, Symbol::DoubleColon) {
            true => index - 3,
            false => index - 1,
        };
        tokens[first].range.start..tokens[index].range.start
    };
    let open = (1..tokens.len()).find(|&index| {
        is(index, Symbol::OpenParen) && function.names.contains(&&text[name_before(index)])
    })?;
    let mut depth = 0;
    let close = (open..tokens.len()).find(|&index| {
        depth += i32::from(is(index, Symbol::OpenParen)) - i32::from(is(index, Symbol::CloseParen));
        depth == 0 && !is(index + 1, Symbol::OpenParen)
    })?;
    Some(name_before(open).start..tokens[close].range.end)
}

fn only_item(statement: &ast::Statement) -> &ast::Expr {
    match &statement.kind {
        StatementKind::Query { query, .. }
            if let QueryBody::Select(select) = &query.body
                && let [SelectItem::Expr(item)] = &select.items[..] =>
        {
            &item.expr
        }
        _ => unreachable!("a call is one item of SELECT"),
    }
}
