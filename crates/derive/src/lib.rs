//! The derive macros of `tickscope-netcode`, which re-exports them and documents their attributes.
//! Use them from there: the code that they write names that crate, and its hidden items.

mod options;
mod state;
mod wire;

use proc_macro::TokenStream;
use syn::{DeriveInput, Error, parse_macro_input};

/// Derives the trait `Wire`: a message that is written, read and accounted for by one description.
#[proc_macro_derive(Wire, attributes(wire))]
pub fn derive_wire(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    wire::expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

/// Derives the trait `State`: an entity or an input that is sent as deltas.
#[proc_macro_derive(State, attributes(state))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    state::expand(&input).unwrap_or_else(Error::into_compile_error).into()
}
