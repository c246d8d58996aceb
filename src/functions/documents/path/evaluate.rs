//! Runs a JsonPath over JSON text. Every value, found or computed, is itself JSON text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use super::{Arithmetic, Mode, Path, Predicate, Step, Term};
use crate::formats::json::{Form, unescape, walk};
use crate::functions::documents::node::put_in_order;
use crate::functions::patterns::Tester;
use crate::plan::Comparison;
use crate::types::text::write_double;
use crate::{Diagnostic, Result};

/// Numbers that are closer than this are equal.
const EPSILON: f64 = 1e-20;

/// How many values a path may hold at once.
const MAX_ITEMS: usize = 1 << 24;

/// The text of one value, without blanks before it.
pub type Item<'a> = Cow<'a, [u8]>;

/// Why a path has no result for a document. ON ERROR decides what follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault(pub &'static str);

type Outcome<T = ()> = Result<T, Fault>;

/// Runs one path over many documents, without allocating for those that it only selects from.
pub struct Evaluator<'a> {
    path: &'a Path,
    patterns: Vec<Tester>,
    /// The values in PASSING, for the next document.
    pub variables: Vec<&'a [u8]>,
    document: &'a [u8],
    /// Each term pushes its sequence here, and whatever uses it takes it off.
    stack: Vec<Item<'a>>,
    current: Option<Item<'a>>,
    /// The length of the array whose subscript is being evaluated.
    length: Option<usize>,
    /// What must fail the query, whatever ON ERROR says.
    failure: Option<Diagnostic>,
}

impl<'a> Evaluator<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self {
            path,
            patterns: path.patterns.clone(),
            variables: Vec::new(),
            document: b"",
            stack: Vec::new(),
            current: None,
            length: None,
            failure: None,
        }
    }

    pub fn run(&mut self, document: &'a [u8]) -> Result<Outcome<&[Item<'a>]>> {
        self.document = document.trim_ascii();
        self.stack.clear();
        let outcome = self.push(&self.path.root);
        self.failure
            .take()
            .map_or(Ok(outcome.map(|_| &self.stack[..])), Err)
    }

    /// Evaluates a term, and tells where on the stack its values are.
    fn push(&mut self, term: &'a Term) -> Outcome<Range<usize>> {
        let start = self.stack.len();
        match term {
            Term::Steps(first, steps) => {
                let steps = match **first {
                    Term::Document => self.descend(steps),
                    _ => self.push(first).map(|_| &steps[..])?,
                };
                steps.iter().try_for_each(|step| self.step(step, start))?;
            }
            Term::Signed(sign, operand) => {
                for place in self.push(operand)? {
                    self.stack[place] = number_item(sign * number(&self.stack[place])?)?;
                }
            }
            _ => {
                let item = self.single(term)?;
                self.stack.push(item);
            }
        }
        Ok(start..self.stack.len())
    }

    /// Pushes what the first steps select, for as long as each names a member that is there. That
    /// is all that most paths do. Gives the other steps.
    #[inline]
    fn descend(&mut self, mut steps: &'a [Step]) -> &'a [Step] {
        let mut value = self.document;
        while let [Step::Member(name), rest @ ..] = steps
            && Form::of(value) == Form::Object
            && let Some(member) = walk::from_member(value, name)
        {
            (value, steps) = (member, rest);
        }
        if value.len() < self.document.len() {
            value = walk::first_value(value).unwrap_or_default();
        }
        self.stack.push(value.into());
        steps
    }

    /// Evaluates a term that must give exactly one value.
    fn single(&mut self, term: &'a Term) -> Outcome<Item<'a>> {
        match term {
            Term::Document => Ok(self.document.into()),
            Term::Literal(text) => Ok(text.into()),
            Term::Current => self.current.clone().ok_or(Fault("`@` is outside a filter")),
            Term::Last => {
                number_item(self.length.ok_or(Fault("`last` is outside a subscript"))? as f64 - 1.0)
            }
            Term::Variable(place) => Ok(self.variables
                [place.ok_or(Fault("a variable is not in PASSING"))?]
            .trim_ascii()
            .into()),
            Term::Arithmetic(operator, operands) => {
                let (left, right) = (
                    number(&self.single(&operands[0])?)?,
                    number(&self.single(&operands[1])?)?,
                );
                number_item(operator.apply(left, right)?)
            }
            Term::Predicate(predicate) => {
                let word = self
                    .test(predicate)?
                    .map_or("null", |is_true| if is_true { "true" } else { "false" });
                Ok(word.as_bytes().into())
            }
            Term::Steps(..) | Term::Signed(..) => {
                let is_one = self.push(term)?.len() == 1;
                self.stack
                    .pop_if(|_| is_one)
                    .ok_or(Fault("an operand is not exactly one value"))
            }
        }
    }

    /// Replaces each value from `start` on with what `apply` pushes for it.
    #[inline]
    fn replace(
        &mut self,
        start: usize,
        mut apply: impl FnMut(&mut Self, Item<'a>) -> Outcome,
    ) -> Outcome {
        let end = self.stack.len();
        if end == start + 1
            && let Some(only) = self.stack.pop()
        {
            return apply(self, only);
        }
        for place in start..end {
            self.check_limits()?;
            let item = std::mem::take(&mut self.stack[place]);
            apply(self, item)?;
        }
        self.stack.drain(start..end);
        Ok(())
    }

    fn check_limits(&mut self) -> Outcome {
        if self.stack.len() > MAX_ITEMS {
            self.failure = Some(Diagnostic::invalid(format!(
                "a JsonPath selects more than {MAX_ITEMS} values"
            )));
        } else if let Err(interrupted) = crate::interrupt::check() {
            self.failure = Some(interrupted);
        }
        self.failure
            .as_ref()
            .map_or(Ok(()), |_| Err(Fault("it was stopped")))
    }

    /// In lax mode, replaces each array from `start` on with its items.
    fn unwrap_arrays(&mut self, start: usize) -> Outcome<Range<usize>> {
        if self.path.mode == Mode::Lax
            && self.stack[start..]
                .iter()
                .any(|item| Form::of(item) == Form::Array)
        {
            self.replace(start, Self::push_items)?;
        }
        Ok(start..self.stack.len())
    }

    fn push_unwrapped(&mut self, term: &'a Term) -> Outcome<Range<usize>> {
        let start = self.push(term)?.start;
        self.unwrap_arrays(start)
    }

    /// In lax mode, a value that is no array counts as one of just itself.
    fn push_items(&mut self, item: Item<'a>) -> Outcome {
        if Form::of(&item) == Form::Array {
            self.stack
                .extend(walk::parts(&item).map(|part| part_of(&item, part)));
            return Ok(());
        }
        self.stack.push(item);
        self.tolerate("a value is not an array")
    }

    fn tolerate(&self, problem: &'static str) -> Outcome {
        if self.path.mode == Mode::Lax {
            Ok(())
        } else {
            Err(Fault(problem))
        }
    }

    fn step(&mut self, step: &'a Step, start: usize) -> Outcome {
        if !matches!(
            step,
            Step::Items(_) | Step::AllItems | Step::Type | Step::Size
        ) {
            self.unwrap_arrays(start)?;
        }
        self.replace(start, |this, item| this.apply(step, item))
    }

    fn apply(&mut self, step: &'a Step, item: Item<'a>) -> Outcome {
        let form = Form::of(&item);
        let result = match step {
            Step::Member(_) | Step::AllMembers if form != Form::Object => {
                return self.tolerate("a value is not an object");
            }
            Step::Member(name) => match walk::member(&item, name) {
                Some(value) => part_of(&item, value),
                None => return self.tolerate("an object has no such key"),
            },
            Step::AllMembers => {
                self.stack
                    .extend(members(&item).map(|(_, value)| part_of(&item, value)));
                return Ok(());
            }
            Step::KeyValue if form != Form::Object => {
                return Err(Fault("keyvalue() takes only objects"));
            }
            Step::KeyValue => {
                let pair = |(key, value)| {
                    [&br#"{"name":"#[..], key, br#","value":"#, value, b"}"]
                        .concat()
                        .into()
                };
                self.stack.extend(members(&item).map(pair));
                return Ok(());
            }
            Step::AllItems => return self.push_items(item),
            Step::Items(subscripts) => return self.select(item, subscripts),
            Step::Filter(predicate) => {
                let (outer, height) = (self.current.replace(item), self.stack.len());
                let passes = self.test(predicate) == Ok(Some(true));
                self.stack.truncate(height);
                self.stack
                    .extend(std::mem::replace(&mut self.current, outer).filter(|_| passes));
                return Ok(());
            }
            Step::Numeric(function) => number_item(function(number(&item)?))?,
            Step::Double => {
                let parsed = text(&item).and_then(|text| fast_float2::parse(text).ok());
                number_item(parsed.ok_or(Fault("double() takes only strings that hold numbers"))?)?
            }
            Step::Size if form == Form::Array => number_item(walk::parts(&item).count() as f64)?,
            Step::Size => b"1".into(),
            Step::Type => type_name(form).as_bytes().into(),
        };
        self.stack.push(result);
        Ok(())
    }

    fn select(&mut self, array: Item<'a>, subscripts: &'a [(Term, Option<Term>)]) -> Outcome {
        let start = self.stack.len();
        self.push_items(array)?;
        let length = self.stack.len() - start;
        let outer = self.length.replace(length);
        let selected = subscripts.iter().try_for_each(|(first, last)| {
            let first = number(&self.single(first)?)?.floor();
            let last = last
                .as_ref()
                .map_or(Ok(first), |last| number(&self.single(last)?))?
                .floor();
            if first < 0.0 || first > last || last >= length as f64 {
                return self
                    .tolerate("a subscript is outside the array, or a range runs backwards");
            }
            self.stack
                .extend_from_within(start + first as usize..=start + last as usize);
            self.check_limits()
        });
        self.length = outer;
        self.stack.drain(start..start + length);
        selected
    }

    /// `None` is unknown.
    fn test(&mut self, predicate: &'a Predicate) -> Outcome<Option<bool>> {
        let height = self.stack.len();
        let answer = match predicate {
            Predicate::Compare(comparison, left, right) => {
                let sides = self
                    .push_unwrapped(left)
                    .and_then(|left| Ok((left, self.push_unwrapped(right)?)));
                sides.ok().and_then(|(left, right)| {
                    let (left, right) = (&self.stack[left], &self.stack[right]);
                    let pairs = left
                        .iter()
                        .flat_map(|a| right.iter().map(move |b| compare(*comparison, a, b)));
                    any(self.path.mode, pairs)
                })
            }
            Predicate::And(operands) => self.connect(operands, false)?,
            Predicate::Or(operands) => self.connect(operands, true)?,
            Predicate::Not(operand) => self.test(operand)?.map(|is_true| !is_true),
            Predicate::IsUnknown(operand) => Some(self.test(operand)?.is_none()),
            Predicate::Exists(term) => self.push(term).ok().map(|found| !found.is_empty()),
            Predicate::StartsWith(whole, prefixes) => {
                let whole = self.single(whole)?;
                let whole = text(&whole).ok_or(Fault("`starts with` takes a string"))?;
                let prefixes = self.push(prefixes)?;
                any(
                    self.path.mode,
                    self.stack[prefixes]
                        .iter()
                        .map(|prefix| Some(whole.starts_with(&text(prefix)?))),
                )
            }
            Predicate::LikeRegex(term, pattern) => {
                let (texts, pattern) = (self.push_unwrapped(term)?, &mut self.patterns[*pattern]);
                any(
                    self.path.mode,
                    self.stack[texts]
                        .iter()
                        .map(|item| pattern.matches(&text(item)?).ok()),
                )
            }
        };
        self.stack.truncate(height);
        Ok(answer)
    }

    /// `&&` or `||`. Every operand is evaluated, as a fault in any is a fault of the whole.
    fn connect(&mut self, operands: &'a [Predicate], decisive: bool) -> Outcome<Option<bool>> {
        operands
            .iter()
            .try_fold(Some(!decisive), |so_far, operand| {
                let next = self.test(operand)?;
                Ok(if [so_far, next].contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    so_far.and(next)
                })
            })
    }
}

impl Arithmetic {
    fn apply(self, left: f64, right: f64) -> Outcome<f64> {
        Ok(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide | Self::Remainder if right.abs() <= EPSILON => {
                return Err(Fault("it divides by zero"));
            }
            Self::Divide => left / right,
            Self::Remainder => left % right,
        })
    }
}

/// Whether an answer is true, unless one is unknown. Lax mode looks no further than the first true.
fn any(mode: Mode, answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut found = false;
    for answer in answers {
        found |= answer?;
        if found && mode == Mode::Lax {
            break;
        }
    }
    Some(found)
}

fn compare(comparison: Comparison, left: &[u8], right: &[u8]) -> Option<bool> {
    let order = match (Form::of(left), Form::of(right)) {
        (Form::Array | Form::Object, _) | (_, Form::Array | Form::Object) => return None,
        (Form::Null, Form::Null) => return Some(comparison == Comparison::Equal),
        (Form::Null, _) | (_, Form::Null) => return Some(false),
        // As words too, `false` is less than `true`.
        (Form::Bool, Form::Bool) => left.cmp(right),
        (Form::String, _) => text(left)?.cmp(&text(right)?),
        _ => match number(left).ok()? - number(right).ok()? {
            difference if difference.abs() <= EPSILON => Ordering::Equal,
            difference => difference.total_cmp(&0.0),
        },
    };
    Some(match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    })
}

/// `part` is a slice of `whole`.
#[inline]
fn part_of<'a>(whole: &Item<'a>, part: &[u8]) -> Item<'a> {
    match whole {
        Cow::Borrowed(whole) => {
            whole[part.as_ptr().addr() - whole.as_ptr().addr()..][..part.len()].into()
        }
        Cow::Owned(_) => part.to_vec().into(),
    }
}

/// The keys, with their quotes, and values of an object, in the order of the keys.
fn members(object: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut members: Vec<_> = walk::members(object)
        .map(|member| (text(member.0), member))
        .collect();
    put_in_order(&mut members);
    members.into_iter().map(|(_, member)| member)
}

fn text(item: &[u8]) -> Option<Cow<'_, [u8]>> {
    match item {
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => Some(plain.into()),
        [b'"', ..] => Some(unescape(item, &mut Vec::new()).to_vec().into()),
        _ => None,
    }
}

fn number(item: &[u8]) -> Outcome<f64> {
    fast_float2::parse(item).map_err(|_| Fault("a value is not a number"))
}

fn number_item<'a>(number: f64) -> Outcome<Item<'a>> {
    let mut text = Vec::new();
    write_double(number, &mut text);
    number
        .is_finite()
        .then_some(text.into())
        .ok_or(Fault("a number is not finite"))
}

fn type_name(form: Form) -> &'static str {
    match form {
        Form::Null => r#""null""#,
        Form::Bool => r#""boolean""#,
        Form::Number => r#""number""#,
        Form::String => r#""string""#,
        Form::Array => r#""array""#,
        Form::Object => r#""object""#,
    }
}
