//! Small concrete types for generic parameters.

use super::sample;
use crate::generate::api::{Api, Bindings, Bound, Generics, Ty};

/// The capacity at which a queue both holds several values and soon wraps round.
pub(super) const SMALL_SIZE: usize = 2;
/// How deep one implementor of a trait may be nested in another.
const MAX_NESTING: usize = 3;

/// A crate, and the type that stands in for its values.
#[derive(Clone, Copy)]
pub(super) struct Chooser<'a> {
    pub(super) api: &'a Api,
    pub(super) value: &'a Ty,
}

impl Chooser<'_> {
    /// The type that is defined at `path`, with an argument for each parameter.
    pub(super) fn instance(&self, path: &str) -> Option<Ty> {
        let item = self.api.type_item(&Ty::named(path))?;
        let parameters = item.generics.parameters.iter().map(|it| Ty::Parameter(it.name.clone()));
        let open = Ty::Applied(path.to_owned(), parameters.collect());
        let bindings = self.choose(&self.with_bounds_of(&item.generics, &open), Bindings::new());
        Some(open.substituted(&bindings))
    }

    /// Most crates put their bounds on `impl` blocks, so those of the types that are made count too.
    pub(super) fn with_bounds_of(&self, generics: &Generics, made: &Ty) -> Generics {
        let (mut generics, made) = (generics.clone(), self.api.resolve(made, &Bindings::new()));
        for (target, theirs) in self.api.inherent_generics(made.path()) {
            let mut renaming = Bindings::new();
            if self.api.resolve(target, &Bindings::new()).unify(&made, &mut renaming) {
                let renamed =
                    theirs.bounds.iter().map(|it| (it.0.substituted(&renaming), it.1.clone()));
                generics.bounds.extend(renamed);
            }
        }
        generics
    }

    /// Binds the parameters that are still free.
    pub(super) fn choose(&self, generics: &Generics, bindings: Bindings) -> Bindings {
        self.choose_nested(generics, bindings, MAX_NESTING)
    }

    fn choose_nested(&self, generics: &Generics, mut bindings: Bindings, depth: usize) -> Bindings {
        let open =
            generics.parameters.iter().filter(|it| it.default.is_none() && it.constant.is_none());
        let has_keys = open.count() > 1;
        for parameter in &generics.parameters {
            let name = &parameter.name;
            let mut bounds = generics.bounds_of(name);
            let ty = match (&parameter.default, &parameter.constant) {
                _ if bindings.contains_key(name) => continue,
                // Holding nothing is a poor test, so that default is left to the plan with `u8`.
                (Some(default), _)
                    if *default == Ty::named("()") && *self.value == Ty::tracked() =>
                {
                    Ty::tracked()
                }
                (Some(default), _) => default.substituted(&bindings),
                (_, Some(ty)) if ty.path() == "bool" => Ty::named("false"),
                (_, Some(_)) => Ty::named(&SMALL_SIZE.to_string()),
                _ => {
                    bounds.find_map(|it| self.meeting(it, &bindings, depth)).unwrap_or_else(|| {
                        let is_key = has_keys && matches!(&**name, "K" | "Key");
                        if is_key { Ty::named("u8") } else { self.value.clone() }
                    })
                }
            };
            bindings.insert(name.clone(), ty);
        }
        bindings
    }

    /// A type with this trait, unless a plain value is as likely to have it.
    fn meeting(&self, bound: &Bound, bindings: &Bindings, depth: usize) -> Option<Ty> {
        match bound.name() {
            "BuildHasher" => return Some(Ty::named("std::hash::RandomState")),
            // The plan with `u8` is left to the methods that need `Copy` instead.
            name if name.ends_with("Deref") && *self.value == Ty::tracked() => {
                return Some(Ty::Applied("alloc::boxed::Box".into(), vec![Ty::tracked()]));
            }
            "Fn" | "FnMut" | "FnOnce" => {
                let types = bound.arguments.iter().chain(bound.associated("Output"));
                return Some(Ty::Applied(
                    "fn".into(),
                    types.map(|it| it.substituted(bindings)).collect(),
                ));
            }
            "AsRef" if bound.arguments == [Ty::named("str")] => {
                return Some(Ty::Applied("&".into(), bound.arguments.clone()));
            }
            _ if depth == 0 || self.api.trait_item(&bound.path).is_none() => return None,
            _ => {}
        }
        let implementors = self.api.implementors(bound);
        if implementors.is_empty() {
            return sample::definition(self.api, &bound.path)
                .map(|_| sample::for_trait(&bound.path));
        }
        if implementors.iter().any(|(ty, _)| matches!(ty, Ty::Parameter(_)) || ty.is_value()) {
            return None;
        }
        let is_wrapper =
            |generics: &Generics| generics.bounds.iter().any(|it| it.1.path == bound.path);
        let instances =
            implementors.into_iter().filter(|it| !is_wrapper(it.1)).map(|(ty, generics)| {
                ty.substituted(&self.choose_nested(generics, Bindings::new(), depth - 1))
            });
        let is_usable = |ty: &Ty| ty.standard().0 != "Rc" && self.api.spell(ty).is_some();
        instances.filter(is_usable).min_by_key(|ty| !ty.is_integer() && ty.standard().0 != "Arc")
    }
}
