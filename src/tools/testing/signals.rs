//! Holds back a fatal signal until the tests have been ended: Ctrl-C does not reach their process groups.

use std::ffi::c_int;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

#[derive(Default)]
pub struct DeferredSignals {
    received: Arc<AtomicUsize>,
    /// A handler cannot be taken away again, so from then on it acts as the default does.
    is_over: Arc<AtomicBool>,
}

impl DeferredSignals {
    pub fn start() -> Self {
        let deferred = Self::default();
        for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(*signal)) {
            flag::register_conditional_default(signal, Arc::clone(&deferred.is_over))
                .and_then(|_| flag::register_usize(signal, Arc::clone(&deferred.received), signal as usize))
                .expect("these signals can be caught");
        }
        deferred
    }

    pub fn is_interrupted(&self) -> bool {
        self.received.load(Ordering::SeqCst) != 0
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
        if self.is_interrupted() {
            low_level::emulate_default_handler(self.received.load(Ordering::SeqCst) as c_int).ok();
        }
    }
}

/// As `nohup` and a shell's `&` ask for.
fn is_ignored(signal: c_int) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap_or_default();
    u64::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & (1 << (signal - 1)) != 0)
}
