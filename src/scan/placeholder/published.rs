//! Values that their issuers print as examples.

use serde::{Deserialize, Serialize};

/// Sorted, each without case and without the marks that group its symbols.
#[derive(Default, Serialize, Deserialize)]
pub struct Published(Vec<String>);

impl Published {
    pub fn new(values: &[String]) -> Self {
        let bare = |value: &String| String::from_utf8(bare(value.as_bytes()).collect()).ok();
        let mut values: Vec<_> = values.iter().filter_map(bare).collect();
        values.sort_unstable();
        Self(values)
    }

    pub fn has(&self, value: &[u8]) -> bool {
        let place = self.0.binary_search_by(|it| it.bytes().cmp(bare(value)));
        place.is_ok()
    }
}

/// It touches only ASCII, so UTF-8 stays valid.
fn bare(value: &[u8]) -> impl Iterator<Item = u8> {
    let kept = value.iter().filter(|byte| !b" -./()".contains(byte));
    kept.map(u8::to_ascii_lowercase)
}
