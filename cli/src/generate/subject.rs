//! What is to be tested, as pieces of code. Planning makes it, the trial corrects it, and it is then written.

use std::collections::BTreeMap;

/// A shared structure or a pair of ends, with one choice of concrete types.
#[derive(Clone, PartialEq)]
pub(crate) struct TestSubject {
    /// One structure, or two ends.
    pub(crate) parts: Vec<SubjectPart>,
    /// Definitions of types that its parts need as arguments.
    pub(crate) samples: Vec<String>,
    pub(crate) constructors: Vec<Constructor>,
    /// Until they have been compiled, several may have one name, the best first.
    pub(crate) operations: Vec<PlannedOperation>,
    pub(crate) omissions: Vec<Omission>,
    /// Whether `Tracked` values may outlive it.
    pub(crate) allows_leaks: bool,
    /// What is already wrong on one thread.
    pub(crate) faults: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct SubjectPart {
    /// Its public path.
    pub(crate) path: String,
    /// Its type as code.
    pub(crate) code: String,
    /// What operations call it.
    pub(crate) variable: String,
    pub(crate) is_cloned: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Constructor {
    pub(crate) name: String,
    /// A closure or a function.
    pub(crate) code: String,
    /// It is needed only if no other works.
    pub(crate) is_fallback: bool,
    pub(crate) is_deprecated: bool,
}

/// A method of one of the parts.
#[derive(Clone, PartialEq)]
pub(crate) struct MethodName {
    pub(crate) part: usize,
    pub(crate) name: String,
    /// Whether it is safe and takes `&self`, and so counts in the summary's figures.
    pub(crate) is_counted: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Omission {
    pub(crate) method: MethodName,
    pub(crate) reason: String,
}

#[derive(Clone, PartialEq)]
pub(crate) struct PlannedOperation {
    pub(crate) method: MethodName,
    pub(crate) arguments: Vec<DrawnArgument>,
    pub(crate) body: String,
    pub(crate) flow: Flow,
    pub(crate) strictness: Strictness,
    /// Whether it is likely to store or fetch something, rather than to ask a question.
    pub(crate) is_central: bool,
    pub(crate) is_async: bool,
    pub(crate) is_deprecated: bool,
    pub(crate) blocks: bool,
    pub(crate) may_panic: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) struct DrawnArgument {
    pub(crate) variable: String,
    pub(crate) strategy: String,
}

/// What an operation takes from other calls, or leaves for them.
#[derive(Clone, PartialEq)]
pub(crate) enum Flow {
    Nothing,
    /// Each of the two has the type of the id.
    GivesId(String),
    UsesId(String),
    HoldsGuard,
    ReleasesGuard,
    ConsumesEnd,
    /// It polls its end, and may stop before that is ready.
    AwaitsEnd,
    DropsEnd,
}

/// What the test of linearizability asks of an operation's results.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Strictness {
    Exact,
    /// These may be given beside another call.
    Spurious(Vec<String>),
    /// This may be given at any time.
    EvenAlone(String),
    /// They are exact only when no other call runs.
    AtRest,
    Approximate,
    /// An approximate `usize`, which still must not wrap round.
    Length,
    /// They differ from run to run.
    Varying,
    /// It takes several steps, so that only the other test has it.
    NotAtomic,
}

/// A type that gets no test.
pub(crate) struct Untested {
    pub(crate) path: String,
    pub(crate) reason: String,
}

impl PlannedOperation {
    pub(crate) fn new(method: MethodName, body: String, flow: Flow) -> Self {
        Self {
            method,
            arguments: Vec::new(),
            body,
            flow,
            strictness: Strictness::Exact,
            is_central: false,
            is_async: false,
            is_deprecated: false,
            blocks: false,
            may_panic: false,
        }
    }
}

impl TestSubject {
    /// The same for each choice of concrete types.
    pub(crate) fn title(&self) -> String {
        Vec::from_iter(self.parts.iter().map(|it| &*it.path)).join(" and ")
    }

    pub(crate) fn is_pair(&self) -> bool {
        self.parts.len() > 1
    }

    /// Each reason for leaving out methods of a part, and their names.
    pub(crate) fn omissions_of(&self, part: usize) -> impl Iterator<Item = (&str, String)> {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for Omission { method, reason } in self.omissions.iter().filter(|it| it.method.part == part)
        {
            names.entry(&**reason).or_default().push(format!("`{}`", method.name));
        }
        names.into_iter().map(|(reason, names)| (reason, names.join(", ")))
    }

    /// Itself if anything is left to call, and else why not.
    pub(crate) fn or_reason(self) -> Result<Self, String> {
        if self.operations.iter().any(|it| it.flow != Flow::DropsEnd) {
            return Ok(self);
        }
        let all = (0..self.parts.len()).flat_map(|part| self.omissions_of(part));
        let reasons = String::from_iter(all.map(|(reason, names)| format!("; {names}: {reason}")));
        Err(format!("it has no method that can be called{reasons}"))
    }

    /// Leaves out the operations for which there is a reason, and then those that depended on them.
    pub(crate) fn omit(&mut self, mut reason: impl FnMut(&PlannedOperation) -> Option<String>) {
        let mut omitted = Vec::new();
        self.operations
            .retain(|it| reason(it).map(|why| omitted.push((it.clone(), why))).is_none());
        let has = |flow: &Flow| self.operations.iter().any(|it| it.flow == *flow);
        let is_orphan = |it: &PlannedOperation| match &it.flow {
            Flow::UsesId(ty) => !has(&Flow::GivesId(ty.clone())),
            Flow::ReleasesGuard => !has(&Flow::HoldsGuard),
            _ => false,
        };
        let (orphans, kept) = self.operations.iter().cloned().partition::<Vec<_>, _>(is_orphan);
        self.operations = kept;
        let why = "it needs a value that no operation gives";
        for (PlannedOperation { method, .. }, reason) in
            omitted.into_iter().chain(orphans.into_iter().map(|it| (it, why.to_owned())))
        {
            let mut known = self.operations.iter().map(|it| &it.method);
            if !known.any(|it| *it == method) && self.omissions.iter().all(|it| it.method != method)
            {
                self.omissions.push(Omission { method, reason });
            }
        }
    }
}
