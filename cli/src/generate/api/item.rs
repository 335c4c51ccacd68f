//! The items of a crate.

use super::ty::{Bindings, Bound, Ty};

#[derive(Clone, Default)]
pub(crate) struct Generics {
    pub(crate) parameters: Vec<GenericParameter>,
    /// Those beside the parameters, and those after `where`.
    pub(crate) bounds: Vec<(Ty, Bound)>,
    pub(crate) has_lifetime: bool,
}

#[derive(Clone)]
pub(crate) struct GenericParameter {
    pub(crate) name: String,
    pub(crate) default: Option<Ty>,
    /// The type of a constant.
    pub(crate) constant: Option<Ty>,
}

impl Generics {
    /// Gives each parameter its argument, or else its default.
    pub(crate) fn bind(&self, arguments: &[Ty]) -> Bindings {
        let mut bindings = Bindings::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let default = || Some(parameter.default.as_ref()?.substituted(&bindings));
            let ty = arguments.get(index).cloned().or_else(default);
            bindings.extend(ty.map(|ty| (parameter.name.clone(), ty)));
        }
        bindings
    }

    pub(crate) fn arguments(&self, bindings: &Bindings) -> Vec<Ty> {
        self.parameters.iter().map_while(|it| bindings.get(&it.name).cloned()).collect()
    }

    pub(crate) fn bounds_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Bound> {
        let is_named = move |ty: &Ty| matches!(ty, Ty::Parameter(it) if it == name);
        self.bounds.iter().filter(move |it| is_named(&it.0)).map(|it| &it.1)
    }
}

/// A struct, enum, union or type alias.
pub(crate) struct TypeItem {
    pub(crate) generics: Generics,
    pub(crate) body: TypeBody,
    /// In lower case.
    pub(crate) docs: String,
    pub(crate) is_deprecated: bool,
}

pub(crate) enum TypeBody {
    Fields(Vec<Ty>),
    /// Each with its fields, unless they have names.
    Variants(Vec<(String, Option<Vec<Ty>>)>),
    Alias(Ty),
}

pub(crate) struct TraitItem {
    pub(crate) associated_types: Vec<String>,
    pub(crate) generics: Generics,
    pub(crate) functions: Vec<FunctionItem>,
}

pub(crate) struct ImplItem {
    pub(crate) generics: Generics,
    pub(crate) target: Ty,
    /// The trait, with the associated types that are given here.
    pub(crate) of_trait: Option<Bound>,
    /// The public ones, if there is no trait.
    pub(crate) functions: Vec<FunctionItem>,
}

pub(crate) struct FunctionItem {
    pub(crate) name: String,
    /// In lower case.
    pub(crate) docs: String,
    pub(crate) generics: Generics,
    pub(crate) receiver: SelfParameter,
    /// All but the receiver.
    pub(crate) inputs: Vec<(String, Ty)>,
    pub(crate) output: Ty,
    pub(crate) has_body: bool,
    pub(crate) is_async: bool,
    pub(crate) is_unsafe: bool,
    pub(crate) is_deprecated: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SelfParameter {
    Absent,
    Shared,
    /// `this: &Self`, as smart pointers have it.
    SharedByPath,
    Exclusive,
    Owned,
    /// Such as `self: Arc<Self>`.
    Wrapped,
}

impl SelfParameter {
    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::SharedByPath)
    }
}

/// How sure it is that a crate frees values some time after their removal.
#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Reclamation {
    #[default]
    Unmentioned,
    /// Its documentation has such words.
    Mentioned,
    /// It uses a crate of epochs.
    Imported,
}

/// Something public in a module.
#[derive(Clone)]
pub(super) struct Export {
    /// A glob has none.
    pub(super) name: Option<String>,
    /// Where it is defined.
    pub(super) path: String,
    pub(super) is_module: bool,
}

/// A function, as it applies to one concrete type or to none.
#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub(crate) function: &'a FunctionItem,
    /// Its own, and those of its `impl`.
    pub(crate) generics: Generics,
    pub(crate) bindings: Bindings,
    /// The public path of its trait.
    pub(crate) of_trait: Option<&'a str>,
}

impl<'a> Member<'a> {
    pub(crate) fn free(function: &'a FunctionItem) -> Self {
        let generics = function.generics.clone();
        Self { function, generics, bindings: Bindings::new(), of_trait: None }
    }
}
