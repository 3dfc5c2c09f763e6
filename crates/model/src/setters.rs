/// Gives a struct that may gain fields a chained setter for each field that is named.
#[doc(hidden)]
#[macro_export]
macro_rules! setters {
    ($owner:ty { $($setter:ident($field:ident: $value:ty),)* }) => {
        impl $owner {$(
            #[doc = concat!("The same, with this [`", stringify!($field), "`](Self::", stringify!($field), ").")]
            #[must_use]
            #[inline]
            pub fn $setter(mut self, $field: $value) -> Self {
                self.$field = $field.into();
                self
            }
        )*}
    };
}
