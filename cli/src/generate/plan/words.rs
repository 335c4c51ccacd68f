//! What names and documentation suggest. None of it is certain, so the file says where it was used.

use crate::generate::api::{Member, Ty, last_segment};

const OUTSIDE_TYPES: &str = "Path PathBuf OsStr OsString File OpenOptions Command Child Stdio RawFd \
    AsFd AsRawFd OwnedFd BorrowedFd SocketAddr SocketAddrV4 SocketAddrV6 ToSocketAddrs IpAddr Ipv4Addr \
    Ipv6Addr Url Uri IntoUrl Utf8Path Utf8PathBuf *";
const OUTSIDE_ARGUMENTS: &str = "path paths file filename dir directory folder addr addrs address host \
    hostname endpoint url uri dsn socket cmd command program script shell exe executable";
const OUTSIDE_NUMBERS: &str = "addr address port fd pid ptr signal";
const OUTSIDE_ACTIONS: &str = "open create exec execute spawn run shell system connect bind listen dial \
    save unlink path file dir directory command url";

/// Whether one of the words of a name in snake case is in the list.
pub(super) fn has_word(name: &str, list: &str) -> bool {
    name.split('_').any(|word| list.split(' ').any(|it| it == word))
}

pub(super) fn mentions(docs: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|it| docs.contains(it))
}

/// Whether an argument may name something outside the process, or in its memory. `resolve` expands aliases.
pub(super) fn reaches_outside(member: &Member<'_>, resolve: impl Fn(&Ty) -> Ty) -> bool {
    member.function.inputs.iter().any(|(name, ty)| {
        let resolved = resolve(ty);
        let mut paths = [ty.paths(), resolved.paths()].concat();
        if let Ty::Parameter(parameter) = ty.without_reference() {
            paths.extend(member.generics.bounds_of(parameter).flat_map(|it| it.paths()));
        }
        let has = |list| paths.iter().any(|it| has_word(last_segment(it), list));
        let is_text = (has("str String CStr CString ToString Display")
            || has("[] Vec") && has("u8"))
            && !has("Fn FnMut FnOnce");
        let is_action = has_word(&member.function.name, OUTSIDE_ACTIONS);
        has(OUTSIDE_TYPES)
            || (is_text && (is_action || has_word(name, OUTSIDE_ARGUMENTS)))
            || (!is_text && has_word(name, OUTSIDE_NUMBERS) && resolved.is_integer())
            || name
                .split('_')
                .next_back()
                .is_some_and(|it| has_word(it, "path addr address cmd command url"))
                && !matches!(ty.without_reference(), Ty::Parameter(_))
    })
}
