//! Arguments of the crate's own types.

use super::ArgumentWriter;
use crate::generate::api::{SelfParameter, Ty, TypeBody, identifier};

/// How deep the making of an argument may need that of others.
const MAX_NESTING: usize = 2;

impl ArgumentWriter<'_> {
    pub(super) fn instance(&mut self, ty: &Ty) -> Option<String> {
        let api = self.chooser.api;
        if let Some(code) = self.lent(|lent| lent == ty) {
            return Some(code);
        }
        ty.arguments().iter().for_each(|it| self.settle(it, Ty::named("()")));
        let (ty, item) =
            (&self.resolve(ty), api.type_item(ty).filter(|_| self.nesting < MAX_NESTING)?);
        let prefix = api.spell_as_prefix(ty)?;
        if let TypeBody::Variants(variants) = &item.body {
            let (name, fields) = variants.first()?;
            let (bindings, mut code) =
                (item.generics.bind(ty.arguments()), format!("{prefix}::{}", identifier(name)));
            self.nesting += 1;
            let fields = fields.iter().map(|it| self.value(&it.substituted(&bindings), "new").ok());
            let fields = fields.collect::<Option<Vec<_>>>();
            self.nesting -= 1;
            code.extend(
                Some(fields?).filter(|it| !it.is_empty()).map(|it| format!("({})", it.join(", "))),
            );
            return Some(code);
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
