//! Just enough of x86-64's encoding to walk through a function, after volume 2 of Intel's manual.

/// The table in which an opcode is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OpcodeMap {
    OneByte,
    /// After `0f`.
    TwoByte,
    /// The three-byte tables, and all of VEX and EVEX.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) map: OpcodeMap,
    pub(super) opcode: u8,
    pub(super) mod_rm: Option<u8>,
    pub(super) immediate: &'a [u8],
    pub(super) has_lock_prefix: bool,
}

/// The instructions of `code`, and then `None` if they do not end where it does.
pub(super) fn instructions(mut code: &[u8]) -> impl Iterator<Item = Option<Instruction<'_>>> {
    std::iter::from_fn(move || {
        let next = (!code.is_empty()).then(|| decode(code))?;
        code = next.map_or(&[], |it| &code[it.bytes.len()..]);
        Some(next)
    })
}

impl Instruction<'_> {
    pub(super) fn address(&self) -> usize {
        self.bytes.as_ptr() as usize
    }

    pub(super) fn end(&self) -> usize {
        self.address() + self.bytes.len()
    }

    pub(super) fn has_memory_operand(&self) -> bool {
        self.mod_rm.is_some_and(|byte| byte < 0xc0)
    }

    pub(super) fn is_relative_to_itself(&self) -> bool {
        self.mod_rm.is_some_and(|byte| byte & 0xc7 == 5)
    }

    /// Where it leads, if it is a direct call.
    pub(super) fn callee(&self) -> Option<usize> {
        let is_call = (self.map, self.opcode) == (OpcodeMap::OneByte, 0xe8);
        let distance = i32::from_le_bytes(self.immediate.try_into().ok().filter(|_| is_call)?);
        Some(self.end().wrapping_add_signed(distance as isize))
    }
}

/// Whether a ModRM byte follows an opcode, and the size of its immediate.
type OperandLayout = (bool, usize);

/// `word` is the size of an immediate that follows the operand's, up to four.
fn one_byte(opcode: u8, extension: u8, word: usize, is_wide: bool) -> Option<OperandLayout> {
    Some(match opcode {
        0x00..0x40 => *[(true, 0), (false, 1), (false, word)]
            .get(usize::from(opcode & 7).saturating_sub(3))?,
        0x63 | 0x84..=0x8e | 0xd0..=0xd3 | 0xd8..=0xdf | 0xfe | 0xff => (true, 0),
        0x8f if extension == 0 => (true, 0),
        0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6 => (true, 1),
        0x69 | 0x81 | 0xc7 => (true, word),
        0xf6 => (true, if extension < 2 { 1 } else { 0 }),
        0xf7 => (true, if extension < 2 { word } else { 0 }),
        0x6a | 0x70..=0x7f | 0xa8 | 0xb0..=0xb7 | 0xcd | 0xe0..=0xe7 | 0xeb => (false, 1),
        0xb8..=0xbf if is_wide => (false, 8),
        0x68 | 0xa9 | 0xb8..=0xbf => (false, word),
        0xe8 | 0xe9 => (false, 4),
        0xc2 => (false, 2),
        0x50..=0x5f | 0x90..=0x99 | 0x9b..=0x9f | 0xa4..=0xa7 | 0xaa..=0xaf => (false, 0),
        0xc3 | 0xc9 | 0xcc | 0xf4 | 0xf5 | 0xf8..=0xfd => (false, 0),
        _ => return None,
    })
}

fn two_byte(opcode: u8) -> Option<OperandLayout> {
    Some(match opcode {
        0x05 | 0x0b | 0x31 | 0x77 | 0xa2 | 0xc8..=0xcf => (false, 0),
        0x80..=0x8f => (false, 4),
        0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6 => (true, 1),
        0x01 | 0x0d | 0x10..=0x1f | 0x28..=0x2f | 0x40..=0x6f | 0x74..=0x76 | 0x7a..=0x7f => {
            (true, 0)
        }
        0x90..=0x9f | 0xa3 | 0xa5 | 0xab | 0xad..=0xb8 | 0xbb..=0xc7 | 0xd0..=0xfe => (true, 0),
        _ => return None,
    })
}

/// Gives `None` for whatever a compiler would hardly write.
pub(super) fn decode(code: &[u8]) -> Option<Instruction<'_>> {
    let is_prefix =
        |byte: &u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let byte = |at: usize| code.get(at).copied();
    let prefixes = &code[..code.iter().position(|byte| !is_prefix(byte))?];
    let rex = byte(prefixes.len()).filter(|byte| byte >> 4 == 4);
    let is_wide = rex.is_some_and(|rex| rex & 8 != 0);
    let start = prefixes.len() + usize::from(rex.is_some());

    // Where the opcode is, and the number of its table.
    let (at, table, map) = match (byte(start)?, byte(start + 1).unwrap_or(0)) {
        (0x0f, 0x38) => (start + 2, 2, OpcodeMap::Other),
        (0x0f, 0x3a) => (start + 2, 3, OpcodeMap::Other),
        (0x0f, _) => (start + 1, 1, OpcodeMap::TwoByte),
        (0xc5, _) => (start + 2, 1, OpcodeMap::Other),
        (0xc4, next) => (start + 3, next & 31, OpcodeMap::Other),
        (0x62, next) => (start + 4, next & 7, OpcodeMap::Other),
        _ => (start, 0, OpcodeMap::OneByte),
    };
    let (opcode, next) = (byte(at)?, byte(at + 1).unwrap_or(0));
    let word = if prefixes.contains(&0x66) && !is_wide { 2 } else { 4 };
    let (has_mod_rm, immediate) = match table {
        0 if map == OpcodeMap::OneByte => one_byte(opcode, next >> 3 & 7, word, is_wide)?,
        1 => two_byte(opcode)?,
        2 => (true, 0),
        3 => (true, 1),
        _ => return None,
    };
    let mut end = at + 1;
    if has_mod_rm {
        let (mode, has_index) = (next >> 6, next < 0xc0 && next & 7 == 4);
        let base = if has_index { byte(at + 2)? } else { next } & 7;
        let displacement = [if base == 5 { 4 } else { 0 }, 1, 4, 0][usize::from(mode)];
        end += 1 + usize::from(has_index) + displacement;
    }
    let bytes = code.get(..end + immediate)?;
    let (mod_rm, has_lock_prefix) = (has_mod_rm.then_some(next), prefixes.contains(&0xf0));
    Some(Instruction { bytes, map, opcode, mod_rm, immediate: &bytes[end..], has_lock_prefix })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives code that the assembler has encoded, and the length of each line of it.
    macro_rules! assembled {
        ($($line:literal)*) => {{
            let (code, lengths): (*const u8, *const u8);
            // SAFETY: the lines go into data, and are never run.
            unsafe {
                std::arch::asm!(
                    ".pushsection .rodata.lengths, \"a\"; 2: .popsection",
                    ".pushsection .rodata.code, \"a\"; 3:",
                    $(concat!(
                        "4: ", $line, "; 5: ",
                        ".pushsection .rodata.lengths, \"a\"; .byte 5b - 4b; .popsection"
                    ),)*
                    ".popsection; lea {}, [rip + 3b]; lea {}, [rip + 2b]",
                    out(reg) code, out(reg) lengths,
                );
                let lengths = std::slice::from_raw_parts(lengths, [$($line),*].len());
                let total = lengths.iter().map(|&length| usize::from(length)).sum();
                (std::slice::from_raw_parts(code, total), lengths)
            }
        }};
    }

    #[test]
    fn lengths_agree_with_the_assembler() {
        let (code, lengths) = assembled! {
            "ret" "push r15" "mfence" "pause" "ud2" "endbr64" "bswap rax" "sete al"
            "add al, 1" "add ax, 300" "add rax, 300" "add [rax], ecx" "imul eax, [rbx], 300"
            "mov eax, [rsp]" "mov eax, [rbp]" "mov eax, [rsp + 300]" "mov eax, [4 * rcx + 8]"
            "mov eax, [rip + 8]" "mov rax, fs:[0]" "mov word ptr [rax], 1" "mov r8w, 1"
            "movabs rax, 0xf0ae0ff0ae0f" "test byte ptr [rax], 1" "test dword ptr [rax], 1"
            "lock not qword ptr [rax]" "lock or dword ptr [rsp - 64], 0" "lock cmpxchg16b [rdi]"
            "call [rip + 8]" "bt eax, 3" "shld eax, ecx, 3" "rep movsb" "fld qword ptr [rax]"
            "pshufd xmm0, xmm1, 1" "pshufb xmm0, [rax]" "palignr xmm0, xmm9, 1" "vzeroupper"
            "vaddps ymm0, ymm1, [rax + 1]" "vpermq ymm0, ymm9, 1" "vpaddd zmm0, zmm1, [rax + 64]"
        };
        let found = instructions(code).map(|it| it.unwrap().bytes.len() as u8);
        assert_eq!(Vec::from_iter(found), lengths);
    }

    #[test]
    fn what_is_unknown_or_cut_short_ends_the_walk() {
        for code in [&[0x90, 0x06, 0x90][..], &[0x90, 0xe8, 0, 0], &[0x90, 0xf0], &[0x90, 0x8b]] {
            assert_eq!(Vec::from_iter(instructions(code).map(|it| it.is_some())), [true, false]);
        }
    }
}
