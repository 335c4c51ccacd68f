//! Whether a call on `&self` could change a value, as far as its fields tell.

use crate::generate::api::{Api, Bindings, Ty, TypeBody};

/// Parts of the names of std's types that change through `&self`.
const CELLS: [&str; 9] =
    ["Atomic", "Cell", "Lock", "Mutex", "Once", "Condvar", "Barrier", "Sender", "Receiver"];

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Mutability {
    /// It is plain data.
    Absent,
    /// It has a pointer, or a type whose fields are not known.
    Possible,
    Certain,
}

pub(super) fn mutability(api: &Api, ty: &Ty) -> Mutability {
    of_unseen(api, &api.resolve(ty, &Bindings::new()), &mut Vec::new())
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
                TypeBody::Variants(variants) => variants.iter().flat_map(|it| &it.1).collect(),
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
