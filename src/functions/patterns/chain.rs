//! Finds the groups of a pattern that is a chain of literals and runs, such as `(\w+)=([^&]*)`.
//!
//! Where no run can gain by giving a byte back, one pass over the text settles every group, several
//! times faster than an automaton that tracks them at each byte.

use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind, Look};

/// Telling whether a run is safe takes a look at all the links after it.
const MOST_LINKS: usize = 128;

pub struct Chain(Vec<Link>);

enum Link {
    Literal(Box<[u8]>),
    /// As many bytes of a set as there are, within limits.
    Run {
        set: Box<ByteSet>,
        least: usize,
        most: usize,
    },
    /// Notes the position, for the start or the end of a group.
    Mark(usize),
    Start,
    End,
}

type ByteSet = [bool; 256];

impl Chain {
    pub fn new(pattern: &Hir) -> Option<Self> {
        let mut links = Vec::new();
        add_group(0, pattern, &mut links)?;
        let is_safe = |(at, link): (usize, &Link)| match link {
            Link::Run { set, least, most } if least < most => !may_want(set, &links[at + 1..]),
            _ => true,
        };
        (links.len() <= MOST_LINKS && links.iter().enumerate().all(is_safe)).then_some(Self(links))
    }

    /// Whether a match can begin only where the text does.
    pub fn is_anchored(&self) -> bool {
        let mut links = self.0.iter().filter(|link| !matches!(link, Link::Mark(_)));
        matches!(links.next(), Some(Link::Start))
    }

    /// Whether it matches at `at`. `mark` gets the bounds of group `n` as `2n` and `2n + 1`.
    #[inline]
    pub fn matches(&self, text: &[u8], mut at: usize, mut mark: impl FnMut(usize, usize)) -> bool {
        for link in &self.0 {
            let rest = &text[at..];
            let (length, least) = match link {
                Link::Literal(bytes) => {
                    let same = rest.iter().zip(bytes).take_while(|(a, b)| a == b);
                    (same.count(), bytes.len())
                }
                Link::Run { set, least, most } => {
                    let rest = &rest[..rest.len().min(*most)];
                    let end = rest.iter().position(|&byte| !set[usize::from(byte)]);
                    (end.unwrap_or(rest.len()), *least)
                }
                Link::Mark(slot) => {
                    mark(*slot, at);
                    continue;
                }
                Link::Start => (0, at),
                Link::End => (0, rest.len()),
            };
            if length < least {
                return false;
            }
            at += length;
        }
        true
    }
}

fn add_group(index: usize, inner: &Hir, links: &mut Vec<Link>) -> Option<()> {
    links.push(Link::Mark(2 * index));
    add(inner, links)?;
    links.push(Link::Mark(2 * index + 1));
    Some(())
}

/// The parser limits the depth of this recursion.
fn add(pattern: &Hir, links: &mut Vec<Link>) -> Option<()> {
    let run = |of, least, most| {
        let set = Box::new(byte_set(of)?);
        Some(Link::Run { set, least, most })
    };
    let link = match pattern.kind() {
        HirKind::Empty => return Some(()),
        HirKind::Concat(parts) => return parts.iter().try_for_each(|part| add(part, links)),
        HirKind::Capture(group) => return add_group(group.index as usize, &group.sub, links),
        HirKind::Literal(text) => Link::Literal(text.0.clone()),
        HirKind::Look(Look::Start) => Link::Start,
        HirKind::Look(Look::End) => Link::End,
        HirKind::Class(_) => run(pattern, 1, 1)?,
        HirKind::Repetition(many) if many.greedy => {
            let most = many.max.map_or(usize::MAX, |most| most as usize);
            run(&many.sub, many.min as usize, most)?
        }
        _ => return None,
    };
    links.push(link);
    (links.len() <= MOST_LINKS).then_some(())
}

/// The bytes that a pattern matches, if it always matches exactly one.
fn byte_set(pattern: &Hir) -> Option<ByteSet> {
    let class = match pattern.kind() {
        HirKind::Class(Class::Bytes(class)) => class.clone(),
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class()?,
        HirKind::Literal(text) if let [byte] = *text.0 => {
            ClassBytes::new([ClassBytesRange::new(byte, byte)])
        }
        _ => return None,
    };
    let mut set = [false; 256];
    for range in class.iter() {
        set[usize::from(range.start())..=usize::from(range.end())].fill(true);
    }
    Some(set)
}

/// Whether the links after a run could use a byte that it gave back.
fn may_want(given: &ByteSet, following: &[Link]) -> bool {
    for link in following {
        match link {
            Link::Literal(bytes) => return given[usize::from(bytes[0])],
            Link::Run { set, .. } if set.iter().zip(given).any(|(a, b)| a & b) => return true,
            Link::Run { least: 0, .. } | Link::Mark(_) => {}
            Link::Run { .. } | Link::End => return false,
            Link::Start => return true,
        }
    }
    false
}
