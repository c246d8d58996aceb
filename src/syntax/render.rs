//! Draws a diagnostic for a terminal: the message, `file:line:col`, the line and an underline.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Kind, Span};

/// How many characters are shown before a span, of it, and after it.
const WINDOW: usize = 70;
/// How many frames are shown at each end of a long chain of calls.
const FRAMES_PER_END: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Never,
    Always,
}

impl Diagnostic {
    /// The full report, with no newline at its end.
    pub fn render(&self, colour: Colour) -> String {
        let details = &*self.0;
        let level = if details.kind == Kind::Warning {
            Level::WARNING
        } else {
            Level::ERROR
        };
        let hints = details
            .hints
            .iter()
            .map(|hint| Level::HELP.message(escape(hint)));
        let mut groups = entry(level, &details.message, details.span.as_ref());
        let last = groups.pop().map(|last| last.elements(hints));
        groups.extend(last);

        let hidden = FRAMES_PER_END..details.frames.len().saturating_sub(FRAMES_PER_END);
        for (index, (span, label)) in details.frames.iter().enumerate() {
            if !hidden.contains(&index) {
                groups.extend(entry(Level::NOTE, label, Some(span)));
            } else if index == hidden.start {
                groups.extend(entry(
                    Level::NOTE,
                    &format!("and {} more", hidden.len()),
                    None,
                ));
            }
        }

        let renderer = match colour {
            Colour::Never => Renderer::plain(),
            Colour::Always => Renderer::styled(),
        };
        // Lines are already cut to size, so the renderer must not cut them again.
        renderer.term_width(WINDOW * 40).render(&groups)
    }
}

fn entry(level: Level<'static>, title: &str, span: Option<&Span>) -> Vec<Group<'static>> {
    let heading = Group::with_title(level.clone().primary_title(escape(title)));
    let Some(span) = span else {
        return vec![heading];
    };
    let (line, underlined) = excerpt(span);
    let keeps_columns = line[..underlined.start] == *span.line_before();
    let snippet = Snippet::source(line)
        .line_start(span.line())
        .annotation(AnnotationKind::Primary.span(underlined));
    let path = escape(&span.source().name);
    if keeps_columns {
        return vec![heading.element(snippet.path(path))];
    }
    // The place is given apart, because the renderer would count columns in the altered line.
    let origin = Origin::path(path)
        .line(span.line())
        .char_column(span.column());
    vec![
        heading.element(origin),
        Group::with_level(level).element(snippet),
    ]
}

/// The first line of `span`, cut to a window around it, and the bytes of that to underline.
fn excerpt(span: &Span) -> (String, Range<usize>) {
    let before = span.line_before();
    let kept = before
        .char_indices()
        .rev()
        .nth(WINDOW - 1)
        .map_or(0, |(index, _)| index);
    let mut line = String::from(if kept > 0 { "..." } else { "" }) + &escape(&before[kept..]);
    let start = line.len();

    let rest = span.source().text[span.range().start..]
        .lines()
        .next()
        .unwrap_or_default();
    let inside = head(&rest[..span.range().len().min(rest.len())]);
    line += &escape(inside);
    let underlined = start..line.len();

    let after = head(&rest[inside.len()..]);
    line += &escape(after);
    if inside.len() + after.len() < rest.len() {
        line += "...";
    }
    (line, underlined)
}

fn head(text: &str) -> &str {
    text.char_indices()
        .nth(WINDOW)
        .map_or(text, |(index, _)| &text[..index])
}

/// Spells out control characters, so that quoted data cannot drive the terminal.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
