//! From the methods of a type to operations.

use super::arguments::{ArgumentWriter, Callee, CodeOrReason, is_id_argument};
use super::contract;
use super::generics::Chooser;
use super::results::{Depth, ResultReader};
use super::words::has_word;
use crate::generate::api::{Api, Member, SelfParameter, Ty, identifier, last_segment};
use crate::generate::subject::{
    Flow, MethodName, Omission, PlannedOperation, Strictness, SubjectPart, TestSubject,
};

/// Adds the operations of one part of the subject, which has the type `ty`.
pub(super) fn add(chooser: Chooser<'_>, subject: &mut TestSubject, index: usize, ty: &Ty) {
    let (api, part, is_end) = (chooser.api, subject.parts[index].clone(), subject.is_pair());
    let method =
        |name: &str, is_counted| MethodName { part: index, name: name.to_owned(), is_counted };
    let mut members = methods(api, ty);
    members.retain(|it| {
        let (name, receiver) = (&it.function.name, it.function.receiver);
        let reason = match receiver {
            SelfParameter::Absent => return false,
            SelfParameter::Shared | SelfParameter::SharedByPath => return true,
            SelfParameter::Exclusive if is_end => return true,
            SelfParameter::Owned if is_end && !part.is_cloned && !has_word(name, "into as to") => {
                return true;
            }
            _ => "it does not take `&self`".to_owned(),
        };
        subject.omissions.push(Omission { method: method(name, false), reason });
        false
    });
    let id = id_type(api, &members).filter(|_| !is_end);
    let callee = Callee { variable: &part.variable, ty, id: id.as_ref() };
    let planner = MethodPlanner { chooser, callee, part: &part, is_end };

    let mut operations = Vec::new();
    for member in &members {
        let function = member.function;
        let method = method(&function.name, function.receiver.is_shared() && !function.is_unsafe);
        let forms = [Depth::Full, Depth::Shallow].map(|depth| planner.plan(member, &method, depth));
        match forms {
            [Err(reason), _] => subject.omissions.push(Omission { method, reason }),
            forms => operations.extend(forms.into_iter().flatten()),
        }
    }
    operations.dedup_by(|next, first| (&next.method, &next.body) == (&first.method, &first.body));
    contract::keep_something_checked(&mut operations, |operation| {
        let function =
            members.iter().map(|it| it.function).find(|it| it.name == operation.method.name);
        function.is_some_and(|it| {
            it.output != Ty::named("()") && !contract::is_documented_as_approximate(it)
        })
    });
    for function in api.shared_methods(ty.path()) {
        let is_known = |it: &Omission| it.method.part == index && it.method.name == function.name;
        if members.iter().all(|it| it.function.name != function.name)
            && !subject.omissions.iter().any(is_known)
        {
            let reason = "it exists only for other type arguments".to_owned();
            subject
                .omissions
                .push(Omission { method: method(&function.name, !function.is_unsafe), reason });
        }
    }
    if operations.iter().any(|it| it.flow == Flow::HoldsGuard) {
        operations.push(PlannedOperation::new(
            method("drop", false),
            String::new(),
            Flow::ReleasesGuard,
        ));
    }
    if is_end {
        operations.extend(planner.awaiting(method("await", false)));
        operations.push(PlannedOperation::new(
            method("drop", false),
            format!("drop({})", part.variable),
            Flow::DropsEnd,
        ));
    }
    subject.operations.extend(operations);
}

/// Its own, and those of a type of the crate's that it dereferences to.
pub(super) fn methods<'a>(api: &'a Api, ty: &Ty) -> Vec<Member<'a>> {
    let mut members = api.members(ty);
    let inherited =
        api.associated(ty, "Deref", "Target").map(|it| api.members(&it)).unwrap_or_default();
    for member in inherited.into_iter().filter(|it| it.function.receiver == SelfParameter::Shared) {
        if members.iter().all(|it| it.function.name != member.function.name) {
            members.push(member);
        }
    }
    members
}

fn gives_id(member: &Member<'_>, output: &Ty, id: &Ty) -> bool {
    let is_adding =
        has_word(&member.function.name, "insert push add alloc allocate register intern");
    output.success() == id && (is_adding || !id.is_integer()) && !member.function.is_async
}

/// The type of the keys that the structure chooses: one that some methods give and others take.
fn id_type(api: &Api, members: &[Member<'_>]) -> Option<Ty> {
    members.iter().find_map(|giver| {
        let output = api.output_of(giver);
        let id = output.success();
        let is_own = api.implements(id, "Copy") && api.implements(id, "PartialEq");
        let takes_it = |it: &Member<'_>| {
            it.function
                .inputs
                .iter()
                .any(|(name, ty)| is_id_argument(name, &api.resolve(ty, &it.bindings), id))
        };
        let is_id = (is_own || matches!(id.path(), "usize" | "u32" | "u64"))
            && gives_id(giver, &output, id)
            && !takes_it(giver)
            && members.iter().any(takes_it);
        (is_id && api.spell(id).is_some()).then(|| id.clone())
    })
}

struct MethodPlanner<'a> {
    chooser: Chooser<'a>,
    callee: Callee<'a>,
    part: &'a SubjectPart,
    is_end: bool,
}

impl<'a> MethodPlanner<'a> {
    fn plan(
        &self,
        member: &Member<'a>,
        method: &MethodName,
        depth: Depth,
    ) -> CodeOrReason<PlannedOperation> {
        let (api, function) = (self.chooser.api, member.function);
        let mut writer = ArgumentWriter::new(self.chooser, member.clone(), Some(self.callee));
        let mut call = self.call(member, writer.all()?);
        let mut output = writer.resolve(&function.output);
        let awaited = if function.is_async { Some(output.clone()) } else { awaited(api, &output) };
        let is_async = awaited.is_some();
        if let Some(awaited) = awaited {
            (call, output) = (call + ".await", awaited);
        }
        if output.path() == "never" {
            return Err("it never returns".into());
        }

        let mut reader = ResultReader::new(self.chooser, &mut writer, depth, self.is_end);
        let data = reader.read(&call, 0, &output);
        let (mut traits, needs) = (reader.traits, writer.needs);
        let optional = match output.standard().0 {
            "Option" => call.clone(),
            "Result" => format!("{call}.ok()"),
            _ => String::new(),
        };
        let id = self.callee.id.and_then(|id| Some((id, api.spell(id)?)));
        let is_permit = traits.is_handle && has_word(&function.name, "acquire lock access");
        let (flow, body) = match id {
            Some((_, code)) if needs.uses_id => (Flow::UsesId(code), data),
            Some((id, code)) if !is_async && gives_id(member, &output, id) => (
                Flow::GivesId(code),
                Some(if optional.is_empty() { format!("Some({call})") } else { optional }),
            ),
            _ if function.receiver == SelfParameter::Owned => (Flow::ConsumesEnd, data),
            _ if is_permit && depth == Depth::Full && !self.is_end => {
                let guard = if optional.is_empty() { call.clone() } else { optional + "?" };
                (Flow::HoldsGuard, Some(format!("hold({guard})")))
            }
            _ => (Flow::Nothing, data),
        };
        traits.is_handle &= matches!(flow, Flow::Nothing | Flow::UsesId(_) | Flow::ConsumesEnd);
        // What a pool lends goes back in a second step.
        traits.is_handle |= traits.is_guarded && self.callee.variable == "pool";
        let body = body.unwrap_or_else(|| format!("_ = {call}"));
        let strictness = match contract::strictness(function, &needs, (&output, &body), traits) {
            // An operation that gives or takes a value must stay with the others that do.
            Strictness::NotAtomic if !matches!(flow, Flow::Nothing | Flow::ConsumesEnd) => {
                Strictness::Approximate
            }
            strictness => strictness,
        };
        let is_checked = matches!(strictness, Strictness::Exact | Strictness::Spurious(_));
        let is_question =
            matches!(output.path(), "bool" | "()") && needs.drawn.is_empty() && !needs.uses_id;
        Ok(PlannedOperation {
            is_central: is_checked && !is_question && !body.starts_with("_ ="),
            arguments: needs.drawn,
            strictness,
            is_async,
            is_deprecated: function.is_deprecated,
            may_panic: contract::panics_if_shared(function),
            ..PlannedOperation::new(method.clone(), body, flow)
        })
    }

    fn call(&self, member: &Member<'_>, mut arguments: Vec<String>) -> String {
        let (name, variable) = (identifier(&member.function.name), self.callee.variable);
        let by_path =
            (member.function.receiver == SelfParameter::SharedByPath).then_some(&*self.part.path);
        let Some(path) = member.of_trait.or(by_path) else {
            return format!("{variable}.{name}({})", arguments.join(", "));
        };
        arguments.insert(0, variable.to_owned());
        format!("{path}::{name}({})", arguments.join(", "))
    }

    /// Awaits an end that is itself a future, as the receiver of one value is.
    fn awaiting(&self, method: MethodName) -> Option<PlannedOperation> {
        let (api, ty) = (self.chooser.api, self.callee.ty);
        let output = awaited(api, ty)?;
        let any_member = api.members(ty).into_iter().next()?;
        let mut writer = ArgumentWriter::new(self.chooser, any_member, Some(self.callee));
        let call = format!("{}.await", self.callee.variable);
        let body = ResultReader::new(self.chooser, &mut writer, Depth::Full, true)
            .read(&call, 0, &output)?;
        let flow = if api.implements(ty, "Future") { Flow::AwaitsEnd } else { Flow::ConsumesEnd };
        let arguments = writer.needs.drawn;
        Some(PlannedOperation {
            is_async: true,
            arguments,
            ..PlannedOperation::new(method, body, flow)
        })
    }
}

/// What `.await` gives, if the type is a future.
fn awaited(api: &Api, ty: &Ty) -> Option<Ty> {
    if let ("Pin" | "Box", [inner]) = ty.standard() {
        return awaited(api, inner);
    }
    let is_foreign_future =
        api.type_item(ty).is_none() && last_segment(ty.path()).ends_with("Future");
    let guess =
        || is_foreign_future.then(|| ty.arguments().last().cloned().unwrap_or(Ty::named("_")));
    ["Future", "IntoFuture"].iter().find_map(|it| api.associated(ty, it, "Output")).or_else(guess)
}
