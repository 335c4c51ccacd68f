//! The paths by which code outside a crate reaches its items.

use super::rustdoc::Items;
use super::ty::{STANDARD_CRATES, crate_of};
use super::{Api, FunctionItem, Ty, TypeBody, TypeItem};
use anyhow::Result;
use std::collections::{BTreeMap, HashSet, VecDeque};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// A name as code must write it.
pub(crate) fn identifier(name: &str) -> String {
    if KEYWORDS.split(' ').any(|it| it == name) { format!("r#{name}") } else { name.to_owned() }
}

pub(super) struct PublicName {
    pub(super) path: String,
    /// It is in a whole module of another crate, which this one only passes on.
    is_passed_on: bool,
}

/// The shortest public path of each item. It adds the crates that those come from to `items`.
pub(super) fn find(
    items: &mut Items,
    library: &str,
    name: &str,
    document: impl Fn(&str) -> Result<Vec<u8>>,
) -> BTreeMap<String, PublicName> {
    let mut read: HashSet<_> =
        STANDARD_CRATES.iter().chain([&library]).map(|&it| it.into()).collect();
    let mut require = |items: &mut Items, path: &str| {
        let name = crate_of(path);
        if path.starts_with(char::is_alphabetic)
            && read.insert(name.to_owned())
            && let Err(error) = document(name).and_then(|json| items.add(&json))
        {
            eprintln!("warning: the items that come from `{name}` are left out: {error:#}");
        }
    };
    let (mut names, mut visited) = (BTreeMap::new(), HashSet::new());
    let mut modules = VecDeque::from([(library.to_owned(), identifier(name))]);
    while let Some((module, prefix)) = modules.pop_front() {
        if !visited.insert(module.clone()) {
            continue;
        }
        require(items, &module);
        let is_passed_on = crate_of(&module) != library;
        let mut exports = items.modules.get(&module).cloned().unwrap_or_default();
        exports.sort_by_key(|it| it.name.as_deref() == Some("prelude"));
        for export in exports {
            let Some(name) = &export.name else {
                modules.push_front((export.path, prefix.clone()));
                continue;
            };
            let path = format!("{prefix}::{}", identifier(name));
            if export.is_module {
                modules.push_back((export.path, path));
                continue;
            }
            // A crate that is passed on whole may pass on many more, which are not worth reading.
            if !is_passed_on {
                require(items, &export.path);
            }
            if let Some(TypeItem { body: TypeBody::Alias(target), .. }) =
                items.types.get(&export.path)
                && target.path().contains("::")
            {
                let target = target.path().to_owned();
                require(items, &target);
            }
            names.entry(export.path).or_insert(PublicName { path, is_passed_on });
        }
    }
    names
}

impl Api {
    /// The public types: the path of each definition, and the definition.
    pub(crate) fn public_types(&self, passed_on: bool) -> Vec<(&str, &TypeItem)> {
        self.public(&self.items.types, passed_on)
    }

    pub(crate) fn public_functions(&self, passed_on: bool) -> Vec<(&str, &FunctionItem)> {
        self.public(&self.items.functions, passed_on)
    }

    fn public<'a, T>(
        &self,
        all: &'a BTreeMap<String, T>,
        passed_on: bool,
    ) -> Vec<(&'a str, &'a T)> {
        let is_listed = |path| self.names.get(path).is_some_and(|it| it.is_passed_on == passed_on);
        all.iter().filter(|it| is_listed(it.0)).map(|(path, item)| (&**path, item)).collect()
    }

    pub(crate) fn public_path(&self, path: &str) -> Option<&str> {
        self.names.get(path).map(|it| &*it.path)
    }

    /// The type as code, if all its parts have public names. Arguments that are the default are left out.
    pub(crate) fn spell(&self, ty: &Ty) -> Option<String> {
        let list = |types: &[Ty]| self.spell_all(types);
        let (path, mut arguments) = match ty.standard() {
            ("&", [target]) => return Some(format!("&'static {}", self.spell(target)?)),
            ("()", [only]) => return Some(format!("({},)", self.spell(only)?)),
            ("()", fields) => return Some(format!("({})", list(fields)?)),
            ("[]", [item]) => return Some(format!("[{}]", self.spell(item)?)),
            ("[;]", [item, length]) => {
                return Some(format!("[{}; {}]", self.spell(item)?, self.spell(length)?));
            }
            ("fn", [inputs @ .., output]) => {
                return Some(format!("fn({}) -> {}", list(inputs)?, self.spell(output)?));
            }
            ("", _) => match self.public_path(ty.path()) {
                Some(path) => (path, ty.arguments()),
                None => {
                    return Some(self.expand(ty))
                        .filter(|it| it != ty)
                        .and_then(|it| self.spell(&it));
                }
            },
            (name, _) if name == "_" || !name.starts_with(char::is_alphanumeric) => return None,
            known => known,
        };
        while let Some((_, fewer)) = arguments.split_last()
            && let Some(TypeItem { generics, .. }) = self.type_item(ty)
            && let full = generics.arguments(&generics.bind(fewer))
            && self.expand(&Ty::Applied(ty.path().to_owned(), full)) == self.expand(ty)
            && generics.parameters.get(fewer.len()).is_some_and(|it| it.default.is_some())
        {
            arguments = fewer;
        }
        Some(if arguments.is_empty() {
            path.into()
        } else {
            format!("{path}<{}>", list(arguments)?)
        })
    }

    pub(crate) fn spell_all(&self, types: &[Ty]) -> Option<String> {
        Some(types.iter().map(|it| self.spell(it)).collect::<Option<Vec<_>>>()?.join(", "))
    }

    /// The type as code that `::new` can follow.
    pub(crate) fn spell_as_prefix(&self, ty: &Ty) -> Option<String> {
        let code = self.spell(ty)?;
        // Without brackets, its parameters would be inferred instead of taking their defaults.
        let has_defaults = self.type_item(ty).is_some_and(|it| !it.generics.parameters.is_empty());
        Some(match code.contains('<') {
            false if has_defaults => format!("<{code}>"),
            _ => code.replacen('<', "::<", 1),
        })
    }
}
