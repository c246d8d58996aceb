//! The line editor: when Enter submits, and where colours and completions come from.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::completion::{Completer, Pair};
use rustyline::config::{Behavior, CompletionType};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{
    Cmd, ConditionalEventHandler, Config, Editor, Event, EventContext, EventHandler, KeyEvent,
    RepeatCount,
};

use super::{Entry, complete, highlight};
use crate::script::Session;
use crate::syntax::{self, Colour};

const HISTORY_ENTRIES: usize = 10_000;

pub struct LineEditor<'a> {
    pub editor: Editor<Assistant<'a>, FileHistory>,
    handed_over: Arc<Mutex<Option<String>>>,
}

/// How the user stopped typing.
pub enum Typed {
    Submitted(String),
    /// To be taken further in their own editor.
    HandedOver(String),
    Dropped,
    End,
}

impl<'a> LineEditor<'a> {
    pub fn open(session: Rc<RefCell<&'a mut Session>>, colour: Colour) -> rustyline::Result<Self> {
        let config = Config::builder()
            .max_history_size(HISTORY_ENTRIES)?
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            // Keeps the prompt out of a redirected standard output.
            .behavior(Behavior::PreferTerm)
            .build();
        let mut editor = Editor::with_config(config)?;
        editor.set_helper(Some(Assistant {
            session,
            colour,
            is_submitted: Cell::new(false),
        }));
        let handed_over = Arc::<Mutex<_>>::default();
        let keys = Event::KeySeq(vec![KeyEvent::ctrl('X'), KeyEvent::ctrl('E')]);
        editor.bind_sequence(
            keys,
            EventHandler::Conditional(Box::new(HandOver(handed_over.clone()))),
        );
        editor.bind_sequence(
            KeyEvent::from('\t'),
            EventHandler::Conditional(Box::new(Indent)),
        );
        Ok(Self {
            editor,
            handed_over,
        })
    }

    pub fn read(&mut self, initial: &str) -> rustyline::Result<Typed> {
        match self.editor.readline_with_initial("yql> ", (initial, "")) {
            Ok(text) => Ok(Typed::Submitted(text)),
            Err(ReadlineError::Interrupted) => Ok(self
                .handed_over
                .lock()
                .take()
                .map_or(Typed::Dropped, Typed::HandedOver)),
            Err(ReadlineError::Eof) => Ok(Typed::End),
            Err(error) => Err(error),
        }
    }
}

struct HandOver(Arc<Mutex<Option<String>>>);

impl ConditionalEventHandler for HandOver {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        *self.0.lock() = Some(context.line().into());
        Some(Cmd::Interrupt)
    }
}

/// Makes Tab indent at the start of a line.
struct Indent;

impl ConditionalEventHandler for Indent {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let line = context.line()[..context.pos()].rsplit('\n').next()?;
        line.trim()
            .is_empty()
            .then(|| Cmd::Insert(1, "    ".into()))
    }
}

pub struct Assistant<'a> {
    session: Rc<RefCell<&'a mut Session>>,
    colour: Colour,
    /// No bracket stays marked in what scrolls away.
    is_submitted: Cell<bool>,
}

impl rustyline::Helper for Assistant<'_> {}

impl rustyline::hint::Hinter for Assistant<'_> {
    type Hint = String;
}

impl Validator for Assistant<'_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let text = context.input();
        Ok(match Entry::of(text) {
            Entry::Statements if !syntax::is_complete(text) => ValidationResult::Incomplete,
            _ => ValidationResult::Valid(None),
        })
    }
}

impl Highlighter for Assistant<'_> {
    fn highlight<'l>(&self, text: &'l str, cursor: usize) -> Cow<'l, str> {
        match (self.colour, Entry::of(text)) {
            (Colour::Always, Entry::Statements) => {
                highlight::coloured(text, (!self.is_submitted.get()).then_some(cursor)).into()
            }
            _ => text.into(),
        }
    }

    fn highlight_char(&self, _text: &str, _cursor: usize, kind: CmdKind) -> bool {
        self.is_submitted.set(kind == CmdKind::ForcedRefresh);
        self.colour == Colour::Always
    }
}

impl Completer for Assistant<'_> {
    type Candidate = Pair;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(complete::candidates(
            &mut self.session.borrow_mut(),
            text,
            cursor,
        ))
    }
}
