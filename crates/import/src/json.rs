//! Parses JSON in bounded memory, and turns the parser's panic into an error.

use serde::Deserialize;
use serde_json::Value;

use crate::error::caught;

/// A parsed value takes up to a hundred times the bytes of its text.
pub(crate) const MAX_VALUES: usize = 1 << 18;

pub(crate) enum JsonError {
    Syntax(serde_json::Error),
    /// The text may well be JSON.
    Refused(String),
}

impl JsonError {
    /// Whether the text ends inside a value.
    pub fn is_eof(&self) -> bool {
        matches!(self, Self::Syntax(error) if error.is_eof())
    }

    /// The parser's words, without its line and column, which count from the start of the text.
    pub fn cause(&self) -> String {
        match self {
            Self::Syntax(error) => {
                let text = error.to_string();
                text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).to_owned()
            }
            Self::Refused(cause) => cause.clone(),
        }
    }
}

pub(crate) fn parse(text: &[u8]) -> Result<Value, JsonError> {
    if text.len() > MAX_VALUES {
        check_count(count_values(text, usize::MAX))?;
    }
    parse_uncounted(text)
}

/// For a `T` whose size the caller has bounded.
pub(crate) fn parse_uncounted<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T, JsonError> {
    caught(|| serde_json::from_slice(text)).map_err(JsonError::Refused)?.map_err(JsonError::Syntax)
}

pub(crate) fn check_count(values: usize) -> Result<(), JsonError> {
    if values > MAX_VALUES {
        return Err(JsonError::Refused(format!("it is over the limit of {MAX_VALUES} values")));
    }
    Ok(())
}

/// The members of lists and objects, down to `levels` deep. An empty one counts as having one.
pub(crate) fn count_values(text: &[u8], levels: usize) -> usize {
    let (mut count, mut depth, mut quoted, mut escaped) = (0, 0_usize, false, false);
    for &byte in text {
        match (quoted, byte) {
            (true, _) if escaped => escaped = false,
            (true, b'\\') => escaped = true,
            (_, b'"') => quoted = !quoted,
            (false, b'[' | b'{' | b',') => {
                depth += usize::from(byte != b',');
                count += usize::from(depth <= levels);
            }
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_counted_by_level_and_not_inside_strings() {
        let text = br#"{"a":[1,{"b":2,"c":"[,\",{"}],"d":"\\","e":3}"#;
        assert_eq!([1, 2, 9].map(|levels| super::count_values(text, levels)), [3, 5, 7]);
    }
}
