//! The allocator, which turns a refusal under `ulimit -v` into an error in place of an abort.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

use super::process::FAILED;
use crate::config::memory;

pub struct Allocator;

// SAFETY: each call goes to mimalloc with the same arguments, and none unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8, size: usize) -> *mut u8 {
    const MESSAGE: &str = "error: out of memory: the system allows the process no more\n";
    // More than the machine has is a size from a damaged file, which its reader reports.
    if block.is_null() && size as u64 <= memory::machine_bytes() {
        // SAFETY: the pointer is to as many bytes as the call is told. Neither call allocates.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(FAILED);
        }
    }
    block
}
