use crate::rig::*;
use std::hint::black_box;
use threadcheck_runtime::*;

fn recorded() -> Plan<'static> {
    Plan { record: true, ..seeded(0) }
}

#[test]
fn a_use_after_free_names_its_three_steps() {
    let mut rig = Rig::new(1);
    rig.execute(recorded(), (), |(), _| {
        let block = black_box(Box::into_raw(Box::new(7u64)));
        // SAFETY: it is not, but the runtime holds the block back.
        unsafe {
            drop(Box::from_raw(black_box(block)));
            black_box(black_box(block).read());
        }
    });
    let Outcome { finding: Some(Finding::UseAfterFree(misuse)), steps, .. } = rig.outcome() else {
        panic!("none")
    };
    let events = [misuse.allocation, misuse.free, misuse.access].map(|step| {
        match steps[step.unwrap()].content {
            Recorded::Event { action, resource, value } => (action, resource.address(), value),
            _ => panic!("no event"),
        }
    });
    let address = Some(misuse.address);
    let read = (Action::Plain { writes: false }, address, Some(7));
    assert_eq!(events, [(Action::Allocate, address, None), (Action::Free, address, None), read]);
}

#[test]
fn a_double_free_is_a_finding_and_no_crash() {
    let mut rig = Rig::new(1);
    rig.execute(seeded(0), (), |(), _| {
        let block = black_box(Box::into_raw(Box::new(7u64)));
        // SAFETY: it is not, but the runtime holds the block back.
        (0..2).for_each(|_| drop(unsafe { Box::from_raw(black_box(block)) }));
    });
    assert!(matches!(rig.outcome().finding, Some(Finding::DoubleFree(_))));
}

#[test]
fn some_executions_reuse_an_address_at_once() {
    let mut rig = Rig::new(1);
    let reuses = (0..100).filter(|&seed| {
        let log = rig.finish(seeded(seed), Log::default(), |log, _| {
            for _ in 0..2 {
                let mut block = black_box(vec![1u64, 2]);
                block[0] += 1;
                log.mark(black_box(&block).as_ptr() as usize);
            }
        });
        log.marks()[0] == log.marks()[1]
    });
    assert!((1..100).contains(&reuses.count()));
}

#[test]
fn growing_keeps_the_contents_past_the_limits_of_the_quarantine() {
    Rig::new(2).finish(seeded(0), (), |(), _| {
        let mut list = Vec::new();
        (0..5000).for_each(|item| list.push(*black_box(Box::new(item))));
        assert!(list.into_iter().eq(0..5000));
    });
}
