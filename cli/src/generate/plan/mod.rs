//! Proposes subjects and their operations from a crate's API.
//!
//! It checks no trait bounds. It proposes what is likely to compile, with alternatives, and leaves
//! the choice to the compiler. So each subject comes twice: with `Tracked` values, which show leaks
//! and double drops, and with `u8`, which has more traits.

mod arguments;
mod constructors;
mod contract;
mod generics;
mod operations;
mod results;
mod sample;
mod sharing;
mod words;

use super::api::{Api, Bindings, Ty, TypeBody, TypeItem, identifier, last_segment};
use super::subject::{SubjectPart, TestSubject, Untested};
use anyhow::{Result, bail};
use constructors::Making;
use generics::Chooser;
use heck::ToSnakeCase;
use sharing::{is_plain_data, looks_concurrent};

/// A type with one of these traits is not a structure, whatever its methods.
const OTHER_ROLES: [&str; 5] = ["Copy", "Error", "Iterator", "Hasher", "BuildHasher"];

#[derive(Default)]
pub(super) struct Proposal {
    pub(super) subjects: Vec<TestSubject>,
    pub(super) untested: Vec<Untested>,
}

/// Plans for the types that `wanted` names, or else for all that look concurrent.
pub(super) fn propose(api: &Api, wanted: &[String]) -> Result<Proposal> {
    let types = [false, true].map(|passed_on| api.public_types(passed_on)).concat();
    if let Some(name) = wanted.iter().find(|name| !types.iter().any(|it| is_named(api, it.0, name)))
    {
        bail!("the crate has no public type `{name}` with these features");
    }
    let mut proposal = Proposal::default();
    for passed_on in [false, true] {
        // What it passes on from other crates matters only if it is a mere front for those.
        if !passed_on || proposal.subjects.is_empty() {
            for value in [Ty::tracked(), Ty::named("u8")] {
                Survey { chooser: Chooser { api, value: &value }, wanted, passed_on }
                    .add_to(&mut proposal);
            }
        }
    }
    Ok(proposal)
}

fn is_named(api: &Api, path: &str, name: &str) -> bool {
    let name = format!("::{}", name.trim_start_matches("crate::").replace('-', "_"));
    [Some(path), api.public_path(path)]
        .into_iter()
        .flatten()
        .any(|it| format!("::{it}").ends_with(&name))
}

/// One pass over the crate's types and functions.
struct Survey<'a> {
    chooser: Chooser<'a>,
    wanted: &'a [String],
    passed_on: bool,
}

impl Survey<'_> {
    fn add_to(&self, proposal: &mut Proposal) {
        let (chooser, api) = (self.chooser, self.chooser.api);
        let types = self.types();
        let functions = api.public_functions(self.passed_on).into_iter();
        let mut makings = Vec::from_iter(
            functions.filter_map(|it| constructors::by_function(chooser, it.0, it.1)),
        );
        makings.splice(..0, types.iter().flat_map(|it| constructors::by_type(chooser, it)));

        let mut pairs = Vec::from_iter(makings.iter().filter(|it| self.is_pair(&it.ty)).cloned());
        let ends = Vec::from_iter(
            pairs.iter().flat_map(|it| it.ty.arguments()).map(|it| self.resolved(it)),
        );
        let is_end = |ty: &Ty| ends.iter().any(|it| it.path() == self.resolved(ty).path());
        let types = Vec::from_iter(types.iter().filter(|it| !is_end(it)));
        let mut shared = Vec::new();
        for &ty in &types {
            let is_of = |it: &&Making| self.resolved(structure_in(&it.ty)) == self.resolved(ty);
            let own = Vec::from_iter(makings.iter().filter(is_of));
            let derived = own.iter().flat_map(|it| constructors::pairs_from(chooser, it));
            pairs.extend(derived.filter(|it| self.is_pair(&it.ty)));
            if !self.is_structure(ty) {
                continue;
            }
            let reason =
                if !["Send", "Sync"].iter().all(|it| api.implements(&self.resolved(ty), it)) {
                    "it is not `Send + Sync`"
                } else if own.is_empty() {
                    "no constructor was found whose arguments can be made"
                } else {
                    shared.extend(own.into_iter().cloned());
                    continue;
                };
            let path = api.public_path(ty.path()).unwrap_or(ty.path()).to_owned();
            proposal.untested.push(Untested { path, reason: reason.to_owned() });
        }
        let all = [shared, pairs].concat();
        for (index, making) in all.iter().enumerate() {
            if all[..index].iter().all(|it| it.ty != making.ty)
                && let Some(subject) =
                    self.subject(&making.ty, all.iter().filter(|it| it.ty == making.ty))
                && !proposal.subjects.contains(&subject)
            {
                proposal.subjects.push(subject);
            }
        }
    }

    fn resolved(&self, ty: &Ty) -> Ty {
        self.chooser.api.resolve(ty, &Bindings::new())
    }

    fn is_wanted(&self, ty: &Ty) -> bool {
        self.wanted.iter().any(|name| is_named(self.chooser.api, ty.path(), name))
    }

    /// An instance of each public type that can be `'static`. One that has aliases is known by those.
    fn types(&self) -> Vec<Ty> {
        let mut items = self.chooser.api.public_types(self.passed_on);
        items.retain(|it| !it.1.generics.has_lifetime);
        items.sort_by_key(|it| it.1.is_deprecated);
        let instance = |&(path, _): &(&str, _)| self.chooser.instance(path);
        let is_alias = |it: &&(&str, &TypeItem)| matches!(it.1.body, TypeBody::Alias(_));
        let aliases = Vec::from_iter(items.iter().filter(is_alias).filter_map(instance));
        let aliased = Vec::from_iter(aliases.iter().map(|it| self.resolved(it)));
        let mut types =
            Vec::from_iter(items.iter().filter(|it| !is_alias(it)).filter_map(instance));
        types.retain(|ty| {
            let has_defaults = self
                .chooser
                .api
                .type_item(ty)
                .is_some_and(|it| it.generics.parameters.iter().any(|it| it.default.is_some()));
            let is_covered =
                |it: &Ty| *it == self.resolved(ty) || (it.path() == ty.path() && !has_defaults);
            self.is_wanted(ty) || !aliased.iter().any(is_covered)
        });
        for alias in aliases {
            if self.is_wanted(&alias)
                || types.iter().all(|it| self.resolved(it) != self.resolved(&alias))
            {
                types.push(alias);
            }
        }
        types
    }

    fn is_structure(&self, ty: &Ty) -> bool {
        let (api, resolved) = (self.chooser.api, self.resolved(ty));
        if !self.wanted.is_empty() {
            return self.is_wanted(ty);
        }
        operations::methods(api, &resolved).iter().any(|it| it.function.receiver.is_shared())
            && !OTHER_ROLES.iter().any(|it| api.implements(&resolved, it))
            && !resolved.path().ends_with("Guard")
            && looks_concurrent(api, &resolved)
    }

    fn is_pair(&self, ty: &Ty) -> bool {
        let ("()", ends @ [_, _]) = ty.standard() else { return false };
        let is_end = |it: &Ty| {
            let item = self.chooser.api.type_item(&self.resolved(it));
            item.is_some_and(|it| !it.generics.has_lifetime) && !is_plain_data(self.chooser.api, it)
        };
        ends.iter().all(is_end)
            && (self.wanted.is_empty() || ends.iter().any(|it| self.is_wanted(it)))
    }

    fn subject<'m>(
        &self,
        made: &Ty,
        makings: impl Iterator<Item = &'m Making>,
    ) -> Option<TestSubject> {
        let types = if made.path() == "()" { made.arguments() } else { std::slice::from_ref(made) };
        let mut parts = types.iter().map(|it| self.part(it)).collect::<Option<Vec<_>>>()?;
        if let [first, second] = &mut parts[..]
            && first.variable == second.variable
        {
            (first.variable, second.variable) = ("first".into(), "second".into());
        }
        let mut subject = TestSubject {
            parts,
            samples: sample::definitions(self.chooser.api, made),
            constructors: makings.map(|it| it.constructor(self.chooser.api)).collect(),
            operations: Vec::new(),
            omissions: Vec::new(),
            allows_leaks: false,
            faults: Vec::new(),
        };
        for (index, ty) in types.iter().enumerate() {
            operations::add(self.chooser, &mut subject, index, &self.resolved(structure_in(ty)));
        }
        Some(subject)
    }

    fn part(&self, ty: &Ty) -> Option<SubjectPart> {
        let (api, inner) = (self.chooser.api, structure_in(ty));
        let resolved = self.resolved(inner);
        let path = api.public_path(inner.path()).or(api.public_path(resolved.path()))?;
        let name = last_segment(path).to_snake_case();
        let is_usable = |word: &&str| {
            word.starts_with(|it: char| it.is_ascii_lowercase())
                && identifier(word) == *word
                && !arguments::RESERVED.contains(word)
                && !["self", "super", "crate"].contains(word)
        };
        Some(SubjectPart {
            path: path.to_owned(),
            code: api.spell(ty)?,
            variable: name.rsplit('_').find(is_usable).unwrap_or("shared").to_owned(),
            is_cloned: api.implements(&resolved, "Clone"),
        })
    }
}

/// Some constructors give their structure behind a pointer.
fn structure_in(ty: &Ty) -> &Ty {
    if let ("Arc" | "Box", [inner]) = ty.standard() { inner } else { ty }
}
