//! A type of our own, for a parameter whose trait the crate leaves to its users to implement.
//!
//! It holds one number. Its methods add to that, or copy it from another, or give a default.

use crate::generate::api::{
    Api, Bindings, FunctionItem, SelfParameter, Ty, identifier, last_segment,
};

const PREFIX: &str = "Sample";

pub(super) fn for_trait(path: &str) -> Ty {
    Ty::named(&format!("{PREFIX}{}", last_segment(path)))
}

pub(super) fn is_sample(ty: &Ty) -> bool {
    ty.standard().0.starts_with(PREFIX)
}

/// The definitions of the samples that a type mentions, each on one line.
pub(super) fn definitions(api: &Api, ty: &Ty) -> Vec<String> {
    let is_mentioned = |path: &&str| ty.paths().contains(&for_trait(path).path());
    api.trait_paths().filter(is_mentioned).filter_map(|path| definition(api, path)).collect()
}

pub(super) fn definition(api: &Api, path: &str) -> Option<String> {
    let (item, sample) = (api.trait_item(path)?, for_trait(path));
    let arguments = vec![Ty::named("u8"); item.generics.parameters.len()];
    let mut bindings = item.generics.bind(&arguments);
    bindings.insert("Self".into(), Ty::named("Self"));
    let mut members = Vec::from_iter(
        item.associated_types.iter().map(|it| format!("type {} = u8;", identifier(it))),
    );
    for function in item.functions.iter().filter(|it| !it.has_body) {
        members.push(method(api, function, &bindings)?);
    }
    let (name, members) = (api.spell(&Ty::Applied(path.to_owned(), arguments))?, members.join(" "));
    Some(format!(
        "#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)] \
         struct {sample}(u8); impl {name} for {sample} {{ {members} }}"
    ))
}

fn method(api: &Api, function: &FunctionItem, bindings: &Bindings) -> Option<String> {
    let receiver = match function.receiver {
        _ if function.is_unsafe || !function.generics.parameters.is_empty() => return None,
        SelfParameter::Absent => "",
        SelfParameter::Shared => "&self,",
        SelfParameter::Exclusive => "&mut self,",
        SelfParameter::Owned => "self,",
        SelfParameter::SharedByPath | SelfParameter::Wrapped => return None,
    };
    let inputs = Vec::from_iter(function.inputs.iter().map(|it| api.resolve(&it.1, bindings)));
    let place_of = |name| inputs.iter().position(|it| it.without_reference().path() == name);
    let (used, statement) = match (function.receiver, place_of("u8"), place_of("Self")) {
        (SelfParameter::Exclusive, Some(place), _) => {
            let star = if inputs[place].is_integer() { "" } else { "*" };
            (Some(place), format!("self.0 = self.0.wrapping_add({star}other);"))
        }
        (SelfParameter::Exclusive, _, Some(place)) => (Some(place), "self.0 = other.0;".into()),
        _ => (None, String::new()),
    };
    let mut parameters = receiver.to_owned();
    for (place, ty) in inputs.iter().enumerate() {
        parameters +=
            &format!("{}: {},", if used == Some(place) { "other" } else { "_" }, spell(api, ty)?);
    }
    let output = api.resolve(&function.output, bindings);
    let (arrow, result) = match output.standard() {
        ("()", []) => (String::new(), ""),
        ("Result", _) => (format!("-> {}", spell(api, &output)?), "Ok(Default::default())"),
        _ => (format!("-> {}", spell(api, &output)?), "Default::default()"),
    };
    let (keyword, name) =
        (if function.is_async { "async " } else { "" }, identifier(&function.name));
    Some(format!("{keyword}fn {name}({parameters}) {arrow} {{ {statement} {result} }}"))
}

/// In a signature, a reference lives as long as the call, and every associated type is `u8`.
fn spell(api: &Api, ty: &Ty) -> Option<String> {
    match ty.standard() {
        (kind @ ("&" | "&mut"), [target]) => Some(format!("{kind} {}", spell(api, target)?)),
        _ => api.spell(
            &ty.rewritten(&|it| if let Ty::Associated(..) = it { Ty::named("u8") } else { it }),
        ),
    }
}
