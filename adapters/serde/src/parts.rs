//! The members of sequences, tuples, maps and structs.

use std::cell::RefCell;

use serde::ser::{self, Serialize};

use crate::serializer::Traced;
use crate::tracer::{Place, Tracer};

/// The names of a tuple's or an array's members. Serde's arrays are no longer than this.
const INDICES: [&str; 32] = [
    "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16",
    "17", "18", "19", "20", "21", "22", "23", "24", "25", "26", "27", "28", "29", "30", "31",
];

/// Passes the members of one value on to the format.
pub(crate) struct Parts<'a, 't, C> {
    inner: C,
    tracer: &'a RefCell<Tracer<'t>>,
    /// The spans that end with the value.
    spans: u8,
    indices: std::slice::Iter<'static, &'static str>,
}

impl<'a, 't, C> Parts<'a, 't, C> {
    pub fn new(inner: C, tracer: &'a RefCell<Tracer<'t>>, spans: u8) -> Self {
        Self { inner, tracer, spans, indices: INDICES.iter() }
    }

    fn next_index(&mut self) -> Place {
        self.indices.next().map_or(Place::Element, |index| Place::Field(index))
    }

    fn finish<T, E>(self, end: impl FnOnce(C) -> Result<T, E>) -> Result<T, E> {
        self.tracer.borrow_mut().end_elements();
        let done = end(self.inner)?;
        self.tracer.borrow_mut().close(self.spans);
        Ok(done)
    }
}

macro_rules! unnamed_members {
    ($($kind:ident::$method:ident at $place:expr;)*) => {$(
        impl<C: ser::$kind> ser::$kind for Parts<'_, '_, C> {
            type Ok = C::Ok;
            type Error = C::Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), C::Error> {
                let place = $place(self);
                self.inner.$method(&Traced::new(value, self.tracer, place))
            }

            fn end(self) -> Result<C::Ok, C::Error> {
                self.finish(C::end)
            }
        }
    )*};
}
unnamed_members! {
    SerializeSeq::serialize_element at |_: &mut Self| Place::Element;
    SerializeTuple::serialize_element at Self::next_index;
    SerializeTupleStruct::serialize_field at Self::next_index;
    SerializeTupleVariant::serialize_field at Self::next_index;
}

macro_rules! named_members {
    ($($kind:ident),*) => {$(
        impl<C: ser::$kind> ser::$kind for Parts<'_, '_, C> {
            type Ok = C::Ok;
            type Error = C::Error;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), C::Error> {
                let field = Traced::new(value, self.tracer, Place::Field(name));
                self.inner.serialize_field(name, &field)
            }

            fn skip_field(&mut self, name: &'static str) -> Result<(), C::Error> {
                self.inner.skip_field(name)
            }

            fn end(self) -> Result<C::Ok, C::Error> {
                self.finish(C::end)
            }
        }
    )*};
}
named_members!(SerializeStruct, SerializeStructVariant);

impl<C: ser::SerializeMap> ser::SerializeMap for Parts<'_, '_, C> {
    type Ok = C::Ok;
    type Error = C::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), C::Error> {
        self.inner.serialize_key(&Traced::new(key, self.tracer, Place::Field("key")))
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), C::Error> {
        self.inner.serialize_value(&Traced::new(value, self.tracer, Place::Field("value")))
    }

    fn end(self) -> Result<C::Ok, C::Error> {
        self.finish(C::end)
    }
}
