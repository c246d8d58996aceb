//! A file that starts on its way to the disk while it is written.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

const STEP_BYTES: usize = 16 << 20;

/// The sync that commits it then has little left to wait for.
pub struct NewFile {
    file: File,
    /// How many bytes the system has not been asked to write out.
    waiting: usize,
}

impl NewFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        File::create_new(path).map(|file| Self { file, waiting: 0 })
    }

    pub fn into_file(self) -> File {
        self.file
    }

    /// This is only a hint: whatever fails here fails the sync as well.
    fn start_writeback(&mut self) {
        self.waiting = 0;
        #[cfg(target_os = "linux")]
        // SAFETY: the descriptor is open, and the call takes no pointers.
        unsafe {
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(&self.file);
            libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE)
        };
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.waiting >= STEP_BYTES {
            self.start_writeback();
        }
        self.file
            .write(bytes)
            .inspect(|length| self.waiting += length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
