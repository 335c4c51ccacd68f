//! Closures as arguments. They never call the structure, and where they are given a value, their result depends on it.

use super::{ArgumentWriter, CodeOrReason};
use crate::generate::api::Ty;

/// Code that reads the number in `old`, if this type holds one.
fn number_in(ty: &Ty, stars: usize) -> Option<String> {
    match ty.standard() {
        ("Tracked", _) => Some("old.get()".into()),
        ("u8", _) => Some(format!("{}old", "*".repeat(stars))),
        ("&" | "&mut" | "Arc" | "Box", [target]) => number_in(target, stars + 1),
        _ => None,
    }
}

impl ArgumentWriter<'_> {
    pub(super) fn closure(&mut self, inputs: &[Ty], output: &Ty) -> CodeOrReason {
        let inputs = Vec::from_iter(inputs.iter().map(|it| self.resolve(it)));
        // Where there is a key and a value, the value comes last.
        let read = inputs.iter().rposition(|it| number_in(it, 0).is_some());
        let drawn_before = self.needs.drawn.len();
        let body = self.closure_body(read.map(|it| &inputs[it]), &self.resolve(output))?;
        self.needs.has_closure = true;

        let is_used =
            body.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == "old");
        let names =
            (0..inputs.len()).map(|it| if is_used && Some(it) == read { "old" } else { "_" });
        let capture = if self.needs.drawn.len() > drawn_before { "move " } else { "" };
        Ok(format!("{capture}|{}| {body}", Vec::from_iter(names).join(", ")))
    }

    fn closure_body(&mut self, input: Option<&Ty>, output: &Ty) -> CodeOrReason {
        let number = input.and_then(|it| number_in(it, 0));
        let place = input.filter(|it| it.path() == "&mut").map(Ty::without_reference);
        let place = place.filter(|it| it.is_value() && self.callee.is_some());
        let is_free = matches!(output, Ty::Parameter(name) if self.is_unconstrained(name));
        if is_free {
            self.settle(output, Ty::named(if number.is_some() { "u8" } else { "()" }));
        }
        match (output.standard(), place, number) {
            (_, Some(place), _) if is_free => {
                let reading = if place.is_integer() { "" } else { ".get()" };
                Ok(format!("exchange(old, {}){reading}", self.value(place, "new")?))
            }
            (_, None, number) if is_free => Ok(number.unwrap_or("()".into())),
            (("()", []), Some(place), number) => {
                Ok(format!("*old = {}", self.after(number, place)?))
            }
            (("bool", _), _, Some(number)) => Ok(format!("{number} == {}", self.byte("wanted"))),
            (("bool", _), ..) => self.value(output, "answer"),
            (_, _, number) => self.after(number, output),
        }
    }

    fn after(&mut self, previous: Option<String>, ty: &Ty) -> CodeOrReason {
        self.previous = previous;
        let code = self.value(ty, "new");
        self.previous = None;
        code
    }
}
