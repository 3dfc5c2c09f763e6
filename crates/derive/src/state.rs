//! `#[derive(State)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Error, Expr, ExprLit, Field, Lit, Result, Type};

use crate::options::{Options, member, refuse_generics};

const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// The code for the flat list of values that a struct becomes.
#[derive(Default)]
struct Flat {
    descriptions: Vec<TokenStream>,
    stores: Vec<TokenStream>,
    loads: Vec<TokenStream>,
    /// All that decides the wire format, to be hashed.
    signature: String,
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    refuse_generics(input, "a state cannot be generic")?;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(input, "expected a struct"));
    };
    let options =
        Options::parse(&input.attrs, "state", &["category", "importance", "hash"], &["display"])?;
    let (ident, name) = (&input.ident, input.ident.to_string());
    let mut flat = Flat { signature: name.clone(), ..Flat::default() };
    for (index, field) in data.fields.iter().enumerate() {
        flat.add(index, field)?;
    }
    let Flat { descriptions, stores, loads, signature } = flat;
    let count = descriptions.len();
    let hash = options.value("hash").map_or(fnv1a(&signature).into_token_stream(), |h| quote!(#h));
    let category = options.value("category").map(|category| quote! { .category(#category) });
    let importance = options.value("importance").map(|value| quote! { .importance(#value) });
    let text = options.has("display").then(|| {
        quote! {
            .text(|values, f| {
                ::core::fmt::Display::fmt(&<#ident as __state::State>::load(values), f)
            })
        }
    });
    Ok(quote! {
        const _: () = {
            use ::tickscope_netcode::state as __state;
            static __FIELDS: [__state::Field; #count] = [#(#descriptions),*];
            static __SCHEMA: __state::Schema =
                __state::Schema::new(#name, #hash, &__FIELDS) #category #importance #text;
            #[automatically_derived]
            impl __state::State for #ident {
                #[inline]
                fn schema() -> &'static __state::Schema {
                    &__SCHEMA
                }

                #[inline]
                fn store(&self, values: &mut [i32]) {
                    #(#stores)*
                }

                #[inline]
                fn load(values: &[i32]) -> Self {
                    Self { #(#loads),* }
                }
            }
        };
    })
}

impl Flat {
    fn add(&mut self, index: usize, field: &Field) -> Result<()> {
        let options =
            Options::parse(&field.attrs, "state", &["step", "wrap"], &["predicted", "teleport"])?;
        if options.has("wrap") && !options.has("step") {
            return Err(Error::new_spanned(field, "`wrap` needs a `step`"));
        }
        let (member, name) = member(index, field);
        let load = if let Type::Array(array) = &field.ty {
            let Expr::Lit(ExprLit { lit: Lit::Int(length), .. }) = &array.len else {
                return Err(Error::new_spanned(&array.len, "the length must be a literal"));
            };
            let length: usize = length.base10_parse()?;
            let parts = (0..length).map(|part| {
                let axis = if length <= AXES.len() { AXES[part].into() } else { part.to_string() };
                let name = format!("{name}.{axis}");
                self.add_value(&name, &array.elem, &quote!(self.#member[#part]), &options)
            });
            quote! { [#(#parts),*] }
        } else {
            self.add_value(&name, &field.ty, &quote!(self.#member), &options)
        };
        self.loads.push(quote! { #member: #load });
        Ok(())
    }

    /// Adds one value, and gives the expression that loads it.
    fn add_value(
        &mut self,
        name: &str,
        ty: &Type,
        place: &TokenStream,
        options: &Options,
    ) -> TokenStream {
        let slot = self.descriptions.len();
        let (step, wrap) = (options.value("step"), options.value("wrap"));
        self.signature += &format!("|{name}:{}", quote!(#ty; #step; #wrap));
        let (description, store, load) = match step {
            Some(step) => (
                quote! { __state::Field::quantized(#name, #step) },
                quote! { __FIELDS[#slot].quantize(#place) },
                quote! { __FIELDS[#slot].dequantize(values[#slot]) },
            ),
            None => (
                quote! { __state::Field::new::<#ty>(#name) },
                quote! { __state::FieldValue::to_wire(#place) },
                quote! { __state::FieldValue::from_wire(values[#slot]) },
            ),
        };
        let wrap = wrap.map(|wrap| quote! { .wrap(#wrap) });
        let predicted = options.has("predicted").then(|| quote! { .predicted() });
        let teleport = options.has("teleport").then(|| quote! { .teleport() });
        self.descriptions.push(quote! { #description #wrap #predicted #teleport });
        self.stores.push(quote! { values[#slot] = #store; });
        load
    }
}

/// Spaces are left out, since compilers differ in where they print them between tokens.
fn fnv1a(text: &str) -> u64 {
    let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
