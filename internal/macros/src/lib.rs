//! The attribute `#[threadcheck::test]`. This crate is internal: depend on `threadcheck`.
//!
//! It expands in two steps. The first reads the settings, and puts a second attribute below all the
//! function's others. That one thus sees what they have made of the function, such as the synchronous one
//! that `#[tokio::test]` makes, and wraps it in a search.
#![forbid(unsafe_code)]

mod expand;
mod function;
mod settings;

use proc_macro::TokenStream;
use syn::Error;

/// The package `threadcheck` must be a dependency under that name.
#[proc_macro_attribute]
pub fn test(settings: TokenStream, function: TokenStream) -> TokenStream {
    expand::defer(settings.into(), function.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// The second step.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn wrap(search: TokenStream, function: TokenStream) -> TokenStream {
    expand::wrap(search.into(), function.into()).unwrap_or_else(Error::into_compile_error).into()
}
