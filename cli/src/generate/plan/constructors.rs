//! The ways to make a structure, or a pair of ends.

use super::arguments::ArgumentWriter;
use super::generics::Chooser;

use super::sharing::is_shared_by_cloning;
use super::words::has_word;
use crate::generate::api::{Api, Bindings, FunctionItem, Member, SelfParameter, Ty, identifier};
use crate::generate::subject::Constructor;

/// A constructor with one of these words is another way to the same thing.
const VARIATIONS: &str = "with from default const try in of and builder";

/// A method with one of these words gives the other end.
const HANDLES: &str =
    "subscribe subscriber handle reader writer sender receiver rx tx producer consumer stealer";

/// Code that makes a value.
#[derive(Clone)]
pub(super) struct Making {
    /// Its aliases are not expanded, since they may be its only public names.
    pub(super) ty: Ty,
    code: String,
    name: String,
    is_fallback: bool,
    is_deprecated: bool,
}

impl Making {
    /// Takes it out of a `Result` or an `Option`.
    fn new(chooser: Chooser<'_>, function: &FunctionItem, code: String, ty: Ty) -> Self {
        let resolved = chooser.api.resolve(&ty, &Bindings::new());
        let is_fallible = *resolved.success() != resolved;
        let is_spelt =
            chooser.api.spell(ty.success()).is_some() && is_fallible == (*ty.success() != ty);
        Self {
            ty: if is_spelt { ty.success() } else { resolved.success() }.clone(),
            code: if is_fallible { code + ".unwrap()" } else { code },
            name: function.name.clone(),
            is_fallback: function.is_deprecated || has_word(&function.name, VARIATIONS),
            is_deprecated: function.is_deprecated,
        }
    }

    fn plain(ty: &Ty, name: &str, code: String) -> Self {
        Self {
            ty: ty.clone(),
            code,
            name: name.to_owned(),
            is_fallback: true,
            is_deprecated: false,
        }
    }

    pub(super) fn constructor(&self, api: &Api) -> Constructor {
        let mut types = self.ty.paths().into_iter().filter_map(|it| api.type_item(&Ty::named(it)));
        let function = self.code.strip_suffix("()").filter(|it| !it.contains(['(', '{']));
        Constructor {
            name: self.name.clone(),
            code: function.map_or(format!("|| {}", self.code), String::from),
            is_fallback: self.is_fallback,
            is_deprecated: self.is_deprecated || types.any(|it| it.is_deprecated),
        }
    }
}

/// The call of a function after `prefix`, with constants for arguments.
fn calling(
    chooser: Chooser<'_>,
    member: &Member<'_>,
    prefix: &str,
    generics: &str,
) -> Option<Making> {
    let (function, mut writer) =
        (member.function, ArgumentWriter::new(chooser, member.clone(), None));
    let arguments = writer.all().ok().filter(|_| !function.is_async)?;
    let code = format!("{prefix}{generics}({})", arguments.join(", "));
    Some(Making::new(chooser, function, code, function.output.substituted(writer.bindings())))
}

/// What a function outside any `impl` makes.
pub(super) fn by_function(
    chooser: Chooser<'_>,
    path: &str,
    function: &FunctionItem,
) -> Option<Making> {
    let made = function.output.success();
    let parts = if made.path() == "()" { made.arguments() } else { std::slice::from_ref(made) };
    let generics =
        parts.iter().fold(function.generics.clone(), |all, it| chooser.with_bounds_of(&all, it));
    let bindings = chooser.choose(&generics, Bindings::new());
    let arguments = chooser.api.spell_all(&generics.arguments(&bindings))?;
    let arguments = if arguments.is_empty() { arguments } else { format!("::<{arguments}>") };
    let member = Member { bindings, ..Member::free(function) };
    calling(chooser, &member, chooser.api.public_path(path)?, &arguments)
}

/// All that the associated functions of a type make, the plainest first.
pub(super) fn by_type(chooser: Chooser<'_>, ty: &Ty) -> Vec<Making> {
    let (api, resolved) = (chooser.api, chooser.api.resolve(ty, &Bindings::new()));
    let Some(prefix) = api.spell_as_prefix(ty) else { return Vec::new() };
    let mut members = api.members(&resolved);
    members.retain(|it| it.function.receiver == SelfParameter::Absent && it.of_trait.is_none());
    members.sort_by_key(|it| {
        (it.function.is_deprecated, it.function.name != "new", it.function.inputs.len())
    });
    let call = |it: &Member<'_>| {
        calling(chooser, it, &format!("{prefix}::{}", identifier(&it.function.name)), "")
    };
    let mut makings = Vec::from_iter(members.iter().filter_map(call));
    if api.implements(&resolved, "Default") {
        let place = makings.iter().position(|it| it.is_deprecated).unwrap_or(makings.len());
        makings.insert(place, Making::plain(ty, "default", format!("{prefix}::default()")));
    }
    let builders = makings.iter().filter(|it| it.name == "builder");
    let built =
        builders.flat_map(|it| ["", ".unwrap()"].map(|end| format!("{}.build(){end}", it.code)));
    let built = Vec::from_iter(built.map(|code| Making::plain(ty, "builder", code)));
    makings.extend(built);
    // The type keeps the name by which it was asked for.
    for making in &mut makings {
        let made = api.resolve(&making.ty, &Bindings::new());
        match made.standard() {
            _ if made == resolved => making.ty = ty.clone(),
            ("Arc" | "Box", [inner]) if *inner == resolved => {
                making.ty = Ty::Applied(made.path().to_owned(), vec![ty.clone()]);
            }
            _ => {}
        }
    }
    makings
}

/// The pairs that a value leads to: by being split, or with a handle that it gives out, or with its clone.
pub(super) fn pairs_from(chooser: Chooser<'_>, whole: &Making) -> Vec<Making> {
    let (api, ty) = (chooser.api, chooser.api.resolve(&whole.ty, &Bindings::new()));
    let pair = |member: Member<'_>| {
        let name = identifier(&member.function.name);
        let made = match (member.function.receiver, member.of_trait) {
            (SelfParameter::Owned, Some(path)) if member.function.inputs.is_empty() => {
                let code = format!("{path}::{name}({})", whole.code);
                Making::new(chooser, member.function, code, api.output_of(&member))
            }
            (SelfParameter::Owned, None) => {
                calling(chooser, &member, &format!("{}.{name}", whole.code), "")?
            }
            (receiver @ (SelfParameter::Shared | SelfParameter::Exclusive), None) => {
                let mut handle = calling(chooser, &member, &format!("first.{name}"), "")?;
                if let ("&", [target]) = handle.ty.standard() {
                    (handle.ty, handle.code) = (target.clone(), format!("{}.clone()", handle.code));
                }
                if !gives_handle(chooser, &ty, member.function, &handle.ty) {
                    return None;
                }
                let (binding, first) =
                    (if receiver.is_shared() { "first" } else { "mut first" }, &whole.code);
                let code = format!(
                    "{{ let {binding} = {first}; let second = {}; (first, second) }}",
                    handle.code
                );
                Making {
                    ty: Ty::Applied("()".into(), vec![whole.ty.clone(), handle.ty.clone()]),
                    code,
                    ..handle
                }
            }
            _ => return None,
        };
        let is_deprecated = made.is_deprecated || whole.is_deprecated;
        Some(Making { ty: made.ty, code: made.code, is_deprecated, ..whole.clone() })
    };
    let clones = is_shared_by_cloning(api, &ty).then(|| Making {
        ty: Ty::Applied("()".into(), vec![whole.ty.clone(); 2]),
        code: format!("{{ let first = {}; (first.clone(), first) }}", whole.code),
        ..whole.clone()
    });
    api.members(&ty).into_iter().filter_map(pair).chain(clones).collect()
}

/// Whether a method gives a lasting way for another thread to reach the owner.
fn gives_handle(chooser: Chooser<'_>, owner: &Ty, method: &FunctionItem, handle: &Ty) -> bool {
    let (api, handle) = (chooser.api, &chooser.api.resolve(handle, &Bindings::new()));
    (has_word(&method.name, HANDLES)
        || !api.implements(owner, "Sync") && api.implements(handle, "Clone"))
        && handle != owner
        && method.inputs.iter().all(|it| it.1.is_integer())
        && !handle.path().ends_with("Guard")
        && by_type(chooser, handle).iter().all(|it| it.ty != *handle)
}
