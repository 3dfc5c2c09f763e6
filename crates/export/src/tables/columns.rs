//! The types of columns, and their cells.

/// A column's name and type. Every cell may be unknown.
pub type Column = (&'static str, Type);

/// The first column of every table.
pub const RECORDING: Column = ("recording", Type::Text);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Integer,
    /// An integer that mostly rises by a little from row to row.
    Rising,
    Float,
    Flag,
    Text,
}

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Unknown,
    Integer(i64),
    Float(f64),
    Flag(bool),
    Text(&'a str),
}

macro_rules! cells {
    ($($type:ty: $make:expr;)*) => {$(
        impl<'a> From<$type> for Cell<'a> {
            #[inline]
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )*};
}

cells! {
    i64: Cell::Integer;
    // Spark has no unsigned integers. An id past 2⁶³ keeps its bits, and so stays apart from others.
    u64: |number: u64| Cell::Integer(number.cast_signed());
    u32: |number: u32| Cell::Integer(number.into());
    i32: |number: i32| Cell::Integer(number.into());
    u16: |number: u16| Cell::Integer(number.into());
    f64: Cell::Float;
    bool: Cell::Flag;
    &'a str: Cell::Text;
}

impl<'a, T: Into<Self>> From<Option<T>> for Cell<'a> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}
