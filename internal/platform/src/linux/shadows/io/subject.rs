//! What a call acts on, and what came of it.

use super::call::Arguments;
use super::table::CallKind;
use crate::linux::objects::{Descriptor, DescriptorKind};
use crate::{IoOutcome, IoSubject};
use libc::c_int;
use std::ffi::{CStr, OsStr};
use std::io::Error;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(super) struct Subject {
    kind: CallKind,
    pub(super) descriptor: Option<Descriptor>,
    /// It is absolute, but links in it are not followed.
    path: Option<PathBuf>,
    pub(super) writes: bool,
}

/// `None` for a call that is no point.
///
/// # Safety
/// The arguments must be fit for a call of this kind.
pub(super) unsafe fn of(kind: CallKind, arguments: Arguments) -> Option<Subject> {
    use CallKind::*;
    let (descriptor, path) = match kind {
        Poll(_) | Select(_) | Spawn | Fork | WaitPid | WaitId => (None, None),
        Open(at) | LookUp(at) | Alter(at) => {
            let folder = at.checked_sub(1).map_or(libc::AT_FDCWD, |at| arguments[at] as c_int);
            // SAFETY: the caller's promise.
            (None, Some(unsafe { path_in(folder, arguments[at])? }))
        }
        // SAFETY: the caller's promise.
        Link => (None, Some(unsafe { path_in(libc::AT_FDCWD, arguments[1])? })),
        Fcntl
            if ![libc::F_SETLK, libc::F_SETLKW, libc::F_OFD_SETLK, libc::F_OFD_SETLKW]
                .contains(&(arguments[1] as c_int)) =>
        {
            return None;
        }
        _ => {
            let number = arguments[if let Copy { to, .. } = kind { to } else { 0 }] as c_int;
            let descriptor = (number > libc::STDERR_FILENO).then(|| Descriptor::of(number))??;
            (Some(descriptor), (descriptor.kind == DescriptorKind::File).then(|| descriptor.link()))
        }
    };
    let writes = match kind {
        Open(at) => arguments[at + 1] as c_int & (libc::O_CREAT | libc::O_TRUNC) != 0,
        LookUp(_) | Inspect | GetTimer => false,
        Input(_) | Close => path.is_none(),
        _ => true,
    };
    Some(Subject { kind, descriptor, path, writes })
}

/// # Safety
/// `name` must be null, or end with a zero.
unsafe fn path_in(folder: c_int, name: usize) -> Option<PathBuf> {
    // SAFETY: the caller's promise.
    let name = (name != 0).then(|| unsafe { CStr::from_ptr(name as *const _) })?;
    let name = Path::new(OsStr::from_bytes(name.to_bytes()));
    let folder = match folder {
        _ if name.is_absolute() => PathBuf::new(),
        libc::AT_FDCWD => std::env::current_dir().ok()?,
        _ => Descriptor::of(folder)?.link(),
    };
    Some(folder.join(name).components().collect())
}

pub(super) fn outcome(kind: CallKind, result: c_int) -> IoOutcome {
    use CallKind::*;
    let has_done_nothing = match kind {
        Connect => result < 0 && result != -libc::EINPROGRESS,
        Input(_) | Poll(_) | Select(_) | Epoll(_) | WaitPid | WaitId => result <= 0,
        _ => result < 0,
    };
    match kind {
        _ if has_done_nothing => IoOutcome::Nothing,
        SetTimer => IoOutcome::TimerSet,
        _ => IoOutcome::Done,
    }
}

impl Subject {
    pub(super) fn for_hooks(&self) -> IoSubject<'_> {
        let has_ends = |it: &Descriptor| it.kind != DescriptorKind::Anonymous;
        match (&self.path, self.descriptor.filter(has_ends)) {
            (Some(path), _) => IoSubject::Path(path),
            (None, Some(descriptor)) => IoSubject::Channel(descriptor.number),
            (None, None)
                if matches!(
                    self.kind,
                    CallKind::Spawn | CallKind::Fork | CallKind::WaitPid | CallKind::WaitId
                ) =>
            {
                IoSubject::Process
            }
            (None, None) => IoSubject::Events,
        }
    }

    /// Such as `socket 5 → 12 bytes`, to follow the name of the call.
    pub(super) fn describe(&self, result: c_int) -> String {
        let subject = match (&self.path, self.descriptor) {
            (Some(path), _) => path.file_name().unwrap_or(path.as_os_str()).display().to_string(),
            (None, Some(Descriptor { number, kind: DescriptorKind::Socket, .. })) => {
                format!("socket {number}")
            }
            (None, Some(Descriptor { number, kind: DescriptorKind::Pipe, .. })) => {
                format!("pipe {number}")
            }
            (None, Some(Descriptor { number, .. })) => format!("descriptor {number}"),
            (None, None) => String::new(),
        };
        let result = match (self.kind, result) {
            _ if result == -libc::EINPROGRESS => "in progress".to_owned(),
            (_, -4095..=-1) => Error::from_raw_os_error(-result).kind().to_string(),
            (CallKind::Input(_) | CallKind::Output(_), 1) => "1 byte".to_owned(),
            (CallKind::Input(_) | CallKind::Output(_), _) => format!("{result} bytes"),
            (CallKind::Poll(_) | CallKind::Select(_) | CallKind::Epoll(_), _) => {
                format!("{result} ready")
            }
            (CallKind::Accept, _) => format!("socket {result}"),
            _ => return subject,
        };
        format!("{subject} → {result}").trim_start().to_owned()
    }
}
