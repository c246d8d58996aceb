//! The crate's one error type: what went wrong, where, and what to try.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Source, Span};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Returns an [`Invalid`](crate::syntax::Kind::Invalid) diagnostic with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::syntax::Diagnostic::invalid(format!($($message)+)).into())
    };
}

/// An error or a warning.
#[derive(Clone, Debug)]
pub struct Diagnostic(pub(super) Box<Details>);

#[derive(Clone, Debug)]
pub(super) struct Details {
    pub kind: Kind,
    pub message: String,
    pub span: Option<Span>,
    pub hints: Vec<String>,
    /// The calls and loops around the failure, innermost first.
    pub frames: Vec<(Span, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The script, its data or its surroundings are at fault.
    Invalid,
    /// Valid YQL that this shell does not run.
    Unsupported,
    /// Our own fault.
    Bug,
    Cancelled,
    /// The column types sampled from a text file did not hold, so the script is run again.
    WrongGuess,
    /// A script that is only being checked cannot be followed any further.
    NeedsRunning,
    Warning,
}

impl Diagnostic {
    fn new(kind: Kind, message: String) -> Self {
        Self(Box::new(Details {
            kind,
            message,
            span: None,
            hints: Vec::new(),
            frames: Vec::new(),
        }))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, message.into())
    }

    /// Reads "`what` is not supported".
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(Kind::Unsupported, format!("{what} is not supported"))
    }

    pub fn bug(message: impl fmt::Display) -> Self {
        Self::new(Kind::Bug, format!("internal error: {message}"))
            .hint("this is a bug in yql; please report it with the script that caused it")
    }

    pub fn cancelled() -> Self {
        Self::new(Kind::Cancelled, "cancelled".into())
    }

    pub fn wrong_guess() -> Self {
        Self::new(
            Kind::WrongGuess,
            "the column types sampled from a text file do not hold for all of it".into(),
        )
    }

    pub fn needs_running(what: &str) -> Self {
        Self::new(
            Kind::NeedsRunning,
            format!("checking stops here, since what follows depends on {what}"),
        )
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Kind::Warning, message.into())
    }

    /// Reads "`path`: cause".
    pub fn io(path: impl AsRef<Path>, error: std::io::Error) -> Self {
        let text = error.to_string();
        let cause = text.split(" (os error ").next().unwrap_or(&text);
        Self::invalid(format!("{}: {cause}", path.as_ref().display()))
    }

    /// Points at `span`, unless it already points somewhere more precise.
    #[must_use]
    pub fn at(mut self, span: &Span) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    #[must_use]
    pub fn hint(mut self, text: impl Into<String>) -> Self {
        self.0.hints.push(text.into());
        self
    }

    /// Adds "did you mean" if one of `candidates` is near `name`.
    #[must_use]
    pub fn suggest(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(near) => self.hint(format!("did you mean `{}`?", near.as_ref())),
            None => self,
        }
    }

    /// Appends an enclosing call or loop, with a label such as "in the loop, with $day = 3".
    #[must_use]
    pub fn within(mut self, span: &Span, label: impl Into<String>) -> Self {
        self.0.frames.push((span.clone(), label.into()));
        self
    }

    /// Forgets the places in a source that the user cannot see.
    #[must_use]
    pub fn outside(mut self, source: &Arc<Source>) -> Self {
        let is_hidden = |span: &Span| Arc::ptr_eq(span.source(), source);
        let was_hidden = self.0.span.take_if(|span| is_hidden(span)).is_some();
        self.0
            .frames
            .retain(|(span, _)| !was_hidden && !is_hidden(span));
        self
    }

    /// Puts "`prefix`: " before the message.
    #[must_use]
    pub fn context(mut self, prefix: impl fmt::Display) -> Self {
        self.0.message = format!("{prefix}: {}", self.0.message);
        self
    }

    /// Calls a file by another name, if the message starts with it.
    #[must_use]
    pub fn renamed(mut self, file: &str, name: &str) -> Self {
        if let Some(rest) = self.0.message.strip_prefix(file) {
            self.0.message = format!("{name}{rest}");
        }
        self
    }

    /// The same report, for a fault that stops nothing.
    #[must_use]
    pub fn into_warning(mut self) -> Self {
        self.0.kind = Kind::Warning;
        self
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }
}

/// Prints the message alone; [`Diagnostic::render`] adds the place and the hints.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate fewest edits from `name`, ignoring case and allowing one edit in three letters.
pub fn nearest<T: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    // Edit distance is quadratic, and nobody mistypes a name this long.
    const LONGEST: usize = 256;
    if name.len() > LONGEST {
        return None;
    }
    let lower = name.to_lowercase();
    let allowed = (lower.chars().count() + 1) / 3;
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref() != name && candidate.as_ref().len() <= 2 * LONGEST)
        .map(|candidate| {
            (
                strsim::osa_distance(&lower, &candidate.as_ref().to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
