//! Code that turns a result into plain data, which holds no lock, borrows nothing and can be compared.

use super::arguments::ArgumentWriter;
use super::generics::Chooser;
use super::sample::is_sample;
use super::sharing::is_plain_data;
use crate::generate::api::{SelfParameter, Ty, TypeBody, identifier, last_segment};

/// The most items that are taken from an iterator, which may have no end.
const MAX_ITEMS: usize = 16;
/// The most types that are looked through, since they may hold each other.
const MAX_STEPS: usize = 24;
/// Parts of the names of variants and errors that mean "not now".
const TRANSIENT: [&str; 8] = [
    "Locked",
    "Retry",
    "Busy",
    "WouldBlock",
    "Conten",
    "Inconsistent",
    "Initializing",
    "InProgress",
];

const COLLECT: &str = ".collect::<Vec<_>>()";

/// What was met on the way.
#[derive(Default)]
pub(super) struct ResultTraits {
    /// It was read through a guard or an entry.
    pub(super) is_guarded: bool,
    pub(super) is_iteration: bool,
    /// It was a handle that is dropped unread.
    pub(super) is_handle: bool,
    /// Patterns for the variants that mean "not now".
    pub(super) transient: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// Through the crate's own types.
    Full,
    /// Through std's only, for when the other does not compile.
    Shallow,
}

pub(super) struct ResultReader<'w, 'a> {
    chooser: Chooser<'a>,
    /// For the values that are written through guards.
    writer: &'w mut ArgumentWriter<'a>,
    depth: Depth,
    /// Whether an iterator is likely to take its items out.
    is_end: bool,
    may_write: bool,
    steps: usize,
    pub(super) traits: ResultTraits,
}

fn is_plain_copy(ty: &Ty) -> bool {
    match ty.standard() {
        ("()" | "Option" | "Result" | "Poll", inner @ [_, _, ..]) => {
            inner.iter().all(is_plain_copy)
        }
        ("()" | "Option" | "Poll", inner) => inner.iter().all(is_plain_copy),
        ("bool" | "char" | "f32" | "f64" | "Duration" | "Infallible", _) => true,
        (name, _) => ty.is_integer() || name.starts_with("NonZero") || is_sample(ty),
    }
}

/// `code.map(|it| inner)` in its shortest form, where `it` has this type after so many `*`.
fn mapped(code: &str, inner: Option<&str>, (ty, stars): (&Ty, usize)) -> String {
    match inner {
        Some("it") => code.to_owned(),
        Some("*it") if stars > 0 || ty.path() == "&" => format!("{code}.copied()"),
        Some(inner) if inner.starts_with("it.next()") => format!("{code}.map(|mut it| {inner})"),
        Some(inner) => format!("{code}.map(|it| {inner})"),
        None => format!("{code}.map(drop)"),
    }
}

fn closure(data: Option<String>) -> String {
    data.map_or("drop".into(), |data| format!("|it| {data}"))
}

fn debug_text(code: &str) -> String {
    if code == "it" {
        r#"format!("{it:?}")"#.into()
    } else {
        format!(r#"format!("{{:?}}", {code})"#)
    }
}

impl<'w, 'a> ResultReader<'w, 'a> {
    pub(super) fn new(
        chooser: Chooser<'a>,
        writer: &'w mut ArgumentWriter<'a>,
        depth: Depth,
        is_end: bool,
    ) -> Self {
        // Which entry a map gives when it is asked for no key may depend on hashes.
        let is_any_entry = writer.is_keyed() && writer.needs.drawn.is_empty();
        let (may_write, traits) = (depth == Depth::Full && !is_any_entry, ResultTraits::default());
        Self { chooser, writer, depth, is_end, may_write, steps: 0, traits }
    }

    /// Plain data from the `ty` that `code` gives after so many `*`, or nothing if it holds none.
    pub(super) fn read(&mut self, code: &str, stars: usize, ty: &Ty) -> Option<String> {
        self.steps += 1;
        let place = format!("{}{code}", "*".repeat(stars));
        let borrowed = if stars == 0 { code.to_owned() } else { format!("({place}).as_ref()") };
        match ty.standard() {
            _ if self.steps > MAX_STEPS => None,
            _ if is_plain_copy(ty) => Some(place),
            ("Tracked", _) if code.starts_with('&') => Some(format!("Tracked::get({code})")),
            ("Tracked", _) => Some(format!("{code}.get()")),
            ("String", _) if stars == 0 => Some(place),
            ("String" | "str", _) => Some(format!("{code}.to_string()")),
            ("&mut", [target]) => self.through(code, stars, target, true),
            ("&" | "Arc" | "Box" | "Rc" | "Pin" | "Cow", [target]) => {
                self.read(code, stars + 1, target)
            }
            ("Option", [inner]) => Some(match self.read("it", stars.min(1), inner) {
                Some(data) => mapped(&borrowed, Some(&data), (inner, stars)),
                None => format!("{code}.is_some()"),
            }),
            ("Poll", [inner]) => {
                Some(format!("{code}.map({})", closure(self.read("it", 0, inner))))
            }
            ("Result" | "LockResult" | "TryLockResult", [inner, error @ ..]) => {
                let data = self.read("it", stars.min(1), inner);
                let (was_handle, may_write) =
                    (self.traits.is_handle, std::mem::take(&mut self.may_write));
                let error = error.first().and_then(|it| self.read("it", stars.min(1), it));
                (self.traits.is_handle, self.may_write) = (was_handle, may_write);
                let success = mapped(&borrowed, data.as_deref(), (inner, stars));
                Some(match error.as_deref() {
                    None if data.is_none() || *inner == Ty::named("()") => {
                        format!("{code}.is_ok()")
                    }
                    Some("it") => success,
                    _ => format!("{success}.map_err({})", closure(error)),
                })
            }
            ("()", fields) => self.tuple(code, fields),
            ("Vec", [item]) if stars == 0 && is_plain_copy(item) => Some(place),
            ("Vec" | "VecDeque" | "[]" | "[;]", [item, ..]) => {
                Some(match &*self.read("it", 1, item)? {
                    "*it" if ty.standard().0 != "VecDeque" => format!("{code}.to_vec()"),
                    data => mapped(&format!("{code}.iter()"), Some(data), (item, 1)) + COLLECT,
                })
            }
            ("*" | "Instant" | "SystemTime", _) => None,
            _ => {
                let own = (self.depth == Depth::Full).then(|| self.own(code, stars, ty)).flatten();
                self.traits.is_handle |= own.is_none() && stars == 0;
                own
            }
        }
    }

    fn tuple(&mut self, code: &str, fields: &[Ty]) -> Option<String> {
        let is_variable =
            code.trim_end_matches(|it: char| it == '.' || it.is_ascii_digit()) == "it";
        // A variable would outlive the temporary arguments that the tuple may borrow.
        if !is_variable && self.depth == Depth::Shallow {
            return None;
        }
        let name = if is_variable { code } else { "it" };
        let read = |(index, field)| self.read(&format!("{name}.{index}"), 0, field);
        let tuple = match &Vec::from_iter(fields.iter().enumerate().filter_map(read))[..] {
            [] => return None,
            [only] => only.clone(),
            several => format!("({})", several.join(", ")),
        };
        Some(if is_variable { tuple } else { format!("{{ let it = {code}; {tuple} }}") })
    }

    /// What a guard or reference points to. An exclusive one is also written through, to show that it is so.
    fn through(
        &mut self,
        code: &str,
        stars: usize,
        target: &Ty,
        is_exclusive: bool,
    ) -> Option<String> {
        if is_exclusive && stars == 0 && self.may_write && target.is_value() {
            let new = self.writer.value(target, "new").ok()?;
            return self.read(&format!("exchange({code}, {new})"), 0, target);
        }
        self.read(code, stars + 1, target)
    }

    /// Reads a type that is not one of std's containers.
    fn own(&mut self, code: &str, stars: usize, ty: &Ty) -> Option<String> {
        let (api, name) = (self.chooser.api, last_segment(ty.path()));
        if let Some(item) = api.associated(ty, "Iterator", "Item").filter(|_| stars == 0) {
            return Some(self.iteration(code, &item));
        }
        let is_foreign_guard = api.type_item(ty).is_none() && name.ends_with("Guard");
        let guessed = || ty.arguments().last().filter(|_| is_foreign_guard).cloned();
        let members = api.members(ty);
        let member = |name: &str| {
            members.iter().find(|it| it.function.name == name && !it.function.is_unsafe)
        };
        if let Some(target) = api.associated(ty, "Deref", "Target").or_else(guessed) {
            self.traits.is_guarded = true;
            let is_exclusive = api.implements(ty, "DerefMut")
                || is_foreign_guard && (name.contains("Mutex") || name.contains("Write"));
            // The guard's own `get` would hide that of `Tracked`.
            let is_hidden = target == Ty::tracked() && member("get").is_some();
            if is_hidden && !(is_exclusive && stars == 0 && self.may_write) {
                return self.read(&format!("&{code}"), 0, &target);
            }
            return self.through(code, stars, &target, is_exclusive);
        }
        if let Some(insert) = member("or_insert").filter(|_| stars == 0 && self.may_write)
            && let [(_, value)] = &insert.function.inputs[..]
        {
            (self.traits.is_guarded, self.may_write) = (true, false);
            let value = self.writer.value(&api.resolve(value, &insert.bindings), "value").ok()?;
            let (code, output) = (format!("{code}.or_insert({value})"), api.output_of(insert));
            return self.read(&code, 0, &output).or(Some(format!("_ = {code}")));
        }
        let is_small =
            is_plain_data(api, ty) || api.type_item(ty).is_some_and(|it| it.generics.has_lifetime);
        let getter = ["value", "get"].into_iter().filter_map(member).find(|it| {
            let is_simple =
                it.function.receiver == SelfParameter::Shared && it.function.inputs.is_empty();
            is_simple && (is_small || it.function.output.path() == "&")
        });
        if let Some(getter) = getter {
            self.traits.is_guarded = true;
            return self.read(
                &format!("{code}.{}()", getter.function.name),
                0,
                &api.output_of(getter),
            );
        }
        self.data(code, stars, ty)
    }

    fn iteration(&mut self, code: &str, item: &Ty) -> String {
        (self.traits.is_iteration, self.may_write) = (true, false);
        if self.is_end || item == self.chooser.value {
            let next = Ty::Applied("std::option::Option".into(), vec![item.clone()]);
            return self.read(&format!("{code}.next()"), 0, &next).unwrap_or(format!("_ = {code}"));
        }
        let items = format!("{code}.take({MAX_ITEMS})");
        match self.read("it", 0, item) {
            Some(data) => mapped(&items, Some(&data), (item, 0)) + COLLECT,
            None => items + ".count()",
        }
    }

    /// Reads an error, an enum or a plain struct: as it is, or else as text.
    fn data(&mut self, code: &str, stars: usize, ty: &Ty) -> Option<String> {
        let api = self.chooser.api;
        let is_error = last_segment(ty.path()).ends_with("Error") || api.implements(ty, "Error");
        let Some(item) = api.type_item(ty) else { return is_error.then(|| debug_text(code)) };
        let variants =
            if let TypeBody::Variants(variants) = &item.body { &variants[..] } else { &[] };
        let is_plain = is_plain_data(api, ty);
        if !api.implements(ty, "Debug") || !(is_error || is_plain || !variants.is_empty()) {
            return None;
        }
        let is_comparable = stars == 0
            && is_plain
            && !item.generics.has_lifetime
            && ty.arguments().iter().all(is_plain_copy)
            && api.implements(ty, "PartialEq");
        let is_transient = |name: &str| TRANSIENT.iter().any(|it| name.contains(it));
        if is_transient(last_segment(ty.path())) {
            self.traits.transient.push("Err(_)".into());
        }
        for (name, fields) in variants.iter().filter(|it| is_transient(&it.0)) {
            let variant = if fields.as_ref().is_none_or(Vec::is_empty) {
                name.clone()
            } else {
                format!("{name}(_)")
            };
            let pattern = if is_comparable { variant } else { format!("{variant:?}") };
            self.traits.transient.push(if is_error { format!("Err({pattern})") } else { pattern });
        }
        if is_comparable {
            return Some(code.to_owned());
        }
        // `Debug` often hides what a variant holds.
        let (bindings, mut arms) = (item.generics.bind(ty.arguments()), Vec::new());
        for (name, fields) in variants.iter().filter(|_| !is_error && stars == 0) {
            if let (Some([field]), Some(path)) = (fields.as_deref(), api.public_path(ty.path())) {
                self.may_write = false;
                let variant = format!("{path}::{}", identifier(name));
                arms.push(match self.read("it", 0, &api.resolve(field, &bindings)) {
                    Some(data) if data != "it" => {
                        format!(r#"{variant}(it) => format!("{name}({{:?}})", {data}),"#)
                    }
                    Some(_) => format!(r#"{variant}(it) => format!("{name}({{it:?}})"),"#),
                    None => format!(r#"{variant}(_) => "{name}".to_owned(),"#),
                });
            }
        }
        if arms.is_empty() {
            return Some(debug_text(code));
        }
        let rest =
            if arms.len() < variants.len() { r#" other => format!("{other:?}"),"# } else { "" };
        Some(format!("match {code} {{ {}{rest} }}", arms.join(" ")))
    }
}
