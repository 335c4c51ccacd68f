//! What reports look like.

use crate::failures::*;
use insta::assert_snapshot;
use threadcheck_trace::*;

fn plain(record: &Record) -> String {
    record.report(Colour::Never)
}

#[test]
fn a_two_line_race_fits_on_one_screen() {
    let report = plain(&lost_update(HEAP, 10_000));
    assert!(report.lines().count() <= 40, "{report}");
    assert_snapshot!(report);
}

#[test]
fn a_deadlock_shows_where_each_thread_waits() {
    assert_snapshot!(plain(&deadlock()));
}

#[test]
fn a_livelock_is_folded() {
    assert_snapshot!(plain(&livelock()));
}

#[test]
fn a_use_after_free_names_its_pointers() {
    assert_snapshot!(plain(&use_after_free(HEAP)));
}

#[test]
fn a_data_race_shows_the_weak_ordering() {
    assert_snapshot!(plain(&data_race()));
}

#[test]
fn a_closure_has_steps_but_no_calls() {
    assert_snapshot!(plain(&stale_load()));
}

#[test]
fn eight_threads_become_bars() {
    assert_snapshot!(plain(&crowd(8, "Some(1)")));
}

#[test]
fn long_and_wide_values_wrap_in_their_column() {
    let mut record = crowd(3, &format!("Some(\"{}\")", "並行性 é ".repeat(6)));
    let named = |(id, name): (u32, &str)| RecordedThread {
        id: ThreadNumber(id),
        name: name.into(),
        spawned: false,
    };
    record.threads = [(0, "writer"), (1, "reader"), (2, "reader")].map(named).into();
    record.notes = vec![
        Note { text: "Replay is not exact. ".repeat(6), ..Note::default() },
        Note {
            comes_first: false,
            kind: NoteKind::Hint,
            text: "To allow it:".into(),
            code: ".weak()".into(),
        },
    ];
    assert_snapshot!(plain(&record));
}

#[test]
fn every_other_problem_is_explained() {
    let reports: Vec<String> = other_problems().iter().map(plain).collect();
    assert_snapshot!(reports.join("\n\n\n"));
}

#[test]
fn names_do_not_depend_on_addresses() {
    assert_eq!(plain(&use_after_free(HEAP)), plain(&use_after_free(0x5566_7788_9900)));
}

#[test]
fn colour_adds_nothing_but_colour() {
    let record = lost_update(HEAP, 0);
    let coloured = record.report(Colour::Always);
    let mut pieces = coloured.split('\x1b');
    let first = pieces.next().unwrap();
    let rest: String = pieces.map(|piece| piece.split_once('m').unwrap().1).collect();
    assert!(coloured.contains("\x1b[31m"));
    assert_eq!(format!("{first}{rest}"), plain(&record));
}

#[test]
fn a_file_is_no_terminal() {
    let file = std::fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).unwrap();
    assert_eq!(Colour::detect(&file), Colour::Never);
}

#[test]
fn a_long_run_keeps_the_steps_next_to_the_preemption() {
    let word = |n: u64| HEAP + 8 * n;
    let mut steps: Vec<Step> = (0..100).map(|n| step(0, load(n), word(n), 1)).collect();
    steps.extend((0..100).map(|n| step(1, store(0), word(n), 2)));
    steps.push(preempted(step(0, store(777), word(99), 2)));
    let report = plain(&Record { steps, ..lost_update(HEAP, 0) });
    assert!(report.contains("→ 99 ") && report.contains("= 777 "), "{report}");
    assert!(report.lines().count() < 60, "{report}");
}

#[test]
fn a_spin_shows_its_first_and_its_last_round() {
    let mut steps = vec![step(1, store(1), HEAP, 2)];
    steps.extend((0..1_000).map(|n| step(0, load(u64::from(n < 999)), HEAP, 1)));
    let report = plain(&Record { steps, ..lost_update(HEAP, 0) });
    for row in ["load self.0 → 1", "⋮ the same, 998 more times", "load self.0 → 0"] {
        assert_eq!(report.matches(row).count(), 1, "{row} in {report}");
    }
}

#[test]
fn a_reused_address_is_not_shared_memory() {
    let own = |thread| {
        [StepKind::Allocate, store(1), StepKind::Free].map(|action| step(thread, action, HEAP, 9))
    };
    let report = plain(&Record { steps: [own(0), own(1)].concat(), ..lost_update(HEAP, 0) });
    assert!(!report.contains("Interleaving"), "{report}");
}

#[test]
fn paths_are_shortened() {
    for (file, short) in [
        (
            "/home/ada/.cargo/registry/src/index-1949cf8c/spin-0.5.1/src/a.rs",
            " spin-0.5.1/src/a.rs:7",
        ),
        (
            r"C:\Users\ada\.cargo\registry\src\index-19\spin-0.5.1\src\a.rs",
            r" spin-0.5.1\src\a.rs:7",
        ),
        ("/home/ada/counter/src/a.rs", " src/a.rs:7"),
        ("/home/ada/counterfeit/a.rs", " /home/ada/counterfeit/a.rs:7"),
    ] {
        let problem =
            Problem::Panic { spot: None, message: "no".into(), location: format!("{file}:7:1") };
        let report = plain(&record(problem, Vec::new(), Vec::new()));
        assert!(report.ends_with(short), "{report}");
    }
}

#[test]
fn source_text_is_read_from_the_workspace() {
    let location = format!("{}:{}:1", file!(), line!());
    let problem = Problem::Panic { spot: None, message: "no".into(), location };
    let mut record = Record { problem, ..Record::default() };
    record.embed_sources();
    assert!(plain(&record).contains("let location = format!("), "{}", plain(&record));
}

#[test]
fn a_long_history_shows_the_calls_around_the_culprit() {
    let calls =
        (0..5_000).map(|id| call(id, id % 2, &format!("add({id})"), "", (id.into(), id.into())));
    let mut record = record(Problem::default(), calls.collect(), Vec::new());
    record.explanation = blame(2_500, &[], &[]);
    let report = plain(&record);
    assert!(report.contains("• add(2500)") && report.contains("4,800 other calls"), "{report}");
}

#[test]
fn any_record_gives_harmless_lines_of_at_most_100_columns() {
    crate::arbitrary::for_all(300, crate::arbitrary::record(), |mut record| {
        let report = record.report_in(StepDetail::Full, Colour::Never);
        assert!(!report.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'));
        // Lines to paste are never wrapped.
        record.replay = Reproduction::default();
        record.notes.iter_mut().for_each(|note| note.code.clear());
        for line in plain(&record).lines() {
            assert!(unicode_width::UnicodeWidthStr::width(line) <= 100, "{line}");
        }
    });
}

#[test]
fn calls_overlap_in_the_table_exactly_when_their_stamps_do() {
    crate::arbitrary::for_all(
        200,
        (0..4u64, 0..3u64, 0..4u64, 0..3u64),
        |(a, a_lasts, b, b_lasts)| {
            let calls = vec![
                call(0, 0, "a()", "", (a, a + a_lasts)),
                call(1, 1, "b()", "", (b, b + b_lasts)),
            ];
            let report = plain(&record(Problem::default(), calls, Vec::new()));
            assert_eq!(report.contains('│'), a <= b + b_lasts && b <= a + a_lasts, "{report}");
        },
    );
}

#[test]
fn a_preemption_at_an_unshared_step_points_at_the_next_shared_one() {
    let mut record = lost_update(HEAP, 0);
    record.steps[3].preempted = false;
    record.steps.insert(3, preempted(step(0, load(0), HEAP + 64, 9)));
    assert!(plain(&record).contains("▶ preempted before  src/lib.rs:2 "), "{}", plain(&record));
}

#[test]
fn dropping_the_structure_is_left_out() {
    let mut record = lost_update(HEAP, 0);
    record.steps.push(Step { call: None, ..step(0, store(9), HEAP, 12) });
    assert_eq!(plain(&record), plain(&lost_update(HEAP, 0)));
}

#[test]
fn the_headline_tells_equal_calls_apart() {
    let mut record = lost_update(HEAP, 0);
    record.calls[1].text = "get()".into();
    assert!(plain(&record).contains("  get() in the postfix returned 1,"));
    record.calls[3].phase = Phase::Parallel;
    assert!(plain(&record).contains("  The second get() on thread 1 returned 1,"));
}
