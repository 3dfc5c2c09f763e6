//! `#[derive(Wire)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataEnum, DeriveInput, Error, Field, Fields, Result};

use crate::options::{Options, member, refuse_generics};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    refuse_generics(input, "a generic type needs a hand-written implementation")?;
    Options::parse(&input.attrs, "wire", &[], &[])?;
    let body = match &input.data {
        Data::Struct(data) => {
            let (pattern, steps) = fields(&data.fields)?;
            quote! { let Self #pattern = self; #steps }
        }
        Data::Enum(data) if !data.variants.is_empty() => variants(data)?,
        _ => return Err(Error::new_spanned(input, "expected a struct, or an enum with variants")),
    };
    let name = &input.ident;
    Ok(quote! {
        const _: () = {
            use ::tickscope_netcode::wire as __wire;
            #[automatically_derived]
            impl __wire::Wire for #name {
                #[inline]
                fn wire<__S: __wire::Stream>(
                    &mut self,
                    stream: &mut __S,
                ) -> ::core::result::Result<(), __wire::WireError> {
                    #body
                    ::core::result::Result::Ok(())
                }
            }
        };
    })
}

fn variants(data: &DataEnum) -> Result<TokenStream> {
    let last = data.variants.len() as u32 - 1;
    let (mut numbers, mut blanks, mut arms) = (Vec::new(), Vec::new(), Vec::new());
    for (number, variant) in (0u32..).zip(&data.variants) {
        Options::parse(&variant.attrs, "wire", &[], &[])?;
        let (ident, name) = (&variant.ident, variant.ident.to_string());
        let members = variant.fields.members();
        let (pattern, steps) = fields(&variant.fields)?;
        numbers.push(quote! { Self::#ident { .. } => #number });
        blanks.push(quote! {
            #number => *self = Self::#ident { #(#members: ::core::default::Default::default()),* }
        });
        arms.push(quote! {
            Self::#ident #pattern => {
                stream.open_variant(__wire::label!(Message, #name), number, #last);
                #steps
            }
        });
    }
    Ok(quote! {
        let mut number = match self { #(#numbers,)* };
        stream.variant(&mut number, #last)?;
        if __S::READS {
            match number { #(#blanks,)* _ => {} }
        }
        match self { #(#arms)* }
        stream.close();
    })
}

/// A pattern that binds every field, and the statements that put them through the stream.
fn fields(fields: &Fields) -> Result<(TokenStream, TokenStream)> {
    let (mut bindings, mut steps) = (Vec::new(), Vec::new());
    for (index, field) in fields.iter().enumerate() {
        let (member, name) = member(index, field);
        let value = format_ident!("field_{index}");
        steps.push(step(field, &name, &quote!(#value))?);
        bindings.push(quote! { #member: #value });
    }
    Ok((quote! { { #(#bindings),* } }, quote! { #(#steps?;)* }))
}

fn step(field: &Field, name: &str, value: &TokenStream) -> Result<TokenStream> {
    let keys = ["range", "step", "bits", "max"];
    let options = Options::parse(&field.attrs, "wire", &keys, &[])?;
    let label = quote! { __wire::label!(#name) };
    Ok(match keys.map(|key| options.value(key)) {
        [None, None, None, None] => quote! { __wire::Wire::wire_as(#value, #label, stream) },
        [Some(range), None, None, None] => quote! { stream.ranged(#label, #value, #range) },
        [None, None, Some(bits), None] => quote! { stream.bits(#label, #value, #bits) },
        [None, None, None, Some(max)] => {
            quote! { __wire::Bounded::wire_up_to(#value, #label, #max, stream) }
        }
        [range, Some(step), None, None] => {
            let within = range.map(|range| quote! { .within(#range) });
            quote! {
                stream.quantized(
                    {
                        static FORMAT: __wire::Quantized =
                            __wire::Quantized::new(#name, #step) #within;
                        &FORMAT
                    },
                    #value,
                )
            }
        }
        _ => return Err(Error::new_spanned(field, "only `step` and `range` go together")),
    })
}
