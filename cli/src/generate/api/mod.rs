//! What a crate offers, as rustdoc describes it, and the questions that planning asks about that.
//!
//! Items are known by the paths of their definitions, which are the same in every crate's
//! documentation. So what a crate re-exports from another is read from that one, and joins the rest.

mod item;
mod json;
mod names;
mod rustdoc;
mod ty;

pub(crate) use item::{
    FunctionItem, Generics, Member, Reclamation, SelfParameter, TypeBody, TypeItem,
};
pub(crate) use names::identifier;
pub(crate) use ty::{Bindings, Bound, Ty, last_segment};

use anyhow::Result;
use item::{ImplItem, TraitItem};
use names::PublicName;
use rustdoc::Items;
use std::collections::BTreeMap;

/// Associated types are told apart by name alone, so two of different traits may seem to form a circle.
const MAX_PROJECTIONS: usize = 8;

pub(crate) struct Api {
    items: Items,
    /// By the path of the definition.
    names: BTreeMap<String, PublicName>,
}

impl Api {
    /// Reads the crate `library`, which code calls `name`. `document` gives rustdoc's JSON for a crate.
    pub(crate) fn read(
        library: &str,
        name: &str,
        document: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let mut items = Items::default();
        items.add(&document(library)?)?;
        let names = names::find(&mut items, library, name, document);
        Ok(Self { items, names })
    }

    pub(crate) fn reclamation(&self) -> Reclamation {
        self.items.reclamation
    }

    pub(crate) fn type_item(&self, ty: &Ty) -> Option<&TypeItem> {
        self.items.types.get(ty.path())
    }

    /// Binds parameters, expands aliases, fills in defaults and looks up associated types.
    pub(crate) fn resolve(&self, ty: &Ty, bindings: &Bindings) -> Ty {
        self.project(&ty.substituted(bindings), MAX_PROJECTIONS)
    }

    pub(crate) fn output_of(&self, member: &Member<'_>) -> Ty {
        self.resolve(&member.function.output, &member.bindings)
    }

    fn project(&self, ty: &Ty, depth: usize) -> Ty {
        self.expand(ty).rewritten(&|ty| match &ty {
            Ty::Associated(owner, name) if name == "Target" && owner.standard().0 == "Box" => {
                owner.arguments()[0].clone()
            }
            Ty::Associated(owner, name) if depth > 0 => {
                let found = self.impls_of(owner).find_map(|(item, bindings)| {
                    Some(item.of_trait.as_ref()?.associated(name)?.substituted(&bindings))
                });
                found.map_or(ty, |found| self.project(&found, depth - 1))
            }
            _ => ty,
        })
    }

    fn expand(&self, ty: &Ty) -> Ty {
        ty.rewritten(&|ty| {
            let Some(TypeItem { generics, body, .. }) = self.type_item(&ty) else { return ty };
            let bindings = generics.bind(ty.arguments());
            if let TypeBody::Alias(target) = body {
                return self.expand(&target.substituted(&bindings));
            }
            let defaults = generics.arguments(&bindings).into_iter().skip(ty.arguments().len());
            let all = ty.arguments().iter().cloned().chain(defaults.map(|it| self.expand(&it)));
            Ty::Applied(ty.path().to_owned(), all.collect())
        })
    }

    /// The `impl` blocks whose type fits. Their bounds are left to the compiler.
    fn impls_of(&self, ty: &Ty) -> impl Iterator<Item = (&ImplItem, Bindings)> {
        let ty = ty.clone();
        self.items.impls.get(ty.path()).into_iter().flatten().filter_map(move |item| {
            let mut bindings = Bindings::from([("Self".to_owned(), ty.clone())]);
            self.expand(&item.target).unify(&ty, &mut bindings).then_some((item, bindings))
        })
    }

    pub(crate) fn implements(&self, ty: &Ty, name: &str) -> bool {
        self.bound(ty, name).is_some()
    }

    /// An associated type of one of its traits, such as the `Item` of `Iterator`.
    pub(crate) fn associated(&self, ty: &Ty, of_trait: &str, name: &str) -> Option<Ty> {
        let (bound, bindings) = self.bound(ty, of_trait)?;
        Some(self.resolve(bound.associated(name)?, &bindings))
    }

    fn bound<'a>(&'a self, ty: &'a Ty, name: &str) -> Option<(&'a Bound, Bindings)> {
        if let Ty::Bounded(bounds) = ty {
            return Some((bounds.iter().find(|it| it.name() == name)?, Bindings::new()));
        }
        let mut all = self.impls_of(ty).filter_map(|it| Some((it.0.of_trait.as_ref()?, it.1)));
        all.find(|it| it.0.name() == name)
    }

    /// The types that have an `impl` of this trait, each with the generics of that.
    pub(crate) fn implementors(&self, bound: &Bound) -> Vec<(&Ty, &Generics)> {
        let is_of = |it: &&ImplItem| it.of_trait.as_ref().is_some_and(|it| it.path == bound.path);
        let all = self.items.impls.values().flatten().filter(is_of);
        all.map(|it| (&it.target, &it.generics)).collect()
    }

    pub(crate) fn trait_item(&self, path: &str) -> Option<&TraitItem> {
        self.items.traits.get(path)
    }

    pub(crate) fn trait_paths(&self) -> impl Iterator<Item = &str> {
        self.items.traits.keys().map(|it| &**it)
    }

    /// The generics of the inherent `impl` blocks of a definition, each with the type that it is for.
    pub(crate) fn inherent_generics(&self, path: &str) -> impl Iterator<Item = (&Ty, &Generics)> {
        let all = self.items.impls.get(path).into_iter().flatten();
        all.filter(|it| it.of_trait.is_none()).map(|it| (&it.target, &it.generics))
    }

    /// Its own functions, then those of the crate's public traits. Each name comes once.
    pub(crate) fn members(&self, ty: &Ty) -> Vec<Member<'_>> {
        let mut members = Vec::new();
        for (item, mut bindings) in self.impls_of(ty) {
            let (functions, of_trait) = match &item.of_trait {
                None => (&item.functions, None),
                Some(bound) => {
                    let known = self.items.traits.get(&bound.path).zip(self.names.get(&bound.path));
                    let Some((declared, name)) = known else { continue };
                    let arguments = bound.arguments.iter().map(|it| it.substituted(&bindings));
                    bindings.extend(declared.generics.bind(&Vec::from_iter(arguments)));
                    (&declared.functions, Some(&*name.path))
                }
            };
            for function in functions {
                let (mut generics, mut bindings) = (function.generics.clone(), bindings.clone());
                generics.bounds.extend_from_slice(&item.generics.bounds);
                bindings.retain(|name, _| generics.parameters.iter().all(|it| it.name != *name));
                members.push(Member { function, generics, bindings, of_trait });
            }
        }
        members.sort_by_key(|it| it.of_trait.is_some());
        let mut seen = std::collections::HashSet::new();
        members.retain(|it| seen.insert(&it.function.name));
        members
    }

    /// Its inherent methods on `&self`, whatever its type arguments are.
    pub(crate) fn shared_methods(&self, path: &str) -> impl Iterator<Item = &FunctionItem> {
        let all = self.items.impls.get(path).into_iter().flatten().flat_map(|it| &it.functions);
        all.filter(|it| it.receiver.is_shared())
    }
}
