//! Turns rustdoc's types and generics into ours.

use super::Documentation;
use crate::generate::api::item::{GenericParameter, Generics};
use crate::generate::api::ty::{Bound, Ty};
use rustdoc_types as doc;
use rustdoc_types::Type;

impl Documentation {
    pub(super) fn generics(&self, source: &doc::Generics) -> Generics {
        let mut generics = Generics::default();
        let mut bounded = Vec::new();
        for doc::GenericParamDef { name, kind } in &source.params {
            let (default, constant) = match kind {
                doc::GenericParamDefKind::Type { is_synthetic: true, .. } => continue,
                doc::GenericParamDefKind::Type { bounds, default, .. } => {
                    bounded.push((Ty::Parameter(name.clone()), bounds));
                    (default.as_ref().map(|it| self.ty(it)), None)
                }
                doc::GenericParamDefKind::Const { type_, default } => {
                    (default.as_deref().map(constant), Some(self.ty(type_)))
                }
                doc::GenericParamDefKind::Lifetime { .. } => {
                    generics.has_lifetime = true;
                    continue;
                }
            };
            generics.parameters.push(GenericParameter { name: name.clone(), default, constant });
        }
        for predicate in &source.where_predicates {
            if let doc::WherePredicate::BoundPredicate { type_, bounds, .. } = predicate {
                bounded.push((self.ty(type_), bounds));
            }
        }
        for (ty, bounds) in bounded {
            generics.bounds.extend(self.bounds(bounds).into_iter().map(|it| (ty.clone(), it)));
        }
        generics
    }

    fn bounds(&self, bounds: &[doc::GenericBound]) -> Vec<Bound> {
        let bound = |it: &doc::GenericBound| match it {
            doc::GenericBound::TraitBound { trait_, .. } => Some(self.bound(trait_)),
            _ => None,
        };
        bounds.iter().filter_map(bound).collect()
    }

    pub(super) fn bound(&self, source: &doc::Path) -> Bound {
        let argument = |it: &doc::GenericArg| match it {
            doc::GenericArg::Type(ty) => Some(self.ty(ty)),
            doc::GenericArg::Const(it) => Some(constant(&it.expr)),
            _ => None,
        };
        let equality = |it: &doc::AssocItemConstraint| match &it.binding {
            doc::AssocItemConstraintKind::Equality(doc::Term::Type(ty)) => {
                Some((it.name.clone(), self.ty(ty)))
            }
            _ => None,
        };
        let (arguments, associated) = match source.args.as_deref() {
            Some(doc::GenericArgs::AngleBracketed { args, constraints }) => (
                args.iter().filter_map(argument).collect(),
                constraints.iter().filter_map(equality).collect(),
            ),
            Some(doc::GenericArgs::Parenthesized { inputs, output }) => (
                inputs.iter().map(|it| self.ty(it)).collect(),
                vec![("Output".to_owned(), self.output(output.as_ref()))],
            ),
            _ => Default::default(),
        };
        let path = self.path(source.id).unwrap_or_else(|| format!("_::{}", source.path));
        Bound { path, arguments, associated }
    }

    pub(super) fn output(&self, ty: Option<&Type>) -> Ty {
        ty.map_or(Ty::named("()"), |it| self.ty(it))
    }

    pub(super) fn ty(&self, ty: &Type) -> Ty {
        let (head, arguments) = match ty {
            Type::ResolvedPath(path) => {
                let Bound { path, arguments, .. } = self.bound(path);
                return Ty::Applied(path, arguments);
            }
            Type::Generic(name) => return Ty::Parameter(name.clone()),
            Type::ImplTrait(bounds) => return Ty::Bounded(self.bounds(bounds)),
            Type::DynTrait(it) => {
                return Ty::Bounded(it.traits.iter().map(|it| self.bound(&it.trait_)).collect());
            }
            Type::QualifiedPath { name, self_type, .. } => {
                return Ty::Associated(Box::new(self.ty(self_type)), name.clone());
            }
            Type::Primitive(name) => (&**name, Vec::new()),
            Type::FunctionPointer(it) => {
                let inputs = it.sig.inputs.iter().map(|it| self.ty(&it.1));
                ("fn", inputs.chain([self.output(it.sig.output.as_ref())]).collect())
            }
            Type::Tuple(fields) => ("()", fields.iter().map(|it| self.ty(it)).collect()),
            Type::Slice(item) => ("[]", vec![self.ty(item)]),
            Type::Array { type_, len } => ("[;]", vec![self.ty(type_), constant(len)]),
            Type::RawPointer { type_, .. } => ("*", vec![self.ty(type_)]),
            Type::BorrowedRef { is_mutable, type_, .. } => {
                (if *is_mutable { "&mut" } else { "&" }, vec![self.ty(type_)])
            }
            Type::Pat { .. } | Type::Infer => ("_", Vec::new()),
        };
        Ty::Applied(head.to_owned(), arguments)
    }
}

/// An expression from the crate is never taken over as code, unless it is a plain literal.
fn constant(expression: &str) -> Ty {
    match expression.parse::<u64>().is_ok() || expression.parse::<bool>().is_ok() {
        true => Ty::named(expression),
        false => Ty::Parameter(expression.to_owned()),
    }
}
