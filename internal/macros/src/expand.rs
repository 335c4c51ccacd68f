//! The two steps of the expansion.

use crate::function::Function;
use crate::settings;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Meta, Result};

/// Leaves the function as it is, with the search in a last attribute.
///
/// Older versions of tokio put their `#[test]` before that attribute, and newer ones after it. In the first
/// case it has gone by the second step, and has read any `#[should_panic]`, so both are dealt with here.
pub(crate) fn defer(settings: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let calls = settings::to_calls(settings)?;
    let function: Function = syn::parse2(function)?;
    let test = (!function.has_test_attribute()).then(|| quote!(#[::core::prelude::v1::test]));
    let Function { attributes, visibility, asyncness, name, rest } = function;
    let (should_panic, attributes): (Vec<_>, Vec<_>) =
        attributes.into_iter().partition(|it| it.path().is_ident("should_panic"));
    let execution = match should_panic.first().map(expected_message).transpose()? {
        Some(expected) => quote!(expect_panic(#name, #expected)),
        None => quote!(expect_success(#name)),
    };
    // The closure's type has the test's path in it, by which a token knows its test.
    Ok(quote! {
        #(#attributes)*
        #[::threadcheck::expansion::wrap(
            #test
            ::threadcheck::explore(|| ::threadcheck::expansion::#execution)
                .as_ordinary_test() #calls .check();
        )]
        #visibility #asyncness fn #name #rest
    })
}

/// An expression for the text that a `#[should_panic]` asks for, if any.
fn expected_message(should_panic: &Attribute) -> Result<TokenStream> {
    let text = match &should_panic.meta {
        Meta::Path(_) => return Ok(quote!(::core::option::Option::None)),
        Meta::NameValue(pair) => &pair.value,
        Meta::List(list) => {
            let mut text = None;
            list.parse_nested_meta(|it| match it.path.is_ident("expected") {
                true => it.value()?.parse().map(|value| text = Some(value)),
                false => Err(it.error("`should_panic` takes only `expected = \"…\"`")),
            })?;
            &text.ok_or_else(|| Error::new_spanned(list, "`expected = \"…\"` is missing"))?
        }
    };
    Ok(quote!(::core::option::Option::Some(#text)))
}

/// Moves the function into one of the same name, which makes the search. `search` is what [`defer`] wrote.
pub(crate) fn wrap(search: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream<'_>| Ok((input.call(Attribute::parse_outer)?, input.parse()?));
    let (mut test, search): (_, TokenStream) = parse.parse2(search)?;
    let function: Function = syn::parse2(function)?;
    check_signature(&function)?;
    if function.has_test_attribute() {
        test.clear();
    }
    let Function { attributes, visibility, name, rest, .. } = function;
    Ok(quote! {
        #(#attributes)* #(#test)*
        #visibility fn #name() {
            fn #name #rest
            #search
        }
    })
}

fn check_signature(Function { asyncness, rest, .. }: &Function) -> Result<()> {
    if asyncness.is_some() {
        let message = "an async test needs a runtime: put an attribute such as `#[tokio::test]` \
            below `#[threadcheck::test]`";
        return Err(Error::new_spanned(asyncness, message));
    }
    match rest.clone().into_iter().next() {
        Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis => {
            match it.stream().is_empty() {
                true => Ok(()),
                false => Err(Error::new(it.span(), "a test cannot take arguments")),
            }
        }
        other => Err(Error::new_spanned(other, "a test cannot be generic")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Both steps. In between, another attribute may change the function.
    fn expand(function: TokenStream, other: fn(&mut Function)) -> Result<String> {
        let mut function: Function = syn::parse2(defer(quote!(seed = 1), function)?)?;
        let search = function.attributes.pop().unwrap().parse_args()?;
        other(&mut function);
        let Function { attributes, visibility, asyncness, name, rest } = function;
        let function = quote!(#(#attributes)* #visibility #asyncness fn #name #rest);
        Ok(wrap(search, function)?.to_string().replace(' ', ""))
    }

    #[test]
    fn a_function_becomes_a_test_that_explores_it() {
        let expected = quote! {
            #[ignore]
            #[::core::prelude::v1::test]
            pub fn works() {
                fn works() -> Outcome { body() }
                ::threadcheck::explore(|| ::threadcheck::expansion::expect_success(works))
                    .as_ordinary_test().seed(1u64).check();
            }
        };
        let expanded = expand(
            quote!(
                #[ignore]
                pub fn works() -> Outcome {
                    body()
                }
            ),
            |_| {},
        );
        assert_eq!(expanded.unwrap(), expected.to_string().replace(' ', ""));
    }

    #[test]
    fn there_is_one_test_wherever_the_runtime_puts_its_attribute() {
        fn already_expanded(function: &mut Function) {
            function.attributes.retain(|it| it.path().segments[0].ident != "runtime");
            assert!(function.attributes.is_empty(), "the harness would see `should_panic`");
            function.asyncness = None;
        }
        fn still_to_come(function: &mut Function) {
            already_expanded(function);
            function.attributes.push(syn::parse_quote!(#[::core::prelude::v1::test]));
        }
        for (attribute, runtime, tests) in [
            (quote!(runtime::test), already_expanded as fn(&mut Function), 0),
            (quote!(runtime::test), still_to_come, 1),
            (quote!(runtime::case), still_to_come, 1),
            (quote!(runtime::main), already_expanded, 1),
        ] {
            let function = quote!(#[#attribute] #[should_panic = "no"] async fn works() {});
            let expanded = expand(function, runtime).unwrap();
            assert_eq!(expanded.matches("::test]").count(), tests, "{expanded}");
            assert!(expanded.contains(r#"expect_panic(works,::core::option::Option::Some("no"))"#));
        }
    }

    #[test]
    fn what_cannot_be_a_test_is_refused_with_the_cause() {
        for (item, cause) in [
            ("async fn works() {}", "needs a runtime"),
            ("fn works(count: u8) {}", "cannot take arguments"),
            ("fn works<T>() {}", "cannot be generic"),
            ("struct Works;", "goes on an `fn`"),
            ("#[should_panic(with = \"no\")] fn works() {}", "takes only `expected"),
        ] {
            let error = expand(item.parse().unwrap(), |_| {}).unwrap_err().to_string();
            assert!(error.contains(cause), "{item}: {error}");
        }
    }
}
