//! Entities and inputs. Each is a short list of whole numbers, so that it can be sent as deltas,
//! predicted from its past and interpolated, with no code of its own.

mod field;

use std::fmt;

#[doc(hidden)]
pub use field::Field;
pub use field::{Codec, FieldValue};
use tickscope::{Category, FIELDS_COMPILED, Label, LabelKind};
pub use tickscope_derive::State;

/// The most values in a [`State`]. Each component of an array counts as one.
pub const MAX_FIELDS: usize = 32;

/// Room for the values of any state.
pub(crate) type Values = [i32; MAX_FIELDS];

/// An entity's state, or the input of one tick. Derive it for a struct of [`FieldValue`]s and arrays
/// of them. An array must be spelled out as one, with no alias. Only the derive macro may
/// implement it.
///
/// ```
/// use tickscope_netcode::{Category, State};
///
/// #[derive(State)]
/// #[state(category = Category::OTHER_PLAYERS, importance = 4.0)]
/// struct Ship {
///     #[state(step = 0.125, predicted)]
///     position: [f32; 2],
///     #[state(step = 1.0, wrap = 360.0)]
///     heading: f32,
///     health: u8,
/// }
/// ```
///
/// | `#[state(…)]` on a field | Effect |
/// |---|---|
/// | `step = 0.125` | A float is rounded to this step, and interpolated |
/// | `wrap = 360.0` | It is an angle: deltas and interpolation go the shorter way round |
/// | `predicted` | [`Prediction`](crate::Prediction) simulates it, and compares it with the server's |
/// | `teleport` | When it changes, the entity jumps and is not interpolated |
///
/// | `#[state(…)]` on the struct | Effect |
/// |---|---|
/// | `category = …` | Its colour in the net graph; `ENTITIES` by default |
/// | `importance = 4.0` | Its weight when a snapshot is full; 1 by default |
/// | `display` | Packet dumps print an input by its `Display`, in place of `?ICD?` |
/// | `hash = 7` | Replaces the type hash, which otherwise follows from the names, types and steps as they are spelled |
pub trait State: Sized {
    /// Its description.
    #[doc(hidden)]
    fn schema() -> &'static Schema;

    /// Puts one number for each field at the start of `values`. Panics if they do not fit, which
    /// in [`MAX_FIELDS`] they always do.
    fn store(&self, values: &mut [i32]);

    /// The state that [`Self::store`] put in `values`. Panics if there are too few.
    fn load(values: &[i32]) -> Self;

    /// The state as the other end gets it. Simulate on this at both ends, and predictions agree.
    fn quantized(&self) -> Self {
        Self::load(&values_of(self))
    }
}

#[inline]
pub(crate) fn values_of(state: &impl State) -> Values {
    let mut values = [0; MAX_FIELDS];
    state.store(&mut values);
    values
}

/// Prints a state from its values.
#[doc(hidden)]
pub type TextForm = fn(&[i32], &mut fmt::Formatter<'_>) -> fmt::Result;

/// Describes a [`State`]. A build without the fields tier holds none of its names.
#[doc(hidden)]
#[derive(Debug)]
pub struct Schema {
    pub(crate) entity_label: Label,
    pub(crate) commands_label: Label,
    pub(crate) name: Option<&'static str>,
    pub(crate) hash: u64,
    pub(crate) fields: &'static [Field],
    pub(crate) category: Category,
    pub(crate) importance: f32,
    pub(crate) text: Option<TextForm>,
}

impl Schema {
    /// Panics, in a `static` while compiling, if there are more than [`MAX_FIELDS`] fields.
    pub const fn new(name: &'static str, hash: u64, fields: &'static [Field]) -> Self {
        assert!(fields.len() <= MAX_FIELDS, "a state holds at most 32 values");
        Self {
            entity_label: Label::new(LabelKind::Entity, name),
            commands_label: Label::new(LabelKind::Commands, name),
            name: if FIELDS_COMPILED { Some(name) } else { None },
            hash,
            fields,
            category: Category::ENTITIES,
            importance: 1.0,
            text: None,
        }
    }

    /// Sets its net graph category. `OTHER_PLAYERS` becomes `LOCAL_PLAYER` for the entity's owner.
    pub const fn category(mut self, category: Category) -> Self {
        self.category = category;
        self
    }

    /// Sets its weight when a snapshot is full.
    pub const fn importance(mut self, importance: f32) -> Self {
        self.importance = importance;
        self
    }

    /// Sets how packet dumps print it.
    pub const fn text(mut self, text: TextForm) -> Self {
        self.text = if FIELDS_COMPILED { Some(text) } else { None };
        self
    }

    pub(crate) fn category_for(&self, owned: bool) -> Category {
        let is_local = owned && self.category == Category::OTHER_PLAYERS;
        if is_local { Category::LOCAL_PLAYER } else { self.category }
    }
}
