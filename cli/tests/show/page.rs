//! The HTML page, as a browser shows it.

use crate::browser::evaluate;
use crate::{call, lost_update};
use serde_json::json;
use threadcheck_trace::*;

#[test]
fn the_page_draws_the_history_and_steps_through_the_source() {
    let script = "
        const [first, second, last] = all('.call').map((bar) => bar.getBoundingClientRect());
        const now = () => texts('.row.current span:first-child, #source .current');
        const seen = {
            lanes: texts('#lanes div'), ordered: texts('.call.ordered'), culprit: texts('.call.culprit'),
            overlap: first.left < second.left && second.right < first.right && first.top < second.top,
            after: first.right < last.left,
            requests: performance.getEntriesByType('resource').length,
            opening: now(),
        };
        click('#next');
        seen.next = now();
        document.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowRight' }));
        seen.arrow = now();
        click('#full');
        click('.call');
        seen.picked = now();
        return seen;";
    let Some(seen) = evaluate(&lost_update(), script) else { return };
    let expected = json!({
        "lanes": ["thread 1", "thread 2"],
        "ordered": ["2add(1)", "1add(1)"],
        "culprit": ["get() → 1"],
        "overlap": true,
        "after": true,
        "requests": 0,
        "opening": ["preempted before", "3    self.store(old + n);"],
        "next": ["load A → 0", "2    let old = self.load();"],
        "arrow": ["store A = 1", "3    self.store(old + n);"],
        "picked": ["fence (SeqCst)", "1fn add(&self, n: u32) {"],
    });
    assert_eq!(seen, expected);
}

#[test]
fn calls_open_and_close() {
    let mut record = lost_update();
    let frame = |function: &str, line, caller: Option<u32>| StackFrame {
        source: SourceLine {
            file: "src/lib.rs".into(),
            line,
            column: 0,
            function: function.into(),
        }
        .into(),
        caller: caller.map(FrameNumber),
    };
    record.frames = vec![
        frame("Counter::add", 1, None),
        frame("Stats::note", 4, Some(0)),
        frame("Counter::add", 2, None),
        frame("Counter::add", 3, None),
        frame("Counter::put", 4, Some(3)),
    ];
    for (step, frame) in record.steps.iter_mut().zip([1, 2, 2, 4, 4]) {
        step.frame = Some(FrameNumber(frame));
    }
    let script = "
        const rows = () => all('.row').slice(0, 4).map((row) =>
            ({ true: '▾', false: '▸' }[row.ariaExpanded] ?? '') + row.firstChild.textContent);
        const seen = { brief: rows() };
        click('.branch');
        seen.closed = rows().slice(0, 2);
        click('#full');
        seen.full = rows();
        click('.branch[aria-expanded=false]');
        seen.opened = rows();
        seen.current = texts('.row.current span:first-child');
        return seen;";
    let Some(seen) = evaluate(&record, script) else { return };
    let expected = json!({
        "brief": ["▾Counter::add", "load A → 0", "▾Counter::put", "preempted before"],
        "closed": ["▸Counter::add", "▾Counter::add"],
        "full": ["▾Counter::add", "▸Stats::note", "load A → 0 (SeqCst)", "▾Counter::put"],
        "opened": ["▾Counter::add", "▾Stats::note", "fence (SeqCst)", "load A → 0 (SeqCst)"],
        "current": ["preempted before"],
    });
    assert_eq!(seen, expected);
}

#[test]
fn users_values_stay_text() {
    const MARKUP: &str = "</script><!--<img src=x><u>&amp;";
    let mut record = lost_update();
    record.test = MARKUP.into();
    record.threads = vec![RecordedThread { name: "<u>t</u>".into(), ..RecordedThread::default() }];
    record.calls[0].text = MARKUP.into();
    record.calls[2].outcome = CallOutcome::Returned(MARKUP.into());
    record.steps[0].action = StepKind::Event { text: MARKUP.into() };
    record.excerpts[0].text = [MARKUP; 4].join("\n");
    record.notes = vec![Note { text: MARKUP.into(), ..Note::default() }];
    let script = "return {
        injected: all('img, u').length,
        texts: texts('#test, #summary, .call.culprit, .row.event, #source .current, #closing'),
    };";
    let Some(seen) = evaluate(&record, script) else { return };
    assert_eq!(seen["injected"], 0);
    let texts = seen["texts"].as_array().unwrap();
    assert_eq!(texts.iter().filter(|text| text.as_str().unwrap().contains(MARKUP)).count(), 6);
}

#[test]
fn of_ten_thousand_calls_only_those_in_view_are_drawn() {
    let write = |id: u32| call(id, id % 8, &format!("write({id})"), "", id.into(), (id + 6).into());
    let (order, culprit) = ((0..7_000).map(CallNumber).collect(), Some(CallNumber(7_000)));
    let record = Record {
        calls: (0..10_000).map(write).collect(),
        explanation: Some(OrderExplanation { order, culprit, ..OrderExplanation::default() }),
        ..Record::default()
    };
    let script = "
        const seen = { opening: texts('.call.culprit'), few: all('.call').length < 100 };
        click('#to-end');
        seen.end = texts('.call').at(-1);
        click('#to-start');
        seen.start = texts('.call')[0];
        return seen;";
    let Some(seen) = evaluate(&record, script) else { return };
    let expected = json!({"opening": ["write(7000)"], "few": true, "end": "write(9999)", "start": "1write(0)"});
    assert_eq!(seen, expected);
}

#[test]
fn of_ten_thousand_steps_only_those_near_the_current_one_are_drawn() {
    let mut record = lost_update();
    let store = record.steps[3].clone();
    let stores = (0..10_000).map(|index| Step { address: 0x2000 + 8 * index, ..store.clone() });
    record.steps.splice(3..3, stores.collect::<Vec<_>>());
    let script = "
        click('#full');
        const seen = { few: all('.row').length < 2100, links: texts('.more') };
        all('.more').at(-1).click();
        seen.next = texts('.more');
        for (let turn = 0; turn < 20; turn++) all('.more').find((it) => /later/.test(it.textContent))?.click();
        all('.row').at(-1).click();
        seen.end = [texts('.more'), all('.row.current').length, document.getElementById('next').disabled];
        return seen;";
    let Some(seen) = evaluate(&record, script) else { return };
    let (earlier, later) = ("show earlier steps", "show later steps");
    let expected = json!({"few": true, "links": [later], "next": [earlier, later], "end": [[earlier], 1, true]});
    assert_eq!(seen, expected);
}
