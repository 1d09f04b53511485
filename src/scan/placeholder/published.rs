//! Values that their issuers print as examples.

use serde::{Deserialize, Serialize};

/// Sorted, each without case and without the marks that group its symbols.
#[derive(Default, Serialize, Deserialize)]
pub struct Published(Vec<String>);

impl Published {
    pub fn new(values: &[String]) -> Self {
        let bare = |value: &String| {
            value
                .replace(MARKS.map(char::from), "")
                .to_ascii_lowercase()
        };
        let mut values: Vec<_> = values.iter().map(bare).collect();
        values.sort_unstable();
        Self(values)
    }

    pub fn has(&self, value: &[u8]) -> bool {
        let bare = value.iter().filter(|byte| !MARKS.contains(byte));
        let bare = bare.map(u8::to_ascii_lowercase);
        let place = self.0.binary_search_by(|it| it.bytes().cmp(bare.clone()));
        place.is_ok()
    }
}

const MARKS: [u8; 6] = *b" -./()";
