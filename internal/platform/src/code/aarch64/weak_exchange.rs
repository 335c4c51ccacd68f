//! Making `compare_exchange_weak` fail although it finds the value that it expects.
//!
//! LLVM's hook is that of the strong exchange. It only gives the value found, which its caller
//! compares with the one expected. So the hook returns to a copy of the code up to that comparison, which
//! gives the other result. That is sound only in std's own unoptimised function: once that is inlined, the
//! optimiser relies on a failure finding another value.

use super::{INSTRUCTION, callee, instructions};
use crate::kernel::make_executable;
use crate::processor::{frame_pointer, read_word};
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// `cset w0, eq` and `mov w0, 0`. The low bits name the register.
const TAKE_RESULT: u32 = 0x1a9f_17e0;
const TAKE_FALSE: u32 = 0x5280_0000;
const REGISTER: u32 = 31;
/// `ldr x30, 8` and `ret`: they jump to the address in the eight bytes that follow them. A call has just
/// overwritten `x30`.
const JUMP: [u32; 2] = [0x5800_005e, 0xd65f_03c0];

/// For the return address of each call in a weak exchange, the address of its copy.
static DETOURS: OnceLock<BTreeMap<usize, usize>> = OnceLock::new();

/// A weak exchange that can be made to fail.
#[derive(Clone, Copy)]
pub struct WeakExchange {
    /// Where the hook keeps its return address.
    place: usize,
    detour: usize,
}

/// Studies the instances of std's function, once.
pub(crate) fn find_weak_exchanges<'a>(functions: impl Iterator<Item = &'a [u8]>) {
    let (mut code, mut detours) = (Vec::new(), BTreeMap::new());
    for function in functions {
        for (index, _) in instructions(function).enumerate().filter(|it| callee(it.1).is_some()) {
            let rest = &function[(index + 1) * INSTRUCTION..];
            if let Some(copy) = failing_copy(rest) {
                detours.insert(rest.as_ptr().addr(), code.len());
                code.extend(copy);
            }
        }
    }
    if let Some(start) = make_executable(&code) {
        detours.values_mut().for_each(|detour| *detour += start);
        DETOURS.get_or_init(|| detours);
    }
}

/// Looks for `cset`, with nothing before it that depends on where it is.
fn failing_copy(code: &[u8]) -> Option<Vec<u8>> {
    let can_move = |it: u32| {
        let is_load_or_store = it & 0x3a00_0000 == 0x3800_0000;
        let works_on_registers = it & 0x0e00_0000 == 0x0a00_0000;
        let is_logic_or_move = it & 0x1e00_0000 == 0x1200_0000;
        (is_load_or_store || works_on_registers || is_logic_or_move) && it & REGISTER != 30
    };
    let mut all = instructions(code).enumerate();
    let (count, (_, last)) =
        all.find(|&(_, (_, it))| it & !REGISTER == TAKE_RESULT || !can_move(it))?;
    (last & !REGISTER == TAKE_RESULT).then_some(())?;
    let (before, after) = (&code[..count * INSTRUCTION], &code[(count + 1) * INSTRUCTION..]);
    let ending = [TAKE_FALSE | last & REGISTER, JUMP[0], JUMP[1]].map(u32::to_le_bytes);
    Some([before, ending.as_flattened(), &after.as_ptr().addr().to_le_bytes()].concat())
}

impl WeakExchange {
    /// The one whose hook is running and returns to `caller`, if that is one.
    pub fn after(caller: usize) -> Option<Self> {
        let detour = *DETOURS.get()?.get(&caller)?;
        let mut frame = frame_pointer();
        // SAFETY: all the frames up to the hook's are ours, and `cargo threadcheck` gives those frame pointers.
        unsafe {
            while read_word(frame + size_of::<usize>()) != caller {
                frame = Some(read_word(frame)).filter(|&outer| outer > frame)?;
            }
        }
        Some(Self { place: frame + size_of::<usize>(), detour })
    }

    /// Makes it fail.
    ///
    /// # Safety
    /// Its hook must not have returned yet.
    #[inline(always)]
    pub unsafe fn fail(self) {
        // SAFETY: the caller's promise, by which the frame is still there. The copy does what the
        // code at the return address would have.
        unsafe { (self.place as *mut usize).write_volatile(self.detour) };
    }
}
