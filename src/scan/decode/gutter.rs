//! The line numbers and diff markers that tools put in front of lines.

use std::ops::Range;

use memchr::{memchr_iter, memchr3_iter};

use super::View;
use crate::scan::text::Text;

const MAX_DIGITS: usize = 7;
const MAX_PATH: usize = 256;

/// The lines of `range` without gutters and carriage returns, if they had any.
pub fn strip(text: &[u8], range: Range<usize>) -> Option<View> {
    let bare = |line: Range<usize>| {
        let bytes = text.part(line.clone());
        line.start + width(bytes)..line.end - usize::from(bytes.ends_with(b"\r"))
    };
    if lines(text, range.clone()).all(|line| bare(line.clone()) == line) {
        return None;
    }
    let mut view = View::default();
    for line in lines(text, range) {
        view.copy(text, bare(line));
        view.text.push(b'\n');
    }
    view.text.pop();
    Some(view)
}

/// Whether `strip` would take anything out of `range`.
pub fn touches(text: &[u8], range: Range<usize>) -> bool {
    let start = text
        .lines_around(range.start..range.start, 2 * MAX_PATH)
        .start;
    let ends_in_range = |line: Range<usize>| {
        let end = line.start + width(text.after(line.start));
        end > line.start.max(range.start)
    };
    text.part(range.clone()).contains(&b'\r') || lines(text, start..range.end).any(ends_in_range)
}

fn lines(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let ends = memchr_iter(b'\n', text.part(range.clone())).map(move |at| range.start + at);
    ends.chain([range.end]).scan(range.start, |start, end| {
        Some(std::mem::replace(start, end + 1)..end)
    })
}

/// How many bytes at the start of a line are not the file's own.
pub fn width(line: &[u8]) -> usize {
    let number = line_number(line);
    let marker = match line.after(number) {
        // Five dashes open a PEM line, and a sixth before them is the marker.
        [b'-', b'-', b'-', b'-', b'-', next, ..] => *next == b'-',
        [b'+' | b'-', ..] => true,
        _ => false,
    };
    number + usize::from(marker)
}

/// As `cat -n`, `grep -n`, compilers and the agents' `Read` tools print it.
fn line_number(line: &[u8]) -> usize {
    const SEPARATORS: [&str; 9] = ["\t", "→", " | ", " │ ", "| ", "|", ": ", ":", "-"];
    let padding = line.before(MAX_DIGITS).leading(|byte| *byte == b' ');
    let start = match line.after(padding) {
        [b'0'..=b'9', ..] => padding,
        [b'L', b'0'..=b'9', ..] => padding + 1,
        _ => file_name(line),
    };
    let end = start
        + line
            .after(start)
            .before(MAX_DIGITS)
            .leading(u8::is_ascii_digit);
    let rest = line.after(end);
    // A time or a date.
    if end == start
        || start == padding
            && matches!(
                rest,
                [b':' | b'-', b'0'..=b'9', b'0'..=b'9', b':' | b'-', ..]
            )
    {
        return 0;
    }
    let separator = SEPARATORS.iter().find(|it| rest.starts_with(it.as_bytes()));
    separator.map_or(0, |separator| end + separator.len())
}

/// The width of the `path:` or `path-` that `grep -r` puts before a line number.
fn file_name(line: &[u8]) -> usize {
    let is_end = |at: &usize| {
        let digits = line.after(at + 1).leading(u8::is_ascii_digit);
        digits > 0
            && line.get(at + 1 + digits) == line.get(*at)
            && line.before(*at).iter().any(|byte| b"./".contains(byte))
    };
    let marks = memchr3_iter(b':', b'-', b' ', line.before(MAX_PATH));
    let end = marks
        .take_while(|at| line.get(*at) != Some(&b' '))
        .find(is_end);
    let end = end.filter(|end| !line.before(*end).iter().any(u8::is_ascii_whitespace));
    end.map_or(0, |at| at + 1)
}
