//! Types and trait bounds, with as much detail as choosing arguments and reading results needs.

use std::collections::BTreeMap;
use std::fmt;

const TRACKED: &str = "threadcheck::Tracked";
/// The crates whose types are known by name, and whose documentation is never read.
pub(super) const STANDARD_CRATES: [&str; 3] = ["std", "core", "alloc"];

/// The type that each generic parameter stands for.
pub(crate) type Bindings = BTreeMap<String, Ty>;

/// A type, without its lifetimes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ty {
    /// The path of a definition, and its arguments. In place of a path there may be a primitive, a
    /// constant, `&`, `&mut`, `*`, `()`, `[]`, `[;]`, `fn` with its result last, or `_` for the unknown.
    Applied(String, Vec<Ty>),
    Parameter(String),
    /// `impl Trait` or `dyn Trait`.
    Bounded(Vec<Bound>),
    /// `T::Name`.
    Associated(Box<Ty>, String),
}

/// A trait. For `Fn(A) -> B`, the argument is `A` and the associated `Output` is `B`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bound {
    pub(crate) path: String,
    pub(crate) arguments: Vec<Ty>,
    pub(crate) associated: Vec<(String, Ty)>,
}

pub(crate) fn last_segment(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

pub(super) fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or(path)
}

impl Ty {
    pub(crate) fn named(path: &str) -> Self {
        Self::Applied(path.to_owned(), Vec::new())
    }

    pub(crate) fn tracked() -> Self {
        Self::named(TRACKED)
    }

    pub(crate) fn path(&self) -> &str {
        if let Self::Applied(path, _) = self { path } else { "" }
    }

    pub(crate) fn arguments(&self) -> &[Self] {
        if let Self::Applied(_, arguments) = self { arguments } else { &[] }
    }

    /// The name and arguments of a type of the language, of std or of threadcheck. Any other has no name.
    pub(crate) fn standard(&self) -> (&str, &[Self]) {
        let path = self.path();
        match !path.contains("::") || path == TRACKED || STANDARD_CRATES.contains(&crate_of(path)) {
            true => (last_segment(path), self.arguments()),
            false => ("", &[]),
        }
    }

    pub(crate) fn is_integer(&self) -> bool {
        let width = self.path().strip_prefix(['u', 'i']);
        matches!(width, Some("8" | "16" | "32" | "64" | "128" | "size"))
    }

    /// Whether it is one of the two types that stand in for a structure's values.
    pub(crate) fn is_value(&self) -> bool {
        matches!(self.path(), "u8" | TRACKED)
    }

    pub(crate) fn without_reference(&self) -> &Self {
        if let ("&" | "&mut", [target]) = self.standard() { target } else { self }
    }

    /// What an `Option` or a `Result` holds on success, or else the type itself.
    pub(crate) fn success(&self) -> &Self {
        if let ("Option" | "Result", [inner, ..]) = self.standard() { inner } else { self }
    }

    /// The paths of all the types and traits that it mentions.
    pub(crate) fn paths(&self) -> Vec<&str> {
        match self {
            Self::Applied(path, arguments) => {
                arguments.iter().flat_map(Self::paths).chain([&**path]).collect()
            }
            Self::Parameter(_) => Vec::new(),
            Self::Bounded(bounds) => bounds.iter().flat_map(Bound::paths).collect(),
            Self::Associated(owner, _) => owner.paths(),
        }
    }

    /// Rebuilds it from the leaves up.
    pub(crate) fn rewritten(&self, rule: &impl Fn(Self) -> Self) -> Self {
        let all = |types: &[Self]| types.iter().map(|it| it.rewritten(rule)).collect();
        let bound = |Bound { path, arguments, associated }: &Bound| Bound {
            path: path.clone(),
            arguments: all(arguments),
            associated: associated.iter().map(|it| (it.0.clone(), it.1.rewritten(rule))).collect(),
        };
        rule(match self {
            Self::Applied(path, arguments) => Self::Applied(path.clone(), all(arguments)),
            Self::Parameter(_) => self.clone(),
            Self::Bounded(bounds) => Self::Bounded(bounds.iter().map(bound).collect()),
            Self::Associated(owner, name) => {
                Self::Associated(Box::new(owner.rewritten(rule)), name.clone())
            }
        })
    }

    pub(crate) fn substituted(&self, bindings: &Bindings) -> Self {
        self.rewritten(&|ty| match &ty {
            Self::Parameter(name) => bindings.get(name).cloned().unwrap_or(ty),
            _ => ty,
        })
    }

    /// Whether its parameters can be bound so that it equals `concrete`. It binds them.
    pub(crate) fn unify(&self, concrete: &Self, bindings: &mut Bindings) -> bool {
        match (self, concrete) {
            (Self::Parameter(name), _) => {
                bindings.entry(name.clone()).or_insert_with(|| concrete.clone()) == concrete
            }
            (Self::Applied(path, ours), Self::Applied(other, theirs)) => {
                (path, ours.len()) == (other, theirs.len())
                    && ours.iter().zip(theirs).all(|(ours, theirs)| ours.unify(theirs, bindings))
            }
            _ => self == concrete,
        }
    }
}

/// A short name, for a message.
impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Applied(path, _) if path == "*" => out.write_str("*const _"),
            Self::Applied(path, _) => out.write_str(last_segment(path)),
            Self::Parameter(name) => out.write_str(name),
            Self::Bounded(bounds) => {
                write!(out, "impl {}", bounds.first().map_or("_", Bound::name))
            }
            Self::Associated(owner, name) => write!(out, "{owner}::{name}"),
        }
    }
}

impl Bound {
    pub(crate) fn name(&self) -> &str {
        last_segment(&self.path)
    }

    pub(crate) fn associated(&self, name: &str) -> Option<&Ty> {
        self.associated.iter().find(|it| it.0 == name).map(|it| &it.1)
    }

    pub(crate) fn paths(&self) -> Vec<&str> {
        let types = self.arguments.iter().chain(self.associated.iter().map(|it| &it.1));
        types.flat_map(Ty::paths).chain([&*self.path]).collect()
    }
}
