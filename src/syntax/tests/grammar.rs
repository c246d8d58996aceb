//! Keeps `grammar/yql.ebnf` and the parser in step, and feeds the parser damaged sentences.

use std::collections::BTreeSet;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::ebnf::{Generator, Grammar};
use super::parse;
use crate::syntax::{Colour, Diagnostic, Keyword, Kind, Symbol, TokenKind, is_complete, tokenize};

/// Whether this is one of the refusals that the grammar states only in its comments.
fn is_beyond_the_grammar(error: &Diagnostic) -> bool {
    ["differ in length", "named twice"]
        .iter()
        .any(|reason| error.message().contains(reason))
}

#[test]
fn the_parser_takes_what_the_grammar_generates() {
    const ROUNDS: usize = 4000;
    let grammar = Grammar::load();
    let mut generator = Generator::new(&grammar);
    let mut excused = 0;
    for _ in 0..ROUNDS {
        // Rules deep in the grammar also get sentences of their own, or they would be rare.
        let embeddings = [
            ("", "script"),
            ("", "statement"),
            ("SELECT ", "operand"),
            ("SELECT * FROM t ", "join"),
            ("SELECT f() OVER ", "window"),
        ];
        for (prefix, rule) in embeddings {
            let text = prefix.to_owned() + &generator.sentence(rule).join(" ");
            if let Err(error) = parse(&text) {
                assert!(
                    is_beyond_the_grammar(&error),
                    "{text}\n{}",
                    error.render(Colour::Never)
                );
                excused += 1;
            }
        }
    }
    assert!(
        excused < ROUNDS / 2,
        "{excused} sentences were not parsed to their end"
    );

    for _ in 0..ROUNDS / 8 {
        let text = generator.sentence("unsupported").join(" ");
        let error = super::error(&text);
        let is_unsupported = error.kind() == Kind::Unsupported;
        assert!(
            is_unsupported || is_beyond_the_grammar(&error),
            "{text}\n{}",
            error.render(Colour::Never)
        );
    }
    let mut unused = grammar.terminals();
    unused.retain(|terminal| !generator.used.contains(&terminal.as_ptr()));
    assert!(unused.is_empty(), "never generated: {unused:?}");
}

#[test]
fn the_grammar_and_the_parser_know_the_same_keywords_and_symbols() {
    let mut in_grammar = BTreeSet::new();
    for terminal in Grammar::load().terminals() {
        for token in tokenize(terminal) {
            assert!(
                matches!(token.kind, TokenKind::Keyword(_) | TokenKind::Symbol(_)),
                "{terminal}"
            );
            in_grammar.insert(&terminal[token.range]);
        }
    }
    let keywords = Keyword::ALL.iter().map(|keyword| keyword.text());
    let in_parser: BTreeSet<_> = keywords
        .chain(Symbol::ALL.iter().map(|symbol| symbol.text()))
        .collect();
    let differences: Vec<_> = in_grammar.symmetric_difference(&in_parser).collect();
    assert!(differences.is_empty(), "{differences:?}");
}

#[test]
fn the_prompt_waits_at_every_token_of_a_statement() {
    let grammar = Grammar::load();
    let mut generator = Generator::new(&grammar);
    for _ in 0..3000 {
        let tokens = generator.sentence("statement");
        let text = tokens.join(" ");
        if tokens.len() > 80 || parse(&text).is_err() {
            continue;
        }
        for length in 1..=tokens.len() {
            let typed = tokens[..length].join(" ");
            assert!(!is_complete(&typed), "{typed}\nof\n{text}");
        }
        assert!(is_complete(&format!("{text};")), "{text}");
    }
}

#[test]
fn damaged_sentences_give_errors_that_point_somewhere() {
    let grammar = Grammar::load();
    let mut spare = grammar.terminals();
    spare.extend([
        "'", "\"", "`", "@@", "/*", "--", "\\", "$", "\0", "\r", "語", "\u{feff}", "1e", "0x",
        "\u{1b}",
    ]);
    let mut generator = Generator::new(&grammar);
    for _ in 0..5000 {
        let mut tokens = generator.sentence("statement");
        let random = &mut generator.random;
        let (place, other) = (
            random.random_range(0..tokens.len()),
            random.random_range(0..tokens.len()),
        );
        match random.random_range(0..5) {
            0 => tokens.truncate(place),
            1 => tokens.swap(place, other),
            2 => tokens[place].clear(),
            3 => drop(tokens[place].pop()),
            _ => tokens.insert(place, (*spare.choose(random).unwrap()).to_owned()),
        }
        let preamble = ["", "", "--!ansi_lexer\n"]
            .choose(random)
            .unwrap()
            .to_string();
        let text = preamble + &tokens.join([" ", " ", "\r\n", ""].choose(random).unwrap());
        if let Err(error) = parse(&text) {
            let report = error.render(Colour::Never);
            assert!(
                error.kind() != Kind::Bug && !report.contains("expected ,"),
                "{text}\n{report}"
            );
            assert!(
                report.contains(&error.span().unwrap().to_string()),
                "{text}\n{report}"
            );
        }
    }
}
