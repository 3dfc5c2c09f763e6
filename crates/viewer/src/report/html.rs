//! Markup in which text cannot be taken for tags: only a literal is ever written as it is.

use std::fmt::{self, Display, Write};

use tickscope_model::text::printable;

#[derive(Debug, Default)]
pub struct Html(pub String);

/// Appends a literal template. Its arguments are escaped.
macro_rules! put {
    ($out:expr, $template:literal $(, $value:expr)* $(,)?) => {
        // Through `concat!` a template cannot capture a variable, which would go unescaped.
        $out.0.push_str(&format!(concat!($template) $(, $crate::report::html::Text(&$value))*))
    };
}
pub(super) use put;

pub struct Text<T>(pub T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match f.precision() {
            Some(decimals) => format!("{:.decimals$}", self.0),
            None => self.0.to_string(),
        };
        printable(&text).chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => f.write_char(character),
        })
    }
}
