//! Threads and tasks that share nothing but files.

use crate::{Flavor, fails, is_found, passes, program};
use std::fs;
use std::path::Path;
use std::thread;
use threadcheck_lin::FailureKind::Panic;

fn overwrite(path: &Path, text: &str) {
    fs::write(path, text).unwrap();
}

fn replace(path: &Path, text: &str) {
    let draft = path.with_extension("new");
    fs::write(&draft, text).unwrap();
    fs::rename(draft, path).unwrap();
}

fn settings_are_read_while_saved(save: fn(&Path, &str)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("settings");
    save(&path, "port = 1");
    thread::scope(|scope| {
        scope.spawn(|| save(&path, "port = 2"));
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.starts_with("port"), "the settings are empty");
    });
}

#[test]
fn a_reader_sees_a_file_that_is_half_written() {
    let test = |save| program(move || settings_are_read_while_saved(save));
    // With no point at allocations, only the calls on the path are left to switch at.
    let report = fails(test(overwrite).allocation_rate(0.0), Panic, "the settings are empty");
    assert!(report.contains("read settings → 0 bytes"), "{report}");
    passes(test(replace));
}

fn two_workers_prepare_a_spool(prepare: fn(&Path) -> std::io::Result<()>) {
    let folder = tempfile::tempdir().unwrap();
    let spool = folder.path().join("spool");
    thread::scope(|scope| {
        scope.spawn(|| prepare(&spool).unwrap());
        prepare(&spool).unwrap();
    });
}

#[test]
fn a_folder_appears_between_the_look_and_the_creation() {
    let test = |prepare| program(move || two_workers_prepare_a_spool(prepare));
    let if_missing = |path: &Path| if path.exists() { Ok(()) } else { fs::create_dir(path) };
    fails(test(if_missing), Panic, "AlreadyExists");
    passes(test(|path| fs::create_dir_all(path)));
}

/// Two tasks each take the one message in a mail folder.
async fn deliveries(claims_first: bool) {
    let folder = tempfile::tempdir().unwrap();
    let message = folder.path().join("message");
    tokio::fs::write(&message, "hello").await.unwrap();
    let deliver = |worker: &str| {
        let (mut path, claimed) = (message.clone(), folder.path().join(worker));
        tokio::spawn(async move {
            if claims_first {
                tokio::fs::rename(&path, &claimed).await.ok()?;
                path = claimed;
            }
            let text = tokio::fs::read_to_string(&path).await.ok()?;
            _ = tokio::fs::remove_file(path).await;
            Some(text)
        })
    };
    let (first, second) = (deliver("first"), deliver("second"));
    let delivered = Vec::from_iter(first.await.unwrap().into_iter().chain(second.await.unwrap()));
    assert_eq!(delivered, ["hello"], "not delivered once");
}

#[test]
fn tasks_race_through_tokio_fs() {
    for flavor in Flavor::BOTH {
        is_found(flavor.program(|| deliveries(false)), Panic, "not delivered once");
        passes(flavor.program(|| deliveries(true)));
    }
}
