//! Tells stand-ins, such as `xxxx` and `${TOKEN}`, from real values.

mod number;
mod password;
mod published;
mod token;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::published::Published;
use super::Candidate;

/// What sort of value a rule finds, which decides what counts as a stand-in for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Placeholders {
    /// Made by a machine, and so random.
    Token,
    /// Chosen by a person.
    Password,
    /// Digits with no check digit.
    Number,
}

impl Placeholders {
    /// Whether the candidate only stands for a value.
    pub fn include(self, candidate: &Candidate) -> bool {
        match self {
            Self::Token => token::is_stand_in(candidate.value),
            Self::Password => password::is_stand_in(candidate),
            Self::Number => number::is_stand_in(candidate.value),
        }
    }
}
