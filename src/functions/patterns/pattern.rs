//! Puts a pattern into a plan: compiled once if it is a constant, and else once for each value.

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::searcher::Tester;
use super::syntax::{Dialect, Syntax};
use crate::Result;
use crate::columns::Column;
use crate::functions::rows::{Cursor, collect};
use crate::functions::strings::shapes::Text;
use crate::functions::{Call, Context, Term, convert};
use crate::plan::{Expr, Input, Kernel};
use crate::types::{Type, Value};

/// How many patterns that differ by row stay compiled on a thread.
const CACHED_PATTERNS: usize = 1024;

/// A pattern argument, to be compiled into an `M`.
#[derive(Clone)]
pub struct Pattern<M> {
    name: &'static str,
    source: Expr,
    syntax: Syntax,
    compile: fn(&[u8], Syntax) -> Result<M>,
    constant: Option<M>,
}

/// The matcher for each row of a kernel's input.
pub struct Matchers<'a, M> {
    pattern: &'a Pattern<M>,
    sources: Cursor<'a, &'a [u8]>,
    state: &'a mut State<M>,
}

/// What a thread searches with. It is kept between batches, as an automaton is built by use.
struct State<M> {
    constant: Option<M>,
    by_source: Compiled<M>,
}

/// The patterns that rows have brought so far.
pub struct Compiled<M>(IndexMap<Vec<u8>, M, foldhash::fast::RandomState>);

impl<M: Clone + Send + Sync + 'static> Pattern<M> {
    pub fn new(
        cx: &mut dyn Context,
        name: &'static str,
        source: &Expr,
        syntax: Syntax,
        compile: fn(&[u8], Syntax) -> Result<M>,
    ) -> Result<Self> {
        let source = text_argument(source)?;
        let is_known = source.is_closed() && !source.has_subquery() && !source.can_fail();
        let constant = match is_known.then(|| cx.constant(&source)).transpose()? {
            Some(Value::Bytes(text)) => Some(compile(&text, syntax)?),
            _ => None,
        };
        Ok(Self {
            name,
            source,
            syntax,
            compile,
            constant,
        })
    }

    /// The function of a text that a module's function returns.
    pub fn function(
        self,
        call: &mut Call<'_>,
        apply: impl Fn(&Self, &Expr) -> Result<Expr> + 'static,
    ) -> Term {
        call.function("text", move |call| apply(&self, &call.value(0)?))
    }

    /// The function of a text and a replacement. `replace` does not see a NULL text.
    pub fn replacer<F>(self, call: &mut Call<'_>, replace: F) -> Term
    where
        F: for<'a> Fn(&mut M, &'a [u8], &[u8]) -> Result<Text<'a>> + Copy + Send + Sync + 'static,
    {
        call.function("text, replacement", move |call| {
            let (text, replacement) = (call.value(0)?, text_argument(&call.value(1)?)?);
            Expr::lift(&[replacement], |replacement| {
                self.kernel(
                    &text,
                    replacement,
                    Type::String.optional(),
                    Failure::Possible,
                    move |matchers, input| {
                        let (texts, replacements) =
                            (texts(input), Cursor::<&[u8]>::new(input.args.get(2)));
                        collect(input.rows, |row| {
                            let replace =
                                |text| replace(matchers.at(row)?, text, replacements.get(row));
                            texts.get(row).map(replace).transpose()
                        })
                    },
                )
            })
        })
    }

    /// A call whose arguments are the text, the pattern and `more`. NULL where the pattern is.
    pub fn kernel<F>(
        &self,
        text: &Expr,
        more: &[Expr],
        ty: Type,
        failure: Failure,
        run: F,
    ) -> Result<Expr>
    where
        F: Fn(&mut Matchers<'_, M>, &Input<'_>) -> Result<Column> + Send + Sync + 'static,
    {
        let text = convert(text, &Type::String.optional())?;
        let (pattern, idle) = (self.clone(), Mutex::new(Vec::new()));
        let run = move |input: &Input<'_>| {
            let fresh = || State {
                constant: pattern.constant.clone(),
                by_source: Compiled::default(),
            };
            let kept = idle.lock().pop();
            let mut state = kept.unwrap_or_else(fresh);
            let sources = Cursor::new(input.args.get(1));
            let result = run(
                &mut Matchers {
                    pattern: &pattern,
                    sources,
                    state: &mut state,
                },
                input,
            );
            idle.lock().push(state);
            result
        };
        Expr::lift(std::slice::from_ref(&self.source), |source| {
            let args = [text, source[0].clone()]
                .into_iter()
                .chain(more.iter().cloned());
            let kernel = Kernel::new(self.name, args, ty)
                .detail(self.syntax)
                .broadcasting();
            Ok(match (failure, &self.constant) {
                (Failure::Impossible, Some(_)) => kernel.run_lambdas(run),
                _ => kernel.try_run(run),
            })
        })
    }

    /// The compiled pattern, unless it is known only when the query runs.
    pub fn constant(&self) -> Option<&M> {
        self.constant.as_ref()
    }
}

/// Whether a kernel can fail with a pattern that has compiled.
#[derive(Clone, Copy)]
pub enum Failure {
    Possible,
    Impossible,
}

impl Pattern<Tester> {
    pub fn tester(
        cx: &mut dyn Context,
        name: &'static str,
        source: &Expr,
        syntax: Syntax,
    ) -> Result<Self> {
        Self::new(cx, name, source, syntax, Tester::new)
    }

    /// Whether a text matches. NULL does not.
    pub fn test(&self, text: &Expr) -> Result<Expr> {
        let failure = if self.syntax.dialect == Dialect::Pcre {
            Failure::Possible
        } else {
            Failure::Impossible
        };
        self.kernel(text, &[], Type::Bool, failure, |matchers, input| {
            let texts = texts(input);
            collect(input.rows, |row| {
                texts
                    .get(row)
                    .map_or(Ok(false), |text| matchers.at(row)?.matches(text))
            })
        })
    }
}

/// The texts in the input of a [`Pattern::kernel`].
pub fn texts<'a>(input: &Input<'a>) -> Cursor<'a, Option<&'a [u8]>> {
    Cursor::new(input.args.first())
}

/// Converts to String, or to String? if it can be NULL.
fn text_argument(value: &Expr) -> Result<Expr> {
    convert(
        value,
        &if value.ty().is_nullable() {
            Type::String.optional()
        } else {
            Type::String
        },
    )
}

impl<M> Matchers<'_, M> {
    #[inline]
    pub fn at(&mut self, row: usize) -> Result<&mut M> {
        let Pattern {
            compile, syntax, ..
        } = self.pattern;
        match &mut self.state.constant {
            Some(matcher) => Ok(matcher),
            None => self
                .state
                .by_source
                .get(self.sources.get(row), |source| compile(source, *syntax)),
        }
    }
}

impl<M> Default for Compiled<M> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<M> Compiled<M> {
    pub fn get(
        &mut self,
        source: &[u8],
        compile: impl FnOnce(&[u8]) -> Result<M>,
    ) -> Result<&mut M> {
        if let Some(index) = self.0.get_index_of(source) {
            return Ok(&mut self.0[index]);
        }
        crate::interrupt::check()?;
        if self.0.len() == CACHED_PATTERNS {
            self.0.clear();
        }
        Ok(self.0.entry(source.into()).or_insert(compile(source)?))
    }
}
