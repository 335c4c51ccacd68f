//! Guesses which results are weak on purpose, from a method's name, documentation and types.

use super::arguments::ArgumentNeeds;
use super::results::ResultTraits;
use super::words::{has_word, mentions};
use crate::generate::api::{FunctionItem, Ty};
use crate::generate::subject::{Flow, PlannedOperation, Strictness};

/// A method with no argument and one of these words measures the structure.
const MEASURES: &str = "len length size count counts num capacity available remaining slots occupied vacant \
    free stats statistics metrics usage used hits misses weight weighted approx approximate estimate \
    estimated state status pending waiters waiting listeners depth height total";
/// So does one that asks whether it `is` one of these, which may see a call under way.
const CONDITIONS: &str = "empty full locked notified contended";
/// A method with one of these words works through many entries.
const SWEEPS: &str = "retain drain batch many prune purge sweep all each scan fold flush";
const VISITS: &str = "iter any find range entries";
const LOCKING: &str = "lock read write borrow acquire access upgrade upgradable upgradeable";
const APPROXIMATE: [&str; 8] = [
    "approximat",
    "an estimate",
    "inaccurate",
    "not be accurate",
    "eventually consistent",
    "best effort",
    "best-effort",
    "may be stale",
];

const CONTENTION: [&str; 5] =
    ["conten", "is locked", "lock is held", "being initiali", "another thread is"];

/// The result by which a call says no. `data` is the code that reads it.
fn refusal(ty: &Ty, data: &str) -> Option<String> {
    let pattern = match ty.standard().0 {
        _ if data.ends_with(".is_some()") || data.ends_with(".is_ok()") => "false",
        _ if data.starts_with("hold(") => "None",
        "bool" => "false",
        "Option" => "None",
        "Result" | "TryLockResult" => "Err(_)",
        _ => return None,
    };
    Some(pattern.to_owned())
}

/// Whether its contract is to panic if another call is under way.
pub(super) fn panics_if_shared(function: &FunctionItem) -> bool {
    let conditions = function.docs.split_once("panics").map_or("", |it| it.1);
    let conditions = conditions.split("```").next().unwrap_or_default();
    mentions(
        conditions,
        &["concurrently", "another thread is", "currently borrowed", "mutably borrowed"],
    )
}

pub(super) fn strictness(
    function: &FunctionItem,
    needs: &ArgumentNeeds,
    result: (&Ty, &str),
    traits: ResultTraits,
) -> Strictness {
    let (name, (ty, data)) = (&*function.name, result);
    let is_bare = needs.drawn.is_empty() && !needs.uses_id;
    let is_sweep = (has_word(name, SWEEPS) && !has_word(name, "notify wake acquire"))
        || (has_word(name, "clear reset") && is_bare && !has_word(name, "poison"))
        || (has_word(name, VISITS)
            && !traits.is_iteration
            && (needs.has_closure || has_word(name, "range")));
    if is_sweep || needs.is_not_atomic || traits.is_handle || panics_if_shared(function) {
        return Strictness::NotAtomic;
    }
    let is_silent = *ty == Ty::named("()");
    let summary = function.docs.split("```").next().unwrap_or_default();
    if !is_silent && is_bare && mentions(summary, &APPROXIMATE) {
        return Strictness::Approximate;
    }
    let is_measure =
        has_word(name, MEASURES) || (ty.path() == "bool" && has_word(name, CONDITIONS));
    if traits.is_iteration || (!is_silent && is_bare && is_measure) {
        return if name == "len" && ty.path() == "usize" {
            Strictness::Length
        } else {
            Strictness::Approximate
        };
    }
    let is_attempt = has_word(name, "try")
        && (traits.is_guarded || has_word(name, LOCKING) || mentions(summary, &CONTENTION));
    let mut patterns = traits.transient;
    match refusal(ty, data) {
        Some(refusal) if has_word(name, "weak") && !is_bare => {
            return Strictness::EvenAlone(refusal);
        }
        Some(refusal) if is_attempt || needs.has_timeout || summary.contains("spurious") => {
            patterns.push(refusal)
        }
        _ => {}
    }
    patterns.dedup();
    if patterns.is_empty() { Strictness::Exact } else { Strictness::Spurious(patterns) }
}

/// If only measures show the state, as of a counter, a test that left them unchecked would check nothing.
pub(super) fn keep_something_checked(
    operations: &mut [PlannedOperation],
    observes: impl Fn(&PlannedOperation) -> bool,
) {
    let is_checked = |it: &PlannedOperation| {
        matches!(it.strictness, Strictness::Exact | Strictness::Spurious(_))
    };
    if !operations.iter().any(|it| is_checked(it) && (observes(it) || it.flow != Flow::Nothing)) {
        let measures = operations.iter_mut().filter(|it| observes(it));
        for operation in measures
            .filter(|it| matches!(it.strictness, Strictness::Approximate | Strictness::Length))
        {
            operation.strictness = Strictness::AtRest;
        }
    }
}

pub(super) fn is_documented_as_approximate(function: &FunctionItem) -> bool {
    mentions(&function.docs, &APPROXIMATE)
}
