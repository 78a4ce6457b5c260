//! How much a file may make a reader do.

use crate::Problem;

/// The largest text, MATLAB or archive file that is read: 4 GiB, or some 150 million rows.
pub const MAX_FILE_BYTES: u64 = 1 << 32;

/// How deep cells, structs and folders may be nested.
pub const MAX_DEPTH: usize = 16;

/// The most files of one array.
pub const MAX_FILES: usize = 100_000;

/// The memory that a compressed file may still expand into: at first 256 MiB, and 200 times its size. Readers charge
/// it for what a header promises, before they take any.
pub(crate) struct Budget(u64);

impl Budget {
    pub(crate) fn for_file(bytes: usize) -> Self {
        Self((1 << 28) + 200 * bytes as u64)
    }

    pub(crate) fn charge(&mut self, bytes: u64) -> Result<(), Problem> {
        let why =
            "it expands to over 200 times its size; if that is meant, save it without compression";
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| Problem::Content(why.to_owned()))?;
        Ok(())
    }
}

pub(crate) fn require_shallow(depth: usize) -> Result<(), Problem> {
    if depth > MAX_DEPTH {
        Err(Problem::Content(format!("its contents are nested over {MAX_DEPTH} deep")))
    } else {
        Ok(())
    }
}
