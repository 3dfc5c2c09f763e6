//! The settings file: TOML's `name = value` lines, and what people type for them that TOML refuses,
//! such as `True`, a bare word or `"C:\logs"`.

use tickscope_model::text::printable;

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark, as PowerShell writes.
pub(super) fn decode(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).map(Result::ok).collect()
}

type Entry<'a> = Result<(&'a str, String), String>;

/// Each line that says something, with its number: a name and a value, or what is wrong with it.
pub(super) fn entries(text: &str) -> impl Iterator<Item = (usize, Entry<'_>)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(lines).filter_map(|(number, line)| {
        let line = line.trim_start_matches('\u{feff}').trim();
        let bare = line.split('#').next().unwrap_or(line).trim();
        let says_nothing = bare.is_empty() || bare.eq_ignore_ascii_case("[tickscope]");
        (!says_nothing).then(|| (number, entry(line)))
    })
}

fn entry(line: &str) -> Entry<'_> {
    let malformed = || format!("expected `name = value`, not `{}`", printable(line));
    let (name, rest) = line.split_once('=').ok_or_else(malformed)?;
    let (value, after) = value(rest.trim()).ok_or("its quotes are not closed")?;
    if after.trim().is_empty() || after.trim().starts_with('#') {
        Ok((name.trim().trim_matches(['"', '\'']), value))
    } else {
        Err(malformed())
    }
}

/// The value at the start of `text`, and what follows it.
fn value(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let closing = match characters.next() {
        Some('"') => match unescape(characters.as_str()) {
            None => '"',
            escaped => return escaped,
        },
        Some('\'') => '\'',
        Some('“') => '”',
        Some('‘') => '’',
        _ => {
            let bare = text.split('#').next().unwrap_or(text).trim();
            let digits = bare.replace('_', "");
            return Some((
                if digits.parse::<f64>().is_ok() { digits } else { bare.to_owned() },
                "",
            ));
        }
    };
    characters.as_str().split_once(closing).map(|(value, after)| (value.to_owned(), after))
}

/// A string whose only escapes are `\\` and `\"`. No setting has a use for the others, so a string
/// with any other backslash is a Windows path, and stands as it is.
fn unescape(text: &str) -> Option<(String, &str)> {
    let (mut value, mut characters) = (String::new(), text.chars());
    loop {
        value.push(match characters.next()? {
            '"' => return Some((value, characters.as_str())),
            '\\' => characters.next().filter(|escaped| matches!(escaped, '\\' | '"'))?,
            plain => plain,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_as_people_mean_them() {
        for (typed, meant) in [
            (r#""a # b" # why"#, "a # b"),
            ("Debug # why", "Debug"),
            ("10_000", "10000"),
            ("my_logs", "my_logs"),
            ("“debug”", "debug"),
            (r"'C:\temp'", r"C:\temp"),
            (r#""C:\temp\new\""#, r"C:\temp\new\"),
            (r#""C:\\temp \"x\"""#, r#"C:\temp "x""#),
            (r#""\\host\share""#, r"\\host\share"),
        ] {
            assert_eq!(entry(&format!("name = {typed}")), Ok(("name", meant.to_owned())));
        }
        for line in ["name", "name = \"open", "name = 'a' b", "[other]"] {
            assert!(entry(line).is_err(), "{line}");
        }
    }
}
