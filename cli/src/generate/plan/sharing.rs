//! Whether a call on `&self` could change a value, as far as its fields tell.

use super::words::mentions;
use crate::generate::api::{Api, Bindings, SelfParameter, Ty, TypeBody};

const THREAD_WORDS: [&str; 7] =
    ["concurren", "lock-free", "lockless", "wait-free", "atomic", "thread-safe", "threads"];

/// Parts of the names of std's types that change through `&self`.
const CELLS: [&str; 9] =
    ["Atomic", "Cell", "Lock", "Mutex", "Once", "Condvar", "Barrier", "Sender", "Receiver"];

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Mutability {
    /// It is plain data.
    Absent,
    /// It has a pointer, or a type whose fields are not known.
    Possible,
    Certain,
}

fn mutability(api: &Api, ty: &Ty) -> Mutability {
    of_unseen(api, &api.resolve(ty, &Bindings::new()), &mut Vec::new())
}

/// Whether it is a structure that threads share, rather than plain data or a collection with one owner.
pub(super) fn looks_concurrent(api: &Api, ty: &Ty) -> bool {
    let is_changed_by_its_owner =
        api.implements(ty, "RefUnwindSafe") && takes_input(api, ty, SelfParameter::Exclusive);
    let speaks_of_threads = api.type_item(ty).is_some_and(|it| mentions(&it.docs, &THREAD_WORDS));
    match mutability(api, ty) {
        Mutability::Absent => false,
        Mutability::Possible => speaks_of_threads || !is_changed_by_its_owner,
        Mutability::Certain => true,
    }
}

/// Whether it is a pointer to shared state, of which each thread is meant to have a clone.
pub(super) fn is_shared_by_cloning(api: &Api, ty: &Ty) -> bool {
    let Some(TypeBody::Fields(fields)) = api.type_item(ty).map(|it| &it.body) else { return false };
    let needs_own = !api.implements(ty, "Sync")
        || takes_input(api, ty, SelfParameter::Exclusive)
            && !takes_input(api, ty, SelfParameter::Shared);
    needs_own
        && fields.iter().any(|it| matches!(it.standard().0, "Arc" | "NonNull" | "*"))
        && ["Clone", "Send"].iter().all(|it| api.implements(ty, it))
        && looks_concurrent(api, ty)
}

fn takes_input(api: &Api, ty: &Ty, receiver: SelfParameter) -> bool {
    api.members(ty)
        .iter()
        .any(|it| it.function.receiver == receiver && !it.function.inputs.is_empty())
}

pub(super) fn is_plain_data(api: &Api, ty: &Ty) -> bool {
    mutability(api, ty) == Mutability::Absent
}

fn of_unseen(api: &Api, ty: &Ty, enclosing: &mut Vec<String>) -> Mutability {
    let (own, parts) = match (ty.standard(), api.type_item(ty)) {
        (_, Some(_)) if enclosing.iter().any(|it| it == ty.path()) => return Mutability::Absent,
        (_, Some(item)) => {
            let fields = match &item.body {
                TypeBody::Fields(fields) => fields.iter().collect(),
                TypeBody::Variants(variants) => {
                    variants.iter().flat_map(|it| &it.1).flatten().collect()
                }
                TypeBody::Alias(target) => vec![target],
            };
            let bindings = item.generics.bind(ty.arguments());
            (Mutability::Absent, fields.into_iter().map(|it| api.resolve(it, &bindings)).collect())
        }
        (("PhantomData" | "fn", _), _) => return Mutability::Absent,
        ((name, _), _) if CELLS.iter().any(|it| name.contains(it)) => return Mutability::Certain,
        (("" | "*" | "NonNull" | "Thread", _), _) => {
            (Mutability::Possible, ty.arguments().to_vec())
        }
        ((_, arguments), _) => (Mutability::Absent, arguments.to_vec()),
    };
    enclosing.push(ty.path().to_owned());
    let all = parts.iter().map(|it| of_unseen(api, it, enclosing)).fold(own, Mutability::max);
    enclosing.pop();
    all
}
