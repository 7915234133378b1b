//! What differs between WebKitGTK, WKWebView and WebView2.

use std::{env, error::Error, path::PathBuf};

use tao::window::Window;
use wry::{WebContext, WebView, WebViewBuilder};

pub const WEBVIEW: &str = cfg_select! {
    windows => "WebView2",
    target_os = "macos" => "WebKit",
    _ => "WebKitGTK",
};

/// Whether WebKitWebDriver started this. A release build cannot be driven: a driver could answer cards.
pub fn is_automated() -> bool {
    cfg!(debug_assertions) && env::var_os("WEBKIT_INSPECTOR_SERVER").is_some()
}

pub fn context() -> WebContext {
    // WebView2 needs a folder even in private mode, and the one beside the executable may be read-only.
    let local = env::var_os("LOCALAPPDATA").filter(|_| cfg!(windows));
    let mut context = WebContext::new(
        local.map(|local| PathBuf::from(local).join("countersign").join("webview")),
    );
    context.set_allows_automation(is_automated());
    context
}

/// Gives an error where tao would panic.
pub fn connect_to_display() -> Result<(), Box<dyn Error>> {
    #[cfg(not(any(windows, target_os = "macos")))]
    gtk::init().map_err(|_| "cannot connect to a display; check DISPLAY or WAYLAND_DISPLAY")?;
    Ok(())
}

#[cfg(any(windows, target_os = "macos"))]
pub fn attach(builder: WebViewBuilder<'_>, window: &Window) -> wry::Result<WebView> {
    builder.build(window)
}

#[cfg(not(any(windows, target_os = "macos")))]
pub fn attach(builder: WebViewBuilder<'_>, window: &Window) -> wry::Result<WebView> {
    use tao::platform::unix::WindowExtUnix;
    use webkit2gtk::WebViewExt;
    use wry::{WebViewBuilderExtUnix, WebViewExtUnix};

    const MAX_RELOADS: u32 = 5;

    let view = builder.build_gtk(
        window
            .default_vbox()
            .ok_or(wry::Error::UnsupportedWindowHandle)?,
    )?;
    // After a crash the view stays blank. The page holds no state of its own, so a reload brings all back.
    let reloads = std::cell::Cell::new(0);
    view.webview()
        .connect_web_process_terminated(move |view, reason| {
            if reloads.replace(reloads.get() + 1) == MAX_RELOADS {
                eprintln!("countersign-window: the page's process keeps ending ({reason:?})");
                std::process::exit(1);
            }
            view.reload();
        });
    Ok(view)
}

/// On macOS, copy, paste and the other standard shortcuts work only through a menu.
#[cfg(target_os = "macos")]
pub fn install_menu() -> Result<impl Sized, Box<dyn Error>> {
    use muda::{Menu, PredefinedMenuItem as Item, Submenu};

    let program =
        Submenu::with_items("Countersign", true, &[&Item::hide(None), &Item::quit(None)])?;
    let (undo, redo, cut, copy) = (
        Item::undo(None),
        Item::redo(None),
        Item::cut(None),
        Item::copy(None),
    );
    let edit = Submenu::with_items(
        "Edit",
        true,
        &[
            &undo,
            &redo,
            &cut,
            &copy,
            &Item::paste(None),
            &Item::select_all(None),
        ],
    )?;
    let window = Submenu::with_items(
        "Window",
        true,
        &[&Item::minimize(None), &Item::close_window(None)],
    )?;
    let menu = Menu::with_items(&[&program, &edit, &window])?;
    menu.init_for_nsapp();
    Ok(menu)
}

#[cfg(not(target_os = "macos"))]
pub fn install_menu() -> Result<impl Sized, Box<dyn Error>> {
    Ok(())
}
