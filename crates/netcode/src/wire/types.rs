//! How the standard types travel when no attribute says otherwise.

use tickscope::{Label, label};

use super::{Stream, Wire, WireError};

type Outcome = Result<(), WireError>;

const DEFAULT_MAX: u32 = 1_024;

/// A text or a list, whose length needs a limit.
pub trait Bounded {
    /// As [`Wire::wire_as`], with at most `max` bytes or items.
    fn wire_up_to<S: Stream>(&mut self, label: &Label, max: u32, stream: &mut S) -> Outcome;
}

macro_rules! leaves {
    ($($($type:ty),+ => $method:ident($($argument:expr)?);)*) => {$(
        leaves!(@each $method ($($argument)?) $($type),+);
    )*};
    (@each $method:ident $arguments:tt $($type:ty),+) => {$(
        leaves!(@one $method $arguments $type);
    )+};
    (@one $method:ident ($($argument:expr)?) $type:ty) => {
        impl Wire for $type {
            #[inline]
            fn wire<S: Stream>(&mut self, stream: &mut S) -> Outcome {
                self.wire_as(label!("value"), stream)
            }

            #[inline(always)]
            fn wire_as<S: Stream>(&mut self, label: &Label, stream: &mut S) -> Outcome {
                stream.$method(label, self $(, $argument)?)
            }
        }
    };
}

leaves! {
    bool => flag();
    u8 => bits(8);
    u16, u32, i8, i16, i32 => packed();
    u64 => long();
    f32 => float();
    String => string(DEFAULT_MAX);
}

impl Wire for () {
    fn wire<S: Stream>(&mut self, _: &mut S) -> Outcome {
        Ok(())
    }
}

impl Bounded for String {
    fn wire_up_to<S: Stream>(&mut self, label: &Label, max: u32, stream: &mut S) -> Outcome {
        stream.string(label, self, max)
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    #[inline]
    fn wire<S: Stream>(&mut self, stream: &mut S) -> Outcome {
        self.iter_mut().try_for_each(|item| item.wire(stream))
    }
}

impl<T: Wire + Default> Wire for Option<T> {
    #[inline]
    fn wire<S: Stream>(&mut self, stream: &mut S) -> Outcome {
        let mut present = self.is_some();
        stream.flag(label!(Overhead, "present"), &mut present)?;
        if present {
            return self.get_or_insert_default().wire(stream);
        }
        *self = None;
        Ok(())
    }
}

impl<T: Wire + Default> Wire for Vec<T> {
    fn wire<S: Stream>(&mut self, stream: &mut S) -> Outcome {
        list(self, DEFAULT_MAX, stream)
    }
}

impl<T: Wire + Default> Bounded for Vec<T> {
    fn wire_up_to<S: Stream>(&mut self, label: &Label, max: u32, stream: &mut S) -> Outcome {
        stream.group(label, |stream| list(self, max, stream))
    }
}

fn list<T: Wire + Default, S: Stream>(items: &mut Vec<T>, max: u32, stream: &mut S) -> Outcome {
    let start = stream.position();
    let length = stream.length(items.len(), max, 0)?;
    stream.mark(label!(Overhead, "length"), start, length);
    items.truncate(length);
    // The list grows only as its items are read, so a false length allocates nothing.
    for index in 0..length {
        if index == items.len() {
            items.push(T::default());
        }
        items[index].wire(stream)?;
    }
    Ok(())
}
