//! Executions of 200,000 steps. Work that grew with the square of that would not end in a test.

use crate::failures::*;
use threadcheck_trace::*;

const STEPS: u64 = 200_000;

/// Two threads count on one word, and switch after every `run` steps.
fn counting(run: u64) -> Vec<Step> {
    let count = |n: u64| {
        let step = step((n / run % 2) as u32, swap(n.into(), (n + 1).into()), HEAP, 5);
        Step { preempted: n >= 2 * run && n.is_multiple_of(run), ..step }
    };
    (0..STEPS).map(count).collect()
}

fn brief(record: &Record, most_lines: usize) -> String {
    let report = record.report(Colour::Never);
    assert!(report.lines().count() <= most_lines, "{} lines", report.lines().count());
    report
}

#[test]
fn a_few_long_runs_are_folded() {
    let report = brief(&Record { steps: counting(STEPS / 4), ..lost_update(HEAP, 0) }, 60);
    assert_eq!(report.matches("⋮ the same, 49,99").count(), 4, "{report}");
}

#[test]
fn of_many_short_runs_the_report_shows_the_last_and_the_log_keeps_all() {
    let record = Record { steps: counting(3), ..lost_update(HEAP, 0) };
    let report = brief(&record, 60);
    for row in ["minor steps left out", "swap A: 199999 → 200000 "] {
        assert!(report.contains(row), "{row} in {report}");
    }
    assert!(log::read(&log::write(&record)) == Ok(record));
}

#[test]
fn thousands_of_stale_loads_do_not_crowd_out_the_fault() {
    let mut steps = counting(3);
    for step in steps.iter_mut().step_by(30) {
        step.missed = Some(MissedStore::default());
    }
    steps[1_001].action = StepKind::Free;
    let (free, access) = (access(&steps[1_001]), access(steps.last().unwrap()));
    let problem = Problem::UseAfterFree { allocation: None, free, access };
    let report = brief(&Record { steps, problem, ..lost_update(HEAP, 0) }, 60);
    assert!(report.contains("free A") && report.contains("^ stale"), "{report}");
}

#[test]
fn a_run_of_one_operation_is_folded_but_for_a_call_that_takes_another_path() {
    let mut record = lost_update(HEAP, 0);
    let mut pops = Vec::new();
    for n in 0..30 {
        record.calls.push(call(
            100 + n,
            1,
            "pop()",
            "7",
            (10 + 2 * u64::from(n), 11 + 2 * u64::from(n)),
        ));
        let line = if n == 20 { 2 } else { 1 };
        pops.push(Step { call: Some(CallNumber(100 + n)), ..step(1, store(n.into()), HEAP, line) });
    }
    record.steps.splice(3..3, pops);
    let report = brief(&record, 60);
    for row in ["26 more calls of pop", "18 more calls like it", "7 more calls like it"] {
        assert!(report.contains(row), "{row} in {report}");
    }
    let full = record.report_in(StepDetail::Full, Colour::Never);
    assert!(!full.contains("more calls") && full.contains("store self.0 = 20"), "{full}");
}
