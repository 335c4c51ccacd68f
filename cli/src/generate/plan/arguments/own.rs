//! Arguments of the crate's own types.

use super::ArgumentWriter;
use crate::generate::api::{Bindings, SelfParameter, Ty, TypeBody, identifier};

/// How deep the making of an argument may need that of others.
const MAX_NESTING: usize = 2;
/// More would make an operation too long to read.
const MOST_VARIANTS: usize = 6;

impl ArgumentWriter<'_> {
    pub(super) fn instance(&mut self, ty: &Ty, name: &str) -> Option<String> {
        let api = self.chooser.api;
        if let Some(code) = self.lent(|lent| lent == ty) {
            return Some(code);
        }
        ty.arguments().iter().for_each(|it| self.settle(it, Ty::named("()")));
        let (ty, item) =
            (&self.resolve(ty), api.type_item(ty).filter(|_| self.nesting < MAX_NESTING)?);
        let prefix = api.spell_as_prefix(ty)?;
        if let TypeBody::Variants(variants) = &item.body {
            let bindings = item.generics.bind(ty.arguments());
            let variants = variants.iter().filter_map(|(variant, fields)| {
                let path = format!("{prefix}::{}", identifier(variant));
                self.variant(path, fields.as_ref()?, &bindings)
            });
            let variants = Vec::from_iter(variants.take(MOST_VARIANTS));
            return self.one_of(&variants, ty, name);
        }
        let mut makers = api.members(ty);
        makers.retain(|it| {
            let is_plain = it.function.receiver == SelfParameter::Absent && !it.function.is_async;
            is_plain && api.output_of(it) == *ty
        });
        makers.sort_by_key(|it| (it.function.name != "new", it.function.inputs.len()));
        let made = makers.into_iter().find_map(|maker| {
            let name = identifier(&maker.function.name);
            let mut writer =
                Self { nesting: self.nesting + 1, ..Self::new(self.chooser, maker, None) };
            Some(format!("{prefix}::{name}({})", writer.all().ok()?.join(", ")))
        });
        let by_function = || {
            let mut functions = [false, true].into_iter().flat_map(|it| api.public_functions(it));
            let (path, _) = functions
                .find(|(_, it)| it.output == *ty && it.inputs.is_empty() && !it.is_unsafe)?;
            Some(format!("{}()", api.public_path(path)?))
        };
        made.or_else(|| api.implements(ty, "Default").then(|| format!("{prefix}::default()")))
            .or_else(by_function)
    }

    fn variant(&mut self, path: String, fields: &[Ty], bindings: &Bindings) -> Option<String> {
        let mut writer = Self { nesting: self.nesting + 1, ..self.clone() };
        let fields = fields.iter().map(|it| writer.value(&it.substituted(bindings), "new").ok());
        let fields = fields.collect::<Option<Vec<_>>>()?;
        *self = Self { nesting: self.nesting, ..writer };
        Some(if fields.is_empty() { path } else { format!("{path}({})", fields.join(", ")) })
    }

    /// A choice among the variants of an enum, which a report shows by name if it can.
    fn one_of(&mut self, variants: &[String], ty: &Ty, name: &str) -> Option<String> {
        let (last, others) = variants.split_last()?;
        if others.is_empty() || self.callee.is_none() {
            return Some(variants[0].clone());
        }
        let is_data = ["Copy", "Debug"].iter().all(|it| self.chooser.api.implements(ty, it));
        if is_data && ty.arguments().is_empty() && variants.iter().all(|it| !it.ends_with(')')) {
            return Some(self.draw(name, &format!("select(&[{}])", variants.join(", ")), last));
        }
        let index = self.draw(name, &format!("0..{}u8", variants.len()), "0");
        let arms = others.iter().enumerate().map(|(number, it)| format!("{number} => {it}, "));
        Some(format!("match {index} {{ {}_ => {last} }}", String::from_iter(arms)))
    }

    /// A call of the callee's own, such as `guard()`, that gives a value of a wanted type.
    pub(super) fn lent(&mut self, is_wanted: impl Fn(&Ty) -> bool) -> Option<String> {
        let (api, callee) = (self.chooser.api, self.callee?);
        let lender = api.members(callee.ty).into_iter().find(|it| {
            let is_simple =
                it.function.inputs.is_empty() && !it.function.is_unsafe && !it.function.is_async;
            it.function.receiver == SelfParameter::Shared
                && is_simple
                && is_wanted(&api.output_of(it))
        })?;
        let lent = api.output_of(&lender);
        self.needs.is_not_atomic |=
            lent.arguments().iter().any(|it| it.paths().contains(&self.chooser.value.path()));
        Some(format!("{}.{}()", callee.variable, identifier(&lender.function.name)))
    }
}
