//! Telling the memory model who makes an access, and whether its place is exempt from races.

use crate::context::Turn;
use crate::memory::Accessor;
use threadcheck_scheduler::{ByteRange, Site};

/// How a plain access takes part in races.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PlainUse {
    Read,
    Write,
    /// A volatile read, which is taken to race on purpose.
    RacyRead,
}

/// Names the access of the last event. Where an exemption may matter, this takes the call stack.
pub(super) fn identify(
    turn: Turn<'_>,
    site: Site,
    may_be_stale: bool,
) -> Option<(Turn<'_>, Accessor)> {
    let (me, exemptions) = (turn.me, &turn.state.exemptions);
    let (label, step) = (me.own.label.get(), turn.state.recorder.last);
    let accessor = |is_exempt| Accessor { thread: me.id(), label, site, step, is_exempt };
    if !exemptions.concern(site, turn.state.plan.record || may_be_stale) {
        return Some((turn, accessor(None)));
    }
    let (turn, stack) = turn.unlocked(|| me.shared.stacks.capture())?;
    if let Some(&is_exempt) = turn.state.exemptions.known.get(&stack) {
        return Some((turn, accessor(Some(is_exempt))));
    }
    let (mut turn, frames) = turn.unlocked(|| me.shared.stacks.frames(stack))?;
    let is_exempt = turn.state.exemptions.decide(stack, frames.first().map(|it| &**it));
    Some((turn, accessor(Some(is_exempt))))
}

/// Checks the plain access of the last event.
#[inline(always)]
pub(super) fn check_plain(turn: Turn<'_>, site: Site, span: ByteRange, plain_use: PlainUse) {
    if !turn.state.model.is_on() {
        return;
    }
    let Some((Turn { mut state, .. }, accessor)) = identify(turn, site, false) else { return };
    match (plain_use, accessor.is_exempt) {
        (PlainUse::Write, Some(true)) => {}
        // The write that it races with becomes a point, so that the read can be torn.
        (PlainUse::RacyRead, _) | (_, Some(true)) => {
            state.model.racy_read(accessor, span).inspect(|&it| state.scheduler.note_racy(it));
        }
        _ => state.model.plain(accessor, span, plain_use == PlainUse::Write),
    }
    state.report_race();
}
