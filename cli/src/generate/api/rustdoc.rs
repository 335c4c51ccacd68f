//! Turns rustdoc's JSON into items.

mod types;

use super::item::{
    Export, FunctionItem, ImplItem, Reclamation, SelfParameter, TraitItem, TypeBody, TypeItem,
};
use super::json;
use super::ty::Ty;
use anyhow::Result;
use rustdoc_types as doc;
use rustdoc_types::{Id, ItemEnum};
use std::collections::BTreeMap;

/// Words that the documentation of deferred reclamation is bound to use.
const RECLAMATION: [&str; 6] =
    ["epoch", "hazard pointer", "reclaim", "reclam", "garbage", "retire"];

/// The items of some crates, public or not, by the paths of their definitions.
#[derive(Default)]
pub(super) struct Items {
    pub(super) modules: BTreeMap<String, Vec<Export>>,
    pub(super) types: BTreeMap<String, TypeItem>,
    pub(super) traits: BTreeMap<String, TraitItem>,
    pub(super) functions: BTreeMap<String, FunctionItem>,
    /// By the path of the type.
    pub(super) impls: BTreeMap<String, Vec<ImplItem>>,
    pub(super) reclamation: Reclamation,
}

impl Items {
    pub(super) fn add(&mut self, json: &[u8]) -> Result<()> {
        let source = Documentation(json::parse(json)?);
        let mut items = Vec::from_iter(source.0.index.values().filter(|it| it.crate_id == 0));
        items.sort_by_key(|it| (it.span.as_ref().map(|it| (&it.filename, it.begin)), it.id));
        let mut impls = Vec::new();
        for item in items {
            let (path, text) = (source.path(item.id), docs(item));
            if RECLAMATION.iter().any(|word| text.contains(word)) {
                self.reclamation = self.reclamation.max(Reclamation::Mentioned);
            }
            match (&item.inner, path) {
                (ItemEnum::Impl(it), _) => impls.extend(source.implementation(item, it)),
                (ItemEnum::Module(it), Some(path)) => {
                    let exports = source.all(&it.items).filter_map(|it| source.export(it));
                    self.modules.insert(path, exports.collect());
                }
                (ItemEnum::Function(_), Some(path)) => {
                    self.functions.extend(source.function(item).map(|it| (path, it)));
                }
                (ItemEnum::Trait(it), Some(path)) => {
                    _ = self.traits.insert(path, source.trait_item(it))
                }
                (_, path) => self.types.extend(path.zip(source.type_item(item))),
            }
        }
        for item in impls {
            let mut target = &item.target;
            while let Some(TypeItem { body: TypeBody::Alias(it), .. }) =
                self.types.get(target.path())
            {
                target = it;
            }
            self.impls.entry(target.path().to_owned()).or_default().push(item);
        }
        let mut crates = source.0.paths.values().filter_map(|it| it.path.first());
        if crates.any(|name| name.contains("epoch")) {
            self.reclamation = Reclamation::Imported;
        }
        Ok(())
    }
}

fn docs(item: &doc::Item) -> String {
    item.docs.as_deref().unwrap_or_default().to_lowercase()
}

/// A leading underscore says the same as the attribute.
fn is_hidden(item: &doc::Item) -> bool {
    item.name.as_ref().is_some_and(|it| it.starts_with('_'))
        || item
            .attrs
            .iter()
            .any(|it| matches!(it, doc::Attribute::Other(it) if it.contains(json::HIDDEN)))
}

fn is_public(item: &doc::Item) -> bool {
    item.visibility == doc::Visibility::Public && !is_hidden(item)
}

struct Documentation(doc::Crate);

impl Documentation {
    fn path(&self, id: Id) -> Option<String> {
        Some(self.0.paths.get(&id)?.path.join("::"))
    }

    fn all<'a>(&self, ids: impl IntoIterator<Item = &'a Id>) -> impl Iterator<Item = &doc::Item> {
        ids.into_iter().filter_map(|id| self.0.index.get(id))
    }

    fn export(&self, item: &doc::Item) -> Option<Export> {
        let (name, id) = match &Some(item).filter(|it| is_public(it))?.inner {
            ItemEnum::Use(it) if it.name != "_" => ((!it.is_glob).then(|| it.name.clone()), it.id?),
            _ => (Some(item.name.clone()?), item.id),
        };
        let is_module = match self.0.paths.get(&id)?.kind {
            doc::ItemKind::Macro | doc::ItemKind::ProcAttribute | doc::ItemKind::ProcDerive => None,
            kind => Some(kind == doc::ItemKind::Module),
        };
        Some(Export { name, path: self.path(id)?, is_module: is_module? })
    }

    fn type_item(&self, item: &doc::Item) -> Option<TypeItem> {
        let fields = |ids: Vec<&Id>| {
            let field = |it: &doc::Item| match &it.inner {
                ItemEnum::StructField(ty) => Some(self.ty(ty)),
                _ => None,
            };
            Vec::from_iter(self.all(ids).filter_map(field))
        };
        let variant = |it: &doc::Item| {
            let ItemEnum::Variant(variant) = &it.inner else { return None };
            let fields = match &variant.kind {
                doc::VariantKind::Plain => Some(Vec::new()),
                doc::VariantKind::Tuple(ids) => Some(fields(ids.iter().flatten().collect())),
                doc::VariantKind::Struct { .. } => None,
            };
            Some((it.name.clone()?, fields))
        };
        let (generics, body) = match &item.inner {
            ItemEnum::Struct(it) => {
                let ids = match &it.kind {
                    doc::StructKind::Unit => Vec::new(),
                    doc::StructKind::Tuple(ids) => ids.iter().flatten().collect(),
                    doc::StructKind::Plain { fields, .. } => fields.iter().collect(),
                };
                (&it.generics, TypeBody::Fields(fields(ids)))
            }
            ItemEnum::Union(it) => {
                (&it.generics, TypeBody::Fields(fields(it.fields.iter().collect())))
            }
            ItemEnum::Enum(it) => (
                &it.generics,
                TypeBody::Variants(self.all(&it.variants).filter_map(variant).collect()),
            ),
            ItemEnum::TypeAlias(it) => (&it.generics, TypeBody::Alias(self.ty(&it.type_))),
            _ => return None,
        };
        Some(TypeItem {
            generics: self.generics(generics),
            body,
            docs: docs(item),
            is_deprecated: item.deprecation.is_some(),
        })
    }

    fn trait_item(&self, source: &doc::Trait) -> TraitItem {
        let types =
            self.all(&source.items).filter(|it| matches!(it.inner, ItemEnum::AssocType { .. }));
        TraitItem {
            associated_types: types.filter_map(|it| it.name.clone()).collect(),
            generics: self.generics(&source.generics),
            functions: self.all(&source.items).filter_map(|it| self.function(it)).collect(),
        }
    }

    fn implementation(&self, item: &doc::Item, block: &doc::Impl) -> Option<ImplItem> {
        if block.is_negative || block.blanket_impl.is_some() || is_hidden(item) {
            return None;
        }
        let (mut of_trait, mut functions) =
            (block.trait_.as_ref().map(|it| self.bound(it)), Vec::new());
        for item in self.all(&block.items) {
            match (&mut of_trait, &item.inner) {
                (Some(bound), ItemEnum::AssocType { type_: Some(ty), .. }) => {
                    bound.associated.push((item.name.clone()?, self.ty(ty)));
                }
                (None, _) if is_public(item) => functions.extend(self.function(item)),
                _ => {}
            }
        }
        let (generics, target) = (self.generics(&block.generics), self.ty(&block.for_));
        Some(ImplItem { generics, target, of_trait, functions })
    }

    fn function(&self, item: &doc::Item) -> Option<FunctionItem> {
        let ItemEnum::Function(it) = &Some(item).filter(|it| !is_hidden(it))?.inner else {
            return None;
        };
        let mut inputs =
            Vec::from_iter(it.sig.inputs.iter().map(|it| (it.0.clone(), self.ty(&it.1))));
        let receiver = inputs.first().map_or(SelfParameter::Absent, |(name, ty)| {
            let is_self = *ty.without_reference() == Ty::Parameter("Self".into());
            match (&**name, ty.path(), is_self) {
                ("self", "&", true) => SelfParameter::Shared,
                ("self", "&mut", true) => SelfParameter::Exclusive,
                ("self", _, true) => SelfParameter::Owned,
                ("self", ..) => SelfParameter::Wrapped,
                ("this", "&", _) => SelfParameter::SharedByPath,
                _ => SelfParameter::Absent,
            }
        });
        inputs.drain(..usize::from(receiver != SelfParameter::Absent));
        Some(FunctionItem {
            name: item.name.clone()?,
            docs: docs(item),
            generics: self.generics(&it.generics),
            receiver,
            inputs,
            output: self.output(it.sig.output.as_ref()),
            has_body: it.has_body,
            is_async: it.header.is_async,
            is_unsafe: it.header.is_unsafe,
            is_deprecated: item.deprecation.is_some(),
        })
    }
}
