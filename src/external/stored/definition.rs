//! One stored function: its text, and the rule that its body reads only its parameters.

use std::sync::Arc;

use crate::syntax::ast::{CreateFunction, Expr, ExprKind, Name, StatementKind};
use crate::syntax::{Source, Symbol, TokenKind, is_ansi, parse_script, tokenize};
use crate::types::Type;
use crate::{Diagnostic, Result, bail, with_stack};

pub struct StoredFunction {
    pub parameters: Vec<Name>,
    pub body: Expr,
    /// The contents of its file.
    pub source: Arc<Source>,
}

impl StoredFunction {
    pub fn new(create: &CreateFunction) -> Result<Self> {
        check_closed(&create.body, &create.parameters, &mut Vec::new())?;
        let name = &create.name;
        let parameters: Vec<_> = create.parameters.iter().map(|p| p.span.text()).collect();
        let parameters = match parameters[..] {
            [only] => only.to_owned(),
            _ => format!("({})", parameters.join(", ")),
        };
        let directive = match is_ansi(&name.span.source().text) {
            true => "--!ansi_lexer\n",
            false => "",
        };
        let (written, body) = (name.span.text(), spelled(&create.body));
        let text = format!("{directive}CREATE FUNCTION {written} AS {parameters} -> {body}\n");
        Self::parse(Source::new(format!("<function {name}>"), text), &name.text)
    }

    pub(super) fn parse(source: Arc<Source>, name: &str) -> Result<Self> {
        let mut statements = parse_script(source.clone())?.into_iter();
        let create = match (statements.next().map(|only| only.kind), statements.next()) {
            (Some(StatementKind::CreateFunction(create)), None) if create.name.text == name => {
                create
            }
            _ => bail!("{}: it must hold only CREATE FUNCTION {name}", source.name),
        };
        check_closed(&create.body, &create.parameters, &mut Vec::new())?;
        Ok(Self {
            parameters: create.parameters,
            body: create.body,
            source,
        })
    }

    pub fn create_query(&self) -> &str {
        self.source.text.trim_end()
    }

    /// Every name in the body that an opening parenthesis follows, in subqueries too.
    pub fn callees(&self) -> Vec<&str> {
        let text = &self.source.text;
        let mut tokens = tokenize(text);
        tokens.retain(|token| token.kind != TokenKind::Comment);
        let calls = tokens.array_windows().filter(|[before, name, after]| {
            self.body.span.range().contains(&name.range.start)
                && before.kind != Symbol::DoubleColon.into()
                && after.kind == Symbol::OpenParen.into()
        });
        let names = calls.map(|[_, name, _]| &text[name.range.clone()]);
        names.map(|name| name.trim_matches(['`', '"'])).collect()
    }
}

/// Refuses an identifier that is no parameter, and a `$name` that no lambda around it defines.
fn check_closed<'a>(expr: &'a Expr, parameters: &[Name], bound: &mut Vec<&'a str>) -> Result<()> {
    let (mut children, outer) = (expr.children(), bound.len());
    let is_parameter = |name: &Name| parameters.iter().any(|known| known.text == name.text);
    match &expr.kind {
        ExprKind::Identifier(name) if !is_parameter(name) && Type::named(&name.text).is_none() => {
            let error = Diagnostic::invalid(format!("`{name}` is not a parameter of the function"));
            let known = parameters.iter().map(|known| &known.text);
            return Err(error.suggest(&name.text, known).at(&name.span));
        }
        ExprKind::Variable(name) if !bound.contains(&&*name.text) => {
            let message =
                format!("a stored function outlives the script, so it cannot use `${name}`");
            return Err(Diagnostic::invalid(message).at(&name.span));
        }
        ExprKind::Call(call) if matches!(call.callee.kind, ExprKind::Identifier(_)) => {
            children.remove(0);
        }
        ExprKind::Lambda(lambda) => {
            let own = lambda.parameters.iter().map(|parameter| &parameter.name);
            let own = own.chain(lambda.bindings().flat_map(|binding| &binding.names));
            bound.extend(own.map(|name| &*name.text));
        }
        _ => {}
    }
    for child in children {
        with_stack(|| check_closed(child, parameters, bound))?;
    }
    bound.truncate(outer);
    Ok(())
}

/// The expression with each operation in parentheses, as ClickHouse shows it.
fn spelled(expr: &Expr) -> String {
    let text = &expr.span.source().text;
    match &expr.kind {
        ExprKind::Binary { .. } | ExprKind::Logical { .. } => {
            let operands = expr.children();
            let between = &text[operands[0].span.range().end..operands[1].span.range().start];
            let operands = operands.into_iter().map(|e| with_stack(|| spelled(e)));
            let operands: Vec<_> = operands.collect();
            format!("({})", operands.join(&format!(" {} ", operator(between))))
        }
        ExprKind::Like { .. }
        | ExprKind::In { .. }
        | ExprKind::Between { .. }
        | ExprKind::IsNull { .. }
        | ExprKind::Unary { .. } => format!("({})", expr.span.text()),
        _ => expr.span.text().into(),
    }
}

/// The operator in the text between two operands.
fn operator(between: &str) -> String {
    let words = tokenize(between)
        .into_iter()
        .filter_map(|token| match token.kind {
            TokenKind::Symbol(Symbol::OpenParen | Symbol::CloseParen) => None,
            TokenKind::Symbol(symbol) => Some(symbol.text().to_owned()),
            TokenKind::Keyword(keyword) => Some(format!("{} ", keyword.text())),
            _ => None,
        });
    words.collect::<String>().trim_end().into()
}
