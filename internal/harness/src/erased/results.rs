//! The distinct results of one call, so that the rest of the harness can deal in small numbers.

use parking_lot::Mutex;
use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

/// What the result of an operation must be: `Debug + PartialEq + Send + 'static`.
///
/// Results are compared, printed in reports, and kept after the structure has been dropped.
#[diagnostic::on_unimplemented(
    message = "an operation cannot return `{Self}`",
    label = "its result must be `Debug + PartialEq + Send`, to be printed and compared",
    note = "for a type of your own, add `#[derive(Debug, PartialEq)]`",
    note = "for another crate's type, return plain data instead, as with `.ok()` or `.is_some()`",
    note = "for a guard, copy the value out of it, as with `.map(|guard| *guard)`",
    note = "for a future, use `op_async` or `op_async_with`, with `async |it| it.method().await`"
)]
pub trait Returned: Debug + PartialEq + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<R: Debug + PartialEq + Send + 'static> Returned for R {}

/// A `Vec` of results, with their type erased.
pub(crate) trait Column: Any + Send {
    fn value(&self, index: u32) -> &dyn Any;
    fn text(&self, index: u32) -> String;
}

impl<R: Returned> Column for Vec<R> {
    fn value(&self, index: u32) -> &dyn Any {
        &self[index as usize]
    }

    fn text(&self, index: u32) -> String {
        format!("{:?}", self[index as usize])
    }
}

/// The first of each set of equal results lives here until the scenario is left.
pub(crate) type DistinctResults = Mutex<dyn Column>;

pub(crate) fn new_results<R: Returned>() -> Arc<DistinctResults> {
    Arc::new(Mutex::new(Vec::<R>::new()))
}

/// The number of `result` in `column`, and the result itself if an equal one was known.
#[inline(always)]
pub(crate) fn intern<R: Returned>(column: &mut dyn Any, result: R) -> (u32, Option<R>) {
    let known: &mut Vec<R> = super::cast_mut(column);
    // Slice patterns cost no calls in an unoptimised build, where iterators cost several.
    let (mut rest, mut index) = (known.as_slice(), 0);
    while let [first, others @ ..] = rest {
        if *first == result {
            return (index, Some(result));
        }
        (rest, index) = (others, index + 1);
    }
    known.push(result);
    (index, None)
}
