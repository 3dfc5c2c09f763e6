//! Reads `#[wire(…)]` and `#[state(…)]`.

use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, Field, Member, Result};

/// The keys that an item was given, each with its value if it takes one.
pub struct Options(Vec<(&'static str, Option<Expr>)>);

impl Options {
    /// `values` are the keys that take a value, and `flags` those that take none.
    pub fn parse(
        attributes: &[Attribute],
        name: &str,
        values: &[&'static str],
        flags: &[&'static str],
    ) -> Result<Self> {
        let mut given = Vec::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
            attribute.parse_nested_meta(|meta| {
                let known = || values.iter().chain(flags).copied();
                let Some(key) = known().find(|key| meta.path.is_ident(key)) else {
                    let known = known().collect::<Vec<_>>().join(", ");
                    return Err(meta.error(if known.is_empty() {
                        "options belong on the fields".to_owned()
                    } else {
                        format!("expected one of: {known}")
                    }));
                };
                if given.iter().any(|&(earlier, _)| earlier == key) {
                    return Err(meta.error(format!("`{key}` is given twice")));
                }
                let value = if values.contains(&key) { Some(meta.value()?.parse()?) } else { None };
                given.push((key, value));
                Ok(())
            })?;
        }
        Ok(Self(given))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(given, _)| *given == key)
    }

    pub fn value(&self, key: &str) -> Option<&Expr> {
        self.0.iter().find(|(given, _)| *given == key)?.1.as_ref()
    }
}

/// How field number `index` is reached, and its name in a recording.
pub fn member(index: usize, field: &Field) -> (Member, String) {
    match &field.ident {
        Some(ident) => (ident.clone().into(), ident.unraw().to_string()),
        None => (index.into(), index.to_string()),
    }
}

/// Labels are statics, which cannot depend on a type's parameters.
pub fn refuse_generics(input: &syn::DeriveInput, message: &str) -> Result<()> {
    if input.generics.params.is_empty() {
        return Ok(());
    }
    Err(Error::new_spanned(&input.generics, message))
}
