//! Rewrites a pattern from its dialect into the syntax of the `regex` crate.
//!
//! The crate's classes cover Unicode where YQL's are ASCII, and it gives a meaning to characters
//! that the dialects take literally, such as `{` and, in a class, `[` and `&&`.

use super::syntax::{Dialect, Encoding, Extent, Syntax};
use crate::{Result, bail};

/// The largest count in `x{n,m}` that Re2 takes.
const MAX_RE2_REPEATS: u32 = 1000;

/// `\b` and `\B` for the backtracking engine, whose own know all of Unicode's letters.
const BOUNDARY: &str = "(?:(?<=[0-9A-Za-z_])(?![0-9A-Za-z_])|(?<![0-9A-Za-z_])(?=[0-9A-Za-z_]))";
const NO_BOUNDARY: &str = "(?:(?<=[0-9A-Za-z_])(?=[0-9A-Za-z_])|(?<![0-9A-Za-z_])(?![0-9A-Za-z_]))";

pub struct Translation {
    pub source: String,
    /// The name of each capturing group after the whole match, where it has one.
    pub groups: Vec<Option<String>>,
}

pub fn translate(pattern: &str, syntax: Syntax, encoding: Encoding) -> Result<Translation> {
    let out = Translation {
        source: String::new(),
        groups: Vec::new(),
    };
    let mut translator = Translator {
        rest: pattern,
        out,
        dialect: syntax.dialect,
        extent: syntax.extent,
        encoding,
    };
    if syntax.literal {
        pattern
            .chars()
            .for_each(|character| translator.literal(character));
    } else {
        translator.pattern()?;
    }
    Ok(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    out: Translation,
    dialect: Dialect,
    extent: Extent,
    encoding: Encoding,
}

impl<'a> Translator<'a> {
    fn pattern(&mut self) -> Result<()> {
        while !self.rest.is_empty() {
            if self.repetition()? {
                continue;
            }
            match self.next()? {
                '\\' => self.escape()?,
                '[' => self.class()?,
                '(' => self.group()?,
                '$' => self.end("$"),
                plain @ ('{' | '}' | ']') => self.literal(plain),
                other => self.out.source.push(other),
            }
        }
        Ok(())
    }

    /// Copies a repetition, if one comes next.
    fn repetition(&mut self) -> Result<bool> {
        let Some(operator) = self.operator()? else {
            return Ok(false);
        };
        self.push(operator);
        // POSIX has no lazy repetition, and reads `a+?` as `(a+)?`.
        if self.dialect.is_posix() && self.eat("?") {
            self.push("{0,1}");
        } else if self.eat("?") {
            self.push("?");
        }
        if matches!(self.dialect, Dialect::Re2 | Dialect::Hyperscan)
            && let Some(second) = self.operator()?
        {
            bail!("`{second}` cannot follow `{operator}`");
        }
        Ok(true)
    }

    /// Reads `*`, `+`, `?`, `{n}`, `{n,}` or `{n,m}`.
    fn operator(&mut self) -> Result<Option<&'a str>> {
        if self.rest.starts_with(['*', '+', '?']) {
            return Ok(Some(self.take(1)));
        }
        let Some(inside) = self.rest.strip_prefix('{') else {
            return Ok(None);
        };
        let after = inside.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let counts = &inside[..inside.len() - after.len()];
        if !after.starts_with('}')
            || !counts.starts_with(|c| c != ',')
            || counts.matches(',').count() > 1
        {
            return Ok(None);
        }
        let too_many = counts.split(',').any(|count| {
            count
                .parse()
                .is_ok_and(|count: u32| count > MAX_RE2_REPEATS)
        });
        if too_many && matches!(self.dialect, Dialect::Re2 | Dialect::Posix(_)) {
            bail!("a repetition counts to {MAX_RE2_REPEATS} at most");
        }
        Ok(Some(self.take(counts.len() + 2)))
    }

    /// PCRE's `$` also matches before a last line break, which a mere test can as well consume.
    fn end(&mut self, anchor: &str) {
        match (self.dialect, self.extent) {
            (Dialect::Pcre, _) => self.push(&format!(r"(?:{anchor}|(?=\n\z))")),
            (Dialect::Hyperscan, Extent::Whole | Extent::Anywhere) => {
                self.push(&format!(r"(?:{anchor}|\n\z)"))
            }
            _ => self.push(anchor),
        }
    }

    fn group(&mut self) -> Result<()> {
        self.push("(");
        if !self.eat("?") {
            self.out.groups.push(None);
            return Ok(());
        }
        if self.dialect.is_posix() {
            bail!("POSIX syntax has no `(?`");
        }
        let looks_around = ["=", "!", "<=", "<!"]
            .iter()
            .any(|mark| self.rest.starts_with(mark));
        let flags = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
        if self.dialect == Dialect::Pcre {
            self.push("?");
        } else if looks_around {
            bail!(
                "only Hyperscan::BacktrackingGrep and BacktrackingMatch can look ahead or behind"
            );
        } else if self.eat("P<") || self.eat("<") {
            let name = self.until(">").filter(|name| is_name(name));
            let Some(name) = name else {
                bail!("a group's name must be letters, digits and underscores between `<` and `>`");
            };
            self.out.groups.push(Some(name.into()));
        } else if flags.starts_with([':', ')']) || self.dialect.is_perl() {
            self.push("?");
        } else {
            bail!("`(?` must be followed by a name, or by flags among i, m, s and U");
        }
        Ok(())
    }

    /// Translates what follows a backslash outside a class.
    fn escape(&mut self) -> Result<()> {
        if let Some(class) = self.named_class()? {
            self.push(&class);
            return Ok(());
        }
        let before = self.rest;
        match (self.next()?, self.dialect) {
            ('b', Dialect::Pcre) => self.push(BOUNDARY),
            ('B', Dialect::Pcre) => self.push(NO_BOUNDARY),
            (letter @ ('b' | 'B'), Dialect::Posix(extras)) if !extras.word_boundary => {
                bail!("POSIX syntax has `\\{letter}` only with the option WordBoundary")
            }
            (letter @ ('b' | 'B'), _) => self.push(&format!(r"(?-u:\{letter})")),
            (letter @ ('A' | 'z' | 'C' | 'Q'), Dialect::Posix(_)) => {
                bail!("POSIX syntax has no `\\{letter}`")
            }
            (letter @ ('A' | 'z'), _) | (letter @ ('1'..='9' | 'k' | 'K'), Dialect::Pcre) => {
                self.push(&format!(r"\{letter}"));
            }
            ('Z', dialect) if dialect.is_perl() => self.end(r"\z"),
            ('C', _) => self.push("(?s-u:.)"),
            ('Q', _) => {
                let quoted = self
                    .until(r"\E")
                    .unwrap_or_else(|| self.take(self.rest.len()));
                quoted.chars().for_each(|character| self.literal(character));
            }
            _ => {
                self.rest = before;
                let character = self.escaped_character()?;
                self.literal(character);
            }
        }
        Ok(())
    }

    /// Reads the `d` of `\d`, the `p{Greek}` of `\p{Greek}` or the like, if that comes next.
    fn named_class(&mut self) -> Result<Option<String>> {
        let Some(letter) = self.rest.chars().next() else {
            return Ok(None);
        };
        let mut negated = letter.is_ascii_uppercase();
        let members = if let Some(members) = self.dialect.class(letter.to_ascii_lowercase()) {
            self.take(1);
            members.to_owned()
        } else if !self.dialect.is_posix() && (self.eat("p") || self.eat("P")) {
            let name = if self.eat("{") {
                negated ^= self.eat("^");
                self.until("}").unwrap_or_default().to_owned()
            } else {
                self.next()?.into()
            };
            format!(r"\p{{{name}}}")
        } else {
            return Ok(None);
        };
        Ok(Some(format!(
            "[{}{members}]",
            if negated { "^" } else { "" }
        )))
    }

    /// Reads what follows a backslash as the one character that it stands for.
    fn escaped_character(&mut self) -> Result<char> {
        let octal = self
            .rest
            .bytes()
            .take(3)
            .take_while(|digit| matches!(digit, b'0'..=b'7'))
            .count();
        let (digits, radix) = if octal > 1 || self.rest.starts_with('0') {
            (Some(self.take(octal)), 8)
        } else if self.eat("x{") {
            (self.until("}"), 16)
        } else if self.eat("x") {
            (self.rest.is_char_boundary(2).then(|| self.take(2)), 16)
        } else {
            return self.escaped_letter();
        };
        let digits = digits.filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?)) {
            Some(wide) if wide > '\u{FF}' && self.encoding == Encoding::Latin1 => {
                bail!(
                    "a code over \\xFF needs UTF-8 mode, which any character outside ASCII turns on"
                )
            }
            Some(character) => Ok(character),
            None => {
                bail!("`\\x` must be followed by two hexadecimal digits, or by a code in braces")
            }
        }
    }

    fn escaped_letter(&mut self) -> Result<char> {
        Ok(match self.next()? {
            'a' => '\x07',
            'f' => '\x0C',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0B',
            'b' if self.dialect.is_perl() => '\x08',
            'e' if self.dialect.is_perl() => '\x1B',
            '1'..='9' => {
                bail!("only Hyperscan::BacktrackingGrep and BacktrackingMatch have back-references")
            }
            letter if letter.is_alphanumeric() => bail!("`\\{letter}` is no escape here"),
            mark => mark,
        })
    }

    fn class(&mut self) -> Result<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.push(opening);
        // A bracket that comes first is a member.
        loop {
            if self.rest.is_empty() {
                bail!("a `[` is not closed");
            }
            self.class_member()?;
            if self.eat("]") {
                self.push("]");
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<()> {
        if let Some(length) = posix_class_length(self.rest) {
            let class = self.take(length);
            if regex_syntax::ast::ClassAsciiKind::from_name(
                class.trim_matches(['[', ':', '^', ']']),
            )
            .is_none()
            {
                bail!("there is no class `{class}`");
            }
            self.push(class);
            return Ok(());
        }
        let before = self.rest;
        if self.eat("\\")
            && let Some(class) = self.named_class()?
        {
            self.push(&class);
            return Ok(());
        }
        self.rest = before;
        self.class_character()?;
        if !self.rest.starts_with("-]") && self.eat("-") {
            self.push("-");
            self.class_character()?;
        }
        Ok(())
    }

    fn class_character(&mut self) -> Result<()> {
        let character = match self.next()? {
            '\\' => self.escaped_character()?,
            plain => plain,
        };
        self.literal(character);
        Ok(())
    }

    fn literal(&mut self, character: char) {
        self.push(&format!(r"\x{{{:X}}}", u32::from(character)));
    }

    fn push(&mut self, source: &str) {
        self.out.source.push_str(source);
    }

    fn next(&mut self) -> Result<char> {
        let Some(character) = self.rest.chars().next() else {
            bail!("it ends too early");
        };
        self.take(character.len_utf8());
        Ok(character)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Reads past a closing mark, and returns what precedes it.
    fn until(&mut self, mark: &str) -> Option<&'a str> {
        let inside;
        (inside, self.rest) = self.rest.split_once(mark)?;
        Some(inside)
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The length of the `[:alpha:]` or `[:^alpha:]` that a text begins with.
fn posix_class_length(text: &str) -> Option<usize> {
    let name = text.strip_prefix("[:")?;
    let after = name
        .strip_prefix('^')
        .unwrap_or(name)
        .trim_start_matches(|c: char| c.is_ascii_lowercase());
    after.strip_prefix(":]").map(|rest| text.len() - rest.len())
}
