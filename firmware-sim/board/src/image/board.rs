//! The processor and the board's peripherals. Nothing else in the image touches an address.

#![allow(unsafe_code)]

use core::convert::Infallible;

use cortex_m::asm;
use cortex_m::interrupt::{self, InterruptNumber};
use cortex_m::peripheral::{NVIC, SCB};
use embedded_hal::digital::{ErrorType, OutputPin};
use madcap_board::{BASE, Shared, job};

/// One of the registers below. No other can be made.
#[derive(Clone, Copy)]
pub struct Register(usize);

const TIMER_CONTROL: Register = Register(0x4000_0000);
const TIMER_VALUE: Register = Register(0x4000_0004);
const TIMER_RELOAD: Register = Register(0x4000_0008);
const UART_DATA: Register = Register(0x4000_4000);
const UART_STATE: Register = Register(0x4000_4004);
const UART_CONTROL: Register = Register(0x4000_4008);
const UART_CLEAR_INTERRUPT: Register = Register(0x4000_400C);
const UART_DIVIDER: Register = Register(0x4000_4010);
const LEDS: Register = Register(0x4002_8000);
/// Reading gives the levels of the two lines, and writing lets lines go high.
pub const I2C_LINES: Register = Register(0x4002_A000);
pub const I2C_PULL_LOW: Register = Register(0x4002_A004);

const UART_RECEIVED: u32 = 1 << 1;

/// The first UART's receive interrupt.
#[derive(Clone, Copy)]
struct Doorbell;

// SAFETY: the number is that of an interrupt of this board, and never changes.
unsafe impl InterruptNumber for Doorbell {
    fn number(self) -> u16 {
        0
    }
}

impl Register {
    pub fn read(self) -> u32 {
        // SAFETY: the address is that of a 32-bit register of this board.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    pub fn write(self, value: u32) {
        // SAFETY: as above, and none of these registers controls memory.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}

/// Lends the shared memory. `work` must not call this again, log, or end the turn.
pub fn with_shared<T>(work: impl FnOnce(&mut Shared) -> T) -> T {
    // SAFETY: any bytes are a valid `Shared`. No interrupt handler runs, the simulator waits for
    // the end of this turn, and no caller nests, so this is the only reference.
    work(unsafe { &mut *(BASE as *mut Shared) })
}

pub fn start() {
    // One that is pending still ends a `wfi`.
    interrupt::disable();
    UART_DIVIDER.write(16);
    // Send, receive, and interrupt on receiving.
    UART_CONTROL.write(0b1011);
    // SAFETY: interrupts stay disabled, so no handler runs.
    unsafe { NVIC::unmask(Doorbell) };
    TIMER_RELOAD.write(u32::MAX);
    TIMER_CONTROL.write(1);
}

/// Hands the shared memory to the simulator, and sleeps until it comes back.
pub fn end_turn() {
    asm::dsb();
    UART_DATA.write(0);
    while UART_STATE.read() & UART_RECEIVED == 0 {
        asm::wfi();
    }
    UART_DATA.read();
    UART_CLEAR_INTERRUPT.write(UART_RECEIVED);
    NVIC::unpend(Doorbell);
    asm::dsb();
}

/// Instructions so far, wrapping. Under `-icount shift=0`, the 25 MHz timer ticks once in 40.
pub fn instructions() -> u32 {
    TIMER_VALUE.read().wrapping_neg().wrapping_mul(40)
}

/// The most stack that has been in use, found from the paint that start-up put on it.
pub fn stack_high_water() -> u32 {
    const PAINT: u32 = 0xCCCC_CCCC;
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (bottom, top) = (&raw const _stack_end as usize, &raw const _stack_start as usize);
    // SAFETY: the linker script makes these aligned words of RAM.
    let is_used = |&address: &usize| unsafe { (address as *const u32).read_volatile() } != PAINT;
    (top - (bottom..top).step_by(4).find(is_used).unwrap_or(top)) as u32
}

pub fn reset() -> ! {
    SCB::sys_reset()
}

pub struct Led;

impl ErrorType for Led {
    type Error = Infallible;
}

impl OutputPin for Led {
    fn set_low(&mut self) -> Result<(), Infallible> {
        LEDS.write(0);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        LEDS.write(1);
        Ok(())
    }
}

#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    defmt::error!("hard fault at {=u32:#x}", frame.pc());
    loop {
        with_shared(|shared| shared.mailbox.job = job::FAULTED);
        end_turn();
    }
}

/// The function that this calls does not exist. So the image links only if the optimiser has
/// proved that nothing can panic.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_possible_or_this_is_not_a_release_build() -> !;
    }
    a_panic_is_possible_or_this_is_not_a_release_build()
}
