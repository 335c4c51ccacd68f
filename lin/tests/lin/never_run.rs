//! A test that is built and never run says so, though libtest captures output.

use crate::counter::{atomic_add, counter, racy_add};
use crate::{Quick, output_when_alone, panic_of};
use threadcheck_lin::{Ids, Test};

#[test]
fn each_is_named_by_the_line_that_began_it() {
    let first = line!() + 1;
    let shared = || Test::new(|| 0).op("get", |number| *number);
    let pair = || Test::pair(|| (0, 0)).first("left").op("get", |number| *number);
    let half_declared = || Test::new(|| 0).giving(&Ids::<u8>::new("k"));
    let Some(output) = output_when_alone() else {
        return drop((shared(), pair(), half_declared()));
    };
    assert_eq!(output.lines().count(), 3, "{output}");
    for (warning, line) in output.lines().zip(first..) {
        assert!(warning.contains(&format!("the test built at {}:{line}:", file!())), "{warning}");
        assert!(warning.ends_with("was never run; end it with `.check()`"), "{warning}");
    }
}

#[test]
fn there_is_no_warning_after_an_ending_or_during_a_panic() {
    if let Some(output) = output_when_alone() {
        return assert!(!output.contains("never run"), "{output}");
    }
    counter(atomic_add).quick().scenarios(2).check();
    counter(atomic_add).quick().scenarios(2).run().unwrap();
    counter(atomic_add).quick().scenarios(2).count_failures();
    counter(racy_add).quick().expect_failure();
    panic_of(|| counter(atomic_add).threads(0));
}
