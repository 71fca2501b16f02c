//! defmt frames go into the mailbox, where the simulator collects them.

#![allow(unsafe_code)]

use crate::board::with_shared;

#[defmt::global_logger]
struct Logger;

static mut ENCODER: defmt::Encoder = defmt::Encoder::new();

fn with_encoder(work: impl FnOnce(&mut defmt::Encoder)) {
    let encoder = &raw mut ENCODER;
    // SAFETY: there is one thread, no interrupt handler runs, and `append` does not log.
    work(unsafe { &mut *encoder });
}

fn append(bytes: &[u8]) {
    with_shared(|shared| {
        let mailbox = &mut shared.mailbox;
        for &byte in bytes {
            if let Some(place) = mailbox.log.get_mut(usize::from(mailbox.log_length.get())) {
                *place = byte;
                mailbox.log_length += 1;
            }
        }
    });
}

// SAFETY: frames cannot interleave, for the reasons above.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        with_encoder(|encoder| encoder.start_frame(append));
    }

    unsafe fn write(bytes: &[u8]) {
        with_encoder(|encoder| encoder.write(bytes, append));
    }

    unsafe fn release() {
        with_encoder(|encoder| encoder.end_frame(append));
    }

    unsafe fn flush() {}
}
