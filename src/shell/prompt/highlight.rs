//! Colours what is typed, by the lexer's tokens.

use std::fmt::Write;

use crate::functions::registry;
use crate::syntax::{Symbol, Token, TokenKind, tokenize};

const BRACKETS: [(Symbol, Symbol); 4] = [
    (Symbol::OpenParen, Symbol::CloseParen),
    (Symbol::OpenBracket, Symbol::CloseBracket),
    (Symbol::OpenBrace, Symbol::CloseBrace),
    (Symbol::OpenStruct, Symbol::CloseStruct),
];

/// The text with colours added, and the bracket at the cursor marked along with its partner.
pub fn coloured(text: &str, cursor: Option<usize>) -> String {
    let tokens = tokenize(text);
    let pair = cursor.and_then(|cursor| pair_at(&tokens, cursor));
    let (mut out, mut copied) = (String::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        let is_marked = pair.is_some_and(|pair| pair.contains(&index));
        let style = if is_marked {
            Some("1;4")
        } else {
            style_of(text, &tokens[index..])
        };
        if let Some(style) = style {
            let (before, own) = (&text[copied..token.range.start], &text[token.range.clone()]);
            _ = write!(out, "{before}\x1b[{style}m{own}\x1b[0m");
            copied = token.range.end;
        }
    }
    out + &text[copied..]
}

/// The terminal's code for the first of the tokens.
fn style_of(text: &str, tokens: &[Token]) -> Option<&'static str> {
    let is_before = |symbol| {
        tokens
            .get(1)
            .is_some_and(|next| next.kind == TokenKind::Symbol(symbol))
    };
    let is_function =
        || is_before(Symbol::OpenParen) && registry::find(&text[tokens[0].range.clone()]).is_some();
    Some(match tokens[0].kind {
        TokenKind::Word if is_before(Symbol::OpenParen) || is_before(Symbol::DoubleColon) => "36",
        TokenKind::Keyword(_) if is_function() => "36",
        TokenKind::Keyword(_) => "1;34",
        TokenKind::String | TokenKind::Unterminated => "32",
        TokenKind::Number => "35",
        TokenKind::Variable => "33",
        TokenKind::Comment => "2",
        TokenKind::Stray => "1;31",
        _ => return None,
    })
}

/// The places among the tokens of the last pair of brackets that touches the cursor.
fn pair_at(tokens: &[Token], cursor: usize) -> Option<[usize; 2]> {
    let touches =
        |index: &usize| (tokens[*index].range.start..=tokens[*index].range.end).contains(&cursor);
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if let Some((_, closer)) = BRACKETS.iter().find(|pair| token.kind == pair.0.into()) {
            open.push((index, *closer));
        } else if let Some((start, _)) = open.pop_if(|(_, closer)| token.kind == (*closer).into())
            && [start, index].iter().any(touches)
        {
            return Some([start, index]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::coloured;

    #[test]
    fn a_bracket_in_a_string_has_no_partner() {
        let text = coloured("f(')', [1])", Some(11));
        assert_eq!(text.matches("\x1b[1;4m").count(), 2);
        assert!(
            text.contains("\x1b[1;4m(\x1b[0m\x1b[32m')'") && text.ends_with("\x1b[1;4m)\x1b[0m")
        );
    }
}
