//! Parses a JsonPath.

use super::{Arithmetic, Mode, Path, Predicate, Step, Term};
use crate::formats::output::write_json_string;
use crate::functions::patterns::{Dialect, Encoding, Extent, Syntax, Tester};
use crate::functions::strings::escapes::c_unescape;
use crate::plan::Comparison;
use crate::types::text::write_double;
use crate::{Diagnostic, Result, bail};

/// How deep brackets and chains of arithmetic may nest.
const MAX_DEPTH: usize = 64;

const EQUALITIES: &[(&str, Comparison)] = &[
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<>", Comparison::NotEqual),
];
const ORDERINGS: &[(&str, Comparison)] = &[
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];
const SUMS: &[(&str, Arithmetic)] = &[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)];
const PRODUCTS: &[(&str, Arithmetic)] = &[
    ("*", Arithmetic::Multiply),
    ("/", Arithmetic::Divide),
    ("%", Arithmetic::Remainder),
];

impl Path {
    /// `variables` are the names in PASSING.
    pub fn parse(text: &str, variables: &[&str]) -> Result<Self> {
        let mut parser = Parser {
            rest: text,
            variables,
            patterns: Vec::new(),
            depth: 0,
        };
        let mode = if parser.keyword("strict") {
            Mode::Strict
        } else {
            Mode::Lax
        };
        if mode == Mode::Lax {
            parser.keyword("lax");
        }
        let root = parser
            .expression()
            .and_then(|root| match parser.rest.trim_start() {
                "" => Ok(root),
                _ => Err(parser.expected("the end")),
            });
        let root = root.map_err(|error| error.context("the JsonPath is not valid"))?;
        Ok(Self {
            mode,
            root,
            patterns: parser.patterns,
        })
    }
}

struct Parser<'a> {
    rest: &'a str,
    variables: &'a [&'a str],
    patterns: Vec<Tester>,
    depth: usize,
}

type Rule<'a> = fn(&mut Parser<'a>) -> Result<Term>;

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Result<Term> {
        self.deeper()?;
        let conjunction = |parser: &mut Self| parser.logical("&&", Predicate::And, Self::equality);
        let term = crate::with_stack(|| self.logical("||", Predicate::Or, conjunction));
        self.depth -= 1;
        term
    }

    fn logical(
        &mut self,
        symbol: &str,
        join: fn(Vec<Predicate>) -> Predicate,
        operand: Rule<'a>,
    ) -> Result<Term> {
        let first = operand(self)?;
        if !self.sees(symbol) {
            return Ok(first);
        }
        let mut operands = vec![predicate(first, symbol)?];
        while self.eat(symbol) {
            operands.push(predicate(operand(self)?, symbol)?);
        }
        Ok(join(operands).into())
    }

    fn equality(&mut self) -> Result<Term> {
        self.comparison(EQUALITIES, |parser| parser.comparison(ORDERINGS, Self::sum))
    }

    fn comparison(&mut self, operators: &[(&str, Comparison)], operand: Rule<'a>) -> Result<Term> {
        let left = operand(self)?;
        let is_another = self.sees("<>") && operators == ORDERINGS;
        match if is_another {
            None
        } else {
            self.operator(operators)
        } {
            Some(comparison) => Ok(Predicate::Compare(comparison, left, operand(self)?).into()),
            None => Ok(left),
        }
    }

    fn sum(&mut self) -> Result<Term> {
        self.arithmetic(SUMS, |parser| parser.arithmetic(PRODUCTS, Self::unary))
    }

    fn arithmetic(&mut self, operators: &[(&str, Arithmetic)], operand: Rule<'a>) -> Result<Term> {
        let (mut left, depth) = (operand(self)?, self.depth);
        while let Some(operator) = self.operator(operators) {
            self.deeper()?;
            left = Term::Arithmetic(operator, Box::new([left, operand(self)?]));
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Term> {
        if self.eat("!") {
            return Ok(Predicate::Not(predicate(self.test()?, "!")?.into()).into());
        }
        match self.operator(&[("+", 1.0), ("-", -1.0)]) {
            Some(sign) => Ok(Term::Signed(sign, self.test()?.into())),
            None => self.test(),
        }
    }

    /// An operand, alone or in `exists`, `starts with` or `like_regex`.
    fn test(&mut self) -> Result<Term> {
        if self.keyword("exists") {
            return Ok(Predicate::Exists(self.parenthesized()?).into());
        }
        let operand = self.accessors()?;
        if self.keyword("starts") {
            self.expect_keyword("with")?;
            return Ok(Predicate::StartsWith(operand, self.accessors()?).into());
        }
        if !self.keyword("like_regex") {
            return Ok(operand);
        }
        let pattern = self.string()?;
        let flags = if self.keyword("flag") {
            self.string()?
        } else {
            String::new()
        };
        if let Some(flag) = flags.chars().find(|&flag| flag != 'i') {
            bail!("like_regex has the flag `i`, but no `{flag}`");
        }
        let syntax = Syntax {
            encoding: Some(Encoding::Utf8),
            case_sensitive: flags.is_empty(),
            ..Syntax::new(Dialect::Hyperscan, Extent::Anywhere)
        };
        self.patterns.push(Tester::new(pattern.as_bytes(), syntax)?);
        Ok(Predicate::LikeRegex(operand, self.patterns.len() - 1).into())
    }

    fn accessors(&mut self) -> Result<Term> {
        let (start, mut steps) = (self.primary()?, Vec::new());
        loop {
            steps.push(if self.eat(".") {
                self.member_or_method()?
            } else if self.eat("[") {
                let step = if self.eat("*") {
                    Step::AllItems
                } else {
                    self.subscripts()?
                };
                self.expect("]").map(|()| step)?
            } else if self.eat("?") {
                Step::Filter(predicate(self.parenthesized()?, "?")?)
            } else if steps.is_empty() {
                return Ok(start);
            } else {
                return Ok(Term::Steps(start.into(), steps));
            });
        }
    }

    fn member_or_method(&mut self) -> Result<Step> {
        if self.eat("*") {
            return Ok(Step::AllMembers);
        }
        if self.sees_string() {
            return Ok(Step::Member(self.string()?.into()));
        }
        if !self
            .rest
            .starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        {
            return Err(self.expected("a key"));
        }
        let name = self.word();
        if !self.eat("(") {
            return Ok(Step::Member(name.into()));
        }
        self.expect(")")?;
        Ok(match name {
            "abs" => Step::Numeric(f64::abs),
            "floor" => Step::Numeric(f64::floor),
            "ceiling" => Step::Numeric(f64::ceil),
            "double" => Step::Double,
            "type" => Step::Type,
            "size" => Step::Size,
            "keyvalue" => Step::KeyValue,
            _ => bail!("there is no method `{name}`"),
        })
    }

    fn subscripts(&mut self) -> Result<Step> {
        let mut subscripts = Vec::new();
        while subscripts.is_empty() || self.eat(",") {
            let first = self.expression()?;
            subscripts.push((
                first,
                self.keyword("to").then(|| self.expression()).transpose()?,
            ));
        }
        Ok(Step::Items(subscripts))
    }

    fn primary(&mut self) -> Result<Term> {
        let mut literal = Vec::new();
        if self.eat("$") {
            return Ok(match self.word() {
                "" => Term::Document,
                name => Term::Variable(self.variables.iter().position(|known| *known == name)),
            });
        } else if self.eat("@") {
            return Ok(Term::Current);
        } else if self.keyword("last") {
            return Ok(Term::Last);
        } else if self.sees("(") {
            let inner = self.parenthesized()?;
            if !self.keyword("is") {
                return Ok(inner);
            }
            self.expect_keyword("unknown")?;
            return Ok(Predicate::IsUnknown(predicate(inner, "is unknown")?.into()).into());
        } else if self.sees_string() {
            write_json_string(&self.string()?, &mut literal);
        } else if let Some(word) = ["true", "false", "null"]
            .into_iter()
            .find(|word| self.keyword(word))
        {
            literal.extend(word.bytes());
        } else {
            write_double(self.number()?, &mut literal);
        }
        Ok(Term::Literal(literal))
    }

    fn parenthesized(&mut self) -> Result<Term> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    fn number(&mut self) -> Result<f64> {
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        // In `1.abs()` the point is no part of the number.
        let text = match self.rest.as_bytes()[digits..] {
            [b'.', next, ..] if !next.is_ascii_digit() => &self.rest[..digits],
            _ => self.rest,
        };
        match fast_float2::parse_partial::<f64, _>(text)
            .ok()
            .filter(|_| digits > 0)
        {
            Some((number, _)) if number.is_infinite() => bail!("a number is too large"),
            Some((number, length)) => {
                self.rest = &self.rest[length..];
                Ok(number)
            }
            None => Err(self.expected("a value")),
        }
    }

    fn string(&mut self) -> Result<String> {
        if !self.sees_string() {
            return Err(self.expected("a string"));
        }
        let (bytes, mut end) = (self.rest.as_bytes(), 1);
        while bytes.get(end) != Some(&bytes[0]) {
            match bytes.get(end) {
                Some(byte) => end += 1 + usize::from(*byte == b'\\'),
                None => bail!("a string is not closed"),
            }
        }
        self.rest = &self.rest[end + 1..];
        String::from_utf8(c_unescape(&bytes[1..end]).to_vec())
            .map_err(|_| Diagnostic::invalid("a string is not UTF-8"))
    }

    fn word(&mut self) -> &'a str {
        let after = self
            .rest
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$'));
        let word = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        word
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let start = self.rest.trim_start();
        self.rest = start;
        let is_next = self.word() == keyword;
        if !is_next {
            self.rest = start;
        }
        is_next
    }

    fn operator<T: Copy>(&mut self, operators: &[(&str, T)]) -> Option<T> {
        operators
            .iter()
            .find(|(symbol, _)| self.eat(symbol))
            .map(|(_, operator)| *operator)
    }

    fn sees(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.starts_with(symbol)
    }

    fn sees_string(&mut self) -> bool {
        self.sees("\"") || self.sees("'")
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let is_next = self.sees(symbol);
        if is_next {
            self.rest = &self.rest[symbol.len()..];
        }
        is_next
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        self.eat(symbol)
            .then_some(())
            .ok_or_else(|| self.expected(&format!("`{symbol}`")))
    }

    fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        self.keyword(keyword)
            .then_some(())
            .ok_or_else(|| self.expected(&format!("`{keyword}`")))
    }

    fn deeper(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            bail!("it nests more than {MAX_DEPTH} deep");
        }
        Ok(())
    }

    fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::invalid(
            match self.rest.trim_start().chars().take(20).collect::<String>() {
                found if found.is_empty() => format!("expected {what}, found the end"),
                found => format!("expected {what}, found `{found}`"),
            },
        )
    }
}

fn predicate(term: Term, operator: &str) -> Result<Predicate> {
    match term {
        Term::Predicate(predicate) => Ok(*predicate),
        _ => bail!("`{operator}` takes a condition, such as `@.flag == true`, and not a value"),
    }
}

impl From<Predicate> for Term {
    fn from(predicate: Predicate) -> Self {
        Self::Predicate(Box::new(predicate))
    }
}
