//! Small operations on text as bytes. None of them can go out of bounds.

use std::ops::Range;

use memchr::{memchr, memrchr};

pub trait Text {
    /// The part of `range` that lies inside the text.
    fn part(&self, range: Range<usize>) -> &Self;
    fn before(&self, at: usize) -> &Self;
    fn after(&self, at: usize) -> &Self;
    /// How many bytes at the start pass the test.
    fn leading(&self, test: impl Fn(&u8) -> bool) -> usize;
    /// How many bytes at the end pass the test.
    fn trailing(&self, test: impl Fn(&u8) -> bool) -> usize;
    /// Widens `range` to whole lines, by at most `limit` bytes each way.
    fn lines_around(&self, range: Range<usize>, limit: usize) -> Range<usize>;
}

impl Text for [u8] {
    fn part(&self, range: Range<usize>) -> &Self {
        self.before(range.end).after(range.start)
    }

    fn before(&self, at: usize) -> &Self {
        self.get(..at).unwrap_or(self)
    }

    fn after(&self, at: usize) -> &Self {
        self.get(at..).unwrap_or_default()
    }

    fn leading(&self, test: impl Fn(&u8) -> bool) -> usize {
        self.iter().take_while(|byte| test(byte)).count()
    }

    fn trailing(&self, test: impl Fn(&u8) -> bool) -> usize {
        self.iter().rev().take_while(|byte| test(byte)).count()
    }

    fn lines_around(&self, range: Range<usize>, limit: usize) -> Range<usize> {
        let earliest = range.start.saturating_sub(limit);
        let latest = range.end.saturating_add(limit).min(self.len());
        let start = memrchr(b'\n', self.part(earliest..range.start));
        let end = memchr(b'\n', self.part(range.end..latest));
        start.map_or(earliest, |at| earliest + at + 1)..end.map_or(latest, |at| range.end + at)
    }
}

/// Appends `range` to a sorted list, joining it to the ranges that it touches.
pub fn merge(ranges: &mut Vec<Range<usize>>, mut range: Range<usize>) {
    while let Some(last) = ranges.pop_if(|last| last.end >= range.start) {
        range = last.start.min(range.start)..last.end.max(range.end);
    }
    ranges.push(range);
}
