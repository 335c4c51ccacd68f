//! A function, parsed only as far as its name. Its body passes through untouched.

use proc_macro2::TokenStream;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, Result, Token, Visibility};

pub(crate) struct Function {
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) visibility: Visibility,
    pub(crate) asyncness: Option<Token![async]>,
    pub(crate) name: Ident,
    /// From the parameters on.
    pub(crate) rest: TokenStream,
}

impl Function {
    /// Whether it has `#[test]`, or an attribute such as `#[tokio::test]`, which will add that.
    pub(crate) fn has_test_attribute(&self) -> bool {
        let mut names = self.attributes.iter().filter_map(|it| it.path().segments.last());
        names.any(|name| name.ident == "test")
    }
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let asyncness = input.parse()?;
        if input.parse::<Option<Token![fn]>>()?.is_none() {
            return Err(input.error("`#[threadcheck::test]` goes on an `fn` or an `async fn`"));
        }
        Ok(Self { attributes, visibility, asyncness, name: input.parse()?, rest: input.parse()? })
    }
}
