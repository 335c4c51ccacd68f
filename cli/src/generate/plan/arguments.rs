//! Code that makes the arguments of a call.
//!
//! Only numbers, flags and words are drawn from strategies. All else is built from those inside the
//! operation, so that reports stay short and an argument never outlives its call.

mod closures;
mod own;
mod traits;

use super::generics::{Chooser, SMALL_SIZE};
use super::sample::is_sample;
use super::words::{has_word, reaches_outside};
use crate::generate::api::{Bindings, Member, Ty, identifier};
use crate::generate::subject::DrawnArgument;

/// The names that generated code uses for itself.
pub(super) const RESERVED: [&str; 9] =
    ["it", "id", "old", "other", "drop", "hold", "exchange", "error", "test"];

/// The capacity of a map or cache, at which it evicts none of the few keys in use.
const ROOM_FOR_ALL_KEYS: usize = 16;

/// Code, or why there can be none.
pub(super) type CodeOrReason<T = String> = Result<T, String>;

/// What an operation is called on.
#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub(super) variable: &'a str,
    pub(super) ty: &'a Ty,
    /// The type of the ids that it gives out.
    pub(super) id: Option<&'a Ty>,
}

/// What the arguments of one call have come to need.
#[derive(Clone, Default)]
pub(super) struct ArgumentNeeds {
    pub(super) drawn: Vec<DrawnArgument>,
    pub(super) uses_id: bool,
    pub(super) has_timeout: bool,
    pub(super) has_closure: bool,
    /// An argument is the structure itself, reads it first, or stands in for a waiting task.
    pub(super) is_not_atomic: bool,
}

/// Writes the arguments of one call.
#[derive(Clone)]
pub(super) struct ArgumentWriter<'a> {
    chooser: Chooser<'a>,
    /// Its bindings grow as types are chosen.
    member: Member<'a>,
    /// A constructor has none, and gets constants.
    callee: Option<Callee<'a>>,
    /// Inside a closure, the number that it was given.
    previous: Option<String>,
    nesting: usize,
    pub(super) needs: ArgumentNeeds,
}

pub(super) fn is_id_argument(name: &str, ty: &Ty, id: &Ty) -> bool {
    ty.without_reference() == id
        && (!id.is_integer() || has_word(name, "key index idx id handle slot token"))
}

impl<'a> ArgumentWriter<'a> {
    pub(super) fn new(
        chooser: Chooser<'a>,
        member: Member<'a>,
        callee: Option<Callee<'a>>,
    ) -> Self {
        Self {
            chooser,
            member,
            callee,
            previous: None,
            nesting: 0,
            needs: ArgumentNeeds::default(),
        }
    }

    /// The arguments after the receiver.
    pub(super) fn all(&mut self) -> CodeOrReason<Vec<String>> {
        let function = self.member.function;
        if function.is_unsafe {
            return Err("it is unsafe".into());
        }
        if reaches_outside(&self.member, |ty| self.resolve(ty)) {
            return Err("it takes a path, an address or a command".into());
        }
        function.inputs.iter().map(|(name, ty)| self.value(ty, name)).collect()
    }

    pub(super) fn resolve(&self, ty: &Ty) -> Ty {
        self.chooser.api.resolve(ty, &self.member.bindings)
    }

    pub(super) fn bindings(&self) -> &Bindings {
        &self.member.bindings
    }

    /// An expression of this type. Any variable that it needs is named after `name`.
    pub(super) fn value(&mut self, ty: &Ty, name: &str) -> CodeOrReason {
        let ty = &self.resolve(ty);
        if self
            .callee
            .and_then(|it| it.id)
            .is_some_and(|id| ty == id && is_id_argument(name, ty, id))
        {
            self.needs.uses_id = true;
            return Ok("id".into());
        }
        Ok(match ty.standard() {
            ("Tracked", _) if self.callee.is_none() => "Tracked::new(0)".into(),
            ("Tracked", _) => format!("Tracked::new({})", self.number("u8", name)),
            (sample, _) if is_sample(ty) => format!("{sample}({})", self.byte(name)),
            (integer, _) if ty.is_integer() => self.number(integer, name),
            (wider @ ("f32" | "f64" | "char"), _) => format!("{wider}::from({})", self.byte(name)),
            ("bool", _) => self.draw(name, "proptest::bool::ANY", "false"),
            ("str", _) => self.draw(name, r#"select(&["a", "b", "c"])"#, r#""a""#),
            ("String", _) => format!("{}.to_owned()", self.value(&Ty::named("str"), name)?),
            ("&" | "&mut", [target]) => self.reference(ty.path(), target, name)?,
            ("()", [only]) => format!("({},)", self.value(only, name)?),
            ("()", fields) => {
                let fields = fields.iter().map(|it| self.value(it, name));
                format!("({})", fields.collect::<CodeOrReason<Vec<_>>>()?.join(", "))
            }
            ("[]", [item]) => format!("[{}]", self.value(item, name)?),
            ("[;]", [item, _]) => format!("std::array::from_fn(|_| {})", self.value(item, name)?),
            ("Vec", [item]) => format!("vec![{}]", self.value(item, name)?),
            (pointer @ ("Arc" | "Box"), [target]) => {
                let is_unsized = matches!(target.path(), "str" | "[]");
                format!(
                    "{pointer}::{}({})",
                    if is_unsized { "from" } else { "new" },
                    self.value(target, name)?
                )
            }
            ("Option", [inner]) => self.either(("Some", inner), "None", name)?,
            ("Result", [inner, error]) => {
                let failure = format!("Err({})", self.error(error)?);
                self.either(("Ok", inner), &failure, name)?
            }
            ("Bound", [inner]) => {
                format!("std::ops::Bound::Included({})", self.value(inner, name)?)
            }
            ("Ordering", _) => "Ordering::SeqCst".into(),
            ("RandomState", _) => "RandomState::new()".into(),
            ("Duration", _) if self.is_lifespan(name) => "Duration::from_secs(1 << 28)".into(),
            (time @ ("Duration" | "Instant"), _) => {
                self.needs.has_timeout = true;
                if time == "Instant" { "Instant::now() + BRIEFLY" } else { "BRIEFLY" }.into()
            }
            ("fn", [inputs @ .., output]) => self.closure(inputs, output)?,
            (number, _) if number.starts_with("NonZero") => {
                format!("std::num::NonZero::new({SMALL_SIZE}).unwrap()")
            }
            _ => match ty {
                Ty::Parameter(parameter) => self.generic(parameter, name)?,
                Ty::Bounded(bounds) => self.satisfying(bounds, name)?.0,
                // It is most often the type of the items, by a way that rustdoc does not show.
                Ty::Associated(..) => self.value(self.chooser.value, name)?,
                Ty::Applied(..) => {
                    self.instance(ty, name).ok_or_else(|| format!("no `{ty}` can be made"))?
                }
            },
        })
    }

    /// Whether a duration says when something expires, which would make results depend on the clock.
    fn is_lifespan(&self, name: &str) -> bool {
        let names = [name, &self.member.function.name];
        self.callee.is_none()
            || names
                .iter()
                .any(|it| has_word(it, "ttl tti expire expires expiry expiration live lifespan"))
    }

    fn reference(&mut self, kind: &str, target: &Ty, name: &str) -> CodeOrReason {
        let code = match (target.standard().0, self.callee) {
            (_, Some(callee)) if callee.ty == target => {
                self.needs.is_not_atomic = true;
                return Ok(callee.variable.to_owned());
            }
            ("str", _) => return self.value(target, name),
            (task @ ("Context" | "Waker"), _) => {
                self.needs.is_not_atomic = true;
                let context = "&mut Context::from_waker(Waker::noop())";
                return Ok(if task == "Waker" { "Waker::noop()" } else { context }.into());
            }
            ("Vec", _) if kind == "&mut" => "Vec::new()".to_owned(),
            _ => self.value(target, name)?,
        };
        let code =
            if code.contains(" ^ ") || code.ends_with("..") { format!("({code})") } else { code };
        Ok(if kind == "&" { format!("&{code}") } else { format!("&mut {code}") })
    }

    fn either(
        &mut self,
        (variant, inner): (&str, &Ty),
        otherwise: &str,
        name: &str,
    ) -> CodeOrReason {
        let first = format!("{variant}({})", self.value(inner, name)?);
        if self.callee.is_none() {
            return Ok(first);
        }
        let flag = self.value(&Ty::named("bool"), &format!("is_{}", variant.to_lowercase()))?;
        Ok(format!("if {flag} {{ {first} }} else {{ {otherwise} }}"))
    }

    fn error(&mut self, ty: &Ty) -> CodeOrReason {
        self.settle(ty, Ty::named("()"));
        self.value(ty, "code")
    }

    /// Binds `ty` if it is a parameter that is still free.
    fn settle(&mut self, ty: &Ty, to: Ty) {
        if let Ty::Parameter(name) = ty {
            self.member.bindings.entry(name.clone()).or_insert(to);
        }
    }

    /// Whether the function is one of a map's.
    pub(super) fn is_keyed(&self) -> bool {
        let arguments = self.member.bindings.get("Self").map_or(&[][..], Ty::arguments);
        arguments.iter().filter(|it| it.is_value()).count() > 1
    }

    fn byte(&mut self, name: &str) -> String {
        self.draw(name, "0..3u8", "1u8")
    }

    fn number(&mut self, integer: &str, name: &str) -> String {
        let is_capacity = self.is_keyed() && !has_word(name, "shard shards segments");
        let size = if is_capacity { ROOM_FOR_ALL_KEYS } else { SMALL_SIZE };
        let drawn = self.draw(name, &format!("0..3{integer}"), &size.to_string());
        // A result that depends on the old value shows a lost update, and this one cannot overflow.
        match &self.previous {
            Some(previous) if integer == "u8" => format!("{previous} ^ {drawn}"),
            _ => drawn,
        }
    }

    fn draw(&mut self, name: &str, strategy: &str, constant: &str) -> String {
        let Some(callee) = self.callee else { return constant.to_owned() };
        let name = name.trim_matches('_');
        let is_plain = name.starts_with(|it: char| it.is_ascii_lowercase())
            && name.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '_')
            && identifier(name) == name
            && !RESERVED.contains(&name);
        let name = if is_plain { name } else { "value" };
        let is_free = |it: &String| {
            it != callee.variable && self.needs.drawn.iter().all(|other| other.variable != *it)
        };
        let mut names = [name.to_owned()].into_iter().chain((2..).map(|it| format!("{name}{it}")));
        let variable = names.find(is_free).expect("there is no end of names");
        self.needs
            .drawn
            .push(DrawnArgument { variable: variable.clone(), strategy: strategy.into() });
        variable
    }
}
