//! Remembers the findings of content that was scanned, so that a conversation is scanned once.
//!
//! A follow-up frame begins with the bytes of an earlier one, and is resumed from a checkpoint
//! without being parsed up to there. Where that fails, as after an edit, the texts of single blocks
//! are still known. Both are keyed by content alone: one session id carries many conversations.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::collector::Summary;
use super::digest::{Digest, Digester, START};
use super::passage::Found;

/// Checkpoints are filed under the digest of the whole strides before them.
const STRIDE: usize = 4096;
/// A shorter text is quicker to scan than to look up and store.
const MIN_PASSAGE: usize = 1024;
const ENTRY_OVERHEAD: usize = 128;

pub struct Memo {
    digester: Digester,
    checkpoints: Cache<Digest, Arc<Checkpoint>, BySize>,
    passages: Cache<Digest, Arc<[Found]>, BySize>,
}

/// All that is known of the messages up to the end of one of them.
pub struct Checkpoint {
    /// Counted from the start of the messages.
    pub end: usize,
    digest: Digest,
    pub summary: Summary,
}

/// The bytes from the start of a frame's messages, with the digest after each stride.
pub struct Prefixes<'a> {
    memo: &'a Memo,
    bytes: &'a [u8],
    strides: Vec<Digest>,
}

impl Memo {
    pub fn new(bytes: usize) -> Option<Self> {
        let (items, half) = (bytes / 4096, bytes as u64 / 2);
        (items > 0).then_some(())?;
        Some(Self {
            digester: Digester::random().ok()?,
            checkpoints: Cache::with_weighter(items, half, BySize),
            passages: Cache::with_weighter(items, half, BySize),
        })
    }

    pub fn passage(&self, text: &[u8], scan: impl FnOnce() -> Arc<[Found]>) -> Arc<[Found]> {
        if text.len() < MIN_PASSAGE {
            return scan();
        }
        let digest = self.digester.digest(&START, text);
        self.passages.get(&digest).unwrap_or_else(|| {
            let found = scan();
            self.passages.insert(digest, found.clone());
            found
        })
    }

    pub fn prefixes<'a>(&'a self, bytes: &'a [u8]) -> Prefixes<'a> {
        let strides = bytes.chunks_exact(STRIDE);
        let strides = strides.scan(START, |digest, stride| {
            *digest = self.digester.digest(digest, stride);
            Some(*digest)
        });
        Prefixes {
            memo: self,
            bytes,
            strides: strides.collect(),
        }
    }
}

impl Prefixes<'_> {
    /// The longest known beginning.
    pub fn resume(&self) -> Option<Arc<Checkpoint>> {
        self.strides.iter().rev().find_map(|key| {
            let checkpoint = self.memo.checkpoints.get(key)?;
            let (_, digest) = self.digests(checkpoint.end)?;
            (digest == checkpoint.digest).then_some(checkpoint)
        })
    }

    pub fn remember(&self, end: usize, summary: impl FnOnce() -> Summary) {
        if let Some((key, digest)) = self.digests(end) {
            let summary = summary();
            let checkpoint = Checkpoint {
                end,
                digest,
                summary,
            };
            self.memo.checkpoints.insert(key, Arc::new(checkpoint));
        }
    }

    /// Of the whole strides before `end`, and of all the bytes before it.
    fn digests(&self, end: usize) -> Option<(Digest, Digest)> {
        let strides = self.strides.get((end / STRIDE).checked_sub(1)?)?;
        let rest = self.bytes.get(end - end % STRIDE..end)?;
        Some((*strides, self.memo.digester.digest(strides, rest)))
    }
}

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Arc<Checkpoint>> for BySize {
    fn weight(&self, _: &Digest, checkpoint: &Arc<Checkpoint>) -> u64 {
        (ENTRY_OVERHEAD + size_of::<Checkpoint>() + checkpoint.summary.heap_bytes()) as u64
    }
}

impl Weighter<Digest, Arc<[Found]>> for BySize {
    fn weight(&self, _: &Digest, found: &Arc<[Found]>) -> u64 {
        (ENTRY_OVERHEAD + size_of_val::<[Found]>(found)) as u64
    }
}
