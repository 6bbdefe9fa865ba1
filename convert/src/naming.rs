//! What exports call agents and kernels.

use std::str::FromStr;

use crate::Error;

/// The choices that all exports share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Naming {
    /// Which of its numbers labels an agent.
    pub agent_index: AgentIndex,
    /// Whether a kernel goes by its ROCTx label, where it has one.
    pub kernel_rename: bool,
}

/// One of the three numbers that an agent has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AgentIndex {
    /// The driver's node id: `Agent 5`.
    Absolute,
    /// Its place among the agents that the process could see: `Agent 2`.
    #[default]
    Relative,
    /// Its place among those of its type: `GPU 0`.
    TypeRelative,
}

impl AgentIndex {
    /// The words that [`from_str`](Self::from_str) takes.
    pub const NAMES: &[&str] = &["absolute", "relative", "type-relative"];

    /// The view column that holds this number. Copies have it twice, after `src_` and `dst_`.
    pub(crate) fn column(self) -> &'static str {
        match self {
            Self::Absolute => "agent_abs_index",
            Self::Relative => "agent_log_index",
            Self::TypeRelative => "agent_type_index",
        }
    }

    /// The word before the number, for an agent of this type.
    pub(crate) fn word(self, agent_type: Option<&str>) -> &str {
        agent_type.filter(|_| self == Self::TypeRelative).unwrap_or("Agent")
    }
}

impl FromStr for AgentIndex {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self, Error> {
        match word.to_lowercase().as_str() {
            "absolute" => Ok(Self::Absolute),
            "relative" => Ok(Self::Relative),
            "type-relative" => Ok(Self::TypeRelative),
            _ => Err(Error::UnknownChoice { given: word.to_owned(), choices: Self::NAMES }),
        }
    }
}
