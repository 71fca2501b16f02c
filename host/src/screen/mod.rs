//! The full-screen view of `top`. It runs on a thread of its own, so that keys work during a sweep.

mod draw;
mod state;

use std::io;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use madcap_collect::interrupt;
use madcap_model::PortId;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use ratatui::crossterm::{cursor, execute};
use state::State;

use crate::render::top::{Board, CablePage, Order, PageRows};

/// How long a key is waited for, before news is looked for.
const GLANCE: Duration = Duration::from_millis(50);

/// From the sweeps to the screen.
pub enum News {
    Board(Board),
    Counters([PortId; 2], PageRows),
    Cable([PortId; 2], CablePage),
}

/// From the screen to the sweeps. The channel closes when the user quits.
pub enum Wish {
    /// The link whose page is open, if one is.
    Page(Option<[PortId; 2]>),
}

/// Dropping it gives the terminal back as it was. So does a panic, or a signal that ends the program.
pub struct Screen {
    news: Option<Sender<News>>,
    pub wishes: Receiver<Wish>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Screen {
    pub fn open(order: Order) -> io::Result<Self> {
        let ((news, inbox), (outbox, wishes)) = (mpsc::channel(), mpsc::channel());
        interrupt::before_ending(|| {
            restore();
            // No frame may be drawn after this.
            std::mem::forget(io::stdout().lock());
        });
        let mut terminal = ratatui::try_init().inspect_err(|_| restore())?;
        let thread = thread::spawn(move || {
            let outcome = show(&mut terminal, State::new(order), &inbox, &outbox);
            restore();
            outcome
        });
        Ok(Self { news: Some(news), wishes, thread: Some(thread) })
    }

    pub fn send(&self, news: News) {
        // A screen that has ended says so through its wishes.
        if let Some(sender) = &self.news {
            let _ = sender.send(news);
        }
    }

    pub fn close(mut self) -> io::Result<()> {
        self.end()
    }

    fn end(&mut self) -> io::Result<()> {
        self.news = None;
        self.thread
            .take()
            .map_or(Ok(()), |it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// Nothing can be done about a terminal that has gone.
fn restore() {
    let _ = ratatui::try_restore();
    let _ = execute!(io::stdout(), cursor::Show);
}

fn show(
    terminal: &mut ratatui::DefaultTerminal,
    mut state: State,
    news: &Receiver<News>,
    wishes: &Sender<Wish>,
) -> io::Result<()> {
    let mut has_changed = true;
    loop {
        match news.try_recv() {
            Ok(news) => state.take(news),
            Err(TryRecvError::Disconnected) => return Ok(()),
            Err(TryRecvError::Empty) if has_changed => {
                terminal.draw(|frame| draw::draw(frame, &mut state))?;
                has_changed = false;
                continue;
            }
            Err(TryRecvError::Empty) if !event::poll(GLANCE)? => continue,
            Err(TryRecvError::Empty) => match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => {
                    let open = state.open_link();
                    if state.press(key).is_break() {
                        return Ok(());
                    } else if state.open_link() != open {
                        let _ = wishes.send(Wish::Page(state.open_link()));
                    }
                }
                _ => {}
            },
        }
        has_changed = true;
    }
}
