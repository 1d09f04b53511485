//! The decoded texts that lie one layer below a text.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

use super::base64::Blob;
use super::escapes::{self, Plus};
use super::survey::{MARGIN, Survey, is_in_token, join_if_close};
use super::{Encoding, View};
use crate::scan::text::Text;

/// How much of the line before a blob is kept as its label.
const MAX_LABEL: usize = 64;
/// The fewest that make a run of digits a form.
pub const MIN_PLUSES: usize = 3;

pub struct Layer {
    pub encoding: Encoding,
    pub view: View,
    /// The part of the source that was decoded. The rest of the view is only context.
    core: Range<usize>,
    /// For base64, where the context ends in the view.
    start: usize,
}

impl Layer {
    /// `None` for a span that lies in the context, and so was judged with the source.
    pub fn span_in_source(&self, span: Range<usize>) -> Option<Range<usize>> {
        if self.encoding == Encoding::Base64 {
            return (span.end > self.start).then(|| self.core.clone());
        }
        let span = self.view.span_in_source(span);
        (span.end > self.core.start && span.start < self.core.end).then_some(span)
    }

    fn unescaped(text: &[u8], core: Range<usize>, plus: Plus) -> Self {
        let range = core.start.saturating_sub(MARGIN)..text.len().min(core.end + MARGIN);
        Self {
            encoding: Encoding::Escapes,
            view: escapes::undo(text, range, plus),
            core,
            start: 0,
        }
    }
}

/// A form's text is read both ways, and so doubles the work. `reads_forms` bounds that.
pub fn layers(text: &[u8], reads_forms: bool, mut visit: impl FnMut(Layer)) {
    let Survey { escaped, runs } = Survey::of(text);
    let (mut done, mut decoded_until) = (0, 0);
    let mut joined = Vec::new();
    for run in runs {
        if run.start < done {
            continue;
        }
        let blob = Blob::starting_with(text, run, &mut joined);
        done = blob.span.end;
        // A blob among escapes is decoded with the next layer, not twice.
        let next = escaped.partition_point(|range| range.end < blob.span.end);
        let is_escaped = escaped
            .get(next)
            .is_some_and(|it| it.start <= blob.span.start);
        if reads_forms && is_form(text.part(blob.span.clone())) {
            done += text.after(done).leading(is_in_token);
            visit(Layer::unescaped(text, blob.span.start..done, Plus::Space));
        }
        if is_escaped {
            continue;
        }
        let earliest = blob.span.start.saturating_sub(MAX_LABEL).max(decoded_until);
        let label = text.part(earliest..blob.span.start);
        let label = label.after(label.len() - label.trailing(|byte| *byte != b'\n'));
        for decoded in blob.texts(label) {
            decoded_until = blob.span.end;
            visit(Layer {
                encoding: Encoding::Base64,
                view: View {
                    text: decoded.text,
                    origins: Vec::new(),
                },
                core: blob.span.clone(),
                start: decoded.start,
            });
        }
    }
    for core in escaped {
        if reads_forms {
            for form in forms(text, core.clone()) {
                visit(Layer::unescaped(text, form, Plus::Space));
            }
        }
        visit(Layer::unescaped(text, core, Plus::Itself));
    }
}

/// The stretches of `range` that have both `%` and `+` with no white space between them.
fn forms(text: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let is_joined = |byte: &u8| !byte.is_ascii_whitespace();
    let (mut forms, mut done) = (Vec::<Range<usize>>::new(), range.start);
    while let Some(offset) = memchr(b'%', text.part(done..range.end)) {
        let at = done + offset;
        let start = at - text.part(done..at).trailing(is_joined);
        done = at + text.part(at..range.end).leading(is_joined);
        if memchr(b'+', text.part(start..done)).is_some() {
            join_if_close(&mut forms, start..done);
        }
    }
    forms
}

/// Words joined by `+` have many more of them than base64 has.
fn is_form(run: &[u8]) -> bool {
    let pluses = memchr(b'+', run).map_or(0, |_| memchr_iter(b'+', run).count());
    pluses >= MIN_PLUSES && pluses * 10 >= run.len()
}
