//! Reads `grammar/yql.ebnf` and generates sentences from it.

use std::collections::{BTreeMap, HashSet};

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take_until, take_while1};
use nom::character::complete::{char, multispace1, one_of};
use nom::combinator::{all_consuming, not, opt};
use nom::multi::{many0, many1, separated_list1};
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use nom::{IResult, Parser};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::syntax::Keyword;

pub struct Grammar(BTreeMap<&'static str, Node>);

enum Node {
    /// A slice of the grammar file, so its address tells one occurrence from another.
    Terminal(&'static str),
    Characters(Vec<char>),
    Rule(&'static str),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    /// With `?`, `*` or `+`.
    Repeat(Box<Node>, char),
}

impl Grammar {
    pub fn load() -> Self {
        let rule = separated_pair(name, lexeme(tag("::=")), choice);
        let mut file = all_consuming(preceded(blanks, many1(rule)));
        Self(
            file.parse(include_str!("../../../grammar/yql.ebnf"))
                .unwrap()
                .1
                .into_iter()
                .collect(),
        )
    }

    /// Every occurrence of a keyword or symbol, outside the rules for tokens.
    pub fn terminals(&self) -> Vec<&'static str> {
        let mut pending: Vec<&Node> = self
            .0
            .iter()
            .filter(|(name, _)| !is_token(name))
            .map(|(_, node)| node)
            .collect();
        let mut terminals = Vec::new();
        while let Some(node) = pending.pop() {
            match node {
                Node::Terminal(text) => terminals.push(*text),
                Node::Sequence(nodes) | Node::Choice(nodes) => pending.extend(nodes),
                Node::Repeat(node, _) => pending.push(node),
                Node::Characters(_) | Node::Rule(_) => {}
            }
        }
        terminals
    }
}

fn is_token(rule: &str) -> bool {
    rule.starts_with(|c: char| c.is_ascii_uppercase())
}

type Read<T> = IResult<&'static str, T>;

fn blanks(input: &'static str) -> Read<()> {
    many0(alt((
        multispace1,
        delimited(tag("/*"), take_until("*/"), tag("*/")),
    )))
    .map(drop)
    .parse(input)
}

fn lexeme<P: Parser<&'static str, Error = nom::error::Error<&'static str>>>(
    parser: P,
) -> impl Parser<&'static str, Output = P::Output, Error = P::Error> {
    terminated(parser, blanks)
}

fn name(input: &'static str) -> Read<&'static str> {
    lexeme(take_while1(|c: char| c.is_ascii_alphabetic() || c == '_')).parse(input)
}

fn choice(input: &'static str) -> Read<Node> {
    separated_list1(lexeme(char('|')), many1(term).map(Node::Sequence))
        .map(Node::Choice)
        .parse(input)
}

fn term(input: &'static str) -> Read<Node> {
    let atom = alt((
        delimited(char('"'), is_not("\""), char('"')).map(Node::Terminal),
        delimited(char('\''), is_not("'"), char('\'')).map(Node::Terminal),
        delimited(char('['), is_not("]"), char(']')).map(character_class),
        delimited(lexeme(char('(')), choice, char(')')),
        terminated(name, not(tag("::="))).map(Node::Rule),
    ));
    let (rest, (node, mark)) = lexeme((atom, opt(one_of("?*+")))).parse(input)?;
    Ok((
        rest,
        mark.into_iter()
            .fold(node, |node, mark| Node::Repeat(Box::new(node), mark)),
    ))
}

fn character_class(class: &str) -> Node {
    let (negated, mut rest) = (
        class.starts_with('^'),
        class.trim_start_matches('^').as_bytes(),
    );
    let mut listed = Vec::new();
    while let [low, after @ ..] = rest {
        let (high, after) = if let [b'-', high, after @ ..] = after {
            (high, after)
        } else {
            (low, after)
        };
        listed.extend((*low..=*high).map(char::from));
        rest = after;
    }
    let alphabet = (' '..='~').chain(['\n', 'é', '語']);
    Node::Characters(alphabet.filter(|c| listed.contains(c) != negated).collect())
}

/// Makes the same sentences on every run.
pub struct Generator<'a> {
    grammar: &'a Grammar,
    /// The fewest tokens that each rule can give.
    lengths: BTreeMap<&'static str, usize>,
    pub random: StdRng,
    /// The addresses of the terminals used so far.
    pub used: HashSet<*const u8>,
}

impl<'a> Generator<'a> {
    pub fn new(grammar: &'a Grammar) -> Self {
        let lengths = grammar.0.keys().map(|&name| (name, usize::MAX)).collect();
        let mut generator = Self {
            grammar,
            lengths,
            random: StdRng::seed_from_u64(1),
            used: HashSet::new(),
        };
        for _ in 0..grammar.0.len() / 2 {
            for (name, node) in &grammar.0 {
                generator.lengths.insert(name, generator.length(node));
            }
        }
        generator
    }

    fn length(&self, node: &Node) -> usize {
        match node {
            Node::Rule(name) if !is_token(name) => self.lengths[name],
            Node::Sequence(nodes) => nodes
                .iter()
                .map(|node| self.length(node))
                .fold(0, usize::saturating_add),
            Node::Choice(nodes) => nodes.iter().map(|node| self.length(node)).min().unwrap(),
            Node::Repeat(node, '+') => self.length(node),
            Node::Repeat(..) => 0,
            Node::Terminal(_) | Node::Characters(_) | Node::Rule(_) => 1,
        }
    }

    /// The tokens of one sentence of `rule`.
    pub fn sentence(&mut self, rule: &str) -> Vec<String> {
        let mut tokens = Vec::new();
        self.expand(&self.grammar.0[rule], 24, &mut tokens);
        tokens
    }

    /// Chooses freely for `freedom` more levels of rules, and then takes the shortest way out.
    fn expand(&mut self, node: &Node, freedom: usize, out: &mut Vec<String>) {
        match node {
            Node::Terminal(text) => {
                self.used.insert(text.as_ptr());
                out.push((*text).to_owned());
            }
            Node::Characters(characters) => {
                out.push(characters.choose(&mut self.random).unwrap().to_string())
            }
            Node::Rule(name) if is_token(name) => out.push(self.token(name)),
            Node::Rule(name) => {
                // Most expressions stay small, or a sentence would never get past its first one.
                let cut_short =
                    out.len() > 200 || (*name == "expr" && self.random.random_bool(0.8));
                let freedom = if cut_short {
                    0
                } else {
                    freedom.saturating_sub(1)
                };
                self.expand(&self.grammar.0[name], freedom, out);
            }
            Node::Sequence(nodes) => nodes
                .iter()
                .for_each(|node| self.expand(node, freedom, out)),
            Node::Choice(nodes) => {
                let shortest = self.length(node);
                let allowed: Vec<_> = nodes
                    .iter()
                    .filter(|node| freedom > 0 || self.length(node) == shortest)
                    .collect();
                let chosen = allowed.choose(&mut self.random).unwrap();
                self.expand(chosen, freedom, out);
            }
            Node::Repeat(node, mark) => {
                let extra = freedom > 0
                    && self
                        .random
                        .random_bool(if *mark == '?' { 0.5 } else { 0.2 });
                let again = extra && *mark != '?' && self.random.random_bool(0.2);
                for _ in [*mark == '+', extra, again]
                    .into_iter()
                    .filter(|&taken| taken)
                {
                    self.expand(node, freedom, out);
                }
            }
        }
    }

    fn token(&mut self, rule: &str) -> String {
        let text = self.sentence(rule).concat();
        let is_keyword = rule == "WORD" && Keyword::find(&text).is_some();
        // The token may end up in a name, which must be text: no lone high bytes, no surrogates.
        let is_not_text = rule == "ESCAPED"
            && matches!(
                text.to_lowercase().replace("u0000d", "ud").as_bytes(),
                [_, b'2' | b'3', ..] | [_, b'x', b'8'..=b'f', _] | [_, b'u', b'd', ..]
            );
        if is_keyword || is_not_text {
            self.token(rule)
        } else {
            text
        }
    }
}
