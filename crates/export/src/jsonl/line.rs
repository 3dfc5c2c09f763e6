//! Builds one line of JSON, key by key. What is unknown is left out.

use serde::Serialize;
use tickscope_model::Micros;

#[derive(Default)]
pub(super) struct Line(pub Vec<u8>);

impl Line {
    pub fn object(&mut self, keys: impl FnOnce(&mut Self)) {
        self.0.push(b'{');
        keys(self);
        self.0.push(b'}');
    }

    /// Begins a key whose name needs no escapes.
    pub fn key(&mut self, key: &str) -> &mut Self {
        if self.0.last() != Some(&b'{') {
            self.0.push(b',');
        }
        self.0.push(b'"');
        self.0.extend_from_slice(key.as_bytes());
        self.0.extend_from_slice(b"\":");
        self
    }

    pub fn put(&mut self, key: &str, value: impl ToJson) -> &mut Self {
        value.write(self.key(key));
        self
    }

    pub fn maybe(&mut self, key: &str, value: Option<impl ToJson>) -> &mut Self {
        match value {
            Some(value) => self.put(key, value),
            None => self,
        }
    }

    /// Leaves out the value that a reader assumes.
    pub fn unless_default<T: ToJson + Default + PartialEq>(
        &mut self,
        key: &str,
        value: T,
    ) -> &mut Self {
        self.maybe(key, (value != T::default()).then_some(value))
    }

    /// A list of objects, unless it is empty.
    pub fn list<T>(&mut self, key: &str, items: &[T], mut keys: impl FnMut(&mut Self, &T)) {
        if !items.is_empty() {
            self.key(key).bracketed(items, |line, item| line.object(|line| keys(line, item)));
        }
    }

    pub fn bracketed<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.0.push(b'[');
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.0.push(b',');
            }
            write(self, item);
        }
        self.0.push(b']');
    }

    pub fn plain(&mut self, value: impl Serialize) {
        // Numbers, flags and text cannot fail to go into memory.
        let _ = serde_json::to_writer(&mut self.0, &value);
    }
}

pub(super) trait ToJson {
    fn write(&self, line: &mut Line);
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn write(&self, line: &mut Line) {
                line.plain(self);
            }
        }
    )*};
}
plain!(bool, u8, u16, u32, i32, usize, &str, &String, ());

/// Past this, a language whose numbers are doubles would round an integer, so it goes in a string.
pub(super) const EXACT_IN_A_DOUBLE: u64 = (1 << 53) - 1;

impl ToJson for u64 {
    fn write(&self, line: &mut Line) {
        if *self <= EXACT_IN_A_DOUBLE { line.plain(self) } else { line.plain(self.to_string()) }
    }
}

impl ToJson for i64 {
    fn write(&self, line: &mut Line) {
        let is_exact = self.unsigned_abs() <= EXACT_IN_A_DOUBLE;
        if is_exact { line.plain(self) } else { line.plain(self.to_string()) }
    }
}

impl ToJson for Micros {
    fn write(&self, line: &mut Line) {
        self.0.write(line);
    }
}

impl ToJson for f64 {
    fn write(&self, line: &mut Line) {
        if self.is_finite() { line.plain(self) } else { line.plain(self.to_string()) }
    }
}

impl ToJson for f32 {
    fn write(&self, line: &mut Line) {
        let start = line.0.len();
        line.plain(self);
        // A reader goes through a double, which now and then rounds the shortest form elsewhere.
        let read = str::from_utf8(&line.0[start..]).ok().and_then(|text| text.parse::<f64>().ok());
        if read.map(|double| double as f32) != Some(*self) {
            line.0.truncate(start);
            f64::from(*self).write(line);
        }
    }
}

impl<T: ToJson> ToJson for [T; 3] {
    fn write(&self, line: &mut Line) {
        line.bracketed(self, |line, item| item.write(line));
    }
}

/// Bytes, as pairs of hexadecimal digits.
impl ToJson for &Vec<u8> {
    fn write(&self, line: &mut Line) {
        let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
        line.0.push(b'"');
        line.0.extend(self.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
        line.0.push(b'"');
    }
}
