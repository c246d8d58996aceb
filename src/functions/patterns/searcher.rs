//! Compiles a pattern, and finds its matches in a text.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use regex_automata::nfa::thompson;
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::util::captures::Captures;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, MatchKind, PatternID, meta};
use regex_syntax::hir::{
    self, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look,
};

use super::chain::Chain;
use super::syntax::{Dialect, Encoding, Extent, Syntax};
use super::translate::translate;
use crate::functions::strings::shapes::{Buffer, Text};
use crate::{Diagnostic, Result, bail};

const MAX_PATTERN_BYTES: usize = 1 << 20;
const MAX_PROGRAM_BYTES: u64 = 1 << 28;

/// A compiled pattern with the memory that a search needs. A clone shares the compiled part.
#[derive(Clone)]
pub struct Searcher {
    regex: meta::Regex,
    cache: meta::Cache,
    captures: Captures,
    /// A slower engine that finds the longest or earliest match, once there is known to be one.
    exact: Option<(PikeVM, pikevm::Cache)>,
    /// A faster way to the groups, and whether it is only ever tried at the start of a text.
    chain: Option<(Arc<Chain>, bool)>,
    extent: Extent,
    encoding: Encoding,
    names: Arc<[Option<String>]>,
    /// How many of the groups capture.
    captured: usize,
}

/// Tells only whether a text matches.
#[derive(Clone)]
pub enum Tester {
    Automaton(Box<Searcher>),
    Backtracking(Arc<fancy_regex::Regex>, Encoding),
}

impl Tester {
    pub fn new(pattern: &[u8], syntax: Syntax) -> Result<Self> {
        let dialect = if syntax.dialect == Dialect::Pcre {
            Dialect::Hyperscan
        } else {
            syntax.dialect
        };
        match Searcher::new(pattern, Syntax { dialect, ..syntax }) {
            Err(_) if syntax.dialect == Dialect::Pcre => {
                let encoding = syntax.encoding_of(pattern);
                let regex = backtracking(pattern, syntax, encoding).map_err(in_pattern(pattern))?;
                Ok(Self::Backtracking(Arc::new(regex), encoding))
            }
            searcher => Ok(Self::Automaton(Box::new(searcher?))),
        }
    }

    #[inline]
    pub fn matches(&mut self, text: &[u8]) -> Result<bool> {
        match self {
            Self::Automaton(searcher) => {
                let input = Input::new(text).earliest(true);
                Ok(searcher
                    .regex
                    .search_half_with(&mut searcher.cache, &input)
                    .is_some())
            }
            Self::Backtracking(regex, encoding) => {
                crate::interrupt::check()?;
                let matched = regex.is_match(&*encoding.decode(text));
                matched.map_err(|_| Diagnostic::invalid("the pattern needs too much backtracking"))
            }
        }
    }
}

fn backtracking(pattern: &[u8], syntax: Syntax, encoding: Encoding) -> Result<fancy_regex::Regex> {
    let source = translate(&decode(pattern, encoding)?, syntax, encoding)?.source;
    // Compiled alone first, so that a stray bracket cannot close the group around it.
    let mut regex = fancy_regex::Regex::new(&source);
    if syntax.extent == Extent::Whole {
        regex = regex.and_then(|_| fancy_regex::Regex::new(&format!(r"\A(?:{source})\n?\z")));
    }
    regex.map_err(|error| Diagnostic::invalid(error.to_string()))
}

impl Searcher {
    pub fn new(pattern: &[u8], syntax: Syntax) -> Result<Self> {
        Self::compile(pattern, syntax).map_err(in_pattern(pattern))
    }

    fn compile(pattern: &[u8], syntax: Syntax) -> Result<Self> {
        let encoding = syntax.encoding_of(pattern);
        let translation = translate(&decode(pattern, encoding)?, syntax, encoding)?;
        let hir = parse(&translation.source, syntax, encoding)?;
        // A state here takes about four times the memory of one of Re2's.
        let limit = Some(syntax.max_memory.saturating_mul(4).min(MAX_PROGRAM_BYTES) as usize);
        let config = meta::Config::new().utf8_empty(false).nfa_size_limit(limit);
        let regex = meta::Builder::new()
            .configure(config)
            .build_from_hir(&hir)
            .map_err(too_large)?;
        let exact = match syntax.extent {
            Extent::Longest => Some(simulation(&hir, MatchKind::All)?),
            Extent::Earliest => Some(simulation(&hir, MatchKind::LeftmostFirst)?),
            _ => None,
        };
        Ok(Self {
            cache: regex.create_cache(),
            captures: exact
                .as_ref()
                .map_or_else(|| regex.create_captures(), PikeVM::create_captures),
            exact: exact.map(|engine| (engine.clone(), engine.create_cache())),
            regex,
            chain: Chain::new(&hir).map(|chain| {
                let is_anchored = chain.is_anchored();
                (chain.into(), is_anchored)
            }),
            extent: syntax.extent,
            encoding,
            captured: if syntax.never_capture {
                0
            } else {
                translation.groups.len()
            },
            names: translation.groups.into(),
        })
    }

    /// The names of the groups after the whole match.
    pub fn names(&self) -> &[Option<String>] {
        &self.names
    }

    /// The number of the last group that captures.
    pub fn last_group(&self) -> usize {
        self.captured
    }

    /// The first match from an offset on. It is faster than [`capture`](Self::capture).
    #[inline]
    pub fn find(&mut self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let input = Input::new(text).range(from..);
        let found = self.regex.search_with(&mut self.cache, &input)?;
        let Some((engine, cache)) = &mut self.exact else {
            return Some(found.range());
        };
        let input = match self.extent {
            Extent::Earliest => input.earliest(true),
            _ => input.range(found.start()..).anchored(Anchored::Yes),
        };
        engine.search(cache, &input, &mut self.captures);
        self.group(0)
    }

    /// Like [`find`](Self::find), and keeps the groups of the match for [`group`](Self::group).
    #[inline]
    pub fn capture(&mut self, text: &[u8], from: usize) -> Option<Range<usize>> {
        if self.exact.is_some() {
            return self.find(text, from);
        }
        let input = Input::new(text).range(from..);
        let Some((chain, is_anchored)) = &self.chain else {
            self.regex
                .search_captures_with(&mut self.cache, &input, &mut self.captures);
            return self.group(0);
        };
        let start = match is_anchored {
            true => Some(from),
            false => self
                .regex
                .search_with(&mut self.cache, &input)
                .map(|found| found.start()),
        };
        let slots = self.captures.slots_mut();
        let mark = |slot: usize, at| slots[slot] = NonMaxUsize::new(at);
        let is_match = start.is_some_and(|start| chain.matches(text, start, mark));
        self.captures
            .set_pattern(is_match.then_some(PatternID::ZERO));
        self.group(0)
    }

    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        self.captures
            .get_group(index)
            .filter(|_| index <= self.captured)
            .map(|span| span.range())
    }

    pub fn count(&mut self, text: &[u8]) -> Result<u32> {
        let mut count = 0u32;
        self.each_match(text, Self::find, |_, _| {
            count = count.saturating_add(1);
            Ok(())
        })?;
        Ok(count)
    }

    /// Replaces each match that `search` finds with what `write` appends for it.
    pub fn replace<'a>(
        &mut self,
        text: &'a [u8],
        search: impl Fn(&mut Self, &[u8], usize) -> Option<Range<usize>>,
        write: impl Fn(&Self, Range<usize>, &mut Buffer) -> Result<()>,
    ) -> Result<Text<'a>> {
        let (mut out, mut copied) = (Buffer::new(), 0);
        self.each_match(text, search, |searcher, found| {
            out.extend_from_slice(&text[copied..found.start]);
            copied = found.end;
            write(searcher, found, &mut out)
        })?;
        if out.is_empty() {
            return Ok(Text::Borrowed(&text[copied..]));
        }
        out.extend_from_slice(&text[copied..]);
        Ok(Text::Built(out))
    }

    /// Visits matches that do not overlap, leaving out an empty one where the last has ended.
    fn each_match(
        &mut self,
        text: &[u8],
        search: impl Fn(&mut Self, &[u8], usize) -> Option<Range<usize>>,
        mut visit: impl FnMut(&Self, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let (mut from, mut last_end) = (0, None);
        while from <= text.len()
            && let Some(found) = search(self, text, from)
        {
            if found.is_empty() && Some(found.start) == last_end {
                from += match self.encoding {
                    Encoding::Utf8 => bstr::decode_utf8(&text[from..]).1.max(1),
                    Encoding::Latin1 => 1,
                };
                continue;
            }
            // Each search may read to the end of a long text.
            crate::interrupt::check()?;
            (from, last_end) = (found.end, Some(found.end));
            visit(self, found)?;
        }
        Ok(())
    }
}

fn decode(pattern: &[u8], encoding: Encoding) -> Result<std::borrow::Cow<'_, str>> {
    if pattern.len() > MAX_PATTERN_BYTES {
        bail!("it is over the limit of 1 MiB");
    }
    if encoding == Encoding::Utf8 && !pattern.is_utf8() {
        bail!("it is not UTF-8");
    }
    Ok(encoding.decode(pattern))
}

fn parse(source: &str, syntax: Syntax, encoding: Encoding) -> Result<Hir> {
    let mut parser = regex_syntax::ParserBuilder::new()
        .utf8(false)
        .case_insensitive(!syntax.case_sensitive)
        .dot_matches_new_line(syntax.dot_matches_newline)
        .multi_line(matches!(syntax.dialect, Dialect::Posix(extras) if !extras.one_line))
        .build();
    // The full message would point into the translation, which the user has never seen.
    let hir = parser.parse(source).map_err(|error| {
        Diagnostic::invalid(match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })
    })?;
    let hir = Alphabet::new(syntax, encoding).restrict(hir);
    if syntax.extent != Extent::Whole {
        return Ok(hir);
    }
    let line_break = hir::Repetition {
        min: 0,
        max: Some(1),
        greedy: true,
        sub: Box::new(Hir::literal(*b"\n")),
    };
    let tail = if syntax.dialect.is_perl() {
        Hir::repetition(line_break)
    } else {
        Hir::empty()
    };
    Ok(Hir::concat(vec![
        Hir::look(Look::Start),
        hir,
        tail,
        Hir::look(Look::End),
    ]))
}

fn simulation(hir: &Hir, kind: MatchKind) -> Result<PikeVM> {
    let mut compiler = thompson::Compiler::new();
    let states = compiler
        .configure(thompson::Config::new().utf8(false))
        .build_from_hir(hir);
    let config = PikeVM::config().match_kind(kind);
    PikeVM::builder()
        .configure(config)
        .build_from_nfa(states.map_err(too_large)?)
        .map_err(too_large)
}

fn too_large(_: impl std::error::Error) -> Diagnostic {
    Diagnostic::invalid("it compiles to more than the limit of memory")
}

fn in_pattern(pattern: &[u8]) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| {
        let shown: String = pattern.chars().take(80).collect();
        error.context(format_args!("the pattern `{shown}` is not valid"))
    }
}

/// The characters that a pattern can match, and how a text holds them.
struct Alphabet {
    allowed: ClassUnicode,
    encoding: Encoding,
}

impl Alphabet {
    fn new(syntax: Syntax, encoding: Encoding) -> Self {
        let last = if encoding == Encoding::Utf8 {
            char::MAX
        } else {
            '\u{FF}'
        };
        let after_tab = if syntax.never_newline { '\x0B' } else { '\n' };
        let ranges = [
            ClassUnicodeRange::new('\0', '\t'),
            ClassUnicodeRange::new(after_tab, last),
        ];
        Self {
            allowed: ClassUnicode::new(ranges),
            encoding,
        }
    }

    /// The parser limits the depth of this recursion.
    fn restrict(&self, hir: Hir) -> Hir {
        let inner = |sub: Box<Hir>| Box::new(self.restrict(*sub));
        let each = |parts: Vec<Hir>| parts.into_iter().map(|part| self.restrict(part)).collect();
        match hir.into_kind() {
            HirKind::Empty => Hir::empty(),
            HirKind::Look(look) => Hir::look(look),
            HirKind::Literal(text) => {
                let only = |character| {
                    self.class(ClassUnicode::new([ClassUnicodeRange::new(
                        character, character,
                    )]))
                };
                Hir::concat(text.0.chars().map(only).collect())
            }
            HirKind::Class(Class::Unicode(class)) => self.class(class),
            HirKind::Class(bytes) => Hir::class(bytes),
            HirKind::Repetition(outer) => Hir::repetition(hir::Repetition {
                sub: inner(outer.sub),
                ..outer
            }),
            HirKind::Capture(outer) => Hir::capture(hir::Capture {
                sub: inner(outer.sub),
                ..outer
            }),
            HirKind::Concat(parts) => Hir::concat(each(parts)),
            HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        }
    }

    fn class(&self, mut class: ClassUnicode) -> Hir {
        class.intersect(&self.allowed);
        let byte_range = |range: &ClassUnicodeRange| {
            ClassBytesRange::new(range.start() as u8, range.end() as u8)
        };
        Hir::class(match self.encoding {
            Encoding::Utf8 => Class::Unicode(class),
            Encoding::Latin1 => Class::Bytes(ClassBytes::new(class.iter().map(byte_range))),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::syntax::PerlExtras;
    use super::*;

    const DIALECTS: [Dialect; 5] = [
        Dialect::Re2,
        Dialect::Posix(PerlExtras {
            classes: true,
            word_boundary: false,
            one_line: false,
        }),
        Dialect::Pire,
        Dialect::Hyperscan,
        Dialect::Pcre,
    ];

    proptest! {
        #[test]
        fn a_pattern_that_matches_the_whole_text_matches_a_part(
            pattern in r"[ab1é\\xpQEdb(){}\[\]:^$|*+?.,<>=-]{0,10}",
            text in "[ab1é]{0,3}",
            dialect in prop::sample::select(&DIALECTS),
        ) {
            let matches = |extent| Tester::new(pattern.as_bytes(), Syntax::new(dialect, extent))?.matches(text.as_bytes());
            if let Ok(true) = matches(Extent::Whole) {
                prop_assert!(matches(Extent::Anywhere).unwrap());
            }
        }

        #[test]
        fn a_chain_finds_the_groups_that_the_automaton_does(
            pattern in r"\^?((a|b|ab|\.|\[ab\]|\[\^a\]|é)(|\*|\+|\?|\{1,2\})|\((a|c|\[bc\]|\[\^b\])[*+?]?\)){0,4}\$?",
            texts in prop::collection::vec("[abcé\n]{0,6}", 20),
        ) {
            let mut chained = Searcher::new(pattern.as_bytes(), Syntax::new(Dialect::Re2, Extent::First)).unwrap();
            let mut plain = Searcher { chain: None, ..chained.clone() };
            for (text, from) in texts.iter().flat_map(|text| [(text, 0), (text, text.len() / 2)]) {
                let groups = |searcher: &mut Searcher| {
                    searcher.capture(text.as_bytes(), from);
                    Vec::from_iter((0..5).map(|group| searcher.group(group)))
                };
                prop_assert_eq!(groups(&mut chained), groups(&mut plain));
            }
        }

        #[test]
        fn the_longest_and_earliest_matches_are_those_of_a_full_search(
            pattern in r"([ab.][*+?]?\|?){1,4}",
            text in "[ab]{0,6}",
        ) {
            let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
            let syntax = |extent| Syntax::new(Dialect::Re2, extent);
            let mut whole = Tester::new(pattern, syntax(Extent::Whole)).unwrap();
            let parts = (0..=text.len()).flat_map(|start| (start..=text.len()).map(move |end| start..end));
            let all: Vec<_> = parts.filter(|part| whole.matches(&text[part.clone()]).unwrap()).collect();
            let find = |extent| Searcher::new(pattern, syntax(extent)).unwrap().find(text, 0);
            prop_assert_eq!(find(Extent::Longest), all.iter().min_by_key(|part| (part.start, !part.end)).cloned());
            prop_assert_eq!(find(Extent::Earliest), all.iter().min_by_key(|part| (part.end, part.start)).cloned());
        }
    }
}
