//! `countersign-window`: shows the page, and relays its messages on stdio.
//!
//! It knows nothing of what the lines mean. It ends when stdin ends or the user closes the window.

#![cfg_attr(windows, windows_subsystem = "windows")]

mod platform;
mod relay;
mod view;

use std::{convert::Infallible, error::Error, process::ExitCode};

use tao::{
    dpi::LogicalSize,
    event::{Event, WindowEvent},
    event_loop::{ControlFlow, EventLoopBuilder},
    window::{UserAttentionType, WindowBuilder},
};

use crate::relay::{Relay, Signal};

const USAGE: &str = "usage: countersign-window [--title TEXT]

Shows Countersign's page and relays its messages on stdin and stdout.
To work on a project, run `countersign DIR`, which starts this program.";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|one| one.to_string_lossy().into_owned())
        .collect();
    match arguments
        .iter()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => show("Countersign"),
        ["--title", title] => show(title),
        ["-h" | "--help"] => {
            println!("{USAGE}");
            ExitCode::SUCCESS
        }
        ["-V" | "--version"] => match wry::webview_version() {
            Ok(webview) => {
                println!(
                    "countersign-window {} ({} {webview})",
                    env!("CARGO_PKG_VERSION"),
                    platform::WEBVIEW
                );
                ExitCode::SUCCESS
            }
            Err(error) => fail(&format!("{} is missing: {error}", platform::WEBVIEW)),
        },
        _ => {
            eprintln!("{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn show(title: &str) -> ExitCode {
    let Err(error) = run(title);
    fail(&error.to_string())
}

fn fail(reason: &str) -> ExitCode {
    eprintln!("countersign-window: {reason}");
    ExitCode::FAILURE
}

fn run(title: &str) -> Result<Infallible, Box<dyn Error>> {
    platform::connect_to_display()?;
    let events = EventLoopBuilder::<Signal>::with_user_event().build();
    let menu = platform::install_menu()?;
    let window = WindowBuilder::new()
        .with_title(title)
        .with_inner_size(LogicalSize::new(1000, 820))
        .with_min_inner_size(LogicalSize::new(320, 320))
        .build(&events)?;
    let (mut relay, post) = Relay::start(events.create_proxy());
    let mut context = platform::context();
    let page = view::open(&window, &mut context, events.create_proxy(), post)?;

    let title = title.to_owned();
    events.run(move |event, _, flow| {
        let _alive_while_shown = (&context, &menu);
        *flow = match event {
            Event::WindowEvent {
                event: WindowEvent::CloseRequested,
                ..
            }
            | Event::UserEvent(Signal::HostGone) => ControlFlow::Exit,
            Event::UserEvent(Signal::Marked(is_marked)) => {
                let mark = if is_marked { view::MARK } else { "" };
                window.set_title(&format!("{mark}{title}"));
                let is_unseen = is_marked && !window.is_focused();
                window
                    .request_user_attention(is_unseen.then_some(UserAttentionType::Informational));
                ControlFlow::Wait
            }
            Event::UserEvent(signal) => match relay.handle(signal, &page) {
                Ok(()) => ControlFlow::Wait,
                Err(error) => {
                    fail(&format!("cannot reach the page: {error}"));
                    ControlFlow::ExitWithCode(1)
                }
            },
            _ => ControlFlow::Wait,
        };
    })
}
