//! Arguments that are known only by their traits.

use super::{ArgumentWriter, CodeOrReason};
use crate::generate::api::{Bindings, Bound, Ty};

/// Traits that say nothing of what to pass.
const MARKERS: [&str; 8] =
    ["Sized", "Send", "Sync", "Unpin", "Clone", "Copy", "Debug", "UnwindSafe"];

impl ArgumentWriter<'_> {
    pub(super) fn is_unconstrained(&self, parameter: &str) -> bool {
        self.member.generics.bounds_of(parameter).all(|it| MARKERS.contains(&it.name()))
    }

    /// A value for one of the function's own parameters, which is bound if its type has a name.
    pub(super) fn generic(&mut self, parameter: &str, name: &str) -> CodeOrReason {
        let (ty, generics) = (Ty::Parameter(parameter.to_owned()), &self.member.generics);
        let is_borrowed =
            |it: &&(Ty, Bound)| it.1.name() == "Borrow" && it.1.arguments.contains(&ty);
        let owner = generics.bounds.iter().find(is_borrowed).map(|it| self.resolve(&it.0));
        if let Some(owner @ Ty::Applied(..)) = owner
            && self.clone().value(&owner, name).is_ok()
        {
            self.settle(&ty, owner);
            return self.value(&ty, name);
        }
        // Without its bounds, a parameter that they mention again cannot lead in a circle.
        let bounds = Vec::from_iter(generics.bounds_of(parameter).cloned());
        let all = self.member.generics.bounds.clone();
        self.member.generics.bounds.retain(|it| it.0 != ty);
        let made = self.satisfying(&bounds, name);
        self.member.generics.bounds = all;
        let (code, chosen) = made?;
        chosen.into_iter().for_each(|chosen| self.settle(&ty, chosen));
        Ok(code)
    }

    /// A value with all these traits, and its type if that has a name.
    pub(super) fn satisfying(
        &mut self,
        bounds: &[Bound],
        name: &str,
    ) -> CodeOrReason<(String, Option<Ty>)> {
        let unit = Ty::named("()");
        for bound in bounds {
            let (output, item) =
                (bound.associated("Output").unwrap_or(&unit), bound.associated("Item"));
            let code = match (bound.name(), &bound.arguments[..], item) {
                ("Fn" | "FnMut" | "FnOnce", inputs, _) => self.closure(inputs, output)?,
                ("AsyncFn" | "AsyncFnMut" | "AsyncFnOnce", inputs, _) => {
                    format!("async {}", self.closure(inputs, output)?)
                }
                // A future with no result can only say when to give up.
                ("Future" | "IntoFuture", ..) if *output == unit => {
                    self.needs.has_timeout = true;
                    "async {}".into()
                }
                ("Future" | "IntoFuture", ..) => {
                    format!("async move {{ {} }}", self.value(output, "new")?)
                }
                ("IntoIterator", _, Some(item)) => format!("[{}]", self.value(item, name)?),
                ("Iterator", _, Some(item)) => {
                    format!("std::iter::once({})", self.value(item, name)?)
                }
                ("RangeBounds", [key], _) => format!("{}..", self.value(key, "start")?),
                ("BuildHasher", ..) => {
                    return self.typed(&Ty::named("std::hash::RandomState"), name);
                }
                ("Hasher", ..) => "std::hash::DefaultHasher::new()".into(),
                ("Into" | "AsRef" | "Borrow" | "Equivalent" | "Comparable", [target], _) => {
                    return self.typed(target, name);
                }
                _ => continue,
            };
            return Ok((code, None));
        }
        let own = bounds.iter().find(|it| self.chooser.api.trait_item(&it.path).is_some());
        match own.and_then(|it| self.implementor(it, name)) {
            Some(made) => Ok(made),
            None => self.typed(&Ty::named("u8"), name),
        }
    }

    fn typed(&mut self, ty: &Ty, name: &str) -> CodeOrReason<(String, Option<Ty>)> {
        Ok((self.value(ty, name)?, Some(self.resolve(ty))))
    }

    fn implementor(&mut self, bound: &Bound, name: &str) -> Option<(String, Option<Ty>)> {
        let chooser = self.chooser;
        let is_own_implementor =
            |ty: &Ty| ty.standard().0.is_empty() && chooser.api.implements(ty, bound.name());
        if let Some(code) = self.lent(is_own_implementor) {
            return Some((code, None));
        }
        let mut implementors = chooser.api.implementors(bound);
        implementors.sort_by_key(|(ty, _)| (ty.path() != "usize", !ty.is_integer()));
        implementors.into_iter().find_map(|(ty, generics)| {
            let mut writer = self.clone();
            let made =
                writer.typed(&ty.substituted(&chooser.choose(generics, Bindings::new())), name);
            made.ok().inspect(|_| *self = writer)
        })
    }
}
