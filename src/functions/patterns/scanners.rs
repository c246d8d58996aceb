//! The Pire and Hyperscan modules. `Pcre` is another name for Hyperscan.

use std::ops::Range;

use super::pattern::{Failure, Pattern, texts};
use super::searcher::Searcher;
use super::syntax::{Dialect, Extent, Syntax};
use crate::Result;
use crate::functions::rows::collect;
use crate::functions::strings::edit::splice;
use crate::functions::{Call, Function, Term, builtins, term};
use crate::plan::Expr;
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// A function that tells whether a part of a string matches the pattern. False for NULL.
    "Pire::Grep" | "Hyperscan::Grep" | "Pcre::Grep" = term("pattern", |call| test(call, Extent::Anywhere));
    example "Pire::Grep('(?i)b+C')('abbcd')" => "true";

    /// A function that tells whether a whole string matches the pattern. False for NULL.
    "Pire::Match" | "Hyperscan::Match" | "Pcre::Match" = term("pattern", |call| test(call, Extent::Whole));
    example "Hyperscan::Match('b+c')('abbc')" => "false";

    /// `Grep` for patterns that may also look ahead or behind, and refer back to groups.
    "Hyperscan::BacktrackingGrep" | "Pcre::BacktrackingGrep" = term("pattern", |call| test(call, Extent::Anywhere));
    example "Hyperscan::BacktrackingGrep('b(?!c)')('abc')" => "false";

    /// `Match` for patterns that may also look ahead or behind, and refer back to groups.
    "Hyperscan::BacktrackingMatch" | "Pcre::BacktrackingMatch" = term("pattern", |call| test(call, Extent::Whole));
    example r"Hyperscan::BacktrackingMatch(@@(\w+)-\1@@)('so-so')" => "true";

    /// `Grep` for patterns given one to a line. The function returns a tuple with each answer.
    "Pire::MultiGrep" | "Hyperscan::MultiGrep" | "Pcre::MultiGrep" = term("patterns", |call| test_each(call, Extent::Anywhere));
    example r"Pire::MultiGrep('b\nx\n^a')('abc')" => "(true, false, true)";

    /// `Match` for patterns given one to a line. The function returns a tuple with each answer.
    "Pire::MultiMatch" | "Hyperscan::MultiMatch" | "Pcre::MultiMatch" = term("patterns", |call| test_each(call, Extent::Whole));
    example r"Hyperscan::MultiMatch('b\n(?i)A.C')('abc')" => "(false, true)";

    /// A function that gives what the pattern's one group matches in a string, or NULL.
    "Pire::Capture" = term("pattern", |call| capture(call, Extent::First, first_group));
    example r"Pire::Capture(@@id=(\d+)@@)('x id=42 y')" => "42";

    /// A function of a string and a replacement, which replaces what `Pire::Capture` would give.
    "Pire::Replace" = term("pattern", replace_group);
    example r"Pire::Replace(@@id=(\d+)@@)('id=42 id=7', '#')" => "id=# id=7";

    /// A function that gives the match in a string that ends first, or NULL.
    "Hyperscan::Capture" | "Pcre::Capture" = term("pattern", |call| {
        capture(call, Extent::Earliest, |searcher, text| searcher.find(text, 0))
    });
    example "Hyperscan::Capture('a.*c')('xabcbc')" => "abc";

    /// A function of a string and a replacement, which replaces every match.
    "Hyperscan::Replace" | "Pcre::Replace" = term("pattern", replace_all);
    example "Hyperscan::Replace('an')('banana', 'o')" => "booa";
};

fn test(call: &mut Call<'_>, extent: Extent) -> Result<Term> {
    let (source, syntax) = (call.value(0)?, Syntax::new(Dialect::of(call.name), extent));
    Ok(Pattern::tester(call.cx, call.name, &source, syntax)?.function(call, Pattern::test))
}

fn test_each(call: &mut Call<'_>, extent: Extent) -> Result<Term> {
    let all = call.text(0)?;
    let mut syntax = Syntax::new(Dialect::of(call.name), extent);
    let mut lines: Vec<_> = all.split('\n').collect();
    let count = lines.len();
    // Pire takes its modes from the whole text. It skips empty lines, and ends the tuple in falses.
    if syntax.dialect == Dialect::Pire {
        syntax.encoding = Some(syntax.encoding_of(all.as_bytes()));
        syntax.case_sensitive = !all.starts_with("(?i)");
        lines.retain(|line| !matches!(*line, "" | "(?i)"));
    }
    let patterns = lines
        .iter()
        .map(|line| Pattern::tester(call.cx, call.name, &Expr::string(*line), syntax));
    let patterns = patterns.collect::<Result<Vec<_>>>()?;
    Ok(call.function("text", move |call| {
        let text = call.value(0)?;
        let mut answers = patterns
            .iter()
            .map(|pattern| pattern.test(&text))
            .collect::<Result<Vec<_>>>()?;
        answers.resize(count, Expr::bool(false));
        Ok(Expr::tuple(answers))
    }))
}

fn searcher(call: &mut Call<'_>, extent: Extent) -> Result<Pattern<Searcher>> {
    let (source, syntax) = (call.value(0)?, Syntax::new(Dialect::of(call.name), extent));
    Pattern::new(call.cx, call.name, &source, syntax, Searcher::new)
}

fn first_group(searcher: &mut Searcher, text: &[u8]) -> Option<Range<usize>> {
    searcher.capture(text, 0).and_then(|_| searcher.group(1))
}

fn capture(
    call: &mut Call<'_>,
    extent: Extent,
    part: fn(&mut Searcher, &[u8]) -> Option<Range<usize>>,
) -> Result<Term> {
    Ok(
        searcher(call, extent)?.function(call, move |pattern, text| {
            pattern.kernel(
                text,
                &[],
                Type::String.optional(),
                Failure::Impossible,
                move |matchers, input| {
                    let texts = texts(input);
                    collect(input.rows, |row| -> Result<Option<&[u8]>> {
                        let Some(text) = texts.get(row) else {
                            return Ok(None);
                        };
                        Ok(part(matchers.at(row)?, text).map(|part| &text[part]))
                    })
                },
            )
        }),
    )
}

fn replace_group(call: &mut Call<'_>) -> Result<Term> {
    Ok(
        searcher(call, Extent::First)?.replacer(call, |searcher, text, replacement| {
            Ok(splice(text, first_group(searcher, text), replacement))
        }),
    )
}

fn replace_all(call: &mut Call<'_>) -> Result<Term> {
    Ok(
        searcher(call, Extent::First)?.replacer(call, |searcher, text, replacement| {
            searcher.replace(text, Searcher::find, |_, _, out| {
                out.try_extend(replacement)
            })
        }),
    )
}
